// Weights in other files. A model names those files, so its word is not trusted.
#ifndef TN_ONNX_EXTERNAL_H
#define TN_ONNX_EXTERNAL_H

#include "onnx/schema.h"

// Fill in the first four, and leave the rest as zeros.
typedef struct tn_data_files {
    const char *model_path, *folder; // Either may be NULL. The folder comes first.
    bool allow_outside_links;
    size_t total_bytes; // Of the model's own file, and then of these too.
    tn_arena arena;
    tn_map by_location;
    TN_ARRAY(tn_blob *) blobs;
    TN_ARRAY(const char *) paths;
} tn_data_files;

// Finds the bytes of an external TensorProto, in a blob that lives until the files are closed.
// `usual_size` is for a tensor that gives no length; SIZE_MAX means the rest of the file.
tenon_status tn_data_files_find(tn_data_files *files, tn_bytes tensor, size_t usual_size,
                                tn_blob **blob, tn_bytes *bytes);

// Gives the model the paths of the files that were opened.
tenon_status tn_data_files_record(const tn_data_files *files, tenon_model *model);

void tn_data_files_close(tn_data_files *files);

#endif
