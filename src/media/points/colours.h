// The colour of each point of a cloud, in a file or in a picture.
#ifndef TN_MEDIA_POINTS_COLOURS_H
#define TN_MEDIA_POINTS_COLOURS_H

#include "media/painter.h"

typedef struct tn_coloured_points {
    const float *rows;
    size_t count, columns;
    const int32_t *labels; // NULL unless a segmentation gave them.
    int64_t red;           // The first of three columns of the cloud's own colours, or -1.
} tn_coloured_points;

// `result` may be NULL. A segmentation must be of as many points.
tenon_status tn_coloured_points_read(const tenon_cloud *cloud, const tenon_result *result,
                                     tn_coloured_points *points);

static inline bool tn_has_colours(const tn_coloured_points *points) {
    return points->labels || points->red >= 0;
}

// That of its class, or else its own.
void tn_point_colour(const tn_coloured_points *points, size_t index, uint8_t rgb[3]);

// Grey for -1.
tn_colour tn_point_class_colour(int64_t class_index);

#endif
