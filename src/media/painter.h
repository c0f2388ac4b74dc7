// What the files that draw results share.
#ifndef TN_MEDIA_PAINTER_H
#define TN_MEDIA_PAINTER_H

#include <cairo.h>
#include <math.h>

#include "base/text.h"
#include "media/findings.h"

// Sizes follow the image's, so that a picture looks the same at any resolution.
typedef struct tn_painter {
    cairo_t *cairo;
    const tn_findings *findings;
    double line_width, font_size, tag_height, padding;
} tn_painter;

typedef struct tn_rectangle {
    double x, y, width, height;
} tn_rectangle;

typedef struct tn_colour {
    double red, green, blue;
} tn_colour;

// Calls `draw` with a painter for a BGRA image with no gap between its rows.
typedef tenon_status tn_drawing(const tn_painter *painter, const void *context);
tenon_status tn_paint(const tn_findings *findings, tenon_image *bgra, tn_drawing *draw,
                      const void *context);

// Cairo's coordinates have a range. Rotated boxes are not clipped, and callers may set any others.
static inline double tn_drawable(double position) {
    return fmax(-1e6, fmin(position, 1e6));
}

tn_colour tn_colour_of(int64_t class_index);

static inline void tn_painter_use(const tn_painter *painter, tn_colour colour) {
    cairo_set_source_rgb(painter->cairo, colour.red, colour.green, colour.blue);
}

// A finding's name; and the same with its score or its share of the image.
tn_phrase tn_class_name(const tn_findings *findings, size_t index);
tn_phrase tn_caption(const tn_findings *findings, size_t index);

double tn_tag_width(const tn_painter *painter, const char *text);
void tn_draw_tag(const tn_painter *painter, tn_rectangle tag, const char *text, tn_colour fill,
                 double opacity);

// Outlines, keypoints and tags.
tenon_status tn_draw_objects(const tn_painter *painter);

// These two tint a BGRA image with no gap between its rows, before cairo has it.
void tn_tint_masks(const tn_findings *findings, tenon_image *bgra);
void tn_tint_label_map(const tn_findings *findings, tenon_image *bgra);

// Whether a segmentation's class is left without a colour.
bool tn_class_is_clear(const tn_findings *findings, int64_t class_index);

#endif
