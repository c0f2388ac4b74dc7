// Classification: the best classes of the model's first output.
#include <math.h>

#include "tasks/classes.h"

static bool is_list(const tenon_tensor *tensor) {
    int long_axes = 0;
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        long_axes += tensor->shape.dims[axis] != 1;
    return tensor->count > 0 && long_axes <= 1;
}

static tenon_status read_classes(const tn_image_run *run, tenon_result *result) {
    const tn_settings *settings = run->settings;
    const char *name = run->outputs[0].name;
    const tenon_tensor *output = run->outputs[0].tensor;
    if (!is_list(output))
        return tn_invalid("a classifier gives [1,C], but output '%s' is %s; check --preset or "
                          "--task",
                          name, tn_shape_text(&output->shape).text);
    TN_TRY(tn_labels_check_count(settings->labels, output->count));
    TN_SCOPED float *scores = tn_new_raw(float, output->count);
    TN_TRY_ALLOC(scores);
    TN_SCOPED tn_detection *items = tn_new_raw(tn_detection, output->count);
    TN_TRY_ALLOC(items);

    tn_activate_scores(settings->activation, output->data, output->count, scores);
    tn_detections found = {.items = items};
    for (int64_t i = 0; i < output->count; i++) {
        if (!isfinite(scores[i]))
            return tn_invalid("output '%s' holds NaN or infinity; check --mean and --std", name);
        if (scores[i] > (float)settings->score)
            items[found.count++] = (tn_detection){.score = scores[i], .class_index = i};
    }
    tn_detections_rank(&found, settings->max);
    return tn_instances_fill(result->instances, &found, false);
}

const tn_task_steps tn_classify_steps = {tn_settle_activation, read_classes};
