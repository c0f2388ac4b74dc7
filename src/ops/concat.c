// Concat and Split.
#include "ops/indexing.h"

// A tensor as rows that each hold everything from an axis on.
static size_t row_bytes(const tenon_tensor *tensor, int axis) {
    return tn_shape_product(&tensor->shape, axis, tensor->shape.rank) *
           tenon_dtype_size(tensor->dtype);
}

static void copy_rows(char *to, size_t to_stride, const char *from, size_t from_stride,
                      int64_t rows, size_t bytes) {
    for (int64_t row = 0; bytes && row < rows; row++)
        memcpy(to + row * to_stride, from + row * from_stride, bytes);
}

// ---- Concat

// Whether `part` fits what is known of the whole, to which it adds.
static bool append_part(tn_type *whole, const tn_type *part, int axis) {
    if (part->rank != TN_UNKNOWN_RANK && part->rank != whole->rank)
        return false;
    for (int i = 0; i < whole->rank; i++) {
        tn_dim dim = tn_type_dim(part, i);
        if (i != axis && tn_dim_differs(whole->dims[i], dim))
            return false;
        whole->dims[i] =
            i == axis ? tn_dim_add(whole->dims[i], dim) : tn_dim_merge(whole->dims[i], dim);
    }
    return true;
}

static tenon_status infer_concat(const tn_rule *rule) {
    size_t count = rule->node->inputs.count, first = 0;
    tn_type *output = &rule->outputs[0];
    TN_TRY(tn_require_inputs(rule, count));
    TN_TRY(tn_require_attribute(rule->node, "axis"));
    TN_TRY(tn_common_dtype(rule, 0, count, &output->dtype));
    while (first < count && rule->inputs[first].type.rank == TN_UNKNOWN_RANK)
        first++;
    if (first == count)
        return TENON_OK;
    int axis;
    TN_TRY(tn_type_set_rank(output, rule->inputs[first].type.rank));
    TN_TRY(tn_resolve_axis(tenon_node_int(rule->node, "axis", 0), output->rank, &axis));
    output->dims[axis] = tn_dim_of(0);
    for (size_t i = 0; i < count; i++)
        if (!append_part(output, &rule->inputs[i].type, axis))
            return tn_invalid(
                "input %zu is %s but input %zu is %s; they may differ only along axis %d", i,
                tn_type_shape_text(&rule->inputs[i].type).text, first,
                tn_type_shape_text(&rule->inputs[first].type).text, axis);
    return TENON_OK;
}

static tenon_status run_concat(const tn_call *call) {
    tenon_tensor *whole = call->outputs[0];
    int axis = tn_axis_of(call->node, whole->shape.rank, 0);
    int64_t rows = tn_shape_product(&whole->shape, 0, axis);
    char *next = whole->data;
    for (size_t i = 0; i < call->node->inputs.count; i++) {
        size_t bytes = row_bytes(call->inputs[i], axis);
        copy_rows(next, row_bytes(whole, axis), call->inputs[i]->data, bytes, rows, bytes);
        next += bytes;
    }
    return TENON_OK;
}

// ---- Split

// Without a list, the parts are equal, except that the last may be shorter.
static tn_dim part_length(const tn_list *lengths, tn_dim whole, int64_t parts, int64_t index) {
    if (!lengths->known)
        return tn_dim_unknown();
    if (lengths->count)
        return tn_dim_of(tn_list_at(lengths, index));
    tn_dim each = tn_dim_ceil_div(whole, tn_dim_of(parts));
    return index + 1 < parts ? each : tn_dim_sub(whole, tn_dim_mul(each, tn_dim_of(parts - 1)));
}

static tenon_status check_parts(const tenon_node *node, const tn_list *lengths, tn_dim whole) {
    int64_t parts = (int64_t)node->outputs.count,
            declared = tenon_node_int(node, "num_outputs", parts);
    if (declared != parts)
        return tn_invalid("'num_outputs' is %lld, but the node has %lld", (long long)declared,
                          (long long)parts);
    if (!lengths->count) {
        bool uneven = node->opset < 18 && tn_dim_is_number(whole) && whole.size % parts;
        if (uneven || tn_dim_below(part_length(lengths, whole, parts, parts - 1), 0))
            return tn_invalid("cannot split a length of %lld into %lld equal parts",
                              (long long)whole.size, (long long)parts);
        return TENON_OK;
    }
    TN_TRY(tn_check_list_count(lengths, parts));
    tn_integer sum = 0;
    for (int64_t i = 0; lengths->known && i < parts; i++) {
        if (tn_list_at(lengths, i) < 0)
            return tn_invalid("'split' is %s, but none may be negative",
                              tn_list_text(lengths).text);
        sum += tn_list_at(lengths, i);
    }
    if (lengths->known && tn_dim_is_number(whole) && sum != whole.size)
        return tn_invalid("'split' is %s, which does not add up to the axis's length of %lld",
                          tn_list_text(lengths).text, (long long)whole.size);
    return TENON_OK;
}

static tenon_status infer_split(const tn_rule *rule) {
    const tn_type *input = &rule->inputs[0].type;
    int64_t parts = (int64_t)rule->node->outputs.count;
    tn_list lengths;
    int axis;
    TN_TRY(tn_read_list(rule, "split", 1, &lengths));
    TN_TRY(tn_read_axis(rule, 0, &axis));
    tn_dim whole = tn_type_dim(input, axis);
    TN_TRY(check_parts(rule->node, &lengths, whole));
    for (int64_t i = 0; i < parts; i++) {
        rule->outputs[i] = *input;
        rule->outputs[i].dims[axis] = part_length(&lengths, whole, parts, i);
    }
    return TENON_OK;
}

static tenon_status run_split(const tn_call *call) {
    const tenon_tensor *whole = call->inputs[0];
    int axis = tn_axis_of(call->node, whole->shape.rank, 0);
    int64_t parts = (int64_t)call->node->outputs.count,
            rows = tn_shape_product(&whole->shape, 0, axis);
    tn_list lengths = tn_list_of(call->node, "split", tn_given(call->node, call->inputs, 1));
    const char *next = whole->data;
    for (int64_t i = 0; i < parts; i++) {
        size_t bytes = part_length(&lengths, tn_dim_of(whole->shape.dims[axis]), parts, i).size *
                       row_bytes(whole, axis + 1);
        if (call->outputs[i])
            copy_rows(call->outputs[i]->data, bytes, next, row_bytes(whole, axis), rows, bytes);
        next += bytes;
    }
    return TENON_OK;
}

const tn_op tn_concat_ops[] = {
    {"Concat", 1, TN_VARIADIC, 1, infer_concat, run_concat, .attributes = "axis:i"},
    {"Split", 1, 2, TN_VARIADIC, infer_split, run_split, .shape_inputs = 1 << 1,
     .attributes = "axis:i split:I num_outputs:i"},
    {0},
};
