// Deciding where each value lives.
#include "cpu/steps/steps.h"

// How many Concats deep a value is written in place, and how many inputs each may have.
enum { MAX_NESTED_CONCATS = 8, MAX_CONCAT_INPUTS = 256 };

static tenon_status add_buffer(tn_planner *p, tn_buffer buffer, tenon_dtype dtype,
                               const tn_shape *shape, const tn_order *order, tn_view *view) {
    *view = tn_view_dense(p->plan->buffers.count, dtype, shape, order);
    return tn_array_push(&p->plan->arena, &p->plan->buffers, buffer);
}

tenon_status tn_plan_temporary(tn_planner *p, tenon_dtype dtype, const tn_shape *shape,
                               const tn_order *order, tn_view *view) {
    tenon_tensor header;
    TN_TRY(tn_tensor_describe(&header, dtype, shape));
    return add_buffer(p, (tn_buffer){.kind = TN_BUFFER_WORKING, .bytes = header.bytes}, dtype,
                      shape, order, view);
}

tenon_status tn_plan_floats(tn_planner *p, int64_t count, tn_view *view) {
    return tn_plan_temporary(p, TENON_FLOAT32, &(tn_shape){1, {count}}, &(tn_order){1}, view);
}

tenon_status tn_plan_constant(tn_planner *p, tenon_dtype dtype, const tn_shape *shape,
                              const void *data, tn_view *view) {
    tn_order order = tn_order_row_major(shape->rank);
    return add_buffer(p, (tn_buffer){.kind = TN_BUFFER_CONSTANT, .data = data}, dtype, shape,
                      &order, view);
}

static tenon_status add_home(tn_planner *p, tn_fact *fact, const tn_view *view) {
    tn_home **link = &fact->home;
    while (*link)
        link = &(*link)->next;
    TN_TRY_ALLOC(*link = tn_arena_new(&p->scratch, tn_home, 1));
    (*link)->view = *view;
    return TENON_OK;
}

tenon_status tn_plan_alias(tn_planner *p, const tenon_value *value, const tn_view *view) {
    tn_fact_of(p, value)->ready = true;
    return add_home(p, tn_fact_of(p, value), view);
}

tenon_status tn_plan_align(tn_planner *p, tn_fact *fact) {
    tenon_tensor *header = &fact->header;
    if ((uintptr_t)header->data % tenon_dtype_size(header->dtype) != 0)
        TN_TRY_ALLOC(header->data = tn_arena_copy(&p->plan->arena, header->data, header->bytes));
    return TENON_OK;
}

tenon_status tn_plan_read(tn_planner *p, const tenon_value *value, tn_view *view) {
    tn_fact *fact = tn_fact_of(p, value);
    if (fact->home) {
        *view = fact->home->view;
        return TENON_OK;
    }
    TN_TRY(tn_plan_align(p, fact));
    TN_TRY(tn_plan_constant(p, fact->header.dtype, &fact->header.shape, fact->header.data, view));
    return add_home(p, fact, view);
}

tenon_status tn_plan_arrange(tn_planner *p, tn_view *view, tn_layout layout) {
    if (tn_view_fits(view, &layout))
        return TENON_OK;
    tn_view old = *view;
    TN_TRY(tn_plan_temporary(p, old.dtype, &old.shape, &layout.order, view));
    return tn_plan_copy(p, view, &old);
}

tenon_status tn_plan_read_as(tn_planner *p, const tenon_value *value, tn_layout layout,
                             tn_view *view) {
    TN_TRY(tn_plan_read(p, value, view));
    for (const tn_home *home = tn_fact_of(p, value)->home; home; home = home->next) {
        if (tn_view_fits(&home->view, &layout)) {
            *view = home->view;
            return TENON_OK;
        }
    }
    TN_TRY(tn_plan_arrange(p, view, layout));
    return add_home(p, tn_fact_of(p, value), view);
}

// ---- Writing

static tenon_status add_output(tn_planner *p, const tn_fact *fact, tn_view *view) {
    tenon_tensor *whole = tn_arena_copy(&p->plan->arena, &fact->header, sizeof *whole);
    TN_TRY_ALLOC(whole);
    tn_buffer buffer = {.kind = TN_BUFFER_OUTPUT, .value = fact->value, .header = whole};
    if (p->plan->items > 1 && !fact->header.data) {
        whole->shape.dims[0] = p->plan->items;
        buffer.item_bytes = fact->header.bytes;
    }
    tn_order order = tn_order_row_major(whole->shape.rank);
    return add_buffer(p, buffer, whole->dtype, &fact->header.shape, &order, view);
}

static bool is_convolution(const tenon_node *node) {
    return tn_node_is(node, "Conv") || tn_node_is(node, "ConvTranspose");
}

// A Concat that a convolution reads is channels last, whichever of its parts comes first.
static tn_layout concat_layout(const tenon_value *whole, const tn_layout *part) {
    TN_EACH_USE (use, whole)
        if (is_convolution(use->node) && use->index == 0 && part->order.rank > 2)
            return tn_rows_along(part->order.rank, 1);
    return (tn_layout){part->order, TN_FIT_RUNS};
}

static const tn_use *use_by_concat(const tn_planner *p, const tenon_value *value) {
    TN_EACH_USE (use, value)
        if (tn_node_is(use->node, "Concat") && p->engine->nodes[use->node->id].stage == p->stage &&
            use->node->inputs.count <= MAX_CONCAT_INPUTS &&
            tn_fact_of(p, tn_input(use->node, 0))->header.count)
            return use;
    return NULL;
}

static tenon_status choose_home(tn_planner *p, tn_fact *fact, const tn_layout *layout, int depth);

static tenon_status part_of_concat(tn_planner *p, const tn_use *use, const tn_layout *layout,
                                   int depth, tn_view *part) {
    tn_fact *whole = tn_fact_of(p, tn_output(use->node, 0));
    tn_layout preferred = concat_layout(whole->value, layout);
    if (!whole->home)
        TN_TRY(choose_home(p, whole, &preferred, depth + 1));
    int axis = tn_axis_of(use->node, whole->header.shape.rank, 0);
    int64_t start = 0, length = 0;
    for (size_t i = 0; i <= use->index; i++) {
        start += length;
        length = tn_fact_of(p, tn_input(use->node, i))->header.shape.dims[axis];
    }
    *part = tn_view_slice(&whole->home->view, axis, start, length);
    return TENON_OK;
}

static tenon_status choose_home(tn_planner *p, tn_fact *fact, const tn_layout *layout, int depth) {
    const tenon_tensor *header = &fact->header;
    tn_order row_major = tn_order_row_major(header->shape.rank);
    tn_view view = tn_view_dense(0, header->dtype, &header->shape, &row_major);
    if (!p->in_strip && p->engine->values[fact->value->id].escapes && tn_view_fits(&view, layout)) {
        TN_TRY(add_output(p, fact, &view));
        return add_home(p, fact, &view);
    }
    const tn_use *use =
        !p->in_strip && depth < MAX_NESTED_CONCATS ? use_by_concat(p, fact->value) : NULL;
    if (use)
        TN_TRY(part_of_concat(p, use, layout, depth, &view));
    if (!use || !tn_view_fits(&view, layout))
        TN_TRY(tn_plan_temporary(p, header->dtype, &header->shape, &layout->order, &view));
    return add_home(p, fact, &view);
}

tenon_status tn_plan_write(tn_planner *p, const tenon_value *value, tn_layout layout,
                           tn_view *view) {
    tn_fact *fact = tn_fact_of(p, value);
    if (tn_node_is(value->producer, "Concat") && layout.fit == TN_FIT_RUNS)
        layout = concat_layout(value, &layout);
    if (!fact->home) // A Concat has one already if a part of it was written in place.
        TN_TRY(choose_home(p, fact, &layout, 0));
    fact->ready = true;
    *view = fact->home->view;
    return TENON_OK;
}

tenon_status tn_plan_deliver(tn_planner *p, const tenon_value *value) {
    tn_view view, output;
    TN_TRY(tn_plan_read(p, value, &view));
    const tn_buffer *buffer = &p->plan->buffers.items[view.buffer];
    if (buffer->kind == TN_BUFFER_OUTPUT && buffer->value == value)
        return TENON_OK;
    TN_TRY(add_output(p, tn_fact_of(p, value), &output));
    TN_TRY(tn_plan_copy(p, &output, &view));
    return add_home(p, tn_fact_of(p, value), &output);
}
