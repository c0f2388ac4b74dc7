// What decoding and suppression are built with. These functions, and those of expand.h that this
// folder calls, write nodes that can be saved at any opset from 11. Lengths are always asked of the
// tensors, so that the result stays right when the batch or the image changes size.
#ifndef TN_PASSES_NMS_BUILD_H
#define TN_PASSES_NMS_BUILD_H

#include "ops/composite/expand.h"
#include "ops/efficient_nms.h"

enum { TN_NMS_OPSET = 11 };

// For nodes before `target`, at the model's opset.
tn_builder tn_nms_builder(tenon_node *target);

// Scalars of int64 and of float32.
tenon_value *tn_nms_integer(tn_builder *b, int64_t value);
tenon_value *tn_nms_float(tn_builder *b, float value);

// Unsqueeze, Squeeze or ReduceSum, on one axis.
tenon_value *tn_nms_on_axis(tn_builder *b, const char *op, tenon_value *x, int64_t axis);

// The length of an axis, as a vector of one.
tenon_value *tn_nms_length(tn_builder *b, tenon_value *x, int64_t axis);

// x[..., first:end]
tenon_value *tn_nms_columns(tn_builder *b, tenon_value *x, int64_t first, int64_t end);

// Scores [B,N,C], with `filler` in place of one class's. A negative class is none.
tenon_value *tn_nms_without_class(tn_builder *b, tenon_value *scores, int64_t class_index,
                                  float filler);

// Drops the import of the plugin's domain, unless a node or a function may still need it.
void tn_nms_forget_domain(tenon_model *model);

// Replaces an EfficientNMS_TRT node, whose inputs' ranks are known, with standard ones. `capped`
// keeps the plugin's limit on candidates. A fifth output, if the node has one, gets the boxes'
// rows.
tenon_status tn_nms_lower_node(tenon_node *node, bool capped);

#endif
