// ConvTranspose, as matrix products: one for each phase of the stride, or one for whole patches.
#include "cpu/steps/conv.h"

// Within a group, the weights are [depth][column][taps].
static tn_packing transposed_packing(const tn_convolution *conv) {
    tn_packing packing = tn_conv_packing(conv);
    int64_t taps = packing.depth.stride;
    packing.depth.stride = packing.columns.length * taps;
    packing.columns.stride = taps;
    return packing;
}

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
    tn_product_shape shape = tn_conv_product(conv);
    tn_packing packing = transposed_packing(conv);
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
    TN_TRY(tn_conv_read_input(p, conv));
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
    TN_TRY(tn_conv_read_input(p, &conv));
    TN_TRY(tn_conv_fuse_and_place(p, &conv));
    for (int64_t phase = 0; phase < phases; phase++)
        TN_TRY(plan_phase(p, &conv, phase));
    return TENON_OK;
}
