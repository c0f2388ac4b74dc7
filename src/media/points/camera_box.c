#include <math.h>
#include <string.h>

#include "media/points/calibration.h"

static void apply(const double matrix[3][4], const double *point, double *moved) {
    for (int i = 0; i < 3; i++)
        moved[i] = matrix[i][0] * point[0] + matrix[i][1] * point[1] + matrix[i][2] * point[2] +
                   matrix[i][3];
}

// A box stands upright in both frames, though they lean a little from each other. So its floor's
// middle is moved exactly, and its heading is the camera's as the LiDAR sees it from above.
void tn_box_to_lidar(const tenon_calibration *calibration, const tn_camera_box *box, float *box3d) {
    const double(*m)[4] = calibration->to_lidar;
    double bottom[3], right = cos(box->rotation), ahead = -sin(box->rotation);
    apply(m, box->bottom, bottom);
    double yaw = atan2(m[1][0] * right + m[1][2] * ahead, m[0][0] * right + m[0][2] * ahead);
    double values[] = {bottom[0],   bottom[1], bottom[2] + box->height / 2, box->length, box->width,
                       box->height, yaw};
    for (int i = 0; i < 7; i++)
        box3d[i] = (float)values[i];
}

tn_camera_box tn_box_to_camera(const tenon_calibration *calibration, const float *box3d) {
    const double(*m)[4] = calibration->to_lidar;
    tn_camera_box box = {box3d[5], box3d[4], box3d[3]};
    apply(calibration->to_camera, (double[]){box3d[0], box3d[1], box3d[2] - box.height / 2},
          box.bottom);
    double x = cos((double)box3d[6]), y = sin((double)box3d[6]);
    double sign = copysign(1, m[0][0] * m[1][2] - m[0][2] * m[1][0]);
    double right = sign * (m[1][2] * x - m[0][2] * y), ahead = sign * (m[0][0] * y - m[1][0] * x);
    box.rotation = atan2(-ahead, right);
    return box;
}

double tn_box_alpha(const tn_camera_box *box) {
    return remainder(box->rotation - atan2(box->bottom[0], box->bottom[2]), 2 * M_PI);
}

// The bits of `index` choose the end, the side and the level. The last of `seen` is the depth.
static void project_corner(const tenon_calibration *calibration, const tn_camera_box *box,
                           int index, double *seen) {
    double along = (index & 1 ? 0.5 : -0.5) * box->length;
    double across = (index & 2 ? 0.5 : -0.5) * box->width;
    double cosine = cos(box->rotation), sine = sin(box->rotation);
    double corner[] = {box->bottom[0] + along * cosine + across * sine,
                       box->bottom[1] - (index & 4 ? box->height : 0),
                       box->bottom[2] - along * sine + across * cosine};
    apply(calibration->to_pixels, corner, seen);
}

// What is behind the camera would project to the wrong side, so an edge ends where it gets near.
static void include_edge(const double *from, const double *to, double *bounds) {
    const double near = 0.1;
    if (!(from[2] >= near))
        return;
    double share = to[2] >= near ? 0 : (from[2] - near) / (from[2] - to[2]);
    for (int axis = 0; axis < 2; axis++) {
        double start = from[axis] / from[2];
        double end =
            (from[axis] + share * (to[axis] - from[axis])) / (from[2] + share * (to[2] - from[2]));
        bounds[axis] = fmin(bounds[axis], fmin(start, end));
        bounds[axis + 2] = fmax(bounds[axis + 2], fmax(start, end));
    }
}

void tn_box_in_image(const tenon_calibration *calibration, const tn_camera_box *box, int width,
                     int height, double *bounds) {
    double corners[8][3], whole[] = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (int i = 0; i < 8; i++)
        project_corner(calibration, box, i, corners[i]);
    for (int i = 0; i < 8; i++)
        for (int bit = 1; bit < 8; bit <<= 1)
            include_edge(corners[i], corners[i ^ bit], whole);
    for (int i = 0; i < 4; i++)
        bounds[i] = fmax(0, fmin(whole[i], (i % 2 ? height : width) - 1));
    if (bounds[2] <= bounds[0] || bounds[3] <= bounds[1])
        memset(bounds, 0, 4 * sizeof *bounds);
}
