// Results that are made from their parts. tests/python/test_pickle.py has those of each task.
#include <tenon/result_parts.h>

#include "support/check.h"

static tenon_status make_matte(void *parts) {
    tenon_result *result;
    tenon_status status = tenon_result_from_parts(parts, &result);
    if (status != TENON_OK) {
        assert_null(result);
        return status;
    }
    assert_true(((const float *)tenon_tensor_data(tenon_result_matte(result)))[1] == 0.5f);
    assert_int_equal(tenon_result_label_count(result), 2);
    assert_string_equal(tenon_result_label(result, 1), "b");
    tenon_result_free(result);
    return TENON_OK;
}

static void a_result_is_made_whole_or_not_at_all(void **state) {
    (void)state;
    float levels[] = {0, 0.5f};
    tenon_tensor *map;
    tenon_instances *instances;
    assert_int_equal(
        tenon_tensor_wrap(TENON_FLOAT32, 2, (int64_t[]){1, 2}, levels, TENON_HOST, &map), TENON_OK);
    assert_int_equal(tenon_instances_create(2, 1, &instances), TENON_OK);
    tenon_result_parts parts;
    tenon_result_parts_init(&parts, sizeof parts);
    assert_int_equal(make_matte(&parts), TENON_ERROR_ARGUMENT);
    parts.task = TENON_TASK_MATTE;
    assert_int_equal(make_matte(&parts), TENON_ERROR_ARGUMENT);
    parts.instances = instances;
    parts.map = map;
    parts.labels = "a\nb";
    check_every_allocation_failure(make_matte, &parts);
    tenon_instances_free(instances);
    tenon_tensor_free(map);
}

static tenon_result *matte_of_one_pixel(float level) {
    tenon_tensor *map;
    tenon_instances *instances;
    tenon_result *result;
    assert_ok(tenon_tensor_wrap(TENON_FLOAT32, 2, (int64_t[]){1, 1}, &level, TENON_HOST, &map));
    assert_ok(tenon_instances_create(1, 1, &instances));
    tenon_result_parts parts = {sizeof parts, TENON_TASK_MATTE, instances, map};
    assert_ok(tenon_result_from_parts(&parts, &result));
    tenon_instances_free(instances);
    tenon_tensor_free(map);
    return result;
}

static float level_of(const tenon_result *result) {
    return *(const float *)tenon_tensor_data(tenon_result_matte(result));
}

static tenon_status smooth_a_copy(void *context) {
    tenon_result **results = context, *copy;
    tenon_status status =
        tenon_result_with_instances(results[0], tenon_result_instances(results[0]), &copy);
    if (status != TENON_OK)
        return status;
    assert_ok(tenon_result_smooth(copy, results[1], 0.5));
    assert_true(level_of(copy) < 0.5f);
    assert_true(level_of(results[0]) == 0.5f);
    tenon_result_free(copy);
    return TENON_OK;
}

static void smoothing_a_copy_leaves_the_original(void **state) {
    (void)state;
    tenon_result *results[] = {matte_of_one_pixel(0.5f), matte_of_one_pixel(0.4f)};
    check_every_allocation_failure(smooth_a_copy, results);
    tenon_result_free(results[0]);
    tenon_result_free(results[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_result_is_made_whole_or_not_at_all),
        cmocka_unit_test(smoothing_a_copy_leaves_the_original),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
