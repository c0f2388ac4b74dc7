#include "surgery/nms_recipe.h"

#include <math.h>

#include "recipe/head.h"

// The keys that describe the outputs before NMS, and where each is recorded meanwhile. They are
// recorded for any model, since it may be packed later.
enum { HEAD, BOX_CODING, ANCHORS, RECORDED };
static const tn_entry recorded[RECORDED] = {
    {"head", "tenon.nms.head"},
    {"box-coding", "tenon.nms.box-coding"},
    {"anchors", "tenon.nms.anchors"},
};

// Leaves `*recipe` NULL if the model has none that can be read, and is for detection.
static tenon_status read_detector_recipe(const tenon_model *model, tenon_recipe **recipe) {
    tenon_status status = tenon_model_recipe(model, recipe);
    if (!tenon_recipe_has(*recipe, "head")) {
        tenon_recipe_free(*recipe);
        *recipe = NULL;
    }
    return status == TENON_ERROR_MEMORY ? status : TENON_OK;
}

static tenon_status take_settings(const tn_settings *own, tn_nms_settings *settings) {
    const char *name = own->head->name;
    const tn_nms_head *head;
    if (settings->background_class < 0)
        settings->background_class = own->background_class;
    if (tn_nms_head_find(name, &head) != TENON_OK) {
        bool has_nms = tn_equal(name, "nms"); // Attaching has the better words for that.
        return settings->head || has_nms
                   ? TENON_OK
                   : tn_invalid("the recipe's head, '%s', gives finished detections, and needs no "
                                "NMS",
                                name);
    }
    if (settings->head && settings->head != head)
        return TENON_OK;
    if (own->keypoints.count || own->rotated)
        return tn_unsupported("the recipe has %s, which NMS in the graph does not carry",
                              own->rotated ? "rotated boxes" : "keypoints");
    settings->head = head;
    if (settings->box_coding < 0)
        settings->box_coding = (int)own->box_coding;
    if (!settings->anchor_count) {
        settings->anchors = own->anchors.sizes;
        settings->anchor_count = own->anchors.count;
    }
    return TENON_OK;
}

tenon_status tn_nms_settings_from_recipe(const tenon_model *model, tn_nms_settings *settings,
                                         tn_settings *own) {
    tenon_status status = tn_recipe_resolve(NULL, model, own);
    tn_labels_release(own->labels);
    own->labels = NULL;
    if (status != TENON_OK) // With no recipe that can be read, the shapes must tell.
        return status == TENON_ERROR_MEMORY ? status : TENON_OK;
    settings->baked = own->baked ? own : NULL;
    return own->head ? take_settings(own, settings) : TENON_OK;
}

// To a thousandth of a pixel.
static tenon_status record_anchors(tenon_model *model, const tn_nms_settings *settings) {
    char text[2 * TN_MAX_ANCHORS * 16] = "";
    for (size_t i = 0; i < 2 * settings->anchor_count; i++)
        tn_text_append(text, sizeof text, "%s%.15g", i ? "," : "",
                       round(fmin(settings->anchors[i], 1e9) * 1000) / 1000);
    return tenon_model_set_metadata(model, recorded[ANCHORS].value, *text ? text : NULL);
}

static tenon_status set_head_nms(tn_editing *editing, tenon_recipe *recipe) {
    if (tenon_recipe_has(recipe, "fields"))
        TN_TRY(tn_edit_warn(editing, "the recipe's fields were dropped, with their outputs"));
    static const char *const unset[] = {"box-coding", "anchors", "columns",
                                        "keypoints",  "rotated", "fields"};
    for (size_t i = 0; i < TN_COUNT_OF(unset); i++)
        TN_TRY(tenon_recipe_set(recipe, unset[i], NULL));
    TN_TRY(tenon_recipe_set(recipe, "head", "nms"));
    TN_TRY(tn_recipe_spell_out(recipe));
    TN_TRY(tn_stored_replace(editing->model, recipe));
    return tn_edit_note(editing, "the recipe now has the head 'nms'; a run keeps its score of %s",
                        tenon_recipe_get(recipe, "score"));
}

static tenon_status set_recorded_head(tn_editing *editing, tenon_recipe *recipe) {
    const char *head = tenon_model_metadata(editing->model, recorded[HEAD].value);
    if (!head)
        return tn_drop_packed_recipe(editing, "the head before NMS is not known");
    for (size_t i = 0; i < RECORDED; i++) {
        tenon_status status = tenon_recipe_set(
            recipe, recorded[i].key, tenon_model_metadata(editing->model, recorded[i].value));
        if (status == TENON_ERROR_ARGUMENT)
            return tn_drop_packed_recipe(editing, "it cannot hold the head from before NMS");
        TN_TRY(status);
    }
    TN_TRY(tenon_recipe_set(recipe, "fields", NULL));
    TN_TRY(tenon_recipe_set(recipe, "columns", NULL));
    TN_TRY(tn_stored_replace(editing->model, recipe));
    return tn_edit_note(editing, "the recipe now has the head '%s'", head);
}

static tenon_status change_packed(tn_editing *editing,
                                  tenon_status (*change)(tn_editing *, tenon_recipe *)) {
    if (!tn_is_packed(editing->model))
        return TENON_OK;
    tenon_recipe *recipe;
    TN_TRY(read_detector_recipe(editing->model, &recipe));
    if (!recipe)
        return tn_drop_packed_recipe(editing, "it cannot be read as a detector's");
    tenon_status status = change(editing, recipe);
    tenon_recipe_free(recipe);
    return status;
}

tenon_status tn_recipe_after_attaching(tn_editing *editing, const tn_nms_settings *settings,
                                       const tn_nms_outcome *outcome) {
    tenon_model *model = editing->model;
    const char *coding = outcome->box_coding == TN_BOX_CENTER ? "center" : "corners";
    TN_TRY(tenon_model_set_metadata(model, recorded[HEAD].value, outcome->head));
    TN_TRY(tenon_model_set_metadata(model, recorded[BOX_CODING].value, coding));
    TN_TRY(record_anchors(model, settings));
    return change_packed(editing, set_head_nms);
}

tenon_status tn_recipe_after_removing(tn_editing *editing) {
    TN_TRY(change_packed(editing, set_recorded_head));
    for (size_t i = 0; i < RECORDED; i++)
        TN_TRY(tenon_model_set_metadata(editing->model, recorded[i].value, NULL));
    return TENON_OK;
}
