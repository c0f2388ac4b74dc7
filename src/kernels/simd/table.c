#include "kernels/simd/vec.h"

_Static_assert((int)LANES <= TN_MAX_LANES && LANES * PANEL_VECTORS <= TN_MAX_PANEL, "too wide");

void TN_BUILT(tn_fill_kernels)(tn_kernels *kernels) {
    *kernels = (tn_kernels){.lanes = LANES, .panel = LANES * PANEL_VECTORS};
    TN_BUILT(tn_fill_matrix)(kernels);
    TN_BUILT(tn_fill_winograd)(kernels);
    TN_BUILT(tn_fill_window)(kernels);
    TN_BUILT(tn_fill_map)(kernels);
    TN_BUILT(tn_fill_convert)(kernels);
    TN_BUILT(tn_fill_copy)(kernels);
    TN_BUILT(tn_fill_rows)(kernels);
    TN_BUILT(tn_fill_pixels)(kernels);
    TN_BUILT(tn_fill_peak)(kernels);
}
