// Conv and ConvTranspose: choosing the algorithm, and casting the direct ones as matrix products.
#include "cpu/steps/steps.h"
#include "cpu/weights.h"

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

// Within a group, Conv has [column][depth][taps], and ConvTranspose [depth][column][taps].
static tn_packing packing_of(const tn_convolution *conv, bool transposed) {
    const tn_window_axis *axes = conv->axes;
    int64_t depth = conv->input_channels / conv->groups,
            columns = conv->output_channels / conv->groups;
    int64_t taps = axes[0].kernel * axes[1].kernel * axes[2].kernel;
    return (tn_packing){.groups = {conv->groups, depth * columns * taps},
                        .taps = {{axes[0].kernel, axes[1].kernel * axes[2].kernel},
                                 {axes[1].kernel, axes[2].kernel},
                                 {axes[2].kernel, 1}},
                        .depth = {depth, transposed ? columns * taps : taps},
                        .columns = {columns, transposed ? taps : depth * taps}};
}

tn_packing tn_conv_packing(const tn_convolution *conv) {
    return packing_of(conv, false);
}

static tenon_status read_input(tn_planner *p, tn_convolution *conv) {
    return tn_plan_read_as(p, tn_input(p->node, 0), tn_rows_along(p->output->shape.rank, 1),
                           &conv->input);
}

static tenon_status fuse_and_place(tn_planner *p, tn_convolution *conv) {
    if (tn_input(p->node, 2))
        TN_TRY(tn_plan_read_as(p, tn_input(p->node, 2), tn_row_major(1), &conv->fusion.bias));
    return tn_fuse_epilogue(p, 1, &conv->fusion);
}

static tn_product_shape product_shape(const tn_convolution *conv) {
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
    tn_product_shape shape = product_shape(conv);
    const tn_window_axis *width = &conv->axes[2];
    bool by_rows = conv->groups == 1 && conv->input_channels < FEW_CHANNELS && width->kernel > 1 &&
                   width->dilation == 1 && width->pad_begin + width->pad_end < 2 * width->kernel;
    tn_packing packing = tn_conv_packing(conv);
    tn_view packed;
    TN_TRY(by_rows ? read_padded_rows(p, conv, &shape) : read_input(p, conv));
    TN_TRY(tn_plan_packed(p, tn_input(p->node, 1), &packing, &packed));
    bool deferred;
    TN_TRY(tn_defer_expansion(p, conv, &packed, &deferred));
    if (deferred)
        return TENON_OK;
    TN_TRY(fuse_and_place(p, conv));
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
        TN_TRY(repeats ? read_repeated_channels(p, &conv) : read_input(p, &conv));
    TN_TRY(fuse_and_place(p, &conv));
    return depthwise ? tn_plan_depthwise(p, &conv) : tn_plan_winograd(p, &conv, points);
}

// ---- ConvTranspose

// The outputs whose positions are equal modulo the stride form a phase. Each phase is an ordinary
// convolution with every few of the taps, so no work goes into the zeros between inputs. This turns
// an axis, and its taps, into those of the phase that starts at `first`.
static void take_phase(const tn_window_axis *a, int64_t first, tn_product_axis *axis,
                       tn_extent *taps, int64_t *offset) {
    int64_t tap = 0, period = 1;
    while (period < a->kernel && period * a->dilation % a->stride != 0)
        period++;
    while (tap < a->kernel && (first + a->pad_begin - tap * a->dilation) % a->stride != 0)
        tap++;
    *axis = (tn_product_axis){.count = tn_ceil_div(a->output - first, a->stride),
                              .taps = tn_ceil_div(a->kernel - tap, period),
                              .input_length = a->input,
                              .start = (first + a->pad_begin - tap * a->dilation) / a->stride,
                              .stride = 1,
                              .dilation = -(period * a->dilation / a->stride),
                              .output_length = a->output,
                              .first = first,
                              .step = a->stride};
    *offset += axis->taps ? tap * taps->stride : 0;
    *taps = (tn_extent){axis->taps, taps->stride * period};
}

static tenon_status plan_phase(tn_planner *p, const tn_convolution *conv, int64_t phase) {
    tn_product_shape shape = product_shape(conv);
    tn_packing packing = packing_of(conv, true);
    const char *kernel = phase == 0 || !tn_input(p->node, 1)->constant ? "transposed" : NULL;
    for (int i = 2; i >= 0; i--) {
        int64_t phases = tn_min(conv->axes[i].stride, conv->axes[i].output);
        take_phase(&conv->axes[i], phase % phases, &shape.axes[i], &packing.taps[i],
                   &packing.offset);
        phase /= phases;
    }
    tn_view packed;
    TN_TRY(tn_plan_packed(p, tn_input(p->node, 1), &packing, &packed));
    return tn_plan_product(p, kernel, &shape, &conv->input, &packed, &conv->fusion, 1);
}

// Whether each input pixel gives a patch of the output by itself, of too few channels for a vector.
static bool has_narrow_patches(const tn_planner *p, const tn_convolution *conv) {
    bool has =
        p->output->shape.rank == 4 && conv->groups == 1 && conv->output_channels < TN_SHORT_ROW;
    for (const tn_window_axis *a = conv->axes; a < conv->axes + 3; a++)
        has &= a->kernel == a->stride && a->dilation == 1 && a->pad_begin == 0 &&
               a->output == a->input * a->stride;
    return has;
}

static tenon_status add_bias_and_activate(tn_planner *p, const tn_chain *chain,
                                          const tn_view *output) {
    tn_view operands[2] = {*output};
    if (!tn_input(p->node, 2))
        return chain->count ? tn_plan_map(p, TN_TAKE, chain, output, operands, 1) : TENON_OK;
    TN_TRY(tn_plan_read(p, tn_input(p->node, 2), &operands[1]));
    tn_view_reshape(&operands[1], &(tn_shape){3, {output->shape.dims[1], 1, 1}}, &operands[1]);
    return tn_plan_map(p, TN_ADD, chain, output, operands, 2);
}

// One product gives whole patches, and a copy lays them out.
static tenon_status plan_patches(tn_planner *p, tn_convolution *conv) {
    const tn_window_axis *h = &conv->axes[1], *w = &conv->axes[2];
    int64_t channels = conv->output_channels, columns = channels * h->kernel * w->kernel;
    tn_shape split = {6, {conv->batch, h->input, w->input, channels, h->kernel, w->kernel}};
    tn_view packed, patches, output;
    tn_fusion product = {0};
    TN_TRY(read_input(p, conv));
    TN_TRY(tn_plan_packed(p, tn_input(p->node, 1),
                          &(tn_packing){.groups = {1},
                                        .taps = {{1}, {1}, {1}},
                                        .depth = {conv->input_channels, columns},
                                        .columns = {columns, 1}},
                          &packed));
    tn_order order = tn_order_with_inner(4, 1);
    TN_TRY(tn_plan_temporary(p, TENON_FLOAT32,
                             &(tn_shape){4, {conv->batch, columns, h->input, w->input}}, &order,
                             &product.output));
    tn_product_shape shape = {{tn_plain_axis(1), tn_plain_axis(h->input), tn_plain_axis(w->input)},
                              conv->batch,
                              1,
                              conv->input_channels,
                              columns};
    size_t first_step = p->plan->steps.count;
    TN_TRY(tn_plan_product(p, "transposed", &shape, &conv->input, &packed, &product, 1));
    patches = tn_view_transpose(&product.output, (int[]){0, 2, 3, 1});
    tn_view_reshape(&patches, &split, &patches);
    patches = tn_view_transpose(&patches, (int[]){0, 3, 1, 4, 2, 5});
    tn_chain chain = {0};
    TN_TRY(tn_fuse_chain(p, &conv->fusion.result, &chain));
    TN_TRY(tn_plan_write(p, conv->fusion.result, tn_row_major(4), &output));
    tn_view place;
    tn_view_reshape(&output, &patches.shape, &place);
    TN_TRY(tn_plan_copy(p, &place, &patches));
    TN_TRY(add_bias_and_activate(p, &chain, &output));
    for (size_t i = first_step + 1; i < p->plan->steps.count; i++)
        p->plan->steps.items[i]->kernel = NULL;
    return TENON_OK;
}

tenon_status tn_plan_conv_transpose(tn_planner *p) {
    enum { MOST_PHASES = 4096 };
    tn_convolution conv;
    int64_t phases = tn_convolution_of(p, &conv) ? 1 : MOST_PHASES + 1;
    for (int i = 0; i < 3; i++)
        phases *= tn_min(conv.axes[i].stride, conv.axes[i].output);
    if (phases > MOST_PHASES)
        return tn_plan_reference(p);
    if (phases > 1 && has_narrow_patches(p, &conv))
        return plan_patches(p, &conv);
    TN_TRY(read_input(p, &conv));
    TN_TRY(fuse_and_place(p, &conv));
    for (int64_t phase = 0; phase < phases; phase++)
        TN_TRY(plan_phase(p, &conv, phase));
    return TENON_OK;
}
