// Depthwise convolution and pooling, a row of output at a time.
#include "cpu/steps/conv.h"

typedef struct window_step {
    tn_step step;
    tn_window_mode mode;
    tn_window_axis axes[3];
    int64_t channels, input_stride, rows, rows_per_task;
    tn_ref input, weights;
    tn_sink sink;
    // For an average: the number of pixels that count, along each axis, by position.
    const float *counts[3];
    // If it has an input, that is widened into a ring of lines in the scratch, from this byte on.
    tn_expansion expansion;
    size_t ring_offset;
} window_step;

// Lists the input's rows under the window of the output's row at depth `z` and height `y`.
static int64_t list_lines(const tn_frame *frame, int64_t image, int64_t z, int64_t y,
                          const float **lines, const float **weights) {
    const window_step *s = frame->step;
    const tn_window_axis *d = &s->axes[0], *h = d + 1, *w = d + 2;
    const float *input = tn_at(frame, s->input), *packed = tn_at(frame, s->weights);
    int64_t count = 0;
    for (int64_t i = 0; i < d->kernel; i++) {
        for (int64_t j = 0; j < h->kernel; j++) {
            int64_t plane = z * d->stride - d->pad_begin + i * d->dilation;
            int64_t line = y * h->stride - h->pad_begin + j * h->dilation;
            if (plane < 0 || plane >= d->input || line < 0 || line >= h->input)
                continue;
            lines[count] =
                input + ((image * d->input + plane) * h->input + line) * w->input * s->input_stride;
            weights[count++] =
                packed ? packed + (i * h->kernel + j) * w->kernel * s->channels : NULL;
        }
    }
    return count;
}

// It divides, since with reciprocals the average of ones might not be 1.
static void take_average(const tn_frame *frame, const tn_window_row *row, int64_t z, int64_t y,
                         float *divisors) {
    const window_step *s = frame->step;
    for (int64_t x = 0; x < row->output_width; x++)
        divisors[x] = s->counts[0][z] * s->counts[1][y] * s->counts[2][x];
    tn_strided sums = {row->output, row->output_stride, 1};
    tn_block block = {row->output_width, row->channels, {sums, sums, {divisors, 1, 0}}};
    frame->kernels->map(&block, TN_DIVIDE, &(tn_activation){TN_LINEAR});
}

static tn_window_row row_of(const window_step *s, const float **lines, const float **weights) {
    const tn_window_axis *w = &s->axes[2];
    return (tn_window_row){
        s->mode,   lines,       weights,      0,    w->input,  s->input_stride,       w->kernel,
        w->stride, w->dilation, w->pad_begin, NULL, w->output, s->sink.output_stride, s->channels};
}

static void compute_row(const tn_frame *frame, tn_window_row *row, int64_t number) {
    const window_step *s = frame->step;
    row->output = tn_sink_output(frame, &s->sink, number * row->output_width, 0);
    row->epilogue = tn_sink_epilogue(frame, &s->sink, number * row->output_width, 0);
    frame->kernels->window_row(row);
}

static void run_window(const void *job, int64_t index, int thread) {
    const tn_frame *frame = job;
    const window_step *s = frame->step;
    const tn_window_axis *d = &s->axes[0], *h = d + 1;
    const float **lines = tn_scratch(frame, thread), **weights = lines + d->kernel * h->kernel;
    tn_window_row row = row_of(s, lines, weights);
    int64_t first = index * s->rows_per_task;
    for (int64_t r = first; r < tn_min(first + s->rows_per_task, s->rows); r++) {
        int64_t y = r % h->output, z = r / h->output % d->output;
        row.line_count = list_lines(frame, r / h->output / d->output, z, y, lines, weights);
        compute_row(frame, &row, r);
        if (s->mode == TN_WINDOW_SUM)
            take_average(frame, &row, z, y, (float *)(weights + d->kernel * h->kernel));
    }
}

// A task takes some rows of one image.
static void run_expanding(const void *job, int64_t index, int thread) {
    const tn_frame *frame = job;
    const window_step *s = frame->step;
    const tn_window_axis *h = &s->axes[1], *w = &s->axes[2];
    const float **lines = tn_scratch(frame, thread), **weights = lines + h->kernel;
    float *ring = (float *)((char *)lines + s->ring_offset);
    tn_window_row row = row_of(s, lines, weights);
    int64_t tasks = tn_ceil_div(h->output, s->rows_per_task), image = index / tasks;
    int64_t first = index % tasks * s->rows_per_task, expanded = 0;
    for (int64_t y = first; y < tn_min(first + s->rows_per_task, h->output); y++) {
        int64_t top = y * h->stride - h->pad_begin, end = tn_min(top + h->kernel, h->input);
        row.line_count = 0;
        for (int64_t line = tn_max(top, 0); line < end; line++) {
            float *place = ring + line % h->kernel * w->input * s->channels;
            if (line >= expanded)
                tn_expand_pixels(frame, &s->expansion, (image * h->input + line) * w->input,
                                 w->input, s->channels, place);
            lines[row.line_count] = place;
            weights[row.line_count++] =
                (const float *)tn_at(frame, s->weights) + (line - top) * w->kernel * s->channels;
        }
        expanded = end;
        compute_row(frame, &row, image * h->output + y);
    }
}

static window_step *add_step(tn_planner *p, const char *kernel, tn_window_mode mode,
                             const tn_convolution *conv) {
    const tn_window_axis *axes = conv->axes;
    int64_t rows = conv->batch * axes[0].output * axes[1].output;
    int64_t rows_per_task = tn_plan_grain(p, rows, axes[2].output * conv->output_channels);
    window_step *s =
        tn_plan_step(p, sizeof *s, kernel, run_window, tn_ceil_div(rows, rows_per_task));
    if (!s)
        return NULL;
    *s = (window_step){s->step,
                       mode,
                       {axes[0], axes[1], axes[2]},
                       conv->output_channels,
                       tn_view_row_stride(&conv->input, 1),
                       rows,
                       rows_per_task,
                       tn_plan_ref(p, &conv->input),
                       .sink = tn_plan_sink(p, &conv->fusion, 1)};
    size_t tables = tn_size_mul(tn_size_mul(axes[0].kernel, axes[1].kernel), 2 * sizeof(float *));
    tn_plan_need_scratch(p, tn_size_add(tables, axes[2].output * sizeof(float)));
    return s;
}

static void take_expansion(tn_planner *p, const tn_deferred *deferred, window_step *s) {
    const tn_window_axis *h = &s->axes[1];
    s->expansion = tn_plan_expansion(p, deferred);
    s->input_stride = s->channels;
    s->rows_per_task = tn_ceil_div(h->output, deferred->tasks_per_image);
    s->step.kernel = "pointwise, depthwise";
    s->step.task = run_expanding;
    s->step.task_count = s->rows / h->output * tn_ceil_div(h->output, s->rows_per_task);
    s->step.flops = 2 * (double)tn_view_count(&deferred->input) * (double)s->channels;
    s->ring_offset = tn_round_up(h->kernel * 2 * (int64_t)sizeof(float *), 64);
    size_t line_bytes = s->axes[2].input * s->channels * sizeof(float);
    tn_plan_need_scratch(
        p, tn_size_add(s->ring_offset, tn_size_mul(tn_min(h->kernel, h->input), line_bytes)));
}

tenon_status tn_plan_depthwise(tn_planner *p, const tn_convolution *conv) {
    tn_packing packing = tn_conv_packing(conv);
    packing.columns = packing.groups;
    packing.groups.length = 1;
    packing.depthwise = true;
    tn_view packed;
    TN_TRY(tn_plan_packed(p, tn_input(p->node, 1), &packing, &packed));
    window_step *s = add_step(p, "depthwise", TN_DEPTHWISE, conv);
    TN_TRY_ALLOC(s);
    s->weights = tn_plan_ref(p, &packed);
    const tn_deferred *deferred = tn_fact_of(p, tn_input(p->node, 0))->deferred;
    if (deferred)
        take_expansion(p, deferred, s);
    return TENON_OK;
}

// Padding counts if the node says so, but never what ceil_mode adds beyond it.
static const float *counts_along(tn_planner *p, const tn_window_axis *a) {
    bool with_padding = tenon_node_int(p->node, "count_include_pad", 0);
    int64_t low = with_padding ? -a->pad_begin : 0,
            high = a->input + (with_padding ? a->pad_end : 0);
    float *counts = tn_arena_new(&p->plan->arena, float, a->output);
    for (int64_t o = 0; counts && o < a->output; o++) {
        int64_t start = o * a->stride - a->pad_begin;
        int64_t count = tn_min(a->kernel, tn_ceil_div(high - start, a->dilation)) -
                        tn_max(0, tn_ceil_div(low - start, a->dilation));
        counts[o] = (float)tn_max(count, 1); // The sum of nothing stays 0.
    }
    return counts;
}

// The largest of a window is the largest of its columns' largest. This takes those first, where
// that saves work, and leaves `conv` with a window one row high.
static tenon_status pool_columns_first(tn_planner *p, tn_convolution *conv) {
    enum { COST_OF_A_PASS = 8 };
    tn_window_axis *h = &conv->axes[1], *w = &conv->axes[2];
    tn_shape shape = p->output->shape;
    if (shape.rank != 4 || (double)h->kernel * (double)w->kernel * (double)w->output <=
                               (double)(h->kernel + COST_OF_A_PASS) * (double)w->input +
                                   (double)w->kernel * (double)w->output)
        return TENON_OK;
    tn_convolution columns = *conv;
    columns.axes[2] = (tn_window_axis){w->input, w->input, 1, 1, 1};
    shape.dims[3] = w->input;
    tn_order order = tn_order_with_inner(shape.rank, 1);
    TN_TRY(tn_plan_temporary(p, TENON_FLOAT32, &shape, &order, &columns.fusion.output));
    TN_TRY_ALLOC(add_step(p, "pool", TN_WINDOW_MAX, &columns));
    conv->input = columns.fusion.output;
    *h = (tn_window_axis){h->output, h->output, 1, 1, 1};
    return TENON_OK;
}

// A step lists every line of the window, even those in the padding, and only attributes say how
// many that is. The reference kernel visits just the input.
static bool is_mostly_padding(const tn_convolution *conv) {
    enum { SMALL_WINDOW = 32 };
    bool mostly = false;
    for (const tn_window_axis *a = conv->axes; a < conv->axes + 2; a++)
        mostly |= a->kernel > tn_max(2 * a->input, SMALL_WINDOW);
    return mostly;
}

tenon_status tn_plan_pool(tn_planner *p) {
    tn_convolution conv;
    if (!tn_convolution_of(p, &conv) || tn_output(p->node, 1) || is_mostly_padding(&conv))
        return tn_plan_reference(p);
    tn_layout channels_last = tn_rows_along(p->output->shape.rank, 1);
    TN_TRY(tn_plan_read_as(p, tn_input(p->node, 0), channels_last, &conv.input));
    TN_TRY(tn_plan_write(p, conv.fusion.result, channels_last, &conv.fusion.output));
    bool average = tn_node_is(p->node, "AveragePool");
    if (!average)
        TN_TRY(pool_columns_first(p, &conv));
    window_step *s = add_step(p, "pool", average ? TN_WINDOW_SUM : TN_WINDOW_MAX, &conv);
    TN_TRY_ALLOC(s);
    for (int i = 0; average && i < 3; i++)
        TN_TRY_ALLOC(s->counts[i] = counts_along(p, &conv.axes[i]));
    return TENON_OK;
}
