// The vector type that every kernel is written over. This is the only file with intrinsics.
//
// The build defines TN_LANES, TN_PANEL_VECTORS and TN_BUILD. Any width compiles for any processor;
// an intrinsic is used only where it matches the width and beats what the compiler would write.
#ifndef TN_KERNELS_SIMD_VEC_H
#define TN_KERNELS_SIMD_VEC_H

#include <math.h>
#include <string.h>

#include "kernels/kernels.h"

#if TN_LANES == 16 && defined(__AVX512F__)
#include <immintrin.h>
#define X86(name) _mm512_##name
#define HAVE_AVX512
#elif TN_LANES == 8 && defined(__AVX2__)
#include <immintrin.h>
#define X86(name) _mm256_##name
#define HAVE_AVX2
#elif TN_LANES == 4 && defined(__SSE2__)
#include <emmintrin.h>
#define X86(name) _mm_##name
#elif TN_LANES == 4 && defined(__aarch64__)
#include <arm_neon.h>
#define HAVE_NEON
#endif

enum { LANES = TN_LANES, PANEL_VECTORS = TN_PANEL_VECTORS };

typedef float vec __attribute__((vector_size(4 * TN_LANES)));
typedef int32_t ivec __attribute__((vector_size(4 * TN_LANES)));
typedef uint32_t uvec __attribute__((vector_size(4 * TN_LANES)));

// A body that is called with constants, which then unroll its loops and drop its branches.
#define TN_INLINE static inline __attribute__((always_inline))

#ifdef __clang__
#define TN_UNROLL _Pragma("clang loop unroll(full)")
#else
#define TN_UNROLL _Pragma("GCC unroll 64")
#endif

// A loop whose count is a constant once its function is inlined.
#define EACH(i, count)                                                                             \
    TN_UNROLL                                                                                      \
    for (int i = 0; i < (count); i++)

// Steps `at` along a row by vectors, with `left` values to go.
#define ALONG(length) for (int64_t at = 0, left = (length); left > 0; at += LANES, left -= LANES)

// Gives a function that is shared between files a name of this build's own.
#define TN_JOIN(name, build) name##_##build
#define TN_JOIN_EXPANDED(name, build) TN_JOIN(name, build)
#define TN_BUILT(name) TN_JOIN_EXPANDED(name, TN_BUILD)

// Each file fills in its own part of the table.
void TN_BUILT(tn_fill_kernels)(tn_kernels *kernels);
void TN_BUILT(tn_fill_matrix)(tn_kernels *kernels);
void TN_BUILT(tn_fill_winograd)(tn_kernels *kernels);
void TN_BUILT(tn_fill_window)(tn_kernels *kernels);
void TN_BUILT(tn_fill_map)(tn_kernels *kernels);
void TN_BUILT(tn_fill_convert)(tn_kernels *kernels);
void TN_BUILT(tn_fill_copy)(tn_kernels *kernels);
void TN_BUILT(tn_fill_rows)(tn_kernels *kernels);
void TN_BUILT(tn_fill_pixels)(tn_kernels *kernels);
void TN_BUILT(tn_fill_peak)(tn_kernels *kernels);

// f(0), f(1) and so on, for each lane.
#define EACH_OF_4(f, i) f(i), f((i) + 1), f((i) + 2), f((i) + 3)
#if TN_LANES == 4
#define EACH_LANE(f) EACH_OF_4(f, 0)
#elif TN_LANES == 8
#define EACH_LANE(f) EACH_OF_4(f, 0), EACH_OF_4(f, 4)
#else
#define EACH_LANE(f) EACH_OF_4(f, 0), EACH_OF_4(f, 4), EACH_OF_4(f, 8), EACH_OF_4(f, 12)
#endif

// Lane i of the result is lane f(i) of `a` followed by `b`.
#ifdef __clang__
#define VEC_SHUFFLE(a, b, f) __builtin_shufflevector(a, b, EACH_LANE(f))
#else
#define VEC_SHUFFLE(a, b, f) __builtin_shuffle(a, b, (ivec){EACH_LANE(f)})
#endif

TN_INLINE vec vec_splat(float value) {
    return value - (vec){0};
}

// All ones in the first `count` lanes.
TN_INLINE ivec vec_first_lanes(int64_t count) {
    return (ivec){EACH_LANE()} < (int32_t)count;
}

TN_INLINE vec vec_load(const void *from) {
    vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

TN_INLINE void vec_store(void *to, vec value) {
    memcpy(to, &value, sizeof value);
}

// The first `count` lanes, or all if there are fewer. The rest are zero.
TN_INLINE vec vec_load_some(const void *from, int64_t count) {
    if (__builtin_expect(count >= LANES, 1))
        return vec_load(from);
#if defined(HAVE_AVX512)
    return _mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), from);
#elif defined(HAVE_AVX2)
    return _mm256_maskload_ps(from, (__m256i)vec_first_lanes(count));
#else
    vec value = {0};
    memcpy(&value, from, count * sizeof(float));
    return value;
#endif
}

TN_INLINE void vec_store_some(void *to, vec value, int64_t count) {
    if (__builtin_expect(count >= LANES, 1)) {
        vec_store(to, value);
        return;
    }
#if defined(HAVE_AVX512)
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << count) - 1), value);
#elif defined(HAVE_AVX2)
    // AMD's processors take some 20 cycles for a masked store.
    __m128 part = _mm256_castps256_ps128(value);
    char *at = to;
    if (count & 4) {
        memcpy(at, &part, 16);
        part = _mm256_extractf128_ps(value, 1);
        at += 16;
    }
    if (count & 2) {
        memcpy(at, &part, 8);
        part = _mm_movehl_ps(part, part);
        at += 8;
    }
    if (count & 1)
        memcpy(at, &part, 4);
#else
    memcpy(to, &value, count * sizeof(float));
#endif
}

// The four bytes at each of these offsets from `base`.
TN_INLINE ivec vec_gather(const void *base, ivec offsets) {
#if defined(HAVE_AVX512)
    return (ivec)_mm512_i32gather_epi32((__m512i)offsets, base, 1);
#elif defined(HAVE_AVX2)
    return (ivec)_mm256_i32gather_epi32(base, (__m256i)offsets, 1);
#else
    typedef int32_t loose_word __attribute__((aligned(1), may_alias));
#define WORD_AT(i) (*(const loose_word *)((const char *)base + offsets[i]))
    return (ivec){EACH_LANE(WORD_AT)};
#endif
}

// The eight bytes at each of LANES indices times `step`, as two words. Plain loads do this in less
// time than one vec_gather takes.
TN_INLINE void vec_gather_pairs(const void *base, const int32_t *indices, int step, uvec *low,
                                uvec *high) {
    typedef uint64_t pairs __attribute__((vector_size(4 * TN_LANES)));
    typedef uint64_t loose_pair __attribute__((aligned(1), may_alias));
#define PAIR(i) *(const loose_pair *)((const char *)base + (int64_t)indices[i] * step)
#define TWO_PAIRS(i) PAIR(i), PAIR((i) + 1)
#if TN_LANES == 4
#define HALF(i) TWO_PAIRS(i)
#elif TN_LANES == 8
#define HALF(i) TWO_PAIRS(i), TWO_PAIRS((i) + 4)
#else
#define HALF(i) TWO_PAIRS(i), TWO_PAIRS((i) + 4), TWO_PAIRS((i) + 8), TWO_PAIRS((i) + 12)
#endif
    const pairs halves[2] = {{HALF(0)}, {HALF(2)}};
    // Each group of four lanes is shuffled by itself, which is the cheap kind on x86.
#define LOW_WORD(i) ((i) / 4 * 4 + (i) % 2 * 2 + (i) / 2 % 2 * LANES)
#define HIGH_WORD(i) (LOW_WORD(i) + 1)
    *low = (uvec)VEC_SHUFFLE((vec)halves[0], (vec)halves[1], LOW_WORD);
    *high = (uvec)VEC_SHUFFLE((vec)halves[0], (vec)halves[1], HIGH_WORD);
}

// Lane i is lane `lanes[i]` of `x`.
TN_INLINE vec vec_permute(vec x, ivec lanes) {
#if defined(HAVE_AVX512)
    return _mm512_permutexvar_ps((__m512i)lanes, x);
#elif defined(HAVE_AVX2)
    return _mm256_permutevar8x32_ps(x, (__m256i)lanes);
#else
#define PICKED(i) x[lanes[i] & (LANES - 1)]
    return (vec){EACH_LANE(PICKED)};
#endif
}

TN_INLINE vec vec_select(ivec mask, vec yes, vec no) {
    return (vec)((mask & (ivec)yes) | (~mask & (ivec)no));
}

// These two keep a NaN in `x`. One in `bound` may be lost.
TN_INLINE vec vec_at_least(vec x, vec bound) {
#if defined(X86)
    return X86(max_ps)(bound, x);
#elif defined(HAVE_NEON)
    return vmaxq_f32(bound, x);
#else
    return vec_select(x < bound, bound, x);
#endif
}

TN_INLINE vec vec_at_most(vec x, vec bound) {
#if defined(X86)
    return X86(min_ps)(bound, x);
#elif defined(HAVE_NEON)
    return vminq_f32(bound, x);
#else
    return vec_select(x > bound, bound, x);
#endif
}

TN_INLINE ivec vec_is_nan(vec x) {
    return ((ivec)x & INT32_MAX) > 0x7f800000;
}

// These two give a NaN, which all ones is, if either is one.
TN_INLINE vec vec_max(vec a, vec b) {
    return (vec)((ivec)vec_at_least(a, b) | vec_is_nan(b));
}

TN_INLINE vec vec_min(vec a, vec b) {
    return (vec)((ivec)vec_at_most(a, b) | vec_is_nan(b));
}

TN_INLINE vec vec_clamp(vec x, float low, float high) {
    return vec_at_most(vec_at_least(x, vec_splat(low)), vec_splat(high));
}

TN_INLINE vec vec_abs(vec x) {
    return (vec)((ivec)x & INT32_MAX);
}

TN_INLINE vec vec_sqrt(vec x) {
#if defined(X86)
    return X86(sqrt_ps)(x);
#elif defined(HAVE_NEON)
    return vsqrtq_f32(x);
#else
    for (int i = 0; i < LANES; i++)
        x[i] = sqrtf(x[i]);
    return x;
#endif
}

// x * 2^n, for whole numbers n from -160 to 130.
TN_INLINE vec vec_scale_by_power_of_two(vec x, vec n) {
#if defined(HAVE_AVX512)
    return _mm512_scalef_ps(x, n);
#else
    // In two halves, since 2^n itself may not be a float. Adding 1.5 * 2^23 leaves n in the low
    // bits.
    ivec whole = (ivec)((uvec)(n + 0x1.8p23f) - 0x4b400000U), half = whole >> 1;
    return x * (vec)(((uvec)half + 127) << 23) * (vec)(((uvec)whole - (uvec)half + 127) << 23);
#endif
}

#define LOW_HALVES(i) ((i) / 2 + (i) % 2 * LANES)
#define HIGH_HALVES(i) (LOW_HALVES(i) + LANES / 2)

// a0 b0 a1 b1 ..., from the low or the high half of each.
TN_INLINE vec vec_zip_low(vec a, vec b) {
    return VEC_SHUFFLE(a, b, LOW_HALVES);
}

TN_INLINE vec vec_zip_high(vec a, vec b) {
    return VEC_SHUFFLE(a, b, HIGH_HALVES);
}

#endif
