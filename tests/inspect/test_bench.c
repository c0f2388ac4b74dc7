// Profiles from known reports, made-up inputs, and failing allocations.
#include "graph/graph.h"
#include "inspect/profile.h"
#include "support/check.h"

static void report(tn_profile *profile, const char *name, const char *kernel, double seconds) {
    tn_profile_on_step(profile, &(tenon_step_report){name, "Op", kernel, "[1]", seconds, 100, 30});
}

static void steps_take_their_median_and_kernels_their_sum(void **state) {
    (void)state;
    static const double noisy[] = {50, 1, 2};
    tn_profile profile = {0};
    for (size_t run = 0; run < TN_COUNT_OF(noisy); run++) {
        report(&profile, "first", "small", noisy[run]);
        report(&profile, "looped", "large", 1);
        report(&profile, "looped", "large", 3);
        report(&profile, "last", "large", 2);
        assert_ok(tn_profile_end_run(&profile));
    }
    assert_ok(tn_profile_finish(&profile));
    assert_int_equal(profile.steps.count, 3);
    const tenon_bench_cost *first = &profile.steps.items[0]->cost;
    const tenon_bench_cost *looped = &profile.steps.items[1]->cost;
    assert_true(first->seconds == 2 && first->share == 0.25 && first->flops == 100);
    assert_true(looped->seconds == 4 && looped->calls == 2 && looped->flops == 200);
    assert_int_equal(profile.kernels.count, 2);
    const tenon_bench_cost *dearest = &profile.kernels.items[0];
    assert_string_equal(dearest->kernel, "large");
    assert_true(dearest->seconds == 6 && dearest->share == 0.75 && dearest->calls == 3);
    tn_arena_free(&profile.arena);
    assert_true(tn_sort_for_median((double[]){9, 1, 4, 2}, 4) == 3);
}

static void costs_are_compared_with_the_roof(void **state) {
    (void)state;
    tn_profile profile = {0};
    for (int run = 0; run < 2; run++) {
        report(&profile, "looped", "shared", 1);
        report(&profile, "looped", "shared", 1);
        report(&profile, "slow", "shared", 4);
        report(&profile, "instant", "other", 0);
        assert_ok(tn_profile_end_run(&profile));
    }
    assert_ok(tn_profile_finish(&profile));
    const tenon_bench_cost *looped = &profile.steps.items[0]->cost;
    const tenon_bench_cost *instant = &profile.steps.items[2]->cost;
    const tenon_bench_cost *shared = &profile.kernels.items[0];
    tn_profile_compare(&profile, (tn_roof){.flops_per_second = 200, .bytes_per_second = 20});
    assert_true(looped->bytes == 60 && looped->peak_share == 0.5 && looped->bandwidth_share == 1.5);
    assert_true(shared->bytes == 90 && shared->peak_share == 0.25 &&
                shared->bandwidth_share == 0.75);
    assert_true(instant->peak_share == 0 && instant->bandwidth_share == 0);
    tn_profile_compare(&profile, (tn_roof){.flops_per_second = 200});
    assert_true(looped->peak_share == 0.5 && looped->bandwidth_share == 0);
    tn_arena_free(&profile.arena);
}

static void the_peak_is_measured_without_memory(void **state) {
    (void)state;
    tenon_memory_fail_after(0);
    tn_roof roof = tn_measure_roof(1);
    tenon_memory_fail_after(SIZE_MAX);
    assert_true(roof.flops_per_second > 0 && roof.bytes_per_second == 0);
}

static tenon_model *make_relu(tenon_dtype dtype) {
    tenon_model *model;
    tenon_value *x;
    tenon_node *node;
    assert_ok(tenon_model_create(17, &model));
    assert_ok(tenon_graph_add_input(model->graph, "x", &x));
    assert_ok(tenon_value_set_type(x, dtype, 2, (int64_t[]){-1, 1000}, NULL));
    assert_ok(tenon_graph_add_node(model->graph, "Relu", "relu", &x, 1, 1, &node));
    assert_ok(tenon_graph_add_output(model->graph, tn_output(node, 0)));
    return model;
}

static void samples_are_seeded_and_in_range(void **state) {
    (void)state;
    tenon_model *model = make_relu(TENON_FLOAT16);
    tenon_tensor *made[3];
    for (int i = 0; i < 3; i++)
        assert_ok(
            tenon_tensor_sample(tenon_graph_input(model->graph, 0), -1, NULL, i / 2, &made[i]));
    assert_string_equal(tn_shape_text(&made[0]->shape).text, "[1,1000]");
    assert_memory_equal(made[0]->data, made[1]->data, made[0]->bytes);
    assert_memory_not_equal(made[0]->data, made[2]->data, made[0]->bytes);
    double sum = 0;
    for (int64_t i = 0; i < made[0]->count; i++) {
        double value = tn_tensor_real(made[0], i);
        assert_true(value >= 0 && value < 1);
        sum += value;
    }
    assert_true(sum > 450 && sum < 550);
    for (int i = 0; i < 3; i++)
        tenon_tensor_free(made[i]);
    tenon_model_free(model);
}

static tenon_status measure(void *context) {
    const tenon_model *model = context;
    tenon_tensor *x;
    TN_TRY(tenon_tensor_sample(tenon_graph_input(model->graph, 0), -1, NULL, 0, &x));
    tenon_session_options session_options;
    tenon_session_options_init(&session_options, sizeof session_options);
    session_options.threads = 1;
    tenon_bench_options options = {sizeof options, .runs = 2, .profile = true};
    tenon_bench *bench;
    tenon_status status =
        tenon_bench_measure(model, &session_options, &(tenon_feed){"x", x}, 1, &options, &bench);
    if (status == TENON_OK)
        assert_string_equal(tenon_bench_step(bench, 0)->name, "relu");
    tenon_bench_free(bench);
    tenon_tensor_free(x);
    return status;
}

static tenon_status summarize(void *model) {
    tenon_summary *summary;
    TN_TRY(tenon_summary_create(model, &summary));
    assert_string_equal(tenon_summary_operator_name(summary, 0), "Relu");
    assert_null(tenon_summary_operator_name(summary, 1));
    tenon_summary_free(summary);
    return TENON_OK;
}

static void every_allocation_may_fail(void **state) {
    (void)state;
    tenon_model *model = make_relu(TENON_FLOAT32);
    check_every_allocation_failure(measure, model);
    check_every_allocation_failure(summarize, model);
    tenon_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_take_their_median_and_kernels_their_sum),
        cmocka_unit_test(costs_are_compared_with_the_roof),
        cmocka_unit_test(the_peak_is_measured_without_memory),
        cmocka_unit_test(samples_are_seeded_and_in_range),
        cmocka_unit_test(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
