#include "onnx/calls.h"

enum { UNSEEN = 0, OPEN = -1 };

typedef struct sorter {
    const tenon_model *model;
    int *levels; // For each function that is done: the longest chain of calls that starts with it.
    size_t *order, done;
    TN_ARRAY(size_t) called; // By the functions that are open, the innermost's last.
} sorter;

static tenon_status list_calls(void *context, tenon_graph *graph) {
    sorter *s = context;
    TN_EACH_NODE (node, graph) {
        const tn_function *called = tn_node_function(node);
        if (called)
            TN_TRY(tn_array_push(NULL, &s->called, (size_t)(called - s->model->functions.items)));
    }
    return TENON_OK;
}

static tenon_status place(sorter *s, size_t index, int depth);

// The calls are listed first, so that the depths of graphs and of calls do not multiply on the
// stack.
static tenon_status count_levels(sorter *s, tenon_graph *body, int depth, int *levels) {
    size_t first = s->called.count;
    TN_TRY(tn_graph_visit(body, list_calls, s));
    tenon_graph *default_graph;
    for (size_t i = 0; (default_graph = tn_node_subgraph_at(body->sink, i)); i++)
        TN_TRY(tn_graph_visit(default_graph, list_calls, s));
    int64_t deepest = 0;
    for (size_t i = first; i < s->called.count; i++) {
        TN_TRY(place(s, s->called.items[i], depth + 1));
        deepest = tn_max(deepest, s->levels[s->called.items[i]]);
    }
    s->called.count = first;
    *levels = (int)deepest + 1;
    return TENON_OK;
}

static tenon_status place(sorter *s, size_t index, int depth) {
    const tn_function *function = &s->model->functions.items[index];
    int *levels = &s->levels[index];
    if (*levels == OPEN)
        return tn_invalid("function '%s' is recursive, which ONNX does not allow", function->name);
    TN_TRY(tn_check_limit(TENON_LIMIT_NESTING, depth + tn_max(*levels, 1), "levels of functions"));
    if (*levels != UNSEEN)
        return TENON_OK;
    *levels = OPEN;
    TN_TRY(count_levels(s, function->body, depth, levels));
    if (s->order)
        s->order[s->done++] = index;
    return TENON_OK;
}

tenon_status tn_order_functions(const tenon_model *model, size_t *order) {
    TN_SCOPED int *levels = tn_new(int, model->functions.count);
    TN_TRY_ALLOC(levels);
    sorter s = {model, levels, order};
    tenon_status status = TENON_OK;
    for (size_t i = 0; status == TENON_OK && i < model->functions.count; i++)
        status = place(&s, i, 0);
    tn_free(s.called.items);
    return status;
}
