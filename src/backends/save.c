// Saving a model, as an ONNX file or as the TensorRT engine that it is.
#include <strings.h>
#include <tenon/engine.h>

#include "backends/tensorrt/file.h"
#include "onnx/saver.h"

static bool names_onnx(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ".onnx") == 0;
}

tenon_status tenon_model_save(const tenon_model *model, const char *path,
                              const tenon_save_options *options) {
    bool as_engine = tenon_model_is_engine(model) && !names_onnx(path);
    return tn_within(as_engine ? tn_trt_save(model, path, false)
                               : tn_onnx_save(model, path, options),
                     "%s", path);
}
