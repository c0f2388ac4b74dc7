// Building the tree: each node is halved at the median of its longest side.
#include "vision/points/tree.h"

#include "base/half.h"
#include "base/scramble.h"

enum { LEAF_POINTS = 16, TASK_POINTS = 1 << 12 };

// Orders by a coordinate and then by index. No two are equal, so duplicates cost nothing extra, and
// they end up in the order in which searches want them.
static uint64_t rank_of(const tn_tree_point *point, int axis) {
    uint32_t bits = tn_float_bits(point->at[axis]);
    bits ^= -(bits >> 31) | 1u << 31;
    return (uint64_t)bits << 32 | (uint32_t)point->index;
}

// The median of three points that are picked as if at random, so that no pattern is slow.
static tn_tree_point *choose_pivot(tn_tree_span span, int axis) {
    uint64_t count = (uint64_t)(span.end - span.first);
    uint64_t bits = tn_scramble(count << 32 | (uint32_t)span.first->index);
    tn_tree_point *picks[3];
    uint64_t ranks[3];
    for (int i = 0; i < 3; i++, bits >>= 21) {
        picks[i] = span.first + ((bits & 0x1FFFFF) * count >> 21);
        ranks[i] = rank_of(picks[i], axis);
    }
    bool rising = ranks[0] < ranks[1];
    return picks[rising == (ranks[1] < ranks[2]) ? 1 : rising == (ranks[0] < ranks[2]) ? 2 : 0];
}

// As vectors: a compiler may store a struct in parts, and loading those back as one stalls.
static void swap_points(tn_tree_point *a, tn_tree_point *b) {
    typedef int32_t whole __attribute__((vector_size(sizeof *a), may_alias));
    whole kept = *(whole *)a;
    *(whole *)a = *(whole *)b;
    *(whole *)b = kept;
}

// Gives the pivot's place. It always swaps, since a branch here would be mispredicted half the
// time.
static tn_tree_point *partition(tn_tree_span span, int axis) {
    tn_tree_point *last = span.end - 1, *boundary = span.first;
    swap_points(choose_pivot(span, axis), last);
    uint64_t pivot = rank_of(last, axis);
    for (tn_tree_point *point = span.first; point < last; point++) {
        bool below = rank_of(point, axis) < pivot;
        swap_points(point, boundary);
        boundary += below;
    }
    swap_points(boundary, last);
    return boundary;
}

// Leaves the points before `middle` ranking below the rest.
static void split_at(tn_tree_span span, const tn_tree_point *middle, int axis) {
    while (span.first < middle && middle < span.end) {
        tn_tree_point *pivot = partition(span, axis);
        if (pivot < middle)
            span.first = pivot + 1;
        else
            span.end = pivot;
    }
}

static tn_tree_node enclose(tn_tree_span span) {
    tn_tree_node node = {
        {INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}, INT32_MAX};
    for (const tn_tree_point *point = span.first; point < span.end; point++) {
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            node.low[axis] = node.low[axis] < point->at[axis] ? node.low[axis] : point->at[axis];
            node.high[axis] = node.high[axis] > point->at[axis] ? node.high[axis] : point->at[axis];
        }
        node.lowest_index = point->index < node.lowest_index ? point->index : node.lowest_index;
    }
    double longest = 0;
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        double side = (double)node.high[axis] - node.low[axis];
        node.axis = side > longest ? axis : node.axis;
        longest = side > longest ? side : longest;
    }
    return node;
}

// Builds a node, and those under it as far as `last_level`.
static void build_nodes(const tenon_point_tree *tree, int64_t node, int level, int last_level) {
    tn_tree_span span = tn_tree_span_of(tree, node, level);
    tree->nodes[node] = enclose(span);
    if (level < tree->depth)
        split_at(span, tn_tree_span_of(tree, 2 * node, level + 1).end, tree->nodes[node].axis);
    if (level < last_level) {
        build_nodes(tree, 2 * node, level + 1, last_level);
        build_nodes(tree, 2 * node + 1, level + 1, last_level);
    }
}

typedef struct levels {
    const tenon_point_tree *tree;
    int first, last;
} levels;

static void build_levels(const void *job, int64_t first, int64_t end, int thread) {
    (void)thread;
    const levels *todo = job;
    for (int64_t place = first; place < end; place++)
        build_nodes(todo->tree, (INT64_C(1) << todo->first) + place, todo->first, todo->last);
}

static void copy_finite_points(tenon_point_tree *tree, tn_points points) {
    // Adding zero makes one value of all that the searches take for zero.
    uint64_t state = tn_flush_subnormals();
    for (int64_t row = 0; row < points.count; row++) {
        const float *at = tn_point_at(points, row);
        if (tn_point_is_finite(at))
            tree->points[tree->count++] =
                (tn_tree_point){{at[0] + 0.0f, at[1] + 0.0f, at[2] + 0.0f}, (int32_t)row};
    }
    tn_restore_float_state(state);
}

static tenon_status build(tenon_point_tree *tree, tn_points points, tn_workers workers) {
    tree->rows = points.count;
    TN_TRY_ALLOC(tree->points = tn_new_raw(tn_tree_point, points.count));
    copy_finite_points(tree, points);
    while (tree->count > (int64_t)LEAF_POINTS << tree->depth)
        tree->depth++;
    TN_TRY_ALLOC(tree->nodes = tn_new_raw(tn_tree_node, (size_t)2 << tree->depth));
    // A level at a time while the nodes are large, and then whole subtrees.
    for (levels todo = {tree}; todo.first <= tree->depth; todo.first = todo.last + 1) {
        todo.last = tree->count >> todo.first > TASK_POINTS ? todo.first : tree->depth;
        TN_TRY(tn_run_chunks(workers, INT64_C(1) << todo.first, 1, build_levels, &todo));
    }
    return TENON_OK;
}

tenon_status tn_point_tree_create(tn_points points, tn_workers workers, tenon_point_tree **tree) {
    TN_TRY_ALLOC(*tree = tn_new(tenon_point_tree, 1));
    tenon_status status = build(*tree, points, workers);
    if (status != TENON_OK) {
        tenon_point_tree_free(*tree);
        *tree = NULL;
    }
    return status;
}

void tenon_point_tree_free(tenon_point_tree *tree) {
    if (!tree)
        return;
    tn_free(tree->points);
    tn_free(tree->nodes);
    tn_free(tree);
}
