// A recipe's values, parsed.
#ifndef TN_RECIPE_SETTINGS_H
#define TN_RECIPE_SETTINGS_H

#include <tenon/pipeline.h>

#include "recipe/fields.h"
#include "recipe/labels.h"
#include "vision/preprocess.h"

typedef enum tn_activation {
    TN_ACTIVATION_AUTO,
    TN_ACTIVATION_SOFTMAX,
    TN_ACTIVATION_SIGMOID,
    TN_ACTIVATION_NONE,
} tn_activation;

typedef enum tn_pairs { TN_PAIRS_BEST, TN_PAIRS_ALL } tn_pairs;
typedef enum tn_box_coding { TN_BOX_CORNERS, TN_BOX_CENTER } tn_box_coding;
typedef enum tn_box_units { TN_BOX_PIXELS, TN_BOX_RELATIVE } tn_box_units;

// Where each value lies in a row of `count`; -1 if it is absent.
typedef struct tn_columns {
    int count;
    int box[4], score, class_index, batch;
} tn_columns;

enum { TN_MAX_ANCHORS = 32 };

// A width and a height for each.
typedef struct tn_anchors {
    size_t count;
    float sizes[2 * TN_MAX_ANCHORS];
} tn_anchors;

// How many keypoints a row holds, and how many numbers each has: 2 or 3.
typedef struct tn_keypoint_shape {
    int count, numbers;
} tn_keypoint_shape;

enum { TN_MAX_NUMBERS = 128, TN_MAX_NAMES = 32, TN_MAX_NAME_LENGTH = 31 };

typedef struct tn_number_list {
    int count;
    double values[TN_MAX_NUMBERS];
} tn_number_list;

typedef struct tn_name_list {
    int count;
    char items[TN_MAX_NAMES][TN_MAX_NAME_LENGTH + 1];
} tn_name_list;

typedef enum tn_network { TN_NETWORK_KPCONV, TN_NETWORK_RANDLANET } tn_network;
typedef enum tn_recentering { TN_RECENTER_NONE, TN_RECENTER_XY, TN_RECENTER_XYZ } tn_recentering;

enum { TN_MAX_PATCH_POINTS = 1 << 24 };

// How a cloud is cut into patches for a segmenter, and how those are described to it.
typedef struct tn_patching {
    bool has_network;
    tn_network network;
    double cell, radius, conv_radius; // A radius of 0 is no bound.
    int points, neighbors;
    tn_number_list ratios;
    tn_recentering recenter;
    double field_mean, field_std;
    // A preset's sizes yield to the model. Those that the user set must suit it.
    bool points_is_set, neighbors_is_set, ratios_is_set;
} tn_patching;

typedef enum tn_yaw { TN_YAW_CAMERA, TN_YAW_LIDAR } tn_yaw;

typedef struct tn_detect3d_settings {
    tn_number_list range, voxel_size;
    int pillar_points; // 0 leaves it to the model.
    int max_pillars;
    tn_number_list anchor_range, anchor_sizes, anchor_bottoms, anchor_rotations;
    double direction_offset;
    tn_yaw yaw;
    int candidates;
} tn_detect3d_settings;

typedef struct tn_settings {
    tenon_task task;
    tn_labels *labels; // NULL if there are none.

    tn_extent size;     // 0 by 0 if nothing gives one.
    bool size_is_exact; // It was given as WxH, not as one number, and so never follows the image.
    tn_sizing sizing;
    bool baked; // The graph takes the image as it is, and pre-processes it as these settings say.
    tn_preprocessing preprocessing;
    // A preset's size and normalisation yield to the model. Those that the user set must suit it.
    bool size_is_set, normalization_is_set;

    double score;
    int max;
    tn_activation activation;
    tn_filter matte_filter;

    const struct tn_head *head;
    double iou;
    bool agnostic;
    tn_pairs pairs;
    int background_class; // -1 if there is none.
    tn_box_coding box_coding;
    tn_box_units box_units;
    tn_columns columns;
    tn_anchors anchors;
    tn_keypoint_shape keypoints;
    bool rotated;
    tn_fields fields;

    tn_patching patching;

    tn_name_list features; // Of each point of a cloud. What a name means is up to the task.
    tn_detect3d_settings detect3d;
} tn_settings;

// As a recipe spells it.
tn_phrase tn_task_name(tenon_task task);

// Parses the values in force for a model, and checks that they are enough and agree. `given` and
// `model` may be NULL. The caller releases `labels`, also after a failure.
tenon_status tn_recipe_resolve(const tenon_recipe *given, const tenon_model *model,
                               tn_settings *settings);

#endif
