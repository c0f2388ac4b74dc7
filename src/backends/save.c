// Saving a model, as an ONNX file or as the TensorRT engine that it is.
#include <strings.h>
#include <tenon/engine.h>

#include "backends/tensorrt/file.h"
#include "onnx/saver.h"

static tenon_status save(const tenon_model *model, const char *path,
                         const tenon_save_options *options) {
    if (!tenon_model_is_engine(model))
        return tn_onnx_save(model, path, options);
    const char *dot = strrchr(path, '.');
    if (dot && strcasecmp(dot, ".onnx") == 0)
        return tn_unsupported("a TensorRT engine cannot be turned back into ONNX; give it a name "
                              "that ends in .engine");
    return tn_trt_save(model, path, false);
}

tenon_status tenon_model_save(const tenon_model *model, const char *path,
                              const tenon_save_options *options) {
    return tn_within(save(model, path, options), "%s", path);
}
