// What a segmenter is told of each point.
#ifndef TN_TASKS_SEGMENT3D_FEATURES_H
#define TN_TASKS_SEGMENT3D_FEATURES_H

#include "tasks/segment3d/cover.h"

// The part of a cloud that the features need.
typedef struct tn_feature_table {
    // float32 [N,W]: x, y, z and then other fields. If any of a row is not finite, neither is its
    // x.
    tenon_tensor *rows;
    int columns[TN_MAX_NAMES]; // Of each feature; -1 for the constant 1.
} tn_feature_table;

// The caller frees `rows`.
tenon_status tn_feature_table_make(const tenon_cloud *cloud, const tn_name_list *features,
                                   tn_feature_table *table);

// A patch's recentred points [N,3] and its features [N,F], from `source`, which has the table's
// columns. The caller frees both, also after a failure.
tenon_status tn_patch_describe(const tn_patch *patch, tn_points source,
                               const tn_feature_table *table, const tn_settings *settings,
                               tenon_tensor **points, tenon_tensor **features);

#endif
