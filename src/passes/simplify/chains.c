// Chains of operators that move data. The earlier node is left for tn_remove_unused.
#include "passes/simplify/simplify.h"

static const char PASS[] = "merge-chains";

// ---- Reshapes

// A Transpose that moves only axes of length 1 is one too.
static bool only_reshapes(const tenon_node *node) {
    const tn_op *op = node ? tn_op_find(node) : NULL;
    if (!op || !tn_input(node, 0) || node->outputs.count != 1)
        return false;
    const tn_type *input = &tn_input(node, 0)->type;
    if (!tn_node_is(node, "Transpose") || tn_output(node, 0)->type.rank != input->rank ||
        input->rank < 0)
        return op->flags & TN_OP_RESHAPES && !tn_node_is(node, "Dropout");
    size_t count;
    const int64_t *order = tenon_node_ints(node, "perm", &count);
    int64_t last = -1;
    for (size_t i = 0; i < count; i++) {
        if (order[i] < 0 || order[i] >= input->rank ||
            (order[i] < last && !tn_dim_is(input->dims[order[i]], 1)))
            return false;
        last = tn_dim_is(input->dims[order[i]], 1) ? last : order[i];
    }
    return count == (size_t)input->rank;
}

// A constant target that turns `from` into `to` at every size: 0 copies a length, and -1 takes what
// is left, which is ambiguous if a length beside it is 0.
static bool spell_target(const tn_type *from, const tn_type *to, int64_t *target) {
    int open = 0, loose = 0, last_loose = 0;
    bool may_be_empty = false;
    for (int axis = 0; axis < to->rank; axis++) {
        tn_dim length = to->dims[axis];
        bool copied = axis < from->rank && tn_dim_equal(from->dims[axis], length);
        target[axis] = tn_dim_is_number(length) && length.size ? length.size : copied ? 0 : -1;
        open += target[axis] == -1;
        may_be_empty |= target[axis] == 0 && tn_dim_may_be_zero(length);
        if (target[axis] <= 0) {
            loose++;
            last_loose = axis;
        }
    }
    if (loose == 1)
        target[last_loose] = -1;
    return to->rank != TN_UNKNOWN_RANK && (open == 0 || (open == 1 && !may_be_empty));
}

static tenon_status reshape_from(tenon_node *node, tenon_value *source, bool *done) {
    const tn_type *wanted = &tn_output(node, 0)->type;
    int64_t target[TN_MAX_RANK];
    if (tn_same_shape(&source->type, wanted))
        TN_TRY(tn_bypass(node, source));
    *done = node->removed;
    if (*done || !spell_target(&source->type, wanted, target))
        return TENON_OK;
    tn_builder b = tn_builder_at(node, PASS);
    *done = true;
    return tn_build_replace(&b,
                            tn_build(&b, "Reshape", source, tn_integers(&b, target, wanted->rank)));
}

static tenon_status merge_reshapes(tenon_node *node) {
    tenon_value *input = tn_input(node, 0);
    bool done = false;
    if (only_reshapes(input->producer))
        TN_TRY(reshape_from(node, tn_input(input->producer, 0), &done));
    if (!done && tn_node_is(node, "Reshape") && !tn_constant_input(node, 1))
        TN_TRY(reshape_from(node, input, &done));
    return TENON_OK;
}

// ---- Transposes

static tenon_status merge_transposes(tenon_node *node) {
    const tenon_node *earlier = tn_input(node, 0)->producer;
    int rank = tn_output(node, 0)->type.rank, first[TN_MAX_RANK], second[TN_MAX_RANK];
    size_t count;
    if (!tn_node_is(earlier, "Transpose") || !tn_input(earlier, 0) || rank < 1 ||
        tn_input(node, 0)->type.rank != rank ||
        (tenon_node_ints(earlier, "perm", &count) && count != (size_t)rank))
        return TENON_OK;
    tn_transpose_of(earlier, rank, first);
    tn_transpose_of(node, rank, second);
    int64_t order[TN_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        order[axis] = first[second[axis]];
    tn_builder b = tn_builder_at(node, PASS);
    tenon_value *result = tn_build(&b, "Transpose", tn_input(earlier, 0));
    TN_BUILD_TRY(&b, tenon_node_set_ints(b.node, "perm", order, rank));
    TN_BUILD_TRY(&b, tn_node_absorb(b.node, earlier, PASS));
    return tn_build_replace(&b, result);
}

// ---- Slices

enum { STARTS, ENDS, AXES, STEPS };
static const char *const slice_lists[] = {"starts", "ends", "axes", "steps"};

typedef struct cuts {
    size_t count;
    int64_t lists[4][TN_MAX_RANK];
} cuts;

// Cuts what an earlier cut of the same axis left, where both count forwards from the front.
static bool cut_again(cuts *c, size_t at, const int64_t cut[4]) {
    int64_t start = c->lists[STARTS][at], step = c->lists[STEPS][at];
    if (tn_min(tn_min(start, c->lists[ENDS][at]), tn_min(cut[STARTS], cut[ENDS])) < 0 || step < 1 ||
        cut[STEPS] < 1)
        return false;
    size_t first = tn_size_add(start, tn_size_mul(cut[STARTS], step));
    size_t end = tn_size_add(start, tn_size_mul(cut[ENDS], step)),
           stride = tn_size_mul(step, cut[STEPS]);
    c->lists[STARTS][at] = first < INT64_MAX ? (int64_t)first : INT64_MAX;
    c->lists[ENDS][at] = tn_min(c->lists[ENDS][at], end < INT64_MAX ? (int64_t)end : INT64_MAX);
    c->lists[STEPS][at] = (int64_t)stride;
    return stride <= INT32_MAX;
}

static bool add_cut(cuts *c, const int64_t cut[4]) {
    for (size_t at = 0; at < c->count; at++)
        if (c->lists[AXES][at] == cut[AXES])
            return cut_again(c, at, cut);
    for (int list = 0; list < 4; list++)
        c->lists[list][c->count] = cut[list];
    c->count++;
    return true;
}

static bool add_cuts(cuts *c, const tenon_node *slice, int rank) {
    tn_list lists[4];
    bool known = slice->inputs.count <= 5;
    for (int list = 0; known && list < 4; list++) {
        const tenon_tensor *given = tn_constant_input(slice, list + 1);
        lists[list] = tn_list_of(slice, slice_lists[list], given);
        known = (given || !tn_input(slice, list + 1)) &&
                (lists[list].present ? lists[list].count == lists[STARTS].count : list >= AXES);
    }
    for (int64_t i = 0; known && i < lists[STARTS].count; i++) {
        int64_t cut[4] = {0, 0, i, 1};
        for (int list = 0; list < 4; list++)
            cut[list] = lists[list].present ? tn_list_at(&lists[list], i) : cut[list];
        cut[AXES] += cut[AXES] < 0 ? rank : 0;
        known = cut[AXES] >= 0 && cut[AXES] < rank && add_cut(c, cut);
    }
    return known;
}

static tenon_status merge_slices(tenon_node *node) {
    const tenon_node *earlier = tn_input(node, 0)->producer;
    int rank = tn_output(node, 0)->type.rank;
    cuts c = {0};
    if (!tn_node_is(earlier, "Slice") || !tn_input(earlier, 0) || !add_cuts(&c, earlier, rank) ||
        !add_cuts(&c, node, rank))
        return TENON_OK;
    tn_builder b = tn_builder_at(node, PASS);
    tenon_value *inputs[5] = {tn_input(earlier, 0)};
    for (int list = 0; node->opset >= 10 && list < 4; list++)
        inputs[list + 1] = tn_integers(&b, c.lists[list], c.count);
    tenon_value *result = tn_build_list(&b, "Slice", inputs, 5);
    for (int list = 0; node->opset < 10 && list < STEPS; list++)
        TN_BUILD_TRY(&b, tenon_node_set_ints(b.node, slice_lists[list], c.lists[list], c.count));
    TN_BUILD_TRY(&b, tn_node_absorb(b.node, earlier, PASS));
    return tn_build_replace(&b, result);
}

// ---- Concats and Casts

static const tenon_node *inner_concat(const tenon_node *node, size_t index) {
    const tenon_node *inner = tn_sole_source(node, index, "Concat");
    int rank = tn_output(node, 0)->type.rank;
    bool same_axis = inner && rank > 0 && tn_axis_of(inner, rank, 0) == tn_axis_of(node, rank, 0);
    // The cap keeps a long chain from being copied over and over.
    return same_axis && inner->inputs.count <= 64 ? inner : NULL;
}

static tenon_status merge_concats(tenon_node *node) {
    bool nested = false;
    for (size_t i = 0; i < node->inputs.count; i++)
        nested |= inner_concat(node, i) != NULL;
    if (!nested)
        return TENON_OK;
    tn_builder b = tn_builder_at(node, PASS);
    tenon_value *result = tn_build_list(&b, "Concat", NULL, 0);
    tn_build_inherit(&b);
    for (size_t i = 0; i < node->inputs.count; i++) {
        const tenon_node *inner = inner_concat(node, i);
        for (size_t j = 0; j < (inner ? inner->inputs.count : 1); j++)
            TN_BUILD_TRY(&b,
                         tn_node_add_input(b.node, inner ? tn_input(inner, j) : tn_input(node, i)));
    }
    return tn_build_replace(&b, result);
}

static bool holds_every_value_of(tenon_dtype wide, tenon_dtype narrow) {
    size_t from = tenon_dtype_size(narrow), to = tenon_dtype_size(wide);
    if (!from || !to || narrow == TENON_BOOL)
        return from && to;
    bool is_signed = wide == TENON_INT16 || wide == TENON_INT32 || wide == TENON_INT64;
    if (wide == TENON_FLOAT32 || wide == TENON_FLOAT64)
        return to > from;
    return is_signed && !tn_dtype_is_float(narrow) && to > from;
}

static tenon_status merge_casts(tenon_node *node) {
    const tenon_value *middle = tn_input(node, 0);
    tenon_value *source =
        tn_node_is(middle->producer, "Cast") ? tn_input(middle->producer, 0) : NULL;
    tenon_dtype last = tn_output(node, 0)->type.dtype;
    // An integer that does not fit wraps, and a float does not.
    if (!source || !holds_every_value_of(middle->type.dtype, source->type.dtype) ||
        (tn_dtype_is_float(middle->type.dtype) && !tn_dtype_is_float(source->type.dtype) &&
         !tn_dtype_is_float(last) && last != source->type.dtype))
        return TENON_OK;
    tn_builder b = tn_builder_at(node, PASS);
    tenon_value *result = tn_build(&b, "Cast", source);
    tn_build_inherit(&b);
    return tn_build_replace(&b, result);
}

tenon_status tn_chain_visitor(tn_inference *inference, tenon_node *node, void *context) {
    (void)inference, (void)context;
    if (tn_node_is(node, "Transpose"))
        TN_TRY(merge_transposes(node));
    if (!node->removed && only_reshapes(node))
        return merge_reshapes(node);
    if (tn_node_is(node, "Slice"))
        return merge_slices(node);
    if (tn_node_is(node, "Concat"))
        return merge_concats(node);
    return tn_node_is(node, "Cast") ? merge_casts(node) : TENON_OK;
}
