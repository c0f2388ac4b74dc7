// Arithmetic with no loads or stores, which shows how fast a product could be at best.
#include "kernels/simd/vec.h"

// As many independent sums as the matrix micro-kernel keeps in registers.
enum { SUMS = TN_TILE_ROWS * PANEL_VECTORS };

// Each sum is its own multiplicand, so no product can be shared or taken out of the loop.
static int64_t compound(float *sums, float rate, int64_t rounds) {
    vec held[SUMS], rates = vec_splat(rate);
    EACH (i, SUMS)
        held[i] = vec_load(sums + (int64_t)i * LANES);
    for (int64_t round = 0; round < rounds; round++) {
        EACH (i, SUMS)
            held[i] += held[i] * rates;
    }
    EACH (i, SUMS)
        vec_store(sums + (int64_t)i * LANES, held[i]);
    return 2 * rounds * SUMS * LANES;
}

void TN_BUILT(tn_fill_peak)(tn_kernels *kernels) {
    kernels->compound = compound;
}
