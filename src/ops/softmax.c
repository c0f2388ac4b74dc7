// Softmax and LogSoftmax.
#include <math.h>

#include "ops/indexing.h"

static tenon_status infer_softmax(const tn_rule *rule) {
    int axis;
    TN_TRY(tn_read_axis(rule, rule->node->opset < 13 ? 1 : -1, &axis));
    return tn_infer_same(rule);
}

static void normalize(double *values, int64_t count, bool logarithm) {
    double largest = -INFINITY, sum = 0;
    for (int64_t i = 0; i < count; i++)
        largest = tn_larger(largest, values[i]);
    for (int64_t i = 0; i < count; i++) {
        double shifted = values[i] - largest, power = exp(shifted);
        values[i] = logarithm ? shifted : power;
        sum += power;
    }
    double log_sum = log(sum);
    for (int64_t i = 0; i < count; i++)
        values[i] = logarithm ? values[i] - log_sum : values[i] / sum;
}

static tenon_status run_softmax(const tn_call *call) {
    const tenon_tensor *input = call->inputs[0];
    unsigned axes = tn_reduced_axes(call->node, call->inputs); // They are adjacent.
    int first = __builtin_ctz(axes), end = first + __builtin_popcount(axes);
    tn_lines lines = tn_lines_of(&input->shape, first, end);
    bool logarithm = tn_node_is(call->node, "LogSoftmax");
    TN_SCOPED double *values = tn_new_raw(double, lines.length);
    TN_TRY_ALLOC(values);
    for (int64_t line = 0; line < lines.count; line++) {
        int64_t offset = tn_line_start(&lines, line);
        tn_load_reals(input, offset, lines.stride, lines.length, values);
        normalize(values, lines.length, logarithm);
        tn_store_reals(call->outputs[0], offset, lines.stride, lines.length, values);
    }
    return TENON_OK;
}

// For each element: the maximum, the shift, the exponential, the sum and the division.
static double softmax_flops(const tenon_node *node, tn_inputs inputs, const tenon_tensor *output) {
    return 5 * tn_flops_per_output(node, inputs, output);
}

const tn_op tn_softmax_ops[] = {
    {"Softmax", 1, 1, 1, infer_softmax, run_softmax, .dtypes = TN_REAL_TYPES,
     .attributes = "axis:i", .flops = softmax_flops},
    {"LogSoftmax", 1, 1, 1, infer_softmax, run_softmax, .dtypes = TN_REAL_TYPES,
     .attributes = "axis:i", .flops = softmax_flops},
    {0},
};
