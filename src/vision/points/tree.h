// A balanced k-d tree, and exact searches in it.
//
// Node 1 is the root, and node n has the children 2n and 2n + 1. The nodes of a level share the
// points evenly, so none needs to say where its own lie.
#ifndef TN_VISION_POINTS_TREE_H
#define TN_VISION_POINTS_TREE_H

#include "vision/points/points.h"

typedef struct tn_tree_point {
    float at[3];
    int32_t index;
} tn_tree_point;

// Two siblings fill a cache line.
typedef struct tn_tree_node {
    float low[3], high[3]; // The tight box around its points.
    // Ties go to the lowest index, so this lets a search pass over a heap of equal points.
    int32_t lowest_index;
    int32_t axis; // Along which its children are split.
} tn_tree_node;

struct tenon_point_tree {
    int64_t rows;  // That it was made from. This is also the index that means no point.
    int64_t count; // Of the finite ones, which are those in `points`.
    int depth;     // The level of the leaves.
    tn_tree_point *points;
    tn_tree_node *nodes;
};

typedef struct tn_tree_span {
    tn_tree_point *first, *end;
} tn_tree_span;

static inline tn_tree_span tn_tree_span_of(const tenon_point_tree *tree, int64_t node, int level) {
    int64_t place = node - (INT64_C(1) << level);
    return (tn_tree_span){tree->points + (tree->count * place >> level),
                          tree->points + (tree->count * (place + 1) >> level)};
}

tenon_status tn_point_tree_create(tn_points points, tn_workers workers, tenon_point_tree **tree);

// Where a search writes: a row for each query.
typedef struct tn_neighbour_rows {
    int64_t width;          // Of the longest.
    const int64_t *offsets; // Of each row and of their end, or NULL if all have that width.
    int64_t *indices;
    float *distances; // May be NULL.
} tn_neighbour_rows;

// Fills each row with the nearest points within `radius`, which may be infinite, and pads it.
tenon_status tn_point_tree_search(const tenon_point_tree *tree, tn_points queries, double radius,
                                  tn_neighbour_rows rows, tn_workers workers);

// How many points are within `radius` of each query, up to `limit` unless that is 0.
tenon_status tn_point_tree_count(const tenon_point_tree *tree, tn_points queries, double radius,
                                 int64_t limit, int64_t *counts, tn_workers workers);

#endif
