// Nodes: their place in a graph, their links to values, and their origin.
#include <stdatomic.h>

#include "graph/graph.h"

static _Atomic uint64_t last_serial;

static tn_arena *arena_of(const tenon_node *node) {
    return &node->graph->model->arena;
}

tenon_status tn_node_create(tenon_graph *graph, tenon_node *before, const char *domain,
                            const char *op, const char *name, tenon_node **node) {
    *node = NULL;
    tenon_model *model = graph->model;
    TN_TRY(tn_check_limit(TENON_LIMIT_NODES, model->node_count + 1, "nodes"));
    tenon_node *made = tn_arena_new(&model->arena, tenon_node, 1);
    TN_TRY_ALLOC(made);
    *made = (tenon_node){
        .name = tn_arena_string(&model->arena, name),
        .op = tn_arena_string(&model->arena, op),
        .domain = tn_equal(domain, "ai.onnx") ? "" : tn_arena_string(&model->arena, domain),
        .overload = "",
        .opset = tenon_model_opset(model, domain),
        .id = model->node_serial++,
        .graph = graph,
        .previous = before ? before->previous : graph->last,
        .next = before,
        .origin = {.serial = atomic_fetch_add(&last_serial, 1) + 1, .editor = model->editor},
    };
    TN_TRY_ALLOC(made->name && made->op && made->domain);
    *(made->previous ? &made->previous->next : &graph->first) = made;
    *(before ? &before->previous : &graph->last) = made;
    graph->node_count++;
    model->node_count++;
    *node = made;
    return TENON_OK;
}

static bool same_contents(const tenon_tensor *a, const tenon_tensor *b) {
    return a == b || (a && b && a->dtype == b->dtype && tn_shape_equal(&a->shape, &b->shape) &&
                      a->bytes == b->bytes && (!a->bytes || !memcmp(a->data, b->data, a->bytes)));
}

// Another source for the same data does not take a node from the editor that made or altered it.
static void record_relinking(tenon_node *node, const tenon_value *old, const tenon_value *value) {
    const char *editor = node->graph->model->editor;
    if (!editor)
        return;
    if (old && old->producer && old->use_count == 1)
        old->producer->origin.orphaned_by = editor;
    if (!node->origin.editor || !old || !value || !same_contents(old->constant, value->constant))
        tn_node_touch(node);
}

static void connect(tenon_node *node, size_t index, tenon_value *value) {
    tn_use *use = node->input_uses.items[index];
    tenon_value *old = node->inputs.items[index];
    node->graph->model->link_changes++;
    record_relinking(node, old, value);
    if (old) {
        *(use->previous ? &use->previous->next : &old->uses) = use->next;
        if (use->next)
            use->next->previous = use->previous;
        old->use_count--;
    }
    node->inputs.items[index] = value;
    *use = (tn_use){.node = node, .index = index, .next = value ? value->uses : NULL};
    if (!value)
        return;
    if (use->next)
        use->next->previous = use;
    value->uses = use;
    value->use_count++;
}

static tenon_status check_visible(const tenon_value *value, const tenon_node *reader) {
    for (const tenon_node *at = reader; at; at = at->graph->owner)
        if (!value || at->graph == value->graph)
            return TENON_OK;
    return tn_bad_argument("'%s' belongs to a graph that the reader cannot see", value->name);
}

tenon_status tn_node_add_input(tenon_node *node, tenon_value *value) {
    return tenon_node_set_input(node, node->inputs.count, value);
}

tenon_status tenon_node_set_input(tenon_node *node, size_t index, tenon_value *value) {
    if (node->removed)
        return tn_bad_argument("%s has been removed", tn_node_text(node).text);
    TN_TRY(check_visible(value, node));
    TN_TRY(tn_array_reserve(arena_of(node), &node->inputs, tn_size_add(index, 1)));
    while (node->input_uses.count <= index) {
        tn_use *use = tn_arena_new(arena_of(node), tn_use, 1);
        TN_TRY_ALLOC(use);
        TN_TRY(tn_array_push(arena_of(node), &node->input_uses, use));
    }
    while (node->inputs.count <= index)
        node->inputs.items[node->inputs.count++] = NULL;
    connect(node, index, value);
    return TENON_OK;
}

void tn_node_truncate_inputs(tenon_node *node, size_t count) {
    while (node->inputs.count > count)
        connect(node, --node->inputs.count, NULL);
}

// Whether `node` is `owner`, or lies in one of its subgraphs.
static bool is_within(const tenon_node *node, const tenon_node *owner) {
    while (node && node != owner)
        node = node->graph->owner;
    return node != NULL;
}

tenon_status tenon_value_replace(tenon_value *value, tenon_value *replacement) {
    if (!replacement)
        return tn_bad_argument("the replacement for '%s' is NULL", value->name);
    TN_EACH_USE (use, value)
        TN_TRY(check_visible(replacement, use->node));
    for (tn_use *use = value->uses, *next; use && value != replacement; use = next) {
        next = use->next;
        if (!is_within(use->node, replacement->producer))
            connect(use->node, use->index, replacement);
    }
    return TENON_OK;
}

tenon_status tn_node_add_output(tenon_node *node, tenon_value *value) {
    TN_TRY(tn_array_push(arena_of(node), &node->outputs, value));
    if (value)
        value->producer = node;
    return TENON_OK;
}

void tn_node_set_output(tenon_node *node, size_t index, tenon_value *value) {
    if (node->outputs.items[index])
        node->outputs.items[index]->producer = NULL;
    node->outputs.items[index] = value;
    if (value)
        value->producer = node;
}

// What a removed node's subgraphs read from outside must stop counting as read.
static tenon_status disconnect_graph(void *context, tenon_graph *graph) {
    (void)context;
    TN_EACH_NODE (node, graph)
        tn_node_truncate_inputs(node, 0);
    tn_node_truncate_inputs(graph->sink, 0);
    return TENON_OK;
}

void tn_subgraph_disconnect(tenon_graph *graph) {
    tn_graph_visit(graph, disconnect_graph, NULL);
}

void tn_node_detach(tenon_node *node) {
    tenon_graph *graph = node->graph, *subgraph;
    tn_node_truncate_inputs(node, 0);
    for (size_t i = 0; (subgraph = tn_node_subgraph_at(node, i)); i++)
        tn_subgraph_disconnect(subgraph);
    for (size_t i = 0; i < node->outputs.count; i++)
        if (tn_output(node, i) && tn_output(node, i)->producer == node)
            tn_output(node, i)->producer = NULL;
    *(node->previous ? &node->previous->next : &graph->first) = node->next;
    *(node->next ? &node->next->previous : &graph->last) = node->previous;
    graph->node_count--;
    graph->model->node_count--;
    node->removed = true;
    tenon_model *model = graph->model;
    if (model->editor && !node->removal.editor) {
        node->removal = (tn_removal){node->origin.serial, model->editor, model->removals};
        model->removals = &node->removal;
    }
}

tenon_status tenon_node_remove(tenon_node *node) {
    if (node->removed)
        return TENON_OK;
    for (size_t i = 0; i < node->outputs.count; i++)
        if (tn_output(node, i) && tn_output(node, i)->use_count)
            return tn_bad_argument("cannot remove %s: its output '%s' is still read",
                                   tn_node_text(node).text, tn_output(node, i)->name);
    for (size_t i = 0; i < node->outputs.count; i++)
        if (tn_output(node, i))
            tn_map_set(NULL, &node->graph->values, tn_output(node, i)->name, NULL);
    tn_node_detach(node);
    return TENON_OK;
}

tenon_status tn_node_absorb(tenon_node *node, const tenon_node *absorbed, const char *pass) {
    for (size_t i = 0; i < absorbed->origin.sources.count; i++)
        TN_TRY(tn_array_push(arena_of(node), &node->origin.sources,
                             absorbed->origin.sources.items[i]));
    if (!node->origin.module)
        node->origin.module = absorbed->origin.module;
    node->origin.pass = pass;
    return TENON_OK;
}

tn_phrase tn_node_text(const tenon_node *node) {
    tn_phrase phrase = {""};
    if (*node->name || !tn_output(node, 0))
        tn_phrase_append(&phrase, "node '%.180s' (", node->name);
    else
        tn_phrase_append(&phrase, "the node that gives '%.180s' (", tn_output(node, 0)->name);
    if (node->origin.composite && !tn_equal(node->origin.composite, node->op))
        tn_phrase_append(&phrase, "%s, in its ", node->origin.composite);
    tn_phrase_append(&phrase, "%s)", node->op);
    return phrase;
}

tenon_node *tenon_node_next(const tenon_node *node) {
    tenon_node *next = node->next;
    while (next && next->removed)
        next = next->next;
    // A large graph does not fit the cache, and every pass walks it.
    if (next) {
        __builtin_prefetch(next->next);
        __builtin_prefetch(next->outputs.items);
    }
    return next;
}

const char *tenon_node_name(const tenon_node *node) {
    return node->name;
}

const char *tenon_node_op(const tenon_node *node) {
    return node->op;
}

const char *tenon_node_domain(const tenon_node *node) {
    return node->domain;
}

size_t tenon_node_input_count(const tenon_node *node) {
    return node->inputs.count;
}

tenon_value *tenon_node_input(const tenon_node *node, size_t index) {
    return tn_input(node, index);
}

size_t tenon_node_output_count(const tenon_node *node) {
    return node->outputs.count;
}

tenon_value *tenon_node_output(const tenon_node *node, size_t index) {
    return tn_output(node, index);
}

size_t tenon_node_source_count(const tenon_node *node) {
    return node->origin.sources.count;
}

const char *tenon_node_source(const tenon_node *node, size_t index) {
    return index < node->origin.sources.count ? node->origin.sources.items[index] : NULL;
}

const char *tenon_node_module(const tenon_node *node) {
    return node->origin.module ? node->origin.module : "";
}

const char *tenon_node_pass(const tenon_node *node) {
    return node->origin.pass ? node->origin.pass : "";
}
