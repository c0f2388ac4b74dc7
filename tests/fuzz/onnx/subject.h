// A fuzzed model, with something to feed each of its inputs.
#ifndef TESTS_FUZZ_ONNX_SUBJECT_H
#define TESTS_FUZZ_ONNX_SUBJECT_H

#include "../fuzz.h"

enum { MOST_PORTS = 16 };

typedef struct subject {
    tenon_model *model;
    tenon_feed feeds[MOST_PORTS];
    size_t feed_count;
} subject;

// False if the model does not load, or cannot be fed. Close it either way.
//
// An initializer that is also listed as an input becomes a plain input, fed with those contents. So
// the fuzzer chooses values that reach the kernels, where constants would be folded. Other inputs
// get made-up values.
bool subject_open(subject *s, const uint8_t *data, size_t size);
void subject_close(subject *s);

// Makes up other values, with other lengths, for the inputs with dynamic axes. False if none has.
bool subject_resize(subject *s);

// What a run gave.
typedef struct results {
    tenon_tensor *items[MOST_PORTS];
} results;

// NULL if the model is refused.
tenon_session *subject_session(const tenon_model *model, const char *backend);

// `session` may be NULL, which fails.
bool subject_run(const subject *s, tenon_session *session, results *found);
void results_free(results *found);

// The same element types and ranks. Values, and the lengths that follow from them, may round apart.
void results_check_alike(const subject *s, const results *a, const results *b);

#endif
