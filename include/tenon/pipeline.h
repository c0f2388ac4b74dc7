// A model with the code around it: an image or a point cloud goes in, and a result comes out.
#ifndef TENON_PIPELINE_H
#define TENON_PIPELINE_H

#include <tenon/cloud.h>
#include <tenon/image.h>
#include <tenon/instances.h>
#include <tenon/recipe.h>
#include <tenon/session.h>

TENON_BEGIN_DECLS

typedef enum tenon_task {
    TENON_TASK_CLASSIFY = 1, // Gives "scores" and "classes".
    TENON_TASK_DETECT = 2,   // Gives "boxes", "scores" and "classes".
    TENON_TASK_MATTE = 3,    // Gives a matte, and no fields.
    TENON_TASK_SEGMENT = 4,  // Gives a label map, and the "classes" in it with their "areas".
    TENON_TASK_DETECT3D = 5, // Gives "boxes3d", "scores" and "classes".
    // Gives point labels, and the "classes" among them with their "counts".
    TENON_TASK_SEGMENT3D = 6,
} tenon_task;

// Whether a task's input is a point cloud, and not an image.
TENON_API bool tenon_task_takes_clouds(tenon_task task);

// Any number of threads may run one pipeline at once.
typedef struct tenon_pipeline tenon_pipeline;

// What a run found. It may outlive its pipeline and its input.
typedef struct tenon_result tenon_result;

// Compiles a model whose input is an image. Its layout (NCHW or NHWC), channels (1 or 3),
// element type (float32, float16 or uint8) and size are read from the model. It may also have
// DETR's "pixel_mask" and RT-DETR's "orig_target_sizes", which the pipeline fills. The inputs of a
// model for point clouds are found by name: see docs/point-clouds.md.
//
// The pipeline keeps what it needs of `model` and `recipe`. A NULL recipe is an empty one; one that
// leaves out what is needed is TENON_ERROR_ARGUMENT. `options` may be NULL.
TENON_API tenon_status tenon_pipeline_create(const tenon_model *model, const tenon_recipe *recipe,
                                             const tenon_session_options *options,
                                             tenon_pipeline **pipeline);

// Loads an ONNX file and does the same.
TENON_API tenon_status tenon_pipeline_open(const char *path, const tenon_recipe *recipe,
                                           const tenon_session_options *options,
                                           tenon_pipeline **pipeline);

TENON_API void tenon_pipeline_free(tenon_pipeline *pipeline);

TENON_API tenon_task tenon_pipeline_task(const tenon_pipeline *pipeline);

// The session that runs the model. It belongs to the pipeline.
TENON_API tenon_session *tenon_pipeline_session(const tenon_pipeline *pipeline);

// Runs the pipeline on an image of any size and format. Outputs that do not suit the recipe, or its
// labels, are TENON_ERROR_INVALID. `options` may be NULL, and its `output_place` is ignored.
TENON_API tenon_status tenon_pipeline_run(tenon_pipeline *pipeline, const tenon_image *image,
                                          const tenon_run_options *options, tenon_result **result);

// The tensor that a run would feed the model, for comparing with the training side's.
TENON_API tenon_status tenon_pipeline_preprocess(const tenon_pipeline *pipeline,
                                                 const tenon_image *image, tenon_tensor **tensor);

// Runs a pipeline whose task takes clouds. Points that are not finite are left out. Giving a cloud
// to a pipeline for images, or the reverse, is TENON_ERROR_ARGUMENT.
TENON_API tenon_status tenon_pipeline_run_cloud(tenon_pipeline *pipeline, const tenon_cloud *cloud,
                                                const tenon_run_options *options,
                                                tenon_result **result);

// The tensors that a run would feed the model (for its first patch, if it takes several): one for
// each of the session's inputs, in their order. After a failure they are all NULL.
TENON_API tenon_status tenon_pipeline_preprocess_cloud(const tenon_pipeline *pipeline,
                                                       const tenon_cloud *cloud,
                                                       tenon_tensor **tensors);

TENON_API void tenon_result_free(tenon_result *result);
TENON_API tenon_task tenon_result_task(const tenon_result *result);

// The objects or the classes that were found, best first. They belong to the result.
TENON_API const tenon_instances *tenon_result_instances(const tenon_result *result);

// A copy of a result that holds other instances, such as a selection of its own, to draw or to
// write as JSON. They keep its image size and its fields, and may have more.
TENON_API tenon_status tenon_result_with_instances(const tenon_result *result,
                                                   const tenon_instances *instances,
                                                   tenon_result **copy);

// A 3-D detector's result that holds the caller's boxes, such as a data set's, to draw or to write.
// `instances` have "boxes3d" and "classes", and may have "scores" and more. A label may be NULL.
TENON_API tenon_status tenon_result_from_boxes3d(const tenon_instances *instances,
                                                 const char *const *labels, size_t label_count,
                                                 tenon_result **result);

// A matting result's float32 [H,W], from 0 to 1, at the image's size; else NULL. <tenon/matte.h>
// makes pictures from it. It belongs to the result.
TENON_API const tenon_tensor *tenon_result_matte(const tenon_result *result);

// Steadies a video's matte: moves it towards the last frame's by `strength`, from 0 to below 1,
// where the two are close, and less where they are far apart, so that motion leaves no trail.
TENON_API tenon_status tenon_result_smooth(tenon_result *result, const tenon_result *previous,
                                           double strength);

// A segmentation's int32 [H,W], with the class of each pixel of the image, or -1 where a crop hid
// it from the model; else NULL. It belongs to the result. "areas" (int64) counts each class's
// pixels.
TENON_API const tenon_tensor *tenon_result_label_map(const tenon_result *result);

// A 3-D segmentation's int32 [N], with the class of each row of the cloud, or -1 for a point that
// was left out; else NULL. It belongs to the result. "counts" (int64) counts each class's points.
TENON_API const tenon_tensor *tenon_result_point_labels(const tenon_result *result);

// The rows of the cloud that a result is of; 0 for an image's.
TENON_API int64_t tenon_result_point_count(const tenon_result *result);

// How many pillars a 3-D detector never saw, because the cloud has more than its cap.
TENON_API int64_t tenon_result_dropped_pillars(const tenon_result *result);

// A line for the user if the result may lack something, as when pillars were dropped; else NULL. It
// belongs to the result.
TENON_API const char *tenon_result_warning(const tenon_result *result);

// The name of a class, in UTF-8, or NULL if it has none. It belongs to the result.
TENON_API const char *tenon_result_label(const tenon_result *result, int64_t class_index);

TENON_END_DECLS
#endif
