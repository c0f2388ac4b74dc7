// The plain interpreter as a backend: slow, unfused, and the oracle for the CPU engine.
#include "backends/backend.h"
#include "ops/op.h"
#include "passes/passes.h"

tenon_status tn_prepare_for_own_kernels(tenon_model *model, const tenon_session_options *options) {
    if (options->device && strcasecmp(options->device, "cpu") != 0)
        return tn_bad_argument("the %s backend has no device '%s', only 'cpu'", options->backend,
                               options->device);
    if (options->precision && !tn_equal(options->precision, "fp32"))
        return tn_bad_argument("the %s backend has no precision '%s', only 'fp32'",
                               options->backend, options->precision);
    TN_TRY(tn_inline_functions(model));
    TN_TRY(tn_check_operators(model));
    TN_TRY(tn_prepare_containers(model));
    return tn_expand_composites(model);
}

typedef struct reference {
    const tenon_graph *graph;
    tn_budget budget;
} reference;

static tenon_status compile(tenon_model *model, const tenon_session_options *options,
                            void **state) {
    TN_TRY(tn_prepare_for_own_kernels(model, options));
    reference *self = *state = tn_new(reference, 1);
    TN_TRY_ALLOC(self);
    self->graph = model->graph;
    return TENON_OK;
}

static tenon_status run(void *state, const tenon_tensor *const *inputs, tenon_tensor **outputs,
                        const tenon_run_options *options) {
    reference *self = state;
    tn_budget budget = {.session = &self->budget}, *outer = tn_use_budget(&budget);
    tenon_status status = tn_interpret(self->graph, inputs, outputs, options);
    tn_use_budget(outer);
    tn_budget_close(&budget);
    return tn_budget_status(status);
}

const tn_backend tn_reference_backend = {"reference", compile, run, tn_free};
