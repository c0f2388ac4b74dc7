// Loading a model, and what `tenon info` does with it. Whatever loads must save, a copy must save
// the same, and what is saved must come back byte for byte.
#include "fuzz.h"

typedef struct saved {
    void *bytes;
    size_t size;
} saved;

static saved save(const tenon_model *model) {
    saved s;
    fuzz_assert_ok(tenon_model_serialize(model, &s.bytes, &s.size));
    return s;
}

// Frees the model.
static void check_saves_as(tenon_model *model, saved wanted) {
    saved found = save(model);
    fuzz_assert(found.size == wanted.size && memcmp(found.bytes, wanted.bytes, found.size) == 0);
    tenon_memory_free(found.bytes);
    tenon_model_free(model);
}

static void check_round_trip(const tenon_model *model) {
    saved first = save(model);
    tenon_model *again;
    fuzz_assert_ok(tenon_model_parse(first.bytes, first.size, NULL, &again));
    check_saves_as(again, first);
    fuzz_assert_ok(tenon_model_clone(model, &again));
    check_saves_as(again, first);
    tenon_memory_free(first.bytes);
}

static void inspect(tenon_model *model) {
    tenon_summary *summary;
    fuzz_assert_ok(tenon_summary_create(model, &summary));
    tenon_summary_free(summary);
    double flops;
    if (fuzz_try(tenon_model_flops(model, &flops, NULL)))
        fuzz_assert(flops >= 0);
    if (fuzz_try(tenon_model_infer_shapes(model)))
        check_round_trip(model);
}

void fuzz_input(const uint8_t *data, size_t size) {
    static bool has_data_file;
    if (!has_data_file)
        has_data_file = fuzz_file("weights", (char[64]){1}, 64);
    tenon_load_options options;
    tenon_load_options_init(&options, sizeof options);
    options.data_folder = fuzz_path(".");
    tenon_model *model;
    if (!fuzz_try(tenon_model_parse(data, size, &options, &model)))
        return;
    check_round_trip(model);
    inspect(model);
    tenon_model_free(model);
}
