// libtenon-media: point clouds in files and in pictures. docs/point-clouds.md has the rest.
#ifndef TENON_CLOUD_FILES_H
#define TENON_CLOUD_FILES_H

#include <tenon/cloud.h>
#include <tenon/pipeline.h>

TENON_BEGIN_DECLS

typedef struct tenon_cloud_load_options {
    size_t size;
    // Names the columns of a file that does not name its own, as in "x,y,z,intensity,ring": a
    // plain .npy array, or float32 with no header. Other files ignore it.
    const char *fields;
} tenon_cloud_load_options;

TENON_API void tenon_cloud_load_options_init(tenon_cloud_load_options *options, size_t size);

// Reads a PLY, PCD or .npy file, told apart by content, or a KITTI or nuScenes .bin file. Each
// stored point is a row, finite or not. A file that is damaged or cut short is TENON_ERROR_FORMAT,
// found before memory is taken for the points that it promises. `options` may be NULL.
TENON_API tenon_status tenon_cloud_load(const char *path, const tenon_cloud_load_options *options,
                                        tenon_cloud **cloud);

// The same, for a file's bytes in memory. Those of a .bin file need the option `fields`.
TENON_API tenon_status tenon_cloud_decode(const void *bytes, size_t size,
                                          const tenon_cloud_load_options *options,
                                          tenon_cloud **cloud);

// Whether a path ends in .bin, .ply, .pcd or .npy, in any case.
TENON_API bool tenon_cloud_has_extension(const char *path);

// Writes the format that the extension names, beside `path`, and renames.
//
//   .ply    Binary, with every field. A 3-D segmentation gives each point a "label", and its
//           class's colour. `result` may be NULL.
//   .label  SemanticKITTI's: a uint32 for each point. If the result's labels are that data set's,
//           it is their raw id; else the class plus 1. A point that was left out has 0.
TENON_API tenon_status tenon_cloud_save(const tenon_cloud *cloud, const tenon_result *result,
                                        const char *path);

typedef struct tenon_cloud_draw_options {
    size_t size;
    // The least x and y that are shown, and then the greatest. All 0, the default, takes in the
    // boxes and all but stray points.
    double area[4];
    int pixels; // Along the longer side. 1600.
} tenon_cloud_draw_options;

TENON_API void tenon_cloud_draw_options_init(tenon_cloud_draw_options *options, size_t size);

// An RGB picture from above, with +x up and +y to the left. It has a 3-D detector's boxes, or a 3-D
// segmentation's classes as the points' colours. `result` and `options` may be NULL.
TENON_API tenon_status tenon_cloud_draw(const tenon_cloud *cloud, const tenon_result *result,
                                        const tenon_cloud_draw_options *options,
                                        tenon_image **picture);

TENON_END_DECLS
#endif
