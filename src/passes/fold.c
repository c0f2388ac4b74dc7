// Type inference and constant folding, in one sweep, since each feeds the other.
#include "ops/op.h"
#include "passes/passes.h"

static bool describe(const tenon_value *value, tenon_tensor *header) {
    tn_shape shape;
    return tenon_dtype_size(value->type.dtype) && tn_type_shape(&value->type, &shape) &&
           tn_tensor_describe(header, value->type.dtype, &shape) == TENON_OK;
}

// Whether every input is known. `shape_only` stands for the input of a Shape or a Size.
static bool inputs_are_known(const tn_op *op, const tenon_node *node, tenon_tensor *shape_only) {
    if (op->flags & TN_OP_SHAPE_ONLY)
        return describe(tn_input(node, 0), shape_only);
    for (size_t i = 0; i < node->inputs.count; i++)
        if (tn_input(node, i) && !tn_constant_input(node, i))
            return false;
    return true;
}

size_t tn_output_bytes(const tenon_node *node) {
    size_t bytes = 0;
    for (size_t i = 0; i < node->outputs.count; i++) {
        tenon_tensor header = {0};
        if (tn_output(node, i) && !describe(tn_output(node, i), &header))
            return SIZE_MAX;
        bytes = tn_size_add(bytes, header.bytes);
    }
    return bytes;
}

// Takes over the tensors. Inputs that nothing else reads go at once, to keep the peak low.
static tenon_status replace_with_constants(tenon_node *node, tenon_tensor **results) {
    tenon_status status = TENON_OK;
    for (size_t i = 0; i < node->outputs.count; i++) {
        if (status == TENON_OK && tn_output(node, i))
            status = tn_value_make_constant(tn_output(node, i), results[i]);
        tenon_tensor_free(results[i]);
    }
    while (node->inputs.count) {
        tenon_value *input = tn_input(node, node->inputs.count - 1);
        tn_node_truncate_inputs(node, node->inputs.count - 1);
        if (input && input->constant && !input->use_count)
            tn_value_drop_constant(input);
    }
    tn_node_detach(node);
    return status;
}

// What a Constant or an Identity gives, if that can be shared instead of copied.
static const tenon_tensor *shared_result(const tenon_node *node) {
    if (node->outputs.count != 1)
        return NULL;
    if (tn_node_is(node, "Identity"))
        return tn_constant_input(node, 0);
    return tn_node_is(node, "Constant") ? tenon_node_tensor(node, "value") : NULL;
}

tenon_status tn_fold_node(tenon_node *node, size_t most_bytes) {
    const tn_op *op = tn_op_find(node);
    const tenon_tensor *shared = shared_result(node);
    tenon_tensor shape_only;
    if (shared && shared->bytes <= most_bytes)
        return replace_with_constants(node, &(tenon_tensor *){tn_tensor_retain(shared)});
    if (!op || op->flags & TN_OP_DYNAMIC || !inputs_are_known(op, node, &shape_only) ||
        tn_output_bytes(node) == SIZE_MAX || tn_output_bytes(node) > most_bytes)
        return TENON_OK;
    TN_SCOPED const tenon_tensor **inputs = tn_new(const tenon_tensor *, node->inputs.count);
    TN_SCOPED tenon_tensor **outputs = tn_new(tenon_tensor *, node->outputs.count);
    TN_TRY_ALLOC(inputs && outputs);
    for (size_t i = 0; i < node->inputs.count; i++)
        inputs[i] = op->flags & TN_OP_SHAPE_ONLY ? &shape_only : tn_constant_input(node, i);
    TN_TRY(tn_op_evaluate(op, &(tn_call){node, inputs, outputs, &(tn_runner){0}}));
    return replace_with_constants(node, outputs);
}

static tenon_status fold_or_bypass(tenon_node *node, size_t growth_bytes) {
    if (tn_node_is(node, "Identity") && !tn_value_is_output(tn_output(node, 0))) {
        TN_TRY(tenon_value_replace(tn_output(node, 0), tn_input(node, 0)));
        return tenon_node_remove(node);
    }
    bool fills = tn_node_is(node, "ConstantOfShape") || tn_node_is(node, "Expand");
    if (fills && tn_output(node, 0)->type.dtype == TENON_FLOAT32 &&
        tn_is_canvas(tn_output(node, 0)))
        return TENON_OK; // The scatter would have to copy it anyway.
    size_t most_bytes = tn_node_is(node, "Constant") ? SIZE_MAX : growth_bytes;
    for (size_t i = 0; i < node->inputs.count; i++)
        if (tn_constant_input(node, i))
            most_bytes = tn_size_add(most_bytes, tn_constant_input(node, i)->bytes);
    return tn_fold_node(node, most_bytes);
}

static void forget_shapes(tenon_value *const *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (values[i] && !values[i]->constant)
            values[i]->type.rank = TN_UNKNOWN_RANK;
}

static tenon_status fold_graph(tenon_graph *graph, size_t growth_bytes) {
    TN_EACH_NODE (node, graph) {
        tenon_graph *subgraph;
        for (size_t i = 0; (subgraph = tn_node_subgraph_at(node, i)); i++) {
            // Exporters declare the shapes of a loop's first trip, which later trips may not keep.
            // But a Loop gives its trip's number and its condition the shapes that are declared.
            size_t fixed = tn_node_is(node, "Loop") && subgraph->inputs.count >= 2 ? 2 : 0;
            for (size_t j = fixed; j < subgraph->inputs.count; j++)
                forget_shapes(&subgraph->inputs.items[j], 1);
            TN_TRY(fold_graph(subgraph, growth_bytes));
        }
        tenon_status status = tn_node_infer(node);
        if (status == TENON_OK)
            status = fold_or_bypass(node, growth_bytes);
        // A branch may be wrong for these shapes and never be taken: if it is, running says so.
        if (status == TENON_ERROR_MEMORY || (status != TENON_OK && !graph->owner))
            return status;
        if (status != TENON_OK)
            forget_shapes(node->outputs.items, node->outputs.count);
    }
    return TENON_OK;
}

tenon_status tn_fold_constants(tenon_model *model, size_t growth_bytes) {
    return fold_graph(model->graph, growth_bytes);
}
