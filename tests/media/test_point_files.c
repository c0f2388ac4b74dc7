// Point files from memory: promises that are not kept, damage, and allocations that fail.
#include <stdio.h>
#include <stdlib.h>
#include <tenon/media.h>
#include <unistd.h>

#include "base/memory.h"
#include "support/check.h"

typedef struct file {
    const char *bytes;
    size_t size;
} file;

#define FILE_OF(text)                                                                              \
    { text, sizeof(text) - 1 }
#define PLY(form, count)                                                                           \
    "ply\nformat " form " 1.0\nelement vertex " count "\nproperty uchar x\nproperty uchar y\n"     \
    "property uchar z\n"
#define FACES "element face 1\nproperty list char uchar corners\n"
#define PCD(form, count) "FIELDS x y z\nSIZE 1 1 1\nTYPE U U U\nPOINTS " count "\nDATA " form "\n"
#define NPY(length, type, shape)                                                                   \
    "\x93NUMPY\1\0" length "\0{'descr': " type ", 'fortran_order': False, 'shape': " shape "}"

// Each holds the one point (1, 2, 3).
static const file samples[] = {
    FILE_OF(PLY("ascii", "1") FACES "end_header\n1 2 3\n2 0 0\n"),
    FILE_OF(PLY("binary_big_endian", "1") FACES "end_header\n\1\2\3\2\0\0"),
    FILE_OF(PCD("ascii", "1") "1 2 3\n"),
    FILE_OF(PCD("binary", "1") "\1\2\3"),
    FILE_OF(PCD("binary_compressed", "1") "\4\0\0\0\3\0\0\0\2\1\2\3"),
    FILE_OF(NPY("\x39", "'|u1'", "(1, 3)") "\1\2\3"),
    FILE_OF(NPY("\x48", "[('xyz', '|u1', (3,))]", "(1,)") "\1\2\3"),
};

static const char calibration_text[] = "P2: 700 0 600 0 0 700 170 0 0 0 1 0\n"
                                       "R0_rect: 1 0 0 0 1 0 0 0 1\n"
                                       "Tr_velo_to_cam: 0 -1 0 0 0 0 -1 0 1 0 0 0\n";
static const char label_text[] =
    "Bus 0.00 1 0.50 1.00 2.00 3.00 4.00 2.00 3.00 9.00 1.00 1.50 20.00 0.25 0.7500\n"
    "DontCare -1 -1 -10 1.00 2.00 3.00 4.00 -1 -1 -1 -1000 -1000 -1000 -10\n";

static tenon_status read_sample(void *context) {
    const file *sample = context;
    tenon_cloud *cloud;
    TN_TRY(tenon_cloud_decode(sample->bytes, sample->size, NULL, &cloud));
    assert_int_equal(tenon_tensor_count(tenon_cloud_points(cloud)), 3);
    assert_memory_equal(tenon_tensor_data(tenon_cloud_points(cloud)), ((float[]){1, 2, 3}), 12);
    tenon_cloud_free(cloud);
    return TENON_OK;
}

static void reading_survives_failed_allocations(void **state) {
    (void)state;
    for (size_t i = 0; i < TN_COUNT_OF(samples); i++) {
        assert_ok(read_sample((void *)&samples[i]));
        check_every_allocation_failure(read_sample, (void *)&samples[i]);
    }
}

// Under this limit, making room for the points first would be another error.
static void promises_are_checked_before_room_is_made(void **state) {
    (void)state;
    static const file boasts[] = {
        FILE_OF(PLY("ascii", "9000000") "end_header\n1 2 3\n"),
        FILE_OF(PLY("binary_little_endian", "9000000") "end_header\n\1\2\3"),
        FILE_OF(PLY("binary_little_endian", "6148914691236517206") "end_header\n\1\2\3"),
        FILE_OF(PCD("ascii", "99999999999999999999999") "1 2 3\n"),
        FILE_OF(PCD("binary", "9000000") "\1\2\3"),
        FILE_OF(PCD("binary_compressed", "16777216") "\4\0\0\0\0\0\0\3\2\1\2\3"),
        FILE_OF(PCD("binary_compressed", "16777216") "\0\0\0\1\0\0\0\3\2\1\2\3"),
        FILE_OF(PCD("binary_compressed", "1") "\4\0\0\0\xff\xff\xff\xff\2\1\2\3"),
        FILE_OF(NPY("\x3f", "'|u1'", "(9000000, 3)") "\1\2\3"),
        FILE_OF(NPY("\x4e", "[('xyz', '|u1', (3,))]", "(9000000,)") "\1\2\3"),
    };
    uint64_t bound = tenon_limit_get(TENON_LIMIT_TENSOR_BYTES);
    assert_ok(tenon_limit_set(TENON_LIMIT_TENSOR_BYTES, 1000));
    for (size_t i = 0; i < TN_COUNT_OF(boasts); i++) {
        tenon_cloud *cloud;
        assert_fails(tenon_cloud_decode(boasts[i].bytes, boasts[i].size, NULL, &cloud),
                     TENON_ERROR_FORMAT, i == 8 ? "its shape needs" : "its header is wrong");
    }
    assert_ok(tenon_limit_set(TENON_LIMIT_TENSOR_BYTES, bound));
}

static void points_have_a_limit(void **state) {
    (void)state;
    uint64_t bound = tenon_limit_get(TENON_LIMIT_POINTS);
    assert_ok(tenon_limit_set(TENON_LIMIT_POINTS, 0));
    for (size_t i = 0; i < TN_COUNT_OF(samples); i++)
        assert_fails(read_sample((void *)&samples[i]), TENON_ERROR_LIMIT, "1 points is over");
    assert_ok(tenon_limit_set(TENON_LIMIT_POINTS, bound));
}

// A copy of just its size, so that a sanitizer sees any read past its end.
static file damaged(file whole, uint64_t *seed) {
    static const char likely[] = "0123456789 \n\r-.,#_'()[]\xff";
    size_t size = random_below(seed, 4) ? whole.size : 1 + random_below(seed, (uint32_t)whole.size);
    char *bytes = memcpy(malloc(size), whole.bytes, size);
    for (uint32_t changes = 1 + random_below(seed, 2); changes > 0; changes--)
        bytes[random_below(seed, (uint32_t)size)] = likely[random_below(seed, sizeof likely)];
    return (file){bytes, size};
}

static void damaged_clouds_give_no_more_than_they_hold(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (size_t i = 0; i < 20000; i++) {
        file bad = damaged(samples[i % TN_COUNT_OF(samples)], &seed);
        tenon_cloud *cloud;
        if (tenon_cloud_decode(bad.bytes, bad.size, NULL, &cloud) == TENON_OK)
            assert_in_range(tenon_tensor_count(tenon_cloud_points(cloud)), 0, 6);
        tenon_cloud_free(cloud);
        free((void *)bad.bytes);
    }
    assert_int_equal(tenon_memory_in_use(), 0);
}

typedef struct products {
    tenon_calibration *calibration;
    tenon_result *result;
    tenon_cloud *cloud;
    tenon_image *picture;
    char *lines, *json;
} products;

static tenon_status round_trip(file calibration, file labels, products *made) {
    TN_TRY(tenon_calibration_parse(calibration.bytes, calibration.size, &made->calibration));
    TN_TRY(tenon_kitti_parse(labels.bytes, labels.size, made->calibration, &made->result));
    return tenon_kitti_format(made->result, made->calibration, NULL, &made->lines);
}

static void free_products(products *made) {
    tenon_calibration_free(made->calibration);
    tenon_result_free(made->result);
    tenon_cloud_free(made->cloud);
    tenon_image_free(made->picture);
    tn_free(made->lines);
    tn_free(made->json);
}

static void damaged_labels_are_refused_or_written_back(void **state) {
    (void)state;
    uint64_t seed = 2;
    for (size_t i = 0; i < 6000; i++) {
        file texts[] = {FILE_OF(calibration_text), FILE_OF(label_text)};
        texts[i % 2] = damaged(texts[i % 2], &seed);
        products made = {0};
        if (round_trip(texts[0], texts[1], &made) != TENON_OK)
            assert_null(made.result);
        free_products(&made);
        free((void *)texts[i % 2].bytes);
    }
    assert_int_equal(tenon_memory_in_use(), 0);
}

static tenon_status produce(const char *path, products *made) {
    TN_TRY(round_trip((file)FILE_OF(calibration_text), (file)FILE_OF(label_text), made));
    assert_string_equal(made->lines, label_text);
    TN_TRY(tenon_result_to_json(made->result, NULL, &made->json));
    tenon_cloud_load_options load;
    tenon_cloud_load_options_init(&load, sizeof load);
    load.fields = "z,y,x";
    static const _Alignas(float) char unaligned[13] = {0};
    TN_TRY(tenon_cloud_decode(unaligned + 1, 12, &load, &made->cloud));
    TN_TRY(tenon_cloud_save(made->cloud, NULL, path));
    tenon_cloud_draw_options draw;
    tenon_cloud_draw_options_init(&draw, sizeof draw);
    draw.pixels = 64;
    return tenon_cloud_draw(made->cloud, made->result, &draw, &made->picture);
}

static tenon_status produce_and_free(void *path) {
    products made = {0};
    tenon_status status = produce(path, &made);
    free_products(&made);
    return status;
}

static void writing_survives_failed_allocations(void **state) {
    (void)state;
    char path[] = "/tmp/tenon-points-XXXXXX.ply";
    assert_int_equal(close(mkstemps(path, 4)), 0);
    assert_ok(produce_and_free(path));
    check_every_allocation_failure(produce_and_free, path);
    assert_int_equal(unlink(path), 0);
}

static void a_result_needs_boxes_of_the_right_form(void **state) {
    (void)state;
    tenon_instances *instances;
    tenon_tensor *values;
    tenon_result *result;
    assert_ok(tenon_instances_create(0, 0, &instances));
    assert_fails(tenon_result_from_boxes3d(instances, NULL, 0, &result), TENON_ERROR_ARGUMENT,
                 "boxes3d");
    assert_ok(tenon_tensor_create(TENON_FLOAT32, 2, (int64_t[]){0, 6}, &values));
    assert_ok(tenon_instances_declare(instances, "boxes3d", TENON_FLOAT32, 1, (int64_t[]){6}));
    assert_ok(tenon_instances_set(instances, "boxes3d", values));
    assert_fails(tenon_result_from_boxes3d(instances, NULL, 0, &result), TENON_ERROR_ARGUMENT,
                 "must be float32 [0,7], but is float32 [0,6]");
    tenon_tensor_free(values);
    tenon_instances_free(instances);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reading_survives_failed_allocations),
        cmocka_unit_test(promises_are_checked_before_room_is_made),
        cmocka_unit_test(points_have_a_limit),
        cmocka_unit_test(damaged_clouds_give_no_more_than_they_hold),
        cmocka_unit_test(damaged_labels_are_refused_or_written_back),
        cmocka_unit_test(writing_survives_failed_allocations),
        cmocka_unit_test(a_result_needs_boxes_of_the_right_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
