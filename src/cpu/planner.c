// Planning a stage: first every shape, so that a node can look ahead, and then the steps.
#include "cpu/steps/steps.h"
#include "cpu/strips.h"

static tenon_status add_fact(tn_planner *p, const tenon_value *value, const tenon_tensor *like,
                             const void *data) {
    tn_fact *fact = tn_arena_new(&p->scratch, tn_fact, 1);
    TN_TRY_ALLOC(fact);
    fact->header = (tenon_tensor){.dtype = like->dtype,
                                  .shape = like->shape,
                                  .count = like->count,
                                  .bytes = like->bytes,
                                  .data = (void *)data};
    fact->ready = data != NULL;
    fact->value = value;
    fact->older = p->newest_fact;
    p->facts[value->id] = p->newest_fact = fact;
    return TENON_OK;
}

static tenon_status add_stage_input(tn_planner *p, tn_stage_input input,
                                    const tenon_tensor *tensor) {
    if (input.decides_shapes) {
        const void *contents = tn_arena_copy(&p->plan->arena, tensor->data, tensor->bytes);
        TN_TRY_ALLOC(contents);
        return add_fact(p, input.value, tensor, contents);
    }
    TN_TRY(add_fact(p, input.value, tensor, NULL));
    tn_order order = tn_order_row_major(tensor->shape.rank);
    tn_view view = tn_view_dense(p->plan->buffers.count, tensor->dtype, &tensor->shape, &order);
    TN_TRY(tn_array_push(&p->plan->arena, &p->plan->buffers,
                         (tn_buffer){.kind = TN_BUFFER_INPUT, .value = input.value}));
    return tn_plan_alias(p, input.value, &view);
}

tenon_status tn_plan_headers(tn_planner *p, const tenon_node *node, const tenon_tensor ***headers) {
    TN_TRY_ALLOC(*headers = tn_arena_new(&p->scratch, const tenon_tensor *, node->inputs.count));
    for (size_t i = 0; i < node->inputs.count; i++) {
        const tenon_value *input = tn_input(node, i);
        if (input && !tn_fact_of(p, input))
            TN_TRY(add_fact(p, input, input->constant, input->constant->data));
        (*headers)[i] = input ? &tn_fact_of(p, input)->header : NULL;
    }
    return TENON_OK;
}

// A planner that looks ahead goes through its reader's inputs, and so would each input's planner.
enum { MOST_INPUTS_LOOKED_AT = 256 };

const tenon_node *tn_plan_sole_reader(const tn_planner *p, const tenon_value *value) {
    const tenon_node *reader =
        p->engine->values[value->id].escapes ? NULL : tn_value_sole_reader(value);
    if (!reader || reader->inputs.count > MOST_INPUTS_LOOKED_AT)
        return NULL;
    if (!p->in_strip)
        return reader;
    return tn_output(reader, 0) && tn_fact_of(p, tn_output(reader, 0))->in_strip ? reader : NULL;
}

// What is known anyway is computed once, while planning, unless that would make planning slow.
enum { MAX_FOLDED_ELEMENTS = 4096 };

static bool should_fold(const tn_planner *p, const tenon_tensor *outputs) {
    const tn_node_role *role = &p->engine->nodes[p->node->id];
    if (role->decides_shapes || role->op->flags & TN_OP_SHAPE_ONLY)
        return true;
    bool fold = true;
    for (size_t i = 0; i < p->node->inputs.count; i++)
        fold &= !p->inputs[i] || (p->inputs[i]->data && p->inputs[i]->count <= MAX_FOLDED_ELEMENTS);
    for (size_t i = 0; i < p->node->outputs.count; i++)
        fold &= outputs[i].count <= MAX_FOLDED_ELEMENTS;
    return fold;
}

static tenon_status fold_node(tn_planner *p, const tn_op *op, tenon_tensor *outputs) {
    tenon_tensor **pointers = tn_arena_new(&p->scratch, tenon_tensor *, p->node->outputs.count);
    TN_TRY_ALLOC(pointers);
    for (size_t i = 0; i < p->node->inputs.count; i++)
        if (p->inputs[i])
            TN_TRY(tn_plan_align(p, tn_fact_of(p, tn_input(p->node, i))));
    for (size_t i = 0; i < p->node->outputs.count; i++) {
        if (tn_output(p->node, i)) {
            TN_TRY_ALLOC(outputs[i].data = tn_arena_allocate(&p->plan->arena, outputs[i].bytes));
            pointers[i] = &outputs[i];
        }
    }
    return tn_op_run(op, &(tn_call){p->node, p->inputs, pointers, &(tn_runner){p->cancel}});
}

static tenon_status find_shapes(tn_planner *p) {
    const tenon_node *node = p->node;
    const tn_op *op = p->engine->nodes[node->id].op;
    tenon_tensor *outputs = tn_arena_new(&p->scratch, tenon_tensor, node->outputs.count);
    TN_TRY_ALLOC(outputs);
    TN_TRY(tn_op_shapes(op, node, p->inputs, outputs));
    if (should_fold(p, outputs))
        TN_TRY(fold_node(p, op, outputs));
    for (size_t i = 0; i < node->outputs.count; i++)
        if (tn_output(node, i))
            TN_TRY(add_fact(p, tn_output(node, i), &outputs[i], outputs[i].data));
    return TENON_OK;
}

// Tuned planners may count on a first input and output that are there and are not empty.
static tn_node_planner *choose_planner(const tn_planner *p) {
    const tn_node_role *role = &p->engine->nodes[p->node->id];
    const tenon_tensor *input = tn_plan_header(p, 0);
    if (!input || !input->count || !p->output || !p->output->count)
        return tn_plan_reference;
    if (role->op->flags & TN_OP_RESHAPES && p->node->outputs.count == 1)
        return tn_plan_reshape;
    bool floats = input->dtype == TENON_FLOAT32 && p->output->dtype == TENON_FLOAT32;
    return role->tuned && (floats || role->tuned->any_dtype) ? role->tuned->plan
                                                             : tn_plan_reference;
}

bool tn_plan_is_pending(const tn_planner *p, const tenon_node *node) {
    for (size_t i = 0; i < node->outputs.count; i++)
        if (tn_output(node, i))
            return !tn_fact_of(p, tn_output(node, i))->ready &&
                   !tn_fact_of(p, tn_output(node, i))->fused;
    return false;
}

tenon_status tn_plan_node(tn_planner *p) {
    const tenon_node *node = p->node;
    p->output = tn_output(node, 0) ? &tn_fact_of(p, tn_output(node, 0))->header : NULL;
    if (p->output && !p->in_strip && tn_plan_is_pending(p, node))
        TN_TRY(tn_within_node(tn_plan_strips(p), node));
    size_t before = p->plan->steps.count;
    if (tn_plan_is_pending(p, node))
        TN_TRY(tn_within_node(choose_planner(p)(p), node));
    if (p->output && p->plan->steps.count > before)
        p->plan->steps.items[p->plan->steps.count - 1]->flops +=
            tn_op_flops(node, p->inputs, p->output);
    return TENON_OK;
}

static tenon_status add_steps(tn_planner *p) {
    const tenon_node *node = p->node;
    TN_TRY(tn_plan_node(p));
    for (size_t i = 0; i < node->outputs.count; i++)
        if (tn_output(node, i) && p->engine->values[tn_output(node, i)->id].escapes)
            TN_TRY(tn_plan_deliver(p, tn_output(node, i)));
    return TENON_OK;
}

static tenon_status for_each_node(tn_planner *p, tn_node_planner *visit) {
    for (p->node = p->stage->first; p->node != p->stage->last->next; p->node = p->node->next) {
        TN_TRY(tn_plan_headers(p, p->node, &p->inputs));
        TN_TRY(visit(p));
    }
    return TENON_OK;
}

// ---- The bytes that a step reads and writes, for profiles

static void count_traffic(tn_planner *p, const tn_view *view) {
    tn_traffic *t = &p->traffic;
    tn_view distinct = tn_view_without_repeats(view);
    bool counted = !view->buffer;
    for (int i = 0; i < t->count; i++)
        counted |= t->views[i].buffer == view->buffer && t->views[i].offset == view->offset;
    if (counted)
        return;
    t->bytes += (double)tn_view_count(&distinct) * (double)tenon_dtype_size(view->dtype);
    if (t->count < (int)TN_COUNT_OF(t->views))
        t->views[t->count++] = (tn_counted){view->buffer, view->offset};
}

static void settle_traffic(tn_planner *p) {
    if (p->traffic.step)
        p->traffic.step->bytes = p->traffic.bytes;
    p->traffic = (tn_traffic){0};
}

// ---- Stages and steps

static tenon_status plan_stage(tn_planner *p, tenon_tensor *const *slots) {
    p->plan->items = 1;
    TN_TRY(tn_array_push(&p->plan->arena, &p->plan->buffers, (tn_buffer){0}));
    for (size_t i = 0; i < p->stage->inputs.count; i++) {
        tn_stage_input input = p->stage->inputs.items[i];
        TN_TRY(add_stage_input(p, input, slots[input.value->id]));
    }
    TN_TRY(for_each_node(p, find_shapes));
    TN_TRY(tn_plan_by_item(p));
    TN_TRY(for_each_node(p, add_steps));
    settle_traffic(p);
    return tn_plan_pack_buffers(p->plan, &p->scratch);
}

tenon_status tn_plan_make(const tn_plan_request *request, tn_plan *plan) {
    tn_planner p = {request->engine,        request->stage, request->team,
                    request->cancel,        plan,           .threads = request->engine->threads,
                    .facts = request->facts};
    tenon_status status = plan_stage(&p, request->slots);
    for (const tn_fact *fact = p.newest_fact; fact; fact = fact->older)
        p.facts[fact->value->id] = NULL;
    tn_arena_free(&p.scratch);
    return status;
}

void *tn_plan_step(tn_planner *p, size_t size, const char *kernel, tn_task *task,
                   int64_t task_count) {
    tn_step *step = tn_arena_allocate(&p->plan->arena, size);
    if (!step || tn_array_push(&p->plan->arena, &p->plan->steps, step) != TENON_OK)
        return NULL;
    *step = (tn_step){.task = task, .task_count = task_count, .kernel = kernel, .node = p->node};
    if (kernel) {
        settle_traffic(p);
        p->traffic.step = step;
    }
    if (p->output)
        step->shape = p->output->shape;
    return step;
}

tn_ref tn_plan_ref(tn_planner *p, const tn_view *view) {
    tn_buffer *buffer = &p->plan->buffers.items[view->buffer];
    buffer->last_step = p->plan->steps.count;
    if (!buffer->first_step)
        buffer->first_step = buffer->last_step;
    count_traffic(p, view);
    return (tn_ref){view->buffer, view->offset * (int64_t)tenon_dtype_size(view->dtype)};
}

void tn_plan_need_scratch(tn_planner *p, size_t bytes) {
    if (bytes > p->plan->scratch_bytes)
        p->plan->scratch_bytes = tn_size_add(bytes, 63) / 64 * 64;
}

int64_t tn_plan_grain(const tn_planner *p, int64_t count, int64_t cost) {
    // A smaller task is not worth handing to another core, and a larger one leaves the first-level
    // cache before its second pass.
    enum { LEAST_ELEMENTS = 2048, MOST_ELEMENTS = 8192 };
    int64_t even = tn_ceil_div(count, 4 * (int64_t)p->threads);
    cost = tn_max(cost, 1);
    return tn_clamp(even, tn_ceil_div(LEAST_ELEMENTS, cost), tn_ceil_div(MOST_ELEMENTS, cost));
}
