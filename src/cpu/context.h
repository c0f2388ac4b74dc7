// What one run has to itself, and keeps for the next.
#ifndef TN_CPU_CONTEXT_H
#define TN_CPU_CONTEXT_H

#include "cpu/plan.h"

typedef struct tn_context {
    tn_runner runner; // First, so that run_subgraph can find the rest.
    struct tn_context *next_idle;
    const tenon_run_options *options;
    // By value id: the tensors that pass between stages. Those that plans write are kept from run
    // to run, so that a repeated run allocates nothing.
    tenon_tensor **slots;
    tn_plan_request request;
    TN_ARRAY(char *) buffers;
    char *memory;
    size_t memory_bytes;
    tn_spares spares; // What dynamic operators and reference kernels allocate, likewise.
    tn_budget budget; // All of that, but for the spares. Plans and weights are the engine's.
} tn_context;

// Runs the main graph. The caller has borrowed the team, and uses the spares and the budget.
tenon_status tn_context_run(tn_context *context, const tenon_tensor *const *inputs,
                            tenon_tensor **outputs, const tenon_run_options *options);

void tn_free_idle_contexts(tn_engine *engine);

#endif
