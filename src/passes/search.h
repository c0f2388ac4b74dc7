// Finding the nodes of one kind, in a graph and all its subgraphs.
#ifndef TN_PASSES_SEARCH_H
#define TN_PASSES_SEARCH_H

#include "graph/graph.h"

typedef bool tn_node_test(const tenon_node *node);

typedef struct tn_found_nodes {
    size_t count;
    const tenon_node *first; // NULL if there is none.
} tn_found_nodes;

tn_found_nodes tn_find_nodes(tenon_graph *graph, tn_node_test *test);

#endif
