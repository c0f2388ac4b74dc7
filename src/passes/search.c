#include "passes/search.h"

typedef struct search {
    tn_node_test *test;
    tn_found_nodes found;
} search;

static tenon_status search_graph(void *context, tenon_graph *graph) {
    search *s = context;
    TN_EACH_NODE (node, graph)
        if (s->test(node) && !s->found.count++)
            s->found.first = node;
    return TENON_OK;
}

tn_found_nodes tn_find_nodes(tenon_graph *graph, tn_node_test *test) {
    search s = {test};
    tn_graph_visit(graph, search_graph, &s);
    return s.found;
}
