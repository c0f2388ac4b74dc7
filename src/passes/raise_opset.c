// From one opset to a later one. Most operators only gained types or options on the way; the table
// has those whose spelling or meaning changed.
#include "ops/composite/expand.h"
#include "ops/efficient_nms.h"
#include "passes/infer.h"
#include "passes/passes.h"

enum { RAISED_OPSET = 11, RAISED_IR_VERSION = 6 };

// Makes an attribute, if the node has it, a constant input. A `scalar` has no axes.
static tenon_status to_input(tn_builder *b, const char *name, size_t index, tenon_dtype dtype,
                             bool scalar) {
    const tn_attribute *given = tn_node_attribute(b->target, name);
    if (!given)
        return TENON_OK;
    bool real = given->kind == TN_FLOAT || given->kind == TN_FLOATS;
    if ((!real && given->kind != TN_INT && given->kind != TN_INTS) || (scalar && given->count != 1))
        return tn_invalid("the attribute '%s' is of the wrong kind", name);
    if (dtype == TENON_DTYPE_UNKNOWN)
        return tn_unsupported("its input's element type is not known");
    tenon_value *value = tn_build_constant(b, dtype, &(tn_shape){!scalar, {(int64_t)given->count}});
    TN_TRY(b->status);
    for (size_t i = 0; i < given->count; i++) {
        if (real)
            tn_tensor_set_real(value->constant, (int64_t)i, given->floats[i]);
        else
            tn_tensor_set_int(value->constant, (int64_t)i, given->ints[i]);
    }
    tenon_node_remove_attribute(b->target, name);
    return tenon_node_set_input(b->target, index, value);
}

static tenon_status to_integers(tn_builder *b, const char *name, size_t index) {
    return to_input(b, name, index, TENON_INT64, false);
}

static tenon_status to_element(tn_builder *b, const char *name, size_t index) {
    const tenon_value *data = tn_argument(b, 0);
    return to_input(b, name, index, data ? data->type.dtype : TENON_DTYPE_UNKNOWN, true);
}

// ---- Up to opset 11

static tenon_status raise_batch_normalization(tn_builder *b) {
    if (!tenon_node_int(b->target, "spatial", 1))
        return tn_unsupported("statistics for each position went at opset 9");
    tenon_node_remove_attribute(b->target, "spatial");
    return TENON_OK;
}

static tenon_status raise_clip(tn_builder *b) {
    TN_TRY(to_element(b, "min", 1));
    return to_element(b, "max", 2);
}

static tenon_status raise_dropout(tn_builder *b) {
    tenon_value *mask = tn_output(b->target, 1);
    if (mask && mask->use_count)
        return tn_unsupported("its mask is read, and has another type from opset 10");
    if (mask)
        mask->type.dtype = TENON_BOOL;
    return TENON_OK;
}

static tenon_status raise_pad(tn_builder *b) {
    TN_TRY(to_integers(b, "pads", 1));
    return to_element(b, "value", 2);
}

// Upsample becomes Resize.
static tenon_status raise_resize(tn_builder *b) {
    tenon_node *node = b->target;
    TN_TRY(to_input(b, "scales", 1, TENON_FLOAT32, false));
    bool nearest = tn_equal(tenon_node_string(node, "mode", "nearest"), "nearest");
    const tenon_tensor *scales = tn_constant_input(node, 1);
    const tenon_node *source = tn_input(node, 1) ? tn_input(node, 1)->producer : NULL;
    if (tn_node_is(source, "Constant"))
        scales = tenon_node_tensor(source, "value");
    bool may_shrink = !scales || scales->dtype != TENON_FLOAT32;
    for (int64_t i = 0; !may_shrink && i < scales->count; i++)
        may_shrink = tn_tensor_real(scales, i) < 1;
    if (nearest && may_shrink && tn_node_is(node, "Resize"))
        return tn_unsupported("it may shrink an axis, where opset 10 rounds the other way");
    node->op = "Resize";
    tenon_value *no_region = tn_build_constant(b, TENON_FLOAT32, &(tn_shape){1, {0}});
    TN_TRY(b->status);
    TN_TRY(tenon_node_set_input(node, 2, tn_input(node, 1)));
    TN_TRY(tenon_node_set_input(node, 1, no_region));
    TN_TRY(tenon_node_set_string(node, "coordinate_transformation_mode", "asymmetric"));
    return nearest ? tenon_node_set_string(node, "nearest_mode", "floor") : TENON_OK;
}

static tenon_status raise_scatter(tn_builder *b) {
    b->target->op = "ScatterElements";
    return TENON_OK;
}

static tenon_status raise_slice(tn_builder *b) {
    TN_TRY(to_integers(b, "starts", 1));
    TN_TRY(to_integers(b, "ends", 2));
    return to_integers(b, "axes", 3);
}

static tenon_status raise_top_k(tn_builder *b) {
    return to_integers(b, "k", 1);
}

// ---- After it

static tenon_status move_axes(tn_builder *b) {
    return to_integers(b, "axes", 1);
}

static tenon_status move_split(tn_builder *b) {
    return to_integers(b, "split", 1);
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

// ---- The pass

// An operator's changes are in the order in which they happened.
static const struct {
    const char *op;
    int64_t changed_at;
    tenon_status (*raise)(tn_builder *b); // NULL if the old meaning has no new spelling.
} changes[] = {
    {"BatchNormalization", 9, raise_batch_normalization},
    {"Clip", 11, raise_clip},
    {"Dropout", 10, raise_dropout},
    {"OneHot", 11, NULL}, // Negative indices came to count from the end.
    {"Pad", 11, raise_pad},
    {"Resize", 11, raise_resize},
    {"Scan", 9, NULL}, // It lost its batch axis.
    {"Scatter", 11, raise_scatter},
    {"Slice", 10, raise_slice},
    {"TopK", 10, raise_top_k},
    {"Upsample", 11, raise_resize},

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
    if (node->opset < RAISED_OPSET && !tn_op_find(node) && !tn_composite_find(node) &&
        !tn_node_is_efficient_nms(node))
        return tn_unsupported("the operator is not known");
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

static tenon_status declare_opset(tenon_model *model, int64_t opset) {
    for (size_t i = 0; i < model->opsets.count; i++) {
        tn_opset *import = &model->opsets.items[i];
        if (!*import->domain || tn_equal(import->domain, "ai.onnx"))
            import->version = opset;
    }
    return tenon_model_import_opset(model, "", opset);
}

tenon_status tn_raise_to_opset_11(tenon_model *model) {
    long long opset = tenon_model_opset(model, "");
    if (opset >= RAISED_OPSET)
        return TENON_OK;
    if (opset && opset < TN_OLDEST_OPSET)
        return tn_unsupported("opset %lld is too old; export the model for opset 11 or later",
                              opset);
    TN_TRY(tn_inline_functions(model));
    TN_TRY(tn_infer_types(model));
    TN_TRY(tn_within(tn_graph_visit(model->graph, raise_graph, &(int64_t){RAISED_OPSET}),
                     "cannot take the model from opset %lld to 11, so export it for 11 or later",
                     opset));
    model->ir_version = tn_max(model->ir_version, RAISED_IR_VERSION);
    return declare_opset(model, RAISED_OPSET);
}

tenon_status tn_raise_to_opset(tenon_model *model, int64_t opset) {
    long long old = tenon_model_opset(model, "");
    TN_TRY(tn_raise_to_opset_11(model));
    TN_TRY(tn_inline_functions(model));
    TN_TRY(tn_infer_types(model));
    TN_TRY(tn_within(tn_graph_visit(model->graph, raise_graph, &opset),
                     "cannot take it from opset %lld to %lld, so export both files for one opset",
                     old, (long long)opset));
    return declare_opset(model, opset);
}
