#include <stdio.h>
#include <string.h>

#include "support/check.h"

static int16_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

static tenon_status create(int64_t rows, int64_t columns, const char *const *fields,
                           tenon_cloud **cloud) {
    tenon_tensor *points;
    tenon_status status =
        tenon_tensor_wrap(TENON_INT16, 2, (int64_t[]){rows, columns}, numbers, TENON_HOST, &points);
    *cloud = NULL;
    if (status == TENON_OK)
        status = tenon_cloud_create(points, fields, cloud);
    tenon_tensor_free(points);
    return status;
}

static void assert_fields(const tenon_cloud *cloud, const char *wanted) {
    char names[100] = "";
    for (size_t i = 0; tenon_cloud_field(cloud, i); i++)
        snprintf(names + strlen(names), 20, i ? " %s" : "%s", tenon_cloud_field(cloud, i));
    assert_string_equal(names, wanted);
}

static void columns_without_names_get_the_usual_ones(void **state) {
    (void)state;
    const char *wanted[] = {
        "x y z",       "x y z intensity",       "x y z intensity field4",
        "x y z r g b", "x y z intensity r g b", "x y z field3 field4 field5 field6 field7"};
    for (int i = 0; i < 6; i++) {
        tenon_cloud *cloud;
        assert_ok(create(i % 3, 3 + i, NULL, &cloud));
        assert_fields(cloud, wanted[i]);
        tenon_cloud_free(cloud);
    }
}

static const char *const shuffled[] = {"time", "z", "intensity", "x", "ring", "y"};

static void known_columns_come_first(void **state) {
    (void)state;
    tenon_cloud *cloud;
    assert_ok(create(2, 6, shuffled, &cloud));
    assert_fields(cloud, "x y z intensity time ring");
    const float wanted[] = {3, 5, 1, 2, 0, 4, 9, 11, 7, 8, 6, 10};
    assert_memory_equal(tenon_tensor_data(tenon_cloud_points(cloud)), wanted, sizeof wanted);
    assert_int_equal(tenon_cloud_find_field(cloud, "ring"), 5);
    assert_int_equal(tenon_cloud_find_field(cloud, "r"), -1);
    tenon_cloud_free(cloud);
}

static void misuse_is_named(void **state) {
    (void)state;
    tenon_cloud *cloud;
    assert_fails(create(2, 2, NULL, &cloud), TENON_ERROR_ARGUMENT, "not [2,2]");
    assert_fails(create(0, 5000, NULL, &cloud), TENON_ERROR_ARGUMENT, "a row for each point");
    assert_fails(create(2, 4, shuffled, &cloud), TENON_ERROR_ARGUMENT,
                 "no field 'y', only 'time', 'z', 'intensity', 'x'");
    assert_fails(create(2, 4, (const char *[]){"x", "y", "z", "y"}, &cloud), TENON_ERROR_ARGUMENT,
                 "two fields of the points are named 'y'");
    assert_fails(create(2, 4, (const char *[]){"x", "y", "z", NULL}, &cloud), TENON_ERROR_ARGUMENT,
                 "column 3 of the points has no name");
    uint64_t bound = tenon_limit_get(TENON_LIMIT_POINTS);
    assert_ok(tenon_limit_set(TENON_LIMIT_POINTS, 2));
    assert_fails(create(3, 3, NULL, &cloud), TENON_ERROR_LIMIT, "3 points is over the limit of 2");
    assert_ok(tenon_limit_set(TENON_LIMIT_POINTS, bound));
    assert_int_equal(tenon_memory_in_use(), 0);
}

static tenon_status create_both_ways(void *context) {
    (void)context;
    tenon_cloud *cloud;
    tenon_status status = create(2, 6, shuffled, &cloud);
    tenon_cloud_free(cloud);
    if (status != TENON_OK)
        return status;
    status = create(2, 8, NULL, &cloud);
    tenon_cloud_free(cloud);
    return status;
}

static void creating_survives_failed_allocations(void **state) {
    (void)state;
    check_every_allocation_failure(create_both_ways, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_without_names_get_the_usual_ones),
        cmocka_unit_test(known_columns_come_first),
        cmocka_unit_test(misuse_is_named),
        cmocka_unit_test(creating_survives_failed_allocations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
