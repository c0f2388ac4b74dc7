// Framing a cloud, and drawing its points.
#include "media/points/overhead.h"

#include <stdlib.h>

#include "base/options.h"

static const tenon_cloud_draw_options default_options = {.pixels = 1600};

typedef struct span {
    double low, high;
} span;

static bool is_finite_point(const float *point) {
    return isfinite(point[0]) && isfinite(point[1]) && isfinite(point[2]);
}

// ---- Framing

static int by_value(const void *first, const void *second) {
    float a = *(const float *)first, b = *(const float *)second;
    return (a > b) - (a < b);
}

// The span of one coordinate, without the `share` of the points at each end, so that a stray one
// does not shrink the rest. It is empty if no point is finite.
static tenon_status usual_span(const tn_coloured_points *points, int axis, double share,
                               span *found) {
    enum { SAMPLES = 16384 };
    size_t step = points->count / SAMPLES + 1, count = 0;
    TN_SCOPED float *sample = tn_new_raw(float, SAMPLES + 1);
    TN_TRY_ALLOC(sample);
    for (size_t i = 0, next = 0; i < points->count; i++)
        if (i >= next && is_finite_point(points->rows + i * points->columns)) {
            sample[count++] = points->rows[i * points->columns + axis];
            next = i + step;
        }
    qsort(sample, count, sizeof *sample, by_value);
    size_t cut = (size_t)(share * (double)count);
    *found = count ? (span){sample[cut], sample[count - 1 - cut]} : (span){INFINITY, -INFINITY};
    return TENON_OK;
}

static void include(span *range, double value) {
    *range = (span){fmin(range->low, value), fmax(range->high, value)};
}

static double length_of(span range) {
    return range.high - range.low;
}

static span centred(span range, double length) {
    double middle = (range.low + range.high) / 2;
    return (span){middle - length / 2, middle + length / 2};
}

static tenon_status choose_area(const tn_coloured_points *points, const tn_findings *findings,
                                span *x, span *y) {
    const double strays = 0.002, margin = 1.1, narrowest = 0.5, legend = 0.14;
    TN_TRY(usual_span(points, 0, strays, x));
    TN_TRY(usual_span(points, 1, strays, y));
    // Centres, since a box of a wild size should not shrink the scene either.
    for (size_t i = 0; findings->boxes3d && i < findings->count; i++)
        if (tn_findings_has_box3d(findings, i)) {
            const float *box = findings->boxes3d + 7 * i;
            double reach = fmin(hypot((double)box[3], (double)box[4]) / 2, 10);
            for (int side = -1; side <= 1; side += 2) {
                include(x, box[0] + side * reach);
                include(y, box[1] + side * reach);
            }
        }
    if (x->low > x->high)
        *x = *y = (span){0, 0};
    double longer = fmax(length_of(*x), length_of(*y));
    if (longer == 0) // One place, perhaps so far out that a metre is lost beside it.
        longer = fmax(10, 1e-6 * fmax(fabs(x->low), fabs(y->low)));
    *x = centred(*x, margin * fmax(length_of(*x), narrowest * longer));
    *y = centred(*y, margin * fmax(length_of(*y), narrowest * longer));
    if (findings->counts) // A segmentation's long legend would hide points.
        y->high += legend * longer;
    return TENON_OK;
}

static tenon_status frame(const tenon_cloud_draw_options *options, const tn_coloured_points *points,
                          const tn_findings *findings, tn_overhead *view) {
    enum { MOST_PIXELS = 16384 };
    if (options->pixels < 1 || options->pixels > MOST_PIXELS)
        return tn_bad_argument("a picture's longer side is from 1 to %d pixels, not %d",
                               MOST_PIXELS, options->pixels);
    const double *area = options->area;
    span x = {area[0], area[2]}, y = {area[1], area[3]};
    if (area[0] == 0 && area[1] == 0 && area[2] == 0 && area[3] == 0)
        TN_TRY(choose_area(points, findings, &x, &y));
    double scale = options->pixels / fmax(length_of(x), length_of(y));
    if (!(length_of(x) > 0 && length_of(y) > 0 && isnormal(scale)))
        return tn_bad_argument("the area is the least x and y, and then the greatest, all finite");
    *view = (tn_overhead){x.high, y.high, scale, (int)fmax(1, round(length_of(y) * scale)),
                          (int)fmax(1, round(length_of(x) * scale))};
    return TENON_OK;
}

// ---- Points

// From a dull blue on the ground to white, which leaves strong colours to the boxes.
static void height_colour(span heights, float z, uint8_t rgb[3]) {
    static const double lowest[] = {52, 72, 110}, highest[] = {255, 255, 255};
    double share = length_of(heights) > 0 ? (z - heights.low) / length_of(heights) : 1;
    for (int i = 0; i < 3; i++)
        rgb[i] = (uint8_t)(lowest[i] + fmax(0, fmin(share, 1)) * (highest[i] - lowest[i]));
}

typedef struct canvas {
    const tn_overhead *view;
    uint32_t *pixels;
    float *heights; // Of the point that each pixel shows: the highest hides the rest.
    int dot;        // A point's side, in pixels.
} canvas;

static void draw_dot(const canvas *on, tn_point place, float z, const uint8_t rgb[3]) {
    int left = (int)floor(place.x - (on->dot - 1) / 2.0),
        top = (int)floor(place.y - (on->dot - 1) / 2.0);
    for (int64_t y = tn_max(top, 0); y < tn_min(top + on->dot, on->view->height); y++)
        for (int64_t x = tn_max(left, 0); x < tn_min(left + on->dot, on->view->width); x++) {
            int64_t at = y * on->view->width + x;
            if (z > on->heights[at]) {
                on->heights[at] = z;
                on->pixels[at] = (uint32_t)(rgb[0] << 16 | rgb[1] << 8 | rgb[2]);
            }
        }
}

// A LiDAR's points crowd into lines. A camera's, which have colours, spread evenly, and need larger
// dots to make a surface.
static int dot_side(const tn_coloured_points *points, size_t area) {
    double spacing = sqrt((double)area / (double)(points->count + 1));
    return (int)(points->red >= 0 ? fmin(1 + 0.7 * spacing, 7) : fmin(1.5 + spacing / 8, 5));
}

static tenon_status draw_points(const tn_overhead *view, const tn_coloured_points *points,
                                tenon_image *bgra) {
    enum { BACKGROUND = 0x0c0e12 };
    size_t area = (size_t)view->width * view->height;
    span heights;
    TN_TRY(usual_span(points, 2, 0.02, &heights));
    TN_SCOPED float *highest = tn_new_raw(float, area);
    TN_TRY_ALLOC(highest);
    canvas on = {view, (uint32_t *)tenon_image_mutable_row(bgra, 0), highest,
                 dot_side(points, area)};
    for (size_t i = 0; i < area; i++) {
        on.pixels[i] = BACKGROUND;
        highest[i] = -INFINITY;
    }
    for (size_t i = 0; i < points->count; i++) {
        const float *point = points->rows + i * points->columns;
        tn_point place = tn_overhead_place(view, point[0], point[1]);
        if (!is_finite_point(point) || place.x < 0 || place.y < 0 || place.x >= view->width ||
            place.y >= view->height)
            continue;
        uint8_t rgb[3];
        if (tn_has_colours(points))
            tn_point_colour(points, i, rgb);
        else
            height_colour(heights, point[2], rgb);
        draw_dot(&on, place, point[2], rgb);
    }
    return TENON_OK;
}

void tenon_cloud_draw_options_init(tenon_cloud_draw_options *options, size_t size) {
    tn_options_init(options, size, &default_options, sizeof default_options);
}

tenon_status tenon_cloud_draw(const tenon_cloud *cloud, const tenon_result *result,
                              const tenon_cloud_draw_options *options, tenon_image **picture) {
    *picture = NULL;
    tenon_cloud_draw_options chosen = default_options;
    TN_TRY(tn_options_read(&chosen, sizeof chosen, options));
    tn_coloured_points points;
    TN_TRY(tn_coloured_points_read(cloud, result, &points));
    tn_findings findings = {0};
    if (result)
        TN_TRY(tn_findings_read(result, &findings));
    tn_overhead view;
    TN_TRY(frame(&chosen, &points, &findings, &view));
    tenon_image *bgra;
    TN_TRY(tenon_image_create(TENON_PIXEL_BGRA, view.width, view.height, &bgra));
    tenon_status status = draw_points(&view, &points, bgra);
    if (status == TENON_OK)
        status = tn_overhead_annotate(&view, &findings, bgra);
    if (status == TENON_OK)
        status = tenon_image_convert(bgra, TENON_PIXEL_RGB, picture);
    tenon_image_free(bgra);
    return status;
}
