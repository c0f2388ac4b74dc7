#include "tasks/task.h"

tenon_status tn_result_keep_if_ok(tenon_status status, tenon_result **result) {
    if (status != TENON_OK) {
        tenon_result_free(*result);
        *result = NULL;
    }
    return status;
}

tenon_status tn_result_create(const tn_settings *settings, tn_extent size, tenon_result **result) {
    TN_TRY_ALLOC(*result = tn_new(tenon_result, 1));
    (*result)->task = settings->task;
    (*result)->labels = tn_labels_retain(settings->labels);
    return tn_result_keep_if_ok(
        tenon_instances_create(size.width, size.height, &(*result)->instances), result);
}

// Makes a field of the member at `offset` in each detection.
static tenon_status add_field(tenon_instances *instances, const char *name, tenon_dtype dtype,
                              tn_shape shape, const tn_detections *found, size_t offset) {
    tenon_tensor *values;
    TN_TRY(tn_instances_add(instances, name, dtype, &shape, &values));
    for (size_t i = 0; i < found->count; i++) {
        size_t size = values->bytes / found->count;
        memcpy((char *)values->data + i * size, (const char *)&found->items[i] + offset, size);
    }
    return TENON_OK;
}

tenon_status tn_instances_fill(tenon_instances *instances, const tn_detections *found,
                               bool with_boxes) {
    tn_shape each = {1, {(int64_t)found->count}}, four_each = {2, {(int64_t)found->count, 4}};
    if (with_boxes)
        TN_TRY(add_field(instances, "boxes", TENON_FLOAT32, four_each, found,
                         offsetof(tn_detection, box)));
    TN_TRY(
        add_field(instances, "scores", TENON_FLOAT32, each, found, offsetof(tn_detection, score)));
    return add_field(instances, "classes", TENON_INT64, each, found,
                     offsetof(tn_detection, class_index));
}

void tenon_result_free(tenon_result *result) {
    if (!result)
        return;
    tenon_instances_free(result->instances);
    tn_labels_release(result->labels);
    tenon_tensor_free(result->map);
    tn_free(result);
}

tenon_task tenon_result_task(const tenon_result *result) {
    return result->task;
}

const tenon_instances *tenon_result_instances(const tenon_result *result) {
    return result->instances;
}

const tenon_tensor *tenon_result_matte(const tenon_result *result) {
    return result->task == TENON_TASK_MATTE ? result->map : NULL;
}

const tenon_tensor *tenon_result_label_map(const tenon_result *result) {
    return result->task == TENON_TASK_SEGMENT ? result->map : NULL;
}

const tenon_tensor *tenon_result_point_labels(const tenon_result *result) {
    return result->task == TENON_TASK_SEGMENT3D ? result->map : NULL;
}

int64_t tenon_result_point_count(const tenon_result *result) {
    return result->point_count;
}

int64_t tenon_result_dropped_pillars(const tenon_result *result) {
    return result->dropped_pillars;
}

const char *tenon_result_warning(const tenon_result *result) {
    return *result->warning.text ? result->warning.text : NULL;
}

const char *tenon_result_label(const tenon_result *result, int64_t class_index) {
    return tn_labels_name(result->labels, class_index);
}
