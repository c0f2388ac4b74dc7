// Extensions, and those of videos. The image and point formats are listed with their readers.
#include "media/formats.h"

#include "media/points/lines.h"

bool tn_ends_with(const char *path, const char *extension) {
    size_t length = strlen(path), tail = strlen(extension);
    return length >= tail && tn_word_is((tn_word){path + length - tail, tail}, extension);
}

static const tn_container containers[] = {
    {".mp4", "mp4"},
    {".m4v", "mp4"},
    {".mov", "mov", TN_KEEPS_ALPHA},
    {".mkv", "matroska", TN_KEEPS_LEVELS},
    {".webm", "webm", TN_KEEPS_ALPHA},
    {".avi", "avi"},
    {".ts", "mpegts"},
};

const tn_container *tn_container_of(const char *path) {
    static const tn_container standard_output = {"", "nut", TN_KEEPS_LEVELS};
    for (size_t i = 0; i < TN_COUNT_OF(containers); i++)
        if (tn_ends_with(path, containers[i].extension))
            return &containers[i];
    return tn_equal(path, "-") ? &standard_output : NULL;
}

bool tn_has_video_extension(const char *path) {
    static const char *const only_read[] = {".3gp",   ".flv",  ".h264", ".hevc", ".m2ts",
                                            ".mjpeg", ".mjpg", ".mpeg", ".mpg",  ".mts",
                                            ".nut",   ".ogv",  ".wmv",  ".y4m"};
    for (size_t i = 0; i < TN_COUNT_OF(only_read); i++)
        if (tn_ends_with(path, only_read[i]))
            return true;
    return !tn_equal(path, "-") && tn_container_of(path);
}
