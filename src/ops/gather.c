// Picking elements by index: the Gather family, and ReverseSequence.
#include "ops/indexing.h"

// ---- Gather

static tenon_status infer_gather(const tn_rule *rule) {
    const tn_type *data = &rule->inputs[0].type, *indices = &rule->inputs[1].type;
    tn_type *output = &rule->outputs[0];
    TN_TRY(tn_check_dtype(rule, 1, TN_INDEX_TYPES));
    output->dtype = data->dtype;
    if (data->rank == TN_UNKNOWN_RANK || indices->rank == TN_UNKNOWN_RANK)
        return TENON_OK;
    int axis;
    TN_TRY(tn_read_axis(rule, 0, &axis));
    TN_TRY(tn_type_set_rank(output, data->rank - 1 + indices->rank));
    for (int i = 0; i < output->rank; i++)
        output->dims[i] = i < axis                   ? data->dims[i]
                          : i < axis + indices->rank ? indices->dims[i - axis]
                                                     : data->dims[i - indices->rank + 1];
    return TENON_OK;
}

static tenon_status run_gather(const tn_call *call) {
    const tenon_tensor *data = call->inputs[0], *indices = call->inputs[1];
    const tn_shape *shape = &data->shape;
    int axis = tn_axis_of(call->node, shape->rank, 0);
    int64_t outer = tn_shape_product(shape, 0, axis),
            inner = tn_shape_product(shape, axis + 1, shape->rank);
    size_t bytes = inner * tenon_dtype_size(data->dtype);
    char *next = call->outputs[0]->data;
    for (int64_t row = 0; row < outer; row++) {
        for (int64_t i = 0; i < indices->count; i++, next += bytes) {
            int64_t index;
            TN_TRY(tn_read_index(indices, i, shape, axis, &index));
            memcpy(next, tn_element(data, (row * shape->dims[axis] + index) * inner), bytes);
        }
    }
    return TENON_OK;
}

// ---- GatherElements and GatherND

static void gather_into_output(void *context, int64_t offset, int64_t at, int64_t count) {
    const tn_call *call = context;
    tn_copy_elements(call->outputs[0], at, call->inputs[0], offset, count);
}

static tenon_status infer_gather_elements(const tn_rule *rule) {
    rule->outputs[0] = rule->inputs[1].type;
    rule->outputs[0].dtype = rule->inputs[0].type.dtype;
    return tn_check_element_indices(rule);
}

static tenon_status run_gather_elements(const tn_call *call) {
    return tn_visit_elements(call, gather_into_output, (void *)call);
}

static tenon_status infer_gather_nd(const tn_rule *rule) {
    return tn_infer_slices(rule, tenon_node_int(rule->node, "batch_dims", 0), &rule->outputs[0]);
}

static tenon_status run_gather_nd(const tn_call *call) {
    return tn_visit_slices(call, (int)tenon_node_int(call->node, "batch_dims", 0),
                           gather_into_output, (void *)call);
}

// ---- ReverseSequence

static tenon_status infer_reverse_sequence(const tn_rule *rule) {
    int64_t batch = tenon_node_int(rule->node, "batch_axis", 1),
            time = tenon_node_int(rule->node, "time_axis", 0);
    if ((batch != 0 && batch != 1) || time != 1 - batch)
        return tn_invalid("'batch_axis' is %lld and 'time_axis' %lld, but one must be 0 and the "
                          "other 1",
                          (long long)batch, (long long)time);
    TN_TRY(tn_check_rank(rule, 0, 2, TN_MAX_RANK));
    TN_TRY(tn_check_dtype(rule, 1, TN_INDEX_TYPES));
    TN_TRY(tn_check_vector(rule, 1, tn_type_dim(&rule->inputs[0].type, (int)batch), "sequence"));
    return tn_infer_same(rule);
}

static tenon_status run_reverse_sequence(const tn_call *call) {
    const tenon_tensor *input = call->inputs[0], *lengths = call->inputs[1];
    int time = (int)tenon_node_int(call->node, "time_axis", 0);
    int64_t strides[TN_MAX_RANK], steps = input->shape.dims[time];
    tn_shape_strides(&input->shape, strides);
    for (int64_t i = 0; i < lengths->count; i++) {
        int64_t length = tn_tensor_int(lengths, i), start = i * strides[1 - time];
        if (length < 0 || length > steps)
            return tn_invalid("sequence %lld has the length %lld, which must be from 0 to %lld",
                              (long long)i, (long long)length, (long long)steps);
        for (int64_t t = 0; t < steps; t++)
            tn_copy_elements(call->outputs[0], start + t * strides[time], input,
                             start + (t < length ? length - 1 - t : t) * strides[time], strides[1]);
    }
    return TENON_OK;
}

const tn_op tn_gather_ops[] = {
    {"Gather", 2, 2, 1, infer_gather, run_gather, .attributes = "axis:i"},
    {"GatherElements", 2, 2, 1, infer_gather_elements, run_gather_elements, .attributes = "axis:i"},
    {"GatherND", 2, 2, 1, infer_gather_nd, run_gather_nd, .attributes = "batch_dims:i"},
    {"ReverseSequence", 2, 2, 1, infer_reverse_sequence, run_reverse_sequence,
     .attributes = "batch_axis:i time_axis:i"},
    {0},
};
