// What the pipeline and the tasks share.
#ifndef TN_TASKS_TASK_H
#define TN_TASKS_TASK_H

#include "graph/graph.h"
#include "graph/tensors.h"
#include "recipe/head.h"
#include "vision/instances.h"

// Evaluates to `call`'s status, and describes the model's input if it failed.
#define tn_within_input(call, value)                                                               \
    tn_within(call, "input '%s' (%s %s)", (value)->name, tenon_dtype_name((value)->type.dtype),    \
              tn_type_shape_text(&(value)->type).text)

// The model's image input. The layout's size is 0 by 0 if it follows the image.
typedef struct tn_image_input {
    size_t index; // Among the graph's inputs.
    int rank;
    tn_input_layout layout;
} tn_image_input;

// Reads it from the model, checks the recipe against it, and settles what the recipe leaves to the
// model: `size`, the sizing rule, and the filter 'auto'.
tenon_status tn_image_input_read(const tenon_graph *graph, tn_settings *settings,
                                 tn_image_input *input);

// The tensor that the model is fed, and where the image lies in an input of `size`.
tenon_status tn_image_input_make(const tn_image_input *input, const tn_settings *settings,
                                 const tenon_image *image, tn_threads threads,
                                 tenon_tensor **tensor, tn_extent *size, tn_placement *placement);

// Inputs that only describe the image, and that a pipeline therefore fills itself.
bool tn_is_side_input(const tenon_value *input);
tenon_status tn_side_input_make(const tenon_value *input, tn_extent size,
                                const tn_placement *placement, tenon_tensor **tensor);

// What one run of a session gave. All zeros is none yet.
typedef struct tn_outputs {
    tn_model_output *items;    // One for each of `given`.
    tn_tensors given, widened; // What the items point at.
} tn_outputs;

// Runs a session on a tensor for each of its inputs, in their order. The tensors of an earlier run
// in `outputs` are reused. The caller releases `outputs`, also after a failure.
tenon_status tn_outputs_run(tenon_session *session, const tn_tensors *inputs,
                            const tenon_run_options *options, tn_outputs *outputs);
void tn_outputs_release(tn_outputs *outputs);

// What running the model on one image gave.
typedef struct tn_image_run {
    const tn_settings *settings;
    const tn_model_output *outputs;
    size_t output_count;
    tn_extent input;
    tn_placement placement;
    bool channels_last; // Of the input.
    tn_threads threads;
} tn_image_run;

typedef struct tn_task_steps {
    // Settles what the recipe leaves to the graph. May be NULL.
    void (*adapt)(const tenon_graph *graph, tn_settings *settings);
    // Fills a result that is empty.
    tenon_status (*read)(const tn_image_run *run, tenon_result *result);
} tn_task_steps;

extern const tn_task_steps tn_classify_steps, tn_detect_steps, tn_matte_steps, tn_segment_steps;

// One call of a pipeline on a cloud.
typedef struct tn_cloud_call {
    const tn_settings *settings;
    const void *state; // What the task's `create` made.
    tenon_session *session;
    const tenon_run_options *options;
    tn_threads threads;
    const tenon_cloud *cloud;
} tn_cloud_call;

// A task for clouds runs the session itself, since it may need to many times.
typedef struct tn_cloud_steps {
    // Checks the graph's inputs and outputs against the settings, and settles what those leave to
    // it. The graph may still have cycles. `state` starts as NULL, and is freed also after a
    // failure.
    tenon_status (*create)(const tenon_graph *graph, tn_settings *settings, void **state);
    // Makes the inputs of the session's first run, in its order. They start as NULL, and the caller
    // frees them, also after a failure.
    tenon_status (*make_inputs)(const tn_cloud_call *call, tenon_tensor **inputs);
    // Fills a result that is empty.
    tenon_status (*run)(const tn_cloud_call *call, tenon_result *result);
    void (*free)(void *state);
} tn_cloud_steps;

extern const tn_cloud_steps tn_detect3d_steps, tn_segment3d_steps;

bool tn_task_exists(tenon_task task);

// NULL for a task that takes images.
const tn_cloud_steps *tn_cloud_steps_of(tenon_task task);

struct tenon_result {
    tenon_task task;
    tenon_instances *instances;
    tn_labels *labels;
    tenon_tensor *map; // The matte, the label map or the point labels.
    int64_t point_count, dropped_pillars;
    tn_phrase warning;
};

// A result whose instances have no fields yet. A cloud's has a size of 0 by 0.
tenon_status tn_result_create(const tn_settings *settings, tn_extent size, tenon_result **result);

// Passes `status` through. If it is a failure, frees the result and leaves NULL in its place.
tenon_status tn_result_keep_if_ok(tenon_status status, tenon_result **result);

// Declares and sets "scores" and "classes", after "boxes" if those are wanted.
tenon_status tn_instances_fill(tenon_instances *instances, const tn_detections *found,
                               bool with_boxes);

#endif
