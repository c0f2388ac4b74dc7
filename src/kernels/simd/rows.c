// Reductions, normalisations and blends of rows.
#include "kernels/simd/activation.h"

// Sums are taken in runs of this many terms, so that long ones do not lose digits.
enum { RUN = 128 };
enum { SIDE_BY_SIDE = 4 };

TN_INLINE vec neutral(tn_reduction reduction) {
    return vec_splat(reduction == TN_REDUCE_SUM   ? 0
                     : reduction == TN_REDUCE_MAX ? -INFINITY
                                                  : INFINITY);
}

TN_INLINE vec fold(tn_reduction reduction, vec a, vec b) {
    return reduction == TN_REDUCE_SUM   ? a + b
           : reduction == TN_REDUCE_MAX ? vec_max(a, b)
                                        : vec_min(a, b);
}

// Each lane gets the reduction of all of them.
TN_INLINE vec fold_lanes(tn_reduction reduction, vec x) {
    EACH (round, __builtin_ctz(LANES))
        x = fold(reduction, vec_zip_low(x, x), vec_zip_high(x, x));
    return x;
}

TN_INLINE vec only_first(vec x, int64_t count, vec rest) {
    return count >= LANES ? x : vec_select(vec_first_lanes(count), x, rest);
}

TN_INLINE vec reduce_row(tn_reduction reduction, const float *row, int64_t length) {
    vec total = neutral(reduction);
    for (int64_t start = 0; start < length; start += (int64_t)RUN * LANES) {
        vec part = neutral(reduction);
        ALONG (tn_min((int64_t)RUN * LANES, length - start))
            part =
                fold(reduction, part,
                     only_first(vec_load_some(row + start + at, left), left, neutral(reduction)));
        total = fold(reduction, total, part);
    }
    return fold_lanes(reduction, total);
}

// It passes over a NaN, which is quicker, and which reaches a softmax's sum anyway.
TN_INLINE vec largest_number(const float *row, int64_t length) {
    vec largest = neutral(TN_REDUCE_MAX);
    ALONG (length)
        largest = vec_at_least(largest, only_first(vec_load_some(row + at, left), left, largest));
    EACH (round, __builtin_ctz(LANES))
        largest = vec_at_least(vec_zip_low(largest, largest), vec_zip_high(largest, largest));
    return largest;
}

static void softmax(const tn_rows *shared, bool logarithm) {
    const tn_rows rows = *shared;
    for (int64_t row = 0; row < rows.count; row++) {
        const float *from = rows.input + row * rows.input_stride;
        float *to = rows.output + row * rows.output_stride;
        vec largest = largest_number(from, rows.length), sum = {0};
        ALONG (rows.length) {
            vec shifted = vec_load_some(from + at, left) - largest,
                power = vec_quick_exp(shifted, 1);
            vec_store_some(to + at, logarithm ? shifted : power, left);
            sum += only_first(power, left, (vec){0});
        }
        float total = fold_lanes(TN_REDUCE_SUM, sum)[0];
        float scale = logarithm ? 1 : 1 / total, shift = logarithm ? -logf(total) : 0;
        ALONG (rows.length)
            vec_store_some(to + at, vec_load_some(to + at, left) * scale + shift, left);
    }
}

static void softmax_columns(const tn_rows *shared, bool logarithm) {
    const tn_rows rows = *shared;
    ALONG (rows.length) {
        const float *from = rows.input + at;
        float *to = rows.output + at;
        vec largest = neutral(TN_REDUCE_MAX), sum = {0};
        for (int64_t row = 0; row < rows.count; row++)
            largest = vec_at_least(largest, vec_load_some(from + row * rows.input_stride, left));
        for (int64_t row = 0; row < rows.count; row++) {
            vec shifted = vec_load_some(from + row * rows.input_stride, left) - largest,
                power = vec_quick_exp(shifted, 1);
            vec_store_some(to + row * rows.output_stride, logarithm ? shifted : power, left);
            sum += power;
        }
        vec scale = logarithm ? vec_splat(1) : 1 / sum,
            shift = logarithm ? -vec_log(sum) : (vec){0};
        for (int64_t row = 0; row < rows.count; row++, to += rows.output_stride)
            vec_store_some(to, vec_load_some(to, left) * scale + shift, left);
    }
}

// The pivot is the mean only to float32's precision, and the drift is the rest.
typedef struct statistics {
    vec pivot, drift, variance;
} statistics;

TN_INLINE statistics statistics_of(const float *row, int64_t length) {
    float share = 1 / (float)length;
    vec pivot = reduce_row(TN_REDUCE_SUM, row, length) * share, sum = {0}, squares = {0};
    for (int64_t start = 0; start < length; start += (int64_t)RUN * LANES) {
        vec part = {0}, part_squares = {0};
        ALONG (tn_min((int64_t)RUN * LANES, length - start)) {
            vec offset = only_first(vec_load_some(row + start + at, left) - pivot, left, (vec){0});
            part += offset;
            part_squares += offset * offset;
        }
        sum += part;
        squares += part_squares;
    }
    vec drift = fold_lanes(TN_REDUCE_SUM, sum) * share;
    vec variance = fold_lanes(TN_REDUCE_SUM, squares) * share - drift * drift;
    return (statistics){pivot, drift, vec_at_least(variance, (vec){0})};
}

static void layer_norm(const tn_rows *shared, const float *scale, const float *bias, bool by_row,
                       float epsilon) {
    const tn_rows rows = *shared;
    for (int64_t row = 0; row < rows.count; row++) {
        const float *from = rows.input + row * rows.input_stride;
        float *to = rows.output + row * rows.output_stride;
        statistics s = statistics_of(from, rows.length);
        vec factor = (by_row ? scale[row] : 1) / vec_sqrt(s.variance + epsilon);
        vec shift = vec_splat(by_row && bias ? bias[row] : 0);
        ALONG (rows.length) {
            vec x = (vec_load_some(from + at, left) - s.pivot - s.drift) * factor;
            if (!by_row) {
                x *= vec_load_some(scale + at, left);
                shift = bias ? vec_load_some(bias + at, left) : shift;
            }
            vec_store_some(to + at, x + shift, left);
        }
    }
}

TN_INLINE void reduce_each_row(tn_rows rows, tn_reduction reduction, float divisor) {
    for (int64_t row = 0; row < rows.count; row++)
        rows.output[row * rows.output_stride] =
            reduce_row(reduction, rows.input + row * rows.input_stride, rows.length)[0] / divisor;
}

static void reduce_rows(const tn_rows *rows, tn_reduction reduction, float divisor) {
    switch (reduction) {
    case TN_REDUCE_SUM: reduce_each_row(*rows, TN_REDUCE_SUM, divisor); break;
    case TN_REDUCE_MAX: reduce_each_row(*rows, TN_REDUCE_MAX, divisor); break;
    case TN_REDUCE_MIN: reduce_each_row(*rows, TN_REDUCE_MIN, divisor); break;
    }
}

// Rows `start` to `end - 1` of a few vectors side by side, which keeps several sums going at once.
TN_INLINE void reduce_vectors(tn_rows rows, tn_reduction reduction, float divisor, int64_t start,
                              int64_t at, int vectors) {
    int64_t end = tn_min(start + RUN, rows.count), left = vectors > 1 ? LANES : rows.length - at;
    vec parts[SIDE_BY_SIDE];
    EACH (v, vectors)
        parts[v] = neutral(reduction);
    for (int64_t row = start; row < end; row++)
        EACH (v, vectors)
            parts[v] =
                fold(reduction, parts[v],
                     vec_load_some(rows.input + row * rows.input_stride + at + v * LANES, left));
    EACH (v, vectors) {
        float *to = rows.output + at + v * LANES;
        vec total = start ? fold(reduction, parts[v], vec_load_some(to, left)) : parts[v];
        vec_store_some(to, end == rows.count && divisor != 1 ? total / divisor : total, left);
    }
}

TN_INLINE void reduce_each_column(tn_rows rows, tn_reduction reduction, float divisor) {
    for (int64_t start = 0; start == 0 || start < rows.count; start += RUN) {
        int64_t at = 0;
        for (; at + SIDE_BY_SIDE * LANES <= rows.length; at += SIDE_BY_SIDE * LANES)
            reduce_vectors(rows, reduction, divisor, start, at, SIDE_BY_SIDE);
        for (; at < rows.length; at += LANES)
            reduce_vectors(rows, reduction, divisor, start, at, 1);
    }
}

static void reduce_columns(const tn_rows *rows, tn_reduction reduction, float divisor) {
    switch (reduction) {
    case TN_REDUCE_SUM: reduce_each_column(*rows, TN_REDUCE_SUM, divisor); break;
    case TN_REDUCE_MAX: reduce_each_column(*rows, TN_REDUCE_MAX, divisor); break;
    case TN_REDUCE_MIN: reduce_each_column(*rows, TN_REDUCE_MIN, divisor); break;
    }
}

// As in NumPy, a NaN beats every number.
static void find_in_columns(const tn_rows *shared, tn_reduction reduction, bool last) {
    const tn_rows rows = *shared;
    float sign = reduction == TN_REDUCE_MAX ? 1 : -1;
    ALONG (rows.length) {
        vec best = vec_load_some(rows.input + at, left) * sign, place = {0};
        for (int64_t row = 1; row < rows.count; row++) {
            vec x = vec_load_some(rows.input + row * rows.input_stride + at, left) * sign;
            ivec wins = last ? (x >= best) | vec_is_nan(x) : ~((x <= best) | vec_is_nan(best));
            best = vec_select(wins, x, best);
            place = vec_select(wins, vec_splat((float)row), place);
        }
        vec_store_some(rows.output + at, place, left);
    }
}

static void column_moments(const tn_rows *shared) {
    enum { SAMPLES = 8 };
    const tn_rows rows = *shared;
    ALONG (rows.length) {
        const float *from = rows.input + at;
        vec pivot = {0}, sums[2] = {0}, squares[2] = {0};
        EACH (i, SAMPLES)
            pivot += vec_load_some(from + rows.count * i / SAMPLES * rows.input_stride, left) *
                     (1.0f / SAMPLES);
        // Two sums in turn, since each addition waits for the last.
        for (int64_t row = 0; row < rows.count; row += 2) {
            EACH (i, 2) {
                if (i && row + i == rows.count)
                    break;
                vec offset = vec_load_some(from + (row + i) * rows.input_stride, left) - pivot;
                sums[i] += offset;
                squares[i] += offset * offset;
            }
        }
        vec_store_some(rows.output + at, pivot, left);
        vec_store_some(rows.output + rows.output_stride + at, sums[0] + sums[1], left);
        vec_store_some(rows.output + 2 * rows.output_stride + at, squares[0] + squares[1], left);
    }
}

static void normalise(const tn_rows *shared, const float *centre, const float *scale,
                      const float *shift, const tn_activation *activation) {
    const tn_rows rows = *shared;
    const tn_epilogue epilogue = {.activation = *activation};
    for (int64_t row = 0; row < rows.count; row++) {
        const float *from = rows.input + row * rows.input_stride;
        float *to = rows.output + row * rows.output_stride;
        ALONG (rows.length) {
            vec x = vec_load_some(from + at, left) - vec_load_some(centre + at, left);
            x = x * vec_load_some(scale + at, left) + vec_load_some(shift + at, left);
            vec_store_some(to + at, vec_finish(x, &epilogue, NULL, left), left);
        }
    }
    if (needs_second_pass(&epilogue))
        finish_rows(rows.output, rows.count, rows.length, rows.output_stride, &epilogue, NULL);
}

TN_INLINE void blend_rows(tn_blend job, int64_t taps) {
    for (int64_t row = 0; row < job.rows.count; row++) {
        const int64_t *indices = job.indices + row * taps;
        const float *weights = job.weights + row * taps, *from = job.rows.input;
        float *to = job.rows.output + row * job.rows.output_stride;
        if (job.rows.length == 1) {
            float sum = 0;
            for (int64_t t = 0; t < taps; t++)
                sum += weights[t] * from[indices[t] * job.rows.input_stride];
            *to = sum;
            continue;
        }
        ALONG (job.rows.length) {
            vec sum =
                weights[0] * vec_load_some(from + indices[0] * job.rows.input_stride + at, left);
            for (int64_t t = 1; t < taps; t++)
                sum += weights[t] *
                       vec_load_some(from + indices[t] * job.rows.input_stride + at, left);
            vec_store_some(to + at, sum, left);
        }
    }
}

static void blend(const tn_blend *job) {
    switch (job->taps) {
    case 1: blend_rows(*job, 1); break;
    case 2: blend_rows(*job, 2); break;
    default: blend_rows(*job, job->taps);
    }
}

void TN_BUILT(tn_fill_rows)(tn_kernels *kernels) {
    kernels->softmax = softmax;
    kernels->softmax_columns = softmax_columns;
    kernels->layer_norm = layer_norm;
    kernels->reduce_rows = reduce_rows;
    kernels->reduce_columns = reduce_columns;
    kernels->find_in_columns = find_in_columns;
    kernels->column_moments = column_moments;
    kernels->normalise = normalise;
    kernels->blend = blend;
}
