// Convolutions of an image that a scatter into zeros has left mostly empty.
//
// Its empty pixels are all alike, and so are the outputs whose windows hold only such pixels. That
// *background* is computed once and copied, and passes on to the next convolution, shrinking by the
// window each time. Which pixels are *busy* instead is found anew in each run.
#include "cpu/steps/conv.h"
#include "passes/passes.h"

// On a smaller image, the work that could be saved is less than that of finding it.
enum { LEAST_PIXELS = 1024 };

typedef struct sparse_step {
    tn_step step;
    tn_window_axis down, across;
    int64_t images, channels, stride; // Those of `pixels`.
    int64_t side;                     // Of the square of outputs that the convolution does at once.
    bool padding_is_background;
    tn_ref pixels, input_busy, output_busy, selection;
} sparse_step;

// ---- Finding the busy pixels, a row at a time

// A negative zero gives the same sums as a zero, and a NaN is not one.
static bool is_zero(const float *values, int64_t count) {
    uint32_t bits = 0;
    for (int64_t i = 0; i < count; i++) {
        uint32_t word;
        memcpy(&word, values + i, sizeof word);
        bits |= word;
    }
    return bits << 1 == 0;
}

static void run_scan(const void *job, int64_t row, int thread) {
    const tn_frame *frame = job;
    const sparse_step *s = frame->step;
    int64_t width = s->across.input;
    const float *pixels = (const float *)tn_at(frame, s->pixels) + row * width * s->stride;
    uint8_t *busy = (uint8_t *)tn_at(frame, s->input_busy) + row * width;
    for (int64_t x = 0; x < width; x++)
        busy[x] = !is_zero(pixels + x * s->stride, s->channels);
    (void)thread;
}

static void run_spread(const void *job, int64_t row, int thread) {
    const tn_frame *frame = job;
    const sparse_step *s = frame->step;
    const tn_window_axis h = s->down, w = s->across;
    const uint8_t *image =
        (const uint8_t *)tn_at(frame, s->input_busy) + row / h.output * h.input * w.input;
    uint8_t *busy = (uint8_t *)tn_at(frame, s->output_busy) + row * w.output;
    uint8_t outside = !s->padding_is_background;
    memset(busy, 0, w.output);
    for (int64_t i = 0; i < h.kernel; i++) {
        int64_t y = row % h.output * h.stride - h.pad_begin + i * h.dilation;
        uint64_t width = y >= 0 && y < h.input ? w.input : 0;
        for (int64_t k = 0; k < w.kernel; k++)
            for (int64_t o = 0, x = k * w.dilation - w.pad_begin; o < w.output; o++, x += w.stride)
                busy[o] |= (uint64_t)x < width ? image[y * w.input + x] : outside;
    }
    (void)thread;
}

// ---- Squares of outputs

typedef struct square {
    int64_t first_pixel, rows, columns;
} square;

static int64_t squares_along(const tn_window_axis *axis, int64_t side) {
    return tn_ceil_div(axis->output, side);
}

static int64_t square_count(const sparse_step *s) {
    return s->images * squares_along(&s->down, s->side) * squares_along(&s->across, s->side);
}

static square square_at(const sparse_step *s, int32_t index) {
    int32_t columns = (int32_t)squares_along(&s->across, s->side);
    int32_t rows = (int32_t)squares_along(&s->down, s->side);
    int64_t top = index / columns % rows * s->side, left = index % columns * s->side;
    return (square){(index / columns / rows * s->down.output + top) * s->across.output + left,
                    tn_min(s->side, s->down.output - top),
                    tn_min(s->side, s->across.output - left)};
}

static bool is_busy(const uint8_t *busy, int64_t width, square q) {
    uint8_t any = 0;
    for (int64_t y = 0; y < q.rows; y++)
        for (int64_t x = 0; x < q.columns; x++)
            any |= busy[q.first_pixel + y * width + x];
    return any;
}

// The first idle square is computed too, to find the background. Without one, all pixels are busy.
static tenon_status select_squares(const tn_frame *frame) {
    const sparse_step *s = frame->step;
    uint8_t *busy = tn_at(frame, s->output_busy);
    tn_selection *selection = tn_at(frame, s->selection);
    int32_t total = (int32_t)square_count(s), count = 0, idle = -1;
    for (int32_t i = 0; i < total; i++) {
        bool wanted = s->side == 1 ? busy[i] : is_busy(busy, s->across.output, square_at(s, i));
        idle = !wanted && idle < 0 ? i : idle;
        if (wanted || i == idle)
            selection->items[count++] = i;
    }
    selection->count = count;
    selection->sample = idle < 0 ? -1 : (int32_t)square_at(s, idle).first_pixel;
    if (idle < 0)
        memset(busy, 1, s->images * s->down.output * s->across.output);
    return TENON_OK;
}

// This covers the background in busy squares too. Winograd rounds that by its neighbours' size, and
// the next layer might take its sample there.
static void run_fill(const void *job, int64_t row, int thread) {
    const tn_frame *frame = job;
    const sparse_step *s = frame->step;
    const uint8_t *busy = tn_at(frame, s->output_busy);
    float *pixels = tn_at(frame, s->pixels);
    int64_t sample = ((const tn_selection *)tn_at(frame, s->selection))->sample;
    for (int64_t at = row * s->across.output, end = at + s->across.output; at < end; at++) {
        int64_t first = at;
        while (at < end && !busy[at] && at != sample)
            at++;
        if (at > first)
            frame->kernels->copy(&(tn_block){at - first,
                                             s->channels,
                                             {{pixels + first * s->stride, s->stride, 1},
                                              {pixels + sample * s->stride, 0, 1}}},
                                 sizeof(float));
    }
    (void)thread;
}

// ---- Planning

bool tn_has_background(const tn_planner *p, const tn_convolution *conv) {
    const tenon_value *input = tn_input(p->node, 0);
    int64_t pixels = conv->batch * conv->axes[1].output * conv->axes[2].output;
    return p->output->shape.rank == 4 && pixels >= LEAST_PIXELS && pixels < INT32_MAX &&
           !conv->fusion.residual.buffer &&
           (tn_fact_of(p, input)->busy || tn_is_scattered_into_zeros(input));
}

static tenon_status plan_bytes(tn_planner *p, int64_t count, tn_view *view) {
    return tn_plan_temporary(p, TENON_UINT8, &(tn_shape){1, {count}}, &(tn_order){1}, view);
}

static sparse_step describe(const tn_convolution *conv, int64_t side, const tn_view *pixels) {
    return (sparse_step){.down = conv->axes[1],
                         .across = conv->axes[2],
                         .images = conv->batch,
                         .channels = pixels->shape.dims[1],
                         .stride = tn_view_row_stride(pixels, 1),
                         .side = side};
}

static sparse_step *add_step(tn_planner *p, sparse_step model, const char *kernel, tn_task *task,
                             int64_t task_count) {
    sparse_step *s = tn_plan_step(p, sizeof *s, kernel, task, task_count);
    if (s) {
        model.step = s->step;
        *s = model;
    }
    return s;
}

static tenon_status scan_input(tn_planner *p, const tn_convolution *conv, tn_view *busy) {
    int64_t rows = conv->batch * conv->axes[1].input;
    TN_TRY(plan_bytes(p, rows * conv->axes[2].input, busy));
    sparse_step *s = add_step(p, describe(conv, 1, &conv->input), "find empty", run_scan, rows);
    TN_TRY_ALLOC(s);
    s->pixels = tn_plan_ref(p, &conv->input);
    s->input_busy = tn_plan_ref(p, busy);
    return TENON_OK;
}

tenon_status tn_plan_selection(tn_planner *p, tn_convolution *conv, int64_t side) {
    const tn_view *known = tn_fact_of(p, tn_input(p->node, 0))->busy;
    tn_view input_busy = known ? *known : (tn_view){0},
            *busy = tn_arena_new(&p->scratch, tn_view, 1);
    TN_TRY_ALLOC(busy);
    if (!known)
        TN_TRY(scan_input(p, conv, &input_busy));
    sparse_step model = describe(conv, side, &conv->input), *s;
    model.padding_is_background = !known;
    int64_t rows = conv->batch * conv->axes[1].output;
    TN_TRY(plan_bytes(p, rows * conv->axes[2].output, busy));
    TN_TRY(plan_bytes(p, (int64_t)(sizeof(tn_selection) + square_count(&model) * sizeof(int32_t)),
                      &conv->fusion.selection));
    TN_TRY_ALLOC(s = add_step(p, model, "select", run_spread, rows));
    s->input_busy = tn_plan_ref(p, &input_busy);
    s->output_busy = tn_plan_ref(p, busy);
    TN_TRY_ALLOC(s = add_step(p, model, NULL, NULL, 0));
    s->step.run = select_squares;
    s->output_busy = tn_plan_ref(p, busy);
    s->selection = tn_plan_ref(p, &conv->fusion.selection);
    tn_fact_of(p, conv->fusion.result)->busy = busy;
    return TENON_OK;
}

tenon_status tn_plan_background(tn_planner *p, const tn_convolution *conv, int64_t side) {
    sparse_step *s = add_step(p, describe(conv, side, &conv->fusion.output), NULL, run_fill,
                              conv->batch * conv->axes[1].output);
    TN_TRY_ALLOC(s);
    s->pixels = tn_plan_ref(p, &conv->fusion.output);
    s->output_busy = tn_plan_ref(p, tn_fact_of(p, conv->fusion.result)->busy);
    s->selection = tn_plan_ref(p, &conv->fusion.selection);
    return TENON_OK;
}
