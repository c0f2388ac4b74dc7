// Choosing patches until they cover a cloud. docs/point-clouds/segment3d.md has the procedure.
#ifndef TN_TASKS_SEGMENT3D_COVER_H
#define TN_TASKS_SEGMENT3D_COVER_H

#include "recipe/settings.h"
#include "vision/points/points.h"

typedef struct tn_patch {
    const float *centre;
    int64_t member_count, row_count; // There are more rows if points are repeated to fill it.
    int64_t *members;                // The cloud's points that are in it.
    int32_t *member_rows;            // The last row that each of those has.
    int32_t *row_points;             // The point that each row is.
} tn_patch;

typedef struct tn_cover {
    const tn_patching *patching;
    tn_points points;
    tenon_point_tree *tree;
    double *coverage;
    // A tournament: element n is the less covered of the points in 2n and 2n + 1.
    int32_t *least;
    uint64_t patch_number;
    tn_patch patch; // The latest.
} tn_cover;

// `points` are finite and distinct, and outlive the cover. The caller releases it, also after a
// failure.
tenon_status tn_cover_start(tn_cover *cover, const tn_patching *patching, tn_points points,
                            tn_workers workers);
void tn_cover_release(tn_cover *cover);

bool tn_cover_is_complete(const tn_cover *cover);

// Replaces `patch` with the one around the least covered point.
tenon_status tn_cover_advance(tn_cover *cover, tn_workers workers);

#endif
