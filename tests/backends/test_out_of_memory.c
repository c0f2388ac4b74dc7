// Each allocation fails in turn on the way from a model's bytes, through simplify, to its results.
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "support/detector.h"

enum { CHANNELS = 6, IMAGES = 2 };

typedef struct trial {
    const char *backend;
    const char *path; // If NULL, the model is read from `bytes`.
    void *bytes;
    size_t size;
    tenon_tensor *images[IMAGES], *wanted[IMAGES];
} trial;

// Only one allocation fails, so a call that is refused must work when it is made again.
#define INSIST(call)                                                                               \
    do {                                                                                           \
        tenon_status first_try = (call);                                                           \
        if (first_try != TENON_OK) {                                                               \
            assert_fails(outcome = first_try, TENON_ERROR_MEMORY, "out of memory");                \
            assert_ok(call);                                                                       \
        }                                                                                          \
    } while (0)

static tenon_status load(const trial *t, tenon_model **model) {
    return t->path ? tenon_model_load(t->path, NULL, model)
                   : tenon_model_parse(t->bytes, t->size, NULL, model);
}

// Without AddressSanitizer, the later runs on `cpu` reuse the blocks that the first one freed.
static tenon_status load_simplify_and_run(void *context) {
    const trial *t = context;
    tenon_status outcome = TENON_OK;
    tenon_model *model, *simple;
    tenon_session *session;
    tenon_tensor *rows = NULL;
    // Verifying is the same for every trial, so one has it, at a fixed size that keeps it quick.
    bool fixed = !t->path && tn_equal(t->backend, "cpu");
    tenon_simplify_options simplifying = {
        sizeof simplifying, &(tenon_input_shape){"image", 4, tenon_tensor_dims(t->images[0])},
        fixed};
    tenon_edit_options editing = {sizeof editing, .verify = fixed};
    tenon_session_options options = {sizeof options, t->backend, .threads = 1};
    INSIST(load(t, &model));
    INSIST(tenon_model_simplify(model, &simplifying, &editing, &simple, NULL));
    tenon_model_free(model);
    INSIST(tenon_session_create(simple, &options, &session));
    tenon_model_free(simple);
    for (int round = 0; round < 2 * IMAGES; round++) {
        int image = fixed ? 0 : round / 2;
        INSIST(run_detector(session, t->images[image], NULL, &rows));
        assert_true(tensors_match(rows, t->wanted[image], 1e-4));
    }
    tenon_tensor_free(rows);
    tenon_session_free(session);
    return outcome == TENON_OK ? outcome : tn_fail(outcome, "out of memory on the way");
}

static void fail_each_allocation(const char *backend, const char *path) {
    trial t = {backend, path};
    tenon_model *model = make_detector(CHANNELS);
    tenon_session *oracle = open_detector(model, "reference", 1);
    for (int i = 0; i < IMAGES; i++) {
        t.images[i] = make_detector_input(2, 2 + i);
        assert_ok(run_detector(oracle, t.images[i], NULL, &t.wanted[i]));
    }
    assert_ok(path ? tenon_model_save(model, path,
                                      &(tenon_save_options){sizeof(tenon_save_options), true})
                   : tenon_model_serialize(model, &t.bytes, &t.size));
    tenon_session_free(oracle);
    tenon_model_free(model);
    check_every_allocation_failure(load_simplify_and_run, &t);
    for (int i = 0; i < IMAGES; i++) {
        tenon_tensor_free(t.images[i]);
        tenon_tensor_free(t.wanted[i]);
    }
    tenon_memory_free(t.bytes);
    assert_int_equal(tenon_memory_in_use(), 0);
}

static void from_bytes(void **backend) {
    fail_each_allocation(*backend, NULL);
}

static void from_a_file_with_external_data(void **backend) {
    char folder[] = "/tmp/tenon-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    tn_phrase path = {""}, data = {""};
    tn_phrase_append(&path, "%s/model.onnx", folder);
    tn_phrase_append(&data, "%s.data", path.text);
    fail_each_allocation(*backend, path.text);
    assert_int_equal(unlink(data.text) | unlink(path.text) | rmdir(folder), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(from_bytes, "cpu"),
        cmocka_unit_test_prestate(from_bytes, "reference"),
        cmocka_unit_test_prestate(from_a_file_with_external_data, "cpu"),
        cmocka_unit_test_prestate(from_a_file_with_external_data, "reference"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
