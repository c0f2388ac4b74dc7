// A subgraph may reuse a name from outside it. If an edit then has it read that outer value, the
// file would name the inner one.
#include "onnx/saver.h"

// The value that a file would give `reader` in place of `value`, or NULL.
static tenon_value *shadow_of(const tenon_node *reader, const tenon_value *value) {
    if (!value || value->graph == reader->graph)
        return NULL;
    tenon_value *named = tenon_graph_find_value(reader->graph, value->name);
    return named && named->graph->depth > value->graph->depth ? named : NULL;
}

static bool reads_a_shadowed_value(const tenon_node *node) {
    bool found = false;
    for (size_t i = 0; i < node->inputs.count; i++)
        found |= shadow_of(node, tn_input(node, i)) != NULL;
    return found;
}

static tenon_status look_for_shadows(void *found, tenon_graph *graph) {
    TN_EACH_NODE (node, graph)
        *(bool *)found |= reads_a_shadowed_value(node);
    *(bool *)found |= reads_a_shadowed_value(graph->sink);
    return TENON_OK;
}

static tenon_status give_fresh_name(tenon_value *value) {
    tenon_model *model = value->graph->model;
    const char *name = value->name;
    while (tn_map_get(&model->value_names, name))
        TN_TRY_ALLOC(
            name = tn_arena_format(&model->arena, "%s_%zu", value->name, ++model->name_serial));
    return tenon_value_rename(value, name);
}

static tenon_status uncover_inputs(const tenon_node *node) {
    tenon_value *shadow;
    for (size_t i = 0; i < node->inputs.count; i++)
        while ((shadow = shadow_of(node, tn_input(node, i))))
            TN_TRY(give_fresh_name(shadow));
    return TENON_OK;
}

static tenon_status rename_shadows(void *context, tenon_graph *graph) {
    (void)context;
    TN_EACH_NODE (node, graph)
        TN_TRY(uncover_inputs(node));
    return uncover_inputs(graph->sink);
}

tenon_status tn_copy_without_shadows(const tenon_model *model, tenon_model **copy) {
    *copy = NULL;
    bool found = false;
    TN_TRY(tn_graph_visit(model->graph, look_for_shadows, &found));
    if (!found)
        return TENON_OK;
    TN_TRY(tenon_model_clone(model, copy));
    return tn_graph_visit((*copy)->graph, rename_shadows, NULL);
}
