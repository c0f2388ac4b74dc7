// Recipes: a model's metadata, Tenon's or an exporter's, under a user's flags. Each line is one of
//
//   KEY=VALUE     metadata
//   --KEY=VALUE   a flag
//   <=1,3,64,64   an input of this shape
//   >=1,10        an output
//
// A vertical tab stands for a line's end within a value.
#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"
#include "recipe/labels.h"
#include "recipe/stored.h"

static void add_port(tenon_graph *graph, bool is_input, char *shape) {
    int64_t dims[TENON_MAX_RANK];
    int rank = 0;
    while (shape && rank < TENON_MAX_RANK)
        dims[rank++] = strtoll(strsep(&shape, ","), NULL, 10);
    tenon_value *value;
    if (is_input) {
        char name[32];
        snprintf(name, sizeof name, "x%zu", tenon_graph_input_count(graph));
        fuzz_assert_ok(tenon_graph_add_input(graph, name, &value));
    } else {
        tenon_node *node;
        fuzz_assert_ok(tenon_graph_add_node(graph, "Constant", NULL, NULL, 0, 1, &node));
        fuzz_assert_ok(tenon_graph_add_output(graph, value = tenon_node_output(node, 0)));
    }
    fuzz_try(tenon_value_set_type(value, TENON_FLOAT32, rank, dims, NULL));
}

static void take_line(char *value, tenon_model *model, tenon_recipe *flags) {
    const char *key = strsep(&value, "=");
    if (!value)
        return;
    for (char *end; (end = strchr(value, '\v'));)
        *end = '\n';
    if (*key == '<' || *key == '>')
        add_port(tenon_model_graph(model), *key == '<', value);
    else if (strncmp(key, "--", 2) == 0)
        fuzz_try(tenon_recipe_set(flags, key + 2, value));
    else
        fuzz_try(tenon_model_set_metadata(model, key, value));
}

// What `tenon pack` would store reads back the same. Labels are respelt, and have their own target.
static void pack_and_read(tenon_model *model, const tenon_recipe *flags) {
    tn_entry *metadata;
    tenon_recipe *recipe, *again;
    fuzz_assert_ok(tn_metadata_list(model, &metadata));
    fuzz_assert_ok(tn_recipe_overlay(flags, metadata, tenon_model_graph(model), &recipe));
    tenon_memory_free(metadata);
    fuzz_assert_ok(tn_recipe_spell_out(recipe));
    fuzz_assert_ok(tn_stored_replace(model, recipe));
    fuzz_assert_ok(tenon_model_recipe(model, &again));
    TN_EACH_KEY (key) {
        const char *a = tn_recipe_given(recipe, key->name), *b = tn_recipe_given(again, key->name);
        fuzz_assert(!a || (b && (strcmp(a, b) == 0 || strcmp(key->name, "labels") == 0)));
    }
    tenon_recipe_free(again);
    tenon_recipe_free(recipe);
}

void fuzz_input(const uint8_t *data, size_t size) {
    tenon_model *model;
    tenon_recipe *flags;
    fuzz_assert_ok(tenon_model_create(17, &model));
    fuzz_assert_ok(tenon_recipe_create(&flags));
    for (char *rest = fuzz_text(data, size); rest;)
        take_line(strsep(&rest, "\n"), model, flags);
    tn_settings settings;
    if (fuzz_try(tn_recipe_resolve(flags, model, &settings)))
        pack_and_read(model, flags);
    tn_labels_release(settings.labels);
    tenon_recipe_free(flags);
    tenon_model_free(model);
}
