// Made-up inputs, for measuring a model without data of its own.
#include <tenon/bench.h>

#include "base/scramble.h"
#include "graph/graph.h"

static void fill(tenon_tensor *tensor, uint64_t seed) {
    for (int64_t i = 0; i < tensor->count; i++, seed += TN_SCRAMBLE_STEP) {
        int64_t byte = (int64_t)(tn_scramble(seed) >> 56);
        if (tn_dtype_is_float(tensor->dtype)) // 256ths are exact in every float type.
            tn_tensor_set_real(tensor, i, (double)byte / 256);
        else if (tensor->dtype == TENON_BOOL)
            tn_tensor_set_int(tensor, i, byte & 1);
        else
            tn_tensor_set_int(tensor, i, tenon_dtype_size(tensor->dtype) == 1 ? byte : 1);
    }
}

static tenon_status create_as_declared(tn_type type, tenon_tensor **tensor) {
    tn_phrase declared = tn_type_shape_text(&type);
    if (type.rank > 0 && !tn_dim_is_number(type.dims[0]))
        type.dims[0] = tn_dim_of(1);
    tn_shape shape;
    if (!tn_type_shape(&type, &shape))
        return tn_bad_argument("its shape %s is not fixed", declared.text);
    return tn_tensor_create(type.dtype, &shape, tensor);
}

tenon_status tenon_tensor_sample(const tenon_value *input, int rank, const int64_t *dims,
                                 uint64_t seed, tenon_tensor **tensor) {
    *tensor = NULL;
    tenon_status status = rank < 0 ? create_as_declared(input->type, tensor)
                                   : tenon_tensor_create(input->type.dtype, rank, dims, tensor);
    if (status == TENON_OK)
        fill(*tensor, seed);
    return tn_within(status, "input '%s'", input->name);
}
