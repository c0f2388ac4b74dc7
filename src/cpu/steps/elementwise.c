// Activations, broadcasting arithmetic and logic, and Cast. The result lies in the order of the
// largest operand, so that a layout passes through them unchanged.
#include <math.h>

#include "cpu/steps/steps.h"

static const tn_activation negation = {TN_AFFINE, -1, 1}; // Of a truth that is 0 or 1.

// Which operand's order the result takes: a full one, and one that is computed if there is a
// choice.
static tn_order leading_order(const tn_planner *p, const tn_view *operands, int count) {
    tn_order order = tn_order_row_major(p->output->shape.rank);
    int64_t best = 0;
    for (int i = 0; i < count; i++) {
        bool constant = p->plan->buffers.items[operands[i].buffer].kind == TN_BUFFER_CONSTANT;
        int64_t weight = 2 * tn_view_count(&operands[i]) + !constant;
        tn_view wide = tn_view_broadcast(&operands[i], &p->output->shape);
        if (weight > best)
            order = tn_order_of(&wide);
        best = tn_max(best, weight);
    }
    return order;
}

// The operands are float32 or int64, and the result is converted if the node's is not.
static tenon_status plan_operation(tn_planner *p, tn_arithmetic arithmetic, tn_chain chain,
                                   const tn_view *operands, int count) {
    const tenon_value *value = tn_output(p->node, 0);
    tn_layout layout = {leading_order(p, operands, count), TN_FIT_RUNS};
    tn_view output, result;
    TN_TRY(tn_fuse_chain(p, &value, &chain));
    TN_TRY(tn_plan_write(p, value, layout, &output));
    result = output;
    if (output.dtype != operands[0].dtype)
        TN_TRY(tn_plan_temporary(p, operands[0].dtype, &output.shape, &layout.order, &result));
    TN_TRY(tn_plan_map(p, arithmetic, &chain, &result, operands, count));
    return tn_plan_convert(p, &output, &result);
}

static tenon_status read_as_type(tn_planner *p, size_t input, tenon_dtype dtype, tn_view *view) {
    TN_TRY(tn_plan_read(p, tn_input(p->node, input), view));
    return tn_plan_as_type(p, view, dtype);
}

static tenon_status plan_activation_of(tn_planner *p, size_t input, tn_activation activation) {
    tn_view operand;
    TN_TRY(read_as_type(p, input, TENON_FLOAT32, &operand));
    return plan_operation(p, TN_TAKE, (tn_chain){1, {activation}}, &operand, 1);
}

tenon_status tn_plan_activation(tn_planner *p) {
    tn_activation activation = negation;
    if (tn_node_is(p->node, "Not") || tn_activation_of(p->node, p->inputs, 0, &activation))
        return plan_activation_of(p, 0, activation);
    return tn_plan_reference(p);
}

// Only NaN is not equal to itself.
tenon_status tn_plan_is_nan(tn_planner *p) {
    tn_view x;
    if (p->inputs[0]->dtype != TENON_FLOAT32)
        return tn_plan_reference(p);
    TN_TRY(tn_plan_read(p, tn_input(p->node, 0), &x));
    return plan_operation(p, TN_EQUAL, (tn_chain){1, {negation}}, (tn_view[]){x, x}, 2);
}

typedef struct operation {
    const char *op;
    tn_arithmetic arithmetic;
    bool swapped; // It takes its operands the other way round.
} operation;

static const operation *operation_of(const tenon_node *node) {
    static const operation operations[] = {
        {"Add", TN_ADD},
        {"Sum", TN_ADD},
        {"Sub", TN_SUBTRACT},
        {"Mul", TN_MULTIPLY},
        {"Div", TN_DIVIDE},
        {"Min", TN_MINIMUM},
        {"Max", TN_MAXIMUM},
        {"And", TN_MINIMUM},
        {"Or", TN_MAXIMUM},
        {"PRelu", TN_PRELU},
        {"Equal", TN_EQUAL},
        {"Less", TN_LESS},
        {"Greater", TN_LESS, true},
        {"LessOrEqual", TN_LESS_OR_EQUAL},
        {"GreaterOrEqual", TN_LESS_OR_EQUAL, true},
        {"Where", TN_SELECT},
    };
    const operation *found = operations;
    while (!tn_node_is(node, found->op))
        found++;
    return found;
}

// The type to compute in, which holds every operand exactly; unknown if there is no such kernel.
static tenon_dtype working_type(const tn_planner *p, tn_arithmetic arithmetic) {
    tenon_dtype dtype = p->inputs[p->node->inputs.count - 1]->dtype;
    if (dtype == TENON_FLOAT32 || dtype == TENON_BOOL)
        return TENON_FLOAT32;
    bool integers = tn_can_convert(dtype) && !tn_dtype_is_float(dtype);
    return integers && arithmetic != TN_DIVIDE && arithmetic != TN_PRELU ? TENON_INT64
                                                                         : TENON_DTYPE_UNKNOWN;
}

// Min, Max and Sum take any number of operands. This leaves all but the last in `total`.
static tenon_status plan_leading_operands(tn_planner *p, tn_arithmetic arithmetic, tn_view *total) {
    for (size_t i = 1; i + 1 < p->node->inputs.count; i++) {
        tn_view operands[2] = {*total};
        TN_TRY(read_as_type(p, i, total->dtype, &operands[1]));
        tn_order order = leading_order(p, operands, 2);
        TN_TRY(tn_plan_temporary(p, total->dtype, &p->output->shape, &order, total));
        TN_TRY(tn_plan_map(p, arithmetic, NULL, total, operands, 2));
    }
    return TENON_OK;
}

tenon_status tn_plan_arithmetic(tn_planner *p) {
    size_t count = p->node->inputs.count;
    if (count == 1)
        return tn_plan_reshape(p);
    tn_activation activation;
    for (size_t i = 0; count == 2 && i < 2; i++)
        if (tn_activation_of(p->node, p->inputs, i, &activation))
            return plan_activation_of(p, i, activation);
    const operation *op = operation_of(p->node);
    tenon_dtype dtype = working_type(p, op->arithmetic);
    if (dtype == TENON_DTYPE_UNKNOWN)
        return tn_plan_reference(p);
    tn_view operands[3];
    int used = op->arithmetic == TN_SELECT ? 3 : 2;
    TN_TRY(read_as_type(p, 0, dtype, &operands[op->swapped]));
    TN_TRY(used == 3 ? read_as_type(p, 1, dtype, &operands[1])
                     : plan_leading_operands(p, op->arithmetic, &operands[0]));
    TN_TRY(read_as_type(p, count - 1, dtype, &operands[op->swapped ? 0 : used - 1]));
    return plan_operation(p, op->arithmetic, (tn_chain){0}, operands, used);
}

tenon_status tn_plan_cast(tn_planner *p) {
    tn_view input, output;
    if (p->inputs[0]->dtype == p->output->dtype)
        return tn_plan_reshape(p);
    if (!tn_can_convert(p->inputs[0]->dtype) || !tn_can_convert(p->output->dtype))
        return tn_plan_reference(p);
    TN_TRY(tn_plan_read(p, tn_input(p->node, 0), &input));
    TN_TRY(tn_plan_write(p, tn_output(p->node, 0), (tn_layout){tn_order_of(&input), TN_FIT_RUNS},
                         &output));
    return tn_plan_convert(p, &output, &input);
}

// One that could not be folded into a convolution is a multiply-add by channel.
tenon_status tn_plan_batch_norm(tn_planner *p) {
    if (tn_joins_norms(p, tn_plan_sole_reader(p, tn_output(p->node, 0))))
        return TENON_OK;
    tn_inputs in = p->inputs;
    int rank = in[0]->shape.rank;
    bool known = rank >= 2 && p->node->outputs.count == 1;
    for (int i = 1; i < 5; i++)
        known = known && in[i]->data && in[i]->count == in[0]->shape.dims[1];
    if (!known)
        return tn_plan_reference(p);
    int64_t channels = in[1]->count;
    float *scale = tn_arena_new(&p->plan->arena, float, 2 * channels);
    TN_TRY_ALLOC(scale);
    double epsilon = tenon_node_float(p->node, "epsilon", 1e-5f);
    for (int64_t c = 0; c < channels; c++) {
        double factor = tn_tensor_real(in[1], c) / sqrt(tn_tensor_real(in[4], c) + epsilon);
        scale[c] = (float)factor;
        scale[channels + c] = (float)(tn_tensor_real(in[2], c) - tn_tensor_real(in[3], c) * factor);
    }
    tn_shape by_channel = {rank - 1, {channels}};
    for (int axis = 1; axis < by_channel.rank; axis++)
        by_channel.dims[axis] = 1;
    tn_view operands[3];
    TN_TRY(tn_plan_read(p, tn_input(p->node, 0), &operands[0]));
    TN_TRY(tn_plan_constant(p, TENON_FLOAT32, &by_channel, scale, &operands[1]));
    TN_TRY(tn_plan_constant(p, TENON_FLOAT32, &by_channel, scale + channels, &operands[2]));
    return plan_operation(p, TN_MULTIPLY_ADD, (tn_chain){0}, operands, 3);
}
