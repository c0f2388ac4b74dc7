// The calls between local functions.
#ifndef TN_ONNX_CALLS_H
#define TN_ONNX_CALLS_H

#include "graph/graph.h"

// Fails if they go round in a circle, or too deep. Unless `order` is NULL, it gets the index of
// each function, after those of all that it calls.
tenon_status tn_order_functions(const tenon_model *model, size_t *order);

#endif
