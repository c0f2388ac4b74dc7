// Depthwise convolution and pooling, which differ only in how a window's pixels combine.
//
// The output never aliases the input, so a ragged end, of the channels or of the row, is covered by
// a last whole block that overlaps the one before.
#include "kernels/simd/activation.h"

enum { BLOCK = 8, EDGE_BLOCK = 7, SMALL_BLOCK = 4, LARGEST_KNOWN_KERNEL = 7 };

// What is constant in one copy of the loop. A kernel of 0 stands for any geometry.
typedef struct variant {
    tn_window_mode mode;
    int kernel, stride, pixels;
    // With a known kernel, so many pixels at either end of the span's input are padding.
    int before, after;
} variant;

// Some outputs of a row, for all of which taps `low` to `high - 1` are inside the input.
typedef struct span {
    int64_t first, low, high;
} span;

TN_INLINE vec combine(tn_window_mode mode, vec so_far, vec value, vec weight) {
    if (mode == TN_WINDOW_MAX)
        return vec_at_least(so_far, value);
    return mode == TN_DEPTHWISE ? so_far + value * weight : so_far + value;
}

// With the geometry known, each input pixel is loaded once for all the windows that hold it.
TN_INLINE void add_known_line(variant v, const float *input, int64_t input_stride,
                              const float *weights, int64_t channels, vec *sums) {
    vec taps[LARGEST_KNOWN_KERNEL];
    EACH (k, v.kernel)
        taps[k] = vec_load(weights + k * channels);
    EACH (x, (v.pixels - 1) * v.stride + v.kernel - v.after) {
        if (x < v.before)
            continue;
        vec value = vec_load(input + (x - v.before) * input_stride);
        EACH (k, v.kernel) {
            if (x >= k && (x - k) % v.stride == 0 && (x - k) / v.stride < v.pixels)
                sums[(x - k) / v.stride] += value * taps[k];
        }
    }
}

// `clamp` is all of the epilogue that is applied here, beside the bias.
TN_INLINE void compute_vector(const tn_window_row *row, variant v, span s, tn_activation clamp,
                              int64_t channel, int64_t lanes) {
    int64_t left = s.first * row->stride - row->pad;
    vec sums[BLOCK], start = vec_splat(v.mode == TN_WINDOW_MAX ? -INFINITY : 0);
    if (v.mode == TN_DEPTHWISE && row->epilogue.bias)
        start = vec_load_some(row->epilogue.bias + channel, lanes);
    EACH (i, v.pixels)
        sums[i] = start;
    for (int64_t line = 0; line < row->line_count; line++) {
        const float *input = row->lines[line] + channel;
        const float *weights = v.mode == TN_DEPTHWISE ? row->weights[line] + channel : NULL;
        if (v.kernel) {
            add_known_line(v, input + (left + v.before) * row->input_stride, row->input_stride,
                           weights, row->channels, sums);
            continue;
        }
        for (int64_t k = s.low; k < s.high; k++) {
            vec weight =
                v.mode == TN_DEPTHWISE ? vec_load_some(weights + k * row->channels, lanes) : start;
            const float *tap = input + (left + k * row->dilation) * row->input_stride;
            EACH (i, v.pixels)
                sums[i] = combine(v.mode, sums[i],
                                  vec_load_some(tap + i * row->stride * row->input_stride, lanes),
                                  weight);
        }
    }
    float *output = row->output + s.first * row->output_stride + channel;
    EACH (i, v.pixels)
        vec_store_some(
            output + i * row->output_stride,
            v.mode == TN_DEPTHWISE ? vec_clamp(sums[i], clamp.alpha, clamp.beta) : sums[i], lanes);
}

TN_INLINE void compute_span(const tn_window_row *row, variant v, span s, tn_activation clamp) {
    if (!v.kernel && v.pixels < BLOCK && row->channels < LANES) {
        compute_vector(row, v, s, clamp, 0, row->channels);
        return;
    }
    for (int64_t channel = 0; channel < row->channels; channel += LANES)
        compute_vector(row, v, s, clamp, tn_min(channel, row->channels - LANES), LANES);
}

typedef void span_kernel(const tn_window_row *row, span s, tn_activation clamp);

// Each works on a copy of the row, which its stores cannot alias.
#define SPAN_KERNEL(name, ...)                                                                     \
    static void name(const tn_window_row *row, span s, tn_activation clamp) {                      \
        const tn_window_row copy = *row;                                                           \
        compute_span(&copy, (variant){__VA_ARGS__}, s, clamp);                                     \
    }

SPAN_KERNEL(depthwise_one, TN_DEPTHWISE, 0, 0, 1)
SPAN_KERNEL(depthwise_few, TN_DEPTHWISE, 0, 0, SMALL_BLOCK)
SPAN_KERNEL(depthwise_many, TN_DEPTHWISE, 0, 0, BLOCK)
SPAN_KERNEL(depthwise_3_few, TN_DEPTHWISE, 3, 1, SMALL_BLOCK)
SPAN_KERNEL(depthwise_3_many, TN_DEPTHWISE, 3, 1, BLOCK)
SPAN_KERNEL(depthwise_3_strided, TN_DEPTHWISE, 3, 2, BLOCK)
SPAN_KERNEL(depthwise_5_many, TN_DEPTHWISE, 5, 1, BLOCK)
SPAN_KERNEL(depthwise_7_many, TN_DEPTHWISE, 7, 1, BLOCK)
SPAN_KERNEL(depthwise_3_start, TN_DEPTHWISE, 3, 1, EDGE_BLOCK, 1, 0)
SPAN_KERNEL(depthwise_3_end, TN_DEPTHWISE, 3, 1, EDGE_BLOCK, 0, 1)
SPAN_KERNEL(depthwise_3_whole, TN_DEPTHWISE, 3, 1, EDGE_BLOCK, 1, 1)
SPAN_KERNEL(depthwise_5_few, TN_DEPTHWISE, 5, 1, SMALL_BLOCK)
SPAN_KERNEL(depthwise_5_start, TN_DEPTHWISE, 5, 1, EDGE_BLOCK, 2, 0)
SPAN_KERNEL(depthwise_5_end, TN_DEPTHWISE, 5, 1, EDGE_BLOCK, 0, 2)
SPAN_KERNEL(depthwise_5_whole, TN_DEPTHWISE, 5, 1, EDGE_BLOCK, 2, 2)
SPAN_KERNEL(max_one, TN_WINDOW_MAX, 0, 0, 1)
SPAN_KERNEL(max_few, TN_WINDOW_MAX, 0, 0, SMALL_BLOCK)
SPAN_KERNEL(sum_one, TN_WINDOW_SUM, 0, 0, 1)
SPAN_KERNEL(sum_few, TN_WINDOW_SUM, 0, 0, SMALL_BLOCK)

// For 1, SMALL_BLOCK and BLOCK outputs. The last may be NULL.
typedef struct span_kernels {
    span_kernel *one, *few, *many;
} span_kernels;

static span_kernels choose_kernels(const tn_window_row *row) {
    if (row->mode != TN_DEPTHWISE)
        return row->mode == TN_WINDOW_MAX ? (span_kernels){max_one, max_few}
                                          : (span_kernels){sum_one, sum_few};
    if (row->channels < LANES)
        return (span_kernels){depthwise_one, depthwise_few};
    int64_t kernel = row->dilation == 1 && row->stride == 1 ? row->kernel : 0;
    bool strided_3 = row->dilation == 1 && row->stride == 2 && row->kernel == 3;
    return (span_kernels){depthwise_one,
                          kernel == 3   ? depthwise_3_few
                          : kernel == 5 ? depthwise_5_few
                                        : depthwise_few,
                          kernel == 3   ? depthwise_3_many
                          : kernel == 5 ? depthwise_5_many
                          : kernel == 7 ? depthwise_7_many
                          : strided_3   ? depthwise_3_strided
                                        : depthwise_many};
}

static span clipped(const tn_window_row *row, int64_t x) {
    int64_t left = x * row->stride - row->pad, room = row->input_width - left;
    if (row->dilation == 1) // Spares the divisions.
        return (span){x, tn_max(0, -left), tn_min(row->kernel, room)};
    return (span){x, tn_max(0, tn_ceil_div(-left, row->dilation)),
                  tn_min(row->kernel, tn_ceil_div(room, row->dilation))};
}

// A pool of a few channels would leave most lanes idle. If its pixels are adjacent and it moves one
// at a time, a stretch of them is the same as one pixel with all their channels.
static bool pool_as_one_pixel(const tn_window_row *row, span_kernel *one, int64_t first,
                              int64_t count) {
    if (row->mode == TN_DEPTHWISE || row->stride != 1 || row->input_stride != row->channels ||
        row->output_stride != row->channels)
        return false;
    tn_window_row stretch = *row;
    stretch.channels *= count;
    one(&stretch, (span){first, 0, row->kernel}, (tn_activation){0});
    return true;
}

// Where padding keeps the row's width, both its ends are done in blocks that know of it. This
// returns the number of outputs that it did at each.
static int64_t compute_ends(const tn_window_row *row, tn_activation clamp) {
    static span_kernel *const kernels[][3] = {
        {depthwise_3_start, depthwise_3_end, depthwise_3_whole},
        {depthwise_5_start, depthwise_5_end, depthwise_5_whole}};
    int64_t width = row->output_width;
    if (row->mode != TN_DEPTHWISE || row->channels < LANES || row->stride != 1 ||
        row->dilation != 1 || (row->kernel != 3 && row->kernel != 5) ||
        row->pad != row->kernel / 2 || row->input_width != width ||
        (width != EDGE_BLOCK && width < EDGE_BLOCK + row->pad))
        return 0;
    span_kernel *const *of_size = kernels[row->kernel == 5];
    of_size[width == EDGE_BLOCK ? 2 : 0](row, (span){0}, clamp);
    if (width != EDGE_BLOCK)
        of_size[1](row, (span){width - EDGE_BLOCK}, clamp);
    return EDGE_BLOCK;
}

static void compute_row(const tn_window_row *row, tn_activation clamp) {
    span_kernels kernels = choose_kernels(row);
    // The windows of outputs `begin` to `end - 1` lie wholly inside.
    int64_t last_left = row->input_width - 1 - (row->kernel - 1) * row->dilation;
    int64_t end = tn_min(tn_floor_div(last_left + row->pad, row->stride) + 1, row->output_width);
    int64_t begin = tn_ceil_div(row->pad, row->stride);
    int64_t ends = compute_ends(row, clamp), stop = row->output_width - ends;
    for (int64_t x = ends; x < stop;) {
        int64_t wanted = x >= begin ? tn_min(end, stop) - x : 0;
        int64_t pixels = kernels.many && wanted > BLOCK - 2 && end - begin >= BLOCK ? BLOCK
                         : wanted > 1 && end - begin >= SMALL_BLOCK                 ? SMALL_BLOCK
                                                                                    : 1;
        if (wanted > 1 && row->channels < LANES && pool_as_one_pixel(row, kernels.one, x, wanted)) {
            pixels = wanted;
        } else if (pixels == 1) {
            kernels.one(row, clipped(row, x), clamp);
        } else {
            x = tn_min(x, end - pixels);
            (pixels == BLOCK ? kernels.many : kernels.few)(row, (span){x, 0, row->kernel}, clamp);
        }
        x += pixels;
    }
}

static void window_row(const tn_window_row *row) {
    const tn_epilogue *epilogue = &row->epilogue;
    bool clamps = epilogue->activation.kind == TN_CLAMP && !epilogue->residual;
    compute_row(row,
                clamps ? epilogue->activation : (tn_activation){TN_CLAMP, -INFINITY, INFINITY});
    tn_rows done = {row->output,   row->output,        row->output_width,
                    row->channels, row->output_stride, row->output_stride};
    if (epilogue->residual && !epilogue->residual_last)
        add_rows(&done, epilogue->residual, epilogue->residual_stride);
    if (!clamps && (epilogue->residual || epilogue->activation.kind != TN_LINEAR))
        finish_rows(done.output, done.count, done.length, done.output_stride, epilogue,
                    epilogue->residual);
}

void TN_BUILT(tn_fill_window)(tn_kernels *kernels) {
    kernels->window_row = window_row;
}
