#include "cpu/cuts.h"

#include "cpu/steps/steps.h"

static bool cut_broadcast(tn_cut *c) {
    for (size_t i = 0; i < c->node->inputs.count; i++) {
        int axis = c->inputs[i] ? c->axis - (c->output->rank - c->inputs[i]->shape.rank) : -1;
        c->axes[i] = axis >= 0 && c->inputs[i]->shape.dims[axis] > 1 ? axis : TN_WHOLE;
    }
    return true;
}

static bool cut_product(tn_cut *c) {
    int rank = c->output->rank;
    if (c->inputs[0]->shape.rank < 2 || c->inputs[1]->shape.rank < 2 || c->axis == rank - 1)
        return false;
    if (c->axis < rank - 2)
        return cut_broadcast(c) && (c->axes[1] != TN_WHOLE || tn_constant_input(c->node, 1));
    c->axes[0] = c->inputs[0]->shape.rank - 2;
    return c->inputs[1]->shape.rank == 2 && tn_constant_input(c->node, 1);
}

static bool cut_convolution(tn_cut *c) {
    tn_window window = tn_window_of(c->node, c->inputs);
    bool pointwise = c->axis != 1 && tn_constant_input(c->node, 1);
    for (const tn_window_axis *a = window.axes; a < window.axes + window.rank; a++)
        pointwise &= a->kernel == 1 && a->stride == 1 && a->output == a->input;
    c->axes[0] = c->axis;
    return pointwise;
}

static bool cut_reduction(tn_cut *c) {
    unsigned reduced = tn_reduced_axes(c->node, c->inputs);
    int rank = c->inputs[0]->shape.rank;
    for (int axis = 0, kept = 0; axis < rank; axis++)
        if (!(reduced >> axis & 1) && (c->output->rank == rank ? axis : kept++) == c->axis)
            c->axes[0] = axis;
    return c->axes[0] != TN_WHOLE;
}

static bool cut_reshape(tn_cut *c) {
    const tn_shape *input = &c->inputs[0]->shape;
    for (int axis = 0; axis < input->rank; axis++)
        if (input->dims[axis] == c->output->dims[c->axis] &&
            tn_shape_product(input, 0, axis) == tn_shape_product(c->output, 0, c->axis))
            c->axes[0] = axis;
    return c->axes[0] != TN_WHOLE;
}

bool tn_cut_node(const tn_planner *p, tn_cut *c) {
    const tn_node_role *role = &p->engine->nodes[c->node->id];
    tn_node_planner *kind = role->tuned ? role->tuned->plan : NULL;
    for (int i = 0; i < TN_MOST_CUT_INPUTS; i++)
        c->axes[i] = TN_WHOLE;
    if (role->op->flags & TN_OP_RESHAPES)
        return cut_reshape(c);
    if (kind == tn_plan_activation || kind == tn_plan_arithmetic)
        return cut_broadcast(c);
    if (kind == tn_plan_reduce || kind == tn_plan_softmax)
        return cut_reduction(c);
    if (kind == tn_plan_matmul)
        return cut_product(c);
    if (kind == tn_plan_conv)
        return cut_convolution(c);
    if (kind == tn_plan_transpose) {
        int order[TN_MAX_RANK];
        tn_transpose_of(c->node, c->output->rank, order);
        c->axes[0] = order[c->axis];
        return true;
    }
    c->axes[0] = c->axis;
    return kind == tn_plan_batch_norm && c->axis != 1 &&
           !tn_joins_norms(p, tn_plan_sole_reader(p, tn_output(c->node, 0)));
}
