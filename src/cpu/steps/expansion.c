// A pointwise convolution that widens a large image for a depthwise one, as in an inverted residual
// block. The depthwise step computes it a line at a time, so that the wide image is never stored.
#include "cpu/steps/conv.h"

enum {
    LEAST_BYTES = 1 << 20,   // Of the wide image. A smaller one stays in the cache anyway.
    MOST_WEIGHTS = 32 << 10, // Each line reads them all.
    // A task computes again the lines that it shares with the one before.
    LEAST_LINES_PER_HALO = 12,
};

// The node after the current one and its activation, if it has one, with its inputs' headers.
static tenon_status find_reader(tn_planner *p, const tenon_node **reader,
                                const tenon_tensor ***inputs) {
    const tenon_value *value = tn_output(p->node, 0);
    for (int i = 0; i < 2; i++) {
        *reader = tn_plan_sole_reader(p, value);
        if (!*reader)
            break;
        tn_activation activation;
        TN_TRY(tn_plan_headers(p, *reader, inputs));
        if (!tn_activation_of(*reader, *inputs, value->uses->index, &activation))
            break;
        value = tn_output(*reader, 0);
    }
    return TENON_OK;
}

// How many tasks each image's rows can be cut into, or 0 if that is too few for the threads.
static int64_t tasks_per_image(const tn_planner *p, const tn_window_axis *down) {
    int64_t images = p->output->shape.dims[0], halo = tn_max(down->kernel - down->stride, 1);
    int64_t most = down->input / (LEAST_LINES_PER_HALO * halo);
    int64_t rounds = tn_min(most * images / p->threads, p->threads > 1 ? 4 : 1);
    return tn_ceil_div(rounds * p->threads, images);
}

static bool is_large_widening(const tn_planner *p, const tn_convolution *conv) {
    const tn_window_axis *h = &conv->axes[1], *w = &conv->axes[2];
    return p->output->shape.rank == 4 && p->output->bytes >= LEAST_BYTES && conv->groups == 1 &&
           h->kernel * w->kernel * h->stride * w->stride == 1 && h->input == h->output &&
           w->input == w->output && conv->input_channels < conv->output_channels &&
           conv->input_channels * conv->output_channels <= MOST_WEIGHTS;
}

tenon_status tn_defer_expansion(tn_planner *p, tn_convolution *conv, const tn_view *packed,
                                bool *deferred) {
    const tenon_node *reader = NULL;
    const tenon_tensor **inputs;
    *deferred = false;
    if (is_large_widening(p, conv) && !p->in_strip)
        TN_TRY(find_reader(p, &reader, &inputs));
    if (!tn_node_is(reader, "Conv") || !tn_constant_input(reader, 1) ||
        (tn_input(reader, 2) && !tn_constant_input(reader, 2)) ||
        !tn_fact_of(p, tn_output(reader, 0))->header.count ||
        tenon_node_int(reader, "group", 1) != conv->output_channels ||
        inputs[1]->shape.dims[0] != conv->output_channels)
        return TENON_OK;
    tn_window_axis down = tn_window_of(reader, inputs).axes[0];
    int64_t tasks = down.dilation == 1 ? tasks_per_image(p, &down) : 0;
    if (!tasks)
        return TENON_OK;
    if (tn_input(p->node, 2))
        TN_TRY(tn_plan_read_as(p, tn_input(p->node, 2), tn_row_major(1), &conv->fusion.bias));
    TN_TRY(tn_fuse_activation(p, &conv->fusion));
    tn_deferred kept = {conv->input, *packed, conv->fusion.bias, conv->fusion.activation, tasks};
    tn_fact *fact = tn_fact_of(p, conv->fusion.result);
    TN_TRY_ALLOC(fact->deferred = tn_arena_copy(&p->scratch, &kept, sizeof kept));
    *deferred = fact->fused = true;
    return TENON_OK;
}

tn_expansion tn_plan_expansion(tn_planner *p, const tn_deferred *deferred) {
    const tn_view *input = &deferred->input;
    return (tn_expansion){tn_plan_ref(p, input),           tn_plan_ref(p, &deferred->packed),
                          tn_plan_ref(p, &deferred->bias), input->shape.dims[1],
                          tn_view_row_stride(input, 1),    deferred->activation};
}

void tn_expand_pixels(const tn_frame *frame, const tn_expansion *e, int64_t first, int64_t count,
                      int64_t channels, float *output) {
    const tn_kernels *kernels = frame->kernels;
    const float *packed = tn_at(frame, e->packed), *bias = tn_at(frame, e->bias);
    tn_product product = {.rows = count,
                          .taps = 1,
                          .depth = e->depth,
                          .a = (const float *)tn_at(frame, e->input) + first * e->input_stride,
                          .a_stride = e->input_stride,
                          .c_stride = channels,
                          .epilogue.activation = e->activation};
    for (int64_t column = 0; column < channels; column += kernels->panel) {
        product.columns = tn_min(kernels->panel, channels - column);
        product.b = packed + column * e->depth;
        product.c = output + column;
        product.epilogue.bias = bias ? bias + column : NULL;
        kernels->multiply(&product);
    }
}
