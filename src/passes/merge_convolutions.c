// Narrow pointwise convolutions of one input, as a detector's heads are, become one. It reads the
// input once, and leaves fewer lanes idle.
#include "ops/composite/expand.h"
#include "passes/passes.h"

static const char PASS[] = "merge-convolutions";

// Over a shallower input, the product costs little more than taking its result apart again.
enum { LANES = 16, LEAST_DEPTH = 64, MOST_MERGED = 8, MOST_READERS = 64 };

static bool all_are(const tenon_node *node, const char *attribute, int64_t wanted) {
    size_t count;
    const int64_t *items = tenon_node_ints(node, attribute, &count);
    for (size_t i = 0; items && i < count; i++)
        if (items[i] != wanted)
            return false;
    return true;
}

// Its output's channels, or 0 if it is no such convolution.
static int64_t narrow_width(const tenon_node *node) {
    const tenon_tensor *weights = tn_constant_input(node, 1), *bias = tn_constant_input(node, 2);
    if (!tn_node_is(node, "Conv") || !weights || !bias || weights->dtype != TENON_FLOAT32 ||
        weights->shape.rank < 3 || weights->shape.dims[1] < LEAST_DEPTH)
        return 0;
    int64_t width = weights->shape.dims[0];
    bool pointwise = weights->count == width * weights->shape.dims[1] &&
                     tenon_node_int(node, "group", 1) == 1 && all_are(node, "strides", 1) &&
                     all_are(node, "pads", 0);
    return pointwise && width % LANES != 0 && bias->count == width ? width : 0;
}

// Lists `first` and its siblings, if merging them saves enough.
static size_t find_siblings(tenon_node *first, tenon_node **siblings) {
    const tn_shape *shape = &tn_constant_input(first, 1)->shape;
    size_t count = 0;
    int64_t total = 0, padded = 0;
    TN_EACH_USE (use, tn_input(first, 0)) {
        int64_t width = narrow_width(use->node);
        if (!width || use->index != 0 || use->node->graph != first->graph ||
            tn_constant_input(use->node, 1)->shape.rank != shape->rank ||
            tn_constant_input(use->node, 1)->shape.dims[1] != shape->dims[1])
            continue;
        if (count == MOST_MERGED)
            return 0;
        siblings[count++] = use->node;
        total += width;
        padded += tn_round_up(width, LANES);
    }
    return 8 * tn_round_up(total, LANES) <= 7 * padded ? count : 0;
}

static tenon_value *joined(tn_builder *b, tenon_node *const *siblings, size_t count, size_t input) {
    tenon_value *parts[MOST_MERGED];
    for (size_t i = 0; i < count; i++)
        parts[i] = tn_input(siblings[i], input);
    return tn_concat(b, 0, parts, count);
}

static tenon_status merge(tenon_node *first, tenon_node *const *siblings, size_t count) {
    enum { OPSET_WITH_SLICE_INPUTS = 13 };
    tn_builder b = {first, PASS, OPSET_WITH_SLICE_INPUTS};
    tenon_value *weights = joined(&b, siblings, count, 1), *bias = joined(&b, siblings, count, 2);
    tenon_value *all = tn_build(&b, "Conv", tn_input(first, 0), weights, bias);
    TN_TRY(b.status);
    for (int64_t i = 0, start = 0, end; i < (int64_t)count; i++, start = end) {
        b.target = siblings[i];
        end = start + narrow_width(siblings[i]);
        tenon_value *from = tn_integers(&b, &start, 1), *to = tn_integers(&b, &end, 1);
        TN_TRY(tn_build_replace(&b, tn_slice(&b, all, 1, from, to)));
    }
    return TENON_OK;
}

static tenon_status merge_in_graph(void *context, tenon_graph *graph) {
    (void)context;
    TN_EACH_NODE (node, graph) {
        tenon_node *siblings[MOST_MERGED];
        bool suits = narrow_width(node) && tn_input(node, 0)->use_count <= MOST_READERS;
        size_t count = suits ? find_siblings(node, siblings) : 0;
        if (count)
            TN_TRY(merge(node, siblings, count));
    }
    return TENON_OK;
}

tenon_status tn_merge_convolutions(tenon_model *model) {
    return tn_graph_visit(model->graph, merge_in_graph, NULL);
}
