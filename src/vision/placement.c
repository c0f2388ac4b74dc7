#include "vision/placement.h"

#include <math.h>

// The long side is truncated, as torchvision, transformers and MODNet have it.
static tn_extent with_short_side(int side, int max_side, tn_extent image) {
    int64_t longer = tn_max(image.width, image.height), shorter = tn_min(image.width, image.height);
    int64_t other = side * longer / shorter;
    if (side * longer > max_side * shorter) {
        other = max_side;
        side = (int)nearbyint((double)(max_side * shorter) / (double)longer);
    }
    return image.width < image.height ? (tn_extent){side, (int)other}
                                      : (tn_extent){(int)other, side};
}

tn_extent tn_input_size(const tn_sizing *sizing, tn_extent size, tn_extent image) {
    if (sizing->rule == TN_SIZE_FIXED)
        return size;
    int side = (int)tn_min(size.width, size.height), multiple = sizing->multiple;
    bool straddles =
        tn_min(image.width, image.height) <= side && side <= tn_max(image.width, image.height);
    if (sizing->rule == TN_SIZE_SHORT_SIDE || (sizing->rule == TN_SIZE_MODNET && !straddles))
        image = with_short_side(side, sizing->max_side, image);
    return (tn_extent){(int)tn_max(image.width / multiple, 1) * multiple,
                       (int)tn_max(image.height / multiple, 1) * multiple};
}

// nearbyint takes halves to the even side, as Python's round does.
static int64_t whole_pixels(const tn_fit *fit, double length) {
    return tn_max(1, (int64_t)(fit->rounding == TN_ROUND_DOWN ? length : nearbyint(length)));
}

static tn_span stretch_span(int source, int input) {
    return (tn_span){source, input, 0, (double)input / source};
}

// The odd pixel of padding goes after the image.
static tn_span letterbox_span(const tn_fit *fit, int source, int input, double scale) {
    int64_t resized = whole_pixels(fit, source * scale);
    int64_t offset = fit->align == TN_ALIGN_CENTER ? (input - resized) / 2 : 0;
    return (tn_span){source, resized, offset, scale};
}

static tn_span crop_span(const tn_fit *fit, int source, int input, double length) {
    int64_t resized = whole_pixels(fit, length);
    double cut = fit->align == TN_ALIGN_CENTER ? nearbyint((double)(resized - input) / 2) : 0;
    return (tn_span){source, resized, -(int64_t)cut, (double)resized / source};
}

static tn_placement crop(const tn_fit *fit, tn_extent image, tn_extent input) {
    double width = (double)whole_pixels(fit, input.width / fit->crop_fraction);
    double height = (double)whole_pixels(fit, input.height / fit->crop_fraction);
    if (width * image.height >= height * image.width)
        height = width * image.height / image.width;
    else
        width = height * image.width / image.height;
    return (tn_placement){crop_span(fit, image.width, input.width, width),
                          crop_span(fit, image.height, input.height, height)};
}

tn_placement tn_place(const tn_fit *fit, tn_extent image, tn_extent input) {
    if (fit->resize == TN_CROP)
        return crop(fit, image, input);
    tn_placement stretched = {stretch_span(image.width, input.width),
                              stretch_span(image.height, input.height)};
    if (fit->resize == TN_STRETCH)
        return stretched;
    double scale = fmin(stretched.x.scale, stretched.y.scale);
    return (tn_placement){letterbox_span(fit, image.width, input.width, scale),
                          letterbox_span(fit, image.height, input.height, scale)};
}

static float to_image(const tn_span *span, float position) {
    double unclipped = tn_span_to_image(span, position);
    return unclipped > 0 ? (float)fmin(unclipped, (double)span->source) : 0;
}

tn_box tn_box_to_image(const tn_placement *placement, tn_box box) {
    return (tn_box){to_image(&placement->x, box.x1), to_image(&placement->y, box.y1),
                    to_image(&placement->x, box.x2), to_image(&placement->y, box.y2)};
}

tn_mapping tn_mapping_to_input(const tn_placement *placement, tn_extent input) {
    const tn_span *x = &placement->x, *y = &placement->y;
    tn_extent window = {(int)tn_min(x->resized, input.width),
                        (int)tn_min(y->resized, input.height)};
    return (tn_mapping){tn_whole_axis(x->source, x->resized), tn_whole_axis(y->source, y->resized),
                        tn_max(-x->offset, 0), tn_max(-y->offset, 0), window};
}

// Leaves the image's first pixel that the input shows in `start`, and their number in `count`.
static tn_axis axis_to_image(const tn_span *span, int input, int map, int64_t *start, int *count) {
    double origin = (double)span->offset * map / input,
           length = (double)span->resized * map / input;
    double step = (double)span->source / (double)span->resized;
    *start = tn_clamp(llround((double)-span->offset * step), 0, span->source - 1);
    int64_t end = llround((double)(input - span->offset) * step);
    *count = (int)(tn_clamp(end, *start + 1, span->source) - *start);
    int64_t first = tn_clamp((int64_t)origin, 0, map - 1);
    return (tn_axis){origin, length, span->source, first,
                     tn_clamp((int64_t)ceil(origin + length), first + 1, map)};
}

tn_mapping tn_mapping_to_image(const tn_placement *placement, tn_extent input, tn_extent map) {
    tn_mapping back;
    back.across = axis_to_image(&placement->x, input.width, map.width, &back.x, &back.window.width);
    back.down =
        axis_to_image(&placement->y, input.height, map.height, &back.y, &back.window.height);
    return back;
}
