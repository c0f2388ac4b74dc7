// Running several nodes a strip at a time.
//
// Point-cloud networks, among others, widen each point's row many times over and then reduce it
// again. Where such a *region* of nodes treats each place along some axis by itself, every task
// takes a strip of that axis through a small plan of the whole region. What lies between then never
// leaves the cache, and takes no memory of its own.
#ifndef TN_CPU_STRIPS_H
#define TN_CPU_STRIPS_H

#include "cpu/cuts.h"

enum { TN_MOST_REGION_NODES = 32, TN_MOST_REGION_VALUES = 96 };

typedef struct tn_region_value {
    const tenon_value *value;
    int axis;      // Along which it is cut, or TN_WHOLE.
    bool computed; // By the region, which otherwise only reads it.
    bool leaves;   // It is computed, and needed afterwards.
} tn_region_value;

typedef struct tn_region {
    int node_count, value_count;
    const tenon_node *nodes[TN_MOST_REGION_NODES];
    tn_region_value values[TN_MOST_REGION_VALUES];
    int64_t length;      // Of the axis.
    size_t widest_bytes; // Of its largest value.
    double flops;
} tn_region;

// Looks for a region that starts at the current node and is worth cutting. With none, it has no
// nodes.
tenon_status tn_find_region(tn_planner *planner, tn_region *region);

// If there is such a region, this plans it, so that its nodes are no longer pending.
tenon_status tn_plan_strips(tn_planner *planner);

#endif
