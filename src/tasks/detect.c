// Detection: the head's candidates, suppressed, and taken back to the image.
#include "tasks/detect.h"

#include "vision/rotated.h"

// Bounds the work of suppression at a low threshold, as the YOLO tools do.
enum { MAX_CANDIDATES = 30000 };

static void choose(const tn_settings *settings, tn_detections *found) {
    if (settings->head->is_final) {
        tn_detections_rank(found, settings->max);
        return;
    }
    tn_detections_rank(found, tn_max(MAX_CANDIDATES, settings->max));
    tn_detections_suppress(found, (float)settings->iou, settings->agnostic, settings->max);
}

static tn_box bounds_in_image(const tn_placement *placement, const tn_detection *object) {
    tn_box box = object->box;
    if (object->angle != 0 && box.x2 > box.x1 && box.y2 > box.y1)
        box = tn_rotated_bounds(tn_rotated_from(box, object->angle));
    return tn_box_to_image(placement, box);
}

// Boxes with no area inside the image, such as those in a letterbox's padding, are dropped from
// `found`, whose boxes stay in the input's pixels.
static tenon_status add_visible(const tn_placement *placement, tn_detections *found,
                                tenon_instances *instances) {
    TN_SCOPED tn_detection *items = tn_new_raw(tn_detection, found->count);
    TN_TRY_ALLOC(items);
    tn_detections moved = {.items = items};
    for (size_t i = 0; i < found->count; i++) {
        tn_box box = bounds_in_image(placement, &found->items[i]);
        if (box.x2 > box.x1 && box.y2 > box.y1) {
            items[moved.count] = found->items[moved.count] = found->items[i];
            items[moved.count++].box = box;
        }
    }
    found->count = moved.count;
    return tn_instances_fill(instances, &moved, true);
}

static tenon_status find_objects(const tn_image_run *run, tn_decoding *decoding,
                                 tenon_instances *instances) {
    TN_TRY(tn_head_decode(run->settings, run->outputs, run->output_count, run->input, decoding));
    choose(run->settings, &decoding->found);
    TN_TRY(add_visible(&run->placement, &decoding->found, instances));
    return tn_detect_add_fields(decoding, &run->placement, instances);
}

static tenon_status read_objects(const tn_image_run *run, tenon_result *result) {
    tn_decoding decoding;
    tenon_status status = find_objects(run, &decoding, result->instances);
    tn_free(decoding.found.items);
    return status;
}

const tn_task_steps tn_detect_steps = {NULL, read_objects};
