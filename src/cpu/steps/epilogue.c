// Letting a step do the work of the nodes after it, as it stores its results.
//
// This happens while planning, and not while lowering, because only then is it known whether an Add
// broadcasts, and whether its other operand is ready.
#include <math.h>

#include "cpu/steps/steps.h"

// With the defaults of the attributes that give alpha and beta.
static const struct {
    const char *op;
    tn_activation activation;
    const char *alpha, *beta;
} activations[] = {
    {"Relu", {TN_CLAMP, 0, INFINITY}},
    {"LeakyRelu", {TN_LEAKY, 0.01f}, "alpha"},
    {"Sigmoid", {TN_SIGMOID}},
    {"Swish", {TN_SWISH, 1}, "alpha"},
    {"HardSigmoid", {TN_HARD_SIGMOID, 0.2f, 0.5f}, "alpha", "beta"},
    {"HardSwish", {TN_HARD_SWISH}},
    {"Gelu", {TN_GELU}},
    {"Tanh", {TN_TANH}},
    {"Erf", {TN_ERF}},
    {"Softplus", {TN_SOFTPLUS}},
    {"Mish", {TN_MISH}},
    {"Elu", {TN_ELU, 1, 1}, "alpha"},
    {"Selu", {TN_ELU, 1.67326319f, 1.05070102f}, "alpha", "gamma"},
    {"Exp", {TN_EXP}},
    {"Log", {TN_LOG}},
    {"Sqrt", {TN_SQRT}},
    {"Abs", {TN_ABS}},
    {"Neg", {TN_AFFINE, -1, -0.0f}},
    {"Reciprocal", {TN_RECIPROCAL}},
    {"Round", {TN_ROUND}},
    {"Floor", {TN_FLOOR}},
    {"Ceil", {TN_CEIL}},
};

static bool listed_activation(const tenon_node *node, tn_activation *activation) {
    for (size_t i = 0; i < TN_COUNT_OF(activations); i++) {
        if (!tn_node_is(node, activations[i].op))
            continue;
        *activation = activations[i].activation;
        if (activations[i].alpha)
            activation->alpha = tenon_node_float(node, activations[i].alpha, activation->alpha);
        if (activations[i].beta)
            activation->beta = tenon_node_float(node, activations[i].beta, activation->beta);
        if (activation->kind == TN_GELU &&
            tn_equal(tenon_node_string(node, "approximate", ""), "tanh"))
            activation->kind = TN_GELU_TANH;
        return true;
    }
    return false;
}

static bool clip_activation(const tenon_node *node, tn_inputs inputs, tn_activation *activation) {
    for (size_t i = 1; i < node->inputs.count; i++)
        if (inputs[i] && !inputs[i]->data)
            return false;
    double low, high;
    tn_clip_bounds(node, inputs, &low, &high);
    *activation = (tn_activation){TN_CLAMP, (float)low, (float)high};
    return true;
}

// Each of these rounds exactly as the operator does, apart from Pow.
static bool arithmetic_activation(const tenon_node *node, float n, bool number_first,
                                  tn_activation *activation) {
    if (tn_node_is(node, "Add"))
        *activation = (tn_activation){TN_AFFINE, 1, n};
    else if (tn_node_is(node, "Sub"))
        *activation = (tn_activation){TN_AFFINE, number_first ? -1 : 1, number_first ? n : -n};
    else if (tn_node_is(node, "Mul"))
        *activation = (tn_activation){TN_AFFINE, n, -0.0f};
    else if (tn_node_is(node, "Div") && !number_first)
        *activation = (tn_activation){TN_OVER, n};
    else if (tn_node_is(node, "Pow") && !number_first && n != 0 && isfinite(n))
        *activation = (tn_activation){n == 0.5f ? TN_SQRT : TN_POWER, n};
    else
        return false;
    return true;
}

bool tn_activation_of(const tenon_node *node, tn_inputs inputs, size_t operand,
                      tn_activation *activation) {
    if (inputs[operand]->dtype != TENON_FLOAT32)
        return false;
    if (tn_node_is(node, "Clip"))
        return operand == 0 && clip_activation(node, inputs, activation);
    if (node->inputs.count != 2)
        return listed_activation(node, activation);
    const tenon_tensor *number = inputs[1 - operand];
    return number && number->data && number->count == 1 &&
           number->shape.rank <= inputs[operand]->shape.rank &&
           arithmetic_activation(node, (float)tn_tensor_real(number, 0), operand == 1, activation);
}

static void take_over(tn_planner *p, const tenon_value **result) {
    tn_fact_of(p, *result)->fused = true;
    *result = tn_output(tn_plan_sole_reader(p, *result), 0);
}

// Leaves `activation` alone if none follows.
static tenon_status fuse_next(tn_planner *p, const tenon_value **result,
                              tn_activation *activation) {
    const tenon_node *reader = tn_plan_sole_reader(p, *result);
    const tenon_tensor **inputs;
    if (!reader)
        return TENON_OK;
    TN_TRY(tn_plan_headers(p, reader, &inputs));
    if (tn_activation_of(reader, inputs, (*result)->uses->index, activation))
        take_over(p, result);
    return TENON_OK;
}

tenon_status tn_fuse_activation(tn_planner *p, tn_fusion *fusion) {
    return fuse_next(p, &fusion->result, &fusion->activation);
}

tenon_status tn_fuse_chain(tn_planner *p, const tenon_value **result, tn_chain *chain) {
    for (; chain->count < (int)TN_COUNT_OF(chain->links); chain->count++) {
        const tenon_value *before = *result;
        TN_TRY(fuse_next(p, result, &chain->links[chain->count]));
        if (*result == before)
            break;
    }
    return TENON_OK;
}

// What the result's only reader adds to it, if that is ready and leaves the shape as it is.
static const tn_fact *addend_of(const tn_planner *p, const tn_fusion *fusion) {
    const tenon_node *add = tn_plan_sole_reader(p, fusion->result);
    if (!(tn_node_is(add, "Add") || tn_node_is(add, "Sum")) || add->inputs.count != 2)
        return NULL;
    const tn_fact *other = tn_fact_of(p, tn_input(add, tn_input(add, 0) == fusion->result));
    bool same_shape = tn_shape_equal(&tn_fact_of(p, tn_output(add, 0))->header.shape,
                                     &tn_fact_of(p, fusion->result)->header.shape);
    return other->ready && same_shape ? other : NULL;
}

static tenon_status fuse_bias(tn_planner *p, int axis, tn_fusion *fusion) {
    const tn_fact *addend = addend_of(p, fusion);
    if (!addend || fusion->bias.buffer)
        return TENON_OK;
    const tn_shape *shape = &tn_fact_of(p, fusion->result)->header.shape,
                   *own = &addend->header.shape;
    int own_axis = axis - (shape->rank - own->rank);
    if (own_axis < 0 || own->dims[own_axis] != shape->dims[axis] ||
        addend->header.count != shape->dims[axis])
        return TENON_OK;
    take_over(p, &fusion->result);
    return tn_plan_read_as(p, addend->value, tn_row_major(own->rank), &fusion->bias);
}

static tenon_status fuse_residual(tn_planner *p, int axis, tn_fusion *fusion) {
    const tn_fact *addend = addend_of(p, fusion);
    if (!addend || fusion->residual.buffer ||
        !tn_shape_equal(&addend->header.shape, &tn_fact_of(p, fusion->result)->header.shape))
        return TENON_OK;
    fusion->residual_last = fusion->activation.kind != TN_LINEAR;
    take_over(p, &fusion->result);
    return tn_plan_read_as(p, addend->value, tn_rows_along(addend->header.shape.rank, axis),
                           &fusion->residual);
}

tenon_status tn_fuse_epilogue(tn_planner *p, int axis, tn_fusion *fusion) {
    TN_TRY(fuse_bias(p, axis, fusion));
    TN_TRY(fuse_residual(p, axis, fusion));
    TN_TRY(tn_fuse_activation(p, fusion));
    TN_TRY(fuse_residual(p, axis, fusion));
    return tn_plan_write(p, fusion->result, tn_rows_along(p->output->shape.rank, axis),
                         &fusion->output);
}

tn_sink tn_plan_sink(tn_planner *p, const tn_fusion *fusion, int axis) {
    tn_sink sink = {tn_plan_ref(p, &fusion->output), tn_plan_ref(p, &fusion->bias),
                    tn_plan_ref(p, &fusion->residual), tn_plan_ref(p, &fusion->selection),
                    tn_view_row_stride(&fusion->output, axis)};
    sink.epilogue.activation = fusion->activation;
    sink.epilogue.residual_last = fusion->residual_last;
    if (fusion->residual.buffer)
        sink.epilogue.residual_stride = tn_view_row_stride(&fusion->residual, axis);
    return sink;
}

tn_epilogue tn_sink_epilogue(const tn_frame *frame, const tn_sink *sink, int64_t row,
                             int64_t column) {
    tn_epilogue epilogue = sink->epilogue;
    const float *bias = tn_at(frame, sink->bias), *residual = tn_at(frame, sink->residual);
    epilogue.bias = bias ? bias + column : NULL;
    epilogue.residual = residual ? residual + row * epilogue.residual_stride + column : NULL;
    return epilogue;
}
