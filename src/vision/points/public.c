// The public functions: checks, and tensors for the results.
#include "base/options.h"
#include "vision/points/tree.h"

void tenon_points_options_init(tenon_points_options *options, size_t size) {
    tn_options_init(options, size, &(tenon_points_options){0}, sizeof *options);
}

static tenon_status read_options(const tenon_points_options *given, tn_workers *workers) {
    tenon_points_options options = {0};
    TN_TRY(tn_options_read(&options, sizeof options, given));
    workers->cancel = options.cancel;
    TN_TRY(tn_threads_choose(options.threads, &workers->threads));
    return tn_check_cancel(options.cancel);
}

// Gives a result to the caller, unless the call failed or it is not wanted.
static void hand_over(tenon_status status, tenon_tensor *tensor, tenon_tensor **result) {
    if (result)
        *result = status == TENON_OK ? tensor : NULL;
    if (!result || status != TENON_OK)
        tenon_tensor_free(tensor);
}

static tenon_status subsample(const tenon_tensor *tensor, double cell,
                              const tenon_points_options *options, tenon_tensor **means,
                              tenon_tensor **cells) {
    tn_points points;
    tn_workers workers;
    TN_TRY(tn_points_read(tensor, "points", &points));
    TN_TRY(read_options(options, &workers));
    if (!(cell >= 1e-30 && cell <= 1e30))
        return tn_bad_argument("the cell must be a positive length, from 1e-30 to 1e30, not %g",
                               cell);
    if (cells)
        TN_TRY(tn_tensor_create(TENON_INT64, &(tn_shape){1, {points.count}}, cells));
    return tn_points_subsample(points, (float)cell, workers, means, cells ? (*cells)->data : NULL);
}

tenon_status tenon_points_subsample(const tenon_tensor *points, double cell,
                                    const tenon_points_options *options, tenon_tensor **means,
                                    tenon_tensor **cells) {
    *means = NULL;
    tenon_tensor *made = NULL;
    tenon_status status = subsample(points, cell, options, means, cells ? &made : NULL);
    hand_over(status, made, cells);
    return status;
}

tenon_status tenon_point_tree_create(const tenon_tensor *points,
                                     const tenon_points_options *options, tenon_point_tree **tree) {
    *tree = NULL;
    tn_points rows;
    tn_workers workers;
    TN_TRY(tn_points_read(points, "points", &rows));
    TN_TRY(read_options(options, &workers));
    return tn_point_tree_create(rows, workers, tree);
}

typedef struct search {
    const tenon_point_tree *tree;
    double radius;
    bool wants_distances;
    tn_points queries;
    tn_workers workers;
    tenon_tensor *offsets, *indices, *distances;
} search;

static tenon_status fill_rows(search *s, const tn_shape *shape, int64_t width) {
    TN_TRY(tn_within(tn_tensor_create(TENON_INT64, shape, &s->indices), "the neighbours"));
    if (s->wants_distances)
        TN_TRY(tn_tensor_create(TENON_FLOAT32, shape, &s->distances));
    tn_neighbour_rows rows = {width, s->offsets ? s->offsets->data : NULL, s->indices->data,
                              s->distances ? s->distances->data : NULL};
    return tn_point_tree_search(s->tree, s->queries, s->radius, rows, s->workers);
}

static tenon_status find_nearest(search *s, const tenon_tensor *queries, int64_t k,
                                 const tenon_points_options *options) {
    TN_TRY(tn_points_read(queries, "queries", &s->queries));
    TN_TRY(read_options(options, &s->workers));
    if (k < 1)
        return tn_bad_argument("k must be at least 1, not %lld", (long long)k);
    return fill_rows(s, &(tn_shape){2, {s->queries.count, k}}, k);
}

tenon_status tenon_point_tree_nearest(const tenon_point_tree *tree, const tenon_tensor *queries,
                                      int64_t k, const tenon_points_options *options,
                                      tenon_tensor **indices, tenon_tensor **distances) {
    search s = {tree, INFINITY, distances != NULL};
    tenon_status status = find_nearest(&s, queries, k, options);
    hand_over(status, s.indices, indices);
    hand_over(status, s.distances, distances);
    return status;
}

// Counts first, so that a result that is too large is refused before it takes memory.
static tenon_status find_within(search *s, const tenon_tensor *queries, int64_t limit,
                                const tenon_points_options *options) {
    TN_TRY(tn_points_read(queries, "queries", &s->queries));
    TN_TRY(read_options(options, &s->workers));
    if (!(s->radius >= 0))
        return tn_bad_argument("the radius must be 0 or more, not %g", s->radius);
    if (limit < 0)
        return tn_bad_argument("the limit cannot be %lld; 0 is no limit", (long long)limit);
    TN_TRY(tn_tensor_create(TENON_INT64, &(tn_shape){1, {s->queries.count + 1}}, &s->offsets));
    int64_t *offsets = s->offsets->data, width = 0;
    TN_TRY(tn_point_tree_count(s->tree, s->queries, s->radius, limit, offsets + 1, s->workers));
    offsets[0] = 0;
    for (int64_t row = 0; row < s->queries.count; row++) {
        width = tn_max(width, offsets[row + 1]);
        offsets[row + 1] += offsets[row];
    }
    return fill_rows(s, &(tn_shape){1, {offsets[s->queries.count]}}, width);
}

tenon_status tenon_point_tree_within(const tenon_point_tree *tree, const tenon_tensor *queries,
                                     double radius, int64_t limit,
                                     const tenon_points_options *options, tenon_tensor **offsets,
                                     tenon_tensor **indices, tenon_tensor **distances) {
    search s = {tree, radius, distances != NULL};
    tenon_status status = find_within(&s, queries, limit, options);
    hand_over(status, s.offsets, offsets);
    hand_over(status, s.indices, indices);
    hand_over(status, s.distances, distances);
    return status;
}
