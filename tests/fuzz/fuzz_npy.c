// A .npy file that loads is saved, and loads again as the same tensor. It is also read as points.
#include <tenon/npy.h>

#include "clouds.h"

static bool same_tensors(const tenon_tensor *a, const tenon_tensor *b) {
    size_t rank = tenon_tensor_rank(a), bytes = tenon_tensor_bytes(a);
    return tenon_tensor_dtype(a) == tenon_tensor_dtype(b) && rank == tenon_tensor_rank(b) &&
           memcmp(tenon_tensor_dims(a), tenon_tensor_dims(b), rank * sizeof(int64_t)) == 0 &&
           (!bytes || memcmp(tenon_tensor_data(a), tenon_tensor_data(b), bytes) == 0);
}

void fuzz_input(const uint8_t *data, size_t size) {
    fuzz_cloud("input.npy", data, size);
    tenon_tensor *tensor, *again;
    if (!fuzz_try(tenon_npy_load(fuzz_file("input.npy", data, size), &tensor)))
        return;
    const char *saved = fuzz_path("saved.npy");
    fuzz_assert_ok(tenon_npy_save(tensor, saved));
    fuzz_assert_ok(tenon_npy_load(saved, &again));
    fuzz_assert(same_tensors(tensor, again));
    tenon_tensor_free(again);
    tenon_tensor_free(tensor);
}
