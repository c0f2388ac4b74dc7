// A result's standard fields as arrays, for the code that writes and draws results.
#ifndef TN_MEDIA_FINDINGS_H
#define TN_MEDIA_FINDINGS_H

#include <math.h>
#include <tenon/media.h>

#include "base/memory.h"

// An array that the result lacks is NULL, and one of no objects may be.
typedef struct tn_findings {
    const tenon_result *result;
    tenon_task task;
    int width, height;
    size_t count; // Of objects, or of classes. 0 for a matte.
    const float *boxes;
    const float *scores;
    const int64_t *classes;
    const int64_t *areas; // Of a segmentation's classes.
    const float *rotated_boxes;
    const uint8_t *masks;
    const float *keypoints;
    size_t keypoint_count; // Of each object.
    const float *boxes3d;
    const int64_t *counts; // Of a 3-D segmentation's classes.
} tn_findings;

// NULL if the field is not set.
static inline const tenon_tensor *tn_field_values(const tenon_instances *instances,
                                                  const char *name) {
    const tenon_tensor *values;
    bool found = tenon_instances_has(instances, name) &&
                 tenon_instances_get(instances, name, &values) == TENON_OK;
    return found ? values : NULL;
}

static inline const void *tn_field_data(const tenon_instances *instances, const char *name) {
    const tenon_tensor *values = tn_field_values(instances, name);
    return values ? tenon_tensor_data(values) : NULL;
}

// The caller may have added a field of any form under a standard name, so the form is checked. In
// `row`, -1 is any length, and 0 ends the axes.
static inline const void *tn_field_of_form(const tenon_instances *instances, const char *name,
                                           tenon_dtype dtype, const int64_t *row) {
    const tenon_tensor *values = tn_field_values(instances, name);
    if (!values || tenon_tensor_dtype(values) != dtype)
        return NULL;
    size_t axis = 1, rank = tenon_tensor_rank(values);
    for (; *row; row++, axis++)
        if (axis == rank || (*row != -1 && *row != tenon_tensor_dims(values)[axis]))
            return NULL;
    return axis == rank ? tenon_tensor_data(values) : NULL;
}

static inline void tn_findings_read_objects(const tenon_instances *instances, tn_findings *found) {
    found->boxes = tn_field_data(instances, "boxes");
    found->rotated_boxes =
        tn_field_of_form(instances, "rotated_boxes", TENON_FLOAT32, (int64_t[]){5, 0});
    found->masks = tn_field_of_form(instances, "masks", TENON_BOOL,
                                    (int64_t[]){found->height, found->width, 0});
    found->keypoints =
        tn_field_of_form(instances, "keypoints", TENON_FLOAT32, (int64_t[]){-1, 3, 0});
    if (found->keypoints)
        found->keypoint_count = tenon_tensor_dims(tn_field_values(instances, "keypoints"))[1];
}

static inline tenon_status tn_findings_read(const tenon_result *result, tn_findings *findings) {
    const tenon_instances *instances = tenon_result_instances(result);
    *findings = (tn_findings){result, tenon_result_task(result), tenon_instances_width(instances),
                              tenon_instances_height(instances)};
    if (findings->task == TENON_TASK_MATTE)
        return TENON_OK;
    findings->classes = tn_field_data(instances, "classes");
    if (findings->task == TENON_TASK_SEGMENT)
        findings->areas = tn_field_data(instances, "areas");
    else if (findings->task == TENON_TASK_SEGMENT3D)
        findings->counts = tn_field_data(instances, "counts");
    else // A data set's boxes have none.
        findings->scores = tn_field_of_form(instances, "scores", TENON_FLOAT32, (int64_t[]){0});
    if (findings->task == TENON_TASK_DETECT3D)
        findings->boxes3d = tn_field_data(instances, "boxes3d");
    if (findings->task == TENON_TASK_DETECT)
        tn_findings_read_objects(instances, findings);
    return tenon_instances_length(instances, &findings->count);
}

// NULL if the class has no name.
static inline const char *tn_findings_label(const tn_findings *findings, size_t index) {
    return tenon_result_label(findings->result, findings->classes[index]);
}

// KITTI's DontCare regions have none.
static inline bool tn_findings_has_box3d(const tn_findings *findings, size_t index) {
    for (int i = 0; i < 7; i++)
        if (!isfinite(findings->boxes3d[7 * index + i]))
            return false;
    return true;
}

// How much of the image or of the cloud a segmentation's class takes, from 0 to 1.
static inline double tn_findings_share(const tn_findings *findings, size_t index) {
    if (findings->counts)
        return (double)findings->counts[index] / (double)tenon_result_point_count(findings->result);
    return (double)findings->areas[index] / findings->width / findings->height;
}

static inline const uint8_t *tn_findings_mask(const tn_findings *findings, size_t index) {
    return findings->masks + index * findings->height * findings->width;
}

#endif
