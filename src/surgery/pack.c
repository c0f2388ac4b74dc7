#include <tenon/pack.h>

#include "base/options.h"
#include "passes/bake/bake.h"
#include "surgery/pack_check.h"
#include "surgery/recipe_upkeep.h"
#include "tasks/task.h"

// What the passes hand on to each other.
typedef struct packing {
    tenon_edit_options options;
    bool bakes;
    tenon_recipe *recipe; // Spelt out.
    tn_settings settings;
    tn_image_input input;
    tenon_model *raised; // The model at opset 11, if baking needs that.
    int64_t old_opset;
    tenon_pipeline *unbaked; // NULL if nothing is being verified.
} packing;

void tenon_pack_options_init(tenon_pack_options *options, size_t size) {
    tn_options_init(options, size, &(tenon_pack_options){0}, sizeof *options);
}

static packing *packing_of(const tn_editing *editing) {
    return *(packing *const *)editing->settings;
}

// Writes down what a pipeline would work out from the graph, which an engine no longer shows.
static tenon_status settle(packing *p, const tenon_graph *graph) {
    tn_settings *settings = &p->settings;
    if (settings->task == TENON_TASK_CLASSIFY && settings->activation == TN_ACTIVATION_AUTO) {
        tn_classify_steps.adapt(graph, settings);
        bool softmax = settings->activation == TN_ACTIVATION_SOFTMAX;
        TN_TRY(tenon_recipe_set(p->recipe, "activation", softmax ? "softmax" : "none"));
    }
    if (settings->baked || tenon_task_takes_clouds(settings->task))
        return TENON_OK;
    if (p->input.layout.size.width)
        TN_TRY(tn_recipe_fix_size(p->recipe, p->input.layout.size));
    if (p->input.layout.dtype != TENON_UINT8)
        return TENON_OK;
    TN_TRY(tenon_recipe_set(p->recipe, "mean", "0"));
    return tenon_recipe_set(p->recipe, "std", "1");
}

static tenon_status store(tn_editing *editing) {
    packing *p = packing_of(editing);
    const char *verb = tn_is_packed(editing->model) ? "replaced the" : "packed a";
    TN_TRY(settle(p, editing->model->graph));
    TN_TRY(tn_stored_replace(editing->model, p->recipe));
    tn_phrase labels = {""};
    if (p->settings.labels)
        tn_phrase_append(&labels, ", with labels for %zu classes", p->settings.labels->count);
    TN_TRY(tn_edit_note(editing, "%s recipe for the task '%s'%s", verb,
                        tenon_recipe_get(p->recipe, "task"), labels.text));
    if (p->options.verify)
        TN_TRY(tn_check_packed(editing, &p->settings, &p->unbaked));
    if (!p->unbaked)
        return TENON_OK;
    tn_edit_set_verified(editing);
    return tn_edit_note(editing, "verified that the outputs suit the recipe");
}

static tenon_status bake(tn_editing *editing) {
    packing *p = packing_of(editing);
    tenon_model *model = editing->model;
    tenon_value *fed = tenon_graph_input(model->graph, p->input.index);
    if (p->raised)
        TN_TRY(tn_edit_note(editing, "raised the opset from %lld to 11", (long long)p->old_opset));
    TN_TRY(tn_bake(fed, &p->settings, &p->input.layout));
    TN_TRY(tenon_recipe_set(p->recipe, "baked", "true"));
    TN_TRY(tn_stored_replace(model, p->recipe));
    TN_TRY(tn_edit_note(editing, "baked the pre-processing: the input is now '%s', uint8 [1,H,W,3]",
                        tenon_graph_input(model->graph, p->input.index)->name));
    if (!p->unbaked)
        return TENON_OK;
    TN_TRY(tn_check_baked(editing, fed->name, p->unbaked, &p->settings.preprocessing));
    tenon_pipeline *baked = NULL;
    tenon_status status = tn_check_packed(editing, &p->settings, &baked);
    tenon_pipeline_free(baked);
    return status;
}

static tenon_status read_inputs(packing *p, const tenon_graph *graph) {
    const tn_cloud_steps *steps = tn_cloud_steps_of(p->settings.task);
    if (!steps)
        return tn_image_input_read(graph, &p->settings, &p->input);
    if (p->bakes)
        return tn_bad_argument("--bake is for images, and does not apply to the task '%s'",
                               tn_task_name(p->settings.task).text);
    void *state = NULL;
    tenon_status status = steps->create(graph, &p->settings, &state);
    if (state)
        steps->free(state);
    return status;
}

static tenon_status read_recipe(packing *p, const tenon_model *model, const tenon_recipe *given) {
    TN_TRY(tn_recipe_resolve(given, model, &p->settings));
    TN_TRY(read_inputs(p, model->graph));
    TN_SCOPED tn_entry *metadata = NULL;
    TN_TRY(tn_metadata_list(model, &metadata));
    TN_TRY(tn_recipe_overlay(given, metadata, model->graph, &p->recipe));
    return tn_recipe_spell_out(p->recipe);
}

static tenon_status pack_with(packing *p, const tenon_model *model, const tenon_recipe *given,
                              tenon_model **edited, tenon_edit_report **report) {
    static const tn_edit_pass passes[] = {{"pack", store}, {"bake", bake}};
    if (p->options.feed_count)
        return tn_bad_argument("packing is verified on an input of its own, and takes no other");
    TN_TRY(read_recipe(p, model, given));
    bool bakes = p->bakes && !p->settings.baked;
    p->old_opset = tenon_model_opset(model, "");
    if (bakes && p->old_opset < 11)
        TN_TRY(tn_edit_raise_to_opset_11(model, &p->options, &p->raised));
    return tn_edit_apply(&(tn_edit){passes, bakes ? 2 : 1, &p, .only_metadata = !bakes},
                         p->raised ? p->raised : model, &p->options, edited, report);
}

tenon_status tenon_model_pack(const tenon_model *model, const tenon_recipe *recipe,
                              const tenon_pack_options *pack, const tenon_edit_options *options,
                              tenon_model **edited, tenon_edit_report **report) {
    tn_edit_clear_results(edited, report);
    tenon_pack_options asked = {0};
    TN_TRY(tn_options_read(&asked, sizeof asked, pack));
    packing p = {.bakes = asked.bake};
    tenon_edit_options_init(&p.options, sizeof p.options);
    TN_TRY(tn_options_read(&p.options, sizeof p.options, options));
    p.options.size = sizeof p.options;
    tenon_status status = pack_with(&p, model, recipe, edited, report);
    tenon_pipeline_free(p.unbaked);
    tenon_model_free(p.raised);
    tn_labels_release(p.settings.labels);
    tenon_recipe_free(p.recipe);
    return status;
}

static tenon_status take_out(tn_editing *editing) {
    TN_SCOPED tn_entry *metadata = NULL;
    TN_TRY(tn_metadata_list(editing->model, &metadata));
    if (!tn_stored_is_present(metadata))
        return tn_invalid("the model has no packed recipe to remove");
    const char *baked = tn_entries_find(metadata, TN_STORED_PREFIX "baked");
    if (baked && tn_equal(baked, "true"))
        TN_TRY(tn_edit_warn(editing, "the baked pre-processing is still in the graph"));
    return tn_stored_replace(editing->model, NULL);
}

tenon_status tenon_model_remove_recipe(const tenon_model *model, const tenon_edit_options *options,
                                       tenon_model **edited, tenon_edit_report **report) {
    static const tn_edit_pass removing = {"remove_recipe", take_out};
    return tn_edit_apply(&(tn_edit){&removing, 1, .only_metadata = true}, model, options, edited,
                         report);
}
