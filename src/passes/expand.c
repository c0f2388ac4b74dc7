// Expanding composite operators. An expansion may need its inputs' types, so the sweep infers them.
#include "ops/op.h"
#include "passes/passes.h"
#include "passes/search.h"

// Exporters declare the shapes of a loop's first trip, which later trips may not keep.
static void forget_input_lengths(const tenon_graph *graph) {
    for (size_t i = 0; i < graph->inputs.count; i++) {
        tenon_value *input = graph->inputs.items[i];
        for (int axis = 0; !input->constant && axis < input->type.rank; axis++)
            input->type.dims[axis] = tn_dim_unknown();
    }
}

// A branch may be wrong for these shapes and never be taken: if it is, running says so.
static tenon_status infer(tenon_node *node) {
    tenon_status status = tn_node_infer(node);
    if (status == TENON_OK || status == TENON_ERROR_MEMORY || !node->graph->owner)
        return status;
    for (size_t i = 0; i < node->outputs.count; i++)
        if (tn_output(node, i))
            tn_output(node, i)->type.rank = TN_UNKNOWN_RANK;
    return TENON_OK;
}

static tenon_status expand_graph(tenon_graph *graph) {
    for (tenon_node *node = graph->first; node;) {
        const tn_op *composite = tn_composite_find(node);
        if (composite) {
            tenon_node *before = node->previous;
            TN_TRY(tn_node_expand(composite, node));
            node = before ? before->next : graph->first;
            continue;
        }
        tenon_graph *subgraph;
        tn_node_type_body(node);
        for (size_t i = 0; (subgraph = tn_node_subgraph_at(node, i)); i++) {
            forget_input_lengths(subgraph);
            TN_TRY(expand_graph(subgraph));
        }
        TN_TRY(infer(node));
        node = node->next;
    }
    return TENON_OK;
}

static bool is_composite(const tenon_node *node) {
    return tn_composite_find(node) != NULL;
}

tenon_status tn_expand_composites(tenon_model *model) {
    return tn_find_nodes(model->graph, is_composite).count ? expand_graph(model->graph) : TENON_OK;
}
