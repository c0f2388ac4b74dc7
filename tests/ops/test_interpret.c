// The interpreter, and the check that a model's operators are known.
#include "ops/op.h"
#include "support/check.h"

static tenon_node *add_node(tenon_graph *graph, const char *op, const char *name, tenon_value *a,
                            tenon_value *b) {
    tenon_node *node;
    assert_ok(tenon_graph_add_node(graph, op, name, (tenon_value *[]){a, b}, b ? 2 : 1, 1, &node));
    return node;
}

static tenon_value *apply(tenon_graph *graph, const char *op, tenon_value *a, tenon_value *b) {
    return tn_output(add_node(graph, op, op, a, b), 0);
}

static tenon_value *add_input(tenon_graph *graph, tenon_dtype dtype) {
    tenon_value *value;
    assert_ok(tenon_graph_add_input(graph, NULL, &value));
    assert_ok(tenon_value_set_type(value, dtype, 0, NULL, NULL));
    return value;
}

static tenon_tensor *scalar(tenon_dtype dtype, double value) {
    tenon_tensor *tensor;
    assert_ok(tenon_tensor_create(dtype, 0, NULL, &tensor));
    tn_tensor_set_real(tensor, 0, value);
    return tensor;
}

enum { OUTPUTS = 4 };

// With y = -x, the outputs are (c ? y * x : y) twice, x itself, and the constant 7. Only the
// branches read y.
typedef struct fixture {
    tenon_model *model;
    tenon_tensor *inputs[2], *outputs[OUTPUTS];
    tenon_run_options options;
} fixture;

static int set_up(void **state) {
    fixture *f = *state = tn_new(fixture, 1);
    assert_ok(tenon_model_create(17, &f->model));
    tenon_graph *graph = f->model->graph, *branch;
    tenon_value *x = add_input(graph, TENON_FLOAT32), *c = add_input(graph, TENON_BOOL), *seven;
    tenon_value *y = apply(graph, "Neg", x, NULL), *chosen = apply(graph, "If", c, NULL);
    assert_ok(tenon_node_add_subgraph(chosen->producer, "then_branch", &branch));
    assert_ok(tenon_graph_add_output(branch, apply(branch, "Mul", y, x)));
    assert_ok(tenon_node_add_subgraph(chosen->producer, "else_branch", &branch));
    assert_ok(tenon_graph_add_output(branch, y));
    f->inputs[0] = scalar(TENON_FLOAT32, 7);
    f->inputs[1] = scalar(TENON_BOOL, true);
    assert_ok(tenon_graph_add_constant(graph, NULL, f->inputs[0], &seven));
    tn_tensor_set_real(f->inputs[0], 0, 3);
    tenon_value *outputs[OUTPUTS] = {chosen, chosen, x, seven};
    for (int i = 0; i < OUTPUTS; i++)
        assert_ok(tenon_graph_add_output(graph, outputs[i]));
    return 0;
}

static void drop_outputs(fixture *f) {
    for (int i = 0; i < OUTPUTS; i++) {
        tenon_tensor_free(f->outputs[i]);
        f->outputs[i] = NULL;
    }
}

static int tear_down(void **state) {
    fixture *f = *state;
    drop_outputs(f);
    tenon_tensor_free(f->inputs[0]);
    tenon_tensor_free(f->inputs[1]);
    tenon_model_free(f->model);
    tn_free(f);
    assert_int_equal(tenon_memory_in_use(), 0);
    return 0;
}

static tenon_status run(fixture *f) {
    return tn_interpret(f->model->graph, (const tenon_tensor *const *)f->inputs, f->outputs,
                        &f->options);
}

static void test_branches_read_outer_values(void **state) {
    fixture *f = *state;
    assert_ok(run(f));
    assert_int_equal(tn_tensor_int(f->outputs[0], 0), -9);
    tn_tensor_set_int(f->inputs[1], 0, false);
    const tenon_tensor *reused = f->outputs[0];
    assert_ok(run(f));
    assert_ptr_equal(f->outputs[0], reused);
    assert_int_equal(tn_tensor_int(f->outputs[0], 0), -3);
}

static void test_outputs_share_nothing(void **state) {
    fixture *f = *state;
    assert_ok(run(f));
    for (int i = 0; i < OUTPUTS; i++) {
        assert_int_equal(tn_tensor_int(f->outputs[i], 0), ((int[]){-9, -9, 3, 7})[i]);
        assert_int_equal(f->outputs[i]->references, 1);
        tn_tensor_set_int(f->outputs[i], 0, 0);
    }
    assert_int_equal(tn_tensor_int(f->inputs[0], 0), 3);
    assert_int_equal(tn_tensor_int(tenon_graph_output(f->model->graph, 3)->constant, 0), 7);
}

static void test_inference_enters_branches(void **state) {
    fixture *f = *state;
    TN_EACH_NODE (node, f->model->graph)
        assert_ok(tn_node_infer(node));
    const tenon_value *chosen = tenon_graph_output(f->model->graph, 0);
    assert_int_equal(chosen->type.dtype, TENON_FLOAT32);
    assert_int_equal(chosen->type.rank, 0);
}

static void log_step(void *log, const tenon_step_report *report) {
    tn_phrase_append((tn_phrase *)log, "%s %s %g; ", report->op, report->shape, report->flops);
}

static void test_steps_are_reported(void **state) {
    fixture *f = *state;
    tn_phrase log = {""};
    f->options = (tenon_run_options){.on_step = log_step, .user = &log};
    assert_ok(run(f));
    assert_string_equal(log.text, "Neg [] 1; If [] 0; ");
}

static void allocate_at_step(void *budget, const tenon_step_report *report) {
    (void)report;
    size_t before = ((tn_budget *)budget)->bytes;
    TN_SCOPED void *own = tenon_memory_allocate(4 << 20);
    assert_non_null(own);
    assert_in_range(((tn_budget *)budget)->bytes, 0, before);
}

static void test_a_callback_is_not_charged_to_the_run(void **state) {
    fixture *f = *state;
    tn_budget budget = {0};
    f->options = (tenon_run_options){.on_step = allocate_at_step, .user = &budget};
    tn_use_budget(&budget);
    tenon_status status = run(f);
    assert_ptr_equal(tn_use_budget(NULL), &budget);
    assert_ok(status);
}

static void cancel_at_step(void *cancel, const tenon_step_report *report) {
    assert_string_equal(report->op, "Neg");
    tenon_cancel_request(cancel);
}

static void test_cancelling_stops_before_the_next_step(void **state) {
    fixture *f = *state;
    tenon_cancel *cancel;
    assert_ok(tenon_cancel_create(&cancel));
    f->options = (tenon_run_options){.cancel = cancel, .on_step = cancel_at_step, .user = cancel};
    assert_fails(run(f), TENON_ERROR_CANCELLED, "cancelled");
    tenon_cancel_free(cancel);
}

static tenon_status run_and_drop(void *f) {
    tenon_status status = run(f);
    drop_outputs(f);
    return status;
}

static void test_every_allocation_may_fail(void **state) {
    check_every_allocation_failure(run_and_drop, *state);
}

static void note_peak(void *peak, const tenon_step_report *report) {
    (void)report;
    if (tenon_memory_in_use() > *(size_t *)peak)
        *(size_t *)peak = tenon_memory_in_use();
}

static void test_values_are_freed_after_their_last_use(void **state) {
    (void)state;
    tenon_model *model;
    assert_ok(tenon_model_create(17, &model));
    tenon_value *value = add_input(model->graph, TENON_FLOAT32);
    for (int i = 0; i < 20; i++) {
        apply(model->graph, "Abs", value, NULL); // Nothing reads this one.
        value = apply(model->graph, "Add", value, value);
    }
    assert_ok(tenon_graph_add_output(model->graph, value));
    tenon_tensor *input, *output = NULL;
    assert_ok(tenon_tensor_create(TENON_FLOAT32, 1, (int64_t[]){1 << 16}, &input));
    memset(input->data, 0, input->bytes);
    size_t before = tenon_memory_in_use(), peak = 0;
    assert_ok(tn_interpret(model->graph, (const tenon_tensor *[]){input}, &output,
                           &(tenon_run_options){.on_step = note_peak, .user = &peak}));
    assert_in_range(peak - before, 2 * input->bytes, 3 * input->bytes - 1);
    tenon_tensor_free(input);
    tenon_tensor_free(output);
    tenon_model_free(model);
}

static void test_all_missing_operators_are_listed(void **state) {
    fixture *f = *state;
    tenon_graph *graph = f->model->graph;
    tenon_value *x = tenon_graph_input(graph, 0);
    assert_ok(tn_check_operators(f->model));
    assert_ok(tenon_model_import_opset(f->model, "org.example", 1));
    add_node(tenon_node_subgraph(graph->last, "else_branch"), "org.example::Relu", "inner", x,
             NULL);
    for (const char *name = "abcd"; *name; name++)
        add_node(graph, "Warp", name, x, NULL);
    assert_fails(tn_check_operators(f->model), TENON_ERROR_UNSUPPORTED,
                 "unsupported operators: Warp (4 nodes: 'abcd', 'bcd', 'cd', ...), "
                 "org.example::Relu (1 node: 'inner')");
}

static void test_unknown_opsets_are_refused(void **state) {
    fixture *f = *state;
    f->model->graph->first->opset = TN_OLDEST_OPSET - 1;
    assert_fails(tn_check_operators(f->model), TENON_ERROR_UNSUPPORTED,
                 "(Neg): opset 6 is not supported");
    f->model->graph->first->opset = TN_NEWEST_OPSET + 1;
    assert_fails(tn_check_operators(f->model), TENON_ERROR_UNSUPPORTED,
                 "is not supported, only 7 to");
}

#define WITH_MODEL(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_MODEL(test_branches_read_outer_values),
        WITH_MODEL(test_outputs_share_nothing),
        WITH_MODEL(test_inference_enters_branches),
        WITH_MODEL(test_steps_are_reported),
        WITH_MODEL(test_a_callback_is_not_charged_to_the_run),
        WITH_MODEL(test_cancelling_stops_before_the_next_step),
        WITH_MODEL(test_every_allocation_may_fail),
        cmocka_unit_test(test_values_are_freed_after_their_last_use),
        WITH_MODEL(test_all_missing_operators_are_listed),
        WITH_MODEL(test_unknown_opsets_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
