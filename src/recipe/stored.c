#include "recipe/stored.h"

#include "graph/graph.h"

#define FORMAT "1"

tenon_status tn_metadata_list(const tenon_model *model, tn_entry **metadata) {
    size_t count = model ? tenon_model_metadata_count(model) : 0;
    TN_TRY_ALLOC(*metadata = tn_new(tn_entry, count + 1));
    for (size_t i = 0; i < count; i++)
        (*metadata)[i] = (tn_entry){model->metadata.items[i].key, model->metadata.items[i].value};
    return TENON_OK;
}

// "size" for "tenon.size". NULL for a name that is no part of the recipe.
static const char *short_name(const char *name) {
    size_t length = strlen(TN_STORED_PREFIX);
    bool is_ours = strncmp(name, TN_STORED_PREFIX, length) == 0 && !strchr(name + length, '.');
    return is_ours ? name + length : NULL;
}

bool tn_stored_is_present(const tn_entry *metadata) {
    for (const tn_entry *entry = metadata; entry->key; entry++) {
        const char *name = short_name(entry->key);
        if (name && (tn_equal(entry->key, TN_FORMAT_KEY) || tn_key_find(name)))
            return true;
    }
    return false;
}

static tenon_status check_format(const char *format) {
    if (!format)
        return tn_bad_argument(TN_FORMAT_KEY " is missing");
    if (tn_equal(format, FORMAT))
        return TENON_OK;
    if (*format >= '1' && !format[strspn(format, "0123456789")])
        return tn_unsupported("it is in format %.20s, and this Tenon reads format " FORMAT, format);
    return tn_bad_argument(TN_FORMAT_KEY " is '%.20s', not a version such as " FORMAT, format);
}

static tenon_status read_entry(const char *name, const char *value, tenon_recipe *recipe) {
    if (tn_equal(name, "preset"))
        return tn_bad_argument("it names a preset, where it must hold the values");
    // To pass over a key would be to feed the model wrongly, and say nothing.
    if (!tn_key_find(name))
        return tn_unsupported("this Tenon does not know the key '" TN_STORED_PREFIX "%.60s'", name);
    if (tenon_recipe_has(recipe, name))
        return tn_bad_argument("'" TN_STORED_PREFIX "%s' comes twice", name);
    return tenon_recipe_set(recipe, name, value);
}

static tenon_status read_entries(const tn_entry *metadata, tenon_recipe *recipe) {
    TN_TRY(check_format(tn_entries_find(metadata, TN_FORMAT_KEY)));
    for (const tn_entry *entry = metadata; entry->key; entry++)
        if (short_name(entry->key) && !tn_equal(entry->key, TN_FORMAT_KEY))
            TN_TRY(read_entry(short_name(entry->key), entry->value, recipe));
    if (!tenon_recipe_has(recipe, "task"))
        return tn_bad_argument(TN_STORED_PREFIX "task is missing");
    tn_settings settings;
    tenon_status status = tn_recipe_parse(recipe, &settings);
    tn_labels_release(settings.labels);
    return status;
}

tenon_status tn_stored_read(const tn_entry *metadata, tenon_recipe *recipe) {
    tenon_status status = tn_within(read_entries(metadata, recipe), "the packed recipe");
    if (status == TENON_ERROR_UNSUPPORTED || status == TENON_ERROR_ARGUMENT)
        tenon_error_advise("if a later Tenon packed it, upgrade; or else take it out with `tenon "
                           "pack --remove`");
    return status == TENON_ERROR_ARGUMENT ? TENON_ERROR_FORMAT : status;
}

// However the label file was saved, the stored text is the same.
static tenon_status write_labels(tenon_model *model, const char *name, const char *value) {
    tn_labels *labels;
    TN_TRY(tn_labels_parse(value, &labels));
    tn_label_text text = {0};
    tenon_status status = tn_labels_write(labels, &text);
    if (status == TENON_OK)
        status = tenon_model_set_metadata(model, name, text.items);
    tn_free(text.items);
    tn_labels_release(labels);
    return status;
}

static tenon_status write_entries(tenon_model *model, const tenon_recipe *recipe) {
    TN_TRY(tenon_model_set_metadata(model, TN_FORMAT_KEY, FORMAT));
    TN_EACH_KEY (key) {
        const char *value = tn_recipe_given(recipe, key->name);
        tn_phrase name = {TN_STORED_PREFIX};
        tn_phrase_append(&name, "%s", key->name);
        if (value && tn_equal(key->name, "labels"))
            TN_TRY(write_labels(model, name.text, value));
        else if (value)
            TN_TRY(tenon_model_set_metadata(model, name.text, value));
    }
    return TENON_OK;
}

tenon_status tn_stored_replace(tenon_model *model, const tenon_recipe *recipe) {
    for (size_t i = model->metadata.count; i-- > 0;)
        if (short_name(model->metadata.items[i].key))
            tn_array_erase(&model->metadata, i);
    return recipe ? write_entries(model, recipe) : TENON_OK;
}
