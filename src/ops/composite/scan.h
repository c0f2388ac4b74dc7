// Building a Scan, for the composites that carry a state along a sequence.
#ifndef TN_OPS_COMPOSITE_SCAN_H
#define TN_OPS_COMPOSITE_SCAN_H

#include "ops/composite/expand.h"

enum { TN_MOST_STATES = 2, TN_MOST_SEQUENCES = 5 };

// The sequences go along their first axis. A state or a sequence that is NULL is left out.
typedef struct tn_scan {
    tenon_value *states[TN_MOST_STATES], *sequences[TN_MOST_SEQUENCES];
    bool backwards;
    tenon_node *node; // tn_scan_begin sets it.
} tn_scan;

// Adds the Scan, and has the builder add to its body, which may read any value made before now.
// `states` become those before a step, and `sequences` that step's elements.
void tn_scan_begin(tn_builder *b, tn_scan *scan);

// Ends the body, whose results are `states` and `element`. `states` become the last ones. Returns
// the sequence of the elements, each in the place of its step. It is given that sequence's `shape`,
// since inference does not see through a Scan, and there may be no step to show it.
tenon_value *tn_scan_end(tn_builder *b, tn_scan *scan, tenon_value *element, tenon_value *shape);

#endif
