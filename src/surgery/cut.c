#include <tenon/cut.h>

#include "base/options.h"
#include "passes/boundary.h"
#include "passes/infer.h"
#include "surgery/recipe_upkeep.h"

void tenon_cut_options_init(tenon_cut_options *options, size_t size) {
    tn_options_init(options, size, &(tenon_cut_options){0}, sizeof *options);
}

static tenon_status find_all(const tenon_model *model, const char *const *names, size_t count,
                             tn_boundary boundary, tn_arena *arena, tn_value_list *list) {
    for (size_t i = 0; i < count; i++) {
        if (!names[i] || !*names[i])
            return tn_bad_argument("a name to cut at cannot be empty");
        TN_TRY(tn_find_boundary(model, names[i], boundary, arena, list));
    }
    return TENON_OK;
}

// Without ends, the outputs that follow from the starts. With them, a check that some end does.
static tenon_status settle_ends(const tenon_model *model, const tn_value_list *starts,
                                tn_arena *arena, tn_value_list *ends) {
    bool *follows = tn_arena_new(arena, bool, model->values.count), given = ends->count,
         any = false;
    TN_TRY_ALLOC(follows);
    for (size_t i = 0; i < starts->count; i++)
        follows[starts->items[i]->id] = true;
    tn_mark_dependents(model->graph, false, follows);
    tenon_value *output;
    for (size_t i = 0; !given && (output = tenon_graph_output(model->graph, i)); i++)
        if (follows[output->id])
            TN_TRY(tn_array_push(arena, ends, output));
    for (size_t i = 0; i < ends->count; i++)
        any |= follows[ends->items[i]->id];
    return any ? TENON_OK : tn_invalid("no end of the cut comes after its start");
}

static tenon_status report_port(tn_editing *editing, const char *role, const tenon_value *port) {
    if (port->type.dtype == TENON_DTYPE_UNKNOWN || port->type.rank == TN_UNKNOWN_RANK)
        TN_TRY(tn_edit_warn(
            editing, "the type or rank of %s '%s' cannot be inferred, and some tools need it", role,
            port->name));
    return tn_edit_note(editing, "%s %s: %s %s", role, port->name,
                        tenon_dtype_name(port->type.dtype), tn_type_shape_text(&port->type).text);
}

// `start_count` of the inputs were asked for.
static tenon_status report_ports(tn_editing *editing, size_t start_count) {
    const tenon_graph *graph = editing->model->graph;
    const tenon_value *port;
    for (size_t i = 0; (port = tenon_graph_input(graph, i)); i++) {
        TN_TRY(report_port(editing, "input", port));
        if (start_count && i >= start_count)
            TN_TRY(tn_edit_warn(editing, "input '%s' is still needed, by a path around the cut",
                                port->name));
    }
    for (size_t i = 0; (port = tenon_graph_output(graph, i)); i++)
        TN_TRY(report_port(editing, "output", port));
    return TENON_OK;
}

// A module may have inputs that lead only to what was cut away.
static tenon_status drop_unread_starts(tn_editing *editing, tn_value_list *starts) {
    size_t kept = 0;
    for (size_t i = 0; i < starts->count; i++) {
        if (starts->items[i]->use_count)
            starts->items[kept++] = starts->items[i];
        else
            TN_TRY(tn_edit_warn(editing, "'%s' is not needed for the outputs, so it is no input",
                                starts->items[i]->name));
    }
    starts->count = kept;
    return tn_cut_inputs(editing->model, starts);
}

// The inputs, and then the outputs.
static tenon_status list_ports(const tenon_graph *graph, tn_arena *arena, tn_value_list *ports) {
    tenon_value *port;
    for (size_t i = 0; (port = tenon_graph_input(graph, i)); i++)
        TN_TRY(tn_array_push(arena, ports, port));
    for (size_t i = 0; (port = tenon_graph_output(graph, i)); i++)
        TN_TRY(tn_array_push(arena, ports, port));
    return TENON_OK;
}

static tenon_status drop_outdated_recipe(tn_editing *editing, const tn_value_list *old_ports,
                                         tn_arena *arena) {
    tn_value_list ports = {0};
    TN_TRY(list_ports(editing->model->graph, arena, &ports));
    bool same = ports.count == old_ports->count;
    for (size_t i = 0; same && i < ports.count; i++)
        same = ports.items[i] == old_ports->items[i];
    return same ? TENON_OK : tn_drop_recipe(editing, "the cut changed the inputs or outputs");
}

static tenon_status cut_with(tn_editing *editing, tn_arena *arena) {
    const tenon_cut_options *cut = editing->settings;
    tenon_model *model = editing->model;
    tn_value_list starts = {0}, ends = {0}, old_ports = {0};
    TN_TRY(list_ports(model->graph, arena, &old_ports));
    TN_TRY(find_all(model, cut->starts, cut->start_count, TN_ENTERING, arena, &starts));
    TN_TRY(find_all(model, cut->ends, cut->end_count, TN_LEAVING, arena, &ends));
    if (starts.count)
        TN_TRY(settle_ends(model, &starts, arena, &ends));
    // The tail goes before types are inferred, since a fault in it may be the reason for the cut.
    TN_TRY(tn_cut_outputs(model, &ends));
    TN_TRY(tn_infer_types(model));
    TN_TRY(tn_cut_inputs(model, &starts));
    TN_TRY(drop_unread_starts(editing, &starts));
    TN_TRY(drop_outdated_recipe(editing, &old_ports, arena));
    return report_ports(editing, starts.count);
}

static tenon_status cut_model(tn_editing *editing) {
    tn_arena arena = {0};
    tenon_status status = cut_with(editing, &arena);
    tn_arena_free(&arena);
    return status;
}

tenon_status tenon_model_cut(const tenon_model *model, const tenon_cut_options *cut,
                             const tenon_edit_options *options, tenon_model **edited,
                             tenon_edit_report **report) {
    tn_edit_clear_results(edited, report);
    tenon_cut_options settings = {0};
    TN_TRY(tn_options_read(&settings, sizeof settings, cut));
    if (!settings.start_count && !settings.end_count)
        return tn_bad_argument("a cut needs a start or an end");
    static const tn_edit_pass pass = {"cut", cut_model};
    return tn_edit_apply(&(tn_edit){&pass, 1, &settings}, model, options, edited, report);
}
