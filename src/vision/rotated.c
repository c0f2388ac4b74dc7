#include "vision/rotated.h"

tn_rotated_box tn_rotated_from(tn_box box, float angle) {
    return (tn_rotated_box){(box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2, box.x2 - box.x1,
                            box.y2 - box.y1, angle};
}

tn_box tn_rotated_bounds(tn_rotated_box box) {
    float cosine = fabsf(cosf(box.angle)), sine = fabsf(sinf(box.angle));
    float across = (box.width * cosine + box.height * sine) / 2;
    float down = (box.width * sine + box.height * cosine) / 2;
    return (tn_box){box.x - across, box.y - down, box.x + across, box.y + down};
}

// Eight would do in exact arithmetic. However rounding falls, a cut adds at most half as many
// again.
enum { MAX_CORNERS = 19 };

typedef struct polygon {
    int count;
    tn_point corners[MAX_CORNERS];
} polygon;

// Keeps the part where x is at most `limit`, and turns it by a right angle for the next cut.
static void cut_and_turn(const polygon *shape, double limit, polygon *rest) {
    rest->count = 0;
    for (int i = 0; i < shape->count; i++) {
        tn_point from = shape->corners[i], to = shape->corners[(i + 1) % shape->count];
        if (from.x <= limit)
            rest->corners[rest->count++] = (tn_point){from.y, -from.x};
        if ((from.x <= limit) != (to.x <= limit)) {
            double y = from.y + (to.y - from.y) * (limit - from.x) / (to.x - from.x);
            rest->corners[rest->count++] = (tn_point){y, -limit};
        }
    }
}

static double polygon_area(const polygon *shape) {
    double twice = 0;
    for (int i = 0; i < shape->count; i++) {
        tn_point from = shape->corners[i], to = shape->corners[(i + 1) % shape->count];
        twice += from.x * to.y - from.y * to.x;
    }
    return fabs(twice) / 2;
}

static double squared(double x, double y) {
    return x * x + y * y;
}

// Most pairs in a suppression end here, before any trigonometry.
static bool may_touch(tn_rotated_box a, tn_rotated_box b) {
    if (!(a.width > 0 && a.height > 0 && b.width > 0 && b.height > 0))
        return false;
    double reach = (sqrt(squared(a.width, a.height)) + sqrt(squared(b.width, b.height))) / 2;
    return squared(a.x - b.x, a.y - b.y) < reach * reach;
}

// In the frame where `a` is upright about the origin, its sides cut `b` one at a time.
double tn_rotated_intersection(tn_rotated_box a, tn_rotated_box b) {
    if (!may_touch(a, b))
        return 0;
    polygon shape = {4}, rest;
    tn_rotated_corners(b, shape.corners);
    double cosine = cos((double)a.angle), sine = sin((double)a.angle);
    for (int i = 0; i < 4; i++) {
        double x = shape.corners[i].x - a.x, y = shape.corners[i].y - a.y;
        shape.corners[i] = (tn_point){x * cosine + y * sine, y * cosine - x * sine};
    }
    for (int half_turn = 0; half_turn < 2; half_turn++) {
        cut_and_turn(&shape, a.width / 2.0, &rest);
        cut_and_turn(&rest, a.height / 2.0, &shape);
    }
    return polygon_area(&shape);
}

float tn_rotated_iou(tn_rotated_box a, tn_rotated_box b) {
    double shared = tn_rotated_intersection(a, b);
    double both = (double)a.width * a.height + (double)b.width * b.height;
    return shared > 0 ? (float)(shared / (both - shared)) : 0;
}

tn_rotated_box tn_rotated_to_image(const tn_placement *placement, tn_rotated_box box) {
    const tn_span *x = &placement->x, *y = &placement->y;
    double cosine = cos((double)box.angle), sine = sin((double)box.angle);
    tn_point along = {cosine / x->scale, sine / y->scale};
    double growth = hypot(along.x, along.y);
    double turn = atan2(cosine * along.y - sine * along.x, cosine * along.x + sine * along.y);
    return (tn_rotated_box){(float)tn_span_to_image(x, box.x), (float)tn_span_to_image(y, box.y),
                            (float)(box.width * growth),
                            (float)(box.height / (growth * x->scale * y->scale)),
                            (float)(box.angle + turn)};
}
