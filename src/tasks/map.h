// Outputs that give a value for each pixel, for matting and segmentation.
#ifndef TN_TASKS_MAP_H
#define TN_TASKS_MAP_H

#include "tasks/task.h"
#include "vision/label_map.h"

typedef struct tn_output_map {
    const tn_model_output *output;
    tn_score_map scores;
    tn_mapping to_image;
    float low, high; // The range of its values.
} tn_output_map;

// The first output that is a map of at most `max_channels`. `wanted` describes one, for the error.
tenon_status tn_output_map_find(const tn_image_run *run, int64_t max_channels, const char *wanted,
                                tn_output_map *map);

// How likely each pixel is to show the subject, from a map of one or two channels.
void tn_output_map_subject(const tn_output_map *map, tn_activation activation, float *likelihoods);

// Gives the result a map of the image's size. The bytes of what the model did not see are `unseen`.
// `window` is where the rest starts.
tenon_status tn_result_create_map(tenon_result *result, tenon_dtype dtype,
                                  const tn_mapping *to_image, int unseen, void **window);

#endif
