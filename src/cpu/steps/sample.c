// GridSample and DeformConv in two dimensions. Both read a channels-last image at computed places,
// each of which is a blend of a few pixels.
#include "cpu/steps/conv.h"
#include "ops/sampling.h"

typedef struct sample_step {
    tn_step step;
    int64_t height, width, channels, input_stride, output_stride;
    int64_t positions, total, per_task; // Of one image, and of all.
    tn_ref input, places, mask, output;
    tn_grid grid;
    tn_window_axis axes[2];
    int64_t offset_groups;
} sample_step;

// Blends `channels` channels, from `from` on, into `to`.
static void blend_place(const tn_frame *frame, const tn_near_pixels near[2], const float *from,
                        float *to, int64_t channels) {
    const sample_step *s = frame->step;
    int64_t indices[TN_MOST_NEAR * TN_MOST_NEAR], count = 0;
    float weights[TN_MOST_NEAR * TN_MOST_NEAR];
    for (int i = 0; i < near[0].count; i++) {
        for (int j = 0; j < near[1].count; j++, count++) {
            indices[count] = near[0].indices[i] * s->width + near[1].indices[j];
            weights[count] = (float)(near[0].weights[i] * near[1].weights[j]);
        }
    }
    if (count)
        frame->kernels->blend(
            &(tn_blend){{from, to, 1, channels, s->input_stride}, count, indices, weights});
    else
        memset(to, 0, channels * sizeof *to);
}

static const float *image_of(const tn_frame *frame, int64_t position) {
    const sample_step *s = frame->step;
    return (const float *)tn_at(frame, s->input) +
           position / s->positions * s->height * s->width * s->input_stride;
}

static void run_grid(const void *job, int64_t index, int thread) {
    const tn_frame *frame = job;
    const sample_step *s = frame->step;
    const float *places = tn_at(frame, s->places);
    for (int64_t i = index * s->per_task; i < tn_min((index + 1) * s->per_task, s->total); i++) {
        tn_near_pixels near[] = {tn_grid_pixels(&s->grid, places[2 * i + 1], s->height),
                                 tn_grid_pixels(&s->grid, places[2 * i], s->width)};
        blend_place(frame, near, image_of(frame, i),
                    (float *)tn_at(frame, s->output) + i * s->output_stride, s->channels);
    }
    (void)thread;
}

// Writes what one position's taps read, as [tap][channel].
static void sample_taps(const tn_frame *frame, int64_t position) {
    const sample_step *s = frame->step;
    const float *offsets = tn_at(frame, s->places), *mask = tn_at(frame, s->mask);
    int64_t taps = s->axes[0].kernel * s->axes[1].kernel, channels = s->channels / s->offset_groups;
    int64_t own = position % s->positions,
            at[] = {own / s->axes[1].output, own % s->axes[1].output};
    float *columns = (float *)tn_at(frame, s->output) + position * s->output_stride;
    for (int64_t i = 0; i < s->offset_groups * taps; i++) {
        int64_t plane = position / s->positions * s->offset_groups * taps + i,
                first = i / taps * channels;
        int64_t tap[] = {i % taps / s->axes[1].kernel, i % s->axes[1].kernel};
        tn_near_pixels near[2];
        for (int axis = 0; axis < 2; axis++) {
            const tn_window_axis *a = &s->axes[axis];
            double place = (double)(at[axis] * a->stride - a->pad_begin + tap[axis] * a->dilation) +
                           offsets[(2 * plane + axis) * s->positions + own];
            near[axis] = tn_linear_pixels(place, a->input,
                                          mask && !axis ? mask[plane * s->positions + own] : 1);
        }
        blend_place(frame, near, image_of(frame, position) + first,
                    columns + i % taps * s->channels + first, channels);
    }
}

static void run_deformed(const void *job, int64_t index, int thread) {
    const sample_step *s = ((const tn_frame *)job)->step;
    for (int64_t i = index * s->per_task; i < tn_min((index + 1) * s->per_task, s->total); i++)
        sample_taps(job, i);
    (void)thread;
}

// `views` are the image, the places, the mask and the output.
static sample_step *add_step(tn_planner *p, tn_task *task, const tn_view views[4]) {
    const int64_t *in = views[0].shape.dims, *out = views[3].shape.dims;
    int64_t total = out[0] * out[2] * out[3],
            per_task = tn_plan_grain(p, total, out[1] + TN_MAX_PANEL);
    sample_step *s = tn_plan_step(p, sizeof *s, "sample", task, tn_ceil_div(total, per_task));
    if (s)
        *s = (sample_step){s->step,
                           in[2],
                           in[3],
                           in[1],
                           tn_view_row_stride(&views[0], 1),
                           tn_view_row_stride(&views[3], 1),
                           out[2] * out[3],
                           total,
                           per_task,
                           tn_plan_ref(p, &views[0]),
                           tn_plan_ref(p, &views[1]),
                           tn_plan_ref(p, &views[2]),
                           tn_plan_ref(p, &views[3])};
    return s;
}

tenon_status tn_plan_grid_sample(tn_planner *p) {
    if (p->output->shape.rank != 4 || p->inputs[1]->dtype != TENON_FLOAT32)
        return tn_plan_reference(p);
    tn_view views[4] = {0};
    TN_TRY(tn_plan_read_as(p, tn_input(p->node, 0), tn_rows_along(4, 1), &views[0]));
    TN_TRY(tn_plan_read_as(p, tn_input(p->node, 1), tn_row_major(4), &views[1]));
    TN_TRY(tn_plan_write(p, tn_output(p->node, 0), tn_rows_along(4, 1), &views[3]));
    sample_step *s = add_step(p, run_grid, views);
    TN_TRY_ALLOC(s);
    return tn_grid_of(p->node, TENON_FLOAT32, &s->grid);
}

// The sampled taps are the channels of a pointwise convolution with the same weights.
tenon_status tn_plan_deform_conv(tn_planner *p) {
    enum { IMAGE, WEIGHTS, OFFSETS, BIAS, MASK };
    tn_convolution conv;
    if (p->output->shape.rank != 4 || !tn_convolution_of(p, &conv) || conv.groups != 1)
        return tn_plan_reference(p);
    tn_view views[4] = {0}, packed;
    tn_shape sampled = p->output->shape;
    tn_order channels_last = tn_order_with_inner(4, 1);
    sampled.dims[1] = conv.input_channels * conv.axes[1].kernel * conv.axes[2].kernel;
    TN_TRY(tn_plan_read_as(p, tn_input(p->node, IMAGE), tn_rows_along(4, 1), &views[0]));
    TN_TRY(tn_plan_read_as(p, tn_input(p->node, OFFSETS), tn_row_major(4), &views[1]));
    if (tn_input(p->node, MASK))
        TN_TRY(tn_plan_read_as(p, tn_input(p->node, MASK), tn_row_major(4), &views[2]));
    TN_TRY(tn_plan_temporary(p, TENON_FLOAT32, &sampled, &channels_last, &views[3]));
    sample_step *s = add_step(p, run_deformed, views);
    TN_TRY_ALLOC(s);
    memcpy(s->axes, conv.axes + 1, sizeof s->axes);
    s->offset_groups = tenon_node_int(p->node, "offset_group", 1);
    tn_packing packing = tn_conv_packing(&conv);
    TN_TRY(tn_plan_packed(p, tn_input(p->node, WEIGHTS), &packing, &packed));
    if (tn_input(p->node, BIAS))
        TN_TRY(tn_plan_read_as(p, tn_input(p->node, BIAS), tn_row_major(1), &conv.fusion.bias));
    TN_TRY(tn_fuse_epilogue(p, 1, &conv.fusion));
    tn_product_shape shape = {{tn_plain_axis(1), tn_plain_axis(1), tn_plain_axis(1)},
                              s->total,
                              1,
                              sampled.dims[1],
                              conv.output_channels};
    return tn_plan_product(p, "pointwise", &shape, &views[3], &packed, &conv.fusion, 1);
}
