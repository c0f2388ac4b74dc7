// Grid subsampling: sort the rows by their cells, and average each run.
#include "base/half.h"
#include "vision/points/sort.h"

enum { CHUNK = 1 << 13 };

// Further out than this many cells, subtracting the origin would blur the cells near zero.
static const float FARTHEST_ORIGIN = 1 << 16;

typedef struct grid {
    tn_points points;
    float cell, origin[3];
    tn_keyed_row *rows; // The finite ones.
    int64_t count;
    int32_t *starts; // Of each cell's run in `rows`, and their end.
    float *means;
    int64_t *cells;
} grid;

// Open3D's arithmetic, so that a point on a boundary falls on the same side.
static void place_origin(grid *g, const float lowest[3]) {
    for (int axis = 0; axis < 3; axis++) {
        float cells = floorf(lowest[axis] * (1 / g->cell));
        g->origin[axis] = fabsf(cells) <= FARTHEST_ORIGIN ? cells * g->cell : 0;
    }
}

static void list_finite_rows(grid *g) {
    float lowest[3] = {INFINITY, INFINITY, INFINITY};
    for (int64_t row = 0; row < g->points.count; row++) {
        const float *point = tn_point_at(g->points, row);
        if (g->cells)
            g->cells[row] = -1;
        if (!tn_point_is_finite(point))
            continue;
        g->rows[g->count++].row = (int32_t)row;
        for (int axis = 0; axis < 3; axis++)
            lowest[axis] = point[axis] < lowest[axis] ? point[axis] : lowest[axis];
    }
    place_origin(g, lowest);
}

// Numbers the values of floor(position) in order. Every float from 2^23 on is whole, so there its
// bits do the counting, and no coordinate is too large.
static uint32_t cell_key(float position) {
    const uint32_t zero = 1u << 31, whole = 1u << 23, bits_of_whole = 0x4B000000;
    float size = fabsf(position);
    if (size < (float)whole) {
        int32_t truncated = (int32_t)position;
        return zero + (uint32_t)(truncated - (position < (float)truncated));
    }
    uint32_t steps = whole + (tn_float_bits(size) - bits_of_whole);
    return position < 0 ? zero - steps : zero + steps;
}

static void find_cells(const void *job, int64_t first, int64_t end, int thread) {
    (void)thread;
    const grid *g = job;
    for (tn_keyed_row *row = g->rows + first; row < g->rows + end; row++) {
        const float *point = tn_point_at(g->points, row->row);
        for (int axis = 0; axis < 3; axis++)
            row->key[axis] = cell_key((point[axis] - g->origin[axis]) / g->cell);
    }
}

static int64_t find_runs(const grid *g) {
    int64_t runs = 0;
    for (int64_t i = 0; i < g->count; i++) {
        g->starts[runs] = (int32_t)i;
        runs += i == 0 || memcmp(g->rows[i].key, g->rows[i - 1].key, sizeof g->rows->key) != 0;
    }
    g->starts[runs] = (int32_t)g->count;
    return runs;
}

static void average_cells(const void *job, int64_t first, int64_t end, int thread) {
    (void)thread;
    const grid *g = job;
    for (int64_t cell = first; cell < end; cell++) {
        const tn_keyed_row *run = g->rows + g->starts[cell];
        int32_t count = g->starts[cell + 1] - g->starts[cell];
        for (int64_t column = 0; column < g->points.width; column++) {
            double sum = 0;
            for (int32_t i = 0; i < count; i++)
                sum += tn_point_at(g->points, run[i].row)[column];
            g->means[cell * g->points.width + column] = (float)(sum / count);
        }
        for (int32_t i = 0; g->cells && i < count; i++)
            g->cells[run[i].row] = cell;
    }
}

static tenon_status subsample(grid *g, tn_workers workers, tenon_tensor **means) {
    TN_TRY_ALLOC(g->rows = tn_new_raw(tn_keyed_row, g->points.count));
    list_finite_rows(g);
    TN_TRY(tn_run_chunks(workers, g->count, CHUNK, find_cells, g));
    TN_TRY(tn_sort_keyed_rows(&g->rows, g->count, workers));
    TN_TRY_ALLOC(g->starts = tn_new_raw(int32_t, g->count + 1));
    int64_t runs = find_runs(g);
    TN_TRY(tn_tensor_create(TENON_FLOAT32, &(tn_shape){2, {runs, g->points.width}}, means));
    g->means = (*means)->data;
    return tn_run_chunks(workers, runs, CHUNK, average_cells, g);
}

tenon_status tn_points_subsample(tn_points points, float cell, tn_workers workers,
                                 tenon_tensor **means, int64_t *cells) {
    *means = NULL;
    grid g = {points, cell, .cells = cells};
    tenon_status status = subsample(&g, workers, means);
    tn_free(g.rows);
    tn_free(g.starts);
    if (status != TENON_OK) {
        tenon_tensor_free(*means);
        *means = NULL;
    }
    return status;
}
