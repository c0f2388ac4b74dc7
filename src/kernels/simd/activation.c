#include "kernels/simd/activation.h"

TN_INLINE vec with_sign_of(vec magnitude, vec sign) {
    return (vec)((ivec)magnitude | ((ivec)sign & INT32_MIN));
}

// erfc(x) for x >= 0, to 1.5e-7: formula 7.1.26 of Abramowitz and Stegun.
TN_INLINE vec erfc_of_magnitude(vec x) {
    vec t = 1 / (x * 0.3275911f + 1);
    vec series = (t * 1.061405429f - 1.453152027f) * t + 1.421413741f;
    return ((series * t - 0.284496736f) * t + 0.254829592f) * t * vec_quick_exp(x * x, -1);
}

// Near zero, erf and tanh would lose their digits to cancellation, so Taylor's series take over.
TN_INLINE vec vec_erf(vec x) {
    vec s = x * x, size = vec_abs(x);
    vec series = (((s * (-1.0f / 1320) + 1.0f / 216) * s - 1.0f / 42) * s + 0.1f) * s - 1.0f / 3;
    return vec_select(size < 0.5f, (series * s + 1) * x * (float)M_2_SQRTPI,
                      with_sign_of(1 - erfc_of_magnitude(size), x));
}

TN_INLINE vec vec_tanh(vec x) {
    vec s = x * x, size = vec_abs(x);
    vec series = ((s * (62.0f / 2835) - 17.0f / 315) * s + 2.0f / 15) * s - 1.0f / 3;
    return vec_select(size < 0.25f, (series * s + 1) * x,
                      with_sign_of(1 - 2 / (vec_quick_exp(size, 2) + 1), x));
}

TN_INLINE vec vec_gelu(vec x) {
    vec tail = 0.5f * erfc_of_magnitude(vec_abs(x) * (float)M_SQRT1_2);
    return x * vec_select(x < 0, tail, 1 - tail);
}

TN_INLINE vec vec_softplus(vec x) {
    vec small = vec_exp(-vec_abs(x));
    return vec_at_least(x, (vec){0}) + log_of_ratio(small / (small + 2));
}

// tanh(log(1 + e)) is n / (n + 2), where n is e * (e + 2).
TN_INLINE vec vec_mish(vec x) {
    vec e = vec_exp(vec_at_most(x, vec_splat(20))), n = e * (e + 2);
    return x * (n / (n + 2));
}

// By squaring, which is exact wherever the result can be. A logarithm would make 7^4 2400.9998.
TN_INLINE vec vec_whole_power(vec x, int exponent) {
    vec power = vec_splat(1);
    for (int bits = exponent < 0 ? -exponent : exponent; bits; bits >>= 1, x *= x)
        if (bits & 1)
            power *= x;
    return exponent < 0 ? 1 / power : power;
}

// `exponent` is finite, and not 0.
TN_INLINE vec vec_power(vec x, float exponent) {
    if (exponent == 2 || exponent == 3)
        return exponent == 2 ? x * x : x * x * x;
    bool whole = exponent == truncf(exponent), odd = whole && exponent / 2 != truncf(exponent / 2);
    if (whole && fabsf(exponent) < 128)
        return vec_whole_power(x, (int)exponent);
    vec power = vec_exp(vec_log(whole ? vec_abs(x) : x) * exponent);
    return odd ? with_sign_of(power, x) : power;
}

// From 2^23 on, every float is whole, so adding that much does the rounding.
TN_INLINE vec vec_round(vec x) {
    vec size = vec_abs(x);
    return vec_select(size < 0x1p23f, with_sign_of((size + 0x1p23f) - 0x1p23f, x), x);
}

TN_INLINE vec vec_floor(vec x) {
    vec nearest = vec_round(x);
    return vec_select(nearest > x, nearest - 1, nearest);
}

TN_INLINE vec apply(tn_activation_kind kind, vec x, float alpha, float beta) {
    switch (kind) {
    case TN_CLAMP: return vec_clamp(x, alpha, beta);
    case TN_LEAKY: return vec_leaky(x, vec_splat(alpha));
    case TN_AFFINE: return x * alpha + beta;
    case TN_HARD_SIGMOID: return vec_clamp(x * alpha + beta, 0, 1);
    case TN_HARD_SWISH: return x * vec_clamp(x * (1.0f / 6) + 0.5f, 0, 1);
    case TN_SIGMOID: return 1 / (vec_quick_exp(x, -1) + 1);
    case TN_SWISH: return x / (vec_quick_exp(x, -alpha) + 1);
    case TN_GELU: return vec_gelu(x);
    case TN_GELU_TANH: // (1 + tanh(u)) / 2 is sigmoid(2u).
        return x / (vec_quick_exp((x * x * 0.044715f + 1) * x, (float)(-M_2_SQRTPI * M_SQRT2)) + 1);
    case TN_TANH: return vec_tanh(x);
    case TN_ERF: return vec_erf(x);
    case TN_SOFTPLUS: return vec_softplus(x);
    case TN_MISH: return vec_mish(x);
    case TN_ELU: return vec_select(x < 0, (vec_exp(x) - 1) * alpha, x) * beta;
    case TN_EXP: return vec_exp(x);
    case TN_LOG: return vec_log(x);
    case TN_POWER: return vec_power(x, alpha);
    case TN_SQRT: return vec_sqrt(x);
    case TN_ABS: return vec_abs(x);
    case TN_RECIPROCAL: return 1 / x;
    case TN_OVER: return x / alpha;
    case TN_ROUND: return vec_round(x);
    case TN_FLOOR: return vec_floor(x);
    case TN_CEIL: return -vec_floor(-x);
    default: return x;
    }
}

TN_INLINE bool is_common_and_long(tn_activation_kind kind) {
    return kind == TN_SIGMOID || kind == TN_SWISH || kind == TN_GELU;
}

TN_INLINE void apply_to_rows(tn_activation_kind kind, tn_rows rows, float alpha, float beta) {
    if (rows.input_stride == rows.length && rows.output_stride == rows.length) {
        rows.length *= rows.count;
        rows.count = 1;
    }
    for (int64_t row = 0; row < rows.count; row++) {
        const float *from = rows.input + row * rows.input_stride;
        float *to = rows.output + row * rows.output_stride;
        int64_t i = 0;
        // Two at a time, since these are long chains of instructions that wait for one another.
        for (; is_common_and_long(kind) && i + 2 * LANES <= rows.length; i += 2 * LANES) {
            vec first = apply(kind, vec_load(from + i), alpha, beta);
            vec second = apply(kind, vec_load(from + i + LANES), alpha, beta);
            vec_store(to + i, first);
            vec_store(to + i + LANES, second);
        }
        for (int64_t left = rows.length - i; left > 0; i += LANES, left -= LANES)
            vec_store_some(to + i, apply(kind, vec_load_some(from + i, left), alpha, beta), left);
    }
}

#define KIND(kind)                                                                                 \
    case kind: apply_to_rows(kind, *rows, activation->alpha, activation->beta); break

void TN_BUILT(tn_activate)(const tn_rows *rows, const tn_activation *activation) {
    switch (activation->kind) {
        KIND(TN_LINEAR);
        KIND(TN_CLAMP);
        KIND(TN_LEAKY);
        KIND(TN_AFFINE);
        KIND(TN_HARD_SIGMOID);
        KIND(TN_HARD_SWISH);
        KIND(TN_SIGMOID);
        KIND(TN_SWISH);
        KIND(TN_GELU);
        KIND(TN_GELU_TANH);
        KIND(TN_TANH);
        KIND(TN_ERF);
        KIND(TN_SOFTPLUS);
        KIND(TN_MISH);
        KIND(TN_ELU);
        KIND(TN_EXP);
        KIND(TN_LOG);
        KIND(TN_POWER);
        KIND(TN_SQRT);
        KIND(TN_ABS);
        KIND(TN_RECIPROCAL);
        KIND(TN_OVER);
        KIND(TN_ROUND);
        KIND(TN_FLOOR);
        KIND(TN_CEIL);
    case TN_ACTIVATION_KINDS: break;
    }
}
