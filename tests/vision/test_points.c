// What only C can ask of point geometry. test_points.py compares its results with brute force.
#include "support/check.h"

static tenon_tensor *random_points(int64_t count) {
    tenon_tensor *points;
    assert_ok(tenon_tensor_create(TENON_FLOAT32, 2, (int64_t[]){count, 4}, &points));
    float *values = tenon_tensor_mutable_data(points);
    uint64_t seed = 1;
    for (int64_t i = 0; i < 4 * count; i++)
        values[i] = random_signed(&seed);
    return points;
}

static tenon_status use_everything(void *context) {
    tenon_tensor *made[7] = {0};
    tenon_point_tree *tree = NULL;
    tenon_status status = tenon_points_subsample(context, 0.25, NULL, &made[0], &made[1]);
    if (status == TENON_OK)
        status = tenon_point_tree_create(context, NULL, &tree);
    if (status == TENON_OK)
        status = tenon_point_tree_nearest(tree, made[0], 3, NULL, &made[2], &made[3]);
    if (status == TENON_OK)
        status = tenon_point_tree_within(tree, made[0], 0.2, 0, NULL, &made[4], &made[5], &made[6]);
    tenon_point_tree_free(tree);
    for (int i = 0; i < 7; i++)
        tenon_tensor_free(made[i]);
    return status;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    tenon_tensor *points = random_points(9000); // Enough for the queries to be reordered.
    check_every_allocation_failure(use_everything, points);
    tenon_tensor_free(points);
}

static void optional_results_may_be_left_out(void **state) {
    (void)state;
    tenon_tensor *points = random_points(500), *means, *nearest, *offsets, *within;
    tenon_point_tree *tree;
    assert_ok(tenon_points_subsample(points, 1, NULL, &means, NULL));
    assert_int_equal(tenon_tensor_dims(means)[0], 8);
    assert_ok(tenon_point_tree_create(points, NULL, &tree));
    assert_ok(tenon_point_tree_nearest(tree, points, 300, NULL, &nearest, NULL));
    assert_ok(tenon_point_tree_within(tree, points, 0, 0, NULL, &offsets, &within, NULL));
    for (int64_t i = 0; i < 500; i++) {
        assert_int_equal(((const int64_t *)tenon_tensor_data(nearest))[300 * i], i);
        assert_int_equal(((const int64_t *)tenon_tensor_data(within))[i], i);
    }
    tenon_point_tree_free(tree);
    tenon_tensor *all[] = {points, means, nearest, offsets, within};
    for (int i = 0; i < 5; i++)
        tenon_tensor_free(all[i]);
}

static void a_cancelled_call_gives_nothing(void **state) {
    (void)state;
    tenon_tensor *points = random_points(50), *first, *second;
    tenon_point_tree *tree, *other;
    tenon_cancel *cancel;
    assert_ok(tenon_cancel_create(&cancel));
    tenon_points_options options;
    tenon_points_options_init(&options, sizeof options);
    options.cancel = cancel;
    assert_ok(tenon_point_tree_create(points, &options, &tree));
    tenon_cancel_request(cancel);
    assert_fails(tenon_point_tree_create(points, &options, &other), TENON_ERROR_CANCELLED, "");
    assert_fails(tenon_points_subsample(points, 1, &options, &first, &second),
                 TENON_ERROR_CANCELLED, "");
    assert_true(!other && !first && !second);
    assert_fails(tenon_point_tree_nearest(tree, points, 1, &options, &first, &second),
                 TENON_ERROR_CANCELLED, "");
    assert_true(!first && !second);
    tenon_point_tree_free(tree);
    tenon_cancel_free(cancel);
    tenon_tensor_free(points);
}

static void only_float32_on_the_host_is_taken(void **state) {
    (void)state;
    double values[3] = {0};
    tenon_tensor *points;
    tenon_point_tree *tree;
    assert_ok(tenon_tensor_wrap(TENON_FLOAT64, 2, (int64_t[]){1, 3}, values, TENON_HOST, &points));
    assert_fails(tenon_point_tree_create(points, NULL, &tree), TENON_ERROR_ARGUMENT, "float64");
    tenon_tensor_free(points);
    assert_ok(tenon_tensor_wrap(TENON_FLOAT32, 2, (int64_t[]){1, 3}, values, TENON_CUDA, &points));
    assert_fails(tenon_point_tree_create(points, NULL, &tree), TENON_ERROR_ARGUMENT, "device");
    tenon_tensor_free(points);
}

static void the_limit_on_points_holds_for_arrays(void **state) {
    (void)state;
    tenon_tensor *points = random_points(5), *means;
    tenon_point_tree *tree;
    tenon_pillars *pillars;
    uint64_t before = tenon_limit_get(TENON_LIMIT_POINTS);
    assert_ok(tenon_limit_set(TENON_LIMIT_POINTS, 4));
    assert_fails(tenon_point_tree_create(points, NULL, &tree), TENON_ERROR_LIMIT, "5 points");
    assert_fails(tenon_points_subsample(points, 1, NULL, &means, NULL), TENON_ERROR_LIMIT,
                 "5 points");
    assert_fails(tenon_pillars_create(points, NULL, &pillars), TENON_ERROR_LIMIT, "5 points");
    assert_ok(tenon_limit_set(TENON_LIMIT_POINTS, before));
    tenon_tensor_free(points);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(optional_results_may_be_left_out),
        cmocka_unit_test(a_cancelled_call_gives_nothing),
        cmocka_unit_test(only_float32_on_the_host_is_taken),
        cmocka_unit_test(the_limit_on_points_holds_for_arrays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
