#include "recipe/softmax.h"

static bool keeps_values(const tenon_node *node) {
    static const char *const ops[] = {"Identity", "Reshape",        "Flatten",
                                      "Squeeze",  "Unsqueeze",      "Transpose",
                                      "Cast",     "QuantizeLinear", "DequantizeLinear"};
    for (size_t i = 0; i < TN_COUNT_OF(ops); i++)
        if (tn_node_is(node, ops[i]))
            return true;
    return false;
}

bool tn_ends_in_softmax(const tenon_graph *graph) {
    const tenon_value *value = tenon_graph_output(graph, 0);
    for (size_t left = graph->node_count; left && value && keeps_values(value->producer); left--)
        value = tn_input(value->producer, 0);
    const tenon_node *last = value ? value->producer : NULL;
    return tn_node_is(last, "Softmax") || (last && tenon_node_int(last, TN_SOFTMAX_MARK, 0));
}
