#include "vision/masks.h"

#include <math.h>

#include "base/memory.h"

// Rows are padded to this, so that their loops have a constant length and become vector code.
enum { LANES = 16 };

// One axis of a map that lies over the image.
typedef struct map_axis {
    int64_t cells;
    double start, length; // Of the whole map, in the image's pixels.
    int64_t first, end;   // The pixels to fill.
} map_axis;

typedef struct pasting {
    map_axis x, y;
    const float *values;
    float threshold;
    bool fades; // Beyond its edges the map is 0, instead of repeating them.
} pasting;

// The two cells on either side of a pixel's centre.
typedef struct tap {
    int64_t low, high;
    float low_weight, high_weight;
} tap;

// The map covers the input from `low` to `high`.
static map_axis lay_map(const tn_span *span, int64_t cells, double low, double high) {
    return (map_axis){cells, tn_span_to_image(span, low), (high - low) / span->scale};
}

// The map covers the whole input. This follows the resized pixels, whose count was rounded.
static map_axis lay_map_on_input(const tn_span *span, int64_t cells, int input) {
    tn_span exact = *span;
    exact.scale = (double)span->resized / (double)span->source;
    return lay_map(&exact, cells, 0, input);
}

// Fills the pixels from `low` up to `high`, as far as they are in the image.
static void set_range(map_axis *axis, int pixels, double low, double high) {
    axis->first = (int64_t)fmin(fmax(ceil(low), 0), pixels);
    axis->end = (int64_t)fmin(fmax(ceil(high), 0), pixels);
}

static bool is_empty(const pasting *p) {
    return !(p->x.first < p->x.end && p->y.first < p->y.end && p->x.length > 0 && p->y.length > 0);
}

static tap tap_at(const map_axis *axis, int64_t pixel, bool fades) {
    double cells = (double)axis->cells;
    double position = ((double)pixel + 0.5 - axis->start) / axis->length * cells - 0.5;
    position = position > -1 ? (position < cells ? position : cells) : -1;
    int64_t low = (int64_t)(position + 1) - 1, last = axis->cells - 1;
    float part = (float)(position - (double)low);
    return (tap){tn_clamp(low, 0, last), tn_min(low + 1, last),
                 fades && (low < 0 || low > last) ? 0 : 1 - part, fades && low >= last ? 0 : part};
}

static void widen_row(const float *cells, const tap *taps, int64_t count, float *row) {
    for (int64_t i = 0; i < count; i++)
        row[i] =
            cells[taps[i].low] * taps[i].low_weight + cells[taps[i].high] * taps[i].high_weight;
}

static void compare_rows(const float *restrict low, const float *restrict high, tap down,
                         float threshold, int64_t padded, uint8_t *restrict flags) {
    for (int64_t i = 0; i < padded; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            flags[i + lane] =
                low[i + lane] * down.low_weight + high[i + lane] * down.high_weight > threshold;
}

// Each row of cells is widened once, and kept in the slot of its parity while pixels need it.
static tenon_status paste(const pasting *p, tn_mask mask) {
    if (is_empty(p))
        return TENON_OK;
    int64_t width = p->x.end - p->x.first, padded = tn_round_up(width, LANES), held[] = {-1, -1};
    TN_SCOPED tap *taps = tn_new_raw(tap, width);
    TN_TRY_ALLOC(taps);
    TN_SCOPED float *rows = tn_new(float, 2 * padded);
    TN_TRY_ALLOC(rows);
    TN_SCOPED uint8_t *flags = tn_new_raw(uint8_t, padded);
    TN_TRY_ALLOC(flags);
    for (int64_t i = 0; i < width; i++)
        taps[i] = tap_at(&p->x, p->x.first + i, p->fades);
    for (int64_t y = p->y.first; y < p->y.end; y++) {
        tap down = tap_at(&p->y, y, p->fades);
        for (int64_t row = down.low; row <= down.high; row++) {
            if (held[row % 2] != row)
                widen_row(p->values + row * p->x.cells, taps, width, rows + row % 2 * padded);
            held[row % 2] = row;
        }
        compare_rows(rows + down.low % 2 * padded, rows + down.high % 2 * padded, down,
                     p->threshold, padded, flags);
        memcpy(mask.pixels + y * mask.size.width + p->x.first, flags, width);
    }
    return TENON_OK;
}

static void add_scaled(const float *restrict values, float factor, int64_t count,
                       float *restrict sums) {
    enum { STEP = 4 };
    int64_t i = 0;
    for (; i + STEP <= count; i += STEP)
        for (int lane = 0; lane < STEP; lane++)
            sums[i + lane] += factor * values[i + lane];
    for (; i < count; i++)
        sums[i] += factor * values[i];
}

// Only the cells that the pixels will read are computed.
static void combine(const pasting *p, tn_score_maps prototypes, const float *coefficients,
                    float *sums) {
    int64_t left = tap_at(&p->x, p->x.first, false).low;
    int64_t count = tap_at(&p->x, p->x.end - 1, false).high + 1 - left;
    int64_t bottom = tap_at(&p->y, p->y.end - 1, false).high;
    for (int64_t y = tap_at(&p->y, p->y.first, false).low; y <= bottom; y++) {
        int64_t at = y * prototypes.width + left;
        memset(sums + at, 0, count * sizeof *sums);
        for (int64_t i = 0; i < prototypes.count; i++)
            add_scaled(prototypes.values + i * prototypes.height * prototypes.width + at,
                       coefficients[i], count, sums + at);
    }
}

tenon_status tn_mask_from_prototypes(tn_mask mask, const tn_placement *placement, tn_extent input,
                                     tn_box box, tn_score_maps prototypes,
                                     const float *coefficients) {
    pasting p = {lay_map_on_input(&placement->x, prototypes.width, input.width),
                 lay_map_on_input(&placement->y, prototypes.height, input.height)};
    box = tn_box_to_image(placement, box);
    set_range(&p.x, mask.size.width, box.x1, box.x2);
    set_range(&p.y, mask.size.height, box.y1, box.y2);
    if (is_empty(&p))
        return TENON_OK;
    TN_SCOPED float *sums = tn_new_raw(float, prototypes.height *prototypes.width);
    TN_TRY_ALLOC(p.values = sums);
    combine(&p, prototypes, coefficients, sums);
    return paste(&p, mask);
}

// Fills the pixels that the cells from `low` to `high` reach, and that the map covers.
static void set_range_of_cells(map_axis *axis, int pixels, int64_t low, int64_t high) {
    double cell = axis->length / (double)axis->cells, start = axis->start - 0.5;
    set_range(axis, pixels, start + (double)tn_max(low - 1, 0) * cell,
              start + (double)tn_min(high + 2, axis->cells) * cell);
}

tenon_status tn_mask_from_input_map(tn_mask mask, const tn_placement *placement,
                                    tn_score_maps map) {
    pasting p = {lay_map_on_input(&placement->x, map.width, (int)map.width),
                 lay_map_on_input(&placement->y, map.height, (int)map.height), map.values, 0.5f};
    int64_t left = map.width, right = -1, top = map.height, bottom = -1;
    for (int64_t y = 0; y < map.height; y++)
        for (int64_t x = 0; x < map.width; x++)
            if (map.values[y * map.width + x] > p.threshold) {
                left = tn_min(left, x);
                right = tn_max(right, x);
                top = tn_min(top, y);
                bottom = y;
            }
    set_range_of_cells(&p.x, mask.size.width, left, right);
    set_range_of_cells(&p.y, mask.size.height, top, bottom);
    return paste(&p, mask);
}

tenon_status tn_mask_from_box_map(tn_mask mask, const tn_placement *placement, tn_box box,
                                  tn_score_maps map) {
    pasting p = {lay_map(&placement->x, map.width, box.x1, box.x2),
                 lay_map(&placement->y, map.height, box.y1, box.y2), map.values, 0.5f, true};
    set_range_of_cells(&p.x, mask.size.width, 0, map.width);
    set_range_of_cells(&p.y, mask.size.height, 0, map.height);
    return paste(&p, mask);
}
