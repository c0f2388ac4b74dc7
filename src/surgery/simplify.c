#include <tenon/simplify.h>

#include "base/options.h"
#include "passes/passes.h"
#include "passes/simplify/simplify.h"
#include "surgery/recipe_upkeep.h"

void tenon_simplify_options_init(tenon_simplify_options *options, size_t size) {
    tn_options_init(options, size, &(tenon_simplify_options){0}, sizeof *options);
}

static tenon_status find_input(const tenon_graph *graph, const char *name, tenon_value **input) {
    tn_phrase names = {""};
    for (size_t i = 0; (*input = tenon_graph_input(graph, i)); i++) {
        if (name ? tn_equal(name, (*input)->name) : tenon_graph_input_count(graph) == 1)
            return TENON_OK;
        tn_phrase_append(&names, "%s'%s'", i ? ", " : "", (*input)->name);
    }
    return name ? tn_bad_argument("the model has no input '%s'; its inputs are: %s", name,
                                  names.text)
                : tn_bad_argument("a shape needs the name of its input; the inputs are: %s",
                                  names.text);
}

static tenon_status fix_shape(const tenon_graph *graph, const tenon_input_shape *given) {
    tenon_value *input;
    TN_TRY(find_input(graph, given->name, &input));
    const tn_type *type = &input->type;
    if (given->rank > TN_MAX_RANK)
        return tn_bad_argument("a shape may have %d axes, not %zu", TN_MAX_RANK, given->rank);
    tn_shape shape = {(int)given->rank};
    tn_copy(shape.dims, given->dims, given->rank * sizeof *given->dims);
    bool suits = type->rank == TN_UNKNOWN_RANK || type->rank == shape.rank;
    for (int axis = 0; suits && axis < shape.rank; axis++)
        suits = shape.dims[axis] >= 0 &&
                !tn_dim_differs(tn_type_dim(type, axis), tn_dim_of(shape.dims[axis]));
    if (!suits)
        return tn_invalid("input '%s' is %s, so it cannot be fixed at %s", input->name,
                          tn_type_shape_text(type).text, tn_shape_text(&shape).text);
    return tenon_value_set_type(input, type->dtype, shape.rank, shape.dims, NULL);
}

static tenon_status settle_inputs(tn_editing *editing) {
    const tenon_simplify_options *options = editing->settings;
    tenon_graph *graph = editing->model->graph;
    size_t stored = graph->inputs.count - tenon_graph_input_count(graph);
    if (stored)
        TN_TRY(tn_edit_note(editing, "made constants of the inputs that have a stored value: %zu",
                            stored));
    tn_unlist_constants(editing->model);
    for (size_t i = 0; i < options->shape_count; i++)
        TN_TRY(fix_shape(graph, &options->shapes[i]));
    if (options->shape_count)
        TN_TRY(tn_update_recipe_size(editing->model));
    return tn_remove_unused(editing->model);
}

// What a pass leaves unread would look like a second reader to the next.
static tenon_status tidy_if_changed(tenon_model *model, size_t link_changes_before) {
    return model->link_changes == link_changes_before ? TENON_OK : tn_remove_unused(model);
}

static tenon_status sweep(tn_editing *editing, tn_typed_visitor *visit) {
    size_t before = editing->model->link_changes;
    TN_TRY(tn_sweep_with_types(editing->model, visit, NULL));
    return tidy_if_changed(editing->model, before);
}

static tenon_status fold(tn_editing *editing) {
    return sweep(editing, tn_fold_visitor);
}

static tenon_status remove_idle(tn_editing *editing) {
    return sweep(editing, tn_idle_visitor);
}

static tenon_status merge_chains(tn_editing *editing) {
    return sweep(editing, tn_chain_visitor);
}

static tenon_status gather_rows(tn_editing *editing) {
    return sweep(editing, tn_gather_visitor);
}

static tenon_status fuse_arithmetic(tn_editing *editing) {
    return sweep(editing, tn_arithmetic_visitor);
}

static tenon_status fuse_convolutions(tn_editing *editing) {
    size_t before = editing->model->link_changes;
    TN_TRY(tn_fuse_into_convolutions(editing->model));
    return tidy_if_changed(editing->model, before);
}

static tenon_status merge_duplicates(tn_editing *editing) {
    return tn_merge_duplicates(editing->model);
}

tenon_status tenon_model_simplify(const tenon_model *model,
                                  const tenon_simplify_options *simplify_options,
                                  const tenon_edit_options *options, tenon_model **edited,
                                  tenon_edit_report **report) {
    static const tn_edit_pass passes[] = {
        {"settle-inputs", settle_inputs},
        {"fold", fold},
        {"remove-idle", remove_idle},
        {"merge-chains", merge_chains},
        {"gather-rows", gather_rows},
        {"fuse-arithmetic", fuse_arithmetic},
        {"fuse-convolution", fuse_convolutions},
        {"merge-duplicates", merge_duplicates},
    };
    tenon_simplify_options settings = {0};
    tn_edit_clear_results(edited, report);
    TN_TRY(tn_options_read(&settings, sizeof settings, simplify_options));
    tn_edit edit = {passes, TN_COUNT_OF(passes), &settings, .repeats = true, .keeps_meaning = true};
    return tn_edit_apply(&edit, model, options, edited, report);
}
