// What is drawn over a bird's-eye picture's points.
#include "media/points/overhead.h"

// ---- Boxes

static void line_to(const tn_painter *painter, const tn_overhead *view, tn_point point) {
    tn_point place = tn_overhead_place(view, point.x, point.y);
    cairo_line_to(painter->cairo, tn_drawable(place.x), tn_drawable(place.y));
}

// Its outline, and a line from its centre to its front.
static void draw_box(const tn_painter *painter, const tn_overhead *view, const float *box) {
    tn_point corners[4];
    tn_box3d_corners(box, corners);
    for (int i = 0; i < 4; i++)
        line_to(painter, view, corners[i]);
    cairo_close_path(painter->cairo);
    cairo_new_sub_path(painter->cairo);
    line_to(painter, view, (tn_point){box[0], box[1]});
    line_to(painter, view,
            (tn_point){(corners[1].x + corners[2].x) / 2, (corners[1].y + corners[2].y) / 2});
    cairo_stroke(painter->cairo);
}

// Beside the box, since a tag would hide a pedestrian.
static tn_point score_place(const tn_overhead *view, const float *box) {
    tn_point corners[4];
    tn_box3d_corners(box, corners);
    double right = fmin(fmin(corners[0].y, corners[1].y), fmin(corners[2].y, corners[3].y));
    return tn_overhead_place(view, box[0], right);
}

// One that would run into a better one is left out.
static void draw_scores(const tn_painter *painter, const tn_overhead *view) {
    enum { MOST_SCORES = 256 };
    const tn_findings *findings = painter->findings;
    double size = round(0.75 * painter->font_size);
    tn_point drawn[MOST_SCORES];
    cairo_set_font_size(painter->cairo, size);
    for (size_t i = 0, count = 0; i < findings->count && count < MOST_SCORES; i++) {
        bool shown = tn_findings_has_box3d(findings, i) && isfinite(findings->scores[i]);
        tn_point place = score_place(view, findings->boxes3d + 7 * i);
        for (size_t k = 0; shown && k < count; k++)
            shown = fabs(place.x - drawn[k].x) > 2.4 * size || fabs(place.y - drawn[k].y) > size;
        if (!shown)
            continue;
        drawn[count++] = place;
        tn_phrase text = {""};
        tn_phrase_append(&text, "%.2f", findings->scores[i]);
        tn_painter_use(painter, tn_colour_of(findings->classes[i]));
        cairo_move_to(painter->cairo, tn_drawable(round(place.x + painter->padding)),
                      tn_drawable(round(place.y + 0.35 * size)));
        cairo_show_text(painter->cairo, text.text);
        cairo_new_path(painter->cairo);
    }
    cairo_set_font_size(painter->cairo, painter->font_size);
}

// The best is drawn last, so that nothing hides it.
static void draw_boxes(const tn_painter *painter, const tn_overhead *view) {
    const tn_findings *findings = painter->findings;
    cairo_set_line_width(painter->cairo, painter->line_width);
    for (size_t i = findings->count; i-- > 0;)
        if (tn_findings_has_box3d(findings, i)) {
            tn_painter_use(painter, tn_colour_of(findings->classes[i]));
            draw_box(painter, view, findings->boxes3d + 7 * i);
        }
    if (findings->scores)
        draw_scores(painter, view);
}

// ---- The legend

enum { MOST_ENTRIES = 40 };

// For each class, its first finding and its number of boxes.
typedef struct legend {
    size_t count, first[MOST_ENTRIES], boxes[MOST_ENTRIES];
} legend;

static legend legend_of(const tn_findings *findings) {
    legend made = {0};
    for (size_t i = 0; i < findings->count; i++) {
        if (findings->boxes3d && !tn_findings_has_box3d(findings, i))
            continue;
        size_t entry = 0;
        while (entry < made.count && findings->classes[made.first[entry]] != findings->classes[i])
            entry++;
        if (entry == made.count && entry < MOST_ENTRIES)
            made.first[made.count++] = i;
        if (entry < made.count)
            made.boxes[entry]++;
    }
    return made;
}

static tn_phrase entry_text(const tn_findings *findings, const legend *entries, size_t entry) {
    size_t index = entries->first[entry];
    tn_phrase text = tn_class_name(findings, index);
    if (findings->counts)
        tn_phrase_append(&text, " %.1f%%", 100 * tn_findings_share(findings, index));
    else
        tn_phrase_append(&text, " \u00d7%zu", entries->boxes[entry]);
    return text;
}

static void draw_legend(const tn_painter *painter) {
    const tn_findings *findings = painter->findings;
    legend entries = legend_of(findings);
    tn_rectangle tag = {painter->padding, painter->padding, 0, painter->tag_height};
    for (size_t i = 0; i < entries.count; i++)
        tag.width = fmax(tag.width, tn_tag_width(painter, entry_text(findings, &entries, i).text));
    for (size_t i = 0; i < entries.count; i++) {
        int64_t class_index = findings->classes[entries.first[i]];
        tn_draw_tag(painter, tag, entry_text(findings, &entries, i).text,
                    (findings->counts ? tn_point_class_colour : tn_colour_of)(class_index), 1);
        tag.y += tag.height;
    }
}

// ---- The scale

// A bar of 1, 2 or 5 times a power of ten, in the bottom right corner.
static void draw_scale(const tn_painter *painter, const tn_overhead *view) {
    double most = view->width / 6.0 / view->scale, power = pow(10, floor(log10(most)));
    double metres = power * (most >= 5 * power ? 5 : most >= 2 * power ? 2 : 1);
    double length = round(metres * view->scale), margin = 3 * painter->padding;
    tn_phrase text = {""};
    tn_phrase_append(&text, "%g m", metres);
    tn_painter_use(painter, (tn_colour){0.8, 0.8, 0.8});
    cairo_rectangle(painter->cairo, view->width - margin - length, view->height - margin, length,
                    painter->line_width);
    cairo_fill(painter->cairo);
    cairo_move_to(painter->cairo,
                  view->width - margin - tn_tag_width(painter, text.text) + 2 * painter->padding,
                  view->height - margin - painter->padding);
    cairo_show_text(painter->cairo, text.text);
    cairo_new_path(painter->cairo);
}

static tenon_status draw_notes(const tn_painter *painter, const void *view) {
    if (painter->findings->boxes3d)
        draw_boxes(painter, view);
    draw_legend(painter);
    draw_scale(painter, view);
    return TENON_OK;
}

tenon_status tn_overhead_annotate(const tn_overhead *view, const tn_findings *findings,
                                  tenon_image *bgra) {
    // Objects are far smaller than in a photo, so lines and text are those of a smaller one.
    tn_findings smaller = *findings;
    smaller.width = view->width / 2;
    smaller.height = view->height / 2;
    return tn_paint(&smaller, bgra, draw_notes, view);
}
