// The public form of pillars: their points as the cloud has them.
#include "vision/pillars.h"

#include <tenon/system.h>

#include "base/memory.h"
#include "base/options.h"

void tenon_pillar_options_init(tenon_pillar_options *options, size_t size) {
    static const tenon_pillar_options kitti = {.low = {0, -39.68, -3},
                                               .high = {69.12, 39.68, 1},
                                               .voxel_size = {0.16, 0.16},
                                               .max_points = 32,
                                               .max_pillars = 40000};
    tn_options_init(options, size, &kitti, sizeof kitti);
}

typedef struct filling {
    const tenon_tensor *cloud;
    const tn_pillar_list *list;
    const tenon_pillars *pillars;
} filling;

static void fill_some(const void *job, int64_t task, int thread) {
    (void)thread;
    const filling *f = job;
    const int64_t *dims = f->pillars->points->shape.dims, slots = dims[1], width = dims[2];
    int64_t end = tn_min((task + 1) * TN_PILLARS_PER_TASK, dims[0]);
    for (int64_t i = task * TN_PILLARS_PER_TASK; i < end; i++) {
        tn_pillar pillar = tn_pillar_at(f->list, i, (int)slots);
        float *out = (float *)f->pillars->points->data + i * slots * width;
        for (int slot = 0; slot < pillar.count; slot++, out += width)
            memcpy(out, (const float *)f->cloud->data + pillar.points[slot].row * width,
                   width * sizeof *out);
        memset(out, 0, (slots - pillar.count) * width * sizeof *out);
        int64_t *cell = (int64_t *)f->pillars->cells->data + 2 * i;
        cell[0] = pillar.points->cell[1];
        cell[1] = pillar.points->cell[0];
        ((int32_t *)f->pillars->counts->data)[i] = pillar.count;
    }
}

static tenon_status add_tensor(tenon_dtype dtype, tn_shape shape, const tenon_tensor **field) {
    tenon_tensor *tensor;
    TN_TRY(tn_tensor_create(dtype, &shape, &tensor));
    *field = tensor;
    return TENON_OK;
}

static tenon_status fill(const tenon_tensor *cloud, const tn_pillar_list *list,
                         const tenon_pillar_options *options, tn_threads threads,
                         tenon_pillars **made) {
    int64_t count = tn_min(list->count, options->max_pillars);
    tenon_pillars *pillars = *made = tn_new(tenon_pillars, 1);
    TN_TRY_ALLOC(pillars);
    pillars->dropped = list->count - count;
    tn_shape dense = {3, {count, options->max_points, cloud->shape.dims[1]}};
    TN_TRY(add_tensor(TENON_FLOAT32, dense, &pillars->points));
    TN_TRY(add_tensor(TENON_INT64, (tn_shape){2, {count, 2}}, &pillars->cells));
    TN_TRY(add_tensor(TENON_INT32, (tn_shape){1, {count}}, &pillars->counts));
    tn_threads_run(threads, tn_ceil_div(count, TN_PILLARS_PER_TASK), fill_some,
                   &(filling){cloud, list, pillars});
    return TENON_OK;
}

static tenon_status check_arguments(const tenon_tensor *points,
                                    const tenon_pillar_options *options) {
    if (points->place != TENON_HOST)
        return tn_bad_argument("the points must be in host memory");
    if (points->dtype != TENON_FLOAT32 || points->shape.rank != 2 || points->shape.dims[1] < 3)
        return tn_bad_argument("the points are %s %s, but must be float32 [N,F], with x, y and z "
                               "first",
                               tenon_dtype_name(points->dtype), tn_shape_text(&points->shape).text);
    if (options->max_points < 1 || options->max_pillars < 1)
        return tn_bad_argument("max_points is %d and max_pillars %d, but each must be at least 1",
                               options->max_points, options->max_pillars);
    if (options->threads < 0)
        return tn_bad_argument("%d is not a number of threads", options->threads);
    return TENON_OK;
}

tenon_status tenon_pillars_create(const tenon_tensor *points, const tenon_pillar_options *options,
                                  tenon_pillars **pillars) {
    *pillars = NULL;
    tenon_pillar_options asked;
    tenon_pillar_options_init(&asked, sizeof asked);
    TN_TRY(tn_options_read(&asked, sizeof asked, options));
    TN_TRY(check_arguments(points, &asked));
    tn_pillar_grid grid;
    TN_TRY(tn_pillar_grid_make(asked.low, asked.high, asked.voxel_size, &grid));
    int cpus = tenon_cpu_count();
    tn_threads threads = {(int)tn_min(asked.threads ? asked.threads : cpus, TN_MAX_THREADS), cpus};
    tn_pillar_list list;
    tenon_status status = tn_pillar_list_make(&grid, points, NULL, 0, threads, &list);
    if (status == TENON_OK)
        status = fill(points, &list, &asked, threads, pillars);
    tn_pillar_list_release(&list);
    if (status != TENON_OK) {
        tenon_pillars_free(*pillars);
        *pillars = NULL;
    }
    return status;
}

void tenon_pillars_free(tenon_pillars *pillars) {
    if (!pillars)
        return;
    tenon_tensor_free((tenon_tensor *)pillars->points);
    tenon_tensor_free((tenon_tensor *)pillars->cells);
    tenon_tensor_free((tenon_tensor *)pillars->counts);
    tn_free(pillars);
}
