#include "recipe/stored.h"
#include "support/check.h"

// An Ultralytics detector for 8x8 images: a Reshape into [1,6,32].
static tenon_model *make_detector(void) {
    tenon_model *model;
    tenon_value *image, *shape;
    tenon_tensor *dims;
    tenon_node *node;
    assert_ok(tenon_model_create(13, &model));
    tenon_graph *graph = tenon_model_graph(model);
    assert_ok(tenon_graph_add_input(graph, "images", &image));
    assert_ok(tenon_value_set_type(image, TENON_FLOAT32, 4, (int64_t[]){1, 3, 8, 8}, NULL));
    assert_ok(tenon_tensor_wrap(TENON_INT64, 1, (int64_t[]){3}, (int64_t[]){1, 6, 32}, TENON_HOST,
                                &dims));
    assert_ok(tenon_graph_add_constant(graph, "shape", dims, &shape));
    tenon_tensor_free(dims);
    assert_ok(
        tenon_graph_add_node(graph, "Reshape", "", (tenon_value *[]){image, shape}, 2, 1, &node));
    assert_ok(tenon_graph_add_output(graph, tenon_node_output(node, 0)));
    assert_ok(tenon_model_set_metadata(model, "task", "detect"));
    assert_ok(tenon_model_set_metadata(model, "imgsz", "[8, 8]"));
    assert_ok(tenon_model_set_metadata(model, "names", "{0: 'cat', 1: 'dog'}"));
    return model;
}

typedef struct file {
    void *bytes;
    size_t size;
} file;

// From bytes, because a model keeps the names of axes that its copies add.
static tenon_status bake_attach_and_remove(void *context) {
    const file *saved = context;
    tenon_nms_options nms;
    tenon_nms_options_init(&nms, sizeof nms);
    nms.form = "tensorrt";
    tenon_pack_options pack = {sizeof pack, .bake = true};
    tenon_edit_options unverified = {sizeof unverified};
    tenon_model *model = NULL, *baked = NULL, *attached = NULL, *removed = NULL;
    tenon_status status = tenon_model_parse(saved->bytes, saved->size, NULL, &model);
    if (status == TENON_OK)
        status = tenon_model_pack(model, NULL, &pack, &unverified, &baked, NULL);
    if (status == TENON_OK)
        status = tenon_model_attach_nms(baked, &nms, NULL, &attached, NULL);
    if (status == TENON_OK)
        status = tenon_model_remove_nms(attached, NULL, &removed, NULL);
    if (status == TENON_OK) {
        assert_string_equal(tenon_model_metadata(attached, "tenon.head"), "nms");
        assert_string_equal(tenon_model_metadata(removed, "tenon.head"), "yolov8");
        assert_string_equal(tenon_model_metadata(removed, "tenon.labels"), "0,cat\n1,dog\n");
    }
    tenon_model_free(removed);
    tenon_model_free(attached);
    tenon_model_free(baked);
    tenon_model_free(model);
    return status;
}

static void packing_survives_failed_allocations(void **state) {
    (void)state;
    tenon_model *model = make_detector();
    file saved;
    assert_ok(tenon_model_serialize(model, &saved.bytes, &saved.size));
    check_every_allocation_failure(bake_attach_and_remove, &saved);
    tenon_memory_free(saved.bytes);
    tenon_model_free(model);
}

static void verifying_leaves_nothing_behind(void **state) {
    (void)state;
    tenon_model *model = make_detector(), *baked;
    tenon_edit_report *report;
    tenon_pack_options pack = {sizeof pack, .bake = true};
    assert_ok(tenon_model_pack(model, NULL, &pack, NULL, &baked, &report));
    assert_true(tenon_edit_report_verified(report));
    tenon_edit_report_free(report);
    tenon_model_free(baked);
    tenon_model_free(model);
    assert_int_equal(tenon_memory_in_use(), 0);
}

static void a_recipe_is_read_from_plain_text(void **state) {
    (void)state;
    const tn_entry metadata[] = {
        {"tenon.format", "1"}, {"tenon.task", "classify"}, {"tenon.max", "3"}, {NULL, NULL}};
    const tn_entry twice[] = {
        {"tenon.format", "1"}, {"tenon.max", "3"}, {"tenon.max", "4"}, {NULL, NULL}};
    tenon_recipe *recipe;
    tn_settings settings;
    assert_ok(tn_recipe_overlay(NULL, metadata, NULL, &recipe));
    assert_ok(tn_recipe_parse(recipe, &settings));
    tenon_recipe_free(recipe);
    assert_true(settings.task == TENON_TASK_CLASSIFY && settings.max == 3);
    assert_fails(tn_recipe_overlay(NULL, twice, NULL, &recipe), TENON_ERROR_FORMAT,
                 "'tenon.max' comes twice");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packing_survives_failed_allocations),
        cmocka_unit_test(verifying_leaves_nothing_behind),
        cmocka_unit_test(a_recipe_is_read_from_plain_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
