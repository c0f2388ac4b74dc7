// A cloud as the pillars that a model takes.
#include "tasks/detect3d.h"
#include "vision/cloud.h"

// What is worked out for each point, in the order of `derived_names`.
enum { FROM_MEAN = 0, FROM_CENTER = 3, DISTANCE = 6, ZERO, ONE, DERIVED_COUNT };

static const char *const derived_names[DERIVED_COUNT] = {
    "x-mean", "y-mean", "z-mean", "x-center", "y-center", "z-center", "distance", "0", "1"};

typedef struct filling {
    const tn_pillar_input *input;
    tn_points cloud;
    int feature_count, column_count;
    int64_t sources[TN_MAX_NAMES]; // A column of the cloud, or ~i for derived value i.
    int64_t columns[TN_MAX_NAMES]; // Those of the sources that are columns, past x, y and z.
    tn_pillar_list list;
    int64_t kept, rows, cell_rows;
    float *pillars, *mask; // `mask` may be NULL.
    int64_t *cells;
} filling;

static void advise_derived_names(void) {
    tn_phrase names = {""};
    for (int i = 0; i < DERIVED_COUNT; i++)
        tn_phrase_append(&names, "%s%s", i ? ", " : "", derived_names[i]);
    tenon_error_advise("--features takes those, and %s", names.text);
}

static tenon_status add_source(filling *f, const tenon_cloud *cloud, const char *name) {
    int64_t *source = &f->sources[f->feature_count++];
    for (int i = 0; i < DERIVED_COUNT; i++)
        if (tn_equal(name, derived_names[i])) {
            *source = ~i;
            return TENON_OK;
        }
    tenon_status status = tn_cloud_find_feature(cloud, name, source);
    if (status != TENON_OK)
        advise_derived_names();
    else if (*source >= 3)
        f->columns[f->column_count++] = *source;
    return status;
}

static const float *point_in(const filling *f, tn_pillar pillar, int slot) {
    return tn_point_at(f->cloud, pillar.points[slot].row);
}

// What the first six derived values are measured from.
static void find_origins(const filling *f, tn_pillar pillar, float origins[DISTANCE]) {
    const tn_pillar_grid *grid = &f->input->grid;
    for (int axis = 0; axis < 3; axis++) {
        float sum = 0;
        for (int slot = 0; slot < pillar.count; slot++)
            sum += point_in(f, pillar, slot)[axis];
        origins[FROM_MEAN + axis] = sum / (float)pillar.count;
        float offset = axis < 2 ? (float)pillar.points->cell[axis] * grid->side[axis] : 0;
        origins[FROM_CENTER + axis] = offset + grid->first_center[axis];
    }
}

static void write_features(const filling *f, tn_pillar pillar, float *out) {
    float origins[DISTANCE], derived[DERIVED_COUNT] = {[ONE] = 1};
    find_origins(f, pillar, origins);
    for (int slot = 0; slot < pillar.count; slot++) {
        const float *point = point_in(f, pillar, slot);
        for (int axis = 0; axis < 3; axis++) {
            derived[FROM_MEAN + axis] = point[axis] - origins[FROM_MEAN + axis];
            derived[FROM_CENTER + axis] = point[axis] - origins[FROM_CENTER + axis];
        }
        derived[DISTANCE] = sqrtf(point[0] * point[0] + point[1] * point[1] + point[2] * point[2]);
        for (int i = 0; i < f->feature_count; i++)
            *out++ = f->sources[i] < 0 ? derived[~f->sources[i]] : point[f->sources[i]];
    }
}

// Padding that has a cell is scattered too. An empty pillar would give that cell the encoder's
// bias, so such rows repeat the last pillar: whichever copy is written last, the cell is right.
static tn_pillar pillar_for_row(const filling *f, int64_t row) {
    if (!f->kept || row >= f->cell_rows)
        return (tn_pillar){0};
    return tn_pillar_at(&f->list, tn_min(row, f->kept - 1), f->input->most_points);
}

static void fill_row(const filling *f, int64_t row) {
    tn_pillar pillar = pillar_for_row(f, row);
    int64_t slots = f->input->slots, width = f->feature_count;
    float *out = f->pillars + row * slots * width;
    if (pillar.count)
        write_features(f, pillar, out);
    memset(out + pillar.count * width, 0, (slots - pillar.count) * width * sizeof *out);
    for (int slot = 0; f->mask && slot < slots; slot++)
        f->mask[row * slots + slot] = slot < pillar.count ? 1 : 0;
    for (int axis = 0; row < f->cell_rows && axis < 2; axis++)
        f->cells[2 * row + axis] = pillar.count ? pillar.points->cell[1 - axis] : 0;
}

static void fill_rows(const void *job, int64_t task, int thread) {
    (void)thread;
    const filling *f = job;
    int64_t end = tn_min((task + 1) * TN_PILLARS_PER_TASK, f->rows);
    for (int64_t row = task * TN_PILLARS_PER_TASK; row < end; row++)
        fill_row(f, row);
}

static tenon_status create_tensors(filling *f, tenon_tensor **tensors) {
    const tn_pillar_input *input = f->input;
    tn_shape shape = {3, {f->rows, input->slots, f->feature_count}};
    if (input->pillars.type.rank == 4)
        shape = (tn_shape){4, {1, f->rows, input->slots, f->feature_count}};
    TN_TRY(tn_tensor_create(TENON_FLOAT32, &shape, &tensors[input->pillars.index]));
    f->pillars = tensors[input->pillars.index]->data;
    if (input->mask.is_present) {
        shape.dims[shape.rank - 1] = 1;
        shape.rank = input->mask.type.rank;
        TN_TRY(tn_tensor_create(TENON_FLOAT32, &shape, &tensors[input->mask.index]));
        f->mask = tensors[input->mask.index]->data;
    }
    shape = (tn_shape){2, {f->cell_rows, 2}};
    TN_TRY(tn_tensor_create(TENON_INT64, &shape, &tensors[input->cells.index]));
    f->cells = tensors[input->cells.index]->data;
    return TENON_OK;
}

static tenon_status convert(const tn_pillar_port *port, tenon_tensor **tensors) {
    if (!port->is_present || tensors[port->index]->dtype == port->type.dtype)
        return TENON_OK;
    tenon_tensor *converted;
    TN_TRY(tenon_tensor_convert(tensors[port->index], port->type.dtype, &converted));
    tenon_tensor_free(tensors[port->index]);
    tensors[port->index] = converted;
    return TENON_OK;
}

static tenon_status fill(filling *f, tn_threads threads, tenon_tensor **tensors) {
    const tn_pillar_input *input = f->input;
    TN_TRY(tn_pillar_list_make(&input->grid, f->cloud, f->columns, f->column_count, threads,
                               &f->list));
    f->kept = tn_min(f->list.count, input->most_pillars);
    f->rows = input->rows < 0 ? f->kept : input->rows;
    f->cell_rows = tn_dim_is_number(input->cells.type.dims[0]) ? f->rows : f->kept;
    TN_TRY(create_tensors(f, tensors));
    tn_threads_run(threads, tn_ceil_div(f->rows, TN_PILLARS_PER_TASK), fill_rows, f);
    TN_TRY(convert(&input->pillars, tensors));
    TN_TRY(convert(&input->mask, tensors));
    return convert(&input->cells, tensors);
}

tenon_status tn_pillar_input_make(const tn_pillar_input *input, const tn_cloud_call *call,
                                  tenon_tensor **tensors, int64_t *found) {
    filling f = {input};
    TN_TRY(tn_points_read(tenon_cloud_points(call->cloud), "points", &f.cloud));
    const tn_name_list *features = &call->settings->features;
    for (int i = 0; i < features->count; i++)
        TN_TRY(add_source(&f, call->cloud, features->items[i]));
    tenon_status status = fill(&f, call->threads, tensors);
    *found = f.list.count;
    tn_pillar_list_release(&f.list);
    return status;
}
