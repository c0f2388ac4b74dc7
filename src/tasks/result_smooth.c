// Steadying a video's mattes.
#include <math.h>

#include "tasks/task.h"

// A change of this much is taken for motion, and is not held back at all.
static const float MOTION = 0.6f;

static inline __attribute__((always_inline)) void
smooth_run(float *restrict now, const float *restrict before, float strength, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        float change = now[i] - before[i], calm = 1 - change * change * (1 / (MOTION * MOTION));
        now[i] -= change * strength * (calm + fabsf(calm)) / 2;
    }
}

tenon_status tenon_result_smooth(tenon_result *result, const tenon_result *previous,
                                 double strength) {
    enum { RUN = 64 }; // Of a fixed length, so that it is vectorised.
    const tenon_tensor *now = tenon_result_matte(result), *before = tenon_result_matte(previous);
    if (!now || !before)
        return tn_bad_argument("only mattes can be smoothed");
    if (!(strength >= 0 && strength < 1))
        return tn_bad_argument("the strength is from 0 to below 1, not %g", strength);
    // A stream may change its size, and there is then nothing to move towards.
    if (now == before || !tn_shape_equal(&now->shape, &before->shape))
        return TENON_OK;
    float *values = now->data;
    const float *earlier = before->data;
    int64_t at = 0;
    for (; at + RUN <= now->count; at += RUN)
        smooth_run(values + at, earlier + at, (float)strength, RUN);
    smooth_run(values + at, earlier + at, (float)strength, now->count - at);
    return TENON_OK;
}
