// The user's recipe, laid over the one that a file carries.
#include "recipe/stored.h"

// What a key describes, which decides when the file's value gives way.
typedef enum key_group { FEEDING, LABELS, CHOICE, LAYOUT } key_group;

static key_group group_of(const tn_key *key) {
    static const char *const choices[] = {
        "preset", "task", "score", "max", "iou", "head", "agnostic", "pairs", "background-class"};
    for (size_t i = 0; i < TN_COUNT_OF(choices); i++)
        if (tn_equal(key->name, choices[i]))
            return CHOICE;
    if (tn_equal(key->name, "labels"))
        return LABELS;
    return key->tasks ? LAYOUT : FEEDING;
}

// True also if either has no value.
static bool agree_on(const char *key, const tenon_recipe *a, const tenon_recipe *b) {
    const char *in_a = tenon_recipe_get(a, key), *in_b = tenon_recipe_get(b, key);
    return !in_a || !in_b || tn_equal(in_a, in_b);
}

static bool says_true(const char *value) {
    return value && tn_equal(value, "true");
}

// For a key of the feeding, however each is spelt: 255 is 255.0, and 255,255,255.
static bool mean_the_same(const tn_key *key, const char *a, const char *b) {
    union {
        char bytes[sizeof(tn_settings)];
        tn_settings settings;
    } first = {{0}}, second = {{0}};
    return tn_key_parse(key, a, &first.settings) == TENON_OK &&
           tn_key_parse(key, b, &second.settings) == TENON_OK &&
           memcmp(first.bytes, second.bytes, sizeof first) == 0;
}

static tenon_status keep_baked_feeding(tenon_recipe *recipe, const tenon_recipe *baked) {
    TN_EACH_KEY (key) {
        const char *given = tn_recipe_given(recipe, key->name);
        const char *built = tenon_recipe_get(baked, key->name);
        if (group_of(key) == FEEDING && given && !(built && mean_the_same(key, given, built)))
            return tn_bad_argument("--%s is baked into the graph as %s; to change it, pack the "
                                   "original model again",
                                   key->name, built ? built : "the image's own");
    }
    // A preset's WxH would fix a size that is the image's own. One number does not.
    if (!tenon_recipe_has(baked, "size") && tenon_recipe_get(recipe, "size"))
        return tenon_recipe_set(recipe, "size", "1");
    return TENON_OK;
}

// A preset starts afresh, because it leaves keys at their defaults and means them. But it knows
// nothing of labels, of what is baked, or of what the exporter put in the rows of its head.
static tenon_status inherit(tenon_recipe *recipe, const tenon_recipe *own, bool is_exporters) {
    bool afresh = tenon_recipe_has(recipe, "preset");
    bool baked = says_true(tn_recipe_given(own, "baked"));
    bool same_task = agree_on("task", recipe, own), same_head = agree_on("head", recipe, own);
    const bool stands[] = {
        [FEEDING] = !afresh || baked,
        [LABELS] = same_task,
        [CHOICE] = same_task && !afresh,
        [LAYOUT] = same_task && same_head && (!afresh || is_exporters),
    };
    if (baked)
        TN_TRY(keep_baked_feeding(recipe, own));
    TN_EACH_KEY (key)
        if (stands[group_of(key)] && !tenon_recipe_has(recipe, key->name))
            TN_TRY(tenon_recipe_set(recipe, key->name, tn_recipe_given(own, key->name)));
    return TENON_OK;
}

static bool is_unreadable(tenon_status status) {
    return status == TENON_ERROR_FORMAT || status == TENON_ERROR_UNSUPPORTED;
}

static tenon_status inherit_packed(tenon_recipe *recipe, const tn_entry *metadata) {
    bool can_do_without = tenon_recipe_has(recipe, "preset") &&
                          !says_true(tn_entries_find(metadata, TN_STORED_PREFIX "baked"));
    tenon_recipe *own;
    TN_TRY(tenon_recipe_create(&own));
    tenon_status status = tn_stored_read(metadata, own);
    if (status == TENON_OK)
        status = inherit(recipe, own, false);
    tenon_recipe_free(own);
    return can_do_without && is_unreadable(status) ? TENON_OK : status;
}

// Metadata that was not written for Tenon must not stop a user who has said what the model does.
static tenon_status inherit_exporters(tenon_recipe *recipe, const tn_entry *metadata,
                                      const tenon_graph *graph) {
    bool can_do_without = tenon_recipe_get(recipe, "task") != NULL;
    tenon_recipe *own;
    TN_TRY(tenon_recipe_create(&own));
    tenon_status status = tn_ultralytics_read(metadata, graph, own);
    if (status == TENON_OK)
        status = inherit(recipe, own, true);
    tenon_recipe_free(own);
    return can_do_without && is_unreadable(status) ? TENON_OK : status;
}

// What the outputs hold is a fact of the graph, so it stands under any preset.
static tenon_status inherit_exported_fields(tenon_recipe *recipe, const tn_entry *metadata) {
    const char *fields = tn_entries_find(metadata, TN_EXPORTED_FIELDS_KEY);
    const char *head = tenon_recipe_get(recipe, "head");
    if (!fields || !head || !tn_equal(head, "instances") || tenon_recipe_has(recipe, "fields"))
        return TENON_OK;
    return tn_within(tenon_recipe_set(recipe, "fields", fields), "the model's %s",
                     TN_EXPORTED_FIELDS_KEY);
}

// A WxH overrules a sizing. One that only a preset or the file gave must not overrule the user's,
// and so becomes its short side.
static tenon_status yield_size_to_sizing(tenon_recipe *recipe, const tenon_recipe *given) {
    const char *sizing = tn_recipe_given(given, "sizing"), *size = tenon_recipe_get(recipe, "size");
    if (!sizing || tn_equal(sizing, "fixed") || !size || tenon_recipe_has(given, "size"))
        return TENON_OK;
    tn_settings parsed = {0};
    TN_TRY(tn_key_parse(tn_key_find("size"), size, &parsed));
    tn_phrase side = {""};
    tn_phrase_append(&side, "%d", (int)tn_min(parsed.size.width, parsed.size.height));
    return tenon_recipe_set(recipe, "size", side.text);
}

// A point segmenter with another number of classes was not trained on its preset's data set, so its
// classes have no names.
static tenon_status yield_labels_to_model(tenon_recipe *recipe, const tenon_graph *graph) {
    const char *text = tenon_recipe_get(recipe, "labels"), *task = tenon_recipe_get(recipe, "task");
    const tenon_value *scores = graph ? tenon_graph_output(graph, 0) : NULL;
    if (!text || tenon_recipe_has(recipe, "labels") || !task || !tn_equal(task, "segment3d") ||
        !scores || tenon_value_rank(scores) < 2)
        return TENON_OK;
    int64_t classes = tenon_value_dim(scores, tenon_value_rank(scores) - 1), named = 1;
    for (; *text; text++)
        named += *text == '\n';
    if (classes < 1 || classes == named)
        return TENON_OK;
    tn_phrase last_line = {""};
    tn_phrase_append(&last_line, "%lld,", (long long)classes - 1);
    return tenon_recipe_set(recipe, "labels", last_line.text);
}

static tenon_status fill(tenon_recipe *recipe, const tenon_recipe *given, const tn_entry *metadata,
                         const tenon_graph *graph) {
    TN_EACH_KEY (key)
        TN_TRY(tenon_recipe_set(recipe, key->name, tn_recipe_given(given, key->name)));
    bool packed = tn_stored_is_present(metadata);
    if (packed)
        TN_TRY(inherit_packed(recipe, metadata));
    if (!packed || tenon_recipe_has(recipe, "preset"))
        TN_TRY(inherit_exporters(recipe, metadata, graph));
    TN_TRY(inherit_exported_fields(recipe, metadata));
    TN_TRY(yield_labels_to_model(recipe, graph));
    return yield_size_to_sizing(recipe, given);
}

tenon_status tn_recipe_overlay(const tenon_recipe *given, const tn_entry *metadata,
                               const tenon_graph *graph, tenon_recipe **recipe) {
    TN_TRY(tenon_recipe_create(recipe));
    return tn_recipe_keep_if_ok(fill(*recipe, given, metadata, graph), recipe);
}

// What the user set must suit the model, where a preset's value would yield to it.
static void mark_given(const tenon_recipe *given, tn_settings *settings) {
    settings->size_is_set = tenon_recipe_has(given, "size");
    settings->normalization_is_set =
        tenon_recipe_has(given, "mean") || tenon_recipe_has(given, "std");
    settings->patching.points_is_set = tenon_recipe_has(given, "patch-points");
    settings->patching.neighbors_is_set = tenon_recipe_has(given, "neighbors");
    settings->patching.ratios_is_set = tenon_recipe_has(given, "ratios");
}

// For settings that lack a task or a head. A guess takes the place of the list of all presets.
static void suggest_flags(const tn_entry *metadata, const tenon_graph *graph, bool has_task) {
    bool returns_instances = tn_entries_find(metadata, TN_EXPORTED_FIELDS_KEY) != NULL;
    const char *flags = returns_instances ? "--preset torchvision, --preset detectron2, or --head "
                                            "instances with its --mean and --std"
                                          : tn_recipe_suggest(graph);
    if (!flags)
        return;
    if (!has_task)
        tenon_error_set(TN_NO_RECIPE);
    tenon_error_advise("%s try %s",
                       returns_instances ? "it returns Instances, so" : "going by its shapes,",
                       flags);
}

tenon_status tn_recipe_resolve(const tenon_recipe *given, const tenon_model *model,
                               tn_settings *settings) {
    *settings = (tn_settings){0};
    const tenon_graph *graph = model ? tenon_model_graph(model) : NULL;
    TN_SCOPED tn_entry *metadata = NULL;
    TN_TRY(tn_metadata_list(model, &metadata));
    tenon_recipe *recipe;
    TN_TRY(tn_recipe_overlay(given, metadata, graph, &recipe));
    tenon_status status = tn_recipe_parse(recipe, settings);
    tenon_recipe_free(recipe);
    mark_given(given, settings);
    bool lacks_one = !settings->task || (settings->task == TENON_TASK_DETECT && !settings->head);
    if (status == TENON_ERROR_ARGUMENT && lacks_one && graph)
        suggest_flags(metadata, graph, settings->task != 0);
    return status;
}

tenon_status tenon_model_recipe(const tenon_model *model, tenon_recipe **recipe) {
    *recipe = NULL;
    TN_SCOPED tn_entry *metadata = NULL;
    TN_TRY(tn_metadata_list(model, &metadata));
    TN_TRY(tn_recipe_overlay(NULL, metadata, tenon_model_graph(model), recipe));
    return tn_recipe_keep_if_ok(tn_recipe_spell_out(*recipe), recipe);
}
