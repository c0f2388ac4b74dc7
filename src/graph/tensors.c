#include "graph/tensors.h"

tenon_status tn_tensors_create(size_t count, tn_tensors *tensors) {
    TN_TRY_ALLOC(tensors->items = tn_new(tenon_tensor *, count));
    tensors->count = count;
    return TENON_OK;
}

void tn_tensors_free(tn_tensors *tensors) {
    for (size_t i = 0; i < tensors->count; i++)
        tenon_tensor_free(tensors->items[i]);
    tn_free(tensors->items);
    *tensors = (tn_tensors){0};
}
