#include "tasks/segment3d/features.h"

#include <float.h>

#include "vision/cloud.h"

// -1 for the constant.
static tenon_status find_field(const tenon_cloud *cloud, const char *feature, int64_t *field) {
    *field = -1;
    tenon_status status =
        tn_equal(feature, "1") ? TENON_OK : tn_cloud_find_feature(cloud, feature, field);
    if (status != TENON_OK)
        tenon_error_advise("check --features or --preset");
    return status;
}

tenon_status tn_feature_table_make(const tenon_cloud *cloud, const tn_name_list *features,
                                   tn_feature_table *table) {
    int64_t fields[3 + TN_MAX_NAMES] = {0, 1, 2};
    int width = 3;
    for (int i = 0; i < features->count; i++) {
        int64_t field;
        TN_TRY(find_field(cloud, features->items[i], &field));
        table->columns[i] = field < 3 ? (int)field : width;
        if (field >= 3)
            fields[width++] = field;
    }
    tn_points points;
    TN_TRY(tn_points_read(tenon_cloud_points(cloud), "points", &points));
    TN_TRY(tn_tensor_create(TENON_FLOAT32, &(tn_shape){2, {points.count, width}}, &table->rows));
    float *row = table->rows->data;
    for (int64_t point = 0; point < points.count; point++, row += width)
        for (int column = 0; column < width; column++) {
            row[column] = tn_point_at(points, point)[fields[column]];
            if (!isfinite(row[column]))
                row[0] = NAN;
        }
    return TENON_OK;
}

static void recenter(const tn_patch *patch, tn_points source, tn_recentering rule, float *points) {
    int moved_axes = rule == TN_RECENTER_XYZ ? 3 : rule == TN_RECENTER_XY ? 2 : 0;
    for (int axis = 0; axis < 3; axis++) {
        double sum = 0;
        for (int64_t row = 0; axis < moved_axes && row < patch->row_count; row++)
            sum += tn_point_at(source, patch->row_points[row])[axis];
        double mean = sum / (double)patch->row_count;
        for (int64_t row = 0; row < patch->row_count; row++) {
            double moved = tn_point_at(source, patch->row_points[row])[axis] - mean;
            // Every row must stay finite, to be in the levels' trees.
            points[3 * row + axis] =
                (float)(fabs(moved) > FLT_MAX ? copysign(FLT_MAX, moved) : moved);
        }
    }
}

tenon_status tn_patch_describe(const tn_patch *patch, tn_points source,
                               const tn_feature_table *table, const tn_settings *settings,
                               tenon_tensor **points, tenon_tensor **features) {
    int count = settings->features.count;
    TN_TRY(tn_tensor_create(TENON_FLOAT32, &(tn_shape){2, {patch->row_count, 3}}, points));
    TN_TRY(tn_tensor_create(TENON_FLOAT32, &(tn_shape){2, {patch->row_count, count}}, features));
    recenter(patch, source, settings->patching.recenter, (*points)->data);
    float mean = (float)settings->patching.field_mean, std = (float)settings->patching.field_std;
    float *feature = (*features)->data;
    for (int64_t row = 0; row < patch->row_count; row++) {
        const float *moved = tn_point_at(tn_points_of(*points), row);
        const float *fields = tn_point_at(source, patch->row_points[row]);
        for (const int *column = table->columns; column < table->columns + count; column++)
            *feature++ = *column < 0   ? 1
                         : *column < 3 ? moved[*column]
                                       : (fields[*column] - mean) / std;
    }
    return TENON_OK;
}
