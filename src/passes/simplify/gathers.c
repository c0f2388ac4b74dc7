// torch.gather needs data and indices of one rank, so point-cloud networks expand both to take
// rows, and a runtime then builds tensors that are larger by the number of neighbours. A Gather of
// the operands as they were before needs neither.
#include "ops/geometry.h"
#include "passes/simplify/simplify.h"

static const char PASS[] = "gather-rows";

// An operand before its Expand, and its lengths on the axes of the result.
typedef struct operand {
    tenon_value *source;
    tn_dim dims[TN_MAX_RANK];
} operand;

static bool operand_of(tenon_value *value, int rank, operand *found) {
    if (value->type.rank != rank)
        return false;
    while (tn_node_is(value->producer, "Expand") && tn_input(value->producer, 0))
        value = tn_input(value->producer, 0);
    int missing = rank - value->type.rank;
    found->source = value;
    for (int axis = 0; value->type.rank >= 0 && axis < rank; axis++)
        found->dims[axis] = axis < missing ? tn_dim_of(1) : value->type.dims[axis - missing];
    return value->type.rank >= 0 && missing >= 0;
}

// The axes of the result that come from the indices, as bits. Each other one comes whole from the
// data. False if an axis is neither kind.
static bool find_index_axes(const tenon_node *node, int axis, const operand *data,
                            const operand *indices, unsigned *axes) {
    const tn_type *result = &tn_output(node, 0)->type;
    *axes = 0;
    for (int i = 0; i < result->rank; i++) {
        bool chosen = (i == axis || tn_dim_is(data->dims[i], 1)) &&
                      tn_dim_equal(indices->dims[i], result->dims[i]);
        bool whole = i != axis && tn_dim_is(indices->dims[i], 1) &&
                     tn_dim_equal(data->dims[i], result->dims[i]);
        if (!chosen && !whole)
            return false;
        *axes |= (unsigned)!whole << i;
    }
    return tn_dim_equal(data->dims[axis], tn_input(node, 0)->type.dims[axis]);
}

// Takes out the axes that `axes` has bits for, among `rank` of which the value may lack the first.
static tenon_value *without_axes(tn_builder *b, tenon_value *value, unsigned axes, int rank) {
    int64_t list[TN_MAX_RANK];
    size_t count = 0;
    for (int axis = 0, missing = rank - value->type.rank; axis < value->type.rank; axis++)
        if (axes >> (axis + missing) & 1)
            list[count++] = axis;
    if (!count)
        return value;
    if (b->opset >= 13)
        return tn_build(b, "Squeeze", value, tn_integers(b, list, count));
    value = tn_build(b, "Squeeze", value);
    TN_BUILD_TRY(b, tenon_node_set_ints(b->node, "axes", list, count));
    return value;
}

// Gather puts the indices' axes together, where `axis` was. This gives the permutation that undoes
// that, and returns the number of axes before them.
static int restoring_order(unsigned index_axes, int axis, int rank, int64_t *order) {
    int before = axis - __builtin_popcount(index_axes & ((1U << axis) - 1));
    for (int i = 0, whole = 0, chosen = 0; i < rank; i++) {
        if (index_axes >> i & 1)
            order[i] = before + chosen++;
        else
            order[i] = whole++ + (i < axis ? 0 : __builtin_popcount(index_axes));
    }
    return before;
}

static bool spans(const operand *x, unsigned axes, int rank) {
    return !(axes & ((1U << (rank - x->source->type.rank)) - 1));
}

tenon_status tn_gather_visitor(tn_inference *inference, tenon_node *node, void *context) {
    (void)inference, (void)context;
    if (!tn_node_is(node, "GatherElements") || tn_output(node, 0)->type.rank < 2)
        return TENON_OK;
    int rank = tn_output(node, 0)->type.rank, axis = tn_axis_of(node, rank, 0);
    operand data, indices;
    unsigned index_axes;
    if (!operand_of(tn_input(node, 0), rank, &data) ||
        !operand_of(tn_input(node, 1), rank, &indices) ||
        (data.source == tn_input(node, 0) && indices.source == tn_input(node, 1)) ||
        !find_index_axes(node, axis, &data, &indices, &index_axes))
        return TENON_OK;
    unsigned repeated = index_axes & ~(1U << axis);
    if (!spans(&data, ~repeated, rank) || !spans(&indices, index_axes, rank))
        return TENON_OK;
    int64_t order[TN_MAX_RANK];
    int before = restoring_order(index_axes, axis, rank, order);
    const tenon_node *previous = node->previous;
    tn_builder b = tn_builder_at(node, PASS);
    tenon_value *rows = without_axes(&b, data.source, repeated, rank);
    tenon_value *result =
        tn_build(&b, "Gather", rows, without_axes(&b, indices.source, ~index_axes, rank));
    tn_build_int(&b, "axis", before);
    bool in_order = true;
    for (int i = 0; i < rank; i++)
        in_order &= order[i] == i;
    if (!in_order) {
        result = tn_build(&b, "Transpose", result);
        TN_BUILD_TRY(&b, tenon_node_set_ints(b.node, "perm", order, rank));
    }
    TN_BUILD_TRY(&b, tn_name_built_nodes(node->graph, previous, b.node, PASS));
    return tn_build_replace(&b, result);
}
