#include "surgery/recipe_upkeep.h"

#include "tasks/task.h"

tenon_status tn_drop_packed_recipe(tn_editing *editing, const char *reason) {
    if (!tn_is_packed(editing->model))
        return TENON_OK;
    TN_TRY(tn_stored_replace(editing->model, NULL));
    return tn_edit_warn(editing, "the packed recipe was dropped, as %s; pack the new model again",
                        reason);
}

// The exporter's keys are not Tenon's to delete.
tenon_status tn_drop_recipe(tn_editing *editing, const char *reason) {
    tenon_model *model = editing->model;
    TN_TRY(tn_drop_packed_recipe(editing, reason));
    TN_TRY(tenon_model_set_metadata(model, TN_EXPORTED_FIELDS_KEY, NULL));
    tenon_recipe *exporters;
    tenon_status status = tenon_model_recipe(model, &exporters);
    bool misleads = tenon_recipe_has(exporters, "task") || tenon_recipe_has(exporters, "labels");
    tenon_recipe_free(exporters);
    if (status == TENON_ERROR_MEMORY)
        return status;
    return misleads ? tenon_model_set_metadata(model, TN_EXPORTER_OUTDATED_KEY, reason) : TENON_OK;
}

tenon_status tn_recipe_fix_size(tenon_recipe *recipe, tn_extent size) {
    tn_phrase text = {""};
    tn_phrase_append(&text, "%dx%d", size.width, size.height);
    TN_TRY(tenon_recipe_set(recipe, "size", text.text));
    if (tn_equal(tenon_recipe_get(recipe, "filter"), "auto"))
        TN_TRY(tenon_recipe_set(recipe, "filter", "bilinear"));
    return tenon_recipe_set(recipe, "sizing", "fixed");
}

static tenon_status update_size(tenon_model *model, tenon_recipe **recipe, tn_settings *settings) {
    TN_TRY(tenon_model_recipe(model, recipe));
    TN_TRY(tn_recipe_parse(*recipe, settings));
    if (tenon_task_takes_clouds(settings->task))
        return TENON_OK;
    tn_image_input input;
    TN_TRY(tn_image_input_read(model->graph, settings, &input));
    if (settings->baked || !input.layout.size.width)
        return TENON_OK;
    TN_TRY(tn_recipe_fix_size(*recipe, input.layout.size));
    return tn_stored_replace(model, *recipe);
}

// A recipe that cannot be read, or cannot feed the model, is left for a run to report.
tenon_status tn_update_recipe_size(tenon_model *model) {
    if (!tn_is_packed(model))
        return TENON_OK;
    tenon_recipe *recipe = NULL;
    tn_settings settings = {0};
    tenon_status status = update_size(model, &recipe, &settings);
    tn_labels_release(settings.labels);
    tenon_recipe_free(recipe);
    return status == TENON_ERROR_MEMORY ? status : TENON_OK;
}
