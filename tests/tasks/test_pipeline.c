#include "base/memory.h"
#include "support/check.h"

// A model that gives one row of a finished detection, six classes, or a map of them, for any 4x4
// image.
static tenon_model *make_model(const int64_t dims[4]) {
    static float row[] = {1, 1, 3, 2, 0.75f, 1};
    tenon_model *model;
    tenon_tensor *tensor;
    tenon_value *image, *constant;
    tenon_node *node;
    assert_ok(tenon_model_create(17, &model));
    tenon_graph *graph = tenon_model_graph(model);
    assert_ok(tenon_graph_add_input(graph, "image", &image));
    assert_ok(tenon_value_set_type(image, TENON_FLOAT32, 4, (int64_t[]){1, 3, 4, 4}, NULL));
    assert_ok(tenon_tensor_wrap(TENON_FLOAT32, dims[2] ? 4 : 2, dims, row, TENON_HOST, &tensor));
    assert_ok(tenon_graph_add_constant(graph, "row", tensor, &constant));
    assert_ok(tenon_graph_add_node(graph, "Identity", NULL, &constant, 1, 1, &node));
    assert_ok(tenon_graph_add_output(graph, tenon_node_output(node, 0)));
    tenon_tensor_free(tensor);
    return model;
}

typedef struct trial {
    const char *const *entries; // Keys and values in turn, and then NULL.
    const char *best_label;
    tenon_model *model;
    tenon_recipe *recipe;
    tenon_pipeline *pipeline;
    tenon_image *image;
    tenon_result *result;
} trial;

static tenon_status make_result(trial *made) {
    static uint8_t pixels[8 * 8];
    TN_TRY(tenon_recipe_create(&made->recipe));
    for (const char *const *entry = made->entries; *entry; entry += 2)
        TN_TRY(tenon_recipe_set(made->recipe, entry[0], entry[1]));
    TN_TRY(tenon_pipeline_create(made->model, made->recipe, NULL, &made->pipeline));
    TN_TRY(tenon_image_wrap(TENON_PIXEL_GRAY, 8, 8, 0, pixels, &made->image));
    tenon_run_options options = {sizeof options, .output_place = TENON_CUDA}; // To be ignored.
    return tenon_pipeline_run(made->pipeline, made->image, &options, &made->result);
}

// The result is read last, since it must outlive all that made it.
static tenon_status run_trial(void *context) {
    trial made = *(trial *)context;
    tenon_status status = make_result(&made);
    tenon_recipe_free(made.recipe);
    tenon_pipeline_free(made.pipeline);
    tenon_image_free(made.image);
    TN_TRY(status);
    if (!made.best_label) {
        assert_int_equal(tenon_tensor_count(tenon_result_matte(made.result)), 8 * 8);
        tenon_result_free(made.result);
        return TENON_OK;
    }
    const tenon_tensor *classes;
    assert_ok(tenon_instances_get(tenon_result_instances(made.result), "classes", &classes));
    int64_t best = *(const int64_t *)tenon_tensor_data(classes);
    assert_string_equal(tenon_result_label(made.result, best), made.best_label);
    assert_null(tenon_result_label(made.result, -1));
    assert_null(tenon_result_label(made.result, 6));
    tenon_result_free(made.result);
    return TENON_OK;
}

static const int64_t row_dims[4] = {1, 6};

static void check_task(const int64_t dims[4], const char *const *entries, const char *best_label) {
    trial work = {entries, best_label, make_model(dims)};
    assert_ok(run_trial(&work));
    check_every_allocation_failure(run_trial, &work);
    tenon_model_free(work.model);
}

static void classifying_survives_every_failed_allocation(void **state) {
    (void)state;
    check_task(row_dims, (const char *[]){"preset", "imagenet", "labels", "a\nb\nc\nd\ne\nf", NULL},
               "c");
}

static void detecting_survives_every_failed_allocation(void **state) {
    (void)state;
    check_task(row_dims,
               (const char *[]){"head", "rows", "columns", "x1,y1,x2,y2,score,class", "labels",
                                "1,dog\n0,cat", NULL},
               "dog");
}

static void maps_survive_every_failed_allocation(void **state) {
    (void)state;
    const int64_t one_channel[] = {1, 1, 2, 3}, six_channels[] = {1, 6, 1, 1};
    check_task(one_channel, (const char *[]){"preset", "modnet", NULL}, NULL);
    check_task(one_channel, (const char *[]){"task", "segment", "labels", "off\non", NULL}, "on");
    check_task(six_channels,
               (const char *[]){"task", "segment", "labels", "a\nb\nc\nd\ne\nf", NULL}, "c");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classifying_survives_every_failed_allocation),
        cmocka_unit_test(detecting_survives_every_failed_allocation),
        cmocka_unit_test(maps_survive_every_failed_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
