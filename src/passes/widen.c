// Computing 16-bit floats in float32.
//
// Each node gets a Cast before its 16-bit inputs and after its 16-bit outputs. A node that reads
// such an output takes the float32 value instead, so the Casts that stay are those at the edges.
#include "ops/op.h"
#include "passes/listed.h"
#include "passes/passes.h"

static const char PASS[] = "widen";

static bool is_narrow(const tenon_value *value) {
    return value && (value->type.dtype == TENON_FLOAT16 || value->type.dtype == TENON_BFLOAT16);
}

// Makes `to` a Cast of `from`, straight after `from` is computed.
static tenon_status add_cast(tenon_value *from, tenon_value *to) {
    tenon_node *cast, *producer = from->producer;
    TN_TRY(tn_node_create(from->graph, producer ? producer->next : from->graph->first, "", "Cast",
                          "", &cast));
    cast->opset = TN_NEWEST_OPSET;
    cast->origin.pass = PASS;
    if (producer)
        TN_TRY(tn_node_absorb(cast, producer, PASS));
    TN_TRY(tenon_node_set_int(cast, "to", to->type.dtype));
    TN_TRY(tn_node_add_input(cast, from));
    return tn_node_add_output(cast, to);
}

// `twins` has the float32 twin of each 16-bit value, by id.
static tenon_status make_twin(tenon_value **twins, const tenon_value *value) {
    TN_TRY(tn_value_create_fresh(value->graph, value->name, &twins[value->id]));
    twins[value->id]->type = value->type;
    twins[value->id]->type.dtype = TENON_FLOAT32;
    return TENON_OK;
}

// Whether the node means the same on float32.
static bool can_widen(const tenon_node *node) {
    const tn_op *op = tn_op_find(node);
    bool can = op && !(op->flags & TN_OP_DYNAMIC) && node->origin.pass != PASS &&
               !tn_node_is_listed(node, "BitCast EyeLike QuantizeLinear DequantizeLinear");
    bool reads_narrow = false;
    for (size_t i = 0; i < node->inputs.count; i++) {
        reads_narrow |= is_narrow(tn_input(node, i));
        can &= !tn_input(node, i) || tn_input(node, i)->type.dtype; // Unknown may be 16 bits too.
    }
    return can && reads_narrow;
}

static tenon_status widen_node(tenon_value **twins, tenon_node *node) {
    for (size_t i = 0; i < node->inputs.count; i++) {
        tenon_value *input = tn_input(node, i);
        if (!is_narrow(input))
            continue;
        if (!twins[input->id]) {
            TN_TRY(make_twin(twins, input));
            TN_TRY(add_cast(input, twins[input->id]));
        }
        TN_TRY(tenon_node_set_input(node, i, twins[input->id]));
    }
    // A Cast of the model's own still rounds, since that may be what it is there for.
    for (size_t i = 0; !tn_node_is(node, "Cast") && i < node->outputs.count; i++) {
        tenon_value *output = tn_output(node, i);
        if (!is_narrow(output))
            continue;
        TN_TRY(make_twin(twins, output));
        tn_node_set_output(node, i, twins[output->id]);
        TN_TRY(add_cast(twins[output->id], output));
    }
    return TENON_OK;
}

static tenon_status widen_graph(void *twins, tenon_graph *graph) {
    TN_EACH_NODE (node, graph)
        if (can_widen(node))
            TN_TRY(widen_node(twins, node));
    return TENON_OK;
}

// A reader that finds no twin makes one from the rounded value.
static tenon_status widen_graph_and_round(void *context, tenon_graph *graph) {
    tenon_value **twins = context;
    TN_EACH_NODE (node, graph) {
        if (can_widen(node))
            TN_TRY(widen_node(twins, node));
        else if (node->origin.pass == PASS && is_narrow(tn_output(node, 0)))
            twins[tn_output(node, 0)->id] = NULL;
    }
    return TENON_OK;
}

static tenon_status widen(tenon_model *model, tn_graph_visitor *visit) {
    TN_SCOPED tenon_value **twins = tn_new(tenon_value *, model->values.count);
    TN_TRY_ALLOC(twins);
    return tn_graph_visit(model->graph, visit, twins);
}

tenon_status tn_widen_to_float32(tenon_model *model) {
    return widen(model, widen_graph);
}

tenon_status tn_widen_each_node(tenon_model *model) {
    return widen(model, widen_graph_and_round);
}
