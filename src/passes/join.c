// Making one model of PointPillars' usual two.
#include "ops/composite/expand.h"
#include "passes/passes.h"

typedef struct joining {
    tenon_model *model, *encoder;
    tenon_value *canvas; // The backbone's input.
    int64_t rows, columns, channels;
    size_t features_index; // Among the encoder's inputs. Any other is the mask.
    bool has_fixed_rows, gives_channels_first;
    tenon_value *inputs[2], *cells; // The joined model's, for each of the encoder's, and its own.
} joining;

// ---- Reading the encoder

// A mask has the features' axes, but for the last, which is absent or of length 1.
static bool is_mask_of(const tn_type *mask, const tn_type *features) {
    int last = features->rank - 1;
    bool fits = mask->rank == last || (mask->rank == last + 1 && tn_dim_is(mask->dims[last], 1));
    return fits && !tn_dim_differs(mask->dims[last - 1], features->dims[last - 1]);
}

static bool holds_features(const tenon_value *input, const tenon_value *other) {
    const tn_type *type = &input->type;
    return tn_dtype_is_float(type->dtype) && (type->rank == 3 || type->rank == 4) &&
           (!other || is_mask_of(&other->type, type));
}

static tenon_status read_encoder_inputs(joining *j) {
    const tenon_graph *graph = j->encoder->graph;
    size_t count = tenon_graph_input_count(graph);
    for (size_t i = 0; count <= 2 && i < count; i++) {
        const tenon_value *input = tenon_graph_input(graph, i);
        if (holds_features(input, tenon_graph_input(graph, 1 - i))) {
            j->features_index = i;
            j->has_fixed_rows = tn_dim_is_number(input->type.dims[input->type.rank - 3]);
            return TENON_OK;
        }
    }
    tn_phrase given = {""};
    for (size_t i = 0; i < count; i++)
        tn_phrase_append(&given, "%s'%s' %s", i ? ", " : "", tenon_graph_input(graph, i)->name,
                         tn_type_shape_text(&tenon_graph_input(graph, i)->type).text);
    return tn_invalid("it must take the points' features, [P,K,F] or [1,P,K,F], and perhaps a mask "
                      "of them, but it takes %s",
                      count ? given.text : "nothing");
}

// Apart from axes of length 1, the output is [P,C] or [C,P].
static tenon_status read_encoder_output(joining *j) {
    const tenon_graph *graph = j->encoder->graph;
    if (tenon_graph_output_count(graph) != 1)
        return tn_invalid("it must have one output, not %zu", tenon_graph_output_count(graph));
    const tn_type *type = &tenon_graph_output(graph, 0)->type;
    int64_t lengths[TN_MAX_RANK + 2] = {-1, -1};
    int count = 0;
    for (int axis = 0; axis < type->rank; axis++)
        if (!tn_dim_is(type->dims[axis], 1))
            lengths[count++] = tn_dim_is_number(type->dims[axis]) ? type->dims[axis].size : -1;
    const int64_t *last_two = lengths + tn_max(count - 2, 0); // Before them is a dynamic batch.
    if (j->channels < 0)
        j->channels = last_two[last_two[1] > 0];
    j->gives_channels_first = last_two[0] == j->channels && last_two[1] != j->channels;
    if (j->channels > 0 &&
        (j->gives_channels_first || last_two[1] == j->channels || last_two[1] < 0))
        return TENON_OK;
    return tn_invalid("it gives %s, which is not a row for each pillar of the backbone's %s",
                      tn_type_shape_text(type).text, tn_type_shape_text(&j->canvas->type).text);
}

// Inlining names such a node after its operator, and a file may not have two of one name.
static tenon_status name_unnamed_nodes(void *context, tenon_graph *graph) {
    (void)context;
    TN_EACH_NODE (node, graph)
        if (!*node->name && tn_output(node, 0))
            node->name = tn_output(node, 0)->name;
    return TENON_OK;
}

// Formulas live only as long as their own model.
static void forget_formulas(tenon_model *model) {
    for (size_t i = 0; i < model->values.count; i++) {
        tn_type *type = &model->values.items[i]->type;
        for (int axis = 0; axis < type->rank; axis++)
            if (!tn_dim_is_number(type->dims[axis]))
                type->dims[axis] = tn_dim_unknown();
    }
}

static tenon_status read_encoder(joining *j, int64_t opset) {
    TN_TRY(tn_raise_to_opset(j->encoder, opset));
    TN_TRY(read_encoder_inputs(j));
    TN_TRY(read_encoder_output(j));
    forget_formulas(j->encoder);
    return tn_graph_visit(j->encoder->graph, name_unnamed_nodes, NULL);
}

static tenon_status import_domains(tenon_model *model, const tenon_model *encoder) {
    model->ir_version = tn_max(model->ir_version, encoder->ir_version);
    for (size_t i = 0; i < encoder->opsets.count; i++) {
        const tn_opset *import = &encoder->opsets.items[i];
        TN_TRY(tenon_model_import_opset(model, import->domain, import->version));
    }
    return TENON_OK;
}

// ---- The new inputs

// A pipeline finds the inputs by name, so a value of the backbone that has one gives it up.
static tenon_status add_input(tenon_graph *graph, const char *name, const tn_type *type,
                              tenon_value **input) {
    tenon_value *holder = tenon_graph_find_value(graph, name);
    tn_phrase other = {""};
    tn_phrase_append(&other, "backbone/%s", name);
    if (holder)
        TN_TRY(tenon_value_rename(holder, other.text));
    TN_TRY(tenon_graph_add_input(graph, name, input));
    (*input)->type = *type;
    return TENON_OK;
}

static tenon_status swap_inputs(joining *j) {
    tenon_graph *graph = j->model->graph;
    graph->inputs.count = 0;
    j->canvas->is_input = false;
    tn_dim count;
    TN_TRY(tn_dim_symbol(j->model->symbols, "pillar_count", &count));
    size_t first = j->features_index;
    int row_axis = tenon_graph_input(j->encoder->graph, first)->type.rank - 3;
    for (size_t i = 0; i < tenon_graph_input_count(j->encoder->graph); i++) {
        tn_type type = tenon_graph_input(j->encoder->graph, i ^ first)->type;
        type.dims[0] = row_axis ? tn_dim_of(1) : type.dims[0];
        type.dims[row_axis] = j->has_fixed_rows ? type.dims[row_axis] : count;
        TN_TRY(add_input(graph, i ? "mask" : "pillars", &type, &j->inputs[i ^ first]));
    }
    return add_input(graph, "cells", &(tn_type){TENON_INT64, 2, {count, tn_dim_of(2)}}, &j->cells);
}

// ---- The new nodes

static tenon_status add_encoder(joining *j, tenon_node *before, tenon_value **encoded) {
    tenon_graph *graph = j->model->graph;
    tenon_node *call;
    TN_TRY(tn_node_create(graph, before, "", "Encoder", "encoder", &call));
    for (size_t i = 0; i < tenon_graph_input_count(j->encoder->graph); i++)
        TN_TRY(tn_node_add_input(call, j->inputs[i]));
    TN_TRY(tn_value_create_fresh(graph, "encoded", encoded));
    TN_TRY(tn_node_add_output(call, *encoded));
    TN_TRY(tn_node_inline(call, &(tn_function){.body = j->encoder->graph}));
    // The Identity that inlining leaves is of no use, and may be of a later opset than the model's.
    tenon_node *identity = (*encoded)->producer;
    *encoded = tn_input(identity, 0);
    return tenon_node_remove(identity);
}

// An encoder of a fixed size is fed padding after the pillars, which has no cells, and ends here.
static tenon_value *pillar_rows(tn_builder *b, const joining *j, tenon_value *x) {
    if (j->gives_channels_first)
        x = tn_transpose(b, tn_reshape(b, x, TN_LIST(j->channels, -1)), TN_LIST(1, 0));
    else
        x = tn_reshape(b, x, TN_LIST(-1, j->channels));
    if (!j->has_fixed_rows)
        return x;
    tenon_value *zero = tn_integers(b, TN_LIST(0)), *shape = tn_build(b, "Shape", j->cells);
    tenon_value *count = tn_build(b, "Gather", shape, zero);
    return tn_build(b, "Slice", x, zero, count, zero);
}

static tenon_value *scatter(tn_builder *b, const joining *j, tenon_value *rows) {
    tenon_dtype dtype = j->canvas->type.dtype;
    if (dtype != tenon_graph_output(j->encoder->graph, 0)->type.dtype)
        rows = tn_cast(b, rows, dtype);
    tenon_value *zeros =
        tn_build(b, "ConstantOfShape", tn_integers(b, TN_LIST(j->rows, j->columns, j->channels)));
    tenon_tensor *zero = NULL;
    TN_BUILD_TRY(b, tn_tensor_from(dtype, &(tn_shape){1, {1}}, &(double){0}, &zero));
    TN_BUILD_TRY(b, tenon_node_set_tensor(b->node, "value", zero));
    tenon_tensor_free(zero);
    tenon_value *map = tn_build(b, "ScatterND", zeros, j->cells, rows);
    map = tn_reshape(b, map, TN_LIST(1, j->rows, j->columns, j->channels));
    return tn_transpose(b, map, TN_LIST(0, 3, 1, 2));
}

static tenon_status add_nodes(joining *j, int64_t opset) {
    tenon_graph *graph = j->model->graph;
    tenon_node *stand_in, *old_first = graph->first;
    TN_TRY(tn_node_create(graph, old_first, "", "Identity", "", &stand_in));
    TN_TRY(tn_node_add_output(stand_in, j->canvas));
    tenon_value *encoded;
    TN_TRY(add_encoder(j, stand_in, &encoded));
    const tenon_node *encoder_end = stand_in->previous;
    tn_builder b = {stand_in, "join", opset};
    TN_TRY(tn_build_replace(&b, scatter(&b, j, pillar_rows(&b, j, encoded))));
    return tn_name_built_nodes(graph, encoder_end, old_first, "scatter");
}

tenon_status tn_join_encoder(tenon_model *backbone, tenon_model *encoder, int64_t rows,
                             int64_t columns) {
    enum { FIRST_WITH_SCATTER = 11 };
    tn_unlist_constants(backbone);
    tn_unlist_constants(encoder);
    int64_t opset = tn_max(tenon_model_opset(backbone, ""), tenon_model_opset(encoder, ""));
    opset = tn_max(opset, FIRST_WITH_SCATTER);
    tenon_value *canvas = tenon_graph_input(backbone->graph, 0);
    joining j = {backbone, encoder, canvas, rows, columns, tenon_value_dim(canvas, 1)};
    TN_TRY(tn_within(read_encoder(&j, opset), "the encoder"));
    TN_TRY(tenon_value_set_type(canvas, canvas->type.dtype, 4,
                                (int64_t[]){1, j.channels, rows, columns}, NULL));
    TN_TRY(tn_raise_to_opset(backbone, opset));
    TN_TRY(import_domains(backbone, encoder));
    TN_TRY(swap_inputs(&j));
    return add_nodes(&j, opset);
}
