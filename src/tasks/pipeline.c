#include <tenon/onnx.h>
#include <tenon/system.h>

#include "base/options.h"
#include "recipe/stored.h"
#include "tasks/task.h"

// Each task has one of the two.
static const struct {
    const tn_task_steps *for_images;
    const tn_cloud_steps *for_clouds;
} tasks[] = {
    [TENON_TASK_CLASSIFY] = {&tn_classify_steps},
    [TENON_TASK_DETECT] = {&tn_detect_steps},
    [TENON_TASK_MATTE] = {&tn_matte_steps},
    [TENON_TASK_SEGMENT] = {&tn_segment_steps},
    [TENON_TASK_DETECT3D] = {NULL, &tn_detect3d_steps},
    [TENON_TASK_SEGMENT3D] = {NULL, &tn_segment3d_steps},
};

bool tn_task_exists(tenon_task task) {
    return task >= TENON_TASK_CLASSIFY && (size_t)task < TN_COUNT_OF(tasks);
}

const tn_cloud_steps *tn_cloud_steps_of(tenon_task task) {
    return tasks[task].for_clouds;
}

// Nothing in it changes once it is made.
struct tenon_pipeline {
    tn_settings settings;
    tn_image_input input;              // For images.
    const tn_cloud_steps *cloud_steps; // NULL for images.
    void *cloud_state;
    tenon_session *session;
    tn_threads threads;
};

static tenon_status read_inputs(tenon_pipeline *pipeline, const tenon_graph *graph) {
    tn_settings *settings = &pipeline->settings;
    pipeline->cloud_steps = tn_cloud_steps_of(settings->task);
    if (!pipeline->cloud_steps)
        return tn_image_input_read(graph, settings, &pipeline->input);
    return pipeline->cloud_steps->create(graph, settings, &pipeline->cloud_state);
}

// Where the inputs are those of another task, this task's advice about them would mislead.
static tenon_status blame_task(tenon_status status, const tenon_graph *graph, tenon_task task) {
    tenon_task likely;
    const char *flags = tn_recipe_suggest_for_clouds(graph, &likely);
    if (status == TENON_OK || status == TENON_ERROR_MEMORY || !flags || likely == task)
        return status;
    return tn_invalid("the model's inputs are named for the task '%s', not '%s'; try %s",
                      tn_task_name(likely).text, tn_task_name(task).text, flags);
}

static tenon_status assemble(tenon_pipeline *pipeline, const tenon_model *model,
                             const tenon_recipe *recipe, const tenon_session_options *options) {
    TN_TRY(tn_recipe_resolve(recipe, model, &pipeline->settings));
    TN_TRY(blame_task(read_inputs(pipeline, model->graph), model->graph, pipeline->settings.task));
    if (!tenon_graph_output_count(model->graph))
        return tn_invalid("the model has no outputs");
    // First, because it refuses the cycles that a task's walk over the graph would not leave.
    TN_TRY(tenon_session_create(model, options, &pipeline->session));
    pipeline->threads = (tn_threads){tenon_session_threads(pipeline->session), tenon_cpu_count()};
    const tn_task_steps *task = tasks[pipeline->settings.task].for_images;
    if (task && task->adapt)
        task->adapt(model->graph, &pipeline->settings);
    return TENON_OK;
}

tenon_status tenon_pipeline_create(const tenon_model *model, const tenon_recipe *recipe,
                                   const tenon_session_options *options,
                                   tenon_pipeline **pipeline) {
    TN_TRY_ALLOC(*pipeline = tn_new(tenon_pipeline, 1));
    tenon_status status = assemble(*pipeline, model, recipe, options);
    if (status != TENON_OK) {
        tenon_pipeline_free(*pipeline);
        *pipeline = NULL;
    }
    return status;
}

tenon_status tenon_pipeline_open(const char *path, const tenon_recipe *recipe,
                                 const tenon_session_options *options, tenon_pipeline **pipeline) {
    *pipeline = NULL;
    tenon_model *model;
    TN_TRY(tenon_model_load(path, NULL, &model));
    tenon_status status = tenon_pipeline_create(model, recipe, options, pipeline);
    tenon_model_free(model);
    return status == TENON_ERROR_ARGUMENT ? status : tn_within(status, "%s", path);
}

void tenon_pipeline_free(tenon_pipeline *pipeline) {
    if (!pipeline)
        return;
    tenon_session_free(pipeline->session);
    if (pipeline->cloud_state)
        pipeline->cloud_steps->free(pipeline->cloud_state);
    tn_labels_release(pipeline->settings.labels);
    tn_free(pipeline);
}

tenon_task tenon_pipeline_task(const tenon_pipeline *pipeline) {
    return pipeline->settings.task;
}

tenon_session *tenon_pipeline_session(const tenon_pipeline *pipeline) {
    return pipeline->session;
}

static tenon_status check_input_kind(const tenon_pipeline *pipeline, bool is_cloud) {
    static const char *const kinds[] = {"an image", "a point cloud"};
    if (tenon_task_takes_clouds(pipeline->settings.task) == is_cloud)
        return TENON_OK;
    return tn_bad_argument("the task '%s' takes %s, not %s",
                           tn_task_name(pipeline->settings.task).text, kinds[!is_cloud],
                           kinds[is_cloud]);
}

// Tasks read the outputs themselves, so those come to the host whatever the caller asks.
static tenon_status read_run_options(const tenon_run_options *given, tenon_run_options *options) {
    tenon_run_options_init(options, sizeof *options);
    TN_TRY(tn_options_read(options, sizeof *options, given));
    options->size = sizeof *options;
    options->output_place = TENON_HOST;
    return TENON_OK;
}

// ---- Images

tenon_status tenon_pipeline_preprocess(const tenon_pipeline *pipeline, const tenon_image *image,
                                       tenon_tensor **tensor) {
    *tensor = NULL;
    TN_TRY(check_input_kind(pipeline, false));
    tn_extent size;
    tn_placement placement;
    return tn_image_input_make(&pipeline->input, &pipeline->settings, image, pipeline->threads,
                               tensor, &size, &placement);
}

// Leaves the input's size and the image's place in `run`.
static tenon_status make_inputs(const tenon_pipeline *pipeline, const tenon_image *image,
                                tenon_tensor **inputs, tn_image_run *run) {
    TN_TRY(tn_image_input_make(&pipeline->input, &pipeline->settings, image, pipeline->threads,
                               &inputs[pipeline->input.index], &run->input, &run->placement));
    for (size_t i = 0; i < tenon_session_input_count(pipeline->session); i++)
        if (i != pipeline->input.index)
            TN_TRY(tn_side_input_make(tenon_session_input(pipeline->session, i), run->input,
                                      &run->placement, &inputs[i]));
    return TENON_OK;
}

static tenon_status run_model(tenon_pipeline *pipeline, const tenon_image *image,
                              const tenon_run_options *options, tn_outputs *outputs,
                              tn_image_run *run) {
    TN_SCOPED_TENSORS inputs = {0};
    TN_TRY(tn_tensors_create(tenon_session_input_count(pipeline->session), &inputs));
    TN_TRY(make_inputs(pipeline, image, inputs.items, run));
    TN_TRY(tn_outputs_run(pipeline->session, &inputs, options, outputs));
    run->outputs = outputs->items;
    run->output_count = outputs->given.count;
    return TENON_OK;
}

tenon_status tenon_pipeline_run(tenon_pipeline *pipeline, const tenon_image *image,
                                const tenon_run_options *given, tenon_result **result) {
    *result = NULL;
    tenon_run_options options;
    TN_TRY(read_run_options(given, &options));
    TN_TRY(check_input_kind(pipeline, false));
    tn_extent size = {tenon_image_width(image), tenon_image_height(image)};
    TN_TRY(tn_result_create(&pipeline->settings, size, result));
    tn_image_run run = {&pipeline->settings, .threads = pipeline->threads};
    run.channels_last = pipeline->input.layout.channels_last && !pipeline->settings.baked;
    tn_outputs outputs = {0};
    tenon_status status = run_model(pipeline, image, &options, &outputs, &run);
    if (status == TENON_OK)
        status = tasks[pipeline->settings.task].for_images->read(&run, *result);
    tn_outputs_release(&outputs);
    return tn_result_keep_if_ok(status, result);
}

// ---- Clouds

static tn_cloud_call call_on(const tenon_pipeline *pipeline, const tenon_cloud *cloud,
                             const tenon_run_options *options) {
    return (tn_cloud_call){&pipeline->settings, pipeline->cloud_state,
                           pipeline->session,   options,
                           pipeline->threads,   cloud};
}

tenon_status tenon_pipeline_preprocess_cloud(const tenon_pipeline *pipeline,
                                             const tenon_cloud *cloud, tenon_tensor **tensors) {
    size_t count = tenon_session_input_count(pipeline->session);
    for (size_t i = 0; i < count; i++)
        tensors[i] = NULL;
    TN_TRY(check_input_kind(pipeline, true));
    tn_cloud_call call = call_on(pipeline, cloud, &(tenon_run_options){0});
    TN_SCOPED_TENSORS made = {0};
    TN_TRY(tn_tensors_create(count, &made));
    TN_TRY(pipeline->cloud_steps->make_inputs(&call, made.items));
    for (size_t i = 0; i < count; i++)
        tensors[i] = tn_tensor_retain(made.items[i]);
    return TENON_OK;
}

tenon_status tenon_pipeline_run_cloud(tenon_pipeline *pipeline, const tenon_cloud *cloud,
                                      const tenon_run_options *given, tenon_result **result) {
    *result = NULL;
    tenon_run_options options;
    TN_TRY(read_run_options(given, &options));
    TN_TRY(check_input_kind(pipeline, true));
    TN_TRY(tn_result_create(&pipeline->settings, (tn_extent){0, 0}, result));
    (*result)->point_count = tenon_cloud_points(cloud)->shape.dims[0];
    tn_cloud_call call = call_on(pipeline, cloud, &options);
    return tn_result_keep_if_ok(pipeline->cloud_steps->run(&call, *result), result);
}
