// The JSON header of a TensorRT engine file. What Jansson can read, Tenon reads alike, and a file
// that loads is saved, and loads again with the same metadata.
#include <jansson.h>

#include "backends/tensorrt/file.h"
#include "backends/tensorrt/json.h"
#include "fuzz.h"

static const char plan[] = "ftrt"; // Only its first bytes are looked at.

static void compare_with_jansson(const uint8_t *data, size_t size) {
    tn_arena arena = {0};
    const tn_json *ours;
    json_t *theirs = json_loadb((const char *)data, size, JSON_REJECT_DUPLICATES, NULL), *value;
    const char *key;
    if (fuzz_try(tn_json_parse(&arena, data, size, &ours)))
        json_object_foreach(theirs, key, value) {
            fuzz_assert(tn_json_member(ours, key));
            fuzz_assert(!json_is_string(value) ||
                        strcmp(tn_json_text(ours, key), json_string_value(value)) == 0);
        }
    json_decref(theirs);
    tn_arena_free(&arena);
}

// Other files than Tenon's own would be taken to a GPU.
static tenon_status load(const char *path, tenon_model **model) {
    tn_blob *file;
    fuzz_assert_ok(tn_blob_open(path, &file));
    tenon_status status = tn_trt_load_own(file, model);
    tn_blob_release(file);
    return status;
}

static void load_and_save(const void *bytes, size_t size) {
    tenon_model *model, *again;
    if (!fuzz_try(load(fuzz_file("input.engine", bytes, size), &model)))
        return;
    const char *saved = fuzz_path("saved.engine"), *key;
    fuzz_assert_ok(tn_trt_save(model, saved, false));
    fuzz_assert_ok(load(saved, &again));
    for (size_t i = 0; (key = tenon_model_metadata_key(again, i)); i++)
        fuzz_assert(!strcmp(tenon_model_metadata(model, key), tenon_model_metadata(again, key)));
    tenon_model_free(again);
    tenon_model_free(model);
}

void fuzz_input(const uint8_t *data, size_t size) {
    compare_with_jansson(data, size);
    load_and_save(data, size);

    // Now as the header, whose length would otherwise seldom be right.
    uint32_t length = (uint32_t)size;
    TN_SCOPED uint8_t *whole = tn_new(uint8_t, sizeof length + size + strlen(plan));
    tn_copy(mempcpy(whole, &length, sizeof length), data, size);
    tn_copy(whole + sizeof length + size, plan, strlen(plan));
    load_and_save(whole, sizeof length + size + strlen(plan));
}
