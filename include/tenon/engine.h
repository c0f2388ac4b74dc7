// TensorRT engines as files. docs/backends/tensorrt.md has the set-up and the format.
//
// tenon_model_load opens an engine as a model of one opaque node, with the engine's inputs, outputs
// and metadata, so sessions and pipelines take it as they take any model. It also opens a plain
// plan and Ultralytics' export; those do not list their inputs, so it needs TensorRT and a GPU for
// them.
#ifndef TENON_ENGINE_H
#define TENON_ENGINE_H

#include <tenon/session.h>

TENON_BEGIN_DECLS

// The shapes that an engine takes for one input. It is tuned for `best`.
typedef struct tenon_shape_range {
    const char *name; // NULL if the model has only one input.
    size_t rank;
    const int64_t *least, *best, *most;
} tenon_shape_range;

typedef struct tenon_build_options {
    size_t size;
    const char *device;    // "cuda:N". NULL is the GPU of the thread's CUDA context, or the first.
    const char *precision; // "fp32" (also for NULL), "tf32" or "fp16".
    // Each input with a dynamic axis needs one. If that is only its first, it defaults to 1.
    const tenon_shape_range *ranges;
    size_t range_count;
    int optimization;       // TensorRT's level, from 0 (the quickest build) to 5. The default is 3.
    size_t workspace_bytes; // The most scratch memory that a layer may use. 0 is TensorRT's limit.
    bool plain;             // Write only TensorRT's plan, which other tools read, and no metadata.
    tenon_progress_listener *on_progress;
    void *user;
    const tenon_cancel *cancel;
} tenon_build_options;

TENON_API void tenon_build_options_init(tenon_build_options *options, size_t size);

// Builds an engine for this TensorRT and this kind of GPU, and writes it with the model's metadata,
// which holds its recipe. A failure leaves `path` as it was. `options` may be NULL.
TENON_API tenon_status tenon_engine_build(const tenon_model *model, const char *path,
                                          const tenon_build_options *options);

TENON_API bool tenon_model_is_engine(const tenon_model *model);

TENON_END_DECLS
#endif
