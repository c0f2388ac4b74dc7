#include "graph/builder.h"

static tenon_status add_output(tenon_node *node, tenon_value **output) {
    TN_TRY(tn_value_create_fresh(node->graph, node->op, output));
    return tn_node_add_output(node, *output);
}

static tenon_status add_node(tn_builder *builder, const char *op, tenon_value *const *inputs,
                             size_t input_count) {
    tenon_node *target = builder->target;
    TN_TRY(tn_node_create(builder->body ? builder->body : target->graph,
                          builder->body ? NULL : target, "", op, target->name, &builder->node));
    builder->node->opset = builder->opset;
    builder->node->origin.composite = target->origin.composite;
    TN_TRY(tn_node_absorb(builder->node, target, builder->pass));
    for (size_t i = 0; i < input_count; i++)
        if (inputs[i])
            TN_TRY(tenon_node_set_input(builder->node, i, inputs[i]));
    return TENON_OK;
}

void tn_build_node(tn_builder *builder, const char *op, tenon_value *const *inputs,
                   size_t input_count) {
    TN_BUILD_TRY(builder, add_node(builder, op, inputs, input_count));
}

tenon_value *tn_build_output(tn_builder *builder) {
    tenon_value *output = NULL;
    TN_BUILD_TRY(builder, add_output(builder->node, &output));
    return builder->status == TENON_OK ? output : NULL;
}

tenon_value *tn_build_list(tn_builder *builder, const char *op, tenon_value *const *inputs,
                           size_t input_count) {
    tn_build_node(builder, op, inputs, input_count);
    return tn_build_output(builder);
}

void tn_build_float(tn_builder *builder, const char *name, float value) {
    TN_BUILD_TRY(builder, tenon_node_set_float(builder->node, name, value));
}

void tn_build_int(tn_builder *builder, const char *name, int64_t value) {
    TN_BUILD_TRY(builder, tenon_node_set_int(builder->node, name, value));
}

void tn_build_inherit(tn_builder *builder) {
    for (size_t i = 0; i < builder->target->attributes.count; i++) {
        const tn_attribute *attribute = &builder->target->attributes.items[i];
        if (!tn_attribute_holds_graphs(attribute))
            TN_BUILD_TRY(builder, tn_node_set_attribute(builder->node, attribute));
    }
}

tenon_value *tn_build_constant(tn_builder *builder, tenon_dtype dtype, const tn_shape *shape) {
    tenon_value *value = NULL;
    tenon_tensor *tensor = NULL;
    TN_BUILD_TRY(builder, tn_tensor_create(dtype, shape, &tensor));
    TN_BUILD_TRY(builder, tn_value_create_fresh(builder->target->graph, "constant", &value));
    TN_BUILD_TRY(builder, tn_value_make_constant(value, tensor));
    tenon_tensor_free(tensor);
    return builder->status == TENON_OK ? value : NULL;
}

tenon_status tn_build_replace(tn_builder *builder, tenon_value *result) {
    TN_TRY(builder->status);
    tenon_value *output = tn_output(builder->target, 0);
    tn_node_detach(builder->target);
    tn_node_set_output(result->producer, 0, output);
    return TENON_OK;
}

// Whether result `index` is a new node's output that no earlier result has claimed.
static bool is_free_to_take(const tenon_node *target, tenon_value *const *results, size_t index) {
    bool is_free = results[index]->producer != NULL;
    for (size_t i = 0; i < target->inputs.count; i++)
        is_free &= tn_input(target, i) != results[index];
    for (size_t i = 0; i < index; i++)
        is_free &= !tn_output(target, i) || results[i] != results[index];
    return is_free;
}

static tenon_status take_place_of(tenon_value *result, tenon_value *output) {
    size_t index = 0;
    while (tn_output(result->producer, index) != result)
        index++;
    TN_TRY(tenon_value_replace(result, output));
    tn_node_set_output(result->producer, index, output);
    return TENON_OK;
}

tenon_status tn_build_replace_all(tn_builder *builder, tenon_value **results) {
    tenon_node *target = builder->target;
    for (size_t i = 0; i < target->outputs.count && builder->status == TENON_OK; i++)
        if (tn_output(target, i) && !is_free_to_take(target, results, i))
            results[i] = tn_build(builder, "Identity", results[i]);
    TN_TRY(builder->status);
    tn_node_detach(target);
    for (size_t i = 0; i < target->outputs.count; i++)
        if (tn_output(target, i))
            TN_TRY(take_place_of(results[i], tn_output(target, i)));
    return TENON_OK;
}

tenon_status tn_name_built_nodes(tenon_graph *graph, const tenon_node *before,
                                 const tenon_node *end, const char *pass) {
    for (tenon_node *node = before ? before->next : graph->first; node != end; node = node->next)
        TN_TRY_ALLOC(node->name = tn_arena_format(&graph->model->arena, "%s/%s", pass,
                                                  tn_output(node, 0)->name));
    return TENON_OK;
}
