// Errors, memory, containers, 16-bit floats and files.
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/half.h"
#include "base/map.h"
#include "base/system.h"
#include "base/text.h"
#include "support/check.h"

static void messages_gather_context(void **state) {
    (void)state;
    tenon_error_set("%d is odd", 3);
    tenon_error_prefix("node '%s'", "a");
    tenon_error_advise("use %d", 4);
    tenon_error_set("[%s]", tenon_error_message());
    assert_string_equal(tenon_error_message(), "[node 'a': 3 is odd; use 4]");
    tenon_error_prefix("%9000s", "long");
    assert_in_range(strlen(tenon_error_message()), 1000, 8999);
}

static void sizes_that_overflow_are_refused(void **state) {
    (void)state;
    tn_arena arena = {0};
    assert_null(tn_new_raw(int64_t, SIZE_MAX / 4));
    assert_null(tn_arena_new(&arena, int64_t, SIZE_MAX / 4));
    assert_int_equal(tn_floor_div(-7, 2), -4);
    assert_int_equal(tn_ceil_div(-7, 2), -3);
}

static tenon_status fill_containers_in(tn_arena *arena) {
    tn_map map = {0};
    TN_ARRAY(char *) keys = {0};
    for (int i = 0; i < 2000; i++) {
        char *key = tn_arena_format(arena, "key %d", i);
        TN_TRY_ALLOC(key);
        TN_TRY(tn_array_push(arena, &keys, key));
        TN_TRY(tn_map_set(arena, &map, key, key));
        if (i % 3 == 2)
            TN_TRY(tn_map_set(arena, &map, keys.items[i - 1], NULL));
    }
    for (int i = 0; i < 1998; i++)
        assert_ptr_equal(tn_map_get(&map, keys.items[i]), i % 3 == 1 ? NULL : keys.items[i]);
    return TENON_OK;
}

static void a_map_does_not_keep_the_key_of_a_removal(void **state) {
    (void)state;
    tn_arena arena = {0};
    tn_map map = {0};
    char passing[] = "key";
    assert_ok(tn_map_set(&arena, &map, "key", &map));
    assert_ok(tn_map_set(NULL, &map, passing, NULL));
    passing[0] = '\0';
    assert_ok(tn_map_set(&arena, &map, "key", &map));
    assert_int_equal(map.count, 1); // It found its old entry.
    tn_arena_free(&arena);
}

static tenon_status fill_containers(void *context) {
    (void)context;
    tn_arena arena = {0};
    tenon_status status = fill_containers_in(&arena);
    tn_arena_free(&arena);
    return status;
}

static void containers_keep_their_items_or_fail_cleanly(void **state) {
    check_every_allocation_failure(fill_containers, state);
}

// Every half has the value that its definition gives, and a number between two goes to the nearer.
static void halves_round_to_nearest_even(void **state) {
    (void)state;
    for (uint16_t half = 0; half < 0x7c00; half++) {
        int exponent = half >> 10, fraction = half & 1023;
        float unit = ldexpf(1, (exponent ? exponent : 1) - 25);
        float value = unit * (float)(fraction + (exponent ? 1024 : 0)), middle = value + unit / 2;
        assert_true(tn_half_to_float(half) == value && tn_half_to_float(half | 0x8000) == -value);
        assert_int_equal(tn_half_from_float(-nextafterf(middle, 0)), half | 0x8000);
        assert_int_equal(tn_half_from_float(middle), half + half % 2);
        assert_int_equal(tn_half_from_float(nextafterf(middle, INFINITY)), half + 1);
    }
    assert_true(isinf(tn_half_to_float(tn_half_from_float(1e9f))));
    assert_true(isnan(tn_half_to_float(tn_half_from_float(NAN))));
    assert_true(isnan(tn_bfloat_to_float(tn_bfloat_from_float(tn_float_from_bits(0x7f800001)))));
    assert_true(tn_bfloat_to_float(tn_bfloat_from_float(257)) == 256);
    assert_true(tn_bfloat_to_float(tn_bfloat_from_float(259)) == 260);
}

static tn_phrase path_in(const char *folder, const char *name) {
    tn_phrase path = {""};
    tn_phrase_append(&path, "%s/%s", folder, name);
    return path;
}

static void write_text(const char *folder, const char *name, const char *text) {
    assert_ok(tn_file_replace(path_in(folder, name).text, text, strlen(text)));
}

static void assert_holds(const char *path, const char *text) {
    tn_blob *blob;
    assert_ok(tn_blob_open(path, &blob));
    assert_int_equal(blob->size, strlen(text));
    assert_memory_equal(blob->data, text, blob->size);
    tn_blob_release(blob);
}

static void a_failed_write_loses_nothing(void **state) {
    (void)state;
    char folder[] = "/tmp/tenon-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    tn_phrase path = path_in(folder, "file"), link = path_in(folder, "link");
    write_text(folder, "file", "old");
    tn_new_file file;
    assert_ok(tn_new_file_begin(&file, path.text));
    assert_ok(tn_new_file_write(&file, "new", 3));
    assert_int_equal(tn_new_file_end(&file, TENON_ERROR_CANCELLED), TENON_ERROR_CANCELLED);
    assert_holds(path.text, "old");
    assert_int_equal(symlink("file", link.text), 0);
    write_text(folder, "link", "through the link");
    assert_holds(path.text, "through the link");
    assert_fails(tn_file_replace("/dev/full", "x", 1), TENON_ERROR_IO, "No space left");
    // The folder can go only if no temporary file was left in it.
    assert_int_equal(unlink(link.text) | unlink(path.text) | rmdir(folder), 0);
}

static int cpus_for(const char *root, const char *list) {
    write_text(root, "list", list);
    return tn_cgroup_cpus(path_in(root, "list").text, root);
}

static void the_tightest_cgroup_quota_counts(void **state) {
    (void)state;
    static const char *const files[][2] = {
        {"pod/job/cpu.max", "max 100000\n"},         {"pod/cpu.max", "250000 100000\n"},
        {"cpu/pod/job/cpu.cfs_quota_us", "50000\n"}, {"cpu/pod/job/cpu.cfs_period_us", "100000\n"},
        {"cpu/pod/cpu.cfs_quota_us", "-1\n"},        {"cpu/pod/cpu.cfs_period_us", "100000\n"},
        {"cpu/cpu.cfs_quota_us", "200000\n"},        {"cpu/cpu.cfs_period_us", "50000\n"},
    };
    char root[] = "/tmp/tenon-test-XXXXXX";
    assert_non_null(mkdtemp(root));
    assert_ok(tn_make_folder(path_in(root, "pod/job").text));
    assert_ok(tn_make_folder(path_in(root, "cpu/pod/job").text));
    for (size_t i = 0; i < TN_COUNT_OF(files); i++)
        write_text(root, files[i][0], files[i][1]);
    assert_int_equal(cpus_for(root, "0::/\n"), INT_MAX);
    assert_int_equal(cpus_for(root, "0::/pod/job\n"), 3);
    assert_int_equal(cpus_for(root, "3:cpu,cpuacct:/pod/job\n0::/\n"), 1);
    assert_int_equal(cpus_for(root, "4:cpuset:/pod/job\n3:cpuacct,cpu:/pod\n"), 4);
    assert_int_equal(cpus_for(root, "3:cpu:/docker/not-mounted\n"), 4);
    assert_int_equal(cpus_for(root, "2:memory:/cpu:/pod/job\nnonsense\n"), INT_MAX);
    for (size_t i = 0; i < TN_COUNT_OF(files); i++)
        assert_int_equal(remove(path_in(root, files[i][0]).text), 0);
    const char *rest[] = {"list", "pod/job", "pod", "cpu/pod/job", "cpu/pod", "cpu", ""};
    for (size_t i = 0; i < TN_COUNT_OF(rest); i++)
        assert_int_equal(remove(path_in(root, rest[i]).text), 0);
}

static void the_environment_can_lower_the_instruction_set(void **state) {
    (void)state;
    tn_isa isa;
    setenv("TENON_ISA", "generic", 1);
    assert_string_equal(tenon_cpu_isa(), "generic");
    setenv("TENON_ISA", "avx3", 1);
    assert_fails(tn_isa_choose(&isa), TENON_ERROR_ARGUMENT, "TENON_ISA is 'avx3'");
    unsetenv("TENON_ISA");
}

#ifndef __SANITIZE_ADDRESS__ // It turns spares off.
static void spares_are_reused_bounded_and_let_go(void **state) {
    (void)state;
    tn_spares spares = {0};
    size_t before = tenon_memory_in_use();
    assert_null(tn_use_spares(&spares));
    tn_free(tenon_memory_allocate(100));
    tn_free(tenon_memory_allocate(200));
    tn_trim_spares(&spares);
    size_t allocations = tenon_memory_allocation_count();
    tn_free(tenon_memory_allocate(200));
    assert_int_equal(tenon_memory_allocation_count(), allocations);
    tn_trim_spares(&spares);
    assert_int_equal(tenon_memory_in_use(), before + 200);
    for (size_t i = 0; i < 2 * TN_MOST_SPARES; i++)
        tn_free(tenon_memory_allocate(i));
    assert_int_equal(spares.count, TN_MOST_SPARES);
    for (size_t mebibytes = 1; mebibytes <= 40; mebibytes++) {
        tn_free(tenon_memory_allocate(mebibytes << 20));
        assert_in_range(tenon_memory_in_use() - before, 1, 32 << 20);
    }
    assert_ptr_equal(tn_use_spares(NULL), &spares);
    tn_trim_spares(&spares);
    tn_trim_spares(&spares);
    assert_int_equal(tenon_memory_in_use(), before);
}
#endif

static void a_file_that_only_a_descriptor_holds_is_written_in_place(void **state) {
    (void)state;
    FILE *held = tmpfile();
    assert_non_null(held);
    tn_phrase path = {""};
    tn_phrase_append(&path, "/proc/self/fd/%d", fileno(held));
    assert_int_equal(tn_file_replace(path.text, "new", 3), TENON_OK);
    char text[8] = "";
    assert_int_equal(fread(text, 1, sizeof text - 1, held), 3);
    assert_string_equal(text, "new");
    fclose(held);
}

static void what_a_run_frees_is_there_for_the_other_runs_of_its_session(void **state) {
    (void)state;
    enum { BLOCKS = 64, SIZE = 256 << 10 };
    tn_budget session = {0}, run = {.session = &session};
    void *blocks[BLOCKS];
    tn_use_budget(&run);
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = tenon_memory_allocate(SIZE);
    size_t held = session.bytes;
    for (int i = 0; i < BLOCKS; i++)
        tn_free(blocks[i]);
    size_t left = session.bytes;
    tn_use_budget(NULL);
    assert_int_equal(held, BLOCKS * SIZE);
    assert_in_range(left, 0, 1 << 20);
    assert_int_equal(session.bytes, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_gather_context),
        cmocka_unit_test(sizes_that_overflow_are_refused),
        cmocka_unit_test(a_map_does_not_keep_the_key_of_a_removal),
        cmocka_unit_test(containers_keep_their_items_or_fail_cleanly),
        cmocka_unit_test(halves_round_to_nearest_even),
        cmocka_unit_test(a_failed_write_loses_nothing),
        cmocka_unit_test(a_file_that_only_a_descriptor_holds_is_written_in_place),
        cmocka_unit_test(what_a_run_frees_is_there_for_the_other_runs_of_its_session),
        cmocka_unit_test(the_tightest_cgroup_quota_counts),
        cmocka_unit_test(the_environment_can_lower_the_instruction_set),
#ifndef __SANITIZE_ADDRESS__
        cmocka_unit_test(spares_are_reused_bounded_and_let_go),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
