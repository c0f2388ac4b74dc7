// Recipes from the inside.
#ifndef TN_RECIPE_RECIPE_H
#define TN_RECIPE_RECIPE_H

#include "recipe/keys.h"
#include "recipe/presets.h"

#define TN_EACH_KEY(key)                                                                           \
    for (const tn_key *key = tn_keys; key < tn_keys + tenon_recipe_key_count(); key++)

#define TN_NO_RECIPE "there is no recipe for this model"

// NULL for an unknown name.
const tn_key *tn_key_find(const char *name);

static inline bool tn_key_applies(const tn_key *key, tenon_task task) {
    return key->tasks ? (key->tasks & 1U << task) != 0 : !tenon_task_takes_clouds(task);
}

// The value that was set, or NULL. `recipe` may be NULL.
const char *tn_recipe_given(const tenon_recipe *recipe, const char *key);

// Sets each key of the task to its value in force, and unsets the preset, so that nothing is left
// to the tables of this release. Does nothing if there is no task.
tenon_status tn_recipe_spell_out(tenon_recipe *recipe);

// tn_recipe_resolve, for a recipe that stands alone.
tenon_status tn_recipe_parse(const tenon_recipe *recipe, tn_settings *settings);

// Passes `status` through, and frees the recipe if it is a failure.
tenon_status tn_recipe_keep_if_ok(tenon_status status, tenon_recipe **recipe);

#endif
