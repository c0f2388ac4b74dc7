// The public form of pillars: their points as the cloud has them.
#include "vision/pillars.h"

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
    tn_points cloud;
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
            memcpy(out, tn_point_at(f->cloud, pillar.points[slot].row), width * sizeof *out);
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

static tenon_status fill(tn_points cloud, const tn_pillar_list *list,
                         const tenon_pillar_options *options, tn_threads threads,
                         tenon_pillars **made) {
    int64_t count = tn_min(list->count, options->max_pillars);
    tenon_pillars *pillars = *made = tn_new(tenon_pillars, 1);
    TN_TRY_ALLOC(pillars);
    pillars->dropped = list->count - count;
    tn_shape dense = {3, {count, options->max_points, cloud.width}};
    TN_TRY(add_tensor(TENON_FLOAT32, dense, &pillars->points));
    TN_TRY(add_tensor(TENON_INT64, (tn_shape){2, {count, 2}}, &pillars->cells));
    TN_TRY(add_tensor(TENON_INT32, (tn_shape){1, {count}}, &pillars->counts));
    tn_threads_run(threads, tn_ceil_div(count, TN_PILLARS_PER_TASK), fill_some,
                   &(filling){cloud, list, pillars});
    return TENON_OK;
}

tenon_status tenon_pillars_create(const tenon_tensor *points, const tenon_pillar_options *options,
                                  tenon_pillars **pillars) {
    *pillars = NULL;
    tenon_pillar_options asked;
    tenon_pillar_options_init(&asked, sizeof asked);
    TN_TRY(tn_options_read(&asked, sizeof asked, options));
    tn_points cloud;
    tn_threads threads;
    TN_TRY(tn_points_read(points, "points", &cloud));
    TN_TRY(tn_threads_choose(asked.threads, &threads));
    if (asked.max_points < 1 || asked.max_pillars < 1)
        return tn_bad_argument("max_points is %d and max_pillars %d, but each must be at least 1",
                               asked.max_points, asked.max_pillars);
    tn_pillar_grid grid;
    TN_TRY(tn_pillar_grid_make(asked.low, asked.high, asked.voxel_size, &grid));
    tn_pillar_list list;
    tenon_status status = tn_pillar_list_make(&grid, cloud, NULL, 0, threads, &list);
    if (status == TENON_OK)
        status = fill(cloud, &list, &asked, threads, pillars);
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
