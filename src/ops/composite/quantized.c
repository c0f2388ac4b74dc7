// Quantised operators, as a product of integers or an operator on floats, between conversions.
#include "ops/composite/expand.h"
#include "ops/quantize.h"

// Most of these have a tensor, its scale and its zero point as three inputs in a row.
enum { SCALE = 1, ZERO_POINT = 2, TRIPLE = 3 };

// ---- Conversions

static tenon_status expand_cast_like(tn_builder *b, const tn_rule *rule) {
    tenon_value *y = tn_cast(b, tn_argument(b, 0), rule->inputs[1].type.dtype);
    return tn_build_replace_all(b, &y);
}

static tenon_status expand_as_standard(tn_builder *b, const tn_rule *rule) {
    tenon_value *y =
        tn_build_list(b, rule->op->name, rule->node->inputs.items, rule->node->inputs.count);
    tn_build_inherit(b);
    return tn_build_replace(b, y);
}

// The least or the greatest of the elements and zero.
static tenon_value *extreme(tn_builder *b, const char *reduction, const char *choice) {
    tenon_value *found = tn_build(b, reduction, tn_argument(b, 0));
    tn_build_int(b, "keepdims", 0);
    return tn_build(b, choice, found, tn_real(b, 0));
}

// Quantises the first input over its own range.
static void quantize_dynamically(tn_builder *b, tenon_value *triple[TRIPLE]) {
    tenon_value *low = extreme(b, "ReduceMin", "Min"), *high = extreme(b, "ReduceMax", "Max");
    tenon_value *step = tn_build(b, "Div", tn_build(b, "Sub", high, low), tn_real(b, UINT8_MAX));
    // All zeros have no range. ONNX Runtime gives them a scale of 1.
    triple[SCALE] = tn_build(b, "Where", tn_build(b, "Equal", high, low), tn_real(b, 1), step);
    triple[ZERO_POINT] = tn_build(b, "QuantizeLinear", tn_build(b, "Neg", low), triple[SCALE]);
    triple[0] = tn_build(b, "QuantizeLinear", tn_argument(b, 0), triple[SCALE], triple[ZERO_POINT]);
}

static tenon_status expand_dynamic_quantize(tn_builder *b, const tn_rule *rule) {
    (void)rule;
    tenon_value *triple[TRIPLE];
    quantize_dynamically(b, triple);
    return tn_build_replace_all(b, triple);
}

static tenon_value *dequantized(tn_builder *b, const tn_rule *rule, size_t index) {
    TN_BUILD_TRY(b, tn_check_dtype(rule, index, TN_BYTE_TYPES));
    TN_BUILD_TRY(b, tn_check_scalar(rule, index + SCALE));
    return tn_build(b, "DequantizeLinear", tn_argument(b, index), tn_argument(b, index + SCALE),
                    tn_argument(b, index + ZERO_POINT));
}

// Ends with `y` quantised by input `scale` and the zero point after it. Without one, the result has
// the type of the first input.
static tenon_status replace_quantized(tn_builder *b, const tn_rule *rule, tenon_value *y,
                                      size_t scale) {
    TN_TRY(b->status);
    TN_TRY(tn_require_input_range(rule, scale, scale + 1));
    TN_TRY(tn_check_scalar(rule, scale));
    tenon_value *zero_point = tn_argument(b, scale + 1);
    if (!zero_point)
        zero_point = tn_scalar(b, rule->inputs[0].type.dtype, 0);
    return tn_build_replace(b, tn_build(b, "QuantizeLinear", y, tn_argument(b, scale), zero_point));
}

// ---- Images whose channels may come last

// Moves the channels to axis 1, or back. `rank` is 0 where they are there already.
static tenon_value *move_channels(tn_builder *b, tenon_value *x, int rank, bool back) {
    int64_t order[TN_MAX_RANK] = {0};
    for (int axis = 1; axis < rank; axis++)
        order[axis] = back ? axis % (rank - 1) + 1 : axis == 1 ? rank - 1 : axis - 1;
    return tn_transpose(b, x, order, (size_t)rank);
}

static tenon_status channels_last_rank(const tn_rule *rule, int *rank) {
    *rank = 0;
    return tenon_node_int(rule->node, "channels_last", 0) ? tn_require_rank(rule, 0, rank)
                                                          : TENON_OK;
}

static tenon_status expand_pool(tn_builder *b, const tn_rule *rule) {
    int rank;
    TN_TRY(channels_last_rank(rule, &rank));
    tenon_value *y =
        tn_build(b, rule->op->variant, move_channels(b, dequantized(b, rule, 0), rank, false));
    tn_build_inherit(b);
    return replace_quantized(b, rule, move_channels(b, y, rank, true), TRIPLE);
}

static tenon_status expand_nhwc_max_pool(tn_builder *b, const tn_rule *rule) {
    int rank;
    TN_TRY(tn_require_rank(rule, 0, &rank));
    tenon_value *y = tn_build(b, "MaxPool", move_channels(b, tn_argument(b, 0), rank, false));
    tn_build_inherit(b);
    return tn_build_replace(b, move_channels(b, y, rank, true));
}

// ---- Products

static tenon_value *float_argument(tn_builder *b, size_t index) {
    return tn_cast(b, tn_argument(b, index), TENON_FLOAT32);
}

// A vector with `axes_after` more axes, so that it broadcasts along the right one.
static tenon_value *along(tn_builder *b, tenon_value *vector, int axes_after) {
    int64_t shape[TN_MAX_RANK] = {-1};
    for (int axis = 1; axis <= axes_after; axis++)
        shape[axis] = 1;
    return tn_reshape(b, vector, shape, (size_t)axes_after + 1);
}

// The same for a scale, which may be a single value or have its axes already. In float32.
static tenon_value *spread_scale(tn_builder *b, const tn_rule *rule, size_t index, int axes_after) {
    const tn_type *type = &rule->inputs[index].type;
    TN_BUILD_TRY(b, tn_check_dtype(rule, index, TN_REAL_TYPES));
    tenon_value *scale = float_argument(b, index);
    if (type->rank != 1)
        return scale;
    return tn_dim_is(type->dims[0], 1) ? tn_reshape(b, scale, NULL, 0)
                                       : along(b, scale, axes_after);
}

static tenon_status expand_conv(tn_builder *b, const tn_rule *rule) {
    enum { X = 0, W = TRIPLE, Y_SCALE = 2 * TRIPLE, BIAS = Y_SCALE + 2 };
    int rank, moved;
    TN_TRY(tn_require_rank(rule, W, &rank));
    TN_TRY(tn_check_rank(rule, W, 3, TN_MAX_RANK));
    TN_TRY(channels_last_rank(rule, &moved));
    const tn_type *weights = &rule->inputs[W].type, *scales = &rule->inputs[W + SCALE].type;
    TN_TRY(tn_check_scalar(rule, X + SCALE));
    if (tn_dim_differs(tn_type_product(scales, 0, scales->rank), tn_dim_of(1)))
        TN_TRY(tn_check_vector(rule, W + SCALE, weights->dims[0], "output channel"));
    TN_TRY(tn_check_vector(rule, BIAS, weights->dims[0], "output channel"));
    TN_TRY(tn_check_dtype(rule, BIAS, 1 << TENON_INT32));
    tenon_value *y =
        tn_build(b, "ConvInteger", move_channels(b, tn_argument(b, X), moved, false),
                 tn_argument(b, W), tn_argument(b, X + ZERO_POINT), tn_argument(b, W + ZERO_POINT));
    tn_build_inherit(b);
    y = tn_cast(b, y, TENON_FLOAT32);
    if (tn_argument(b, BIAS))
        y = tn_plus(b, y, along(b, float_argument(b, BIAS), rank - 2));
    tenon_value *scale = tn_build(b, "Mul", spread_scale(b, rule, X + SCALE, 0),
                                  spread_scale(b, rule, W + SCALE, rank - 2));
    y = tn_build(b, "Mul", y, scale);
    return replace_quantized(b, rule, move_channels(b, y, moved, true), Y_SCALE);
}

// The product of two triples, in float32. `bias` is in units of the product of their scales.
static tenon_value *multiply(tn_builder *b, tenon_value *const left[TRIPLE],
                             tenon_value *const right[TRIPLE], tenon_value *bias) {
    tenon_value *sums =
        tn_build(b, "MatMulInteger", left[0], right[0], left[ZERO_POINT], right[ZERO_POINT]);
    sums = tn_plus(b, tn_cast(b, sums, TENON_FLOAT32), bias);
    return tn_build(b, "Mul", sums, tn_build(b, "Mul", left[SCALE], right[SCALE]));
}

// A matrix, with its scale ready for `multiply`: by rows on the left, by columns on the right.
#define MATRIX(b, rule, is_left, data, scale, zero_point)                                          \
    (tenon_value *[]) {                                                                            \
        tn_argument(b, data), spread_scale(b, rule, scale, is_left), tn_argument(b, zero_point)    \
    }

static tenon_status expand_matmul(tn_builder *b, const tn_rule *rule) {
    tenon_value *y =
        multiply(b, MATRIX(b, rule, true, 0, 1, 2), MATRIX(b, rule, false, 3, 4, 5), NULL);
    return replace_quantized(b, rule, y, 2 * (size_t)TRIPLE);
}

static tenon_status expand_gemm(tn_builder *b, const tn_rule *rule) {
    enum { BIAS = 2 * TRIPLE, Y_SCALE };
    TN_TRY(tn_check_rank(rule, 0, 2, 2));
    TN_TRY(tn_check_rank(rule, TRIPLE, 2, 2));
    tenon_value **left = MATRIX(b, rule, true, 0, 1, 2), **right = MATRIX(b, rule, false, 3, 4, 5);
    if (tenon_node_int(rule->node, "transA", 0))
        left[0] = tn_transpose(b, left[0], TN_LIST(1, 0));
    if (tenon_node_int(rule->node, "transB", 0))
        right[0] = tn_transpose(b, right[0], TN_LIST(1, 0));
    tenon_value *alpha = tn_scalar(b, TENON_FLOAT32, tenon_node_float(rule->node, "alpha", 1));
    left[SCALE] = tn_build(b, "Mul", left[SCALE], alpha);
    tenon_value *y = multiply(b, left, right, float_argument(b, BIAS));
    return tn_argument(b, Y_SCALE) ? replace_quantized(b, rule, y, Y_SCALE)
                                   : tn_build_replace(b, y);
}

static tenon_status expand_matmul_to_float(tn_builder *b, const tn_rule *rule) {
    tenon_value *y =
        multiply(b, MATRIX(b, rule, true, 0, 2, 4), MATRIX(b, rule, false, 1, 3, 5), NULL);
    y = tn_plus(b, y, float_argument(b, 6));
    tenon_dtype dtype = rule->inputs[2].type.dtype;
    return tn_build_replace(b, dtype == TENON_FLOAT32 ? y : tn_cast(b, y, dtype));
}

static tenon_status expand_dynamic_matmul(tn_builder *b, const tn_rule *rule) {
    tenon_value *left[TRIPLE];
    quantize_dynamically(b, left);
    tenon_value *y = multiply(b, left, MATRIX(b, rule, false, 1, 2, 3), NULL);
    return tn_build_replace(b, tn_plus(b, y, tn_argument(b, 4)));
}

// ---- The float operator that the row's variant names, between conversions

static tenon_status expand_unary(tn_builder *b, const tn_rule *rule) {
    tenon_value *y = tn_build(b, rule->op->variant, dequantized(b, rule, 0));
    tn_build_inherit(b);
    return replace_quantized(b, rule, y, TRIPLE);
}

static tenon_status expand_softmax(tn_builder *b, const tn_rule *rule) {
    int64_t opset;
    TN_TRY(tn_require_count(rule->node, "opset", &opset));
    tenon_value *y = tn_build(b, "Softmax", dequantized(b, rule, 0));
    tn_build_int(b, "axis", tenon_node_int(rule->node, "axis", -1));
    TN_TRY(b->status);
    b->node->opset = opset;
    return replace_quantized(b, rule, y, TRIPLE);
}

static tenon_status expand_binary(tn_builder *b, const tn_rule *rule) {
    tenon_value *y =
        tn_build(b, rule->op->variant, dequantized(b, rule, 0), dequantized(b, rule, TRIPLE));
    return replace_quantized(b, rule, y, 2 * (size_t)TRIPLE);
}

static tenon_status expand_where(tn_builder *b, const tn_rule *rule) {
    tenon_value *y = tn_build(b, "Where", tn_argument(b, 0), dequantized(b, rule, 1),
                              dequantized(b, rule, 1 + TRIPLE));
    return replace_quantized(b, rule, y, 1 + 2 * TRIPLE);
}

static tenon_status expand_concat(tn_builder *b, const tn_rule *rule) {
    size_t inputs = rule->node->inputs.count, count = inputs / TRIPLE;
    TN_TRY(tn_require_attribute(rule->node, "axis"));
    if (inputs % TRIPLE != 2)
        return tn_invalid("it has %zu inputs, but needs two, and then three for each part", inputs);
    TN_SCOPED tenon_value **parts = tn_new(tenon_value *, count);
    TN_TRY_ALLOC(parts);
    for (size_t i = 0; i < count; i++)
        parts[i] = dequantized(b, rule, 2 + i * TRIPLE);
    return replace_quantized(b, rule,
                             tn_concat(b, tenon_node_int(rule->node, "axis", 0), parts, count), 0);
}

#define CONTRIB(name, least, most, expansion, ...)                                                 \
    { name, least, most, 1, .expand = expansion, .domain = TN_MICROSOFT, __VA_ARGS__ }

const tn_op tn_quantized_ops[] = {
    {"CastLike", 2, 2, 1, .expand = expand_cast_like},
    {"DynamicQuantizeLinear", 1, 1, 3, .expand = expand_dynamic_quantize,
     .dtypes = 1 << TENON_FLOAT32},
    {"QLinearConv", 8, 9, 1, .expand = expand_conv, .attributes = "channels_last:i"},
    {"QLinearMatMul", 8, 8, 1, .expand = expand_matmul},
    CONTRIB("QuantizeLinear", 2, 3, expand_as_standard),
    CONTRIB("DequantizeLinear", 2, 3, expand_as_standard),
    CONTRIB("QLinearConv", 8, 9, expand_conv, .attributes = "channels_last:i"),
    CONTRIB("QGemm", 6, 9, expand_gemm, .attributes = "alpha:f transA:i transB:i"),
    CONTRIB("MatMulIntegerToFloat", 4, 7, expand_matmul_to_float),
    CONTRIB("DynamicQuantizeMatMul", 3, 5, expand_dynamic_matmul, .dtypes = 1 << TENON_FLOAT32),
    CONTRIB("QLinearAdd", 2, 8, expand_binary, .variant = "Add"),
    CONTRIB("QLinearMul", 2, 8, expand_binary, .variant = "Mul"),
    CONTRIB("QLinearSigmoid", 2, 5, expand_unary, .variant = "Sigmoid"),
    CONTRIB("QLinearLeakyRelu", 2, 5, expand_unary, .variant = "LeakyRelu"),
    CONTRIB("QLinearSoftmax", 2, 5, expand_softmax, .attributes = "axis:i opset:i"),
    CONTRIB("QLinearWhere", 9, 9, expand_where),
    CONTRIB("QLinearConcat", 5, TN_VARIADIC, expand_concat, .attributes = "axis:i"),
    CONTRIB("QLinearAveragePool", 2, 5, expand_pool, .variant = "AveragePool",
            .attributes = "channels_last:i"),
    CONTRIB("QLinearGlobalAveragePool", 5, 5, expand_pool, .variant = "GlobalAveragePool",
            .attributes = "channels_last:i"),
    CONTRIB("NhwcMaxPool", 1, 1, expand_nhwc_max_pool),
    {0},
};
