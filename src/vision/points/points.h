// Rows of points, and work on them in chunks.
#ifndef TN_VISION_POINTS_POINTS_H
#define TN_VISION_POINTS_POINTS_H

#include <math.h>
#include <tenon/points.h>

#include "base/memory.h"
#include "base/pool.h"
#include "graph/tensor.h"

// At most INT32_MAX rows of `width` floats, with x, y and z first.
typedef struct tn_points {
    const float *data;
    int64_t count, width;
} tn_points;

// The rows of a float32 tensor [N,F].
static inline tn_points tn_points_of(const tenon_tensor *tensor) {
    return (tn_points){tensor->data, tensor->shape.dims[0], tensor->shape.dims[1]};
}

// The same for a tensor that is not known to be such. `what` names its rows, for the error.
tenon_status tn_points_read(const tenon_tensor *tensor, const char *what, tn_points *points);

static inline const float *tn_point_at(tn_points points, int64_t row) {
    return points.data + row * points.width;
}

static inline bool tn_point_is_finite(const float *point) {
    return isfinite(point[0]) && isfinite(point[1]) && isfinite(point[2]);
}

// In double, where no pair of floats overflows or vanishes.
static inline double tn_squared_distance(const float *a, const float *b) {
    double x = (double)a[0] - b[0], y = (double)a[1] - b[1], z = (double)a[2] - b[2];
    return x * x + y * y + z * z;
}

// From a caller's number, where 0 is every CPU.
tenon_status tn_threads_choose(int asked, tn_threads *threads);

typedef struct tn_workers {
    tn_threads threads;
    const tenon_cancel *cancel;
} tn_workers;

// Does items `first` to `end` - 1. `thread` is below tn_chunk_threads.
typedef void tn_chunk_task(const void *job, int64_t first, int64_t end, int thread);

static inline int tn_chunk_threads(tn_workers workers, int64_t count, int64_t chunk) {
    return count > chunk && workers.threads.count > 1 ? workers.threads.count : 1;
}

// Runs a task on `count` items, `chunk` at a time, unless it is cancelled. Subnormal numbers count
// as zero on every thread.
tenon_status tn_run_chunks(tn_workers workers, int64_t count, int64_t chunk, tn_chunk_task *task,
                           const void *job);

// As tenon_points_subsample. `cells` is NULL, or has room for every point.
tenon_status tn_points_subsample(tn_points points, float cell, tn_workers workers,
                                 tenon_tensor **means, int64_t *cells);

#endif
