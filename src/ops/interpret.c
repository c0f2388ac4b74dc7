// The plain interpreter: one node at a time, each on its reference kernel.
#include <tenon/session.h>
#include <tenon/system.h>

#include "graph/sequence.h"
#include "ops/op.h"

typedef struct slot {
    const tenon_tensor *borrowed;  // A graph's input.
    tenon_tensor *owned;           // A node's output.
    const tenon_node *last_reader; // In the value's own graph. NULL if nothing reads it.
} slot;

typedef struct interpreter {
    tn_runner runner; // First, so that a kernel's runner is the interpreter.
    const tenon_graph *main;
    const tenon_run_options *options;
    slot *slots; // By value id.
} interpreter;

typedef struct reading {
    slot *slots;
    const tenon_node *node;
} reading;

static tenon_status note_read(void *context, tenon_value *value) {
    const reading *r = context;
    if (value->graph == r->node->graph)
        r->slots[value->id].last_reader = r->node;
    return TENON_OK;
}

static tenon_status find_last_readers(void *slots, tenon_graph *graph) {
    TN_EACH_NODE (node, graph)
        TN_TRY(tn_node_visit_reads(node, note_read, &(reading){slots, node}));
    return tn_node_visit_reads(graph->sink, note_read, &(reading){slots, graph->sink});
}

static void release(slot *s) {
    tenon_tensor_free(s->owned);
    s->owned = NULL;
}

static tenon_status release_if_last(void *context, tenon_value *value) {
    const reading *r = context;
    if (r->slots[value->id].last_reader == r->node)
        release(&r->slots[value->id]);
    return TENON_OK;
}

static tenon_status fetch(const interpreter *in, const tenon_value *value,
                          const tenon_tensor **tensor) {
    const slot *s = &in->slots[value->id];
    *tensor = value->constant ? value->constant : s->owned ? s->owned : s->borrowed;
    return *tensor ? TENON_OK : tn_invalid("'%s' is read before it has a value", value->name);
}

static void report_step(const interpreter *in, const tn_call *call, double seconds) {
    const tenon_node *node = call->node;
    const tenon_tensor *output = call->outputs[0];
    tn_phrase shape = output ? tn_shape_text(&output->shape) : (tn_phrase){""};
    tenon_step_report report = {
        .name = *node->name || !tn_output(node, 0) ? node->name : tn_output(node, 0)->name,
        .op = node->op,
        .kernel = "reference",
        .shape = shape.text,
        .seconds = seconds,
        .flops = tn_op_flops(node, call->inputs, output),
    };
    tn_budget *budget = tn_use_budget(NULL); // What the caller allocates is not the run's.
    in->options->on_step(in->options->user, &report);
    tn_use_budget(budget);
}

static tenon_status run_node(interpreter *in, const tenon_node *node) {
    const tn_op *op = tn_op_find(node);
    if (!op)
        return tn_within_node(tn_unsupported("the operator is not supported"), node);
    TN_SCOPED const tenon_tensor **inputs = tn_new(const tenon_tensor *, node->inputs.count);
    TN_SCOPED tenon_tensor **outputs = tn_new(tenon_tensor *, node->outputs.count);
    TN_TRY_ALLOC(inputs && outputs);
    for (size_t i = 0; i < node->inputs.count; i++)
        if (tn_input(node, i))
            TN_TRY(fetch(in, tn_input(node, i), &inputs[i]));
    tn_call call = {.node = node, .inputs = inputs, .outputs = outputs, .runner = &in->runner};
    double start = tenon_clock_seconds();
    TN_TRY(tn_op_evaluate(op, &call));
    // A subgraph's time is part of its owner's step.
    if (in->options->on_step && node->graph == in->main)
        report_step(in, &call, tenon_clock_seconds() - start);
    for (size_t i = 0; i < node->outputs.count; i++) {
        if (!tn_output(node, i))
            continue;
        slot *s = &in->slots[tn_output(node, i)->id];
        s->owned = outputs[i];
        if (!s->last_reader)
            release(s);
    }
    return tn_node_visit_reads(node, release_if_last, &(reading){in->slots, node});
}

// A subgraph's results are shared. Of the main graph's, one that nothing else holds is handed over,
// and any other is copied.
static tenon_status deliver(const interpreter *in, const tenon_graph *graph,
                            const tenon_value *value, tenon_tensor **output) {
    const tenon_tensor *result;
    TN_TRY(fetch(in, value, &result));
    bool spare = result == in->slots[value->id].owned && result->references == 1 &&
                 !tn_dtype_is_container(result->dtype);
    if (!*output && (spare || graph != in->main)) {
        *output = tn_tensor_retain(result);
        return TENON_OK;
    }
    TN_TRY(tn_within(tn_tensor_renew(result->dtype, &result->shape, output), "output '%s'",
                     value->name));
    tn_copy((*output)->data, result->data, result->bytes);
    return TENON_OK;
}

static tenon_status run_graph(interpreter *in, const tenon_graph *graph,
                              const tenon_tensor *const *inputs, tenon_tensor **outputs) {
    for (size_t i = 0, fed = 0; i < graph->inputs.count; i++)
        if (!graph->inputs.items[i]->constant)
            in->slots[graph->inputs.items[i]->id].borrowed = inputs[fed++];
    TN_TRY(tn_check_cancel(in->runner.cancel));
    TN_EACH_NODE (node, graph) {
        TN_TRY(run_node(in, node));
        TN_TRY(tn_check_cancel(in->runner.cancel));
    }
    for (size_t i = 0; i < tenon_graph_output_count(graph); i++)
        TN_TRY(deliver(in, graph, tenon_graph_output(graph, i), &outputs[i]));
    return tn_node_visit_reads(graph->sink, release_if_last, &(reading){in->slots, graph->sink});
}

static tenon_status run_subgraph(tn_runner *runner, const tenon_graph *graph,
                                 const tenon_tensor *const *inputs, tenon_tensor **outputs) {
    return run_graph((interpreter *)runner, graph, inputs, outputs);
}

tenon_status tn_interpret(const tenon_graph *graph, const tenon_tensor *const *inputs,
                          tenon_tensor **outputs, const struct tenon_run_options *options) {
    size_t count = graph->model->values.count;
    TN_SCOPED slot *slots = tn_new(slot, count);
    TN_TRY_ALLOC(slots);
    TN_TRY(tn_graph_visit((tenon_graph *)graph, find_last_readers, slots));
    interpreter in = {{options->cancel, run_subgraph}, graph, options, slots};
    tenon_status status = run_graph(&in, graph, inputs, outputs);
    for (size_t i = 0; i < count; i++)
        release(&slots[i]);
    return status;
}
