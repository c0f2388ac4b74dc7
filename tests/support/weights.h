// Seeded constants, for the graphs that tests build.
#ifndef TESTS_SUPPORT_WEIGHTS_H
#define TESTS_SUPPORT_WEIGHTS_H

#include "graph/builder.h"
#include "support/check.h"

static inline tenon_value *random_weights(tn_builder *b, tn_shape shape) {
    tenon_value *value = tn_build_constant(b, TENON_FLOAT32, &shape);
    uint64_t seed = value ? value->id : 0;
    for (int64_t i = 0; value && i < value->constant->count; i++)
        tn_tensor_set_real(value->constant, i, 0.1 * random_signed(&seed));
    return value;
}

#endif
