// Topological order, by a depth-first search with its own stack, since chains can be very long.
#include "graph/graph.h"

typedef enum progress { UNSEEN, OPEN, PLACED } progress;

typedef struct sorter {
    tenon_graph *graph;
    size_t first_id, end_id;
    uint8_t *progress; // By node id, from the first.
    TN_ARRAY(tenon_node *) stack, order;
} sorter;

static uint8_t *progress_of(const sorter *s, const tenon_node *node) {
    return &s->progress[node->id - s->first_id];
}

static tenon_status push_producer(void *context, tenon_value *value) {
    sorter *s = context;
    tenon_node *producer = value->producer;
    if (!producer && !value->constant && !value->is_input)
        return tn_invalid("it reads '%s', which nothing produces", value->name);
    if (!producer || producer->graph != s->graph || *progress_of(s, producer) == PLACED)
        return TENON_OK;
    if (*progress_of(s, producer) == OPEN)
        return tn_invalid("the graph has a cycle through '%s'", value->name);
    return tn_array_push(NULL, &s->stack, producer);
}

static tenon_status place_after_producers(sorter *s, tenon_node *root) {
    TN_TRY(tn_array_push(NULL, &s->stack, root));
    while (s->stack.count) {
        tenon_node *node = s->stack.items[s->stack.count - 1];
        if (*progress_of(s, node) == UNSEEN) {
            *progress_of(s, node) = OPEN;
            TN_TRY(tn_within_node(tn_node_visit_reads(node, push_producer, s), node));
            continue;
        }
        s->stack.count--;
        if (*progress_of(s, node) == OPEN)
            TN_TRY(tn_array_push(NULL, &s->order, node));
        *progress_of(s, node) = PLACED;
    }
    return TENON_OK;
}

static tenon_status sort_one(void *context, tenon_graph *graph) {
    sorter *s = context;
    s->graph = graph;
    s->order.count = 0;
    TN_EACH_NODE (node, graph)
        TN_TRY(place_after_producers(s, node));
    TN_TRY(tn_within(tn_node_visit_reads(graph->sink, push_producer, s), "the graph's output"));
    tenon_node *previous = NULL;
    for (size_t i = 0; i < s->order.count; i++) {
        tenon_node *node = s->order.items[i];
        *(previous ? &previous->next : &graph->first) = node;
        node->previous = previous;
        node->next = NULL;
        graph->last = previous = node;
    }
    return TENON_OK;
}

static tenon_status cover_ids(void *context, tenon_graph *graph) {
    sorter *s = context;
    TN_EACH_NODE (node, graph)
        s->end_id = node->id < s->end_id ? s->end_id : node->id + 1;
    return TENON_OK;
}

// A graph is older than its nodes. Each of a model's many functions is sorted, so the table for one
// must not be as large as the model.
tenon_status tenon_graph_sort(tenon_graph *graph) {
    sorter s = {.first_id = graph->sink->id, .end_id = graph->sink->id};
    if (graph == graph->model->graph)
        s.end_id = graph->model->node_serial;
    else
        TN_TRY(tn_graph_visit(graph, cover_ids, &s));
    TN_TRY_ALLOC(s.progress = tn_new(uint8_t, s.end_id - s.first_id));
    tenon_status status = tn_graph_visit(graph, sort_one, &s);
    tn_free(s.progress);
    tn_free(s.stack.items);
    tn_free(s.order.items);
    return status;
}
