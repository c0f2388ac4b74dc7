// From opset 11 to a later one. Most operators only gained types or options on the way; the table
// has those whose spelling or meaning changed.
#include "ops/composite/expand.h"
#include "passes/infer.h"
#include "passes/join/join.h"
#include "passes/passes.h"

static tenon_status list_to_input(tn_builder *b, const char *name) {
    const tn_attribute *given = tn_node_attribute(b->target, name);
    if (!given)
        return TENON_OK;
    if (given->kind != TN_INTS)
        return tn_invalid("the attribute '%s' is of the wrong kind", name);
    tenon_value *list = tn_integers(b, given->ints, given->count);
    TN_TRY(b->status);
    tenon_node_remove_attribute(b->target, name);
    return tenon_node_set_input(b->target, 1, list);
}

static tenon_status move_axes(tn_builder *b) {
    return list_to_input(b, "axes");
}

static tenon_status move_split(tn_builder *b) {
    return list_to_input(b, "split");
}

static tenon_status count_outputs(tn_builder *b) {
    int64_t count = (int64_t)b->target->outputs.count;
    return tn_argument(b, 1) ? TENON_OK : tenon_node_set_int(b->target, "num_outputs", count);
}

// Outside training, the ratio means nothing.
static tenon_status drop_ratio(tn_builder *b) {
    tenon_node_remove_attribute(b->target, "ratio");
    return TENON_OK;
}

static tenon_status keep_last_axis(tn_builder *b) {
    int64_t axis = tenon_node_int(b->target, "axis", 1);
    const tenon_value *data = tn_argument(b, 0);
    if (axis != -1 && (!data || axis != data->type.rank - 1))
        return tn_unsupported("it runs over several axes, and from opset 13 over one");
    return tenon_node_set_int(b->target, "axis", -1);
}

static tenon_status keep_one_output(tn_builder *b) {
    return b->target->outputs.count == 1 ? TENON_OK : tn_unsupported("it is in training mode");
}

static tenon_status keep_coordinates(tn_builder *b) {
    const char *mode = tenon_node_string(b->target, "coordinate_transformation_mode", "");
    return tn_equal(mode, "tf_half_pixel_for_nn") ? tn_unsupported("'%s' went at opset 13", mode)
                                                  : TENON_OK;
}

// In the order in which they happened.
static const struct {
    const char *op;
    int64_t changed_at;
    tenon_status (*raise)(tn_builder *b); // NULL if the old meaning is not carried over.
} changes[] = {
    {"Dropout", 12, drop_ratio},
    {"Hardmax", 13, keep_last_axis},
    {"LogSoftmax", 13, keep_last_axis},
    {"ReduceSum", 13, move_axes},
    {"Resize", 13, keep_coordinates},
    {"Softmax", 13, keep_last_axis},
    {"Split", 13, move_split},
    {"Squeeze", 13, move_axes},
    {"Unsqueeze", 13, move_axes},
    {"BatchNormalization", 14, keep_one_output},
    {"RoiAlign", 16, NULL},
    {"ReduceL1", 18, move_axes},
    {"ReduceL2", 18, move_axes},
    {"ReduceLogSum", 18, move_axes},
    {"ReduceLogSumExp", 18, move_axes},
    {"ReduceMax", 18, move_axes},
    {"ReduceMean", 18, move_axes},
    {"ReduceMin", 18, move_axes},
    {"ReduceProd", 18, move_axes},
    {"ReduceSumSquare", 18, move_axes},
    {"Split", 18, count_outputs},
    {"DFT", 20, NULL},
    {"GridSample", 20, NULL},
    {"GroupNormalization", 21, NULL},
};

static tenon_status raise_node(tenon_node *node, int64_t opset) {
    tn_builder builder = {node, "raise_opset", opset};
    for (size_t i = 0; i < TN_COUNT_OF(changes); i++) {
        long long changed_at = changes[i].changed_at;
        if (!tn_node_is(node, changes[i].op) || node->opset >= changed_at || opset < changed_at)
            continue;
        TN_TRY(changes[i].raise ? changes[i].raise(&builder)
                                : tn_unsupported("its meaning changed at opset %lld", changed_at));
    }
    node->opset = opset;
    return TENON_OK;
}

static tenon_status raise_graph(void *opset, tenon_graph *graph) {
    TN_EACH_NODE (node, graph)
        if (!*node->domain)
            TN_TRY(tn_within_node(raise_node(node, *(int64_t *)opset), node));
    return TENON_OK;
}

tenon_status tn_raise_to_opset(tenon_model *model, int64_t opset) {
    long long old = tenon_model_opset(model, "");
    TN_TRY(tn_raise_to_opset_11(model));
    TN_TRY(tn_inline_functions(model));
    model->functions.count = 0; // Their bodies are of the old opset.
    TN_TRY(tn_infer_types(model));
    TN_TRY(tn_within(tn_graph_visit(model->graph, raise_graph, &opset),
                     "cannot take it from opset %lld to %lld, so export both files for one opset",
                     old, (long long)opset));
    for (size_t i = 0; i < model->opsets.count; i++) {
        tn_opset *import = &model->opsets.items[i];
        if (!*import->domain || tn_equal(import->domain, "ai.onnx"))
            import->version = opset;
    }
    return tenon_model_import_opset(model, "", opset);
}
