// Which operators treat each place along an axis by itself, so that they can be run in parts.
#ifndef TN_CPU_CUTS_H
#define TN_CPU_CUTS_H

#include "cpu/planner.h"
#include "ops/geometry.h"

enum { TN_MOST_CUT_INPUTS = 5, TN_WHOLE = -1 };

// A node of one output, and an axis of that.
typedef struct tn_cut {
    const tenon_node *node;
    tn_inputs inputs;
    const tn_shape *output;
    int axis;
    int axes[TN_MOST_CUT_INPUTS]; // The same axis in each input, or TN_WHOLE if all parts read all.
} tn_cut;

// Fills in `axes`, if the node can be cut so.
bool tn_cut_node(const tn_planner *planner, tn_cut *cut);

// Once the stage's shapes are known: if its batch is best run an item at a time, this makes the
// facts those of one item.
tenon_status tn_plan_by_item(tn_planner *planner);

#endif
