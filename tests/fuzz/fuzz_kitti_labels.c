// KITTI's label lines. Those that parse are written, and parse again as that many objects.
#include <tenon/kitti.h>

#include "fuzz.h"

static const char matrices[] = "P2: 700 0 610 45 0 700 175 0.2 0 0 1 0.003\n"
                               "Tr: 0 -1 0 -0.02 0 0 -1 -0.07 1 0 0 -0.3\n";

static size_t count_of(const tenon_result *result) {
    size_t count;
    fuzz_assert_ok(tenon_instances_length(tenon_result_instances(result), &count));
    return count;
}

static void write_and_read(const tenon_result *result, const tenon_calibration *calibration) {
    char *text;
    tenon_result *again;
    fuzz_assert_ok(tenon_kitti_format(result, calibration, NULL, &text));
    fuzz_assert_ok(tenon_kitti_parse(text, strlen(text), calibration, &again));
    fuzz_assert(count_of(result) == count_of(again));
    tenon_result_free(again);
    tenon_memory_free(text);
}

void fuzz_input(const uint8_t *data, size_t size) {
    tenon_calibration *calibration;
    tenon_result *result;
    fuzz_assert_ok(tenon_calibration_parse(matrices, strlen(matrices), &calibration));
    if (fuzz_try(tenon_kitti_parse((const char *)data, size, calibration, &result)))
        write_and_read(result, calibration);
    tenon_result_free(result);
    tenon_calibration_free(calibration);
}
