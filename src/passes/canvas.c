// Canvases: the zeros that a scatter writes into, as when pillars become an image.
#include "ops/composite/expand.h"
#include "passes/listed.h"
#include "passes/passes.h"

// Exporters put a few of these on either side of a scatter.
enum { MOST_MOVES = 12 };

static bool only_moves(const tenon_node *node) {
    return node && tn_input(node, 0) && tn_output(node, 0) &&
           tn_node_is_listed(node, "Reshape Transpose Squeeze Unsqueeze Flatten Identity Cast "
                                   "Slice Concat Expand");
}

static bool is_scatter(const tenon_node *node) {
    return node && tn_input(node, 0) &&
           tn_node_is_listed(node, "Scatter ScatterElements ScatterND");
}

static const tenon_value *before_moves(const tenon_value *value) {
    for (int i = 0; i < MOST_MOVES && only_moves(value->producer); i++)
        value = tn_input(value->producer, 0);
    return value;
}

static bool is_all_zeros(const tenon_tensor *tensor) {
    const char *bytes = tensor->data;
    return !tensor->bytes || (!bytes[0] && memcmp(bytes, bytes + 1, tensor->bytes - 1) == 0);
}

static bool is_filled_with_zeros(const tenon_value *value) {
    if (!tn_node_is(value->producer, "ConstantOfShape"))
        return value->constant && value->constant->count == 1 && is_all_zeros(value->constant);
    const tenon_tensor *filler = tenon_node_tensor(value->producer, "value");
    return !filler || is_all_zeros(filler);
}

bool tn_is_scattered_into_zeros(const tenon_value *value) {
    const tenon_node *scatter = before_moves(value)->producer;
    return is_scatter(scatter) && is_filled_with_zeros(before_moves(tn_input(scatter, 0)));
}

bool tn_is_canvas(const tenon_value *value) {
    for (int i = 0; value && i < MOST_MOVES; i++) {
        const tenon_value *moved = NULL;
        TN_EACH_USE (use, value) {
            if (use->index == 0 && is_scatter(use->node))
                return true;
            if (use->index == 0 && only_moves(use->node))
                moved = tn_output(use->node, 0);
        }
        value = moved;
    }
    return false;
}

static tenon_status unfold_canvas(tenon_node *scatter) {
    tenon_value *stored = tn_input(scatter, 0);
    const tenon_tensor *zeros = stored->constant;
    if (!zeros || zeros->dtype != TENON_FLOAT32 || zeros->count < 2 || !is_all_zeros(zeros))
        return TENON_OK;
    tn_builder b = {scatter, "unfold-canvas", scatter->opset};
    tenon_value *shape = tn_integers(&b, zeros->shape.dims, (size_t)zeros->shape.rank);
    tenon_value *filled = tn_build(&b, "ConstantOfShape", shape);
    TN_TRY(b.status);
    filled->type = stored->type;
    return tenon_node_set_input(scatter, 0, filled);
}

static tenon_status unfold_in_graph(void *context, tenon_graph *graph) {
    (void)context;
    TN_EACH_NODE (node, graph)
        if (is_scatter(node))
            TN_TRY(unfold_canvas(node));
    return TENON_OK;
}

tenon_status tn_unfold_canvases(tenon_model *model) {
    return tn_graph_visit(model->graph, unfold_in_graph, NULL);
}
