// Simplifying a model. The result must load again, keep its ports, and run if the model does.
#include "graph/graph.h"
#include "onnx/subject.h"

static tenon_model *saved_and_loaded(const tenon_model *model) {
    void *bytes;
    size_t size;
    tenon_model *loaded;
    fuzz_assert_ok(tenon_model_serialize(model, &bytes, &size));
    fuzz_assert_ok(tenon_model_parse(bytes, size, NULL, &loaded));
    tenon_memory_free(bytes);
    return loaded;
}

typedef tenon_value *port_getter(const tenon_graph *graph, size_t index);

static void check_same_names(const tenon_model *a, const tenon_model *b, port_getter *get) {
    size_t i = 0;
    for (; get(a->graph, i); i++)
        fuzz_assert(get(b->graph, i) && tn_equal(get(a->graph, i)->name, get(b->graph, i)->name));
    fuzz_assert(!get(b->graph, i));
}

static void check_runs_alike(const subject *s, const tenon_model *simple) {
    tenon_session *before = subject_session(s->model, "reference"), *after = NULL;
    results wanted = {0}, found = {0};
    if (subject_run(s, before, &wanted)) {
        after = subject_session(simple, "reference");
        fuzz_assert(subject_run(s, after, &found));
        results_check_alike(s, &wanted, &found);
    }
    results_free(&wanted);
    results_free(&found);
    tenon_session_free(before);
    tenon_session_free(after);
}

static void simplify(const subject *s) {
    tenon_edit_options options;
    tenon_edit_options_init(&options, sizeof options);
    options.verify = false; // Infinities and huge values may honestly round apart.
    tenon_model *simple;
    if (!fuzz_try(tenon_model_simplify(s->model, NULL, &options, &simple, NULL)))
        return;
    tenon_model *loaded = saved_and_loaded(simple);
    check_same_names(s->model, loaded, tenon_graph_input);
    check_same_names(s->model, loaded, tenon_graph_output);
    check_runs_alike(s, loaded);
    tenon_model_free(loaded);
    tenon_model_free(simple);
}

void fuzz_input(const uint8_t *data, size_t size) {
    subject s;
    if (subject_open(&s, data, size))
        simplify(&s);
    subject_close(&s);
}
