// A list of tensors.
#ifndef TN_GRAPH_TENSORS_H
#define TN_GRAPH_TENSORS_H

#include "graph/tensor.h"

// Tensors that are owned, in the order of a model's inputs or outputs. Some may be NULL.
// All zeros is an empty list.
typedef struct tn_tensors {
    tenon_tensor **items;
    size_t count;
} tn_tensors;

#define TN_SCOPED_TENSORS __attribute__((cleanup(tn_tensors_free))) tn_tensors

// Each starts as NULL.
tenon_status tn_tensors_create(size_t count, tn_tensors *tensors);
void tn_tensors_free(tn_tensors *tensors);

#endif
