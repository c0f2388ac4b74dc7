// Boxes between a LiDAR's frame and a camera's.
#ifndef TN_MEDIA_POINTS_CALIBRATION_H
#define TN_MEDIA_POINTS_CALIBRATION_H

#include <tenon/kitti.h>

// Each is a matrix for points with a fourth coordinate of 1.
struct tenon_calibration {
    double to_camera[3][4], to_lidar[3][4], to_pixels[3][4];
};

// As a label line has it, in order. The camera's x is to the right, y down and z ahead.
typedef struct tn_camera_box {
    double height, width, length;
    double bottom[3]; // The middle of its floor.
    double rotation;  // About y. At 0, the length lies along x.
} tn_camera_box;

// Each undoes the other.
void tn_box_to_lidar(const tenon_calibration *calibration, const tn_camera_box *box, float *box3d);
tn_camera_box tn_box_to_camera(const tenon_calibration *calibration, const float *box3d);

// Its rotation, as seen along the ray to it.
double tn_box_alpha(const tn_camera_box *box);

// Left, top, right and bottom of what an image shows of it; all 0 if it shows nothing.
void tn_box_in_image(const tenon_calibration *calibration, const tn_camera_box *box, int width,
                     int height, double *bounds);

#endif
