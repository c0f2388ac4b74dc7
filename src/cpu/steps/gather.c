// The Gather family. Seen over the output's shape, the data and the indices are both views that
// repeat along some axes, so an Expand before them costs nothing and whole rows are copied.
#include <stdlib.h>

#include "cpu/steps/steps.h"

enum { OUTPUT, DATA, INDICES, OPERANDS };

// ---- Checking the indices

typedef struct check_step {
    tn_step step;
    tn_ref indices;
    int64_t count;
    tn_shape data_shape;
    int axis;
} check_step;

static tenon_status check_indices(const tn_frame *frame) {
    const check_step *s = frame->step;
    const int64_t *indices = tn_at(frame, s->indices);
    uint64_t length = (uint64_t)s->data_shape.dims[s->axis];
    for (int64_t i = 0, index; i < s->count; i++)
        if ((uint64_t)indices[i] + length >= 2 * length)
            return tn_within_node(
                tn_read_index(&(tenon_tensor){TENON_INT64, .data = (void *)indices}, i,
                              &s->data_shape, s->axis, &index),
                s->step.node);
    return TENON_OK;
}

// Gives the indices as int64, with no gaps but their repeats, and adds the step that checks them.
static tenon_status read_indices(tn_planner *p, int axis, tn_view *indices) {
    TN_TRY(tn_plan_read(p, tn_input(p->node, 1), indices));
    tn_view distinct = tn_view_without_repeats(indices);
    TN_TRY(tn_plan_as_type(p, &distinct, TENON_INT64));
    TN_TRY(tn_plan_arrange(p, &distinct, (tn_layout){tn_order_of(&distinct), TN_FIT_DENSE}));
    *indices = tn_view_broadcast(&distinct, &indices->shape);
    check_step *s = tn_plan_step(p, sizeof *s, "gather", NULL, 0);
    TN_TRY_ALLOC(s);
    *s = (check_step){s->step, tn_plan_ref(p, &distinct), tn_view_count(&distinct),
                      p->inputs[0]->shape, axis};
    s->step.run = check_indices;
    return TENON_OK;
}

// ---- Copying

typedef struct gather_step {
    tn_step step;
    tn_walk walk;
    tn_ref refs[OPERANDS];
    int64_t size;                     // Of an element.
    int64_t axis_length, axis_stride; // Of the data, along the axis that the indices choose from.
    int64_t rows_per_task, row_parts, columns_per_task, column_parts;
} gather_step;

// Copies `count` pieces of `bytes`, each from its own index. With a constant size, a piece is a few
// moves and not a call.
static inline __attribute__((always_inline)) void copy_pieces(const gather_step *s,
                                                              char *const at[OPERANDS],
                                                              const tn_walk_axis *along,
                                                              int64_t count, int64_t bytes) {
    char *to = at[OUTPUT];
    const char *from = at[DATA];
    const int64_t *index = (const int64_t *)at[INDICES];
    int64_t to_step = along->strides[OUTPUT] * s->size, from_step = along->strides[DATA] * s->size;
    int64_t index_step = along->strides[INDICES];
    int64_t length = s->axis_length, stride = s->axis_stride * s->size;
    for (int64_t i = 0; i < count; i++, index += index_step)
        memcpy(to + i * to_step, from + i * from_step + (*index + (*index < 0) * length) * stride,
               bytes);
}

static void copy_along(const gather_step *s, char *const at[OPERANDS], const tn_walk_axis *along,
                       int64_t count, int64_t bytes) {
    switch (bytes) {
    case 4: copy_pieces(s, at, along, count, 4); break;
    case 32: copy_pieces(s, at, along, count, 32); break;
    case 64: copy_pieces(s, at, along, count, 64); break;
    case 128: copy_pieces(s, at, along, count, 128); break;
    default: copy_pieces(s, at, along, count, bytes);
    }
}

static void run_gather(const void *job, int64_t index, int thread) {
    const tn_frame *frame = job;
    const gather_step *s = frame->step;
    const tn_walk_axis *rows = &s->walk.rows, *columns = &s->walk.columns;
    int64_t column = index % s->column_parts * s->columns_per_task;
    int64_t first = index / s->column_parts % s->row_parts * s->rows_per_task;
    int64_t height = tn_min(s->rows_per_task, rows->length - first);
    int64_t width = tn_min(s->columns_per_task, columns->length - column);
    int64_t offsets[TN_WALK_OPERANDS];
    tn_walk_offsets(&s->walk, index / s->column_parts / s->row_parts, offsets);
    bool whole_rows =
        !columns->strides[INDICES] && columns->strides[DATA] == 1 && columns->strides[OUTPUT] == 1;
    for (int64_t row = first; row < first + (whole_rows ? 1 : height); row++) {
        char *at[OPERANDS];
        for (int i = 0; i < OPERANDS; i++)
            at[i] = (char *)tn_at(frame, s->refs[i]) +
                    (offsets[i] + row * rows->strides[i] + column * columns->strides[i]) *
                        (i == INDICES ? (int64_t)sizeof(int64_t) : s->size);
        if (whole_rows)
            copy_along(s, at, rows, height, width * s->size);
        else
            copy_along(s, at, columns, width, s->size);
    }
    (void)thread;
}

// The output follows the data's order, with the indices' axes in place of the one that they choose
// from. But where an index brings only a few values, as a point's coordinates, each of them gets a
// plane of its own, so that the arithmetic after it has long runs.
static tn_order output_order(const tn_view views[OPERANDS], int64_t axis_stride) {
    tn_view keys = views[DATA];
    unsigned brought = 0;
    int64_t values = 1;
    for (int axis = 0; axis < keys.shape.rank; axis++) {
        if (keys.strides[axis] && !views[INDICES].strides[axis]) {
            brought |= 1U << axis;
            values *= keys.shape.dims[axis];
        }
        keys.strides[axis] =
            keys.strides[axis] ? 2 * llabs(keys.strides[axis]) : 2 * llabs(axis_stride) + 1;
    }
    tn_order order = tn_order_of(&keys);
    bool planar = values < TN_SHORT_ROW && tn_view_count(&keys) / values >= 8 * TN_SHORT_ROW;
    return planar ? tn_order_with_outer(&order, brought) : order;
}

static tenon_status plan_copying(tn_planner *p, tn_view views[OPERANDS], const tn_view *data,
                                 int axis) {
    tn_order order = output_order(views, data->strides[axis]);
    TN_TRY(
        tn_plan_write(p, tn_output(p->node, 0), (tn_layout){order, TN_FIT_RUNS}, &views[OUTPUT]));
    gather_step *s = tn_plan_step(p, sizeof *s, NULL, run_gather, 0);
    TN_TRY_ALLOC(s);
    s->walk = tn_walk_over(views, OPERANDS);
    // As much of the data is read as is written, whatever its own size.
    memcpy(views[DATA].strides, views[OUTPUT].strides, sizeof views->strides);
    for (int i = 0; i < OPERANDS; i++)
        s->refs[i] = tn_plan_ref(p, &views[i]);
    s->size = (int64_t)tenon_dtype_size(data->dtype);
    s->axis_length = data->shape.dims[axis];
    s->axis_stride = data->strides[axis];
    s->columns_per_task = tn_min(s->walk.columns.length, tn_plan_grain(p, p->output->count, 1));
    s->rows_per_task = tn_plan_grain(p, s->walk.rows.length, s->columns_per_task);
    s->column_parts = tn_ceil_div(s->walk.columns.length, s->columns_per_task);
    s->row_parts = tn_ceil_div(s->walk.rows.length, s->rows_per_task);
    s->step.task_count = tn_walk_blocks(&s->walk) * s->row_parts * s->column_parts;
    return TENON_OK;
}

// ---- The operators

// Data that is read several times over is worth a copy in which each index's values are adjacent.
static tenon_status read_data(tn_planner *p, int axis, tn_view *data) {
    TN_TRY(tn_plan_read(p, tn_input(p->node, 0), data));
    tn_view distinct = tn_view_without_repeats(data);
    int64_t count = tn_view_count(&distinct);
    if (llabs(distinct.strides[axis]) != 1 || count / distinct.shape.dims[axis] < TN_SHORT_ROW ||
        p->output->count < 2 * count)
        return TENON_OK;
    tn_order order = tn_order_of(&distinct);
    order = tn_order_with_outer(&order, 1U << axis);
    TN_TRY(tn_plan_arrange(p, &distinct, (tn_layout){order, TN_FIT_DENSE}));
    *data = tn_view_broadcast(&distinct, &data->shape);
    return TENON_OK;
}

// The output's axes are the data's, with `count` of the indices' in place of `axis`. The first
// `shared` axes are those of both.
static tenon_status plan_slices(tn_planner *p, int axis, int shared, int count) {
    tn_view data, indices;
    TN_TRY(read_data(p, axis, &data));
    TN_TRY(read_indices(p, axis, &indices));
    tn_view views[OPERANDS] = {[DATA] = data, indices};
    views[DATA].shape = views[INDICES].shape = p->output->shape;
    for (int i = 0; i < p->output->shape.rank; i++) {
        bool chosen = i >= axis && i < axis + count;
        views[DATA].strides[i] = chosen ? 0 : data.strides[i < axis ? i : i - count + 1];
        views[INDICES].strides[i] = chosen       ? indices.strides[shared + i - axis]
                                    : i < shared ? indices.strides[i]
                                                 : 0;
    }
    return plan_copying(p, views, &data, axis);
}

// Picking one known index is a view.
tenon_status tn_plan_gather(tn_planner *p) {
    const tenon_tensor *data = p->inputs[0], *indices = p->inputs[1];
    int axis = tn_axis_of(p->node, data->shape.rank, 0);
    if (!indices->data || indices->count > 1)
        return plan_slices(p, axis, 0, indices->shape.rank);
    int64_t index;
    tn_view view;
    TN_TRY(tn_read_index(indices, 0, &data->shape, axis, &index));
    TN_TRY(tn_plan_read(p, tn_input(p->node, 0), &view));
    return tn_plan_give_reshaped(p, tn_view_slice(&view, axis, index, 1));
}

tenon_status tn_plan_gather_nd(tn_planner *p) {
    const tn_shape *tuples = &p->inputs[1]->shape;
    int shared = (int)tenon_node_int(p->node, "batch_dims", 0);
    return tuples->dims[tuples->rank - 1] == 1
               ? plan_slices(p, shared, shared, tuples->rank - 1 - shared)
               : tn_plan_reference(p);
}

tenon_status tn_plan_gather_elements(tn_planner *p) {
    int axis = tn_axis_of(p->node, p->output->shape.rank, 0);
    tn_view data, views[OPERANDS];
    TN_TRY(read_data(p, axis, &data));
    TN_TRY(read_indices(p, axis, &views[INDICES]));
    views[DATA] = data;
    views[DATA].shape = p->output->shape;
    views[DATA].strides[axis] = 0;
    return plan_copying(p, views, &data, axis);
}
