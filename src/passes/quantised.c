// Computing quantised models in float32.
//
// A quantised tensor becomes floats that hold whole numbers, with a Cast to its own type for any
// reader that needs that. Quantising and dequantising are then plain arithmetic with the same
// results, and the integer products, once they are cast to float, are Conv and MatMul.
#include "ops/composite/expand.h"
#include "ops/op.h"
#include "passes/passes.h"

static const char PASS[] = "quantised-as-float";

// Unlike tn_cast, always a new node: floats_behind looks for it.
static tenon_value *cast(tn_builder *b, tenon_value *value, tenon_dtype dtype) {
    tenon_value *result = tn_build(b, "Cast", value);
    tn_build_int(b, "to", dtype);
    return result;
}

// The floats that an integer tensor was cast from here, or NULL.
static tenon_value *floats_behind(const tenon_value *value) {
    const tenon_node *producer = value ? value->producer : NULL;
    bool ours = tn_node_is(producer, "Cast") && producer->origin.pass == PASS;
    return ours && !tn_dtype_is_float(value->type.dtype) ? tn_input(producer, 0) : NULL;
}

static tenon_value *as_floats(tn_builder *b, tenon_value *value) {
    return floats_behind(value) ? floats_behind(value) : cast(b, value, TENON_FLOAT32);
}

static bool is_single(const tenon_value *value) {
    return !value || value->type.rank == 0 ||
           (value->type.rank == 1 && tn_dim_is(value->type.dims[0], 1));
}

// A scale or a zero point, shaped to broadcast along the axis that has `trailing` axes after it.
static tenon_value *along_axis(tn_builder *b, tenon_value *parameter, int trailing) {
    int64_t rank = is_single(parameter) ? 0 : 1 + trailing;
    tenon_value *floats = as_floats(b, parameter);
    if (parameter->type.rank == rank)
        return floats;
    tenon_value *shape = tn_build_constant(b, TENON_INT64, &(tn_shape){1, {rank}});
    for (int64_t i = 0; shape && i < rank; i++)
        tn_tensor_set_int(shape->constant, i, i ? 1 : -1);
    return tn_build(b, "Reshape", floats, shape);
}

static tenon_value *centred(tn_builder *b, tenon_value *value, tenon_value *zero_point,
                            int trailing) {
    tenon_value *floats = as_floats(b, value);
    return zero_point ? tn_build(b, "Sub", floats, along_axis(b, zero_point, trailing)) : floats;
}

// ---- QuantizeLinear and DequantizeLinear

// The axes after the one that the scale varies along; -1 for a form that is left as it is.
static int trailing_axes(const tenon_node *node, const tenon_value *real) {
    const tenon_value *scale = tn_input(node, 1);
    int64_t rank = tn_input(node, 0)->type.rank, axis = tenon_node_int(node, "axis", 1);
    if (!scale || scale->type.dtype != TENON_FLOAT32 || real->type.dtype != TENON_FLOAT32 ||
        tenon_node_int(node, "block_size", 0) ||
        tenon_node_int(node, "precision", TENON_FLOAT32) > TENON_FLOAT32)
        return -1;
    if (is_single(scale) && is_single(tn_input(node, 2)))
        return 0;
    bool known = scale->type.rank == 1 && axis >= -rank && axis < rank;
    return known ? (int)(axis < 0 ? -1 - axis : rank - 1 - axis) : -1;
}

static bool is_short_integer(tenon_dtype dtype) {
    return dtype == TENON_UINT8 || dtype == TENON_INT8 || dtype == TENON_UINT16 ||
           dtype == TENON_INT16;
}

static tenon_value *saturate(tn_builder *b, tenon_value *floats, tenon_dtype dtype) {
    double levels = tenon_dtype_size(dtype) == 1 ? 256 : 65536;
    double lowest = dtype == TENON_INT8 || dtype == TENON_INT16 ? -levels / 2 : 0;
    tenon_value *low = tn_scalar(b, TENON_FLOAT32, lowest);
    tenon_value *high = tn_scalar(b, TENON_FLOAT32, lowest + levels - 1);
    return cast(b, tn_build(b, "Clip", floats, low, high), dtype);
}

static tenon_value *quantise(tn_builder *b, const tenon_node *node) {
    tenon_dtype dtype = tn_output(node, 0)->type.dtype;
    int trailing = trailing_axes(node, tn_input(node, 0));
    if (trailing < 0 || !is_short_integer(dtype))
        return NULL;
    tenon_value *x =
        tn_build(b, "Div", tn_input(node, 0), along_axis(b, tn_input(node, 1), trailing));
    x = tn_build(b, "Round", x);
    if (tn_input(node, 2))
        x = tn_build(b, "Add", x, along_axis(b, tn_input(node, 2), trailing));
    return saturate(b, x, dtype);
}

static tenon_value *dequantise(tn_builder *b, const tenon_node *node) {
    int trailing = trailing_axes(node, tn_output(node, 0));
    if (trailing < 0 || !is_short_integer(tn_input(node, 0)->type.dtype))
        return NULL;
    tenon_value *x = centred(b, tn_input(node, 0), tn_input(node, 2), trailing);
    return tn_build(b, "Mul", x, along_axis(b, tn_input(node, 1), trailing));
}

// ---- Operators on the integers

static tenon_value *with_attributes_of(tn_builder *b, tenon_value *result,
                                       const tenon_node *source) {
    for (size_t i = 0; b->status == TENON_OK && i < source->attributes.count; i++)
        b->status = tn_node_set_attribute(b->node, &source->attributes.items[i]);
    return result;
}

// Sums in float32 are not exact, so a product is replaced only where it is cast to float32 anyway.
static tenon_value *float_product(tn_builder *b, const tenon_node *cast_node) {
    const tenon_node *product = tn_input(cast_node, 0)->producer;
    bool convolves = tn_node_is(product, "ConvInteger");
    if (tn_output(cast_node, 0)->type.dtype != TENON_FLOAT32 ||
        !(convolves || tn_node_is(product, "MatMulInteger")))
        return NULL;
    tenon_value *weights = tn_input(product, 1), *weight_zero = tn_input(product, 3);
    if (!tn_input(product, 0) || !weights || weights->type.rank < 2 ||
        !is_single(tn_input(product, 2)) ||
        !(is_single(weight_zero) || weight_zero->type.rank == 1))
        return NULL;
    tenon_value *x = centred(b, tn_input(product, 0), tn_input(product, 2), 0);
    tenon_value *w = centred(b, weights, weight_zero, convolves ? weights->type.rank - 1 : 0);
    tenon_value *result =
        with_attributes_of(b, tn_build(b, convolves ? "Conv" : "MatMul", x, w), product);
    if (b->status == TENON_OK) {
        b->node->name = product->name;
        b->status = tn_node_absorb(b->node, product, PASS);
    }
    return result;
}

// A window that lies wholly in the padding gives the lowest float, so the result is saturated.
static tenon_value *float_pool(tn_builder *b, const tenon_node *node) {
    tenon_value *floats = floats_behind(tn_input(node, 0));
    if (!floats || node->outputs.count != 1)
        return NULL;
    return saturate(b, with_attributes_of(b, tn_build(b, "MaxPool", floats), node),
                    tn_output(node, 0)->type.dtype);
}

static tenon_value *rewrite(tn_builder *b, const tenon_node *node) {
    if (tn_node_is(node, "QuantizeLinear"))
        return quantise(b, node);
    if (tn_node_is(node, "DequantizeLinear"))
        return dequantise(b, node);
    if (tn_node_is(node, "MaxPool"))
        return float_pool(b, node);
    return tn_node_is(node, "Cast") ? float_product(b, node) : NULL;
}

static tenon_status rewrite_graph(void *context, tenon_graph *graph) {
    (void)context;
    TN_EACH_NODE (node, graph) {
        tn_builder builder = {.target = node, .pass = PASS, .opset = TN_NEWEST_OPSET};
        tenon_value *result =
            tn_input(node, 0) && tn_output(node, 0) ? rewrite(&builder, node) : NULL;
        TN_TRY(result ? tn_build_replace(&builder, result) : builder.status);
    }
    return TENON_OK;
}

tenon_status tn_compute_quantised_in_float(tenon_model *model) {
    return tn_graph_visit(model->graph, rewrite_graph, NULL);
}
