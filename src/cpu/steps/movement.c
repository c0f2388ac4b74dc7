// Operators that only move data. Most become views, and need no step at all.
#include "cpu/steps/steps.h"

static tenon_status read_first(tn_planner *p, tn_view *view) {
    return tn_plan_read(p, tn_input(p->node, 0), view);
}

static tenon_status give(tn_planner *p, tn_view view) {
    return tn_plan_alias(p, tn_output(p->node, 0), &view);
}

tenon_status tn_plan_give_reshaped(tn_planner *p, tn_view view) {
    const tn_shape *shape = &p->output->shape;
    if (tn_view_reshape(&view, shape, &view))
        return give(p, view);
    TN_TRY(
        tn_plan_arrange(p, &view, (tn_layout){tn_order_for_reshape(&view, shape), TN_FIT_DENSE}));
    if (!tn_view_reshape(&view, shape, &view))
        return tn_invalid("cannot lay %s out", tn_shape_text(shape).text);
    return give(p, view);
}

tenon_status tn_plan_reshape(tn_planner *p) {
    tn_view view;
    TN_TRY(read_first(p, &view));
    return tn_plan_give_reshaped(p, view);
}

tenon_status tn_plan_transpose(tn_planner *p) {
    tn_view view;
    int order[TN_MAX_RANK];
    TN_TRY(read_first(p, &view));
    tn_transpose_of(p->node, view.shape.rank, order);
    return give(p, tn_view_transpose(&view, order));
}

tenon_status tn_plan_slice(tn_planner *p) {
    tn_view view;
    int64_t starts[TN_MAX_RANK], steps[TN_MAX_RANK];
    TN_TRY(read_first(p, &view));
    tn_slice_of(p->node, p->inputs, starts, steps);
    for (int axis = 0; axis < view.shape.rank; axis++) {
        view = tn_view_slice(&view, axis, starts[axis], p->output->shape.dims[axis]);
        if (view.shape.dims[axis] > 1)
            view.strides[axis] *= steps[axis];
    }
    return give(p, view);
}

tenon_status tn_plan_split(tn_planner *p) {
    tn_view whole;
    for (size_t i = 0; i < p->node->outputs.count; i++)
        if (!tn_output(p->node, i))
            return tn_plan_reference(p);
    TN_TRY(read_first(p, &whole));
    int axis = tn_axis_of(p->node, whole.shape.rank, 0);
    int64_t start = 0;
    for (size_t i = 0; i < p->node->outputs.count; i++) {
        const tenon_value *output = tn_output(p->node, i);
        tn_view part =
            tn_view_slice(&whole, axis, start, tn_fact_of(p, output)->header.shape.dims[axis]);
        TN_TRY(tn_plan_alias(p, output, &part));
        start += part.shape.dims[axis];
    }
    return TENON_OK;
}

tenon_status tn_plan_expand(tn_planner *p) {
    tn_view view;
    TN_TRY(read_first(p, &view));
    return give(p, tn_view_broadcast(&view, &p->output->shape));
}

tenon_status tn_plan_fill(tn_planner *p) {
    const tenon_tensor *given = tenon_node_tensor(p->node, "value");
    int64_t *filler = tn_arena_new(&p->plan->arena, int64_t, 1);
    TN_TRY_ALLOC(filler);
    if (given)
        memcpy(filler, given->data, given->bytes);
    tn_view view;
    TN_TRY(tn_plan_constant(p, p->output->dtype, &(tn_shape){0}, filler, &view));
    return give(p, tn_view_broadcast(&view, &p->output->shape));
}

// The parts that were written in place need no copy.
tenon_status tn_plan_concat(tn_planner *p) {
    if (tn_joins_norms(p, p->node))
        return tn_plan_joined_norms(p);
    size_t largest = 0;
    for (size_t i = 0; i < p->node->inputs.count; i++)
        largest = p->inputs[i]->count > p->inputs[largest]->count ? i : largest;
    tn_view part, whole;
    TN_TRY(tn_plan_read(p, tn_input(p->node, largest), &part));
    TN_TRY(tn_plan_write(p, tn_output(p->node, 0), (tn_layout){tn_order_of(&part), TN_FIT_RUNS},
                         &whole));
    int axis = tn_axis_of(p->node, whole.shape.rank, 0);
    int64_t start = 0;
    for (size_t i = 0; i < p->node->inputs.count; i++) {
        if (p->inputs[i]->count == 0)
            continue;
        TN_TRY(tn_plan_read(p, tn_input(p->node, i), &part));
        tn_view place = tn_view_slice(&whole, axis, start, part.shape.dims[axis]);
        TN_TRY(tn_plan_copy(p, &place, &part));
        start += part.shape.dims[axis];
    }
    return TENON_OK;
}

// Copies `from` to the output, which it matches once the output's axes are split further.
static tenon_status write_split(tn_planner *p, const tn_order *order, const tn_view *from) {
    tn_view output;
    TN_TRY(tn_plan_write(p, tn_output(p->node, 0), (tn_layout){*order, TN_FIT_RUNS}, &output));
    tn_view_reshape(&output, &from->shape, &output);
    return tn_plan_copy(p, &output, from);
}

tenon_status tn_plan_tile(tn_planner *p) {
    tn_view input;
    if (2 * p->output->shape.rank > TN_MAX_RANK)
        return tn_plan_reference(p);
    TN_TRY(read_first(p, &input));
    tn_view repeated = input;
    repeated.shape.rank *= 2;
    for (int axis = 0; axis < input.shape.rank; axis++) {
        repeated.shape.dims[2 * axis] = p->output->shape.dims[axis] / input.shape.dims[axis];
        repeated.shape.dims[2 * axis + 1] = input.shape.dims[axis];
        repeated.strides[2 * axis] = 0;
        repeated.strides[2 * axis + 1] = input.strides[axis];
    }
    tn_order order = tn_order_of(&input);
    return write_split(p, &order, &repeated);
}

// DepthToSpace and SpaceToDepth: the axes are split, and put in another order.
tenon_status tn_plan_blocks(tn_planner *p) {
    tn_view view;
    TN_TRY(read_first(p, &view));
    tn_order order = tn_order_of(&view);
    bool to_space = tn_node_is(p->node, "DepthToSpace");
    bool channels_first = tn_equal(tenon_node_string(p->node, "mode", "DCR"), "CRD");
    const int64_t *deep = to_space ? view.shape.dims : p->output->shape.dims;
    int64_t b = tenon_node_int(p->node, "blocksize", 1), n = deep[0], c = deep[1] / (b * b),
            h = deep[2], w = deep[3];
    const struct {
        tn_shape split;
        int axes[6];
    } forms[] =
        {
            {{6, {n, c, h, b, w, b}}, {0, 3, 5, 1, 2, 4}},
            {{6, {n, c, h, b, w, b}}, {0, 1, 3, 5, 2, 4}},
            {{6, {n, b, b, c, h, w}}, {0, 3, 4, 1, 5, 2}},
            {{6, {n, c, b, b, h, w}}, {0, 1, 4, 2, 5, 3}},
        },
      *form = &forms[2 * to_space + channels_first];
    tn_view_reshape(&view, &form->split, &view);
    view = tn_view_transpose(&view, form->axes);
    return write_split(p, &order, &view);
}
