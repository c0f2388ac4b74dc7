// Operators that make a tensor from attributes, shapes or scalars.
#include <math.h>

#include "onnx/schema.h"
#include "ops/constant.h"
#include "ops/kernel.h"

// ---- Constant

// A header over the value of an attribute. False if the attribute does not hold one.
static bool as_tensor(const tn_attribute *attribute, tenon_tensor *header) {
    tn_attribute_kind kind = attribute->kind;
    bool single = kind == TN_FLOAT || kind == TN_INT || kind == TN_STRING;
    if (strncmp(attribute->name, "value", strlen("value")) != 0 || attribute->reference)
        return false;
    *header = (tenon_tensor){.shape = {!single, {(int64_t)attribute->count}},
                             .data = (void *)attribute->items};
    switch (kind) {
    case TN_FLOAT:
    case TN_FLOATS: header->dtype = TENON_FLOAT32; break;
    case TN_INT:
    case TN_INTS: header->dtype = TENON_INT64; break;
    case TN_STRING:
    case TN_STRINGS: header->dtype = (tenon_dtype)TN_DTYPE_STRING; break;
    default: return false;
    }
    return !single || attribute->count;
}

const tenon_tensor *tn_constant_value(const tenon_node *node, tenon_tensor *header) {
    const tenon_tensor *value = tenon_node_tensor(node, "value");
    for (size_t i = 0; !value && i < node->attributes.count; i++)
        if (as_tensor(&node->attributes.items[i], header))
            value = header;
    return value;
}

static tenon_status find_constant(const tenon_node *node, tenon_tensor *header,
                                  const tenon_tensor **value) {
    *value = tn_constant_value(node, header);
    if (*value)
        return TENON_OK;
    return tenon_node_has(node, "sparse_value")
               ? tn_unsupported("sparse constants are not supported")
               : tn_invalid("the attribute 'value' is missing");
}

static tenon_status infer_constant(const tn_rule *rule) {
    tenon_tensor header;
    const tenon_tensor *value;
    TN_TRY(find_constant(rule->node, &header, &value));
    rule->outputs[0] = tn_type_of(value);
    return TENON_OK;
}

static tenon_status run_constant(const tn_call *call) {
    tenon_tensor header;
    const tenon_tensor *value;
    TN_TRY(find_constant(call->node, &header, &value));
    tn_copy(call->outputs[0]->data, value->data, call->outputs[0]->bytes);
    return TENON_OK;
}

// ---- ConstantOfShape

static tenon_status infer_constant_of_shape(const tn_rule *rule) {
    const tenon_tensor *value = tenon_node_tensor(rule->node, "value");
    if (value && value->count != 1)
        return tn_invalid("'value' is %s, but must be a single value",
                          tn_shape_text(&value->shape).text);
    rule->outputs[0].dtype = value ? value->dtype : TENON_FLOAT32;
    return tn_shape_from_input(rule, 0, &rule->outputs[0]);
}

static tenon_status run_constant_of_shape(const tn_call *call) {
    const tenon_tensor *value = tenon_node_tensor(call->node, "value");
    tenon_tensor *output = call->outputs[0];
    tn_copy_strided(output->data, value ? value->data : &(float){0}, 0, output->count,
                    tenon_dtype_size(output->dtype));
    return TENON_OK;
}

// ---- Shape and Size

static int shape_bound(const tenon_node *node, const char *name, int rank, int fallback) {
    int64_t axis = tenon_node_int(node, name, fallback);
    return (int)tn_clamp(axis < 0 ? axis + rank : axis, 0, rank);
}

static tenon_status infer_shape(const tn_rule *rule) {
    int rank = rule->inputs[0].type.rank;
    rule->outputs[0] = (tn_type){TENON_INT64, 1, {tn_dim_unknown()}};
    if (rank != TN_UNKNOWN_RANK)
        rule->outputs[0].dims[0] = tn_dim_of(tn_max(shape_bound(rule->node, "end", rank, rank) -
                                                        shape_bound(rule->node, "start", rank, 0),
                                                    0));
    return TENON_OK;
}

static tenon_status run_shape(const tn_call *call) {
    const tn_shape *shape = &call->inputs[0]->shape;
    tn_copy(call->outputs[0]->data, shape->dims + shape_bound(call->node, "start", shape->rank, 0),
            call->outputs[0]->bytes);
    return TENON_OK;
}

static tenon_status infer_size(const tn_rule *rule) {
    rule->outputs[0] = (tn_type){TENON_INT64, 0};
    return TENON_OK;
}

static tenon_status run_size(const tn_call *call) {
    tn_tensor_set_int(call->outputs[0], 0, call->inputs[0]->count);
    return TENON_OK;
}

// ---- Range

// May be negative, or NaN. It is exact for every length that a tensor can have.
static double range_length(const tenon_tensor *start, const tenon_tensor *limit,
                           const tenon_tensor *delta) {
    if (tn_dtype_is_float(start->dtype)) {
        double distance = tn_tensor_real(limit, 0) - tn_tensor_real(start, 0);
        return ceil((start->dtype == TENON_FLOAT64 ? distance : (float)distance) /
                    tn_tensor_real(delta, 0));
    }
    tn_integer distance = tn_load_integer(limit, 0) - tn_load_integer(start, 0),
               step = tn_load_integer(delta, 0);
    tn_integer length = (distance + step - (step > 0 ? 1 : -1)) / step;
    return (double)length;
}

static tenon_status infer_range(const tn_rule *rule) {
    const tn_operand *in = rule->inputs;
    tn_type *output = &rule->outputs[0];
    TN_TRY(tn_common_dtype(rule, 0, 3, &output->dtype));
    TN_TRY(tn_type_set_rank(output, 1));
    for (size_t i = 0; i < 3; i++)
        TN_TRY(tn_check_scalar(rule, i));
    if (in[2].contents && tn_tensor_real(in[2].contents, 0) == 0)
        return tn_invalid("the step is 0, so the range would never end");
    if (!in[0].contents || !in[1].contents || !in[2].contents)
        return TENON_OK;
    double length = range_length(in[0].contents, in[1].contents, in[2].contents);
    if (isnan(length))
        return tn_invalid("the length of the range is not a number");
    double bytes = length * (double)tenon_dtype_size(output->dtype);
    if (length > 0x1p53) // Any less is refused only if the tensor is made.
        TN_TRY(tn_check_limit(TENON_LIMIT_TENSOR_BYTES,
                              bytes < 0x1p64 ? (uint64_t)bytes : UINT64_MAX, "bytes"));
    output->dims[0] = tn_dim_of((int64_t)fmax(length, 0));
    return TENON_OK;
}

static tenon_status run_range(const tn_call *call) {
    const tenon_tensor *start = call->inputs[0], *delta = call->inputs[2];
    tenon_tensor *output = call->outputs[0];
    for (int64_t i = 0; i < output->count; i++) {
        if (tn_dtype_is_float(output->dtype))
            tn_tensor_set_real(output, i,
                               tn_tensor_real(start, 0) + (double)i * tn_tensor_real(delta, 0));
        else
            tn_store_integer(output, i, tn_load_integer(start, 0) + i * tn_load_integer(delta, 0));
    }
    return TENON_OK;
}

const tn_op tn_constant_ops[] = {
    {"Constant", 0, 0, 1, infer_constant, run_constant,
     .attributes = "value:t value_float:f value_floats:F value_int:i value_ints:I"},
    {"ConstantOfShape", 1, 1, 1, infer_constant_of_shape, run_constant_of_shape,
     .shape_inputs = 1 << 0, .attributes = "value:t"},
    {"Shape", 1, 1, 1, infer_shape, run_shape, .flags = TN_OP_SHAPE_ONLY,
     .attributes = "start:i end:i"},
    {"Size", 1, 1, 1, infer_size, run_size, .flags = TN_OP_SHAPE_ONLY},
    {"Range", 3, 3, 1, infer_range, run_range, .shape_inputs = 1 << 0 | 1 << 1 | 1 << 2,
     .dtypes = TN_REAL_TYPES | TN_SIGNED_TYPES},
    {0},
};
