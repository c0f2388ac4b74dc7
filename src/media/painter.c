#include "media/painter.h"

#include <math.h>

static tn_painter make_painter(cairo_t *cairo, const tn_findings *findings) {
    double scale = sqrt((double)findings->width * findings->height) / 640;
    double font_size = fmax(12, round(15 * scale));
    cairo_select_font_face(cairo, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_font_size(cairo, font_size);
    // A desktop's sub-pixel setting would put coloured fringes into the file.
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(cairo, options);
    cairo_font_options_destroy(options);
    return (tn_painter){cairo,
                        findings,
                        fmax(1, round(2.6 * scale)),
                        font_size,
                        round(1.4 * font_size),
                        round(0.35 * font_size)};
}

// On a little-endian machine, BGRA is the order of cairo's RGB24.
tenon_status tn_paint(const tn_findings *findings, tenon_image *bgra, tn_drawing *draw,
                      const void *context) {
    int width = tenon_image_width(bgra), height = tenon_image_height(bgra);
    cairo_surface_t *surface =
        cairo_image_surface_create_for_data(tenon_image_mutable_row(bgra, 0), CAIRO_FORMAT_RGB24,
                                            width, height, (int)tenon_image_stride(bgra));
    cairo_t *cairo = cairo_create(surface);
    tn_painter painter = make_painter(cairo, findings);
    tenon_status status = draw(&painter, context);
    cairo_status_t outcome = cairo_status(cairo);
    cairo_destroy(cairo);
    cairo_surface_finish(surface);
    cairo_surface_destroy(surface);
    if (outcome == CAIRO_STATUS_SUCCESS)
        return status;
    return tn_fail(outcome == CAIRO_STATUS_NO_MEMORY ? TENON_ERROR_MEMORY : TENON_ERROR_UNSUPPORTED,
                   "cannot draw on an image of %dx%d (%s)", width, height,
                   cairo_status_to_string(outcome));
}

// Hues a golden angle apart, so that classes with near numbers are far apart in colour.
tn_colour tn_colour_of(int64_t class_index) {
    double hue = fmod(0.42 + (double)class_index * 0.381966, 1) * 6, parts[3];
    for (int i = 0; i < 3; i++) {
        double sector = fmod(5 - 2 * i + hue, 6);
        parts[i] = 1 - 0.78 * fmax(0, fmin(1, fmin(sector, 4 - sector)));
    }
    return (tn_colour){parts[0], parts[1], parts[2]};
}

// Of a label's synonyms, only the first is shown.
tn_phrase tn_class_name(const tn_findings *findings, size_t index) {
    enum { MAX_BYTES = 120 };
    const char *label = tn_findings_label(findings, index);
    tn_phrase text = {""};
    if (label) {
        const char *comma = strstr(label, ", ");
        size_t wanted = tn_min(comma ? comma - label : (int64_t)strlen(label), MAX_BYTES), used = 0;
        while (used < wanted)
            used += tn_utf8_length(label + used);
        tn_phrase_append(&text, "%.*s", (int)used, label);
    } else {
        tn_phrase_append(&text, "class %lld", (long long)findings->classes[index]);
    }
    return text;
}

tn_phrase tn_caption(const tn_findings *findings, size_t index) {
    tn_phrase text = tn_class_name(findings, index);
    if (findings->areas)
        tn_phrase_append(&text, " %.1f%%", 100 * tn_findings_share(findings, index));
    else
        tn_phrase_append(&text, " %.2f", findings->scores[index]);
    return text;
}

double tn_tag_width(const tn_painter *painter, const char *text) {
    cairo_text_extents_t extents;
    cairo_text_extents(painter->cairo, text, &extents);
    return ceil(extents.x_advance + 2 * painter->padding);
}

void tn_draw_tag(const tn_painter *painter, tn_rectangle tag, const char *text, tn_colour fill,
                 double opacity) {
    cairo_t *cairo = painter->cairo;
    cairo_set_source_rgba(cairo, fill.red, fill.green, fill.blue, opacity);
    cairo_rectangle(cairo, tag.x, tag.y, tag.width, tag.height);
    cairo_fill(cairo);
    double ink = 0.299 * fill.red + 0.587 * fill.green + 0.114 * fill.blue > 0.55 ? 0.05 : 1;
    cairo_set_source_rgb(cairo, ink, ink, ink);
    cairo_move_to(cairo, tag.x + painter->padding,
                  round(tag.y + tag.height / 2 + 0.35 * painter->font_size));
    cairo_show_text(cairo, text);
    cairo_new_path(cairo);
}
