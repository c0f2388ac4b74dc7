// The passes of `simplify`. Unlike the engine's, they write only what the model's own opset has.
#ifndef TN_PASSES_SIMPLIFY_SIMPLIFY_H
#define TN_PASSES_SIMPLIFY_SIMPLIFY_H

#include "ops/composite/expand.h"
#include "passes/infer.h"

// These are visitors for tn_sweep_with_types, and take no context.

// Computes what follows from constants and shapes, where that does not make the file larger, and
// replaces an If whose condition is known with its branch.
tn_typed_visitor tn_fold_visitor;

// Removes a node that gives its input unchanged.
tn_typed_visitor tn_idle_visitor;

// Makes one node of two that reshape, transpose, slice, concatenate or cast in turn.
tn_typed_visitor tn_chain_visitor;

// Takes constant arithmetic into the product or the arithmetic before it.
tn_typed_visitor tn_arithmetic_visitor;

// Turns a GatherElements of expanded operands into a Gather of rows.
tn_typed_visitor tn_gather_visitor;

// Keeps one of each set of equal constants, and of equal nodes.
tenon_status tn_merge_duplicates(tenon_model *model);

// ---- What they share (edits.c)

// Removes a node whose first output equals `value`. It stays if its other outputs are read, or if
// it gives a graph's output and the source of `value` cannot take that name over.
tenon_status tn_bypass(tenon_node *node, tenon_value *value);

static inline tn_builder tn_builder_at(tenon_node *node, const char *pass) {
    return (tn_builder){node, pass, node->opset};
}

// The node that computes input `index`, if it is this operator and nothing else reads its output.
tenon_node *tn_sole_source(const tenon_node *node, size_t index, const char *op);

// Whether the two shapes are certain to be the same.
bool tn_same_shape(const tn_type *a, const tn_type *b);

#endif
