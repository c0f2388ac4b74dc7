// The picture as PNG, by cairo.
#include <cairo.h>
#include <math.h>

#include "view/canvas.h"

enum { MAX_SIDE = 32767, MAX_SHARP_PIXELS = 8 << 20 }; // The first is cairo's limit.

static void use_colour(cairo_t *cairo, uint32_t colour) {
    cairo_set_source_rgb(cairo, (colour >> 16) / 255.0, (colour >> 8 & 255) / 255.0,
                         (colour & 255) / 255.0);
}

static void paint_panel(void *cairo, const tn_panel *panel) {
    double radius = panel->radius, left = panel->x + radius, top = panel->y + radius;
    double right = panel->x + panel->width - radius, bottom = panel->y + panel->height - radius;
    cairo_new_path(cairo);
    cairo_arc(cairo, left, top, radius, M_PI, 1.5 * M_PI);
    cairo_arc(cairo, right, top, radius, -M_PI_2, 0);
    cairo_arc(cairo, right, bottom, radius, 0, M_PI_2);
    cairo_arc(cairo, left, bottom, radius, M_PI_2, M_PI);
    cairo_close_path(cairo);
    use_colour(cairo, panel->fill);
    cairo_fill_preserve(cairo);
    if (panel->line == TN_NO_COLOUR)
        return;
    use_colour(cairo, panel->line);
    cairo_set_line_width(cairo, panel->line_width);
    cairo_set_dash(cairo, (double[]){TN_DASH, TN_DASH_GAP}, panel->dashed ? 2 : 0, 0);
    cairo_stroke(cairo);
}

static void paint_text(void *cairo, tn_point baseline, const char *text, tn_lettering lettering) {
    cairo_select_font_face(cairo, "DejaVu Sans", CAIRO_FONT_SLANT_NORMAL,
                           lettering.bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_font_size(cairo, lettering.size);
    cairo_text_extents_t extents;
    cairo_text_extents(cairo, text, &extents);
    use_colour(cairo, lettering.colour);
    cairo_move_to(cairo, baseline.x - (lettering.centred ? extents.x_advance / 2 : 0), baseline.y);
    cairo_show_text(cairo, text);
}

static void paint_wire(void *cairo, const tn_point *points, int count, uint32_t colour,
                       bool arrow) {
    cairo_new_path(cairo);
    cairo_move_to(cairo, points->x, points->y);
    for (const tn_point *to = points + 1; to < points + count; to++) {
        double middle = (to[-1].y + to->y) / 2.0;
        cairo_curve_to(cairo, to[-1].x, middle, to->x, middle, to->x, to->y);
    }
    use_colour(cairo, colour);
    cairo_set_line_width(cairo, 1);
    cairo_set_dash(cairo, NULL, 0, 0);
    cairo_stroke(cairo);
    if (!arrow)
        return;
    cairo_move_to(cairo, points[count - 1].x - TN_ARROW_HALF, points[count - 1].y);
    cairo_rel_line_to(cairo, 2 * TN_ARROW_HALF, 0);
    cairo_rel_line_to(cairo, -TN_ARROW_HALF, TN_ARROW_LENGTH);
    cairo_fill(cairo);
}

static cairo_status_t write_bytes(void *stream, const unsigned char *data, unsigned size) {
    return fwrite(data, 1, size, stream) == size ? CAIRO_STATUS_SUCCESS : CAIRO_STATUS_NO_MEMORY;
}

// A desktop's settings would put coloured fringes into the file, and change the widths of words.
static void use_plain_text(cairo_t *cairo) {
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_SLIGHT);
    cairo_set_font_options(cairo, options);
    cairo_font_options_destroy(options);
}

tenon_status tn_scene_write_png(const tn_scene *scene, FILE *stream) {
    tn_point size = tn_picture_size(scene);
    int64_t pixels = (int64_t)size.x * size.y, longest = tn_max(size.x, size.y);
    if (longest > MAX_SIDE)
        return tn_unsupported("a picture of %d by %d pixels is too large for a PNG; write an SVG",
                              size.x, size.y);
    int scale = pixels <= MAX_SHARP_PIXELS && 2 * longest <= MAX_SIDE ? 2 : 1;
    TN_TRY(
        tn_check_limit(TENON_LIMIT_IMAGE_PIXELS, pixels * scale * scale, "pixels in the picture"));
    cairo_surface_t *surface =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, scale * size.x, scale * size.y);
    cairo_t *cairo = cairo_create(surface);
    cairo_scale(cairo, scale, scale);
    use_plain_text(cairo);
    tenon_status status =
        tn_picture_draw(scene, &(tn_canvas){cairo, paint_panel, paint_text, paint_wire});
    cairo_status_t painted = cairo_status(cairo);
    if (status == TENON_OK && painted == CAIRO_STATUS_SUCCESS)
        painted = cairo_surface_write_to_png_stream(surface, write_bytes, stream);
    cairo_destroy(cairo);
    cairo_surface_destroy(surface);
    if (status == TENON_OK && painted != CAIRO_STATUS_SUCCESS)
        return tn_fail(TENON_ERROR_MEMORY, "cannot draw: %s", cairo_status_to_string(painted));
    return status;
}
