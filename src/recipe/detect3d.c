#include "recipe/detect3d.h"

#include <math.h>

tenon_status tn_detect3d_grid(const tn_detect3d_settings *settings, tn_pillar_grid *grid) {
    const double *range = settings->range.values, *size = settings->voxel_size.values;
    double sides[] = {size[0], size[settings->voxel_size.count > 1]};
    return tn_pillar_grid_make(range, range + 3, sides, grid);
}

static tenon_status check_count(const tn_number_list *list, bool suits, const char *key,
                                const char *wanted) {
    if (suits)
        return TENON_OK;
    if (list->count)
        return tn_bad_argument("--%s takes %s, not %d number%s", key, wanted, list->count,
                               list->count == 1 ? "" : "s");
    return tn_bad_argument("the task 'detect3d' needs --%s, with %s; or pass --preset pointpillars",
                           key, wanted);
}

static tenon_status check_grid(const tn_detect3d_settings *s) {
    const tn_number_list *range = &s->range, *size = &s->voxel_size;
    TN_TRY(check_count(range, range->count == 6, "range",
                       "the lower limits of x, y and z and then the upper ones"));
    TN_TRY(check_count(size, size->count >= 1 && size->count <= 3, "voxel-size",
                       "a pillar's sides along x and y"));
    tn_pillar_grid grid;
    TN_TRY(tn_detect3d_grid(s, &grid));
    double height = range->values[5] - range->values[2];
    if (size->count == 3 && size->values[2] < height * 0.999)
        return tn_bad_argument("--voxel-size is %g high, but a pillar has the range's whole height "
                               "of %g",
                               size->values[2], height);
    return TENON_OK;
}

// A preset's anchors under another range would put every box in the wrong place, and say nothing.
static tenon_status check_anchors_cover_range(const tn_detect3d_settings *s) {
    for (int axis = 0; s->anchor_range.count && axis < 2; axis++) {
        double low = s->range.values[axis], high = s->range.values[3 + axis];
        double first = s->anchor_range.values[axis], last = s->anchor_range.values[2 + axis];
        if (fmax(fabs(first - low), fabs(last - high)) > (high - low) / 10)
            return tn_bad_argument(
                "--range has %c from %g to %g, but the anchors go from %g to %g; "
                "set --anchor-range to suit it",
                "xy"[axis], low, high, first, last);
    }
    return TENON_OK;
}

tenon_status tn_detect3d_check_settings(const tn_detect3d_settings *settings) {
    const tn_number_list *sizes = &settings->anchor_sizes, *bottoms = &settings->anchor_bottoms,
                         *span = &settings->anchor_range;
    TN_TRY(check_grid(settings));
    TN_TRY(check_count(sizes, sizes->count && sizes->count % 3 == 0, "anchor-sizes",
                       "three sides for each anchor"));
    TN_TRY(check_count(bottoms, bottoms->count == 1 || bottoms->count == sizes->count / 3,
                       "anchor-bottoms", "one z, or one for each of the --anchor-sizes"));
    TN_TRY(check_count(span, !span->count || span->count == 4, "anchor-range",
                       "the first anchor's x and y and then the last one's"));
    return check_anchors_cover_range(settings);
}
