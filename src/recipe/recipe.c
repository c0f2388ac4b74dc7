#include "recipe/recipe.h"

#include "recipe/detect3d.h"
#include "recipe/head.h"

// Values stay text until they are resolved, so that the order of setting them does not matter.
struct tenon_recipe {
    char **values; // In the order of tn_keys; NULL where not set.
};

tenon_status tenon_recipe_create(tenon_recipe **recipe) {
    size_t size = sizeof(tenon_recipe) + tenon_recipe_key_count() * sizeof(char *);
    TN_TRY_ALLOC(*recipe = tn_allocate_zeroed(size));
    (*recipe)->values = (char **)(*recipe + 1);
    return TENON_OK;
}

void tenon_recipe_free(tenon_recipe *recipe) {
    for (size_t i = 0; recipe && i < tenon_recipe_key_count(); i++)
        tn_free(recipe->values[i]);
    tn_free(recipe);
}

const tn_key *tn_key_find(const char *name) {
    for (size_t i = 0; i < tenon_recipe_key_count(); i++)
        if (tn_equal(tn_keys[i].name, name))
            return &tn_keys[i];
    return NULL;
}

static tenon_status store(tenon_recipe *recipe, const tn_key *key, const char *value) {
    char *copy = NULL;
    if (value) {
        tn_settings trial = {0};
        TN_TRY(tn_key_parse(key, value, &trial));
        tn_labels_release(trial.labels);
        TN_TRY_ALLOC(copy = tn_new_raw(char, strlen(value) + 1));
        memcpy(copy, value, strlen(value) + 1);
    }
    tn_free(recipe->values[key - tn_keys]);
    recipe->values[key - tn_keys] = copy;
    return TENON_OK;
}

tenon_status tenon_recipe_set(tenon_recipe *recipe, const char *key, const char *value) {
    const tn_key *known = tn_key_find(key);
    if (known)
        return tn_within(store(recipe, known, value), "%s", key);
    char names[1024] = "";
    for (size_t i = 0; i < tenon_recipe_key_count(); i++)
        tn_text_append(names, sizeof names, "%s%s", i ? ", " : "", tn_keys[i].name);
    return tn_bad_argument("a recipe has no key '%s'; its keys are %s", key, names);
}

tenon_status tenon_recipe_load_labels(tenon_recipe *recipe, const char *path) {
    TN_SCOPED char *text = NULL;
    TN_TRY(tn_within(tn_text_file_read(path, &text), "%s", path));
    tenon_status status = tn_within(store(recipe, tn_key_find("labels"), text), "%s", path);
    return status == TENON_ERROR_ARGUMENT ? TENON_ERROR_FORMAT : status;
}

const char *tn_recipe_given(const tenon_recipe *recipe, const char *key) {
    const tn_key *known = tn_key_find(key);
    return recipe && known ? recipe->values[known - tn_keys] : NULL;
}

bool tenon_recipe_has(const tenon_recipe *recipe, const char *key) {
    return tn_recipe_given(recipe, key) != NULL;
}

static const char *set_or_preset(const tenon_recipe *recipe, const char *key) {
    const char *value = tn_recipe_given(recipe, key);
    return value ? value
                 : tn_entries_find(tn_preset_entries(tn_recipe_given(recipe, "preset")), key);
}

// Only one head takes columns.
static const char *head_name(const tenon_recipe *recipe) {
    const char *name = set_or_preset(recipe, "head");
    return !name && tenon_recipe_has(recipe, "columns") ? "rows" : name;
}

// A preset brings values, then its head does, and then the task, which a head implies.
const char *tenon_recipe_get(const tenon_recipe *recipe, const char *key) {
    const tn_key *known = tn_key_find(key);
    if (!known)
        return NULL;
    if (tn_equal(key, "head"))
        return head_name(recipe);
    const tn_head *head = tn_head_find(head_name(recipe));
    const char *task = set_or_preset(recipe, "task");
    if (!task && head)
        task = "detect";
    const char *value = tn_equal(key, "task") ? task : set_or_preset(recipe, key);
    if (!value && head)
        value = tn_entries_find(head->defaults, key);
    if (!value)
        value = tn_entries_find(tn_task_entries(task), key);
    return value ? value : known->fallback;
}

tenon_status tn_recipe_keep_if_ok(tenon_status status, tenon_recipe **recipe) {
    if (status != TENON_OK) {
        tenon_recipe_free(*recipe);
        *recipe = NULL;
    }
    return status;
}

tenon_status tn_recipe_spell_out(tenon_recipe *recipe) {
    const char *task = tenon_recipe_get(recipe, "task");
    tn_settings settings = {0};
    if (!task)
        return TENON_OK;
    TN_TRY(tn_key_parse(tn_key_find("task"), task, &settings));
    TN_EACH_KEY (key)
        if (!recipe->values[key - tn_keys] && tn_key_applies(key, settings.task))
            TN_TRY(store(recipe, key, tenon_recipe_get(recipe, key->name)));
    return store(recipe, tn_key_find("preset"), NULL);
}

static tenon_status check_complete(const tenon_recipe *recipe, const tn_settings *settings) {
    if (!settings->task)
        return tn_bad_argument(TN_NO_RECIPE
                               "; pass --preset %s, or --task %s with the flags for its input",
                               tn_preset_names().text, tn_key_find("task")->form);
    TN_EACH_KEY (key)
        if (!tn_key_applies(key, settings->task) && tenon_recipe_has(recipe, key->name))
            return tn_bad_argument("--%s does not apply to the task '%s'", key->name,
                                   tenon_recipe_get(recipe, "task"));
    if (settings->task == TENON_TASK_DETECT3D)
        return tn_detect3d_check_settings(&settings->detect3d);
    return settings->task == TENON_TASK_DETECT ? tn_head_check_settings(settings) : TENON_OK;
}

tenon_status tn_recipe_parse(const tenon_recipe *recipe, tn_settings *settings) {
    *settings = (tn_settings){.score = -INFINITY};
    TN_EACH_KEY (key) {
        const char *value = tenon_recipe_get(recipe, key->name);
        if (value)
            TN_TRY(tn_key_parse(key, value, settings));
    }
    return check_complete(recipe, settings);
}
