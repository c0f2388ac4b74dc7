// BatchNormalization, InstanceNormalization and LayerNormalization.
#include <math.h>

#include "ops/indexing.h"

static double epsilon_of(const tenon_node *node) {
    return tenon_node_float(node, "epsilon", 1e-5f);
}

typedef struct moments {
    double mean, inverse_deviation;
} moments;

// Brings values to mean 0 and variance 1. The variance takes a second pass, since values such as
// 1000 +- 0.01 lose it in one.
static moments standardize(double *values, int64_t count, double epsilon) {
    double sum = 0, squares = 0;
    for (int64_t i = 0; i < count; i++)
        sum += values[i];
    double mean = sum / (double)count;
    for (int64_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    double inverse_deviation = 1 / sqrt(squares / (double)count + epsilon);
    for (int64_t i = 0; i < count; i++)
        values[i] = (values[i] - mean) * inverse_deviation;
    return (moments){mean, inverse_deviation};
}

// ---- BatchNormalization

static tenon_status refuse_training(const tenon_node *node) {
    bool training = tenon_node_int(node, "training_mode", 0);
    for (size_t i = 1; i < node->outputs.count; i++)
        training |= tn_output(node, i) != NULL;
    return training ? tn_unsupported(
                          "training mode is not supported; export the model in evaluation mode")
                    : TENON_OK;
}

// Before opset 9, a node may have statistics for each position as well as for each channel.
static bool is_per_position(const tenon_node *node) {
    return node->opset < 9 && !tenon_node_int(node, "spatial", 1);
}

static tenon_status check_per_position(const tn_rule *rule, size_t index) {
    const tn_type *input = &rule->inputs[0].type, *given = &rule->inputs[index].type;
    if (!tn_dim_differs(tn_type_product(given, 0, given->rank),
                        tn_type_product(input, 1, input->rank)))
        return TENON_OK;
    return tn_invalid("input %zu is %s, but 'spatial' is 0, so it needs a value for each element "
                      "of a sample of %s",
                      index, tn_type_shape_text(given).text, tn_type_shape_text(input).text);
}

static tenon_status infer_batch_norm(const tn_rule *rule) {
    const tn_type *input = &rule->inputs[0].type;
    TN_TRY(refuse_training(rule->node));
    TN_TRY(tn_check_rank(rule, 0, 1, TN_MAX_RANK));
    tn_dim channels = input->rank == 1 ? tn_dim_of(1) : tn_type_dim(input, 1);
    for (size_t i = 1; i < 5; i++) {
        TN_TRY(tn_check_dtype(rule, i, TN_REAL_TYPES));
        TN_TRY(is_per_position(rule->node) ? check_per_position(rule, i)
                                           : tn_check_vector(rule, i, channels, "channel"));
    }
    return tn_infer_same(rule);
}

static tenon_status run_batch_norm(const tn_call *call) {
    tn_inputs in = call->inputs;
    int64_t channels = in[1]->count, planes = in[0]->shape.dims[0] * channels;
    int64_t length = in[0]->count / planes;
    double epsilon = epsilon_of(call->node);
    TN_SCOPED double *values = tn_new_raw(double, length);
    TN_TRY_ALLOC(values);
    for (int64_t plane = 0; plane < planes; plane++) {
        int64_t c = plane % channels;
        double scale = tn_tensor_real(in[1], c) / sqrt(tn_tensor_real(in[4], c) + epsilon);
        double bias = tn_tensor_real(in[2], c), mean = tn_tensor_real(in[3], c);
        tn_load_reals(in[0], plane * length, 1, length, values);
        for (int64_t i = 0; i < length; i++)
            values[i] = (values[i] - mean) * scale + bias;
        tn_store_reals(call->outputs[0], plane * length, 1, length, values);
    }
    return TENON_OK;
}

// ---- InstanceNormalization

static tenon_status infer_instance_norm(const tn_rule *rule) {
    const tn_type *input = &rule->inputs[0].type;
    TN_TRY(tn_check_rank(rule, 0, 3, TN_MAX_RANK));
    TN_TRY(tn_check_vector(rule, 1, tn_type_dim(input, 1), "channel"));
    TN_TRY(tn_check_vector(rule, 2, tn_type_dim(input, 1), "channel"));
    rule->outputs[0] = *input;
    return tn_common_dtype(rule, 0, 3, &rule->outputs[0].dtype);
}

static tenon_status run_instance_norm(const tn_call *call) {
    tn_inputs in = call->inputs;
    int64_t planes = tn_shape_product(&in[0]->shape, 0, 2), length = in[0]->count / planes;
    TN_SCOPED double *values = tn_new_raw(double, length);
    TN_TRY_ALLOC(values);
    for (int64_t plane = 0; plane < planes; plane++) {
        int64_t c = plane % in[1]->count;
        double scale = tn_tensor_real(in[1], c), bias = tn_tensor_real(in[2], c);
        tn_load_reals(in[0], plane * length, 1, length, values);
        standardize(values, length, epsilon_of(call->node));
        for (int64_t i = 0; i < length; i++)
            values[i] = values[i] * scale + bias;
        tn_store_reals(call->outputs[0], plane * length, 1, length, values);
    }
    return TENON_OK;
}

// ---- LayerNormalization

static tenon_status infer_layer_norm(const tn_rule *rule) {
    tn_type *output = &rule->outputs[0];
    *output = rule->inputs[0].type;
    TN_TRY(tn_common_dtype(rule, 0, 3, &output->dtype));
    TN_TRY(tn_check_broadcasts_to(rule, 1, output));
    TN_TRY(tn_check_broadcasts_to(rule, 2, output));
    int64_t stash = tenon_node_int(rule->node, "stash_type", TENON_FLOAT32);
    if (stash < 0 || stash > TENON_BFLOAT16 || !tn_dtype_is_float((tenon_dtype)stash))
        return tn_invalid("'stash_type' is %lld, which is not a floating-point type",
                          (long long)stash);
    tn_type statistics = *output;
    statistics.dtype = (tenon_dtype)stash;
    int first;
    TN_TRY(tn_read_axis(rule, -1, &first));
    for (int axis = first; axis < statistics.rank; axis++)
        statistics.dims[axis] = tn_dim_of(1);
    tn_set_optional_output(rule, 1, &statistics);
    tn_set_optional_output(rule, 2, &statistics);
    return TENON_OK;
}

static void scale_and_shift(const tn_call *call, double *values) {
    const tenon_tensor *scale = call->inputs[1], *bias = tn_given(call->node, call->inputs, 2);
    const tn_shape *shape = &call->inputs[0]->shape;
    const tn_shape *shapes[] = {shape, &scale->shape, bias ? &bias->shape : NULL};
    tn_walk walk = tn_broadcast_walk(shape, shapes, bias ? 3 : 2);
    double scales[TN_CHUNK], biases[TN_CHUNK] = {0};
    for (tn_stretch s = tn_stretches(&walk, TN_CHUNK); tn_stretch_next(&s);) {
        tn_load_reals(scale, s.offsets[1], s.strides[1], s.length, scales);
        if (bias)
            tn_load_reals(bias, s.offsets[2], s.strides[2], s.length, biases);
        for (int64_t i = 0; i < s.length; i++)
            values[s.offsets[0] + i] = values[s.offsets[0] + i] * scales[i] + biases[i];
    }
}

static void store_statistic(const tn_call *call, size_t output, int64_t row, double value) {
    if (tn_output(call->node, output) && call->outputs[output])
        tn_tensor_set_real(call->outputs[output], row, value);
}

static tenon_status run_layer_norm(const tn_call *call) {
    const tenon_tensor *input = call->inputs[0];
    int rank = input->shape.rank, first = tn_axis_of(call->node, rank, -1);
    int64_t rows = tn_shape_product(&input->shape, 0, first),
            length = tn_shape_product(&input->shape, first, rank);
    TN_SCOPED double *values = tn_widen(input);
    TN_TRY_ALLOC(values);
    for (int64_t row = 0; row < rows; row++) {
        moments found = standardize(values + row * length, length, epsilon_of(call->node));
        store_statistic(call, 1, row, found.mean);
        store_statistic(call, 2, row, found.inverse_deviation);
    }
    scale_and_shift(call, values);
    tn_store_reals(call->outputs[0], 0, 1, input->count, values);
    return TENON_OK;
}

// A multiply-add for each element; and where the statistics are not given, four operations more.
static double normalize_flops(const tenon_node *node, tn_inputs inputs,
                              const tenon_tensor *output) {
    (void)inputs;
    return (tn_node_is(node, "BatchNormalization") ? 2 : 6) * (double)output->count;
}

const tn_op tn_normalize_ops[] = {
    {"BatchNormalization", 5, 5, 5, infer_batch_norm, run_batch_norm, .dtypes = TN_REAL_TYPES,
     .attributes = "epsilon:f spatial:i training_mode:i", .flops = normalize_flops},
    {"InstanceNormalization", 3, 3, 1, infer_instance_norm, run_instance_norm,
     .dtypes = TN_REAL_TYPES, .attributes = "epsilon:f", .flops = normalize_flops},
    {"LayerNormalization", 2, 3, 3, infer_layer_norm, run_layer_norm, .dtypes = TN_REAL_TYPES,
     .attributes = "axis:i epsilon:f stash_type:i", .flops = normalize_flops},
    {0},
};
