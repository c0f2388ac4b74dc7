// The tuned loops: one table of functions per instruction set, from the one source in simd/.
//
// Kernels see only pointers and sizes. Data is float32 unless it is `void`, and strides count
// elements. They touch nothing beyond the sizes that they are given, so no buffer needs padding.
#ifndef TN_KERNELS_KERNELS_H
#define TN_KERNELS_KERNELS_H

#include "base/size.h"
#include "base/system.h"

// ---- Activations

typedef enum tn_activation_kind {
    TN_LINEAR,
    TN_CLAMP,        // To [alpha, beta].
    TN_LEAKY,        // Negative values are scaled by alpha.
    TN_AFFINE,       // alpha * x + beta
    TN_HARD_SIGMOID, // alpha * x + beta, clamped to [0, 1].
    TN_HARD_SWISH,
    TN_SIGMOID,
    TN_SWISH, // x * sigmoid(alpha * x)
    TN_GELU,
    TN_GELU_TANH,
    TN_TANH,
    TN_ERF,
    TN_SOFTPLUS,
    TN_MISH,
    TN_ELU, // beta * (x < 0 ? alpha * (e^x - 1) : x)
    TN_EXP,
    TN_LOG,
    TN_POWER, // To the power of alpha.
    TN_SQRT,
    TN_ABS,
    TN_RECIPROCAL,
    TN_OVER,  // x / alpha
    TN_ROUND, // Ties go to even.
    TN_FLOOR,
    TN_CEIL,
    TN_ACTIVATION_KINDS
} tn_activation_kind;

typedef struct tn_activation {
    tn_activation_kind kind;
    float alpha, beta;
} tn_activation;

// What happens to a result as it is stored. The pointers may be NULL.
typedef struct tn_epilogue {
    const float *bias;     // One for each column.
    const float *residual; // Added before the activation, or after it if `residual_last`.
    int64_t residual_stride;
    bool residual_last;
    tn_activation activation;
} tn_epilogue;

// ---- Matrix products

// The micro-kernel multiplies this many rows of A by one panel of B.
enum { TN_TILE_ROWS = 6, TN_MAX_LANES = 16, TN_MAX_PANEL = 64 };

// Rows of floats.
typedef struct tn_stripe {
    const float *first;
    int64_t rows, length, stride;
} tn_stripe;

// Memory that is about to be needed. A product fetches a few cache lines of it after each tile, and
// takes them off the list, so that waiting for memory overlaps with arithmetic.
enum { TN_MAX_STRIPES = 48, TN_LINE_FLOATS = 16 };

typedef struct tn_fetch_list {
    int count, next;
    int64_t done; // Floats of the next stripe's first row.
    int64_t lines, lines_per_tile;
    tn_stripe stripes[TN_MAX_STRIPES];
} tn_fetch_list;

static inline void tn_fetch_start(tn_fetch_list *list) {
    list->count = list->next = 0;
    list->done = list->lines = 0;
}

// What does not fit is left out. Rows that nearly touch are taken as one.
static inline void tn_fetch_add(tn_fetch_list *list, tn_stripe stripe) {
    if (list->count == TN_MAX_STRIPES || stripe.rows <= 0 || stripe.length <= 0)
        return;
    if (stripe.stride - stripe.length < 2 * TN_LINE_FLOATS)
        stripe = (tn_stripe){stripe.first, 1, (stripe.rows - 1) * stripe.stride + stripe.length};
    list->lines += stripe.rows * tn_ceil_div(stripe.length, TN_LINE_FLOATS);
    list->stripes[list->count++] = stripe;
}

// Shares the list out among so many tiles. A core can wait for only so many lines at once.
static inline void tn_fetch_spread(tn_fetch_list *list, int64_t tiles) {
    list->lines_per_tile = tn_min(tn_ceil_div(list->lines, tiles), 32);
}

// C = A B, for one panel of B. A row of A is `taps` runs of `depth` values.
typedef struct tn_product {
    int64_t rows, columns; // At most `panel` columns.
    int64_t taps, depth;
    // Either the rows are evenly spaced and have one tap ...
    const float *a;
    int64_t a_stride;
    // ... or this table says where each run is: [tile][tap][TN_TILE_ROWS], plus `a_offset`.
    const float *const *a_table;
    int64_t a_table_taps, a_offset; // The table may have more taps than this product uses.
    const float *a_zeros; // An entry that stands for zeros. A tap with only these is skipped.
    const float *b;       // [tap][depth][columns rounded up to `lanes`]
    float *c;
    int64_t c_stride;
    const int64_t *c_rows; // If set, row i goes to row c_rows[i] of C, and of the residual.
    bool accumulate;       // Start from C instead of from the bias.
    tn_epilogue epilogue;
    // Weights that are needed next, to fetch into the cache meanwhile.
    const float *upcoming;
    int64_t upcoming_count;
    tn_fetch_list *fetch; // Likewise for inputs and outputs. May be NULL.
} tn_product;

// ---- Winograd convolution

// A transform covers `points` x `points` input pixels: 4, 6 or 8 at stride 1, and 9 for a 3x3
// kernel at stride 2.
enum { TN_STRIDED_POINTS = 9 };

// The outputs that it gives each way.
static inline int tn_winograd_outputs(int points, int kernel) {
    return points == TN_STRIDED_POINTS ? 4 : points - kernel + 1;
}

// Its transformed weights each way. Any points after them share the last.
static inline int tn_winograd_weights(int points) {
    return points == TN_STRIDED_POINTS ? 6 : points;
}

// The plane of the transformed weights that multiplies a plane of the transformed tiles.
static inline int64_t tn_winograd_weight_plane(int points, int64_t plane) {
    int64_t side = tn_winograd_weights(points);
    return tn_min(plane / points, side - 1) * side + tn_min(plane % points, side - 1);
}

// Images are channels last. Tiles are numbered by image, row and column.
typedef struct tn_winograd {
    int points, kernel;
    int64_t tile_rows, tile_columns; // In one image.
    int64_t first_tile, tile_count;
    // The transformed tiles, [points * points][tile][channels rounded up to `lanes`].
    float *planes;
    int64_t plane_stride, tile_stride;
    // The image: the input of the input transform, or the output of the output transform.
    float *pixels;
    int64_t height, width, channels, pixel_stride;
    int64_t pad_top, pad_left; // For the input.
    const float *zeros;        // For the input: `channels` of them.
    tn_epilogue epilogue;      // For the output.
    const int32_t *chosen;     // If set, tile i stands for tile chosen[i].
} tn_winograd;

// ---- Sliding windows over channels-last images

typedef enum tn_window_mode { TN_DEPTHWISE, TN_WINDOW_MAX, TN_WINDOW_SUM } tn_window_mode;

// One row of output. Pixels outside the input's width are left out.
typedef struct tn_window_row {
    tn_window_mode mode;
    const float *const *lines;   // The input rows that lie under the window and inside the image.
    const float *const *weights; // For each line, [kernel][channels]. Only for TN_DEPTHWISE.
    int64_t line_count;
    int64_t input_width, input_stride;
    int64_t kernel, stride, dilation, pad;
    float *output;
    int64_t output_width, output_stride, channels;
    tn_epilogue epilogue;
} tn_window_row;

// ---- Blocks of strided elements

typedef enum tn_arithmetic {
    TN_TAKE, // The first operand, for an activation alone.
    TN_ADD,
    TN_SUBTRACT,
    TN_MULTIPLY,
    TN_DIVIDE,
    TN_MINIMUM,
    TN_MAXIMUM,
    TN_PRELU,
    TN_EQUAL, // Comparisons give 1 or 0.
    TN_LESS,
    TN_LESS_OR_EQUAL,
    TN_MULTIPLY_ADD, // a * b + c
    TN_SELECT,       // a ? b : c
    TN_ARITHMETIC_KINDS
} tn_arithmetic;

// What can be converted to and from float32 and int64.
typedef enum tn_number {
    TN_F32,
    TN_I64,
    TN_F16,
    TN_I32,
    TN_U8,
    TN_I8,
    TN_BOOL,
    TN_NUMBERS
} tn_number;

typedef struct tn_strided {
    void *data;
    int64_t row_stride, column_stride;
} tn_strided;

// Operand 0 is the result.
typedef struct tn_block {
    int64_t rows, columns;
    tn_strided operands[4];
} tn_block;

// ---- Rows

typedef enum tn_reduction { TN_REDUCE_SUM, TN_REDUCE_MAX, TN_REDUCE_MIN } tn_reduction;

typedef struct tn_rows {
    const float *input;
    float *output;
    int64_t count, length, input_stride, output_stride;
} tn_rows;

// Row i of the output is the sum over t < taps of weights[i * taps + t] times row
// indices[i * taps + t] of the input.
typedef struct tn_blend {
    tn_rows rows;
    int64_t taps;
    const int64_t *indices;
    const float *weights;
} tn_blend;

// ---- Rows of pixels

// How the two passes of a resize round.
typedef enum tn_level_rounding {
    TN_KEEP_FRACTIONS,
    TN_WITHIN_ONE,  // The same, clamped to [0, 1].
    TN_ROUND_ONCE,  // To the nearest level from 0 to 255, after the second pass.
    TN_ROUND_TWICE, // After both, as Pillow does. The weights have 22 bits of fraction.
    // As OpenCV's 8-bit bilinear does. The weights are whole 2048ths, and the first pass gives
    // 128ths of a level.
    TN_FIXED_POINT,
} tn_level_rounding;

// The first pass. Output i is the sum over t < taps of weights[t * count + i] times input
// first[i] + t. `first` never falls.
typedef struct tn_across {
    int64_t count, taps;
    const int32_t *first;
    const float *weights;
    tn_level_rounding rounding;
} tn_across;

// The second: (sum - mean) / std, of the sum over t < taps of weights[t] times rows[t].
typedef struct tn_down {
    int64_t count, taps;
    const float *const *rows;
    const float *weights;
    tn_level_rounding rounding;
    float mean, std;
} tn_down;

typedef struct tn_kernels {
    int lanes; // Floats in a vector.
    int panel; // Columns in a full panel: a multiple of `lanes`.

    void (*multiply)(const tn_product *product);

    // Turns [kernel * kernel][count] weights into [plane][count], given the strides.
    void (*winograd_weights)(int points, int kernel, const float *weights, int64_t tap_stride,
                             float *planes, int64_t plane_stride, int64_t count);
    void (*winograd_input)(const tn_winograd *job);
    void (*winograd_output)(const tn_winograd *job);

    void (*window_row)(const tn_window_row *row);

    // The result's column stride is 1, and each other operand's is 0 or 1. The result may be one
    // of the operands.
    void (*map)(const tn_block *block, tn_arithmetic arithmetic, const tn_activation *activation);

    // The same on int64, which wraps. It has no TN_DIVIDE, TN_PRELU or TN_MULTIPLY_ADD.
    void (*map_integers)(const tn_block *block, tn_arithmetic arithmetic);

    // Converts operand 1 to operand 0, with column strides of 1. One of the types is TN_F32, or one
    // is TN_I64 and the other an integer or TN_BOOL. Floats are truncated, and integers wrap.
    void (*convert)(const tn_block *block, tn_number to, tn_number from);

    // Copies operand 1 to operand 0, with any strides. The source need not be aligned.
    void (*copy)(const tn_block *block, size_t element_size);

    void (*softmax)(const tn_rows *rows, bool logarithm);
    // The same down each column.
    void (*softmax_columns)(const tn_rows *rows, bool logarithm);
    // The scale, and the bias if there is one, are by column, or else `by_row`.
    void (*layer_norm)(const tn_rows *rows, const float *scale, const float *bias, bool by_row,
                       float epsilon);
    // Each row to one value, over `divisor`. With a reciprocal, the mean of ones might not be 1.
    void (*reduce_rows)(const tn_rows *rows, tn_reduction reduction, float divisor);
    // All rows to one row, over `divisor`.
    void (*reduce_columns)(const tn_rows *rows, tn_reduction reduction, float divisor);
    // For each column, the number of the row with its largest or smallest value, as a float. Of
    // equal ones it is the first, or the last.
    void (*find_in_columns)(const tn_rows *rows, tn_reduction reduction, bool last);
    // Three rows of output: a pivot near each column's mean, and the sums of the differences from
    // it and of their squares. That keeps the variance of 1000 +- 0.01.
    void (*column_moments)(const tn_rows *rows);
    // (input - centre) * scale + shift, with each of those given by column.
    void (*normalise)(const tn_rows *rows, const float *centre, const float *scale,
                      const float *shift, const tn_activation *activation);
    void (*blend)(const tn_blend *blend);

    // Pixels of 1, 3 or 4 bytes give a row of floats for each byte but a fourth, one after another.
    // Unlike other kernels, it reads up to seven bytes past the last pixel.
    void (*pixels_across)(const tn_across *pass, const uint8_t *pixels, int pixel_size,
                          float *rows);
    void (*floats_across)(const tn_across *pass, const float *input, float *output);
    void (*rows_down)(const tn_down *pass, float *output);
    // Three rows of whole levels, one after another, to pixels of three bytes.
    void (*interleave)(const float *rows, uint8_t *pixels, int64_t count);
    // Weights to levels. 0 and below, and NaN, give 0; 1 and above give 255.
    void (*weights_to_levels)(const float *weights, uint8_t *levels, int64_t count);
    // `front` over `back`, by a level for each pixel of 3 or 4 bytes.
    void (*composite)(const uint8_t *front, const uint8_t *back, const uint8_t *levels,
                      uint8_t *output, int pixel_size, int64_t count);

    // Adds `rate` times itself to each of TN_TILE_ROWS * `panel` sums, `rounds` times over, at the
    // processor's peak. Returns the operations that it did.
    int64_t (*compound)(float *sums, float rate, int64_t rounds);
} tn_kernels;

// `isa` must be available.
void tn_kernels_for(tn_isa isa, tn_kernels *kernels);

// Those of tn_isa_choose. A session reports a bad TENON_ISA; here it sets no ceiling.
tn_kernels tn_best_kernels(void);

#endif
