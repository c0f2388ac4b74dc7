// Folding a convolution's neighbours into its attributes and weights.
#include <math.h>

#include "graph/builder.h"
#include "ops/geometry.h"
#include "ops/op.h"
#include "passes/passes.h"

static const char PASS[] = "fuse-convolution";

// ---- Padding before

// The Pad that feeds a convolution, if it adds zeros around the spatial axes and nothing else.
static const tenon_node *foldable_pad(const tenon_node *conv, int rank, tn_padding *padding) {
    tenon_node *pad = tn_input(conv, 0)->producer;
    if (!tn_node_is(conv, "Conv") || !tn_node_is(pad, "Pad") || !tn_input(pad, 0) ||
        tn_input(pad, 0)->type.rank != rank || tn_input(conv, 0)->type.rank != rank ||
        pad->inputs.count > 4 || !tn_equal(tenon_node_string(conv, "auto_pad", "NOTSET"), "NOTSET"))
        return NULL;
    const tenon_tensor *inputs[4] = {&(tenon_tensor){.dtype = TENON_FLOAT32, .shape.rank = rank}};
    for (size_t i = 1; i < pad->inputs.count; i++)
        if (tn_input(pad, i) && !(inputs[i] = tn_constant_input(pad, i)))
            return NULL;
    // A node in a branch, or of an unknown opset, may have a declared type and break its rule.
    if (tn_node_infer_alone(pad) != TENON_OK)
        return NULL;
    *padding = tn_padding_of(pad, inputs);
    bool foldable = tn_equal(padding->mode, "constant") && padding->value == 0;
    for (int axis = 0; axis < rank; axis++) {
        int64_t most = axis < 2 ? 0 : INT16_MAX;
        foldable &= padding->begin[axis] >= 0 && padding->begin[axis] <= most &&
                    padding->end[axis] >= 0 && padding->end[axis] <= most;
    }
    return foldable ? pad : NULL;
}

static tenon_status fold_pad(tenon_node *conv, int rank) {
    tn_padding padding;
    const tenon_node *pad = foldable_pad(conv, rank, &padding);
    size_t count, spatial = (size_t)rank - 2;
    const int64_t *own = tenon_node_ints(conv, "pads", &count);
    if (!pad || (own && count != 2 * spatial))
        return TENON_OK;
    int64_t pads[2 * TN_MAX_RANK];
    for (size_t i = 0; i < 2 * spatial; i++) {
        int64_t added = i < spatial ? padding.begin[2 + i] : padding.end[2 + i - spatial];
        if (__builtin_add_overflow(own ? own[i] : 0, added, &pads[i]))
            return TENON_OK;
    }
    TN_TRY(tenon_node_set_ints(conv, "pads", pads, 2 * spatial));
    TN_TRY(tn_node_absorb(conv, pad, PASS));
    return tenon_node_set_input(conv, 0, tn_input(pad, 0));
}

// ---- Arithmetic after

// What follows a convolution, so far: channel c becomes scale[c] * y + shift[c].
typedef struct channel_map {
    int rank;
    int64_t channels;
    double *scale, *shift;
    bool scaled;
} channel_map;

// A number that is infinite, or so large that a weight times it might be, is left where it is.
static bool is_moderate(const tenon_tensor *tensor) {
    bool moderate = tensor && tensor->dtype == TENON_FLOAT32;
    for (int64_t i = 0; moderate && i < tensor->count; i++)
        moderate = fabs(tn_tensor_real(tensor, i)) < 1e12;
    return moderate;
}

// Whether broadcasting `tensor` against the output varies it by channel at most.
static bool is_per_channel(const channel_map *map, const tenon_tensor *tensor) {
    if (!tensor || tensor->shape.rank > map->rank)
        return false;
    int axis = tensor->shape.rank - map->rank + 1;
    return (tensor->count == 1 || (tensor->count == map->channels && axis >= 0 &&
                                   tensor->shape.dims[axis] == map->channels)) &&
           is_moderate(tensor);
}

static bool compose_batch_norm(channel_map *map, const tenon_node *node) {
    const tenon_tensor *parts[5];
    for (size_t i = 1; i < 5; i++)
        if (!is_moderate(parts[i] = tn_constant_input(node, i)) || parts[i]->count != map->channels)
            return false;
    if (node->outputs.count != 1 || tenon_node_int(node, "training_mode", 0))
        return false;
    double epsilon = tenon_node_float(node, "epsilon", 1e-5f);
    for (int64_t c = 0; c < map->channels; c++)
        if (!(tn_tensor_real(parts[4], c) + epsilon > 0))
            return false;
    for (int64_t c = 0; c < map->channels; c++) {
        double factor = tn_tensor_real(parts[1], c) / sqrt(tn_tensor_real(parts[4], c) + epsilon);
        map->scale[c] *= factor;
        map->shift[c] =
            (map->shift[c] - tn_tensor_real(parts[3], c)) * factor + tn_tensor_real(parts[2], c);
    }
    return map->scaled = true;
}

// Takes `node`, which reads `value`, into the map if it can be.
static bool compose(channel_map *map, const tenon_node *node, const tenon_value *value) {
    if (!node || !tn_output(node, 0))
        return false;
    bool first = tn_input(node, 0) == value, multiply = tn_node_is(node, "Mul");
    if (tn_node_is(node, "BatchNormalization"))
        return first && compose_batch_norm(map, node);
    const tenon_tensor *operand = tn_constant_input(node, first ? 1 : 0);
    if (!(multiply || tn_node_is(node, "Add")) || !is_per_channel(map, operand))
        return false;
    for (int64_t c = 0; c < map->channels; c++) {
        double number = tn_tensor_real(operand, operand->count == 1 ? 0 : c);
        map->scale[c] *= multiply ? number : 1;
        map->shift[c] = multiply ? map->shift[c] * number : map->shift[c] + number;
    }
    map->scaled |= multiply;
    return true;
}

// Conv's weights are [out, in / groups, ...], and ConvTranspose's [in, out / groups, ...].
static void scale_weights(const tenon_node *conv, const channel_map *map, const tenon_tensor *old,
                          float *scaled) {
    const tn_unaligned_float *weights = old->data;
    const int64_t *dims = old->shape.dims;
    bool transposed = tn_node_is(conv, "ConvTranspose");
    int64_t run = tn_shape_product(&old->shape, transposed ? 2 : 1, old->shape.rank);
    int64_t inputs_per_group = dims[0] / tenon_node_int(conv, "group", 1);
    for (int64_t i = 0; i < old->count / run; i++) {
        int64_t channel = transposed ? i / dims[1] / inputs_per_group * dims[1] + i % dims[1] : i;
        double scale = map->scale[channel];
        for (int64_t j = i * run; j < (i + 1) * run; j++)
            scaled[j] = (float)(weights[j] * scale);
    }
}

// The results are new constants, since another convolution may share the old ones.
static tenon_status apply(tenon_node *conv, const channel_map *map) {
    tn_builder builder = {.target = conv, .pass = PASS};
    tenon_value *old = tn_input(conv, 1), *weights = old;
    tenon_value *bias = tn_build_constant(&builder, TENON_FLOAT32, &(tn_shape){1, {map->channels}});
    if (map->scaled)
        weights = tn_build_constant(&builder, TENON_FLOAT32, &old->constant->shape);
    TN_TRY(builder.status);
    if (map->scaled)
        scale_weights(conv, map, old->constant, weights->constant->data);
    for (int64_t c = 0; c < map->channels; c++)
        tn_tensor_set_real(bias->constant, c, map->shift[c]);
    TN_TRY(tenon_node_set_input(conv, 1, weights));
    if (!old->use_count)
        tn_value_drop_constant(old);
    return tenon_node_set_input(conv, 2, bias);
}

static tenon_status fold_arithmetic(tenon_node *conv, const tenon_tensor *weights) {
    int64_t groups = tenon_node_int(conv, "group", 1);
    if (groups < 1 || weights->shape.dims[0] % groups != 0)
        return TENON_OK;
    int64_t channels =
        tn_node_is(conv, "Conv") ? weights->shape.dims[0] : weights->shape.dims[1] * groups;
    const tenon_tensor *bias = tn_constant_input(conv, 2);
    if (tn_input(conv, 2) && (!is_moderate(bias) || bias->count != channels))
        return TENON_OK;
    TN_SCOPED double *numbers = tn_new_raw(double, 2 * channels);
    TN_TRY_ALLOC(numbers);
    channel_map map = {weights->shape.rank, channels, numbers, numbers + channels};
    for (int64_t c = 0; c < channels; c++) {
        map.scale[c] = 1;
        map.shift[c] = bias ? tn_tensor_real(bias, c) : 0;
    }
    const tenon_value *own_output = tn_output(conv, 0);
    tenon_node *next;
    while (compose(&map, next = tn_value_sole_reader(tn_output(conv, 0)), tn_output(conv, 0))) {
        TN_TRY(tn_node_absorb(conv, next, PASS));
        tn_node_detach(next);
        tn_node_set_output(conv, 0, tn_output(next, 0));
    }
    return tn_output(conv, 0) == own_output ? TENON_OK : apply(conv, &map);
}

static tenon_status fuse_in_graph(void *context, tenon_graph *graph) {
    (void)context;
    TN_EACH_NODE (node, graph) {
        const tenon_tensor *weights = tn_constant_input(node, 1);
        if (!(tn_node_is(node, "Conv") || tn_node_is(node, "ConvTranspose")) || !weights ||
            weights->dtype != TENON_FLOAT32 || weights->shape.rank < 3 || !weights->count ||
            !tn_input(node, 0) || !tn_output(node, 0))
            continue;
        TN_TRY(fold_pad(node, weights->shape.rank));
        TN_TRY(fold_arithmetic(node, weights));
    }
    return TENON_OK;
}

tenon_status tn_fuse_into_convolutions(tenon_model *model) {
    return tn_graph_visit(model->graph, fuse_in_graph, NULL);
}
