#include "surgery/edit.h"

#include <stdarg.h>
#include <tenon/engine.h>
#include <tenon/verify.h>

#include "base/options.h"
#include "base/xxh64.h"
#include "passes/passes.h"

enum { MAX_ROUNDS = 64 };

typedef TN_ARRAY(const char *) lines;

struct tenon_edit_report {
    tn_arena arena;
    bool verified;
    lines notes, warnings;
};

typedef struct job {
    const tn_edit *edit;
    const tenon_model *original;
    tenon_edit_options options;
} job;

void tenon_edit_options_init(tenon_edit_options *options, size_t size) {
    tn_options_init(options, size, &(tenon_edit_options){.verify = true}, sizeof *options);
}

// ---- The report

void tenon_edit_report_free(tenon_edit_report *report) {
    if (report)
        tn_arena_free(&report->arena);
    tn_free(report);
}

bool tenon_edit_report_verified(const tenon_edit_report *report) {
    return report->verified;
}

const char *tenon_edit_report_note(const tenon_edit_report *report, size_t index) {
    return index < report->notes.count ? report->notes.items[index] : NULL;
}

const char *tenon_edit_report_warning(const tenon_edit_report *report, size_t index) {
    return index < report->warnings.count ? report->warnings.items[index] : NULL;
}

void tn_edit_set_verified(tn_editing *editing) {
    if (editing->report)
        editing->report->verified = true;
}

// Does nothing without a report.
__attribute__((format(printf, 3, 0))) static tenon_status
add_line(tenon_edit_report *report, bool warns, const char *format, va_list args) {
    if (!report)
        return TENON_OK;
    const char *line = tn_arena_vformat(&report->arena, format, args);
    TN_TRY_ALLOC(line);
    lines *list = warns ? &report->warnings : &report->notes;
    return tn_array_push(&report->arena, list, line);
}

tenon_status tn_edit_note(tn_editing *editing, const char *format, ...) {
    va_list args;
    va_start(args, format);
    tenon_status status = add_line(editing->report, false, format, args);
    va_end(args);
    return status;
}

tenon_status tn_edit_warn(tn_editing *editing, const char *format, ...) {
    va_list args;
    va_start(args, format);
    tenon_status status = add_line(editing->report, true, format, args);
    va_end(args);
    return status;
}

tenon_status tn_edit_warn_cannot_run(tn_editing *editing) {
    return tn_edit_warn(editing, "not verified, as the model cannot be run: %s",
                        tenon_error_message());
}

// ---- The passes

// Grows whenever a node is added or removed: those ever made, and those of them that are gone.
static size_t changes_so_far(const tenon_model *model) {
    return 2 * model->node_serial - model->node_count;
}

static uint64_t mix_port(uint64_t hash, const tenon_value *port) {
    tn_phrase shape = tn_type_shape_text(&port->type);
    hash = tn_xxh64(hash + port->type.dtype, shape.text, strlen(shape.text));
    return tn_xxh64(hash, port->name, strlen(port->name));
}

static uint64_t hash_ports(const tenon_graph *graph) {
    uint64_t hash = 0;
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!graph->inputs.items[i]->constant)
            hash = mix_port(hash, graph->inputs.items[i]);
    for (size_t i = 0; i < graph->sink->inputs.count; i++)
        hash = mix_port(hash, tn_input(graph->sink, i));
    return hash;
}

// Leaves the pass's name on what it changes.
static tenon_status run_pass(const tn_edit_pass *pass, tn_editing *editing) {
    uint64_t ports = hash_ports(editing->model->graph);
    editing->model->editor = pass->name;
    TN_TRY(pass->run(editing));
    if (hash_ports(editing->model->graph) != ports)
        editing->model->port_editor = pass->name;
    return TENON_OK;
}

// Runs at most `*steps` passes, and leaves there how many it ran.
static tenon_status run_passes(const tn_edit *edit, tn_editing *editing, size_t *steps) {
    size_t limit = *steps;
    *steps = 0;
    for (int round = 0; round < MAX_ROUNDS; round++) {
        size_t before = changes_so_far(editing->model);
        for (size_t i = 0; i < edit->pass_count && *steps < limit; i++, ++*steps) {
            TN_TRY(tn_check_cancel(editing->cancel));
            TN_TRY(run_pass(&edit->passes[i], editing));
        }
        if (!edit->repeats || changes_so_far(editing->model) == before)
            return TENON_OK;
    }
    return tn_edit_warn(editing, "the graph was still changing after %d rounds", MAX_ROUNDS);
}

static tenon_status find_unlisted_constant(void *found, tenon_graph *graph) {
    for (size_t i = 0; i < graph->constants.count; i++)
        *(bool *)found |=
            graph->constants.items[i]->constant && !graph->constants.items[i]->is_input;
    return TENON_OK;
}

static void raise_ir_version(tenon_model *model) {
    bool unlisted = false;
    if (model->ir_version < TN_IR_WITH_UNLISTED_CONSTANTS)
        tn_graph_visit(model->graph, find_unlisted_constant, &unlisted);
    if (unlisted)
        tn_unlist_constants(model);
}

// The caller frees `editing->model`, also after a failure.
static tenon_status edit_copy(const job *j, tn_editing *editing, size_t *steps) {
    TN_TRY(tenon_model_clone(j->original, &editing->model));
    TN_TRY(tenon_graph_sort(editing->model->graph));
    TN_TRY(run_passes(j->edit, editing, steps));
    editing->model->editor = "remove-unused";
    TN_TRY(tn_remove_unused(editing->model));
    editing->model->editor = NULL;
    raise_ir_version(editing->model);
    return TENON_OK;
}

// An engine runs only as the one node of its graph, and gives all its outputs.
static tenon_status check_edited_engine(const tenon_graph *original, tn_editing *editing) {
    static const char way_out[] = "edit the ONNX model that it was built from, and build it again";
    const tenon_graph *edited = editing->model->graph;
    size_t count = tenon_graph_output_count(original);
    bool runs = tenon_model_is_engine(editing->model) && tenon_graph_output_count(edited) == count;
    for (size_t i = 0; runs && i < count; i++) {
        const char *name = tenon_graph_output(original, i)->name;
        runs = false;
        for (size_t k = 0; k < count; k++)
            runs |= tn_equal(name, tenon_graph_output(edited, k)->name);
    }
    if (!runs)
        return tn_unsupported("this is a TensorRT engine, which could not run after that edit; %s",
                              way_out);
    return tn_edit_warn(editing, "this is a TensorRT engine, so its layers stay as they are; %s",
                        way_out);
}

// ---- Verifying

static tenon_status compare(const job *j, const tenon_model *edited, tenon_verification **result) {
    tenon_verify_options options = {sizeof options, .feeds = j->options.feeds,
                                    .feed_count = j->options.feed_count,
                                    .cancel = j->options.cancel};
    return tenon_model_verify(j->original, edited, &options, result);
}

static tenon_status differs_after(const job *j, size_t steps, bool *differs) {
    tn_editing replay = {NULL, j->edit->settings, j->options.cancel};
    tenon_verification *result = NULL;
    tenon_status status = edit_copy(j, &replay, &steps);
    if (status == TENON_OK)
        status = compare(j, replay.model, &result);
    *differs = result && tenon_verification_verdict(result) == TENON_VERDICT_DIFFER;
    tenon_verification_free(result);
    tenon_model_free(replay.model);
    return status;
}

// Replays ever closer to a pass before which the results were the same, and after which they were
// not. Halving keeps that to a few runs of the model.
static tenon_status blame_pass(const job *j, size_t steps, const char *reason) {
    size_t good = 0, bad = steps;
    while (bad - good > 1) {
        size_t middle = good + (bad - good) / 2;
        bool differs;
        TN_TRY(differs_after(j, middle, &differs));
        *(differs ? &bad : &good) = middle;
    }
    if (!bad)
        return tn_fail(TENON_ERROR_MISMATCH, "the edit changed the results: %s", reason);
    return tn_fail(TENON_ERROR_MISMATCH, "the pass '%s' changed the results: %s",
                   j->edit->passes[(bad - 1) % j->edit->pass_count].name, reason);
}

static tenon_status report_verdict(const job *j, tn_editing *editing, size_t steps,
                                   const tenon_verification *result) {
    const char *reason = tenon_verification_reason(result);
    if (tenon_verification_verdict(result) == TENON_VERDICT_DIFFER)
        return blame_pass(j, steps, reason);
    if (tenon_verification_verdict(result) == TENON_VERDICT_INCONCLUSIVE)
        return tn_edit_warn(editing,
                            "not verified, as the check was inconclusive: %s; give it a "
                            "real input",
                            reason);
    editing->report->verified = true;
    const tenon_trial *trial;
    for (size_t i = 0; (trial = tenon_verification_trial(result, i)); i++) {
        if (trial->verdict == TENON_VERDICT_AGREE)
            TN_TRY(tn_edit_note(editing, "verified for %s", trial->inputs));
        else
            TN_TRY(tn_edit_note(editing, "%s %s: %s",
                                trial->verdict == TENON_VERDICT_SKIPPED ? "skipped"
                                                                        : "inconclusive for",
                                trial->inputs, trial->reason));
    }
    return TENON_OK;
}

static tenon_status verify_edit(const job *j, tn_editing *editing, size_t steps) {
    tenon_verification *result;
    tenon_status status = compare(j, editing->model, &result);
    bool bad_feed = status == TENON_ERROR_ARGUMENT && j->options.feed_count;
    if (bad_feed || status == TENON_ERROR_MEMORY || status == TENON_ERROR_CANCELLED)
        return status;
    if (status != TENON_OK)
        return tn_edit_warn_cannot_run(editing);
    status = report_verdict(j, editing, steps, result);
    tenon_verification_free(result);
    return status;
}

tenon_status tn_edit_apply(const tn_edit *edit, const tenon_model *model,
                           const tenon_edit_options *options, tenon_model **edited,
                           tenon_edit_report **report) {
    tn_edit_clear_results(edited, report);
    job j = {edit, model, {.verify = true}};
    TN_TRY(tn_options_read(&j.options, sizeof j.options, options));
    tn_editing editing = {NULL, edit->settings, j.options.cancel, tn_new(tenon_edit_report, 1)};
    TN_TRY_ALLOC(editing.report);
    size_t steps = SIZE_MAX;
    tenon_status status = edit_copy(&j, &editing, &steps);
    if (status == TENON_OK && tenon_model_is_engine(model) && !edit->only_metadata)
        status = check_edited_engine(model->graph, &editing);
    if (status == TENON_OK && edit->keeps_meaning && j.options.verify)
        status = verify_edit(&j, &editing, steps);
    if (status == TENON_OK)
        *edited = editing.model;
    else
        tenon_model_free(editing.model);
    if (status == TENON_OK && report)
        *report = editing.report;
    else
        tenon_edit_report_free(editing.report);
    return status;
}

static tenon_status raise_opset(tn_editing *editing) {
    return tn_raise_to_opset_11(editing->model);
}

tenon_status tn_edit_raise_to_opset_11(const tenon_model *model, const tenon_edit_options *options,
                                       tenon_model **raised) {
    static const tn_edit_pass raising = {"raise_opset", raise_opset};
    return tn_edit_apply(&(tn_edit){&raising, 1, .keeps_meaning = true}, model, options, raised,
                         NULL);
}
