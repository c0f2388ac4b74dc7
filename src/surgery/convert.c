#include <tenon/convert.h>

#include "base/options.h"
#include "ops/composite/expand.h"
#include "passes/infer.h"
#include "passes/passes.h"
#include "passes/precision.h"
#include "passes/rules/apply.h"
#include "passes/search.h"
#include "surgery/batch_check.h"

typedef struct conversion {
    tenon_convert_options asked;
    tenon_edit_options options;
    const tenon_model *original;
    double spared;         // The share of the graph, from its start, that stays float32.
    tn_batch_trail *trail; // From the pass that sets the batch size to the one that checks it.
} conversion;

static const tenon_convert_options *asked_of(const tn_editing *editing) {
    return &((const conversion *)editing->settings)->asked;
}

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

static tenon_status inline_functions(tn_editing *editing) {
    return tn_inline_functions(editing->model);
}

// ---- The batch

static tenon_status set_batch(tn_editing *editing) {
    const conversion *c = editing->settings;
    if (!c->asked.batch)
        return TENON_OK;
    int64_t size = c->asked.batch == TENON_BATCH_DYNAMIC ? TN_DYNAMIC_BATCH : c->asked.batch;
    // What no output needs must not be what stops the batch.
    TN_TRY(tn_remove_unused(editing->model));
    TN_TRY(tn_within(tn_set_batch(editing->model, size, c->trail), "cannot change the batch size"));
    const tenon_value *input;
    for (size_t i = 0; (input = tenon_graph_input(editing->model->graph, i)); i++)
        TN_TRY(tn_edit_note(editing, "input '%s' %s %s", input->name,
                            c->trail->inputs[i].batched ? "is now" : "has no batch, and stays",
                            tn_type_shape_text(&input->type).text));
    return TENON_OK;
}

static tenon_status check_batch(tn_editing *editing) {
    const conversion *c = editing->settings;
    if (!c->asked.batch || !c->options.verify)
        return TENON_OK;
    return tn_check_batch(editing, c->original, c->trail, &c->options);
}

// ---- The target

static tenon_status lower_nms(tn_editing *editing) {
    const char *target = asked_of(editing)->target;
    size_t count = 0;
    if (target && !tn_equal(target, "tensorrt"))
        TN_TRY(tn_lower_efficient_nms(editing->model, &count));
    return count
               ? tn_edit_note(editing, "lowered %zu EfficientNMS_TRT node%s", count, plural(count))
               : TENON_OK;
}

static bool is_onnxruntimes_own(const tenon_node *node) {
    return strncmp(node->domain, TN_MICROSOFT, strlen(TN_MICROSOFT)) == 0;
}

static tenon_status unfuse(tn_editing *editing) {
    const char *target = asked_of(editing)->target;
    if (!target || !(tn_equal(target, "openvino") || tn_equal(target, "tensorrt")))
        return TENON_OK;
    size_t count;
    TN_TRY(tn_unfuse_onnxruntime_ops(editing->model, &count));
    tn_found_nodes left = tn_find_nodes(editing->model->graph, is_onnxruntimes_own);
    if (count)
        TN_TRY(tn_edit_note(editing, "expanded %zu of ONNX Runtime's fused nodes", count));
    if (!left.first)
        return TENON_OK;
    return tn_edit_warn(editing,
                        "%s may refuse %zu node%s of ONNX Runtime's own, such as %s; start from "
                        "the model as it was before ONNX Runtime optimised it",
                        target, left.count, plural(left.count), tn_node_text(left.first).text);
}

static tenon_status fold_float64(tn_editing *editing) {
    const char *target = asked_of(editing)->target;
    bool remains = false;
    if (target && tn_equal(target, "tensorrt"))
        TN_TRY(tn_fold_float64(editing->model, &remains));
    return remains ? tn_edit_warn(editing, TN_FLOAT64_WARNING
                                  "; fix the input's size first, with `tenon simplify --shape`")
                   : TENON_OK;
}

static tenon_status note_rule(void *editing, const char *line) {
    return tn_edit_note(editing, "%s", line);
}

static tenon_status apply_target_rules(tn_editing *editing) {
    const char *target = asked_of(editing)->target;
    if (!target)
        return TENON_OK;
    return tn_apply_target_rules(editing->model, target, editing->cancel, note_rule, editing);
}

// ---- The precision

static tenon_status narrow(tn_editing *editing) {
    const conversion *c = editing->settings;
    tn_retyping plan = {TENON_FLOAT32, TENON_FLOAT16, c->asked.fp16_io, c->spared};
    tn_retyped nodes = {0};
    TN_TRY(tn_fold_batch_norms(editing->model));
    TN_TRY(tn_retype(editing->model, plan, tn_choose_float16, &nodes));
    TN_TRY(tn_edit_note(editing, "converted %zu node%s to float16, and kept %zu in float32",
                        nodes.converted, plural(nodes.converted), nodes.kept));
    if (c->spared == 0)
        return TENON_OK;
    return tn_edit_note(editing,
                        "kept the first 1/%.0f of the graph in float32, as the results "
                        "strayed too far otherwise",
                        1 / c->spared);
}

static tenon_status widen(tn_editing *editing) {
    tenon_model *model = editing->model;
    tn_retyped nodes = {0};
    TN_TRY(
        tn_retype(model, (tn_retyping){TENON_FLOAT16, TENON_FLOAT32, true}, tn_choose_all, &nodes));
    TN_TRY(tn_retype(model, (tn_retyping){TENON_BFLOAT16, TENON_FLOAT32, true}, tn_choose_all,
                     &nodes));
    if (nodes.kept)
        TN_TRY(tn_edit_warn(editing,
                            "kept %zu node%s in 16 bits, whose operators or types are "
                            "not known",
                            nodes.kept, plural(nodes.kept)));
    return tn_edit_note(editing, "converted %zu node%s to float32", nodes.converted,
                        plural(nodes.converted));
}

static bool asks_for_float16(const tenon_convert_options *asked) {
    return asked->precision && tn_equal(asked->precision, "fp16");
}

static tenon_status set_precision(tn_editing *editing) {
    if (!asked_of(editing)->precision)
        return TENON_OK;
    TN_TRY(tn_remove_unused(editing->model));
    return asks_for_float16(asked_of(editing)) ? narrow(editing) : widen(editing);
}

// ---- The edit

static tenon_status check_choice(const char *what, const char *given, const char *const *choices) {
    tn_phrase known = {""};
    for (size_t i = 0; given && choices[i]; i++) {
        if (tn_equal(given, choices[i]))
            return TENON_OK;
        tn_phrase_append(&known, "%s%s", i ? ", " : "", choices[i]);
    }
    return given ? tn_bad_argument("the %s '%s' is not one of %s", what, given, known.text)
                 : TENON_OK;
}

static tenon_status check_asked(const tenon_convert_options *asked) {
    static const char *const precisions[] = {"fp16", "fp32", NULL};
    static const char *const targets[] = {"cpu",      "reference", "onnxruntime",
                                          "openvino", "tensorrt",  NULL};
    TN_TRY(check_choice("precision", asked->precision, precisions));
    TN_TRY(check_choice("target", asked->target, targets));
    if (asked->batch < TENON_BATCH_DYNAMIC || asked->batch > INT32_MAX)
        return tn_bad_argument("a batch size is from 1 to %d, or dynamic, not %lld", INT32_MAX,
                               (long long)asked->batch);
    if (asked->fp16_io && !asks_for_float16(asked))
        return tn_bad_argument("float16 inputs and outputs need the precision fp16");
    if (!asked->precision && !asked->target && !asked->batch)
        return tn_bad_argument("say what to convert: a precision, a target or a batch size");
    return TENON_OK;
}

void tenon_convert_options_init(tenon_convert_options *options, size_t size) {
    tn_options_init(options, size, &(tenon_convert_options){0}, sizeof *options);
}

tenon_status tenon_model_convert(const tenon_model *model, const tenon_convert_options *asked,
                                 const tenon_edit_options *options, tenon_model **edited,
                                 tenon_edit_report **report) {
    static const tn_edit_pass passes[] = {
        {"inline", inline_functions}, {"batch", set_batch},          {"lower-nms", lower_nms},
        {"unfuse", unfuse},           {"rules", apply_target_rules}, {"float64", fold_float64},
        {"precision", set_precision}, {"check-batch", check_batch},
    };
    tn_edit_clear_results(edited, report);
    conversion c = {.original = model, .trail = &(tn_batch_trail){0}};
    tenon_edit_options_init(&c.options, sizeof c.options);
    TN_TRY(tn_options_read(&c.options, sizeof c.options, options));
    TN_TRY(tn_options_read(&c.asked, sizeof c.asked, asked));
    TN_TRY(check_asked(&c.asked));
    tn_edit edit = {passes, TN_COUNT_OF(passes), &c, .keeps_meaning = !c.asked.batch};
    tenon_status status = tn_edit_apply(&edit, model, options, edited, report);
    // What the first layers round, all the others amplify, so those are the ones to spare.
    for (int parts = 16; parts > 1 && status == TENON_ERROR_MISMATCH && asks_for_float16(&c.asked);
         parts /= 2) {
        c.spared = 1.0 / parts;
        status = tn_edit_apply(&edit, model, options, edited, report);
    }
    if (status == TENON_ERROR_MISMATCH && c.spared > 0)
        tenon_error_advise("that is with half of the graph left in float32, so the model may not "
                           "suit float16; verify with a real input, or skip the check");
    return status;
}
