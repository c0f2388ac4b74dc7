// Geometry on points: grid subsampling and neighbour search. docs/point-clouds.md has the exact
// rules. No result depends on the number of threads.
//
// Points and queries are float32 host tensors [N,F], with x, y and z first. A row in which one of
// those three is not finite keeps its index, but is in no cell, and neither has nor is a neighbour.
#ifndef TENON_POINTS_H
#define TENON_POINTS_H

#include <tenon/cancel.h>
#include <tenon/tensor.h>

TENON_BEGIN_DECLS

// Every function accepts NULL for the defaults.
typedef struct tenon_points_options {
    size_t size;
    int threads; // 0, the default, is tenon_cpu_count().
    const tenon_cancel *cancel;
} tenon_points_options;

TENON_API void tenon_points_options_init(tenon_points_options *options, size_t size);

// `means` is float32 [M,F]: the mean of the rows in each occupied cube of side `cell`, ordered by
// the cubes' z, then y, then x. `cells`, which may be NULL, is int64 [N]: the row of `means` that
// each point went into, or -1.
TENON_API tenon_status tenon_points_subsample(const tenon_tensor *points, double cell,
                                              const tenon_points_options *options,
                                              tenon_tensor **means, tenon_tensor **cells);

// A search tree over a copy of the coordinates. Any number of threads may search one at once.
// Searches are exact. They give each query's neighbours nearest first, and ties by index.
typedef struct tenon_point_tree tenon_point_tree;

TENON_API tenon_status tenon_point_tree_create(const tenon_tensor *points,
                                               const tenon_points_options *options,
                                               tenon_point_tree **tree);
TENON_API void tenon_point_tree_free(tenon_point_tree *tree);

// The `k` points nearest to each query: `indices` is int64 [Q,k], and `distances`, which may be
// NULL, float32 [Q,k]. Where there are fewer, a row ends in the index N at an infinite distance.
TENON_API tenon_status tenon_point_tree_nearest(const tenon_point_tree *tree,
                                                const tenon_tensor *queries, int64_t k,
                                                const tenon_points_options *options,
                                                tenon_tensor **indices, tenon_tensor **distances);

// The points at most `radius` from each query; only the nearest `limit` of them, unless that is 0.
// `offsets` is int64 [Q+1]. Query q's are elements offsets[q] to offsets[q+1] - 1 of `indices`
// (int64) and of `distances` (float32), which may be NULL.
TENON_API tenon_status tenon_point_tree_within(const tenon_point_tree *tree,
                                               const tenon_tensor *queries, double radius,
                                               int64_t limit, const tenon_points_options *options,
                                               tenon_tensor **offsets, tenon_tensor **indices,
                                               tenon_tensor **distances);

TENON_END_DECLS
#endif
