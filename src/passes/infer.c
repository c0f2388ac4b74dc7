#include "passes/infer.h"

#include "ops/op.h"
#include "passes/passes.h"

// Made-up symbols begin with one of these, which marks every formula that has them.
#define INPUT_MARK "\001"
#define UNKNOWN_MARK "\002"

// A type as the file declares it, for a graph's input or output, or an unknown operator's result.
typedef struct declaration {
    tenon_graph *graph;
    tenon_value *value; // NULL for a graph's output, whose value may be replaced.
    size_t output;
    tn_type type;
} declaration;

struct tn_inference {
    tenon_model *model;
    tn_typed_visitor *visit;
    void *context;
    size_t *symbol_count;
    tn_arena arena;
    TN_ARRAY(const tn_elements *) elements; // By value id.
    TN_ARRAY(declaration) declarations;
    tn_map input_names;
};

// Sums and products of the inputs' lengths are positive. Differences, floors and extremes may be 0.
bool tn_dim_may_be_zero(tn_dim dim) {
    return tn_dim_is_number(dim)
               ? dim.size == 0
               : !tn_dim_name(dim) || strpbrk(tn_dim_name(dim), UNKNOWN_MARK "-(");
}

bool tn_elements_of(const tn_inference *in, const tenon_value *value, tn_elements *elements) {
    const tenon_tensor *tensor = value ? value->constant : NULL;
    if (value && tn_node_is(value->producer, "Constant"))
        tensor = tenon_node_tensor(value->producer, "value");
    if (!tensor) {
        const tn_elements *known =
            value && value->id < in->elements.count ? in->elements.items[value->id] : NULL;
        if (known)
            *elements = *known;
        return known;
    }
    bool whole =
        tensor->dtype == TENON_INT64 || tensor->dtype == TENON_INT32 || tensor->dtype == TENON_BOOL;
    if (!whole || tensor->shape.rank > 1 || tensor->count > (int64_t)TN_COUNT_OF(elements->items))
        return false;
    elements->count = (int)tensor->count;
    for (int i = 0; i < elements->count; i++)
        elements->items[i] = tn_dim_of(tn_tensor_int(tensor, i));
    return true;
}

static tenon_status make_up_symbol(tn_inference *in, const char *mark, tn_dim *dim) {
    tn_phrase name = {""};
    tn_phrase_append(&name, "%s%zu", mark, ++*in->symbol_count);
    return tn_dim_symbol(in->model->symbols, name.text, dim);
}

// Names each axis that is unknown.
static tenon_status name_axes(tn_inference *in, tenon_value *value) {
    for (int axis = 0; value && axis < value->type.rank; axis++) {
        tn_dim *dim = &value->type.dims[axis];
        if (tn_dim_is_unknown(*dim))
            TN_TRY(make_up_symbol(in, UNKNOWN_MARK, dim));
    }
    return TENON_OK;
}

// An input's axis keeps its name only if no other has taken it.
static tenon_status name_input_axes(tn_inference *in, tenon_value *input) {
    for (int axis = 0; axis < input->type.rank; axis++) {
        tn_dim *dim = &input->type.dims[axis];
        const char *name = tn_dim_name(*dim);
        if (name && !tn_map_get(&in->input_names, name))
            TN_TRY(tn_map_set(&in->arena, &in->input_names, name, input));
        else if (!tn_dim_is_number(*dim))
            TN_TRY(make_up_symbol(in, INPUT_MARK, dim));
    }
    return TENON_OK;
}

static tenon_status enter_graph(tn_inference *in, tenon_graph *graph) {
    for (size_t i = 0; i < graph->sink->inputs.count; i++)
        TN_TRY(tn_array_push(&in->arena, &in->declarations,
                             (declaration){graph, NULL, i, tn_input(graph->sink, i)->type}));
    for (size_t i = 0; i < graph->inputs.count; i++) {
        tenon_value *input = graph->inputs.items[i];
        if (input->constant)
            continue;
        TN_TRY(tn_array_push(&in->arena, &in->declarations,
                             (declaration){graph, input, 0, input->type}));
        // Exporters declare the shapes of a loop's first trip, which later trips may not keep.
        if (graph->owner && !(tn_node_is(graph->owner, "Loop") && i < 2))
            input->type.rank = TN_UNKNOWN_RANK;
        TN_TRY(name_input_axes(in, input));
    }
    return TENON_OK;
}

static void restore(const declaration *declared) {
    tenon_value *value =
        declared->value ? declared->value : tn_input(declared->graph->sink, declared->output);
    if (!value || value->constant || (!declared->value && !value->producer) ||
        value->graph != declared->graph)
        return;
    tn_type inferred = value->type, *type = &value->type;
    if (declared->value || inferred.rank == TN_UNKNOWN_RANK || inferred.rank == declared->type.rank)
        *type = declared->type;
    if (inferred.dtype != TENON_DTYPE_UNKNOWN)
        type->dtype = inferred.dtype;
    for (int axis = 0; !declared->value && axis < inferred.rank; axis++)
        if (tn_dim_is_number(inferred.dims[axis]) || tn_dim_is_unknown(type->dims[axis]))
            type->dims[axis] = inferred.dims[axis];
}

static void leave_model(const tn_inference *in) {
    for (size_t i = 0; i < in->declarations.count; i++)
        restore(&in->declarations.items[i]);
    for (size_t i = 0; *in->symbol_count && i < in->model->values.count; i++) {
        tn_type *type = &in->model->values.items[i]->type;
        for (int axis = 0; axis < type->rank; axis++)
            if (tn_dim_name(type->dims[axis]) &&
                strpbrk(tn_dim_name(type->dims[axis]), INPUT_MARK UNKNOWN_MARK))
                type->dims[axis] = tn_dim_unknown();
    }
}

static tenon_status sweep_graph(tn_inference *in, tenon_graph *graph);

// Copies a node, with its inputs' types and constants, into an empty model.
static tenon_status isolate(const tenon_node *node, tenon_model *model) {
    tenon_node *copy;
    tenon_value *value;
    TN_TRY(tn_node_create(model->graph, NULL, node->domain, node->op, node->name, &copy));
    copy->opset = node->opset;
    for (size_t i = 0; i < node->attributes.count; i++)
        TN_TRY(tn_node_set_attribute(copy, &node->attributes.items[i]));
    for (size_t i = 0; i < node->inputs.count + node->outputs.count; i++) {
        bool is_input = i < node->inputs.count;
        const tenon_value *own =
            is_input ? tn_input(node, i) : tn_output(node, i - node->inputs.count);
        value = NULL;
        if (own)
            TN_TRY(tn_value_create_fresh(model->graph, own->name, &value));
        if (own && is_input) {
            value->type = own->type;
            TN_TRY(own->constant ? tn_value_make_constant(value, own->constant)
                                 : tn_value_make_input(value));
        }
        TN_TRY(is_input ? tn_node_add_input(copy, value) : tn_node_add_output(copy, value));
    }
    return TENON_OK;
}

static tenon_status infer_expansion(tn_inference *scratch, const tenon_node *node) {
    TN_TRY(isolate(node, scratch->model));
    const tenon_node *copy = scratch->model->graph->first;
    TN_TRY(tn_expand_composites(scratch->model));
    TN_TRY(sweep_graph(scratch, scratch->model->graph));
    for (size_t i = 0; i < node->outputs.count; i++)
        if (tn_output(node, i) && tn_output(copy, i)->type.rank != TN_UNKNOWN_RANK)
            tn_output(node, i)->type = tn_output(copy, i)->type;
    return TENON_OK;
}

// A composite has no shape rule, so it is expanded in a model of its own. One that cannot be is
// left like an unknown operator.
static tenon_status infer_composite(const tn_inference *in, const tenon_node *node) {
    tn_inference scratch = {.symbol_count = in->symbol_count};
    TN_TRY(tn_model_create(&scratch.model));
    tn_symbols_release(scratch.model->symbols);
    scratch.model->symbols = tn_symbols_retain(in->model->symbols);
    tenon_status status = infer_expansion(&scratch, node);
    tenon_model_free(scratch.model);
    tn_arena_free(&scratch.arena);
    return status == TENON_ERROR_MEMORY ? status : TENON_OK;
}

static tenon_status keep_elements(tn_inference *in, const tenon_node *node) {
    tn_elements elements;
    if (!tn_compute_elements(in, node, &elements))
        return TENON_OK;
    size_t id = tn_output(node, 0)->id;
    TN_TRY(tn_array_reserve(&in->arena, &in->elements, id + 1));
    in->elements.count = in->elements.capacity;
    TN_TRY_ALLOC(in->elements.items[id] = tn_arena_copy(&in->arena, &elements, sizeof elements));
    return TENON_OK;
}

// Sets `valid` unless the node has no rule, or its rule refuses it.
static tenon_status apply_rule(tenon_node *node, bool *valid) {
    const tn_op *op = tn_op_find(node);
    bool in_range =
        *node->domain || (node->opset >= TN_OLDEST_OPSET && node->opset <= TN_NEWEST_OPSET);
    // The engine gives an optional the type of what it holds, which would be wrong in a file.
    bool has_rule = op && in_range && !tn_node_is(node, "Optional");
    tenon_status status = has_rule ? tn_node_infer_alone(node) : TENON_ERROR_UNSUPPORTED;
    *valid = status == TENON_OK;
    // A branch may be wrong for these shapes and never be taken. What Tenon does not support,
    // another runtime may.
    bool excused =
        status == TENON_ERROR_UNSUPPORTED || (status != TENON_ERROR_MEMORY && node->graph->owner);
    return excused ? TENON_OK : status;
}

// The lengths that a file declares where there is no rule may be those of the exporter's sample, so
// nothing is concluded from them. An unknown operator's are put back afterwards.
static tenon_status doubt_outputs(tn_inference *in, const tenon_node *node) {
    for (size_t i = 0; i < node->outputs.count; i++) {
        tenon_value *output = tn_output(node, i);
        if (output && !tn_composite_find(node))
            TN_TRY(tn_array_push(&in->arena, &in->declarations,
                                 (declaration){node->graph, output, 0, output->type}));
        for (int axis = 0; output && axis < output->type.rank; axis++)
            output->type.dims[axis] = tn_dim_unknown();
    }
    return TENON_OK;
}

static tenon_status sweep_node(tn_inference *in, tenon_node *node) {
    tenon_graph *subgraph;
    bool valid;
    tn_node_type_body(node);
    for (size_t i = 0; (subgraph = tn_node_subgraph_at(node, i)); i++) {
        TN_TRY(enter_graph(in, subgraph));
        TN_TRY(sweep_graph(in, subgraph));
    }
    TN_TRY(apply_rule(node, &valid));
    if (!valid)
        TN_TRY(doubt_outputs(in, node));
    else if (tn_output(node, 0))
        tn_refine_type(in, node);
    for (size_t i = 0; i < node->outputs.count; i++)
        TN_TRY(name_axes(in, tn_output(node, i)));
    if (tn_composite_find(node) && !tn_node_subgraph_at(node, 0))
        TN_TRY(infer_composite(in, node));
    if (valid && tn_output(node, 0))
        TN_TRY(keep_elements(in, node));
    return valid && in->visit ? in->visit(in, node, in->context) : TENON_OK;
}

static tenon_status sweep_graph(tn_inference *in, tenon_graph *graph) {
    TN_EACH_NODE (node, graph)
        TN_TRY(sweep_node(in, node));
    return TENON_OK;
}

tenon_status tn_sweep_with_types(tenon_model *model, tn_typed_visitor *visit, void *context) {
    tn_inference in = {model, visit, context, &(size_t){0}};
    tenon_status status = enter_graph(&in, model->graph);
    if (status == TENON_OK)
        status = sweep_graph(&in, model->graph);
    leave_model(&in);
    tn_arena_free(&in.arena);
    return status;
}

// Rules see the contents of constants only, so a Constant's output passes for one during the sweep.
static tenon_status lend_contents(tn_inference *in, tenon_node *node, void *context) {
    (void)in;
    (void)context;
    if (tn_node_is(node, "Constant") && tn_output(node, 0))
        tn_output(node, 0)->constant = tn_tensor_retain(tenon_node_tensor(node, "value"));
    return TENON_OK;
}

tenon_status tn_infer_types(tenon_model *model) {
    tenon_status status = tn_sweep_with_types(model, lend_contents, NULL);
    for (size_t i = 0; i < model->values.count; i++) {
        tenon_value *value = model->values.items[i];
        if (tn_node_is(value->producer, "Constant")) {
            tenon_tensor_free(value->constant);
            value->constant = NULL;
        }
    }
    return status;
}

tenon_status tenon_model_infer_shapes(tenon_model *model) {
    TN_TRY(tenon_graph_sort(model->graph));
    return tn_infer_types(model);
}
