// Semantic segmentation: a class for each pixel, and the area of each class.

#include "tasks/classes.h"
#include "tasks/map.h"

enum { MAX_CLASSES = 1 << 16 };

typedef struct labelling {
    const tn_image_run *run;
    tn_output_map map;
    void *window;
    int64_t class_count;
} labelling;

static tenon_status label_scores(labelling *job, const tn_score_map *scores) {
    const tn_mapping *to_image = &job->map.to_image;
    job->class_count = scores->channels;
    TN_TRY(tn_labels_check_count(job->run->settings->labels, scores->channels));
    return tn_label_scores(scores, to_image, job->run->threads, job->window,
                           to_image->across.resized);
}

// One channel of floats scores class 1 against class 0.
static tenon_status label_subject(labelling *job) {
    const tn_extent size = job->map.scores.size;
    const int64_t count = (int64_t)size.width * size.height;
    TN_SCOPED float *planes = tn_new_raw(float, 2 * count);
    TN_TRY_ALLOC(planes);
    tn_output_map_subject(&job->map, job->run->settings->activation, planes + count);
    for (int64_t i = 0; i < count; i++)
        planes[i] = 1 - planes[count + i];
    return label_scores(job, &(tn_score_map){planes, size, 2, count, 1});
}

// Whether one channel holds the classes themselves. Some exports cast them to floats. Zeros and
// ones alone are left as scores.
static bool holds_classes(const labelling *job) {
    const tn_model_output *output = job->map.output;
    if (!tn_dtype_is_float(output->given->dtype))
        return true;
    if (job->run->settings->activation != TN_ACTIVATION_AUTO || job->map.low < 0 ||
        job->map.high < 2)
        return false;
    const float *values = output->tensor->data;
    for (int64_t i = 0; i < output->tensor->count; i++)
        if (values[i] != floorf(values[i]))
            return false;
    return true;
}

static tenon_status label_classes(labelling *job) {
    const tn_model_output *output = job->map.output;
    const tn_mapping *to_image = &job->map.to_image;
    const float *values = output->tensor->data;
    TN_SCOPED int32_t *classes = tn_new_raw(int32_t, output->tensor->count);
    TN_TRY_ALLOC(classes);
    for (int64_t i = 0; i < output->tensor->count; i++) {
        if (values[i] >= MAX_CLASSES)
            return tn_invalid("output '%s' holds %.0f, which is too large for a class",
                              output->name, values[i]);
        classes[i] = values[i] < 0 ? -1 : (int32_t)values[i];
        job->class_count = tn_max(job->class_count, classes[i] + 1);
    }
    TN_TRY(tn_labels_check_class(job->run->settings->labels, job->class_count - 1));
    return tn_label_classes(classes, job->map.scores.size.width, to_image, job->run->threads,
                            job->window, to_image->across.resized);
}

static tenon_status read_labels(const tn_image_run *run, tenon_result *result) {
    labelling job = {run};
    TN_TRY(tn_output_map_find(run, MAX_CLASSES, "a segmentation is a map of scores or of classes",
                              &job.map));
    TN_TRY(tn_result_create_map(result, TENON_INT32, &job.map.to_image, 0xff, &job.window));
    if (job.map.scores.channels > 1)
        TN_TRY(label_scores(&job, &job.map.scores));
    else if (holds_classes(&job))
        TN_TRY(label_classes(&job));
    else
        TN_TRY(label_subject(&job));
    return tn_result_list_classes(result, job.class_count, "areas");
}

const tn_task_steps tn_segment_steps = {NULL, read_labels};
