// Putting a replacement in the place of a match, and what a callback may do to make one.
//
// Only the root is taken out. The pattern's other nodes are left for tn_remove_unused, so one whose
// value is also read elsewhere simply stays.
#include "ops/op.h"
#include "passes/rules/match.h"

static const char PASS[] = "rewrite";

// ---- New nodes

// Without repeats and bounded, or a chain of rewrites would take quadratic time.
static tenon_status take_origin(tenon_node *node, const tenon_node *from) {
    enum { MOST_SOURCES = 64 };
    tn_origin *origin = &node->origin;
    for (size_t i = 0; i < from->origin.sources.count; i++) {
        const char *source = from->origin.sources.items[i];
        bool wanted = origin->sources.count < MOST_SOURCES;
        for (size_t j = 0; wanted && j < origin->sources.count; j++)
            wanted = origin->sources.items[j] != source;
        if (wanted)
            TN_TRY(tn_array_push(&node->graph->model->arena, &origin->sources, source));
    }
    origin->module = origin->module ? origin->module : from->origin.module;
    origin->pass = PASS;
    return TENON_OK;
}

static tenon_status new_value(const tenon_match *match, const char *what, tenon_value **value) {
    tn_phrase hint = {""};
    tn_phrase_append(&hint, "%.100s/%.100s", match->rule->name, what);
    return tn_value_create_fresh(match->root->graph, hint.text, value);
}

tenon_status tn_match_new_node(tenon_match *match, const char *domain, const char *op,
                               size_t output_count, tenon_node **node) {
    tenon_graph *graph = match->root->graph;
    TN_TRY(tn_node_create(graph, match->root, domain, op, "", node));
    for (size_t i = 0; i < output_count; i++) {
        tenon_value *output;
        TN_TRY(new_value(match, op, &output));
        TN_TRY(tn_node_add_output(*node, output));
    }
    (*node)->name = tn_output(*node, 0)->name;
    for (int i = 0; i < match->node_count; i++)
        TN_TRY(take_origin(*node, match->nodes[i]));
    return TENON_OK;
}

static tenon_status convert(const tenon_tensor *numbers, tenon_dtype dtype, tenon_tensor **tensor) {
    TN_TRY(tn_tensor_create(dtype, &numbers->shape, tensor));
    tn_tensor_cast(numbers, *tensor);
    return TENON_OK;
}

tenon_status tn_match_new_constant(tenon_match *match, const tenon_tensor *numbers,
                                   tenon_dtype dtype, tenon_value **value) {
    tenon_tensor *tensor;
    TN_TRY(convert(numbers, dtype, &tensor));
    tenon_status status = new_value(match, "constant", value);
    if (status == TENON_OK)
        status = tn_value_make_constant(*value, tensor);
    tenon_tensor_free(tensor);
    return status;
}

tenon_status tn_match_finish_node(tenon_node *node) {
    if (!node->opset) {
        if (!*node->domain)
            return tn_unsupported("the model imports no standard opset, which %s needs", node->op);
        node->opset = 1;
        TN_TRY(tenon_model_import_opset(node->graph->model, node->domain, node->opset));
    }
    TN_TRY(tn_schema_check(node));
    return tn_node_infer(node);
}

// ---- For callbacks

static tn_datum named_datum(const tenon_match *match, const char *name) {
    for (size_t i = 0; name && i < match->rule->names.count; i++)
        if (match->bound >> i & 1 && tn_equal(match->rule->names.items[i].text, name))
            return match->bindings[i].datum;
    return (tn_datum){0};
}

const tenon_node *tenon_match_node(const tenon_match *match) {
    return match->root;
}

tenon_value *tenon_match_value(const tenon_match *match, const char *name) {
    return named_datum(match, name).value;
}

tenon_status tenon_match_copy_constant(const tenon_match *match, const char *name,
                                       tenon_tensor **tensor) {
    *tensor = NULL;
    tn_datum datum = named_datum(match, name);
    tenon_tensor numbers;
    return tn_datum_numbers(&datum, &numbers) ? convert(&numbers, numbers.dtype, tensor) : TENON_OK;
}

// Whether a value is there before the root runs. Nothing that the root feeds can be.
static tenon_status check_readable(const tenon_match *match, const tenon_value *value) {
    if (value && value->graph->model != match->root->graph->model)
        return tn_bad_argument("'%s' belongs to another model", value->name);
    if (value && value->producer == match->root)
        return tn_bad_argument("'%s' is being replaced, so the replacement cannot read it",
                               value->name);
    return TENON_OK;
}

tenon_status tenon_match_add_node(tenon_match *match, const char *op, tenon_value *const *inputs,
                                  size_t input_count, size_t output_count, tenon_node **node) {
    *node = NULL;
    if (!op || !output_count)
        return tn_bad_argument("a node needs an operator and an output");
    const char *colons = strstr(op, "::");
    if (!colons && !tn_schema_find(op))
        return tn_bad_argument("there is no operator '%s'%s", op,
                               tn_suggestion(tn_schema_nearest(op)).text);
    for (size_t i = 0; i < input_count; i++)
        TN_TRY(check_readable(match, inputs[i]));
    const char *domain =
        tn_arena_copy(&match->root->graph->model->arena, op, colons ? (size_t)(colons - op) : 0);
    TN_TRY_ALLOC(domain);
    tenon_node *made;
    TN_TRY(tn_match_new_node(match, domain, colons ? colons + 2 : op, output_count, &made));
    for (size_t i = 0; i < input_count; i++)
        TN_TRY(tn_node_add_input(made, inputs[i]));
    *node = made;
    return TENON_OK;
}

tenon_status tenon_match_add_constant(tenon_match *match, const tenon_tensor *tensor,
                                      tenon_value **value) {
    *value = NULL;
    if (!tensor || tensor->place != TENON_HOST || !tenon_dtype_size(tensor->dtype))
        return tn_bad_argument("a constant is a tensor of numbers on the host");
    return tn_match_new_constant(match, tensor, tensor->dtype, value);
}

// ---- Replacing

static bool is_new(const tenon_match *match, const tenon_node *node) {
    return node && node->id >= match->first_new_id;
}

static tenon_status call_back(tenon_match *match, tenon_value **result) {
    tenon_node *before = match->root->previous;
    tenon_error_set("the callback failed");
    TN_TRY(match->rule->callback(match->rule->context, match, result));
    if (*result == tn_output(match->root, 0))
        *result = NULL;
    TN_TRY(check_readable(match, *result));
    tenon_node *first = before ? before->next : match->root->graph->first;
    for (tenon_node *node = first; *result && node != match->root; node = node->next)
        TN_TRY(tn_match_finish_node(node));
    return TENON_OK;
}

static tenon_status check_type(const tenon_value *result, const tenon_value *output) {
    const tn_type *made = &result->type, *old = &output->type;
    bool ranked = made->rank >= 0 && old->rank >= 0;
    bool differs = (made->dtype && old->dtype && made->dtype != old->dtype) ||
                   (ranked && made->rank != old->rank);
    for (int i = 0; ranked && !differs && i < made->rank; i++)
        differs = tn_dim_differs(made->dims[i], old->dims[i]);
    if (differs)
        return tn_invalid("the replacement is %s %s, and the matched value is %s %s",
                          tenon_dtype_name(made->dtype), tn_type_shape_text(made).text,
                          tenon_dtype_name(old->dtype), tn_type_shape_text(old).text);
    return TENON_OK;
}

// The new node that gives `result` gives the root's output instead, and takes the root's name.
static tenon_status take_over(tenon_node *root, tenon_value *result) {
    tenon_node *node = result->producer;
    tenon_value *output = tn_output(root, 0);
    size_t index = 0;
    while (tn_output(node, index) != result)
        index++;
    TN_TRY(tenon_value_replace(result, output));
    tn_node_detach(root);
    tn_node_set_output(node, index, output);
    node->name = root->name;
    return TENON_OK;
}

static tenon_status put_in_place(tenon_match *match, tenon_value *result) {
    tenon_value *output = tn_output(match->root, 0);
    if (is_new(match, result->producer))
        return take_over(match->root, result);
    if (!tn_value_is_output(output)) {
        TN_TRY(tenon_value_replace(output, result));
        return tenon_node_remove(match->root);
    }
    tenon_node *identity; // It keeps the output's name.
    TN_TRY(tn_match_new_node(match, "", "Identity", 1, &identity));
    TN_TRY(tn_node_add_input(identity, result));
    return take_over(match->root, tn_output(identity, 0));
}

static bool changes_nothing(const tenon_node *root, const tenon_value *result) {
    return tn_node_is(root, "Identity") && tn_input(root, 0) == result &&
           tn_value_is_output(tn_output(root, 0));
}

static tenon_status replace(tenon_match *match, bool *replaced) {
    tenon_node *root = match->root;
    tenon_value *result = NULL;
    match->first_new_id = root->graph->model->node_serial;
    TN_TRY(match->rule->callback ? call_back(match, &result) : tn_match_build(match, &result));
    *replaced = result && !changes_nothing(root, result);
    if (*replaced) {
        TN_TRY(check_type(result, tn_output(root, 0)));
        return put_in_place(match, result);
    }
    while (is_new(match, root->previous))
        TN_TRY(tenon_node_remove(root->previous));
    return TENON_OK;
}

tenon_status tn_match_replace(tenon_match *match, bool *replaced) {
    tenon_model *model = match->root->graph->model;
    const char *pass = model->editor;
    const char *rule = pass ? tn_arena_format(&model->arena, "rule %s", match->rule->name) : NULL;
    TN_TRY_ALLOC(rule || !pass);
    model->editor = rule;
    tenon_status status = replace(match, replaced);
    model->editor = pass;
    return status;
}
