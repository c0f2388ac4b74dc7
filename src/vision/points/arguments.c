// Checks of what the public functions on points are given.
#include <tenon/system.h>

#include "vision/points/points.h"

tenon_status tn_points_read(const tenon_tensor *tensor, const char *what, tn_points *points) {
    if (tensor->place != TENON_HOST)
        return tn_bad_argument("the %s are on a device; copy them to the host", what);
    if (tensor->dtype != TENON_FLOAT32 || tensor->shape.rank != 2 || tensor->shape.dims[1] < 3)
        return tn_bad_argument("the %s must be float32 [N,3], or wider with x, y and z first, "
                               "but are %s %s",
                               what, tenon_dtype_name(tensor->dtype),
                               tn_shape_text(&tensor->shape).text);
    *points = tn_points_of(tensor);
    TN_TRY(tn_check_limit(TENON_LIMIT_POINTS, points->count, what));
    if (points->count > INT32_MAX)
        return tn_fail(TENON_ERROR_LIMIT,
                       "there are %s %s, but at most %s can be taken at once; split them",
                       tn_count_text(points->count).text, what, tn_count_text(INT32_MAX).text);
    return TENON_OK;
}

tenon_status tn_threads_choose(int asked, tn_threads *threads) {
    if (asked < 0)
        return tn_bad_argument("the number of threads cannot be %d", asked);
    int cpus = tenon_cpu_count();
    *threads = (tn_threads){(int)tn_min(asked ? asked : cpus, TN_MAX_THREADS), cpus};
    return TENON_OK;
}
