// ONNX files in and out. Loading and then saving loses nothing, unknown operators included.
#ifndef TENON_ONNX_H
#define TENON_ONNX_H

#include <stdbool.h>
#include <tenon/model.h>

TENON_BEGIN_DECLS

typedef struct tenon_load_options {
    size_t size; // Set by tenon_load_options_init, so that the struct can grow.
    // Where external data lies. NULL: beside the model's file; a model from memory has none.
    const char *data_folder;
    // Follow links to external data outside that folder. Only for models that you trust.
    bool allow_outside_links;
} tenon_load_options;

// Fills in the defaults. `size` is sizeof *options, here and for every other option struct.
TENON_API void tenon_load_options_init(tenon_load_options *options, size_t size);

// Opens a model. Weights are mapped, not copied, so the file must not be rewritten in place while
// the model, or a session made from it, lives. `options` may be NULL. This call and the next also
// take a TensorRT engine: see <tenon/engine.h>.
TENON_API tenon_status tenon_model_load(const char *path, const tenon_load_options *options,
                                        tenon_model **model);

// Reads a model from memory. The bytes are copied.
TENON_API tenon_status tenon_model_parse(const void *bytes, size_t size,
                                         const tenon_load_options *options, tenon_model **model);

// The external data files that loading read, in order; NULL after the last. Each path is absolute,
// and ends with the name that the model gives, which may be a link. Copies and edits keep the list.
TENON_API const char *tenon_model_data_file(const tenon_model *model, size_t index);

typedef struct tenon_save_options {
    size_t size;
    // Put the weights in "<path>.data". A model over protobuf's 2 GB gets that regardless.
    bool external_data;
} tenon_save_options;

TENON_API void tenon_save_options_init(tenon_save_options *options, size_t size);

// Writes beside `path` and renames, so a failure loses nothing, and `path` may be the file that the
// model came from. A TensorRT engine is written as an engine file, or under a name that ends in
// .onnx as a model of its one node, which only Tenon runs. `options` may be NULL.
TENON_API tenon_status tenon_model_save(const tenon_model *model, const char *path,
                                        const tenon_save_options *options);

// The model as one ONNX message, to be freed with tenon_memory_free.
TENON_API tenon_status tenon_model_serialize(const tenon_model *model, void **bytes, size_t *size);

TENON_END_DECLS
#endif
