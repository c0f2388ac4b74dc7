// Shorthand for the graphs that tests build. A failure fails the test.
#ifndef TESTS_SUPPORT_GRAPHS_H
#define TESTS_SUPPORT_GRAPHS_H

#include "graph/graph.h"
#include "support/check.h"

#define ADD(graph, op, outputs, ...)                                                               \
    add_node(graph, op, (tenon_value *[]){__VA_ARGS__},                                            \
             sizeof((tenon_value *[]){__VA_ARGS__}) / sizeof(tenon_value *), outputs)
#define APPLY(graph, op, ...) tn_output(ADD(graph, op, 1, __VA_ARGS__), 0)

static inline tenon_node *add_node(tenon_graph *graph, const char *op, tenon_value **inputs,
                                   size_t count, size_t outputs) {
    tenon_node *node;
    assert_ok(tenon_graph_add_node(graph, op, NULL, inputs, count, outputs, &node));
    return node;
}

static inline tenon_value *add_input(tenon_graph *graph, const char *name) {
    tenon_value *value;
    assert_ok(tenon_graph_add_input(graph, name, &value));
    return value;
}

#endif
