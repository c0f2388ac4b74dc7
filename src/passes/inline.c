#include "onnx/calls.h"
#include "passes/passes.h"

// ---- Counting first, since forty functions that each call the next twice are a small file

// What a graph comes to: its nodes, and copies of the graphs that its function's caller gives.
typedef struct tally {
    size_t nodes, given_graphs;
} tally;

static void add(tally *sum, size_t times, tally more) {
    sum->nodes = tn_size_add(sum->nodes, tn_size_mul(times, more.nodes));
    sum->given_graphs = tn_size_add(sum->given_graphs, tn_size_mul(times, more.given_graphs));
}

static tally count_graph(const tenon_graph *graph, const tally *functions);

static tally count_subgraphs(const tenon_node *node, const tally *functions) {
    tally sum = {0};
    const tenon_graph *subgraph;
    for (size_t i = 0; (subgraph = tn_node_subgraph_at(node, i)); i++)
        add(&sum, 1, count_graph(subgraph, functions));
    for (size_t i = 0; i < node->attributes.count; i++)
        sum.given_graphs += node->attributes.items[i].reference &&
                            tn_attribute_holds_graphs(&node->attributes.items[i]);
    return sum;
}

// An Identity passes on each output. A call with none leaves no node, but takes time and memory.
static size_t cost_of_call(const tenon_node *call) {
    size_t outputs = 0;
    for (size_t i = 0; i < call->outputs.count; i++)
        outputs += tn_output(call, i) != NULL;
    return outputs ? outputs : 1;
}

// A call that gives several graphs is counted as if each reference were to all of them.
static tally count_graph(const tenon_graph *graph, const tally *functions) {
    tally sum = {0};
    TN_EACH_NODE (node, graph) {
        const tn_function *called = tn_node_function(node);
        tally own = called ? functions[called - graph->model->functions.items] : (tally){1, 1};
        add(&sum, 1, (tally){own.nodes});
        add(&sum, own.given_graphs, count_subgraphs(node, functions));
        if (called)
            add(&sum, 1, (tally){cost_of_call(node)});
    }
    return sum;
}

static tenon_status check_inlined_size(const tenon_model *model) {
    TN_SCOPED size_t *order = tn_new(size_t, model->functions.count);
    TN_SCOPED tally *functions = tn_new(tally, model->functions.count);
    TN_TRY_ALLOC(order && functions);
    TN_TRY(tn_order_functions(model, order));
    for (size_t i = 0; i < model->functions.count; i++) {
        const tenon_graph *body = model->functions.items[order[i]].body;
        tally sum = count_graph(body, functions), defaults = count_subgraphs(body->sink, functions);
        add(&sum, sum.given_graphs, (tally){defaults.nodes});
        functions[order[i]] = sum;
    }
    return tn_check_limit(TENON_LIMIT_NODES, count_graph(model->graph, functions).nodes,
                          "nodes, with functions inlined,");
}

// ---- Inlining

// Each call's body is looked at next, for the calls that it brings.
static tenon_status inline_calls(void *context, tenon_graph *graph) {
    (void)context;
    for (tenon_node *node = graph->first, *before = NULL; node;
         node = before ? before->next : graph->first) {
        const tn_function *function = tn_node_function(node);
        if (function)
            TN_TRY(tn_node_inline(node, function));
        else
            before = node;
    }
    return TENON_OK;
}

// A function may use domains that only it imports.
static tenon_status import_domains(void *model, tenon_graph *graph) {
    TN_EACH_NODE (node, graph)
        if (node->opset && !tenon_model_opset(model, node->domain))
            TN_TRY(tenon_model_import_opset(model, node->domain, node->opset));
    return TENON_OK;
}

tenon_status tn_inline_functions(tenon_model *model) {
    if (model->functions.count == 0)
        return TENON_OK;
    for (size_t i = 0; i < model->functions.count; i++)
        TN_TRY(tn_within(tenon_graph_sort(model->functions.items[i].body), "function '%s'",
                         model->functions.items[i].name));
    TN_TRY(check_inlined_size(model));
    TN_TRY(tn_graph_visit(model->graph, inline_calls, NULL));
    model->functions.count = 0;
    // A default graph may read any value of the body, whichever node it ends up in.
    TN_TRY(tenon_graph_sort(model->graph));
    return tn_graph_visit(model->graph, import_domains, model);
}
