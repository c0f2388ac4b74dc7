// Packing weights for the kernels: on first need, once for each way of packing, for all plans.
#ifndef TN_CPU_WEIGHTS_H
#define TN_CPU_WEIGHTS_H

#include "cpu/planner.h"

typedef struct tn_extent {
    int64_t length, stride;
} tn_extent;

// Where the elements of B[group][tap][depth][column] lie in a row-major tensor, and how to pack
// them. It has no padding, so that it can be compared as bytes.
//
//   panels     [group][panel][tap][depth][width], where a panel's width is its columns rounded up
//              to whole vectors
//   Winograd   [plane][panel][depth][width], from one group
//   depthwise  [tap][column], from one group of depth 1
typedef struct tn_packing {
    int64_t offset;
    tn_extent groups, taps[3], depth, columns;
    int64_t winograd_points; // 0 for none.
    int64_t depthwise;
} tn_packing;

// The floats that one panel takes for each of its columns.
int64_t tn_packing_depth(const tn_packing *packing);

// A value's elements, packed. Weights that are not constants are packed by a step, in every run.
tenon_status tn_plan_packed(tn_planner *planner, const tenon_value *weights,
                            const tn_packing *packing, tn_view *packed);

// Packs `columns` columns of a matrix into one panel.
void tn_pack_panel(const tn_kernels *kernels, const void *matrix, tn_extent depth,
                   tn_extent columns, float *panel);

// Whether a constant is read only as weights, through tn_plan_packed.
bool tn_is_only_packed(const tenon_value *value);

void tn_packed_free(struct tn_packed *list);

#endif
