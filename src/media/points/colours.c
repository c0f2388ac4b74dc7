#include "media/points/colours.h"

#include <math.h>

tenon_status tn_coloured_points_read(const tenon_cloud *cloud, const tenon_result *result,
                                     tn_coloured_points *points) {
    const tenon_tensor *rows = tenon_cloud_points(cloud);
    const tenon_tensor *labels = result ? tenon_result_point_labels(result) : NULL;
    int64_t red = tenon_cloud_find_field(cloud, "r");
    *points = (tn_coloured_points){
        tenon_tensor_data(rows), (size_t)tenon_tensor_dims(rows)[0],
        (size_t)tenon_tensor_dims(rows)[1], labels ? tenon_tensor_data(labels) : NULL,
        red >= 0 && tenon_cloud_find_field(cloud, "b") == red + 2 ? red : -1};
    if (result && !tenon_task_takes_clouds(tenon_result_task(result)))
        return tn_bad_argument("the result is of an image, not of a point cloud");
    if (labels && tenon_tensor_count(labels) != points->count)
        return tn_bad_argument("the result is of a cloud of %zu points, not %zu",
                               tenon_tensor_count(labels), points->count);
    return TENON_OK;
}

// A point is too small to show a slight change of hue. Classes 5, 8 and 13 apart have near hues, so
// they differ in lightness too.
tn_colour tn_point_class_colour(int64_t class_index) {
    if (class_index < 0)
        return (tn_colour){0.5, 0.5, 0.5};
    static const double scales[] = {1, 0.5, 0.68}, lifts[] = {0, 0.5, 0};
    double scale = scales[class_index % 3], lift = lifts[class_index % 3];
    tn_colour hue = tn_colour_of(class_index);
    return (tn_colour){hue.red * scale + lift, hue.green * scale + lift, hue.blue * scale + lift};
}

static uint8_t byte_of(double level) {
    return (uint8_t)lround(fmin(fmax(level, 0), 255));
}

void tn_point_colour(const tn_coloured_points *points, size_t index, uint8_t rgb[3]) {
    if (points->labels) {
        tn_colour colour = tn_point_class_colour(points->labels[index]);
        rgb[0] = byte_of(255 * colour.red);
        rgb[1] = byte_of(255 * colour.green);
        rgb[2] = byte_of(255 * colour.blue);
        return;
    }
    for (int i = 0; i < 3; i++)
        rgb[i] = byte_of(points->rows[index * points->columns + points->red + i]);
}
