// Failing allocations and cancellation. test_segment3d.py checks the inputs and the labels.
#include "base/memory.h"
#include "support/check.h"

enum { POINTS = 40 };

typedef struct family {
    const char *preset;
    int64_t features;
    const char *inputs[6]; // Features, two levels' points, and then indices.
} family;

static const family families[] = {
    {"kpconv", 2, {"features", "points0", "points1", "neighbors0", "pools0", "upsamples0"}},
    {"randlanet",
     3,
     {"features", "coords0", "coords1", "neighbor_indices0", "sub_idx0", "interp_idx0"}},
};

// Its logits are the sines of its features.
static tenon_model *make_model(const family *kind) {
    tenon_model *model;
    tenon_value *inputs[6];
    tenon_node *node;
    assert_ok(tenon_model_create(17, &model));
    tenon_graph *graph = tenon_model_graph(model);
    for (int i = 0; i < 6; i++) {
        int64_t dims[] = {-1, i ? -1 : kind->features};
        tenon_dtype dtype = i < 3 ? TENON_FLOAT32 : i < 5 ? TENON_INT64 : TENON_INT32;
        assert_ok(tenon_graph_add_input(graph, kind->inputs[i], &inputs[i]));
        assert_ok(tenon_value_set_type(inputs[i], dtype, 2, dims, NULL));
    }
    assert_ok(tenon_graph_add_node(graph, "Sin", NULL, inputs, 1, 1, &node));
    assert_ok(tenon_graph_add_output(graph, tenon_node_output(node, 0)));
    int64_t dims[] = {-1, kind->features};
    assert_ok(tenon_value_set_type(tenon_node_output(node, 0), TENON_FLOAT32, 2, dims, NULL));
    return model;
}

typedef struct trial {
    tenon_model *model;
    tenon_recipe *recipe;
    tenon_cloud *cloud;
} trial;

static trial make_trial(const family *kind, const char *patch_points) {
    trial made = {make_model(kind)};
    assert_ok(tenon_recipe_create(&made.recipe));
    assert_ok(tenon_recipe_set(made.recipe, "preset", kind->preset));
    assert_ok(tenon_recipe_set(made.recipe, "patch-points", patch_points));
    float values[3 * POINTS];
    uint64_t seed = 3;
    for (int i = 0; i < 3 * POINTS; i++)
        values[i] = random_signed(&seed);
    tenon_tensor *points;
    assert_ok(
        tenon_tensor_wrap(TENON_FLOAT32, 2, (int64_t[]){POINTS, 3}, values, TENON_HOST, &points));
    assert_ok(tenon_cloud_create(points, NULL, &made.cloud));
    tenon_tensor_free(points);
    return made;
}

static void free_trial(trial *made) {
    tenon_model_free(made->model);
    tenon_recipe_free(made->recipe);
    tenon_cloud_free(made->cloud);
}

static tenon_status segment(void *context) {
    const trial *made = context;
    tenon_pipeline *pipeline;
    tenon_result *result = NULL;
    tenon_tensor *inputs[6] = {0};
    TN_TRY(tenon_pipeline_create(made->model, made->recipe, NULL, &pipeline));
    tenon_status status = tenon_pipeline_preprocess_cloud(pipeline, made->cloud, inputs);
    if (status == TENON_OK)
        status = tenon_pipeline_run_cloud(pipeline, made->cloud, NULL, &result);
    tenon_pipeline_free(pipeline);
    if (status == TENON_OK)
        assert_int_equal(tenon_tensor_count(tenon_result_point_labels(result)), POINTS);
    tenon_result_free(result);
    for (int i = 0; i < 6; i++)
        tenon_tensor_free(inputs[i]);
    return status;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    for (size_t i = 0; i < TN_COUNT_OF(families); i++) {
        trial made = make_trial(&families[i], "38");
        check_every_allocation_failure(segment, &made);
        free_trial(&made);
    }
}

typedef struct countdown {
    int steps, cancel_at;
    tenon_cancel *cancel;
} countdown;

// The model has one step, so this is called once for each patch.
static void count_step(void *user, const tenon_step_report *report) {
    (void)report;
    countdown *count = user;
    if (++count->steps == count->cancel_at)
        tenon_cancel_request(count->cancel);
}

static void a_run_stops_between_patches_and_can_be_repeated(void **state) {
    (void)state;
    for (size_t i = 0; i < TN_COUNT_OF(families); i++) {
        trial made = make_trial(&families[i], "8");
        tenon_pipeline *pipeline;
        tenon_result *result;
        countdown count = {.cancel_at = 2};
        assert_ok(tenon_cancel_create(&count.cancel));
        assert_ok(tenon_pipeline_create(made.model, made.recipe, NULL, &pipeline));
        tenon_run_options options = {sizeof options, count.cancel, count_step, &count};
        assert_fails(tenon_pipeline_run_cloud(pipeline, made.cloud, &options, &result),
                     TENON_ERROR_CANCELLED, "cancelled");
        assert_null(result);
        assert_int_equal(count.steps, 2);

        tenon_cancel_reset(count.cancel);
        assert_ok(tenon_pipeline_run_cloud(pipeline, made.cloud, &options, &result));
        assert_true(count.steps >= 2 + POINTS / 8);
        tenon_result_free(result);
        tenon_pipeline_free(pipeline);
        tenon_cancel_free(count.cancel);
        free_trial(&made);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(a_run_stops_between_patches_and_can_be_repeated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
