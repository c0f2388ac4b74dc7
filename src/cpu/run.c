// Running the stages of a graph, in a context that one run has to itself.
#include "cpu/context.h"

static void put(tn_context *c, const tenon_value *value, tenon_tensor *tensor) {
    tenon_tensor_free(c->slots[value->id]);
    c->slots[value->id] = tensor;
}

static const tenon_tensor *get(const tn_context *c, const tenon_value *value) {
    return !value ? NULL : value->constant ? value->constant : c->slots[value->id];
}

static void report(const tn_context *c, const tn_step *step, double seconds) {
    const tenon_node *node = step->node;
    const char *name = *node->name || !tn_output(node, 0) ? node->name : tn_output(node, 0)->name;
    tn_phrase shape = tn_shape_text(&step->shape);
    tn_budget *budget = tn_use_budget(NULL); // What the caller allocates is not the run's.
    c->options->on_step(c->options->user,
                        &(tenon_step_report){name, node->op, step->kernel, shape.text, seconds,
                                             step->flops, step->bytes});
    tn_use_budget(budget);
}

// ---- Planned stages

static tenon_status reserve_memory(tn_context *c, const tn_plan *plan) {
    size_t bytes = tn_size_add(plan->working_bytes,
                               tn_size_mul(plan->scratch_bytes, c->request.engine->threads));
    if (c->memory && bytes <= c->memory_bytes)
        return TENON_OK;
    TN_TRY(tn_check_limit(TENON_LIMIT_PLAN_BYTES, bytes, "bytes of working memory"));
    tn_free(c->memory);
    c->memory_bytes = bytes;
    TN_TRY_ALLOC(c->memory = tenon_memory_allocate(bytes));
    return TENON_OK;
}

static tenon_status bind_buffers(tn_context *c, const tn_plan *plan) {
    TN_TRY(tn_array_reserve(NULL, &c->buffers, plan->buffers.count));
    for (size_t i = 0; i < plan->buffers.count; i++) {
        const tn_buffer *buffer = &plan->buffers.items[i];
        if (buffer->kind == TN_BUFFER_OUTPUT)
            TN_TRY(tn_tensor_renew(buffer->header->dtype, &buffer->header->shape,
                                   &c->slots[buffer->value->id]));
        c->buffers.items[i] = buffer->kind == TN_BUFFER_CONSTANT ? (char *)buffer->data
                              : buffer->kind == TN_BUFFER_WORKING
                                  ? c->memory + buffer->offset
                                  : c->slots[buffer->value->id]->data;
    }
    return TENON_OK;
}

static tenon_status run_step(tn_context *c, tn_frame *frame, const tn_step *step) {
    TN_TRY(tn_check_cancel(c->runner.cancel));
    frame->step = step;
    if (step->run)
        return step->run(frame);
    uint64_t float_state = tn_flush_subnormals();
    tn_team_run(c->request.team, step->task_count, step->task, frame);
    tn_restore_float_state(float_state);
    return TENON_OK;
}

// A step and its further phases are reported as one.
static tenon_status run_steps_timed(tn_context *c, tn_frame *frame, const tn_plan *plan) {
    for (size_t i = 0; i < plan->steps.count;) {
        tn_step whole = *plan->steps.items[i];
        whole.bytes = 0;
        double start = tenon_clock_seconds();
        do {
            whole.flops = plan->steps.items[i]->flops;
            whole.bytes += plan->steps.items[i]->bytes;
            TN_TRY(run_step(c, frame, plan->steps.items[i++]));
        } while (i < plan->steps.count && !plan->steps.items[i]->kernel);
        report(c, &whole, tenon_clock_seconds() - start);
    }
    return TENON_OK;
}

static tenon_status run_steps(tn_context *c, tn_frame *frame, const tn_plan *plan) {
    if (c->options->on_step)
        return run_steps_timed(c, frame, plan);
    for (size_t i = 0; i < plan->steps.count; i++)
        TN_TRY(run_step(c, frame, plan->steps.items[i]));
    return TENON_OK;
}

static tenon_status run_plan(tn_context *c, const tn_plan *plan) {
    TN_TRY(bind_buffers(c, plan));
    tn_frame frame = {.kernels = &c->request.engine->kernels,
                      .buffers = c->buffers.items,
                      .scratch = c->memory + plan->working_bytes,
                      .scratch_bytes = plan->scratch_bytes,
                      .runner = &c->runner};
    TN_TRY(run_steps(c, &frame, plan));
    for (int64_t item = 1; item < plan->items; item++) {
        for (size_t i = 1; i < plan->buffers.count; i++)
            c->buffers.items[i] += plan->buffers.items[i].item_bytes;
        TN_TRY(run_steps(c, &frame, plan));
    }
    return TENON_OK;
}

static tenon_status run_planned(tn_context *c, tn_stage *stage) {
    tn_plan *plan = NULL;
    c->request.stage = stage;
    tn_use_spares(NULL); // A plan and its memory are not made again.
    tn_use_budget(c->budget.session);
    tenon_status status = tn_plan_find(&c->request, &plan);
    tn_use_budget(&c->budget);
    if (status == TENON_OK)
        status = reserve_memory(c, plan);
    tn_use_spares(&c->spares);
    if (status == TENON_OK)
        status = run_plan(c, plan);
    tn_plan_release(plan);
    return status;
}

// ---- Dynamic operators

static tenon_status run_dynamic(tn_context *c, const tenon_node *node) {
    TN_SCOPED const tenon_tensor **inputs = tn_new(const tenon_tensor *, node->inputs.count);
    TN_SCOPED tenon_tensor **outputs = tn_new(tenon_tensor *, node->outputs.count);
    TN_TRY_ALLOC(inputs && outputs);
    for (size_t i = 0; i < node->inputs.count; i++)
        inputs[i] = get(c, tn_input(node, i));
    double start = tenon_clock_seconds();
    TN_TRY(tn_op_evaluate(c->request.engine->nodes[node->id].op,
                          &(tn_call){node, inputs, outputs, &c->runner}));
    // A subgraph's steps have been reported one by one.
    if (c->options->on_step && !tn_node_subgraph_at(node, 0) && outputs[0])
        report(c, &(tn_step){.kernel = "reference", .node = node, .shape = outputs[0]->shape},
               tenon_clock_seconds() - start);
    for (size_t i = 0; i < node->outputs.count; i++) {
        if (tn_output(node, i))
            put(c, tn_output(node, i), outputs[i]);
        else
            tenon_tensor_free(outputs[i]);
    }
    return TENON_OK;
}

// ---- Graphs

static tn_stage *first_stage(const tn_context *c, const tenon_graph *graph) {
    return c->request.engine->nodes[graph->sink->id].stage;
}

static tenon_status run_stages(tn_context *c, const tenon_graph *graph,
                               const tenon_tensor *const *inputs) {
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!graph->inputs.items[i]->constant)
            put(c, graph->inputs.items[i], tn_tensor_retain(*inputs++));
    for (tn_stage *stage = first_stage(c, graph); stage; stage = stage->next) {
        TN_TRY(tn_check_cancel(c->runner.cancel));
        TN_TRY(stage->dynamic ? run_dynamic(c, stage->first) : run_planned(c, stage));
    }
    return TENON_OK;
}

// Lets go of whatever may be the caller's: inputs, and what a dynamic operator passed on.
static void forget_borrowed(tn_context *c, const tenon_graph *graph) {
    for (size_t i = 0; i < graph->inputs.count; i++)
        put(c, graph->inputs.items[i], NULL);
    for (const tn_stage *stage = first_stage(c, graph); stage; stage = stage->next)
        for (size_t i = 0; stage->dynamic && i < stage->first->outputs.count; i++)
            if (tn_output(stage->first, i))
                put(c, tn_output(stage->first, i), NULL);
}

static tenon_status run_subgraph(tn_runner *runner, const tenon_graph *graph,
                                 const tenon_tensor *const *inputs, tenon_tensor **outputs) {
    tn_context *c = (tn_context *)runner;
    tenon_status status = run_stages(c, graph, inputs);
    for (size_t i = 0; i < graph->sink->inputs.count; i++)
        outputs[i] = status == TENON_OK ? tn_tensor_retain(get(c, tn_input(graph->sink, i))) : NULL;
    forget_borrowed(c, graph);
    return status;
}

// Whether a plan writes this output straight into the caller's tensor.
static bool is_written_in_place(const tn_context *c, const tenon_node *sink, size_t index) {
    const tenon_value *value = tn_input(sink, index);
    const tn_stage *stage = c->request.engine->values[value->id].stage;
    TN_EACH_USE (use, value)
        if (use->node == sink && use->index < index)
            return false;
    return stage && !stage->dynamic;
}

static void swap_outputs(tn_context *c, const tenon_node *sink, tenon_tensor **outputs) {
    for (size_t i = 0; i < sink->inputs.count; i++) {
        if (is_written_in_place(c, sink, i)) {
            tenon_tensor *held = c->slots[tn_input(sink, i)->id];
            c->slots[tn_input(sink, i)->id] = outputs[i];
            outputs[i] = held;
        }
    }
}

static tenon_status copy_other_outputs(const tn_context *c, const tenon_node *sink,
                                       tenon_tensor **outputs) {
    for (size_t i = 0; i < sink->inputs.count; i++) {
        if (is_written_in_place(c, sink, i))
            continue;
        const tenon_tensor *result = get(c, tn_input(sink, i));
        TN_TRY(tn_within(tn_tensor_renew(result->dtype, &result->shape, &outputs[i]), "output '%s'",
                         tn_input(sink, i)->name));
        tn_copy(outputs[i]->data, result->data, result->bytes);
    }
    return TENON_OK;
}

tenon_status tn_context_run(tn_context *c, const tenon_tensor *const *inputs,
                            tenon_tensor **outputs, const tenon_run_options *options) {
    const tenon_graph *graph = c->request.engine->model->graph;
    c->options = options;
    c->runner.run_subgraph = run_subgraph;
    c->request.cancel = c->runner.cancel = options->cancel;
    swap_outputs(c, graph->sink, outputs);
    tenon_status status = run_stages(c, graph, inputs);
    if (status == TENON_OK)
        status = copy_other_outputs(c, graph->sink, outputs);
    swap_outputs(c, graph->sink, outputs);
    forget_borrowed(c, graph);
    return status;
}
