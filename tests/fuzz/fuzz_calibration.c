// KITTI's calibration. One that parses is used to read labels, and to project their boxes.
#include <tenon/kitti.h>

#include "fuzz.h"
#include "media/points/calibration.h"

static const char labels[] = "Car 0 0 -1.25 300 170 480 270 1.52 1.7 4.1 -3.1 1.5 12 -1.5 0.9\n";

void fuzz_input(const uint8_t *data, size_t size) {
    tenon_calibration *calibration;
    if (!fuzz_try(tenon_calibration_parse((const char *)data, size, &calibration)))
        return;
    tenon_result *result;
    char *text;
    fuzz_assert_ok(tenon_kitti_parse(labels, strlen(labels), calibration, &result));
    fuzz_assert_ok(tenon_kitti_format(result, calibration, NULL, &text));

    tn_camera_box box = tn_box_to_camera(calibration, (float[]){10, 1, -1, 4, 2, 1.5f, 0.3f});
    double bounds[4];
    tn_box_in_image(calibration, &box, 1242, 375, bounds);
    for (int i = 0; i < 4; i++)
        fuzz_assert(bounds[i] >= 0 && bounds[i] <= (i % 2 ? 375 : 1242));

    tenon_memory_free(text);
    tenon_result_free(result);
    tenon_calibration_free(calibration);
}
