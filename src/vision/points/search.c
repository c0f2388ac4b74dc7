// Searching the tree. A box is measured with the same arithmetic as a point, and rounding keeps
// order, so passing over a box never loses a point that brute force would find.
#include "vision/points/shortlist.h"
#include "vision/points/sort.h"
#include "vision/points/tree.h"

enum {
    CHUNK_QUERIES = 256,
    CHUNK_NEIGHBOURS = 1 << 14,
    CACHED_POINTS = 1 << 13, // A tree of no more stays in the cache, whatever the queries' order.
    TURNS_AHEAD = 4,
    CANDIDATES_IN_A_LINE = 64 / sizeof(tn_candidate),
};

typedef struct batch {
    const tenon_point_tree *tree;
    tn_points queries;
    double squared_radius;
    tn_keyed_row *order; // In which to take the queries. NULL is their own.
    // For searching:
    tn_neighbour_rows rows;
    tn_candidate *scratch;
    int64_t scratch_stride; // From one thread's to the next.
    // For counting:
    int64_t limit, *counts;
} batch;

// The query whose turn it is. Reordered ones lie anywhere, so what a later one needs is fetched
// now.
static int64_t take_turn(const batch *b, int64_t turn, int64_t end) {
    if (!b->order)
        return turn;
    int64_t later = b->order[tn_min(turn + TURNS_AHEAD, end - 1)].row;
    __builtin_prefetch(tn_point_at(b->queries, later));
    if (b->rows.offsets)
        __builtin_prefetch(b->rows.offsets + later);
    return b->order[turn].row;
}

// Nothing in the node is nearer than this.
static inline tn_candidate best_case(const tn_tree_node *node, const float *query) {
    float nearest[3];
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        float above = query[axis] > node->low[axis] ? query[axis] : node->low[axis];
        nearest[axis] = above < node->high[axis] ? above : node->high[axis];
    }
    return (tn_candidate){tn_squared_distance(nearest, query), node->lowest_index};
}

static double farthest_corner(const tn_tree_node *node, const float *query) {
    float corner[3];
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        double at = query[axis];
        corner[axis] =
            at - node->low[axis] > node->high[axis] - at ? node->low[axis] : node->high[axis];
    }
    return tn_squared_distance(corner, query);
}

static void search_leaf(tn_tree_span leaf, const float *query, tn_shortlist *found) {
    const float at[3] = {query[0], query[1], query[2]};
    for (const tn_tree_point *point = leaf.first; point < leaf.end; point++) {
        tn_candidate candidate = {tn_squared_distance(point->at, at), point->index};
        if (tn_is_nearer(candidate, found->bar))
            tn_shortlist_add(found, candidate);
    }
}

static void search_node(const tenon_point_tree *tree, int64_t node, const float *query,
                        tn_shortlist *found) {
    if (node >> tree->depth) {
        search_leaf(tn_tree_span_of(tree, node, tree->depth), query, found);
        return;
    }
    tn_candidate best[2] = {best_case(&tree->nodes[2 * node], query),
                            best_case(&tree->nodes[2 * node + 1], query)};
    int near = tn_is_nearer(best[1], best[0]), far = !near;
    if (tn_is_nearer(best[near], found->bar))
        search_node(tree, 2 * node + near, query, found);
    if (tn_is_nearer(best[far], found->bar))
        search_node(tree, 2 * node + far, query, found);
}

// Has the row's memory arrive while the search runs.
static void fetch_row(const batch *b, int64_t start, int64_t width) {
    for (int64_t i = 0; i < width; i += 64 / sizeof(int64_t)) {
        __builtin_prefetch(b->rows.indices + start + i, 1);
        if (b->rows.distances)
            __builtin_prefetch(b->rows.distances + start + i, 1);
    }
}

static void write_row(const batch *b, const tn_shortlist *found, int64_t start, int64_t width) {
    for (int64_t i = 0; i < width; i++)
        b->rows.indices[start + i] = i < found->count ? found->items[i].index : b->tree->rows;
    for (int64_t i = 0; b->rows.distances && i < width; i++)
        b->rows.distances[start + i] =
            i < found->count ? (float)sqrt(found->items[i].squared_distance) : INFINITY;
}

static void search_queries(const void *job, int64_t first, int64_t end, int thread) {
    const batch *b = job;
    for (int64_t turn = first; turn < end; turn++) {
        int64_t row = take_turn(b, turn, end);
        int64_t start = b->rows.offsets ? b->rows.offsets[row] : row * b->rows.width;
        int64_t width = b->rows.offsets ? b->rows.offsets[row + 1] - start : b->rows.width;
        const float *query = tn_point_at(b->queries, row);
        fetch_row(b, start, width);
        tn_shortlist found = {b->scratch + thread * b->scratch_stride,
                              0,
                              tn_min(width, b->tree->count),
                              {b->squared_radius, INT64_MAX}};
        if (found.capacity && tn_point_is_finite(query))
            search_node(b->tree, 1, query, &found);
        tn_shortlist_finish(&found);
        write_row(b, &found, start, width);
    }
}

// It may stop early once it has `wanted`.
static int64_t count_node(const batch *b, int64_t node, int level, const float *query,
                          int64_t wanted) {
    const tn_tree_node *box = &b->tree->nodes[node];
    if (wanted <= 0 || best_case(box, query).squared_distance > b->squared_radius)
        return 0;
    tn_tree_span span = tn_tree_span_of(b->tree, node, level);
    int64_t count = 0;
    if (level == b->tree->depth) {
        for (const tn_tree_point *point = span.first; point < span.end; point++)
            count += tn_squared_distance(point->at, query) <= b->squared_radius;
        return count;
    }
    if (farthest_corner(box, query) <= b->squared_radius)
        return span.end - span.first;
    count = count_node(b, 2 * node, level + 1, query, wanted);
    return count + count_node(b, 2 * node + 1, level + 1, query, wanted - count);
}

static void count_queries(const void *job, int64_t first, int64_t end, int thread) {
    (void)thread;
    const batch *b = job;
    for (int64_t turn = first; turn < end; turn++) {
        int64_t row = take_turn(b, turn, end);
        const float *query = tn_point_at(b->queries, row);
        b->counts[row] =
            tn_point_is_finite(query) ? tn_min(count_node(b, 1, 0, query, b->limit), b->limit) : 0;
    }
}

static void locate_queries(const void *job, int64_t first, int64_t end, int thread) {
    (void)thread;
    const batch *b = job;
    const tn_tree_node *nodes = b->tree->nodes;
    for (int64_t row = first; row < end; row++)
        b->order[row] = (tn_keyed_row){{1}, (int32_t)row};
    // A level at a time, so that one query's loads do not wait for another's.
    for (int level = 0; level < b->tree->depth; level++)
        for (int64_t row = first; row < end; row++) {
            uint32_t node = b->order[row].key[0];
            int axis = nodes[node].axis;
            b->order[row].key[0] =
                2 * node + (tn_point_at(b->queries, row)[axis] > nodes[2 * node].high[axis]);
        }
}

// Takes the queries leaf by leaf, so that each finds its part of the tree in the cache.
static tenon_status order_queries(batch *b, tn_workers workers) {
    if (b->tree->count <= CACHED_POINTS || b->queries.count <= CHUNK_QUERIES)
        return TENON_OK;
    TN_TRY_ALLOC(b->order = tn_new_raw(tn_keyed_row, b->queries.count));
    TN_TRY(tn_run_chunks(workers, b->queries.count, CHUNK_QUERIES, locate_queries, b));
    return tn_sort_keyed_rows(&b->order, b->queries.count, workers);
}

static tenon_status run_batch(batch *b, int64_t chunk, tn_chunk_task *task, tn_workers workers) {
    tenon_status status = order_queries(b, workers);
    if (status == TENON_OK)
        status = tn_run_chunks(workers, b->queries.count, chunk, task, b);
    tn_free(b->order);
    return status;
}

tenon_status tn_point_tree_search(const tenon_point_tree *tree, tn_points queries, double radius,
                                  tn_neighbour_rows rows, tn_workers workers) {
    int64_t chunk = tn_clamp(CHUNK_NEIGHBOURS / tn_max(rows.width, 1), 1, CHUNK_QUERIES);
    // With a gap, since processors fetch the next line too.
    int64_t stride = tn_min(rows.width, tree->count) + 4 * CANDIDATES_IN_A_LINE;
    TN_SCOPED tn_candidate *scratch =
        tn_new_raw(tn_candidate, stride * tn_chunk_threads(workers, queries.count, chunk));
    TN_TRY_ALLOC(scratch);
    batch b = {tree, queries, radius * radius, NULL, rows, scratch, stride};
    return run_batch(&b, chunk, search_queries, workers);
}

tenon_status tn_point_tree_count(const tenon_point_tree *tree, tn_points queries, double radius,
                                 int64_t limit, int64_t *counts, tn_workers workers) {
    batch b = {tree, queries, radius * radius, .limit = limit ? limit : tree->count,
               .counts = counts};
    return run_batch(&b, CHUNK_QUERIES, count_queries, workers);
}
