#include <stdatomic.h>

#include "base/error.h"
#include "base/size.h"

#define GIB (UINT64_C(1) << 30)

static _Atomic uint64_t bounds[] = {
    [TENON_LIMIT_FILE_BYTES] = 64 * GIB,  [TENON_LIMIT_NODES] = 5000000,
    [TENON_LIMIT_NESTING] = 64,           [TENON_LIMIT_TENSOR_BYTES] = 16 * GIB,
    [TENON_LIMIT_PLAN_BYTES] = 32 * GIB,  [TENON_LIMIT_LOOP_TRIPS] = 10000000,
    [TENON_LIMIT_IMAGE_PIXELS] = 1 << 28, [TENON_LIMIT_POINTS] = 1 << 28,
};

uint64_t tenon_limit_get(tenon_limit limit) {
    return (size_t)limit < TN_COUNT_OF(bounds) ? bounds[limit] : 0;
}

tenon_status tenon_limit_set(tenon_limit limit, uint64_t bound) {
    if ((size_t)limit >= TN_COUNT_OF(bounds))
        return tn_bad_argument("there is no limit number %d", (int)limit);
    // Sizes saturate when they overflow, and that must stay over every bound.
    bounds[limit] = bound < INT64_MAX / 2 ? bound : INT64_MAX / 2;
    return TENON_OK;
}
