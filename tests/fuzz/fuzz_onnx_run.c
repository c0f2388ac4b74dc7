// Running a model on `reference` and on `cpu`, again at another shape if it has dynamic axes.
#include "onnx/subject.h"

static void run_on_both(subject *s) {
    tenon_session *reference = subject_session(s->model, "reference");
    tenon_session *cpu = subject_session(s->model, "cpu");
    results plain = {0}, tuned = {0};
    for (int round = 0; round == 0 || (round == 1 && subject_resize(s)); round++) {
        bool plain_ran = subject_run(s, reference, &plain);
        if (subject_run(s, cpu, &tuned) && plain_ran)
            results_check_alike(s, &plain, &tuned);
    }
    results_free(&plain);
    results_free(&tuned);
    tenon_session_free(reference);
    tenon_session_free(cpu);
}

void fuzz_input(const uint8_t *data, size_t size) {
    subject s;
    if (subject_open(&s, data, size))
        run_on_both(&s);
    subject_close(&s);
}
