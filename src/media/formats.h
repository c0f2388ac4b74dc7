// What names and first bytes say about files, for planning a job before anything is decoded.
#ifndef TN_MEDIA_FORMATS_H
#define TN_MEDIA_FORMATS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// What an output keeps.
typedef enum tn_keeps {
    TN_KEEPS_ALPHA = 1,
    TN_KEEPS_LEVELS = 2, // Every level of a grey image, exactly.
} tn_keeps;

enum { TN_SIGNATURE_BYTES = 12 };

// Whether a file that starts so is a still image, though perhaps not one that Tenon reads.
bool tn_is_image_content(const uint8_t *bytes, size_t size);

// A set of tn_keeps, by the extension.
unsigned tn_image_keeps(const char *path);

// A kind of video that can be written.
typedef struct tn_container {
    const char *extension;
    const char *muxer; // FFmpeg's name for it.
    unsigned keeps;
} tn_container;

#define TN_CONTAINER_LIST ".mp4, .m4v, .mov, .mkv, .webm, .avi or .ts"

// By the extension, or for "-". NULL if there is none.
const tn_container *tn_container_of(const char *path);

// Whether the extension is one that videos commonly have. More are read than are written.
bool tn_has_video_extension(const char *path);

// In any case.
bool tn_ends_with(const char *path, const char *extension);

// The length of a path without the extension of a point file, of which ".pcd.bin" is one.
size_t tn_scan_stem_length(const char *path);

// Whether or not one is plugged in.
static inline bool tn_is_camera_name(const char *source) {
    return strncmp(source, "/dev/video", 10) == 0 || strncmp(source, "/dev/v4l/", 9) == 0;
}

static inline bool tn_is_url(const char *source) {
    const char *end = source;
    while ((*end >= 'a' && *end <= 'z') || (*end >= '0' && *end <= '9'))
        end++;
    return end > source && end[0] == ':' && end[1] == '/' && end[2] == '/';
}

#endif
