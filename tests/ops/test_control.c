// Loop, Scan and sequences on both backends: limits, cancellation, memory and damage.
#include <pthread.h>
#include <unistd.h>

#include "support/graphs.h"

enum { ROW = 256 };

static const char *const backends[] = {"reference", "cpu"};

// Trip i adds x to its total and to a sequence, and stacks the total. It goes on while i < stop.
static tenon_node *add_loop(tenon_graph *graph, tenon_value *x, tenon_value *stop) {
    tenon_graph *body;
    tenon_node *loop = ADD(graph, "Loop", 3, NULL, NULL, x, APPLY(graph, "SequenceConstruct", x));
    assert_ok(tenon_node_add_subgraph(loop, "body", &body));
    tenon_value *trip = add_input(body, "trip");
    add_input(body, "condition");
    tenon_value *total = APPLY(body, "Add", add_input(body, "total"), x);
    tenon_value *longer = APPLY(body, "SequenceInsert", add_input(body, "sequence"), x);
    tenon_value *outputs[] = {APPLY(body, "Less", trip, stop), total,
                              APPLY(body, "Identity", longer), total};
    for (size_t i = 0; i < TN_COUNT_OF(outputs); i++)
        assert_ok(tenon_graph_add_output(body, outputs[i]));
    return loop;
}

static tenon_value *add_sum_by_scan(tenon_graph *graph, tenon_value *start, tenon_value *rows) {
    tenon_graph *body;
    tenon_node *scan = ADD(graph, "Scan", 2, start, rows);
    assert_ok(tenon_node_set_int(scan, "num_scan_inputs", 1));
    assert_ok(tenon_node_add_subgraph(scan, "body", &body));
    tenon_value *sum = add_input(body, "sum");
    sum = APPLY(body, "Add", sum, add_input(body, "row"));
    assert_ok(tenon_graph_add_output(body, sum));
    assert_ok(tenon_graph_add_output(body, sum));
    return tn_output(scan, 0);
}

static tenon_value *add_join(tenon_graph *graph, tenon_value *sequence) {
    tenon_node *join = ADD(graph, "ConcatFromSequence", 1, sequence);
    assert_ok(tenon_node_set_int(join, "axis", 0));
    return tn_output(join, 0);
}

static tenon_model *make_model(void) {
    tenon_model *model;
    assert_ok(tenon_model_create(17, &model));
    tenon_graph *graph = model->graph;
    tenon_value *x = add_input(graph, "x"), *stop = add_input(graph, "stop");
    tenon_node *loop = add_loop(graph, x, stop);
    tenon_value *rows = add_join(graph, APPLY(graph, "SplitToSequence", tn_output(loop, 2)));
    assert_ok(tenon_graph_add_output(graph, add_sum_by_scan(graph, x, rows)));
    assert_ok(tenon_graph_add_output(
        graph, add_join(graph, APPLY(graph, "SequenceErase", tn_output(loop, 1), stop))));
    return model;
}

typedef struct fixture {
    tenon_model *model;
    tenon_session_options options;
    tenon_session *session;
    tenon_tensor *x, *stop;
} fixture;

static _Atomic size_t steps_taken;

static void count_step(void *user, const tenon_step_report *step) {
    (void)user, (void)step;
    steps_taken++;
}

static tenon_status run(fixture *f, tenon_session *session, int64_t trips,
                        const tenon_cancel *cancel) {
    tenon_tensor *outputs[2] = {0};
    tn_tensor_set_int(f->stop, 0, trips - 1);
    tenon_status status =
        tenon_session_run(session, (tenon_feed[]){{"x", f->x}, {"stop", f->stop}}, 2, outputs,
                          &(tenon_run_options){sizeof(tenon_run_options), cancel, count_step});
    if (status == TENON_OK) { // 1 + 2 + ... + (trips + 1), and an item for each trip.
        assert_int_equal(tn_tensor_int(outputs[0], ROW - 1), (trips + 1) * (trips + 2) / 2);
        assert_int_equal(outputs[1]->count, trips * ROW);
    }
    tenon_tensor_free(outputs[0]);
    tenon_tensor_free(outputs[1]);
    return status;
}

static void on_both_backends(void (*test)(fixture *f)) {
    fixture f = {make_model()};
    assert_ok(tn_tensor_create(TENON_FLOAT32, &(tn_shape){1, {ROW}}, &f.x));
    assert_ok(tn_tensor_create(TENON_INT64, &(tn_shape){0}, &f.stop));
    for (int i = 0; i < ROW; i++)
        tn_tensor_set_int(f.x, i, 1);
    for (size_t i = 0; i < TN_COUNT_OF(backends); i++) {
        f.options = (tenon_session_options){sizeof f.options, .backend = backends[i], .threads = 1};
        assert_ok(tenon_session_create(f.model, &f.options, &f.session));
        test(&f);
        assert_ok(run(&f, f.session, 3, NULL));
        tenon_session_free(f.session);
    }
    tenon_tensor_free(f.x);
    tenon_tensor_free(f.stop);
    tenon_model_free(f.model);
    assert_int_equal(tenon_memory_in_use(), 0);
}

static void limits_end_a_loop(fixture *f) {
    uint64_t trips = tenon_limit_get(TENON_LIMIT_LOOP_TRIPS),
             bytes = tenon_limit_get(TENON_LIMIT_TENSOR_BYTES);
    assert_ok(tenon_limit_set(TENON_LIMIT_LOOP_TRIPS, 10));
    assert_ok(run(f, f->session, 10, NULL));
    assert_fails(run(f, f->session, 11, NULL), TENON_ERROR_LIMIT, "(Loop): 11 trips");
    assert_ok(tenon_limit_set(TENON_LIMIT_LOOP_TRIPS, trips));
    assert_ok(tenon_limit_set(TENON_LIMIT_TENSOR_BYTES, 20 * f->x->bytes));
    assert_fails(run(f, f->session, INT64_MAX, NULL), TENON_ERROR_LIMIT, "the body's output");
    assert_ok(tenon_limit_set(TENON_LIMIT_TENSOR_BYTES, bytes));
}

// It shows that a loop is under way, whatever the machine's speed. In a body, `reference` allocates
// and reports no steps, and `cpu` does the opposite.
static size_t work_done(void) {
    return tenon_memory_allocation_count() + steps_taken;
}

static void *cancel_after_some_trips(void *cancel) {
    for (size_t start = work_done(); work_done() < start + 1000;)
        usleep(100);
    tenon_cancel_request(cancel);
    return NULL;
}

static void cancelling_ends_a_loop(fixture *f) {
    tenon_cancel *cancel;
    pthread_t thread;
    assert_ok(tenon_cancel_create(&cancel));
    assert_int_equal(pthread_create(&thread, NULL, cancel_after_some_trips, cancel), 0);
    assert_fails(run(f, f->session, INT64_MAX, cancel), TENON_ERROR_CANCELLED, "(Loop)");
    pthread_join(thread, NULL);
    tenon_cancel_free(cancel);
}

static size_t work_for(fixture *f, int64_t trips) {
    size_t before = work_done();
    assert_ok(run(f, f->session, trips, NULL));
    return work_done() - before;
}

static void work_grows_with_the_trips(fixture *f) {
    size_t few = work_for(f, 100);
    assert_in_range(work_for(f, 1000), few, 10 * few);
}

static tenon_status open_and_run(void *context) {
    fixture *f = context;
    tenon_session *session;
    TN_TRY(tenon_session_create(f->model, &f->options, &session));
    tenon_status status = run(f, session, 3, NULL);
    tenon_session_free(session);
    return status;
}

static void every_allocation_may_fail(fixture *f) {
    check_every_allocation_failure(open_and_run, f);
}

static tenon_status damage_graph(void *seed, tenon_graph *graph) {
    static const char *const lists[] = {"directions", "scan_input_axes", "scan_output_axes",
                                        "scan_input_directions", "scan_output_directions"};
    const tenon_model *model = graph->model;
    TN_EACH_NODE (node, graph) {
        tenon_value *other = model->values.items[random_below(seed, model->values.count)];
        int64_t number = (int64_t)random_below(seed, 5) - 2;
        size_t index = random_below(seed, node->inputs.count + 1);
        // An edit that would break the graph itself is refused, which is as good.
        switch (random_below(seed, 40)) {
        case 0: (void)tenon_node_set_input(node, index, NULL); break;
        case 1: (void)tenon_node_set_input(node, index, other); break;
        case 2: (void)tenon_node_set_input(graph->sink, random_below(seed, 2), other); break;
        case 3: tn_node_truncate_inputs(node, index); break;
        case 4: node->opset = 8; break;
        case 5: TN_TRY(tenon_node_set_int(node, "axis", number)); break;
        case 6: TN_TRY(tenon_node_set_int(node, "num_scan_inputs", number)); break;
        case 7: TN_TRY(tenon_node_set_ints(node, lists[random_below(seed, 5)], &number, 1)); break;
        default: break;
        }
    }
    return TENON_OK;
}

// A damaged model may run or be refused. The sanitizers and the count of memory watch both.
static void damage_is_survived(fixture *f) {
    enum { ROUNDS = 2000 };
    uint64_t trips = tenon_limit_get(TENON_LIMIT_LOOP_TRIPS), seed = 0;
    int ran = 0;
    assert_ok(tenon_limit_set(TENON_LIMIT_LOOP_TRIPS, 6));
    tn_tensor_set_int(f->stop, 0, 2);
    for (int round = 0; round < ROUNDS; round++) {
        tenon_model *model = make_model();
        tenon_session *session;
        tenon_tensor *outputs[2] = {0};
        assert_ok(tn_graph_visit(model->graph, damage_graph, &seed));
        ran += tenon_session_create(model, &f->options, &session) == TENON_OK &&
               tenon_session_run(session, (tenon_feed[]){{"x", f->x}, {"stop", f->stop}}, 2,
                                 outputs, NULL) == TENON_OK;
        tenon_tensor_free(outputs[0]);
        tenon_tensor_free(outputs[1]);
        tenon_session_free(session);
        tenon_model_free(model);
    }
    assert_in_range(ran, ROUNDS / 10, ROUNDS * 2 / 3);
    assert_ok(tenon_limit_set(TENON_LIMIT_LOOP_TRIPS, trips));
}

#define ON_BOTH(name)                                                                              \
    static void test_##name(void **state) {                                                        \
        (void)state;                                                                               \
        on_both_backends(name);                                                                    \
    }
ON_BOTH(limits_end_a_loop)
ON_BOTH(cancelling_ends_a_loop)
ON_BOTH(work_grows_with_the_trips)
ON_BOTH(every_allocation_may_fail)
ON_BOTH(damage_is_survived)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_limits_end_a_loop),
        cmocka_unit_test(test_cancelling_ends_a_loop),
        cmocka_unit_test(test_work_grows_with_the_trips),
        cmocka_unit_test(test_every_allocation_may_fail),
        cmocka_unit_test(test_damage_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
