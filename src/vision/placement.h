// Where an image lands in a model's input, with the rounding of the tools that models are trained
// with, and the way back.
#ifndef TN_VISION_PLACEMENT_H
#define TN_VISION_PLACEMENT_H

#include "vision/boxes.h"

typedef struct tn_extent {
    int width, height;
} tn_extent;

typedef enum tn_resize { TN_STRETCH, TN_LETTERBOX, TN_CROP } tn_resize;
typedef enum tn_align { TN_ALIGN_CENTER, TN_ALIGN_TOP_LEFT } tn_align;
typedef enum tn_rounding { TN_ROUND_NEAREST, TN_ROUND_DOWN } tn_rounding;

typedef struct tn_fit {
    tn_resize resize;
    tn_align align;
    tn_rounding rounding; // Of the resized image's sides.
    double crop_fraction; // The part of the resized image's tighter side that a crop keeps.
} tn_fit;

typedef enum tn_size_rule {
    TN_SIZE_FIXED,      // The recipe's size.
    TN_SIZE_SOURCE,     // The image's.
    TN_SIZE_SHORT_SIDE, // The image's proportions, with the recipe's short side.
    TN_SIZE_MODNET,     // The image's if its sides lie either side of that; else as SHORT_SIDE.
} tn_size_rule;

// How an input whose size is not fixed follows the image.
typedef struct tn_sizing {
    tn_size_rule rule;
    int max_side, multiple;
} tn_sizing;

// The input's size for an image. `size` is the recipe's.
tn_extent tn_input_size(const tn_sizing *sizing, tn_extent size, tn_extent image);

// One axis. The image's `source` pixels are resized to `resized`, and the first lands at `offset`
// in the input: above 0 after padding, and below 0 after a crop.
typedef struct tn_span {
    int64_t source, resized, offset;
    double scale; // What coordinates are taken to be multiplied by, which ignores the rounding.
} tn_span;

// From the input's pixels to the image's, not clipped.
static inline double tn_span_to_image(const tn_span *span, double position) {
    return (position - (double)span->offset) / span->scale;
}

typedef struct tn_placement {
    tn_span x, y;
} tn_placement;

tn_placement tn_place(const tn_fit *fit, tn_extent image, tn_extent input);

// From the input's pixels to the image's, clipped to the image.
tn_box tn_box_to_image(const tn_placement *placement, tn_box box);

// The stretch of a source axis from `origin`, `length` pixels long, that becomes `resized` pixels.
// It need not be whole pixels, nor lie inside the source. Only pixels from `first` to before `end`
// are read.
typedef struct tn_axis {
    double origin, length;
    int64_t resized, first, end;
} tn_axis;

static inline tn_axis tn_whole_axis(int64_t source, int64_t resized) {
    return (tn_axis){0, (double)source, resized, 0, source};
}

// A resize of which only the window, from `x` and `y` on, is made.
typedef struct tn_mapping {
    tn_axis across, down;
    int64_t x, y;
    tn_extent window;
} tn_mapping;

// From the image to the part of the input that it fills.
tn_mapping tn_mapping_to_input(const tn_placement *placement, tn_extent input);

// From a map that covers the input, at any resolution, to the part of the image that it shows.
tn_mapping tn_mapping_to_image(const tn_placement *placement, tn_extent input, tn_extent map);

#endif
