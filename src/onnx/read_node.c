// Nodes and their attributes.
#include "onnx/loader.h"

// Errors name the nodes around a fault only this deep, so that the cause still fits the message.
enum { NAMED_DEPTH = 4 };

// Files from before IR version 2 leave the kind to be told from the field that is set.
static tn_attribute_kind kind_of(tn_bytes message) {
    int32_t stated = (int32_t)tn_find_int(message, TN_ATTRIBUTE_KIND);
    for (tn_attribute_kind kind = TN_FLOAT; !stated && kind <= TN_GRAPHS; kind++) {
        uint32_t tag = tn_attribute_tag(kind);
        if (tn_count_fields(message, tag) || tn_count_fields(message, TN_PACKED(tag)))
            return kind;
    }
    return (tn_attribute_kind)stated;
}

static tenon_status read_numbers(tn_loader *loader, tn_bytes message, tn_attribute *attribute) {
    uint32_t tag = tn_attribute_tag(attribute->kind);
    size_t width = (tag & 7) == TN_FIXED32 ? sizeof(float) : sizeof(int64_t);
    bool single = attribute->kind <= TN_INT;
    attribute->count = single ? 1 : tn_read_numbers(message, tag, 0, NULL);
    void *items = tn_arena_allocate(&loader->scratch, attribute->count * width);
    TN_TRY_ALLOC(attribute->items = items);
    if (single)
        memcpy(items, &(int64_t){tn_find_int(message, tag)}, width);
    else
        tn_read_numbers(message, tag, width, items);
    return TENON_OK;
}

// Points `strings` at the encoded items of a string, tensor or graph attribute.
static tenon_status read_pieces(tn_loader *loader, tn_bytes message, tn_attribute *attribute) {
    uint32_t tag = tn_attribute_tag(attribute->kind);
    bool single = attribute->kind <= TN_GRAPH;
    attribute->count = single ? 1 : tn_count_fields(message, tag);
    tn_bytes *pieces = tn_arena_new(&loader->scratch, tn_bytes, attribute->count);
    TN_TRY_ALLOC(attribute->strings = pieces);
    size_t index = 0;
    TN_EACH_FIELD (field, message, tag)
        pieces[single ? 0 : index++] = field.contents;
    return TENON_OK;
}

static tenon_status set_tensors(tn_loader *loader, tenon_node *node, tn_attribute *attribute) {
    tn_attribute_tensor *items =
        tn_arena_new(&loader->scratch, tn_attribute_tensor, attribute->count);
    TN_TRY_ALLOC(items);
    tenon_status status = TENON_OK;
    for (size_t i = 0; i < attribute->count && status == TENON_OK; i++) {
        tenon_tensor *tensor;
        status = tn_read_tensor(loader, attribute->strings[i], true, &tensor, &items[i].extra);
        items[i].tensor = tensor;
    }
    attribute->tensors = items;
    if (status == TENON_OK)
        status = tn_node_set_attribute(node, attribute);
    for (size_t i = 0; i < attribute->count; i++)
        tenon_tensor_free((tenon_tensor *)items[i].tensor);
    return status;
}

static tenon_status set_graphs(tn_loader *loader, tenon_node *node, tn_attribute *attribute) {
    tenon_graph **graphs = tn_arena_new(&loader->scratch, tenon_graph *, attribute->count);
    TN_TRY_ALLOC(graphs);
    for (size_t i = 0; i < attribute->count; i++) {
        TN_TRY(tn_graph_create(loader->model, node, &graphs[i]));
        TN_TRY(tn_read_graph(loader, attribute->strings[i], graphs[i]));
    }
    attribute->graphs = graphs;
    return tn_node_set_attribute(node, attribute);
}

static tenon_status set_attribute(tn_loader *loader, tn_bytes message, tenon_node *node,
                                  tn_attribute *attribute) {
    if (tn_node_attribute(node, attribute->name))
        return tn_invalid("it is given twice");
    if (node->attributes.count == TN_MOST_SEARCHED)
        return tn_fail(TENON_ERROR_LIMIT, "a node may have at most %d attributes",
                       TN_MOST_SEARCHED);
    if (attribute->reference && (!loader->function || node == node->graph->sink))
        return tn_invalid("it refers to '%s', but is not in a function's body",
                          attribute->reference);
    uint32_t tag = attribute->reference ? 0 : tn_attribute_tag(attribute->kind);
    tn_tags taken = {{TN_ATTRIBUTE_NAME, TN_ATTRIBUTE_KIND, tag, TN_PACKED(tag),
                      attribute->reference ? TN_ATTRIBUTE_REFERENCE : 0}};
    TN_TRY(tn_keep_others(&loader->model->arena, message, &taken, &attribute->extra));
    if (tag)
        TN_TRY(((tag & 7) == TN_COUNTED ? read_pieces : read_numbers)(loader, message, attribute));
    if (attribute->kind == TN_TENSOR || attribute->kind == TN_TENSORS)
        return set_tensors(loader, node, attribute);
    if (tn_attribute_holds_graphs(attribute))
        return set_graphs(loader, node, attribute);
    return tn_node_set_attribute(node, attribute);
}

tenon_status tn_read_attribute(tn_loader *loader, tn_bytes message, tenon_node *node) {
    const char *name = tn_find_string(&loader->scratch, message, TN_ATTRIBUTE_NAME);
    const char *reference = tn_find_string(&loader->scratch, message, TN_ATTRIBUTE_REFERENCE);
    TN_TRY_ALLOC(name && reference);
    tn_attribute attribute = {
        .name = name, .kind = kind_of(message), .reference = *reference ? reference : NULL};
    tenon_status status = set_attribute(loader, message, node, &attribute);
    return node->graph->depth < NAMED_DEPTH ? tn_within(status, "attribute '%.80s'", name) : status;
}

static tenon_status read_outputs(tn_loader *loader, tn_bytes message, tenon_node *node) {
    TN_EACH_FIELD (field, message, TN_NODE_OUTPUT) {
        const char *name = tn_find_string(&loader->scratch, field.whole, field.tag);
        TN_TRY_ALLOC(name);
        tenon_value *value = NULL;
        if (*name)
            TN_TRY(tn_value_create(node->graph, name, &value));
        TN_TRY(tn_node_add_output(node, value));
    }
    return TENON_OK;
}

// Makes a node with its outputs, and nothing that it reads.
static tenon_status create_node(tn_loader *loader, tn_bytes message, tenon_graph *graph) {
    tn_arena *arena = &loader->model->arena;
    const char *name = tn_find_string(&loader->scratch, message, TN_NODE_NAME);
    const char *op = tn_find_string(&loader->scratch, message, TN_NODE_OP);
    const char *domain = tn_find_string(&loader->scratch, message, TN_NODE_DOMAIN);
    TN_TRY_ALLOC(name && op && domain);
    if (!*op)
        return tn_invalid("node %zu ('%s') has no operator", graph->node_count, name);
    tenon_node *node;
    TN_TRY(tn_node_create(graph, NULL, domain, op, name, &node));
    TN_TRY_ALLOC(node->overload = tn_find_string(arena, message, TN_NODE_OVERLOAD));
    if (loader->function && tn_opsets_find(&loader->function->opsets, domain))
        node->opset = tn_opsets_find(&loader->function->opsets, domain);
    tn_tags taken = {{TN_NODE_INPUT, TN_NODE_OUTPUT, TN_NODE_OP, TN_NODE_ATTRIBUTE,
                      *name ? TN_NODE_NAME : 0, *node->domain ? TN_NODE_DOMAIN : 0,
                      *node->overload ? TN_NODE_OVERLOAD : 0}};
    TN_TRY(tn_keep_others(arena, message, &taken, &node->extra));
    TN_TRY(tn_read_origin(node));
    return tn_within_node(read_outputs(loader, message, node), node);
}

static tenon_status connect_node(tn_loader *loader, tn_bytes message, tenon_node *node) {
    TN_EACH_FIELD (field, message, TN_NODE_INPUT) {
        const char *name = tn_find_string(&loader->scratch, field.whole, field.tag);
        TN_TRY_ALLOC(name);
        tenon_value *value = tenon_graph_find_value(node->graph, name);
        if (*name && !value)
            return tn_invalid("it reads '%s', which nothing produces", name);
        TN_TRY(tn_node_add_input(node, value));
    }
    TN_EACH_FIELD (field, message, TN_NODE_ATTRIBUTE)
        TN_TRY(tn_read_attribute(loader, field.contents, node));
    return TENON_OK;
}

tenon_status tn_read_nodes(tn_loader *loader, tn_bytes message, uint32_t tag, tenon_graph *graph) {
    TN_TRY(tn_check_limit(TENON_LIMIT_NODES,
                          loader->model->node_count + tn_count_fields(message, tag), "nodes"));
    TN_EACH_FIELD (field, message, tag)
        TN_TRY(create_node(loader, field.contents, graph));
    tenon_node *node = graph->first;
    for (tn_field field = {0}; node && tn_next_field(message, tag, &field); node = node->next) {
        tenon_status status = connect_node(loader, field.contents, node);
        TN_TRY(graph->depth < NAMED_DEPTH ? tn_within_node(status, node) : status);
    }
    return TENON_OK;
}
