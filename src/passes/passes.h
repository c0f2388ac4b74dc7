// Graph in, graph out. Each pass keeps the model's results and its input and output names, works
// inside subgraphs too, and needs and leaves the nodes in order. After a failure the model is fit
// only to be freed.
#ifndef TN_PASSES_PASSES_H
#define TN_PASSES_PASSES_H

#include "graph/graph.h"

// Replaces each call of a local function with its body.
tenon_status tn_inline_functions(tenon_model *model);

// Replaces each composite operator with the simpler ones that define it. They have the newest
// opset's meaning, so the result is for running and not for saving.
tenon_status tn_expand_composites(tenon_model *model);

// Refuses a model whose own inputs or outputs are sequences, maps or optionals, and drops each
// Identity that may pass one on. A subgraph may then give an outer value, so this is for running
// and not for saving.
tenon_status tn_prepare_containers(tenon_model *model);

// Drops the nodes and constants that no output needs.
tenon_status tn_remove_unused(tenon_model *model);

// Infers every value's type, computes what depends only on constants and fixed shapes, and drops
// identities. A node stays if its results would be more than `growth_bytes` larger than its inputs.
// A node of the main graph that contradicts its inputs is an error.
tenon_status tn_fold_constants(tenon_model *model, size_t growth_bytes);

// What a node's results take, by their types; SIZE_MAX if that is not fixed.
size_t tn_output_bytes(const tenon_node *node);

// Replaces one node, whose types are inferred, with its results, if its inputs are known and the
// results take no more than `most_bytes`.
tenon_status tn_fold_node(tenon_node *node, size_t most_bytes);

// Whether a scatter writes into `value`, and whether `value` is what a scatter into zeros gave.
// Both look past operators that move data, some of which mix other data in, so they are only hints.
bool tn_is_canvas(const tenon_value *value);
bool tn_is_scattered_into_zeros(const tenon_value *value);

// Folds into a convolution the zero padding before it, and the BatchNormalization and per-channel
// arithmetic after it. Needs inferred types.
tenon_status tn_fuse_into_convolutions(tenon_model *model);

// Takes a model of an older opset to 11, inlining its functions. Refuses a node whose meaning
// cannot be carried over exactly.
tenon_status tn_raise_to_opset_11(tenon_model *model);

// The same, for a sorted model and any `opset` from 11 that is not before its own.
tenon_status tn_raise_to_opset(tenon_model *model, int64_t opset);

// Puts `encoder`, and a scatter of its rows into a map of `rows` by `columns` zeros, before the one
// input of `backbone`, which is [1,C,H,W]. Both are sorted, and `encoder` is fit only to be freed
// afterwards.
tenon_status tn_join_encoder(tenon_model *backbone, tenon_model *encoder, int64_t rows,
                             int64_t columns);

// Replaces each EfficientNMS_TRT with standard operators that give the same results, and counts
// them. If there are any, an older opset is raised to 11.
tenon_status tn_lower_efficient_nms(tenon_model *model, size_t *count);

// Turns the Constant nodes of one element type into initializers.
tenon_status tn_lift_constants(tenon_model *model, tenon_dtype dtype);

// Computes now the float64 arithmetic that depends only on constants and fixed shapes, as all of
// baked pre-processing's does at a fixed size. TensorRT reads float64 as float32. `remains` is
// whether any is left.
tenon_status tn_fold_float64(tenon_model *model, bool *remains);

// What to tell the user if some remains.
#define TN_FLOAT64_WARNING                                                                         \
    "TensorRT computes the model's float64 arithmetic in float32, so a size may round the "        \
    "other way, and baked pre-processing move the image by a pixel"

// Spells out ONNX Runtime's FusedConv and FusedGemm in the model's own opset, and counts them.
tenon_status tn_unfuse_onnxruntime_ops(tenon_model *model, size_t *count);

// The nodes that the passes below add have the newest opset's meaning, whatever the model imports,
// so their results are for running and not for saving. They need inferred types.

// Turns the spelled-out forms of Swish, HardSwish, Gelu and LayerNormalization into those
// operators.
tenon_status tn_recognise_composites(tenon_model *model);

// Makes one of several narrow pointwise convolutions of the same input. Its weights are left to
// fold.
tenon_status tn_merge_convolutions(tenon_model *model);

// Has each scatter into stored zeros fill them itself, so that they need no memory of their own.
tenon_status tn_unfold_canvases(tenon_model *model);

// Has float16 and bfloat16 nodes compute in float32. Inputs and outputs keep their types.
tenon_status tn_widen_to_float32(tenon_model *model);

// The same, but each node's results are still rounded to 16 bits, and so may overflow.
tenon_status tn_widen_each_node(tenon_model *model);

// Has quantised nodes compute in float32, on whole numbers. The new values' types are not inferred.
tenon_status tn_compute_quantised_in_float(tenon_model *model);

#endif
