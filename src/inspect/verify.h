// The parts of verification.
#ifndef TN_INSPECT_VERIFY_H
#define TN_INSPECT_VERIFY_H

#include <tenon/verify.h>

#include "graph/graph.h"
#include "graph/tensors.h"

// ---- compare.c

// Fills in all of `check` but its name.
tenon_status tn_compare_tensors(tn_arena *arena, const tenon_tensor *first,
                                const tenon_tensor *second, double tolerance,
                                tenon_output_check *check);

// The tolerance that suits the types and operators of a model.
double tn_default_tolerance(const tenon_model *model);

// ---- side.c

// One of the two things that are compared.
typedef struct tn_side {
    const tenon_model *model;
    const tenon_graph *first; // The first side's graph, whose inputs a trial is made for.
    tenon_session_options options;
    const tenon_cancel *cancel;
    tenon_session *session;
} tn_side;

// Makes the session, unless there is one.
tenon_status tn_side_compile(tn_side *side);
tenon_status tn_side_run(tn_side *side, const tn_tensors *inputs, tn_tensors *outputs);

// The same, where a model for batches of 1 takes a larger batch an item at a time. An output that
// has no batch axis to join the items along is then NULL.
tenon_status tn_side_run_batch(tn_side *side, const tn_tensors *inputs, tn_tensors *outputs);

// The index in `to` of the input or output that is paired with the one at `index` in `from`. It is
// out of range if there is none.
typedef tenon_value *tn_port_getter(const tenon_graph *graph, size_t index);
size_t tn_paired_port(tn_port_getter *get, const tenon_graph *from, size_t index,
                      const tenon_graph *to);

// Whether a failure says nothing about the model, and so ends the verification.
static inline bool tn_is_interruption(tenon_status status) {
    return status == TENON_ERROR_MEMORY || status == TENON_ERROR_CANCELLED;
}

// ---- trial_inputs.c

typedef struct tn_input_source {
    const tenon_graph *first, *second;
    const tenon_verify_options *options;
} tn_input_source;

// Checks the names of the feeds and shapes, and says how many trials they make.
tenon_status tn_count_given_trials(const tn_input_source *source, size_t *count);
tenon_status tn_make_given_inputs(const tn_input_source *source, size_t trial, tn_tensors *inputs,
                                  bool *seeded);

// Seeded inputs, at one of the sizes that are tried for dynamic axes.
enum { TN_TRIAL_SIZES = 5 };
tenon_status tn_make_seeded_inputs(const tn_input_source *source, size_t size, tn_tensors *inputs);

// Fails if an input's shape is not one that both sides are meant for.
tenon_status tn_check_trial_shapes(const tn_input_source *source, const tn_tensors *inputs);

// The same inputs, with the seeded floats spread over [-1, 1). It stays empty if there are none.
tenon_status tn_make_signed_inputs(const tn_input_source *source, const tn_tensors *inputs,
                                   tn_tensors *spread);

// A copy of the inputs, with each float moved up or down by this share of itself.
tenon_status tn_nudge_inputs(const tn_tensors *inputs, double share, tn_tensors *nudged);

// ---- locate.c

// Fills in the result's divergence, given inputs for which this output of the first side differs.
tenon_status tn_locate_divergence(const tn_side *first, const tn_side *second,
                                  const tn_tensors *inputs, size_t output, double error,
                                  tenon_verification *result);

// Replaces the result's tensors with those for these inputs.
tenon_status tn_trace_errors(const tn_side *first, const tn_side *second, const tn_tensors *inputs,
                             tenon_verification *result);

// ---- verify.c

typedef struct tn_trial {
    tenon_trial shown;
    TN_ARRAY(tenon_output_check) outputs;
} tn_trial;

struct tenon_verification {
    tn_arena arena;
    tenon_verdict verdict;
    const char *reason;
    double tolerance;
    TN_ARRAY(tn_trial) trials;
    tenon_divergence divergence; // All zeros if none was found. It borrows what follows.
    tenon_model *parts[2];
    tn_tensors part_inputs;
    TN_ARRAY(tenon_output_check) tensors;
    tenon_verdict traced; // That of the trial that they are from; 0 before there is one.
};

#endif
