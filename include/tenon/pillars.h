// Voxelising a point cloud into pillars: the cells of a grid on the ground, each with its points.
#ifndef TENON_PILLARS_H
#define TENON_PILLARS_H

#include <tenon/tensor.h>

TENON_BEGIN_DECLS

// The defaults are those of PointPillars for KITTI.
typedef struct tenon_pillar_options {
    size_t size;
    // x, y and z. A point is kept if low <= point < high, in float32.
    double low[3], high[3];
    // A cell's sides along x and y. Its column is trunc((x - low) * (1 / side)) in float32, and its
    // row likewise. The grid has as many whole cells as fit, and at most 65,535 each way.
    double voxel_size[2];
    int max_points;  // A pillar keeps its first points, in the cloud's order.
    int max_pillars; // The first are kept, row by row.
    int threads;     // 0, the default, is tenon_cpu_count(). The result does not depend on it.
} tenon_pillar_options;

TENON_API void tenon_pillar_options_init(tenon_pillar_options *options, size_t size);

// The P cells that hold a point, row by row. Later versions may add fields at the end.
typedef struct tenon_pillars {
    const tenon_tensor *points; // float32 [P,max_points,F], with zeros in the unused slots.
    const tenon_tensor *cells;  // int64 [P,2]: the row (along y), and the column (along x).
    const tenon_tensor *counts; // int32 [P]: the slots that are used.
    int64_t dropped;            // The pillars beyond `max_pillars`.
} tenon_pillars;

// `points` is a host tensor, float32 [N,F], whose first columns are x, y and z. A point is left out
// unless those are finite. `options` may be NULL.
TENON_API tenon_status tenon_pillars_create(const tenon_tensor *points,
                                            const tenon_pillar_options *options,
                                            tenon_pillars **pillars);
TENON_API void tenon_pillars_free(tenon_pillars *pillars);

TENON_END_DECLS
#endif
