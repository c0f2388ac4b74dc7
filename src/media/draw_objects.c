// Boxes, keypoints and their tags.
#include <math.h>

#include "media/painter.h"
#include "vision/rotated.h"

// On whole pixels, so that edges are sharp.
static tn_rectangle box_of(const tn_findings *findings, size_t index) {
    const float *box = findings->boxes + 4 * index;
    double x = round(tn_drawable(box[0])), y = round(tn_drawable(box[1]));
    return (tn_rectangle){x, y, fmax(round(tn_drawable(box[2])) - x, 1),
                          fmax(round(tn_drawable(box[3])) - y, 1)};
}

static tn_rotated_box rotated_box_of(const tn_findings *findings, size_t index) {
    tn_rotated_box box;
    memcpy(&box, findings->rotated_boxes + 5 * index, sizeof box);
    return box;
}

static void trace_rotated(cairo_t *cairo, tn_rotated_box box) {
    tn_point corners[4];
    tn_rotated_corners(box, corners);
    for (int i = 0; i < 4; i++)
        cairo_line_to(cairo, tn_drawable(corners[i].x), tn_drawable(corners[i].y));
    cairo_close_path(cairo);
}

// An upright box's line lies inside it, so that it shows at the image's edge too.
static void draw_outline(const tn_painter *painter, size_t index) {
    const tn_findings *findings = painter->findings;
    tn_rectangle box = box_of(findings, index);
    double width = painter->line_width;
    tn_painter_use(painter, tn_colour_of(findings->classes[index]));
    cairo_set_line_width(painter->cairo, width);
    if (findings->rotated_boxes)
        trace_rotated(painter->cairo, rotated_box_of(findings, index));
    else
        cairo_rectangle(painter->cairo, box.x + width / 2, box.y + width / 2, box.width - width,
                        box.height - width);
    cairo_stroke(painter->cairo);
}

// COCO's keypoints are the nose, and then the left and the right eye, ear, shoulder, elbow, wrist,
// hip, knee and ankle.
enum { COCO_KEYPOINTS = 17 };
static const uint8_t coco_limbs[][2] = {
    {0, 1}, {0, 2},  {1, 2},  {1, 3},  {2, 4},   {3, 5},   {4, 6},   {5, 6},   {5, 7},  {6, 8},
    {7, 9}, {8, 10}, {5, 11}, {6, 12}, {11, 12}, {11, 13}, {12, 14}, {13, 15}, {14, 16}};

static bool is_seen(const float *point) {
    return point[2] > 0.5f && tn_drawable(point[0]) == point[0] &&
           tn_drawable(point[1]) == point[1];
}

// The left side has one colour and the right another, so that a swap shows.
static void draw_skeleton(const tn_painter *painter, const float (*points)[3]) {
    static const tn_colour sides[] = {{1, 0.6, 0.15}, {0.2, 0.65, 1}}, middle = {1, 1, 1};
    for (size_t i = 0; i < TN_COUNT_OF(coco_limbs); i++) {
        int from = coco_limbs[i][0], to = coco_limbs[i][1];
        if (!is_seen(points[from]) || !is_seen(points[to]))
            continue;
        tn_painter_use(painter, from == 0 || from % 2 == to % 2 ? sides[to % 2] : middle);
        cairo_move_to(painter->cairo, points[from][0], points[from][1]);
        cairo_line_to(painter->cairo, points[to][0], points[to][1]);
        cairo_stroke(painter->cairo);
    }
}

static void draw_keypoints(const tn_painter *painter, size_t index) {
    const tn_findings *findings = painter->findings;
    const float(*points)[3] =
        (const float(*)[3])findings->keypoints + index * findings->keypoint_count;
    if (findings->keypoint_count == COCO_KEYPOINTS)
        draw_skeleton(painter, points);
    for (size_t i = 0; i < findings->keypoint_count; i++)
        if (is_seen(points[i])) {
            cairo_new_sub_path(painter->cairo);
            cairo_arc(painter->cairo, points[i][0], points[i][1], painter->line_width + 1, 0,
                      2 * M_PI);
        }
    tn_painter_use(painter, tn_colour_of(findings->classes[index]));
    cairo_fill(painter->cairo);
}

// What a tag is set against: the box, or a rotated one's highest corner.
static tn_rectangle anchor_of(const tn_findings *findings, size_t index) {
    tn_rectangle box = box_of(findings, index);
    if (!findings->rotated_boxes)
        return box;
    tn_point corners[4];
    tn_rotated_corners(rotated_box_of(findings, index), corners);
    tn_point top = corners[0];
    for (int i = 1; i < 4; i++)
        top = corners[i].y < top.y ? corners[i] : top;
    return (tn_rectangle){round(top.x), box.y, 0, 0};
}

static double shared_area(tn_rectangle a, tn_rectangle b) {
    return fmax(0, fmin(a.x + a.width, b.x + b.width) - fmax(a.x, b.x)) *
           fmax(0, fmin(a.y + a.height, b.y + b.height) - fmax(a.y, b.y));
}

// Above the box if that is free; else the corner that earlier tags cover least. A small object is
// not hidden under its own tag.
static tn_rectangle place_tag(const tn_painter *painter, size_t index,
                              const tn_rectangle *earlier) {
    const tn_findings *findings = painter->findings;
    tn_rectangle box = anchor_of(findings, index), best = {0};
    double width = tn_tag_width(painter, tn_caption(findings, index).text),
           height = painter->tag_height;
    double tops[] = {box.y - height, box.y, box.y + box.height - height, box.y + box.height};
    double least = INFINITY;
    for (size_t i = 0; i < TN_COUNT_OF(tops) && least > 0; i++) {
        bool inside = i == 1 || i == 2;
        if (inside && box.height < 3 * height)
            continue;
        tn_rectangle tag = {fmax(0, fmin(box.x, findings->width - width)),
                            fmax(0, fmin(tops[i], findings->height - height)), width, height};
        double covered = 0;
        for (size_t other = 0; other < index; other++)
            covered += shared_area(tag, earlier[other]);
        if (covered < least) {
            least = covered;
            best = tag;
        }
    }
    return best;
}

// The best are placed first and drawn last, so that nothing hides them.
tenon_status tn_draw_objects(const tn_painter *painter) {
    const tn_findings *findings = painter->findings;
    TN_SCOPED tn_rectangle *tags = tn_new(tn_rectangle, findings->count);
    TN_TRY_ALLOC(tags);
    for (size_t i = 0; i < findings->count; i++)
        tags[i] = place_tag(painter, i, tags);
    for (size_t i = findings->count; i-- > 0;)
        draw_outline(painter, i);
    for (size_t i = findings->count; findings->keypoints && i-- > 0;)
        draw_keypoints(painter, i);
    for (size_t i = findings->count; i-- > 0;)
        tn_draw_tag(painter, tags[i], tn_caption(findings, i).text,
                    tn_colour_of(findings->classes[i]), 1);
    return TENON_OK;
}
