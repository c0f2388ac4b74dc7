// What the algorithms for convolutions and pools share.
#ifndef TN_CPU_STEPS_CONV_H
#define TN_CPU_STEPS_CONV_H

#include "cpu/steps/product.h"
#include "cpu/weights.h"

// A Conv, a ConvTranspose or a pool, with three spatial axes: missing ones lead, with length 1.
typedef struct tn_convolution {
    tn_window_axis axes[3];
    int64_t batch, groups, input_channels, output_channels;
    tn_view input; // Channels last, as the fusion's output is.
    tn_fusion fusion;
} tn_convolution;

// Fills in the geometry of the current node. False if it has more than three spatial axes.
bool tn_convolution_of(const tn_planner *planner, tn_convolution *conv);

// Where Conv's weights lie, as matrices.
tn_packing tn_conv_packing(const tn_convolution *conv);

// A Conv as a product. A ConvTranspose differs from that in its axes.
tn_product_shape tn_conv_product(const tn_convolution *conv);

// Fill in its input, and its fusion.
tenon_status tn_conv_read_input(tn_planner *planner, tn_convolution *conv);
tenon_status tn_conv_fuse_and_place(tn_planner *planner, tn_convolution *conv);

// The size of transform that would beat the direct product, or 0.
int tn_winograd_points(const tn_planner *planner, const tn_convolution *conv);
tenon_status tn_plan_winograd(tn_planner *planner, tn_convolution *conv, int points);
tenon_status tn_plan_depthwise(tn_planner *planner, const tn_convolution *conv);

// ---- A pointwise convolution inside the depthwise one after it (expansion.c)

typedef struct tn_deferred {
    tn_view input, packed, bias;
    tn_activation activation;
    int64_t tasks_per_image;
} tn_deferred;

// For a Conv whose input is read. If it is to be done so, its result gets a tn_deferred.
tenon_status tn_defer_expansion(tn_planner *planner, tn_convolution *conv, const tn_view *packed,
                                bool *deferred);

// The same, as a step keeps it.
typedef struct tn_expansion {
    tn_ref input, packed, bias;
    int64_t depth, input_stride;
    tn_activation activation;
} tn_expansion;

tn_expansion tn_plan_expansion(tn_planner *planner, const tn_deferred *deferred);
void tn_expand_pixels(const tn_frame *frame, const tn_expansion *expansion, int64_t first,
                      int64_t count, int64_t channels, float *output);

// ---- Images that are mostly background (sparse.c)

// For a Conv whose input is read and whose output is placed.
bool tn_has_background(const tn_planner *planner, const tn_convolution *conv);

// These go before and after the step of such a Conv, which computes squares of `side` outputs. The
// first gives the fusion its selection of them, and the second fills in the others.
tenon_status tn_plan_selection(tn_planner *planner, tn_convolution *conv, int64_t side);
tenon_status tn_plan_background(tn_planner *planner, const tn_convolution *conv, int64_t side);

#endif
