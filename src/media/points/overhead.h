// A bird's-eye picture: +x is up, and +y is to the left.
#ifndef TN_MEDIA_POINTS_OVERHEAD_H
#define TN_MEDIA_POINTS_OVERHEAD_H

#include "media/points/colours.h"
#include "vision/rotated.h"

typedef struct tn_overhead {
    double top, left; // The x and the y of those edges.
    double scale;     // Pixels to the metre.
    int width, height;
} tn_overhead;

static inline tn_point tn_overhead_place(const tn_overhead *view, double x, double y) {
    return (tn_point){(view->left - y) * view->scale, (view->top - x) * view->scale};
}

static inline void tn_box3d_corners(const float *box, tn_point corners[4]) {
    tn_rotated_corners((tn_rotated_box){box[0], box[1], box[3], box[4], box[6]}, corners);
}

// Boxes, the legend and the scale, over the points. `findings` is all zeros if there is no result.
tenon_status tn_overhead_annotate(const tn_overhead *view, const tn_findings *findings,
                                  tenon_image *bgra);

#endif
