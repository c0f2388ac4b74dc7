// The planners of the operators that have tuned kernels, and the pieces that they share.
#ifndef TN_CPU_STEPS_STEPS_H
#define TN_CPU_STEPS_STEPS_H

#include "cpu/planner.h"
#include "ops/geometry.h"

// A row with fewer values than this leaves most of a vector idle, and is better laid the other way.
enum { TN_SHORT_ROW = 8 };

typedef struct tn_tuned_op {
    const char *name;
    tn_node_planner *plan; // It may hand a case that it does not cover to tn_plan_reference.
    bool any_dtype;        // Otherwise it is called only for float32.
} tn_tuned_op;

const tn_tuned_op *tn_tuned_op_find(const tenon_node *node);

tn_node_planner tn_plan_reference;
tn_node_planner tn_plan_conv, tn_plan_conv_transpose, tn_plan_pool;
tn_node_planner tn_plan_grid_sample, tn_plan_deform_conv;
tn_node_planner tn_plan_matmul, tn_plan_gemm;
tn_node_planner tn_plan_activation, tn_plan_arithmetic, tn_plan_batch_norm, tn_plan_cast;
tn_node_planner tn_plan_softmax, tn_plan_layer_norm, tn_plan_instance_norm, tn_plan_plane_norm;
tn_node_planner tn_plan_reduce, tn_plan_arg_reduce, tn_plan_resize, tn_plan_roi_align,
    tn_plan_is_nan;
tn_node_planner tn_plan_reshape, tn_plan_transpose, tn_plan_slice, tn_plan_split, tn_plan_expand;
tn_node_planner tn_plan_concat, tn_plan_tile, tn_plan_blocks, tn_plan_pad, tn_plan_fill;
tn_node_planner tn_plan_gather, tn_plan_gather_elements, tn_plan_gather_nd, tn_plan_scatter;

// Whether a node, which may be NULL, is a Concat of normalisations that it does itself. Their own
// planners then add nothing.
bool tn_joins_norms(const tn_planner *planner, const tenon_node *node);
tn_node_planner tn_plan_joined_norms;

// Gives `view` as the current node's output, under that one's shape. It is copied if it must be.
tenon_status tn_plan_give_reshaped(tn_planner *planner, tn_view view);

// ---- Strided work on views (sweep.c)

// The shapes are equal.
tenon_status tn_plan_copy(tn_planner *planner, const tn_view *to, const tn_view *from);

// Fills `to` with `value`, but for `from`, which goes `begin[axis]` in along each axis.
tenon_status tn_plan_surround(tn_planner *planner, const tn_view *to, const tn_view *from,
                              const int64_t *begin, double value);

// Activations, one after another. They are applied to a block while it is in the cache.
typedef struct tn_chain {
    int count;
    tn_activation links[8];
} tn_chain;

// The operands broadcast to the result. They may lie any way, and one may be the result itself. All
// are float32, or all int64 with no chain. `chain` may be NULL.
tenon_status tn_plan_map(tn_planner *planner, tn_arithmetic arithmetic, const tn_chain *chain,
                         const tn_view *result, const tn_view *operands, int operand_count);

// Whether tn_plan_convert takes this type.
bool tn_can_convert(tenon_dtype dtype);

// Like tn_plan_copy, between two types.
tenon_status tn_plan_convert(tn_planner *planner, const tn_view *to, const tn_view *from);

// Converts a view, in place of itself, unless it has this type.
tenon_status tn_plan_as_type(tn_planner *planner, tn_view *view, tenon_dtype dtype);

// ---- Epilogues (epilogue.c)

// Whether a node is an activation of its input `operand`, with parameters that are known. That
// includes arithmetic with a number. `inputs` are its headers.
bool tn_activation_of(const tenon_node *node, tn_inputs inputs, size_t operand,
                      tn_activation *activation);

// Takes in as many of the activations that follow `*result` as the chain has room for, and moves
// `*result` on to the last.
tenon_status tn_fuse_chain(tn_planner *planner, const tenon_value **result, tn_chain *chain);

// The parts of its output that a step is to compute in this run, by their numbers.
typedef struct tn_selection {
    int32_t count;
    int32_t sample; // A pixel among them that is like all the others' pixels; -1 if there are none.
    int32_t items[];
} tn_selection;

// What a step takes over from the nodes after it. A view whose buffer is 0 is absent.
typedef struct tn_fusion {
    const tenon_value *result; // What the step then computes.
    tn_view bias, residual, output;
    tn_view selection; // Without one, it computes all.
    bool residual_last;
    tn_activation activation;
} tn_fusion;

// Takes in an activation, if one alone reads `fusion->result`.
tenon_status tn_fuse_activation(tn_planner *planner, tn_fusion *fusion);

// For a step that writes rows along `axis`: takes in a bias (if it has none), a residual and an
// activation, and then finds the output's place.
tenon_status tn_fuse_epilogue(tn_planner *planner, int axis, tn_fusion *fusion);

// A fusion, as a step keeps it.
typedef struct tn_sink {
    tn_ref output, bias, residual, selection;
    int64_t output_stride;
    tn_epilogue epilogue; // Without its pointers.
} tn_sink;

tn_sink tn_plan_sink(tn_planner *planner, const tn_fusion *fusion, int axis);

// The epilogue of the part of the output that starts at this row and column.
tn_epilogue tn_sink_epilogue(const tn_frame *frame, const tn_sink *sink, int64_t row,
                             int64_t column);

static inline float *tn_sink_output(const tn_frame *frame, const tn_sink *sink, int64_t row,
                                    int64_t column) {
    return (float *)tn_at(frame, sink->output) + row * sink->output_stride + column;
}

#endif
