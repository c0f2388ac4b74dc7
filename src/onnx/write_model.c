// The model, its functions, graphs and nodes. Kept bytes go before the fields that an edit can
// change, since the last of a field is the one that counts.
#include "onnx/saver.h"

static tenon_status write_graph(tn_saver *saver, uint32_t tag, const tenon_graph *graph);

static tenon_status write_item(tn_saver *saver, const tn_attribute *attribute, size_t index) {
    uint32_t tag = tn_attribute_tag(attribute->kind);
    switch (attribute->kind) {
    case TN_FLOAT:
    case TN_FLOATS: tn_write_float(&saver->model, tag, attribute->floats[index]); break;
    case TN_INT:
    case TN_INTS: tn_write_int(&saver->model, tag, attribute->ints[index]); break;
    case TN_STRING:
    case TN_STRINGS: tn_write_bytes(&saver->model, tag, attribute->strings[index]); break;
    case TN_TENSOR:
    case TN_TENSORS:
        tn_write_tensor(saver, tag, attribute->tensors[index].tensor, NULL,
                        attribute->tensors[index].extra);
        break;
    case TN_GRAPH:
    case TN_GRAPHS: return write_graph(saver, tag, attribute->graphs[index]);
    }
    return TENON_OK;
}

static tenon_status write_attributes(tn_saver *saver, uint32_t tag, const tenon_node *node) {
    tn_writer *writer = &saver->model;
    for (size_t i = 0; i < node->attributes.count; i++) {
        const tn_attribute *attribute = &node->attributes.items[i];
        tn_opening opening = tn_write_open(writer, tag);
        tn_write_raw(writer, attribute->extra);
        tn_write_string(writer, TN_ATTRIBUTE_NAME, attribute->name);
        for (size_t index = 0; index < attribute->count; index++)
            TN_TRY(write_item(saver, attribute, index));
        if (attribute->kind)
            tn_write_int(writer, TN_ATTRIBUTE_KIND, (int32_t)attribute->kind);
        tn_write_string(writer, TN_ATTRIBUTE_REFERENCE, attribute->reference);
        tn_write_close(writer, opening);
    }
    return TENON_OK;
}

static void write_value_names(tn_writer *writer, uint32_t tag, tenon_value *const *values,
                              size_t count) {
    for (size_t i = 0; i < count; i++)
        tn_write_string(writer, tag, values[i] ? values[i]->name : "");
}

static tenon_status write_nodes(tn_saver *saver, uint32_t tag, const tenon_graph *graph) {
    tn_writer *writer = &saver->model;
    TN_EACH_NODE (node, graph) {
        tn_opening opening = tn_write_open(writer, tag);
        tn_write_raw(writer, node->extra);
        write_value_names(writer, TN_NODE_INPUT, node->inputs.items, node->inputs.count);
        write_value_names(writer, TN_NODE_OUTPUT, node->outputs.items, node->outputs.count);
        tn_write_name(writer, TN_NODE_NAME, node->name);
        tn_write_name(writer, TN_NODE_OP, node->op);
        TN_TRY(write_attributes(saver, TN_NODE_ATTRIBUTE, node));
        tn_write_name(writer, TN_NODE_DOMAIN, node->domain);
        tn_write_name(writer, TN_NODE_OVERLOAD, node->overload);
        tn_write_close(writer, opening);
    }
    return TENON_OK;
}

// The listing that a value had in this role, or else any that it had.
static tn_bytes listing_for(const tenon_value *value, uint32_t role) {
    tn_field field = tn_find_field(value->info_extra, role);
    return field.tag ? field.contents : tn_find_bytes(value->info_extra, 0);
}

static tenon_status write_inputs(tn_writer *writer, const tenon_graph *graph) {
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const tenon_value *value = graph->inputs.items[i];
        TN_TRY(tn_listing_write(writer, TN_GRAPH_INPUT, value, listing_for(value, TN_GRAPH_INPUT)));
    }
    int64_t version = graph->model->ir_version;
    if (graph->owner || !version || version >= TN_IR_WITH_UNLISTED_CONSTANTS)
        return TENON_OK;
    for (size_t i = 0; i < graph->constants.count; i++) {
        const tenon_value *value = graph->constants.items[i];
        if (value->constant && !value->is_input)
            TN_TRY(tn_listing_write(writer, TN_GRAPH_INPUT, value, (tn_bytes){0}));
    }
    return TENON_OK;
}

// A subgraph's sink keeps the listings of the outer values that are its outputs.
static tn_bytes outer_listing(const tenon_graph *graph, const tenon_value *value) {
    TN_EACH_FIELD (field, graph->sink->extra, 0)
        if (tn_bytes_equal(tn_find_bytes(field.contents, TN_INFO_NAME), value->name))
            return field.contents;
    return (tn_bytes){0};
}

static tenon_status write_outputs(tn_writer *writer, const tenon_graph *graph) {
    for (size_t i = 0; i < graph->sink->inputs.count; i++) {
        const tenon_value *value = tn_input(graph->sink, i);
        tn_bytes listing = value->graph == graph ? listing_for(value, TN_GRAPH_OUTPUT)
                                                 : outer_listing(graph, value);
        TN_TRY(tn_listing_write(writer, TN_GRAPH_OUTPUT, value, listing));
    }
    return TENON_OK;
}

// Writes a value's inner listings, or makes one for a type that nothing else would tell.
static tenon_status write_inner_listings(tn_writer *writer, uint32_t tag,
                                         const tenon_value *value) {
    TN_EACH_FIELD (field, value->info_extra, TN_GRAPH_VALUE_INFO)
        TN_TRY(tn_listing_write(writer, tag, value, field.contents));
    bool told = tn_count_fields(value->info_extra, TN_GRAPH_VALUE_INFO) || value->constant ||
                (tag == TN_GRAPH_VALUE_INFO && (value->is_input || tn_value_is_output(value)));
    if (told || value->type.dtype == TENON_DTYPE_UNKNOWN)
        return TENON_OK;
    return tn_listing_write(writer, tag, value, listing_for(value, TN_GRAPH_VALUE_INFO));
}

static tenon_status write_value_info(tn_writer *writer, uint32_t tag, const tenon_graph *graph) {
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!graph->inputs.items[i]->constant)
            TN_TRY(write_inner_listings(writer, tag, graph->inputs.items[i]));
    for (size_t i = 0; i < graph->constants.count; i++)
        if (graph->constants.items[i]->constant)
            TN_TRY(write_inner_listings(writer, tag, graph->constants.items[i]));
    TN_EACH_NODE (node, graph)
        for (size_t i = 0; i < node->outputs.count; i++)
            if (tn_output(node, i))
                TN_TRY(write_inner_listings(writer, tag, tn_output(node, i)));
    return TENON_OK;
}

// A listing that named nothing is left out once an edit has given its name to a value.
static tenon_status write_graph_extra(tn_writer *writer, const tenon_graph *graph) {
    TN_EACH_FIELD (field, graph->extra, 0) {
        tn_bytes text = field.tag == TN_GRAPH_VALUE_INFO
                            ? tn_find_bytes(field.contents, TN_INFO_NAME)
                            : (tn_bytes){0};
        TN_SCOPED char *name = tn_new(char, text.size + 1);
        TN_TRY_ALLOC(name);
        tn_copy(name, text.data, text.size);
        if (!tn_map_get(&graph->values, name))
            tn_write_raw(writer, field.whole);
    }
    return TENON_OK;
}

static tenon_status write_graph(tn_saver *saver, uint32_t tag, const tenon_graph *graph) {
    tn_writer *writer = &saver->model;
    tn_opening opening = tn_write_open(writer, tag);
    TN_TRY(write_graph_extra(writer, graph));
    TN_TRY(write_nodes(saver, TN_GRAPH_NODE, graph));
    tn_write_name(writer, TN_GRAPH_NAME, graph->name);
    for (size_t i = 0; i < graph->constants.count; i++)
        if (graph->constants.items[i]->constant)
            tn_write_constant(saver, graph->constants.items[i]);
    TN_TRY(write_inputs(writer, graph));
    TN_TRY(write_outputs(writer, graph));
    TN_TRY(write_value_info(writer, TN_GRAPH_VALUE_INFO, graph));
    tn_write_close(writer, opening);
    return TENON_OK;
}

static void write_opsets(tn_writer *writer, uint32_t tag, const tn_opsets *opsets) {
    for (size_t i = 0; i < opsets->count; i++) {
        tn_opening opening = tn_write_open(writer, tag);
        tn_write_raw(writer, opsets->items[i].extra);
        tn_write_name(writer, TN_OPSET_DOMAIN, opsets->items[i].domain);
        tn_write_int(writer, TN_OPSET_VERSION, opsets->items[i].version);
        tn_write_close(writer, opening);
    }
}

static tenon_status write_function(tn_saver *saver, const tn_function *function) {
    tn_writer *writer = &saver->model;
    const tenon_graph *body = function->body;
    tn_opening opening = tn_write_open(writer, TN_MODEL_FUNCTION);
    tn_write_raw(writer, function->extra);
    tn_write_name(writer, TN_FUNCTION_NAME, function->name);
    write_value_names(writer, TN_FUNCTION_INPUT, body->inputs.items, body->inputs.count);
    write_value_names(writer, TN_FUNCTION_OUTPUT, body->sink->inputs.items,
                      body->sink->inputs.count);
    TN_TRY(write_nodes(saver, TN_FUNCTION_NODE, body));
    write_opsets(writer, TN_FUNCTION_OPSET, &function->opsets);
    tn_write_name(writer, TN_FUNCTION_DOMAIN, function->domain);
    TN_TRY(write_attributes(saver, TN_FUNCTION_DEFAULT, body->sink));
    TN_TRY(write_value_info(writer, TN_FUNCTION_VALUE_INFO, body));
    tn_write_name(writer, TN_FUNCTION_OVERLOAD, function->overload);
    tn_write_close(writer, opening);
    return TENON_OK;
}

static void write_metadata(tn_writer *writer, const tn_metadata *entry) {
    tn_opening opening = tn_write_open(writer, TN_MODEL_METADATA);
    tn_write_raw(writer, entry->extra);
    tn_write_name(writer, TN_ENTRY_KEY, entry->key);
    tn_write_name(writer, TN_ENTRY_VALUE, entry->value);
    tn_write_close(writer, opening);
}

static tenon_status write_model(tn_saver *saver, const tenon_model *model) {
    tn_writer *writer = &saver->model;
    if (model->ir_version)
        tn_write_int(writer, TN_MODEL_IR_VERSION, model->ir_version);
    tn_write_string(writer, TN_MODEL_PRODUCER_NAME, model->producer_name);
    tn_write_string(writer, TN_MODEL_PRODUCER_VERSION, model->producer_version);
    TN_TRY(write_graph(saver, TN_MODEL_GRAPH, model->graph));
    write_opsets(writer, TN_MODEL_OPSET, &model->opsets);
    for (size_t i = 0; i < model->metadata.count; i++)
        write_metadata(writer, &model->metadata.items[i]);
    tn_write_raw(writer, model->extra);
    for (size_t i = 0; i < model->functions.count; i++)
        TN_TRY(write_function(saver, &model->functions.items[i]));
    return writer->status != TENON_OK ? writer->status : saver->data.status;
}

// The writer borrows only weights, and those the copy shares with the model.
tenon_status tn_write_model(tn_saver *saver, const tenon_model *model) {
    tenon_model *renamed;
    tenon_status status = tn_copy_without_shadows(model, &renamed);
    if (status == TENON_OK)
        status = write_model(saver, renamed ? renamed : model);
    tenon_model_free(renamed);
    return status;
}
