// Resize, in any mode, two adjacent axes at a time: each row of output is a blend of rows of input,
// and then of that blend's pixels.
#include "cpu/steps/steps.h"

typedef struct resize_step {
    tn_step step;
    tn_resampling down, across;
    int64_t height, width, output_height, output_width, channels;
    int64_t input_stride, output_stride, rows, rows_per_task;
    tn_ref input, output;
} resize_step;

// The input's rows, blended for output row `y`. Sets the stride of the result's pixels.
static const float *blend_down(const tn_frame *frame, const float *image, int64_t y, float *line,
                               int64_t *stride) {
    const resize_step *s = frame->step;
    const int64_t *indices = s->down.indices + y * s->down.taps;
    int64_t row_stride = s->width * s->input_stride;
    *stride = s->input_stride;
    if (s->down.taps == 1 && s->down.weights[y] == 1)
        return image + indices[0] * row_stride;
    // Pixels with gaps between them go one by one, and close up.
    int64_t together = s->input_stride == s->channels ? s->width : 1;
    tn_blend job = {{NULL, NULL, 1, together * s->channels, row_stride},
                    s->down.taps,
                    indices,
                    s->down.weights + y * s->down.taps};
    for (int64_t x = 0; x < s->width; x += together) {
        job.rows.input = image + x * s->input_stride;
        job.rows.output = line + x * s->channels;
        frame->kernels->blend(&job);
    }
    *stride = s->channels;
    return line;
}

static void run_resize(const void *job, int64_t index, int thread) {
    const tn_frame *frame = job;
    const resize_step *s = frame->step;
    const float *input = tn_at(frame, s->input);
    tn_blend across = {{NULL, NULL, s->output_width, s->channels, 0, s->output_stride},
                       s->across.taps,
                       s->across.indices,
                       s->across.weights};
    int64_t first = index * s->rows_per_task;
    for (int64_t row = first; row < tn_min(first + s->rows_per_task, s->rows); row++) {
        const float *image =
            input + row / s->output_height * s->height * s->width * s->input_stride;
        across.rows.input = blend_down(frame, image, row % s->output_height,
                                       tn_scratch(frame, thread), &across.rows.input_stride);
        across.rows.output =
            (float *)tn_at(frame, s->output) + row * s->output_width * s->output_stride;
        frame->kernels->blend(&across);
    }
}

// Channels stay innermost if they are now: an image that is planar is resized plane by plane.
static int channel_axis_of(const tn_view *view, int height_axis) {
    int rank = view->shape.rank;
    if (height_axis + 3 == rank)
        return rank - 1;
    bool last = height_axis >= 2 && height_axis + 2 == rank && view->strides[1] == 1 &&
                view->shape.dims[1] > 1;
    return last ? 1 : -1;
}

// Resizes `axis` and the one after it, in place of `view`. The last pass writes the node's output.
static tenon_status plan_pass(tn_planner *p, const tn_resampling *tables, int axis, bool last,
                              tn_view *view) {
    tn_view input = *view;
    int rank = input.shape.rank, inner = channel_axis_of(&input, axis);
    tn_layout layout = inner < 0 ? tn_row_major(rank) : tn_rows_along(rank, inner);
    tn_shape shape = input.shape;
    const int64_t *from = input.shape.dims + axis, *to = p->output->shape.dims + axis;
    memcpy(shape.dims + axis, to, 2 * sizeof *to);
    TN_TRY(tn_plan_arrange(p, &input, layout));
    TN_TRY(last ? tn_plan_write(p, tn_output(p->node, 0), layout, view)
                : tn_plan_temporary(p, TENON_FLOAT32, &shape, &layout.order, view));
    int64_t channels = inner < 0 ? tn_shape_product(&shape, axis + 2, rank) : shape.dims[inner];
    int64_t rows = tn_view_count(view) / (to[1] * channels),
            rows_per_task = tn_plan_grain(p, rows, to[1] * channels);
    resize_step *s =
        tn_plan_step(p, sizeof *s, "resize", run_resize, tn_ceil_div(rows, rows_per_task));
    TN_TRY_ALLOC(s);
    *s = (resize_step){
        s->step, tables[axis], tables[axis + 1], from[0],      from[1],
        to[0],   to[1],        channels,         .rows = rows, .rows_per_task = rows_per_task};
    s->input_stride = inner < 0 ? channels : tn_view_row_stride(&input, inner);
    s->output_stride = inner < 0 ? channels : tn_view_row_stride(view, inner);
    s->input = tn_plan_ref(p, &input);
    s->output = tn_plan_ref(p, view);
    tn_plan_need_scratch(p, from[1] * channels * sizeof(float));
    return TENON_OK;
}

// The first axis from `axis` on that changes; the rank if there is none.
static int next_change(const tn_resampling *tables, int rank, int axis) {
    while (axis < rank && tables[axis].identity)
        axis++;
    return (int)tn_min(axis, rank);
}

// Makes an axis that a pass has resized one that a later pass leaves alone.
static tenon_status mark_done(tn_planner *p, int64_t length, tn_resampling *table) {
    int64_t *indices = tn_arena_new(&p->plan->arena, int64_t, length);
    float *weights = tn_arena_new(&p->plan->arena, float, length);
    TN_TRY_ALLOC(indices && weights);
    for (int64_t i = 0; i < length; i++) {
        indices[i] = i;
        weights[i] = 1;
    }
    *table = (tn_resampling){1, indices, weights, .identity = true};
    return TENON_OK;
}

tenon_status tn_plan_resize(tn_planner *p) {
    const tn_shape *shape = &p->output->shape;
    tn_resampling tables[TN_MAX_RANK];
    bool plain = shape->rank >= 2;
    for (size_t i = 1; i < p->node->inputs.count; i++)
        plain &= !p->inputs[i] || p->inputs[i]->data;
    for (int axis = 0; plain && axis < shape->rank; axis++) {
        TN_TRY(tn_resampling_of(p->node, p->inputs, axis, shape->dims[axis], &p->plan->arena,
                                &tables[axis]));
        plain = !tables[axis].outside;
        // One of a batch's items is left as it is, whatever the node's `sizes` say of the batch.
        if (axis == 0 && p->plan->items > 1)
            TN_TRY(mark_done(p, 1, &tables[0]));
    }
    if (!plain)
        return tn_plan_reference(p);
    tn_view view;
    TN_TRY(tn_plan_read(p, tn_input(p->node, 0), &view));
    for (int next = next_change(tables, shape->rank, 0);;) {
        int axis = (int)tn_min(next, shape->rank - 2);
        next = next_change(tables, shape->rank, axis + 2);
        TN_TRY(plan_pass(p, tables, axis, next == shape->rank, &view));
        if (next == shape->rank)
            return TENON_OK;
        TN_TRY(mark_done(p, shape->dims[axis + 1], &tables[axis + 1]));
    }
}
