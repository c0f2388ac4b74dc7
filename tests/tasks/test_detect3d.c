#include <math.h>

#include "base/memory.h"
#include "support/check.h"

static tenon_value *add_node(tenon_graph *graph, const char *op, tenon_value *a, tenon_value *b,
                             tenon_node **node) {
    assert_ok(tenon_graph_add_node(graph, op, NULL, (tenon_value *[]){a, b}, b ? 2 : 1, 1, node));
    return tenon_node_output(*node, 0);
}

static tenon_model *start_model(int64_t opset, int rank, const int64_t *dims, tenon_value **input) {
    tenon_model *model;
    assert_ok(tenon_model_create(opset, &model));
    assert_ok(tenon_graph_add_input(tenon_model_graph(model), "input", input));
    assert_ok(tenon_value_set_type(*input, TENON_FLOAT32, rank, dims, NULL));
    return model;
}

// A pillar's row is the largest of its one feature. It takes exactly three pillars.
static tenon_model *make_encoder(void) {
    tenon_value *input;
    tenon_node *node;
    tenon_model *model = start_model(11, 3, (int64_t[]){3, 2, 1}, &input);
    tenon_graph *graph = tenon_model_graph(model);
    assert_ok(tenon_graph_add_output(graph, add_node(graph, "ReduceMax", input, NULL, &node)));
    assert_ok(tenon_node_set_ints(node, "axes", (int64_t[]){1}, 1));
    return model;
}

// The class's logit is that row. There is one anchor, and it is never moved.
static tenon_model *make_backbone(void) {
    static float zeros[7];
    tenon_value *input, *weights;
    tenon_node *node;
    tenon_model *model = start_model(18, 4, (int64_t[]){1, 1, 2, 4}, &input);
    tenon_graph *graph = tenon_model_graph(model);
    assert_ok(tenon_graph_add_output(graph, add_node(graph, "Relu", input, NULL, &node)));
    for (int64_t width = 2; width <= 7; width += 5) {
        tenon_tensor *tensor;
        assert_ok(tenon_tensor_wrap(TENON_FLOAT32, 4, (int64_t[]){1, width, 1, 1}, zeros,
                                    TENON_HOST, &tensor));
        assert_ok(tenon_graph_add_constant(graph, width == 2 ? "two" : "seven", tensor, &weights));
        tenon_tensor_free(tensor);
        assert_ok(tenon_graph_add_output(graph, add_node(graph, "Mul", input, weights, &node)));
    }
    return model;
}

static tenon_tensor *wrap_points(void) {
    static float points[] = {2.2f, 1.9f, 0, 3, 0.5f, 0.5f, 0, -1, NAN, 0, 0, 9};
    tenon_tensor *tensor;
    assert_ok(tenon_tensor_wrap(TENON_FLOAT32, 2, (int64_t[]){3, 4}, points, TENON_HOST, &tensor));
    return tensor;
}

typedef struct trial {
    tenon_model *backbone, *encoder, *joined, *packed;
    tenon_recipe *recipe;
    tenon_cloud *cloud;
    tenon_pipeline *pipeline;
    tenon_tensor *inputs[2];
    tenon_result *result;
} trial;

static int set_up(void **state) {
    static const char *const entries[][2] = {{"task", "detect3d"},      {"range", "0,0,-1,4,2,1"},
                                             {"voxel-size", "1"},       {"features", "intensity"},
                                             {"anchor-sizes", "1,2,3"}, {"anchor-bottoms", "-1"},
                                             {"anchor-rotations", "0"}, {"score", "0.9"}};
    static trial given;
    given = (trial){make_backbone(), make_encoder()};
    assert_ok(tenon_recipe_create(&given.recipe));
    for (size_t i = 0; i < TN_COUNT_OF(entries); i++)
        assert_ok(tenon_recipe_set(given.recipe, entries[i][0], entries[i][1]));
    tenon_tensor *points = wrap_points();
    assert_ok(tenon_cloud_create(points, NULL, &given.cloud));
    tenon_tensor_free(points);
    *state = &given;
    return 0;
}

static int tear_down(void **state) {
    trial *given = *state;
    tenon_model_free(given->backbone);
    tenon_model_free(given->encoder);
    tenon_recipe_free(given->recipe);
    tenon_cloud_free(given->cloud);
    return 0;
}

static tenon_status make_result(trial *t) {
    TN_TRY(tenon_model_join_encoder(t->backbone, t->encoder, t->recipe, &t->joined));
    TN_TRY(tenon_model_pack(t->joined, t->recipe, NULL, NULL, &t->packed, NULL));
    TN_TRY(tenon_pipeline_create(t->packed, NULL, NULL, &t->pipeline));
    TN_TRY(tenon_pipeline_preprocess_cloud(t->pipeline, t->cloud, t->inputs));
    tenon_run_options options = {sizeof options, .output_place = TENON_CUDA}; // To be ignored.
    return tenon_pipeline_run_cloud(t->pipeline, t->cloud, &options, &t->result);
}

static void release(trial *t) {
    tenon_tensor_free(t->inputs[0]);
    tenon_tensor_free(t->inputs[1]);
    tenon_pipeline_free(t->pipeline);
    tenon_model_free(t->packed);
    tenon_model_free(t->joined);
}

static tenon_status detect(void *context) {
    trial t = *(trial *)context;
    tenon_status status = make_result(&t);
    release(&t);
    TN_TRY(status);
    const tenon_tensor *boxes;
    assert_ok(tenon_instances_get(tenon_result_instances(t.result), "boxes3d", &boxes));
    const float wanted[] = {2.5f, 1.5f, 0.5f, 2, 1, 3, (float)M_PI_2};
    assert_int_equal(tenon_tensor_count(boxes), 7);
    assert_memory_equal(tenon_tensor_data(boxes), wanted, sizeof wanted);
    assert_int_equal(tenon_result_point_count(t.result), 3);
    tenon_result_free(t.result);
    return TENON_OK;
}

static void test_detecting_survives_failed_allocations(void **state) {
    assert_ok(detect(*state)); // The backbone keeps the names of axes that its copies make.
    check_every_allocation_failure(detect, *state);
}

static tenon_status voxelise(void *points) {
    tenon_pillars *pillars;
    TN_TRY(tenon_pillars_create(points, NULL, &pillars));
    const int64_t cells[] = {251, 3, 259, 13};
    assert_int_equal(tenon_tensor_count(pillars->cells), 4);
    assert_memory_equal(tenon_tensor_data(pillars->cells), cells, sizeof cells);
    tenon_pillars_free(pillars);
    return TENON_OK;
}

static void test_voxelising_survives_failed_allocations(void **state) {
    (void)state;
    tenon_tensor *points = wrap_points();
    check_every_allocation_failure(voxelise, points);
    tenon_tensor_free(points);
}

static void test_images_and_clouds_are_not_taken_for_each_other(void **state) {
    trial t = *(trial *)*state;
    assert_ok(make_result(&t));
    assert_null(tenon_result_point_labels(t.result));
    tenon_result_free(t.result);
    tenon_image *image;
    assert_ok(tenon_image_create(TENON_PIXEL_RGB, 4, 2, &image));
    assert_fails(tenon_pipeline_run(t.pipeline, image, NULL, &t.result), TENON_ERROR_ARGUMENT,
                 "the task 'detect3d' takes a point cloud, not an image");
    tenon_image_free(image);
    release(&t);

    assert_ok(tenon_recipe_create(&t.recipe));
    assert_ok(tenon_recipe_set(t.recipe, "task", "matte"));
    assert_ok(tenon_pipeline_create(t.backbone, t.recipe, NULL, &t.pipeline));
    assert_fails(tenon_pipeline_run_cloud(t.pipeline, t.cloud, NULL, &t.result),
                 TENON_ERROR_ARGUMENT, "the task 'matte' takes an image, not a point cloud");
    tenon_pipeline_free(t.pipeline);
    tenon_recipe_free(t.recipe);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_detecting_survives_failed_allocations),
        cmocka_unit_test(test_voxelising_survives_failed_allocations),
        cmocka_unit_test(test_images_and_clouds_are_not_taken_for_each_other),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
