// The engine's life cycle, on a small network with every kind of step and three stages.
#include <math.h>
#include <pthread.h>

#include "graph/builder.h"
#include "support/check.h"
#include "support/weights.h"

enum { OUTPUTS = 2, CHANNELS = 32 };

static tenon_value *conv(tn_builder *b, tenon_value *x, int64_t inputs, int64_t kernel,
                         int64_t groups) {
    tenon_value *w = random_weights(b, (tn_shape){4, {CHANNELS, inputs / groups, kernel, kernel}});
    tenon_value *y = tn_build(b, "Conv", x, w);
    if (y)
        b->status = tenon_node_set_int(b->node, "group", groups);
    if (b->status == TENON_OK)
        b->status = tenon_node_set_string(b->node, "auto_pad", "SAME_UPPER");
    return y;
}

static tenon_status build_layers(tenon_graph *graph, tenon_value *x) {
    tenon_node *end;
    TN_TRY(tenon_graph_add_node(graph, "Identity", "end", &x, 1, 1, &end));
    tn_builder builder = {end, "test", 17}, *b = &builder;
    tenon_value *stem = tn_build(b, "Relu", conv(b, x, 3, 3, 1));
    tenon_value *sum = tn_build(b, "Add", conv(b, stem, CHANNELS, 3, 1), stem);
    tenon_value *both = tn_build(b, "Concat", conv(b, sum, CHANNELS, 3, CHANNELS), stem);
    if (both)
        b->status = tenon_node_set_int(b->node, "axis", 1);
    tenon_value *features = conv(b, both, 2 * CHANNELS, 1, 1);
    tenon_value *found = tn_build(b, "NonZero", tn_build(b, "Relu", x));
    tenon_value *swish = tn_build(b, "Mul", features, tn_build(b, "Sigmoid", features));
    tenon_value *count = tn_build(b, "Neg", tn_build(b, "Size", found));
    TN_TRY(tn_build_replace(b, tn_build(b, "Softmax", swish)));
    TN_TRY(tenon_graph_add_output(graph, tn_output(end, 0)));
    return tenon_graph_add_output(graph, count);
}

static tenon_status open_network(const char *backend, tenon_session **session) {
    tenon_model *model;
    tenon_value *x;
    tenon_session_options options;
    tenon_session_options_init(&options, sizeof options);
    options.backend = backend;
    options.threads = 3;
    TN_TRY(tenon_model_create(17, &model));
    tenon_status status = tenon_graph_add_input(model->graph, "x", &x);
    if (status == TENON_OK)
        status = tenon_value_set_type(x, TENON_FLOAT32, 4, (int64_t[]){-1, 3, -1, -1}, NULL);
    if (status == TENON_OK)
        status = build_layers(model->graph, x);
    if (status == TENON_OK)
        status = tenon_session_create(model, &options, session);
    tenon_model_free(model);
    return status;
}

static tenon_status run(tenon_session *session, int64_t height, int64_t width,
                        tenon_tensor **outputs, const tenon_run_options *options) {
    tenon_tensor *x;
    uint64_t seed = 1;
    TN_TRY(tenon_tensor_create(TENON_FLOAT32, 4, (int64_t[]){1, 3, height, width}, &x));
    for (int64_t i = 0; i < x->count; i++)
        tn_tensor_set_real(x, i, random_signed(&seed));
    tenon_status status = tenon_session_run(session, &(tenon_feed){"x", x}, 1, outputs, options);
    tenon_tensor_free(x);
    return status;
}

static void free_outputs(tenon_tensor **outputs) {
    for (int i = 0; i < OUTPUTS; i++)
        tenon_tensor_free(outputs[i]);
}

static bool agree(tenon_tensor *const *a, tenon_tensor *const *b) {
    bool same = true;
    for (int i = 0; i < OUTPUTS; i++) {
        same &= tn_shape_equal(&a[i]->shape, &b[i]->shape);
        for (int64_t j = 0; same && j < a[i]->count; j++)
            same = fabs(tn_tensor_real(a[i], j) - tn_tensor_real(b[i], j)) < 1e-5;
    }
    return same;
}

typedef struct pair {
    tenon_session *cpu, *reference;
    _Atomic int next_seed;
} pair;

// More shapes than the cache has plans, so that plans are dropped while others run them.
static void *compare_shapes(void *context) {
    pair *sessions = context;
    tenon_tensor *got[OUTPUTS] = {0}, *wanted[OUTPUTS] = {0};
    uint64_t seed = sessions->next_seed++;
    bool right = true;
    for (int i = 0; right && i < 8; i++) {
        int64_t height = 1 + random_below(&seed, 12), width = 1 + random_below(&seed, 12);
        right = run(sessions->cpu, height, width, got, NULL) == TENON_OK &&
                run(sessions->reference, height, width, wanted, NULL) == TENON_OK &&
                agree(got, wanted);
    }
    free_outputs(got);
    free_outputs(wanted);
    return right ? NULL : context;
}

static void threads_share_a_session_across_shapes(void **state) {
    (void)state;
    pair sessions = {0};
    pthread_t threads[4];
    assert_ok(open_network("cpu", &sessions.cpu));
    assert_ok(open_network("reference", &sessions.reference));
    for (size_t i = 0; i < TN_COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, compare_shapes, &sessions), 0);
    for (size_t i = 0; i < TN_COUNT_OF(threads); i++) {
        void *fault;
        pthread_join(threads[i], &fault);
        assert_null(fault);
    }
    tenon_session_free(sessions.cpu);
    tenon_session_free(sessions.reference);
}

static tenon_status open_and_run(void *context) {
    tenon_session *session;
    tenon_tensor *outputs[OUTPUTS] = {0};
    TN_TRY(open_network("cpu", &session));
    tenon_status status = run(session, 9, 10, outputs, NULL);
    // A session that ran out of memory is still good.
    tenon_memory_fail_after(SIZE_MAX);
    assert_ok(run(session, 9, 10, outputs, NULL));
    assert_true(agree(outputs, context));
    free_outputs(outputs);
    tenon_session_free(session);
    return status == TENON_OK ? status : tn_fail(status, "out of memory while running");
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    tenon_session *reference;
    tenon_tensor *wanted[OUTPUTS] = {0};
    assert_ok(open_network("reference", &reference));
    assert_ok(run(reference, 9, 10, wanted, NULL));
    check_every_allocation_failure(open_and_run, wanted);
    free_outputs(wanted);
    tenon_session_free(reference);
}

typedef struct canceller {
    tenon_cancel *cancel;
    int steps;
} canceller;

static void cancel_at_first_step(void *user, const tenon_step_report *report) {
    canceller *c = user;
    tenon_cancel_request(c->cancel);
    c->steps++;
    (void)report;
}

static void cancelling_and_limits_stop_a_run_and_spare_the_session(void **state) {
    (void)state;
    tenon_session *session;
    tenon_tensor *outputs[OUTPUTS] = {0};
    canceller c = {0};
    assert_ok(open_network("cpu", &session));
    assert_ok(tenon_cancel_create(&c.cancel));
    tenon_run_options options = {sizeof options, c.cancel, cancel_at_first_step, &c};
    assert_fails(run(session, 8, 8, outputs, &options), TENON_ERROR_CANCELLED, "cancelled");
    assert_int_equal(c.steps, 1);
    uint64_t bound = tenon_limit_get(TENON_LIMIT_PLAN_BYTES);
    assert_ok(tenon_limit_set(TENON_LIMIT_PLAN_BYTES, 100000));
    assert_fails(run(session, 64, 64, outputs, NULL), TENON_ERROR_LIMIT, "working memory");
    assert_ok(tenon_limit_set(TENON_LIMIT_PLAN_BYTES, bound));
    assert_ok(run(session, 64, 64, outputs, NULL));
    free_outputs(outputs);
    tenon_cancel_free(c.cancel);
    tenon_session_free(session);
}

static void the_callers_floating_point_state_is_restored(void **state) {
    (void)state;
    tenon_session *session;
    tenon_tensor *outputs[OUTPUTS] = {0};
    assert_ok(open_network("cpu", &session));
    assert_ok(run(session, 4, 4, outputs, NULL));
    volatile float smallest_normal = 0x1p-126f;
    assert_true(smallest_normal / 4 > 0);
    free_outputs(outputs);
    tenon_session_free(session);
}

static void options_from_another_version_are_read_by_their_size(void **state) {
    (void)state;
    tenon_session *session;
    tenon_tensor *outputs[OUTPUTS] = {0};
    struct {
        tenon_run_options known;
        int later;
    } options;
    assert_ok(open_network("cpu", &session));
    tenon_run_options_init(&options.known, sizeof options);
    assert_ok(run(session, 4, 4, outputs, &options.known));
    options.later = 1;
    assert_fails(run(session, 4, 4, outputs, &options.known), TENON_ERROR_ARGUMENT, "this version");
    options.known =
        (tenon_run_options){offsetof(tenon_run_options, on_step), .on_step = cancel_at_first_step};
    assert_ok(run(session, 4, 4, outputs, &options.known));
    free_outputs(outputs);
    tenon_session_free(session);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_share_a_session_across_shapes),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(options_from_another_version_are_read_by_their_size),
        cmocka_unit_test(cancelling_and_limits_stop_a_run_and_spare_the_session),
        cmocka_unit_test(the_callers_floating_point_state_is_restored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
