// Matrix products of rows, or of windows on an image, with packed weights.
#ifndef TN_CPU_STEPS_PRODUCT_H
#define TN_CPU_STEPS_PRODUCT_H

#include "cpu/steps/steps.h"

// One spatial axis of a product's rows. Row i reads, for tap t, the input's position
// start + i * stride + t * dilation, and writes the output's position first + i * step.
typedef struct tn_product_axis {
    int64_t count, taps;
    int64_t input_length, start, stride, dilation;
    int64_t output_length, first, step;
} tn_product_axis;

// An axis along which rows simply follow one another.
static inline tn_product_axis tn_plain_axis(int64_t length) {
    return (tn_product_axis){length, 1, length, 0, 1, 1, length, 0, 1};
}

typedef struct tn_product_shape {
    tn_product_axis axes[3];
    int64_t batch, groups, depth, columns; // The last two are a group's.
} tn_product_shape;

// `input` and the fusion's output are rows along `axis`.
tenon_status tn_plan_product(tn_planner *planner, const char *kernel, const tn_product_shape *shape,
                             const tn_view *input, const tn_view *packed, const tn_fusion *fusion,
                             int axis);

// Multiplies by one panel, in parts of the depth that stay in the cache. The weights that follow
// the panel in memory, up to `end`, are fetched meanwhile.
void tn_multiply_panel(const tn_kernels *kernels, tn_product *product, const float *end);

#endif
