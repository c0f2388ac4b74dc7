// Matting: how much of each pixel is the subject's.
#include "tasks/map.h"

static tenon_status read_matte(const tn_image_run *run, tenon_result *result) {
    const tn_settings *settings = run->settings;
    tn_output_map map;
    TN_TRY(tn_output_map_find(run, 2, "a matte is a map of one or two channels", &map));
    const tn_extent size = map.scores.size;
    TN_SCOPED float *matte = tn_new_raw(float, (size_t)size.width *size.height);
    TN_TRY_ALLOC(matte);
    tn_output_map_subject(&map, settings->activation, matte);

    void *window;
    TN_TRY(tn_result_create_map(result, TENON_FLOAT32, &map.to_image, 0, &window));
    tn_target target = tn_target_plane(window, map.to_image.across.resized);
    target.is_within_one = true;
    return tn_resample((tn_source){NULL, matte, size.width}, settings->matte_filter, &map.to_image,
                       &target, run->threads);
}

const tn_task_steps tn_matte_steps = {NULL, read_matte};
