// Copying nodes: into a new model for a clone, or in place of a call for inlining.
#include "graph/graph.h"

typedef struct copier {
    tenon_model *model; // The one that is copied into.
    tn_arena scratch;
    tn_map counterparts;        // From a source value's id, as text.
    const tenon_node *call;     // Set while inlining.
    const tenon_node *defaults; // Holds the function's default attributes.
} copier;

// Stands for a function's optional input that the call leaves out.
static tenon_value omitted;

static tn_phrase key_of(const tenon_value *value) {
    tn_phrase key = {""};
    tn_phrase_append(&key, "%zx", value->id);
    return key;
}

static tenon_status pair(copier *c, const tenon_value *source, tenon_value *copy) {
    const char *key = tn_arena_string(&c->scratch, key_of(source).text);
    TN_TRY_ALLOC(key);
    return tn_map_set(&c->scratch, &c->counterparts, key, copy ? copy : &omitted);
}

// A value that was not copied is its own counterpart: a call's graph attribute reads such values.
static tenon_value *counterpart(const copier *c, tenon_value *source) {
    tenon_value *copy = source ? tn_map_get(&c->counterparts, key_of(source).text) : NULL;
    return copy == &omitted ? NULL : copy ? copy : source;
}

// Makes a copied node, or sink, read the counterparts of what `source` reads.
static tenon_status copy_inputs(const copier *c, tenon_node *into, const tenon_node *source) {
    for (size_t i = 0; i < source->inputs.count; i++) {
        tenon_value *value = counterpart(c, tn_input(source, i));
        if (value && value->graph->model != c->model)
            return tn_invalid("the graph reads '%s', which nothing produces", value->name);
        TN_TRY(into == into->graph->sink ? tenon_graph_add_output(into->graph, value)
                                         : tn_node_add_input(into, value));
    }
    return TENON_OK;
}

static tenon_status copy_bytes(copier *c, tn_bytes *bytes) {
    if (bytes->size)
        TN_TRY_ALLOC(bytes->data = tn_arena_copy(&c->model->arena, bytes->data, bytes->size));
    return TENON_OK;
}

static tenon_status copy_string(copier *c, const char **text) {
    if (*text)
        TN_TRY_ALLOC(*text = tn_arena_string(&c->model->arena, *text));
    return TENON_OK;
}

// Makes the counterpart of a value in `into`, unless it has one already.
static tenon_status copy_value(copier *c, tenon_graph *into, tenon_value *source) {
    if (!source || counterpart(c, source) != source)
        return TENON_OK;
    tenon_value *copy;
    TN_TRY((c->call ? tn_value_create_fresh : tn_value_create)(into, source->name, &copy));
    if (source->constant)
        TN_TRY(tn_value_make_constant(copy, source->constant));
    copy->type = source->type;
    copy->info_extra = source->info_extra;
    copy->constant_extra = source->constant_extra;
    copy->sparse = source->sparse;
    TN_TRY(copy_bytes(c, &copy->info_extra));
    TN_TRY(copy_bytes(c, &copy->constant_extra));
    TN_TRY(copy_bytes(c, &copy->sparse));
    return pair(c, source, copy);
}

static tenon_status copy_graph(copier *c, tenon_graph *into, const tenon_graph *source);

static tenon_status copy_items(copier *c, tenon_node *into, tn_attribute *attribute) {
    if (tn_attribute_holds_graphs(attribute)) {
        tenon_graph **graphs = tn_arena_new(&c->scratch, tenon_graph *, attribute->count);
        TN_TRY_ALLOC(graphs);
        for (size_t i = 0; i < attribute->count; i++) {
            TN_TRY(tn_graph_create(c->model, into, &graphs[i]));
            TN_TRY(copy_graph(c, graphs[i], attribute->graphs[i]));
        }
        attribute->graphs = graphs;
    } else if (attribute->kind == TN_TENSOR || attribute->kind == TN_TENSORS) {
        tn_attribute_tensor *tensors =
            tn_arena_copy(&c->scratch, attribute->tensors, attribute->count * sizeof *tensors);
        TN_TRY_ALLOC(attribute->tensors = tensors);
        for (size_t i = 0; i < attribute->count; i++)
            TN_TRY(copy_bytes(c, &tensors[i].extra));
    }
    return copy_bytes(c, &attribute->extra);
}

static tenon_status copy_attributes(copier *c, tenon_node *into, const tenon_node *source) {
    for (size_t i = 0; i < source->attributes.count; i++) {
        const tn_attribute *own = &source->attributes.items[i], *given = own;
        if (c->call && own->reference && !(given = tn_node_attribute(c->call, own->reference)))
            given = tn_node_attribute(c->defaults, own->reference);
        if (!given)
            continue;
        tn_attribute attribute = *given;
        attribute.name = own->name;
        TN_TRY(copy_items(c, into, &attribute));
        TN_TRY(tn_node_set_attribute(into, &attribute));
    }
    return TENON_OK;
}

static tenon_status copy_origin(copier *c, tenon_node *into, const tenon_node *source) {
    if (c->call)
        return tn_node_absorb(into, c->call, "inline");
    for (size_t i = 0; i < source->origin.sources.count; i++) {
        const char *name = source->origin.sources.items[i];
        TN_TRY(copy_string(c, &name));
        TN_TRY(tn_array_push(&c->model->arena, &into->origin.sources, name));
    }
    into->origin.serial = source->origin.serial;
    into->origin.editor = source->origin.editor;
    TN_TRY(copy_string(c, &into->origin.editor));
    into->origin.pass = source->origin.pass;
    into->origin.module = source->origin.module;
    return copy_string(c, &into->origin.module);
}

static tenon_status copy_node(copier *c, tenon_graph *into, tenon_node *before,
                              const tenon_node *source) {
    const char *name = source->name;
    if (c->call && *c->call->name)
        TN_TRY_ALLOC(
            name = tn_arena_format(&c->scratch, "%s/%s", c->call->name, *name ? name : source->op));
    tenon_node *node;
    TN_TRY(tn_node_create(into, before, source->domain, source->op, name, &node));
    node->opset = source->opset;
    node->overload = source->overload;
    node->extra = source->extra;
    TN_TRY(copy_string(c, &node->overload));
    TN_TRY(copy_bytes(c, &node->extra));
    TN_TRY(copy_inputs(c, node, source));
    for (size_t i = 0; i < source->outputs.count; i++)
        TN_TRY(tn_node_add_output(node, counterpart(c, tn_output(source, i))));
    TN_TRY(copy_origin(c, node, source));
    return copy_attributes(c, node, source);
}

// Values come first, since the nodes need not be in order.
static tenon_status copy_nodes(copier *c, tenon_graph *into, tenon_node *before,
                               const tenon_graph *source) {
    for (size_t i = 0; i < source->constants.count; i++)
        if (source->constants.items[i]->constant)
            TN_TRY(copy_value(c, into, source->constants.items[i]));
    for (size_t i = 0; i < source->inputs.count; i++)
        TN_TRY(copy_value(c, into, source->inputs.items[i]));
    TN_EACH_NODE (node, source)
        for (size_t i = 0; i < node->outputs.count; i++)
            TN_TRY(copy_value(c, into, tn_output(node, i)));
    TN_EACH_NODE (node, source)
        TN_TRY(copy_node(c, into, before, node));
    return TENON_OK;
}

// Lets a graph be copied again, as an attribute that a function refers to twice is.
static tenon_status forget_value(copier *c, const tenon_value *value) {
    return value ? tn_map_set(NULL, &c->counterparts, key_of(value).text, NULL) : TENON_OK;
}

static tenon_status forget_graph(copier *c, const tenon_graph *source) {
    for (size_t i = 0; i < source->constants.count; i++)
        TN_TRY(forget_value(c, source->constants.items[i]));
    for (size_t i = 0; i < source->inputs.count; i++)
        TN_TRY(forget_value(c, source->inputs.items[i]));
    TN_EACH_NODE (node, source)
        for (size_t i = 0; i < node->outputs.count; i++)
            TN_TRY(forget_value(c, tn_output(node, i)));
    return TENON_OK;
}

static tenon_status copy_graph(copier *c, tenon_graph *into, const tenon_graph *source) {
    into->name = source->name;
    into->extra = source->extra;
    into->sink->extra = source->sink->extra;
    TN_TRY(copy_string(c, &into->name));
    TN_TRY(copy_bytes(c, &into->extra));
    TN_TRY(copy_bytes(c, &into->sink->extra));
    TN_TRY(copy_nodes(c, into, NULL, source));
    for (size_t i = 0; i < source->inputs.count; i++)
        TN_TRY(tn_value_make_input(counterpart(c, source->inputs.items[i])));
    TN_TRY(copy_inputs(c, into->sink, source->sink));
    TN_TRY(copy_attributes(c, into->sink, source->sink));
    return c->call ? forget_graph(c, source) : TENON_OK;
}

static tenon_status copy_opsets(copier *c, tn_opsets *into, const tn_opsets *source) {
    *into = (tn_opsets){0};
    for (size_t i = 0; i < source->count; i++) {
        tn_opset opset = source->items[i];
        TN_TRY(copy_string(c, &opset.domain));
        TN_TRY(copy_bytes(c, &opset.extra));
        TN_TRY(tn_array_push(&c->model->arena, into, opset));
    }
    return TENON_OK;
}

static tenon_status copy_function(copier *c, const tn_function *source) {
    tn_function function = *source;
    TN_TRY(copy_string(c, &function.name));
    TN_TRY(copy_string(c, &function.domain));
    TN_TRY(copy_string(c, &function.overload));
    TN_TRY(copy_bytes(c, &function.extra));
    TN_TRY(copy_opsets(c, &function.opsets, &source->opsets));
    TN_TRY(tn_graph_create(c->model, NULL, &function.body));
    TN_TRY(copy_graph(c, function.body, source->body));
    return tn_array_push(&c->model->arena, &c->model->functions, function);
}

static tenon_status copy_removals(copier *c, const tn_removal *source) {
    for (const tn_removal **link = &c->model->removals; source; source = source->earlier) {
        tn_removal *copy = tn_arena_new(&c->model->arena, tn_removal, 1);
        TN_TRY_ALLOC(*link = copy);
        *copy = (tn_removal){source->serial, source->editor};
        TN_TRY(copy_string(c, &copy->editor));
        link = &copy->earlier;
    }
    return TENON_OK;
}

static tenon_status copy_model(copier *c, const tenon_model *source) {
    tenon_model *model = c->model;
    tn_symbols_release(model->symbols);
    model->symbols = tn_symbols_retain(source->symbols);
    model->ir_version = source->ir_version;
    model->producer_name = source->producer_name;
    model->producer_version = source->producer_version;
    model->extra = source->extra;
    model->port_editor = source->port_editor;
    TN_TRY(copy_string(c, &model->producer_name));
    TN_TRY(copy_string(c, &model->producer_version));
    TN_TRY(copy_bytes(c, &model->extra));
    TN_TRY(copy_opsets(c, &model->opsets, &source->opsets));
    for (size_t i = 0; i < source->metadata.count; i++) {
        tn_metadata entry = source->metadata.items[i];
        TN_TRY(copy_string(c, &entry.key));
        TN_TRY(copy_string(c, &entry.value));
        TN_TRY(copy_bytes(c, &entry.extra));
        TN_TRY(tn_array_push(&model->arena, &model->metadata, entry));
    }
    for (size_t i = 0; i < source->functions.count; i++)
        TN_TRY(copy_function(c, &source->functions.items[i]));
    TN_TRY(tn_index_functions(model));
    for (size_t i = 0; i < source->data_files.count; i++)
        TN_TRY(tn_model_add_data_file(model, source->data_files.items[i]));
    TN_TRY(copy_removals(c, source->removals));
    return copy_graph(c, model->graph, source->graph);
}

tenon_status tenon_model_clone(const tenon_model *model, tenon_model **copy) {
    TN_TRY(tn_model_create(copy));
    copier c = {.model = *copy};
    tenon_status status = copy_model(&c, model);
    tn_arena_free(&c.scratch);
    if (status != TENON_OK) {
        tenon_model_free(*copy);
        *copy = NULL;
    }
    return status;
}

// The call's outputs keep their identity: an Identity node feeds each from the body's.
static tenon_status forward_output(copier *c, tenon_node *call, size_t index, tenon_value *result) {
    tenon_node *identity;
    TN_TRY(tn_node_create(call->graph, call, "", "Identity", "", &identity));
    identity->opset = tn_max(identity->opset, 13); // The model may import no standard opset.
    TN_TRY(tn_node_absorb(identity, call, "inline"));
    TN_TRY(tn_node_add_input(identity, counterpart(c, result)));
    return tn_node_add_output(identity, tn_output(call, index));
}

static tenon_status inline_body(copier *c, tenon_node *call, const tenon_graph *body) {
    if (call->inputs.count > body->inputs.count || call->outputs.count > body->sink->inputs.count)
        return tn_invalid("it has %zu inputs and %zu outputs, but its function has %zu and %zu",
                          call->inputs.count, call->outputs.count, body->inputs.count,
                          body->sink->inputs.count);
    for (size_t i = 0; i < body->inputs.count; i++)
        if (!body->inputs.items[i]->constant) // An old file's branch lists its constants as inputs.
            TN_TRY(pair(c, body->inputs.items[i], tn_input(call, i)));
    TN_TRY(copy_nodes(c, call->graph, call, body));
    for (size_t i = 0; i < call->outputs.count; i++)
        if (tn_output(call, i))
            TN_TRY(forward_output(c, call, i, tn_input(body->sink, i)));
    tn_node_detach(call);
    return TENON_OK;
}

tenon_status tn_node_inline(tenon_node *call, const tn_function *function) {
    copier c = {.model = call->graph->model, .call = call, .defaults = function->body->sink};
    tenon_status status = inline_body(&c, call, function->body);
    tn_arena_free(&c.scratch);
    return tn_within_node(status, call);
}
