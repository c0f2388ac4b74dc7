// Turning a model into bytes.
#ifndef TN_ONNX_SAVER_H
#define TN_ONNX_SAVER_H

#include <tenon/onnx.h>

#include "onnx/listing.h"

// Both writers borrow the model's weights.
typedef struct tn_saver {
    tn_writer model, data;
    const char *data_name; // The file that large weights go to; NULL keeps them in the model.
} tn_saver;

// The public call is in backends/, since it saves engines too.
tenon_status tn_onnx_save(const tenon_model *model, const char *path,
                          const tenon_save_options *options);

tenon_status tn_write_model(tn_saver *saver, const tenon_model *model);

// A NULL name leaves whatever `extra` has.
void tn_write_tensor(tn_saver *saver, uint32_t tag, const tenon_tensor *tensor, const char *name,
                     tn_bytes extra);

// Writes a constant as a dense or a sparse initializer.
void tn_write_constant(tn_saver *saver, const tenon_value *value);

// If an inner value has the name of an outer one that is read beside it, makes a copy in which it
// has another. Else `*copy` is NULL. The caller frees it, also after a failure.
tenon_status tn_copy_without_shadows(const tenon_model *model, tenon_model **copy);

#endif
