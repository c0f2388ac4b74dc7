// Elementary functions on vectors, and the epilogue that the kernels share.
#ifndef TN_KERNELS_SIMD_ACTIVATION_H
#define TN_KERNELS_SIMD_ACTIVATION_H

#include "kernels/simd/vec.h"

// e^x = 2^n * e^r with |r| <= ln(2) / 2, where Taylor's series to r^6 is good to 2e-7.
TN_INLINE vec vec_exp(vec x) {
    x = vec_clamp(x, -105, 89);
    vec n = (x * (float)M_LOG2E + 0x1.8p23f) - 0x1.8p23f;
    vec r = (x - n * 0.693359375f) - n * (float)(M_LN2 - 0.693359375);
    vec series = r * (1.0f / 720) + 1.0f / 120;
    series = (((series * r + 1.0f / 24) * r + 1.0f / 6) * r + 0.5f) * r + 1;
    return vec_scale_by_power_of_two(series * r + 1, n);
}

// e^(x * factor) in half the instructions, for where it is added to something near 1. It is good to
// 2e-7 plus the rounding of that product, is 0 below 2^-126.5, and is infinite above 2^127.5.
TN_INLINE vec vec_quick_exp(vec x, float factor) {
    const float shift = 0x1.8p23f + 127; // Adding it leaves the biased exponent in the low bits.
    vec power = vec_clamp(x * (factor * (float)M_LOG2E), -127, 128), shifted = power + shift;
    vec r = power - (shifted - shift);
    vec series = (r * 0.00132647271f + 0.00967151286f) * r + 0.0555073375f;
    series = ((series * r + 0.240222421f) * r + 0.693146978f) * r + 1;
    return series * (vec)((uvec)shifted << 23);
}

// log((1 + s) / (1 - s)) for |s| <= 1/3, by Taylor's series.
TN_INLINE vec log_of_ratio(vec s) {
    vec t = s * s, series = ((t * (1.0f / 13) + 1.0f / 11) * t + 1.0f / 9) * t + 1.0f / 7;
    return (((series * t + 0.2f) * t + 1.0f / 3) * t + 1) * (s + s);
}

// x = 2^n * m, with m between the square roots of 1/2 and of 2.
TN_INLINE vec vec_log(vec x) {
    ivec n = (ivec)((uvec)x - 0x3f3504f3U) >> 23;
    vec m = (vec)((uvec)x - ((uvec)n << 23));
    vec finite = __builtin_convertvector(n, vec) * (float)M_LN2 + log_of_ratio((m - 1) / (m + 1));
    vec special = vec_select(x == 0, vec_splat(-INFINITY), vec_select(x < 0, vec_splat(NAN), x));
    return vec_select((x > 0) & (x < INFINITY), finite, special);
}

TN_INLINE vec vec_leaky(vec x, vec slope) {
    return vec_select(x < 0, x * slope, x);
}

// Applies an activation to rows, which may be in place.
void TN_BUILT(tn_activate)(const tn_rows *rows, const tn_activation *activation);

// A kernel applies the start of an epilogue in registers, with vec_finish. If this says that there
// is more, it then calls finish_rows while what it stored is still in the first-level cache.
TN_INLINE bool needs_second_pass(const tn_epilogue *epilogue) {
    return epilogue->activation.kind > TN_LEAKY;
}

// `residual` is NULL, or has `count` values for `x`.
TN_INLINE vec vec_finish(vec x, const tn_epilogue *epilogue, const float *residual, int64_t count) {
    if (residual && !epilogue->residual_last)
        x += vec_load_some(residual, count);
    if (epilogue->activation.kind == TN_CLAMP)
        x = vec_clamp(x, epilogue->activation.alpha, epilogue->activation.beta);
    else if (epilogue->activation.kind == TN_LEAKY)
        x = vec_leaky(x, vec_splat(epilogue->activation.alpha));
    if (residual && epilogue->residual_last && !needs_second_pass(epilogue))
        x += vec_load_some(residual, count);
    return x;
}

// Adds to the rows' output.
static inline void add_rows(const tn_rows *rows, const float *addend, int64_t addend_stride) {
    for (int64_t row = 0; row < rows->count; row++) {
        float *to = rows->output + row * rows->output_stride;
        const float *from = addend + row * addend_stride;
        ALONG (rows->length)
            vec_store_some(to + at, vec_load_some(to + at, left) + vec_load_some(from + at, left),
                           left);
    }
}

// The activation, and a residual that follows it. `residual` is NULL, or the first row's.
static inline void finish_rows(float *data, int64_t count, int64_t length, int64_t stride,
                               const tn_epilogue *epilogue, const float *residual) {
    tn_rows rows = {data, data, count, length, stride, stride};
    TN_BUILT(tn_activate)(&rows, &epilogue->activation);
    if (residual && epilogue->residual_last)
        add_rows(&rows, residual, epilogue->residual_stride);
}

#endif
