// libtenon-media: image and point files, and results as JSON and as pictures.
#ifndef TENON_MEDIA_H
#define TENON_MEDIA_H

#include <tenon/cloud_files.h>
#include <tenon/kitti.h>
#include <tenon/pipeline.h>
#include <tenon/view.h>

TENON_BEGIN_DECLS

// Reads a JPEG, PNG or WebP, told apart by content, and turns it upright by its EXIF orientation.
// The image is grey, RGB or RGBA, as the file is. Colour profiles and gamma are ignored, as they
// are by OpenCV and Pillow. A file that is damaged or cut short is TENON_ERROR_FORMAT.
TENON_API tenon_status tenon_image_load(const char *path, tenon_image **image);

// The same, for a file's bytes in memory.
TENON_API tenon_status tenon_image_decode(const void *bytes, size_t size, tenon_image **image);

// Whether a path ends in the extension of a format that Tenon reads and writes, in any case.
TENON_API bool tenon_image_has_extension(const char *path);

typedef struct tenon_image_save_options {
    size_t size;
    int quality; // Of a JPEG or a WebP, from 1 to 100, at which a WebP is lossless. 92.
} tenon_image_save_options;

TENON_API void tenon_image_save_options_init(tenon_image_save_options *options, size_t size);

// Writes the format that the extension names: .png, .webp, or .jpg, which drops alpha. It writes
// beside `path` and renames, so a failure loses nothing. `options` may be NULL.
TENON_API tenon_status tenon_image_save(const tenon_image *image, const char *path,
                                        const tenon_image_save_options *options);

typedef struct tenon_json_options {
    size_t size;
    const char *source; // Left out if NULL. Bytes that are not UTF-8 become U+FFFD.
    int64_t frame;      // Of a video, from 0. It and `time` are left out if it is -1, the default.
    double time;        // In seconds.
} tenon_json_options;

TENON_API void tenon_json_options_init(tenon_json_options *options, size_t size);

// A result as the line that `tenon run --json` prints, without the line's end, to be freed with
// tenon_memory_free. `options` may be NULL.
TENON_API tenon_status tenon_result_to_json(const tenon_result *result,
                                            const tenon_json_options *options, char **json);

// An RGB copy of the image that a result came from, with the result drawn on it: objects with
// their masks and keypoints, a list of classes, or a label map with its legend. A matte gives the
// subject on plain green. tenon_cloud_draw takes the result of a cloud.
TENON_API tenon_status tenon_result_draw(const tenon_result *result, const tenon_image *image,
                                         tenon_image **picture);

TENON_END_DECLS
#endif
