// Strided copies: runs, fills and transposes.
#include "kernels/simd/vec.h"

TN_INLINE char *element(const tn_strided *operand, int64_t row, int64_t column, size_t size) {
    return (char *)operand->data +
           (row * operand->row_stride + column * operand->column_stride) * (int64_t)size;
}

TN_INLINE void copy_each(tn_block block, size_t size) {
    for (int64_t row = 0; row < block.rows; row++)
        for (int64_t column = 0; column < block.columns; column++)
            memcpy(element(&block.operands[0], row, column, size),
                   element(&block.operands[1], row, column, size), size);
}

// Rows of channels are often too short to pay for a call of memcpy.
static void copy_word_rows(tn_block block) {
    for (int64_t row = 0; row < block.rows; row++) {
        char *to = element(&block.operands[0], row, 0, 4);
        const char *from = element(&block.operands[1], row, 0, 4);
        for (int64_t at = 0, left = block.columns; left > 0; at += sizeof(vec), left -= LANES)
            vec_store_some(to + at, vec_load_some(from + at, left), left);
    }
}

static void fill_word_rows(tn_block block) {
    for (int64_t row = 0; row < block.rows; row++) {
        char *to = element(&block.operands[0], row, 0, 4);
        uint32_t word;
        memcpy(&word, element(&block.operands[1], row, 0, 4), sizeof word);
        for (int64_t at = 0, left = block.columns; left > 0; at += sizeof(vec), left -= LANES)
            vec_store_some(to + at, (vec)((uvec){0} + word), left);
    }
}

// A square of up to LANES each way. log2(LANES) perfect shuffles of its vectors transpose it.
TN_INLINE void transpose_square(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                                int64_t rows, int64_t columns) {
    vec lines[LANES], shuffled[LANES];
    EACH (i, LANES)
        lines[i] = i < columns ? vec_load_some(from + i * from_stride, rows) : (vec){0};
    EACH (round, __builtin_ctz(LANES)) {
        EACH (i, LANES / 2) {
            shuffled[2 * i] = vec_zip_low(lines[i], lines[i + LANES / 2]);
            shuffled[2 * i + 1] = vec_zip_high(lines[i], lines[i + LANES / 2]);
        }
        EACH (i, LANES)
            lines[i] = shuffled[i];
    }
    EACH (i, LANES)
        if (i < rows)
            vec_store_some(to + i * to_stride, lines[i], columns);
}

// The source's rows are adjacent, and the result's columns.
static void transpose_words(tn_block block) {
    int64_t to_stride = 4 * block.operands[0].row_stride;
    int64_t from_stride = 4 * block.operands[1].column_stride;
    for (int64_t row = 0; row < block.rows; row += LANES) {
        for (int64_t column = 0; column < block.columns; column += LANES) {
            char *to = element(&block.operands[0], row, column, 4);
            const char *from = element(&block.operands[1], row, column, 4);
            int64_t rows = block.rows - row, columns = block.columns - column;
            if (rows >= LANES && columns >= LANES)
                transpose_square(to, to_stride, from, from_stride, LANES, LANES);
            else
                transpose_square(to, to_stride, from, from_stride, rows, columns);
        }
    }
}

// Lane i of vector `part` of three interleaved planes, from the first two, and then from the third.
#define PLACE(i) (part * LANES + (i))
#define FROM_TWO(i) (PLACE(i) / 3 + (PLACE(i) % 3 == 1) * LANES)
#define FROM_THIRD(i) (PLACE(i) % 3 == 2 ? PLACE(i) / 3 + LANES : (i))
#define INTERLEAVE(number)                                                                         \
    do {                                                                                           \
        enum { part = (number) };                                                                  \
        vec two = VEC_SHUFFLE(planes[0], planes[1], FROM_TWO);                                     \
        vec_store(to + part * sizeof(vec), VEC_SHUFFLE(two, planes[2], FROM_THIRD));               \
    } while (0)

// Three planes to pixels, as every first layer's image goes. There are at least LANES of them.
static void interleave_words(tn_block block) {
    for (int64_t next = 0; next < block.rows; next += LANES) {
        int64_t row = tn_min(next, block.rows - LANES);
        char *to = element(&block.operands[0], row, 0, 4);
        vec planes[3];
        EACH (i, 3)
            planes[i] = vec_load(element(&block.operands[1], row, i, 4));
        INTERLEAVE(0);
        INTERLEAVE(1);
        INTERLEAVE(2);
    }
}

static tn_block with_axes_swapped(const tn_block *block) {
    tn_block swapped = {block->columns, block->rows};
    for (int i = 0; i < 2; i++)
        swapped.operands[i] =
            (tn_strided){block->operands[i].data, block->operands[i].column_stride,
                         block->operands[i].row_stride};
    return swapped;
}

static void copy_words(const tn_block *block) {
    const tn_strided *to = &block->operands[0], *from = &block->operands[1];
    bool thin = block->columns < 4 || block->rows < 4;
    if (to->column_stride == 1 && from->column_stride == 1)
        copy_word_rows(*block);
    else if (to->column_stride == 1 && from->column_stride == 0)
        fill_word_rows(*block);
    else if (to->column_stride == 1 && from->row_stride == 1 && !thin)
        transpose_words(*block);
    else if (to->column_stride == 1 && from->row_stride == 1 && block->columns == 3 &&
             to->row_stride == 3 && block->rows >= LANES)
        interleave_words(*block);
    else // The longer axis goes inside.
        copy_each(block->columns < tn_min(block->rows, 8) ? with_axes_swapped(block) : *block, 4);
}

static void copy(const tn_block *block, size_t size) {
    const tn_strided *to = &block->operands[0], *from = &block->operands[1];
    if (size == 4) {
        copy_words(block);
    } else if (to->column_stride == 1 && from->column_stride == 1 && block->columns >= 8) {
        for (int64_t row = 0; row < block->rows; row++)
            memcpy(element(to, row, 0, size), element(from, row, 0, size), block->columns * size);
    } else if (size == 1) {
        copy_each(*block, 1);
    } else if (size == 2) {
        copy_each(*block, 2);
    } else {
        copy_each(*block, 8);
    }
}

void TN_BUILT(tn_fill_copy)(tn_kernels *kernels) {
    kernels->copy = copy;
}
