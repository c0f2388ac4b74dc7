// libtenon-media: KITTI's calibration files, and its label lines, which hold boxes in a camera's
// frame. docs/point-clouds.md has the rest.
#ifndef TENON_KITTI_H
#define TENON_KITTI_H

#include <tenon/pipeline.h>

TENON_BEGIN_DECLS

// Where the left colour camera is from the LiDAR, and how it projects.
typedef struct tenon_calibration tenon_calibration;

// Reads the lines P2, R0_rect and Tr_velo_to_cam, from a file or from its text.
TENON_API tenon_status tenon_calibration_load(const char *path, tenon_calibration **calibration);
TENON_API tenon_status tenon_calibration_parse(const char *text, size_t size,
                                               tenon_calibration **calibration);
TENON_API void tenon_calibration_free(tenon_calibration *calibration);

// Reads label lines as a 3-D detector's result, with an object for each line:
//
//   "boxes3d"     float32 [N,7]  in the LiDAR's frame; NaN for a line with none, such as DontCare
//   "classes"     int64 [N]      whose names tenon_result_label gives
//   "truncation"  float32 [N]
//   "occlusion"   int64 [N]
//   "alpha"       float32 [N]
//   "boxes"       float32 [N,4]  in the camera's image
//   "scores"      float32 [N]    only if a line has one; NaN for those that do not
TENON_API tenon_status tenon_kitti_load(const char *path, const tenon_calibration *calibration,
                                        tenon_result **result);
TENON_API tenon_status tenon_kitti_parse(const char *text, size_t size,
                                         const tenon_calibration *calibration,
                                         tenon_result **result);

typedef struct tenon_kitti_options {
    size_t size;
    int image_width, image_height; // The camera's, to which 2-D boxes are cut. 1242 by 375.
} tenon_kitti_options;

TENON_API void tenon_kitti_options_init(tenon_kitti_options *options, size_t size);

// A 3-D detector's result as label lines, to be freed with tenon_memory_free. The fields above are
// written if it has them. If not, alpha and the 2-D box are computed, and truncation and occlusion
// are -1. `options` may be NULL.
TENON_API tenon_status tenon_kitti_format(const tenon_result *result,
                                          const tenon_calibration *calibration,
                                          const tenon_kitti_options *options, char **text);

// Writes those lines beside `path`, and renames.
TENON_API tenon_status tenon_kitti_save(const tenon_result *result,
                                        const tenon_calibration *calibration,
                                        const tenon_kitti_options *options, const char *path);

TENON_END_DECLS
#endif
