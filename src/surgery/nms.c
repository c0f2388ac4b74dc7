#include "passes/nms/nms.h"

#include <math.h>
#include <tenon/nms.h>

#include "base/options.h"
#include "recipe/keys.h"
#include "surgery/nms_recipe.h"

static const tenon_nms_options defaults = {
    .size = sizeof defaults, .score = 0.25, .iou = 0.45, .max = 100, .background_class = -1};

void tenon_nms_options_init(tenon_nms_options *options, size_t size) {
    tn_options_init(options, size, &defaults, sizeof defaults);
}

// Leaves `*choice` alone if `text` is NULL.
static tenon_status read_choice(const char *name, const char *choices, const char *text,
                                int *choice) {
    return text ? tn_within(tn_parse_choice(&(tn_key){.form = choices}, text, choice), "%s", name)
                : TENON_OK;
}

static tenon_status check_numbers(const tenon_nms_options *o) {
    if (!(o->score >= 0 && o->score <= 1))
        return tn_bad_argument("score is %g, but must be from 0 to 1", o->score);
    if (!(o->iou <= 1 && o->iou > 0 && (float)o->iou > 0))
        return tn_bad_argument("iou is %g, but must be over 0 and at most 1", o->iou);
    if (o->max < 1 || o->max > INT32_MAX)
        return tn_bad_argument("max is %lld, but must be from 1 to %d", (long long)o->max,
                               INT32_MAX);
    if (o->background_class < -1 || o->background_class > INT32_MAX)
        return tn_bad_argument("the background class is %lld, but must be a class or -1",
                               (long long)o->background_class);
    for (size_t i = 0; i < 2 * o->anchor_count; i++)
        if (!o->anchors || !isfinite(o->anchors[i]) || o->anchors[i] <= 0)
            return tn_bad_argument("anchor %zu must have a width and a height over 0", i / 2);
    return TENON_OK;
}

static tenon_status read_settings(const tenon_nms_options *given, tn_nms_settings *settings) {
    tenon_nms_options o = defaults;
    int as_plugin = 0, pairs = TN_PAIRS_ALL, box_coding = -1;
    TN_TRY(tn_options_read(&o, sizeof o, given));
    TN_TRY(check_numbers(&o));
    TN_TRY(read_choice("form", "standard|tensorrt", o.form, &as_plugin));
    TN_TRY(read_choice("pairs", "best|all", o.pairs, &pairs));
    TN_TRY(read_choice("box coding", "corners|center", o.box_coding, &box_coding));
    if (as_plugin && o.indices)
        return tn_bad_argument("EfficientNMS_TRT gives no indices; use the standard form for them");
    *settings = (tn_nms_settings){
        .as_plugin = as_plugin,
        .agnostic = o.agnostic,
        .indices = o.indices,
        .pairs = (tn_pairs)pairs,
        .box_coding = box_coding,
        .score = (float)o.score,
        .iou = (float)o.iou,
        .most = o.max,
        .background_class = o.background_class,
        .anchors = o.anchors,
        .anchor_count = o.anchor_count,
    };
    return o.head ? tn_nms_head_find(o.head, &settings->head) : TENON_OK;
}

typedef struct attachment {
    tn_nms_settings settings;
    int64_t raised_from; // The opset, or 0.
} attachment;

static tenon_status attach(tn_editing *editing) {
    const attachment *a = editing->settings;
    tn_nms_outcome outcome;
    tn_nms_settings settings = a->settings;
    tn_settings recipe;
    TN_TRY(tn_nms_settings_from_recipe(editing->model, &settings, &recipe));
    TN_TRY(tn_attach_nms(editing->model, &settings, &outcome));
    if (a->raised_from)
        TN_TRY(
            tn_edit_note(editing, "raised the opset from %lld to 11", (long long)a->raised_from));
    TN_TRY(tn_edit_note(editing, "read the outputs as the head '%s', with boxes as %s",
                        outcome.head,
                        outcome.box_coding == TN_BOX_CENTER ? "centre and size" : "corners"));
    TN_TRY(tn_recipe_after_attaching(editing, &settings, &outcome));
    if (!outcome.assumed_anchors)
        return TENON_OK;
    return tn_edit_warn(editing, "the model does not hold its anchors, so those of YOLOv5 and "
                                 "YOLOv7-tiny were used; pass --anchors if it has others");
}

tenon_status tenon_model_attach_nms(const tenon_model *model, const tenon_nms_options *nms,
                                    const tenon_edit_options *options, tenon_model **edited,
                                    tenon_edit_report **report) {
    static const tn_edit_pass attaching = {"nms", attach};
    tn_edit_clear_results(edited, report);
    attachment a = {0};
    TN_TRY(read_settings(nms, &a.settings));
    tenon_model *raised = NULL;
    if (tenon_model_opset(model, "") < 11 && tn_nms_needs_opset_11(&a.settings, model)) {
        TN_TRY(tn_edit_raise_to_opset_11(model, options, &raised));
        a.raised_from = tenon_model_opset(model, "");
    }
    tenon_status status = tn_edit_apply(&(tn_edit){&attaching, 1, &a}, raised ? raised : model,
                                        options, edited, report);
    tenon_model_free(raised);
    return status;
}

static tenon_status take_off(tn_editing *editing) {
    bool is_tenons = tenon_model_metadata(editing->model, TN_ATTACHED_NMS_KEY) != NULL;
    TN_TRY(tn_remove_nms(editing->model));
    return is_tenons ? tn_recipe_after_removing(editing)
                     : tn_drop_recipe(editing, "the outputs before NMS are another tool's");
}

tenon_status tenon_model_remove_nms(const tenon_model *model, const tenon_edit_options *options,
                                    tenon_model **edited, tenon_edit_report **report) {
    static const tn_edit_pass removing = {"remove_nms", take_off};
    return tn_edit_apply(&(tn_edit){&removing, 1}, model, options, edited, report);
}
