// Broadcasting arithmetic on a block, of floats or of int64.
#include "kernels/simd/activation.h"

// The same register, seen as half as many 64-bit integers.
typedef int64_t wide __attribute__((vector_size(sizeof(vec))));
typedef uint64_t uwide __attribute__((vector_size(sizeof(vec))));

TN_INLINE int operand_count(tn_arithmetic arithmetic) {
    return arithmetic == TN_TAKE ? 1 : arithmetic >= TN_MULTIPLY_ADD ? 3 : 2;
}

TN_INLINE vec compute(tn_arithmetic arithmetic, const vec x[3]) {
    switch (arithmetic) {
    case TN_ADD: return x[0] + x[1];
    case TN_SUBTRACT: return x[0] - x[1];
    case TN_MULTIPLY: return x[0] * x[1];
    case TN_DIVIDE: return x[0] / x[1];
    case TN_MINIMUM: return vec_min(x[0], x[1]);
    case TN_MAXIMUM: return vec_max(x[0], x[1]);
    case TN_PRELU: return vec_leaky(x[0], x[1]);
    case TN_EQUAL: return vec_select(x[0] == x[1], vec_splat(1), (vec){0});
    case TN_LESS: return vec_select(x[0] < x[1], vec_splat(1), (vec){0});
    case TN_LESS_OR_EQUAL: return vec_select(x[0] <= x[1], vec_splat(1), (vec){0});
    case TN_MULTIPLY_ADD: return x[0] * x[1] + x[2];
    case TN_SELECT: return vec_select(x[0] != 0, x[1], x[2]);
    default: return x[0];
    }
}

TN_INLINE vec compute_integers(tn_arithmetic arithmetic, const vec x[3]) {
    wide a = (wide)x[0], b = (wide)x[1];
    switch (arithmetic) {
    case TN_ADD: return (vec)((uwide)a + (uwide)b);
    case TN_SUBTRACT: return (vec)((uwide)a - (uwide)b);
    case TN_MULTIPLY: return (vec)((uwide)a * (uwide)b);
    case TN_MINIMUM: return vec_select((ivec)(a < b), x[0], x[1]);
    case TN_MAXIMUM: return vec_select((ivec)(a > b), x[0], x[1]);
    case TN_EQUAL: return (vec)((a == b) & 1);
    case TN_LESS: return (vec)((a < b) & 1);
    case TN_LESS_OR_EQUAL: return (vec)((a <= b) & 1);
    case TN_SELECT: return vec_select((ivec)(a != 0), x[1], x[2]);
    default: return x[0];
    }
}

// An element is `words` lanes wide: 1 for a float, and 2 for an integer.
TN_INLINE void map_row(const tn_block *block, tn_arithmetic arithmetic, int words, int64_t row) {
    // An operand that repeats along the row is read from a vector of copies, so one loop serves.
    const float *from[3];
    int64_t steps[3];
    vec repeated[3], x[3] = {0};
    EACH (i, operand_count(arithmetic)) {
        const tn_strided *operand = &block->operands[i + 1];
        const float *start = (const float *)operand->data + row * operand->row_stride * words;
        repeated[i] = words == 1 ? vec_splat(*start) : (vec)((wide){0} + *(const int64_t *)start);
        from[i] = operand->column_stride ? start : (const float *)&repeated[i];
        steps[i] = operand->column_stride;
    }
    float *to = (float *)block->operands[0].data + row * block->operands[0].row_stride * words;
    ALONG (block->columns *words) {
        EACH (i, operand_count(arithmetic))
            x[i] = vec_load_some(from[i] + at * steps[i], left);
        vec_store_some(to + at,
                       words == 1 ? compute(arithmetic, x) : compute_integers(arithmetic, x), left);
    }
}

// Whole vectors of floats, from operands that all run along the rows.
TN_INLINE void map_plainly(tn_block block, tn_arithmetic arithmetic) {
    for (int64_t row = 0; row < block.rows; row++) {
        float *rows[4];
        EACH (i, operand_count(arithmetic) + 1)
            rows[i] = (float *)block.operands[i].data + row * block.operands[i].row_stride;
        for (int64_t at = 0; at < block.columns; at += LANES) {
            vec x[3] = {0};
            EACH (i, operand_count(arithmetic))
                x[i] = vec_load(rows[i + 1] + at);
            vec_store(rows[0] + at, compute(arithmetic, x));
        }
    }
}

// The commonest cases, which are often short rows of channels. Returns whether this was one.
static bool map_common(const tn_block *block, tn_arithmetic arithmetic) {
    bool plain = block->columns % LANES == 0;
    for (int i = 1; i <= operand_count(arithmetic); i++)
        plain &= block->operands[i].column_stride == 1;
    switch (plain ? arithmetic : TN_TAKE) {
    case TN_ADD: map_plainly(*block, TN_ADD); return true;
    case TN_MULTIPLY: map_plainly(*block, TN_MULTIPLY); return true;
    case TN_MULTIPLY_ADD: map_plainly(*block, TN_MULTIPLY_ADD); return true;
    case TN_PRELU: map_plainly(*block, TN_PRELU); return true;
    default: return false;
    }
}

#define ARITHMETIC(arithmetic)                                                                     \
    case arithmetic:                                                                               \
        for (int64_t row = 0; row < block.rows; row++)                                             \
            map_row(&block, arithmetic, words, row);                                               \
        break

TN_INLINE void map_block(tn_block block, tn_arithmetic arithmetic, int words) {
    switch (arithmetic) {
        ARITHMETIC(TN_TAKE);
        ARITHMETIC(TN_ADD);
        ARITHMETIC(TN_SUBTRACT);
        ARITHMETIC(TN_MULTIPLY);
        ARITHMETIC(TN_DIVIDE);
        ARITHMETIC(TN_MINIMUM);
        ARITHMETIC(TN_MAXIMUM);
        ARITHMETIC(TN_PRELU);
        ARITHMETIC(TN_EQUAL);
        ARITHMETIC(TN_LESS);
        ARITHMETIC(TN_LESS_OR_EQUAL);
        ARITHMETIC(TN_MULTIPLY_ADD);
        ARITHMETIC(TN_SELECT);
    case TN_ARITHMETIC_KINDS: break;
    }
}

static void map(const tn_block *block, tn_arithmetic arithmetic, const tn_activation *activation) {
    const tn_strided *result = &block->operands[0], *source = result;
    if (arithmetic == TN_TAKE && block->operands[1].column_stride)
        source = &block->operands[1];
    else if (!map_common(block, arithmetic))
        map_block(*block, arithmetic, 1);
    tn_rows rows = {source->data,   result->data,       block->rows,
                    block->columns, source->row_stride, result->row_stride};
    if (source != result || activation->kind != TN_LINEAR)
        TN_BUILT(tn_activate)(&rows, activation);
}

static void map_integers(const tn_block *block, tn_arithmetic arithmetic) {
    map_block(*block, arithmetic, 2);
}

void TN_BUILT(tn_fill_map)(tn_kernels *kernels) {
    kernels->map = map;
    kernels->map_integers = map_integers;
}
