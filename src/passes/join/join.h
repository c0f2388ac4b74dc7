// Making one model of PointPillars' usual two.
#ifndef TN_PASSES_JOIN_JOIN_H
#define TN_PASSES_JOIN_JOIN_H

#include "graph/graph.h"

// Takes a sorted model to the standard opset `opset`, which is 11 or later and not before its own,
// inlining its functions. Refuses a node whose meaning cannot be carried over exactly.
tenon_status tn_raise_to_opset(tenon_model *model, int64_t opset);

// Puts `encoder`, and a scatter of its rows into a map of `rows` by `columns` zeros, before the one
// input of `backbone`, which is [1,C,H,W]. Both are sorted, and `encoder` is fit only to be freed
// afterwards.
tenon_status tn_join_encoder(tenon_model *backbone, tenon_model *encoder, int64_t rows,
                             int64_t columns);

#endif
