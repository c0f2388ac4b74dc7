// Conv: choosing the algorithm, and casting the direct ones as matrix products.
#include "cpu/steps/conv.h"

// With fewer channels than this, the loop over one pixel's channels is too short to run well.
enum { FEW_CHANNELS = 16 };

bool tn_convolution_of(const tn_planner *p, tn_convolution *conv) {
    tn_window window = tn_window_of(p->node, p->inputs);
    *conv = (tn_convolution){.batch = p->output->shape.dims[0],
                             .groups = tenon_node_int(p->node, "group", 1),
                             .input_channels = p->inputs[0]->shape.dims[1],
                             .output_channels = p->output->shape.dims[1],
                             .fusion.result = tn_output(p->node, 0)};
    for (int axis = 0; axis < 3; axis++) {
        int own = axis - (3 - window.rank);
        conv->axes[axis] = own < 0 ? (tn_window_axis){1, 1, 1, 1, 1} : window.axes[own];
    }
    return window.rank <= 3;
}

// Within a group, they are [column][depth][taps].
tn_packing tn_conv_packing(const tn_convolution *conv) {
    const tn_window_axis *axes = conv->axes;
    int64_t depth = conv->input_channels / conv->groups,
            columns = conv->output_channels / conv->groups;
    int64_t taps = axes[0].kernel * axes[1].kernel * axes[2].kernel;
    return (tn_packing){.groups = {conv->groups, depth * columns * taps},
                        .taps = {{axes[0].kernel, axes[1].kernel * axes[2].kernel},
                                 {axes[1].kernel, axes[2].kernel},
                                 {axes[2].kernel, 1}},
                        .depth = {depth, taps},
                        .columns = {columns, depth * taps}};
}

tenon_status tn_conv_read_input(tn_planner *p, tn_convolution *conv) {
    return tn_plan_read_as(p, tn_input(p->node, 0), tn_rows_along(p->output->shape.rank, 1),
                           &conv->input);
}

tenon_status tn_conv_fuse_and_place(tn_planner *p, tn_convolution *conv) {
    if (tn_input(p->node, 2))
        TN_TRY(tn_plan_read_as(p, tn_input(p->node, 2), tn_row_major(1), &conv->fusion.bias));
    return tn_fuse_epilogue(p, 1, &conv->fusion);
}

tn_product_shape tn_conv_product(const tn_convolution *conv) {
    tn_product_shape shape = {.batch = conv->batch,
                              .groups = conv->groups,
                              .depth = conv->input_channels / conv->groups,
                              .columns = conv->output_channels / conv->groups};
    for (int i = 0; i < 3; i++) {
        tn_window_axis a = conv->axes[i];
        shape.axes[i] = (tn_product_axis){
            a.output, a.kernel, a.input, -a.pad_begin, a.stride, a.dilation, a.output, 0, 1};
    }
    return shape;
}

// A first layer has to turn its image channels last anyway. If it pads the rows as it does so, each
// row of the kernel lies over one run of memory, which is then a single, longer tap.
static tenon_status read_padded_rows(tn_planner *p, tn_convolution *conv, tn_product_shape *shape) {
    tn_view image;
    TN_TRY(tn_plan_read(p, tn_input(p->node, 0), &image));
    int last = image.shape.rank - 1;
    tn_product_axis *width = &shape->axes[2];
    int64_t begin[TN_MAX_RANK] = {0};
    begin[last] = -width->start;
    tn_shape padded = image.shape;
    padded.dims[last] += begin[last] + conv->axes[2].pad_end;
    tn_layout layout = {tn_order_with_inner(padded.rank, 1), TN_FIT_DENSE};
    shape->depth *= width->taps;
    *width = (tn_product_axis){
        width->count, 1, padded.dims[last], 0, width->stride, 1, width->count, 0, 1};
    if (tn_shape_equal(&padded, &image.shape))
        return tn_plan_read_as(p, tn_input(p->node, 0), layout, &conv->input);
    TN_TRY(tn_plan_temporary(p, TENON_FLOAT32, &padded, &layout.order, &conv->input));
    return tn_plan_surround(p, &conv->input, &image, begin, 0);
}

static tenon_status plan_direct(tn_planner *p, tn_convolution *conv) {
    tn_product_shape shape = tn_conv_product(conv);
    const tn_window_axis *width = &conv->axes[2];
    bool by_rows = conv->groups == 1 && conv->input_channels < FEW_CHANNELS && width->kernel > 1 &&
                   width->dilation == 1 && width->pad_begin + width->pad_end < 2 * width->kernel;
    tn_packing packing = tn_conv_packing(conv);
    tn_view packed;
    TN_TRY(by_rows ? read_padded_rows(p, conv, &shape) : tn_conv_read_input(p, conv));
    TN_TRY(tn_plan_packed(p, tn_input(p->node, 1), &packing, &packed));
    bool deferred;
    TN_TRY(tn_defer_expansion(p, conv, &packed, &deferred));
    if (deferred)
        return TENON_OK;
    TN_TRY(tn_conv_fuse_and_place(p, conv));
    bool pointwise = conv->axes[0].kernel * conv->axes[1].kernel * width->kernel == 1;
    const char *kernel = by_rows ? "direct by rows" : pointwise ? "pointwise" : "direct";
    if (by_rows || !tn_has_background(p, conv))
        return tn_plan_product(p, kernel, &shape, &conv->input, &packed, &conv->fusion, 1);
    TN_TRY(tn_plan_selection(p, conv, 1));
    TN_TRY(tn_plan_product(p, "sparse direct", &shape, &conv->input, &packed, &conv->fusion, 1));
    return tn_plan_background(p, conv, 1);
}

// With several filters for each channel, a copy that repeats the channels has one for each.
static tenon_status read_repeated_channels(tn_planner *p, tn_convolution *conv) {
    tn_view image, repeats;
    TN_TRY(tn_plan_read(p, tn_input(p->node, 0), &image));
    tn_shape shape = image.shape;
    shape.dims[1] = conv->output_channels;
    tn_order order = tn_order_with_inner(shape.rank, 1);
    TN_TRY(tn_plan_temporary(p, TENON_FLOAT32, &shape, &order, &conv->input));
    image = tn_view_with_unit_axis(&image, 2);
    shape = image.shape;
    shape.dims[2] = conv->output_channels / conv->groups;
    image = tn_view_broadcast(&image, &shape);
    tn_view_reshape(&conv->input, &shape, &repeats);
    conv->groups = conv->input_channels = conv->output_channels;
    return tn_plan_copy(p, &repeats, &image);
}

tenon_status tn_plan_conv(tn_planner *p) {
    tn_convolution conv;
    if (!tn_convolution_of(p, &conv))
        return tn_plan_reference(p);
    bool depthwise = conv.groups == conv.input_channels &&
                     conv.output_channels / conv.groups < tn_min(conv.groups + 1, TN_SHORT_ROW);
    int points = depthwise ? 0 : tn_winograd_points(p, &conv);
    if (!depthwise && !points)
        return plan_direct(p, &conv);
    bool repeats = depthwise && conv.output_channels > conv.groups;
    if (!tn_fact_of(p, tn_input(p->node, 0))->deferred)
        TN_TRY(repeats ? read_repeated_channels(p, &conv) : tn_conv_read_input(p, &conv));
    TN_TRY(tn_conv_fuse_and_place(p, &conv));
    return depthwise ? tn_plan_depthwise(p, &conv) : tn_plan_winograd(p, &conv, points);
}
