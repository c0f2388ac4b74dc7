// Operators that reorder or repeat elements: Transpose, Expand, Tile, DepthToSpace, SpaceToDepth.
#include "ops/kernel.h"

// Fills the output from the input, seen as having `shape`, with its axes in another order.
static tenon_status permute(const tn_call *call, const tn_shape *shape, const int *order) {
    int64_t strides[TN_MAX_RANK];
    tn_shape_strides(shape, strides);
    tn_walk walk = tn_walk_start();
    for (int axis = 0; axis < shape->rank; axis++)
        tn_walk_add(&walk, (tn_walk_axis){shape->dims[order[axis]], {strides[order[axis]]}});
    tn_copy_walk(call->outputs[0], call->inputs[0], 0, &walk);
    return TENON_OK;
}

// ---- Transpose

void tn_transpose_of(const tenon_node *node, int rank, int order[TN_MAX_RANK]) {
    tn_list perm = tn_list_of(node, "perm", NULL);
    for (int axis = 0; axis < rank; axis++)
        order[axis] =
            perm.present ? (int)(tn_list_at(&perm, axis) % rank + rank) % rank : rank - 1 - axis;
}

static tenon_status infer_transpose(const tn_rule *rule) {
    const tn_type *input = &rule->inputs[0].type;
    tn_type *output = &rule->outputs[0];
    tn_list perm = tn_list_of(rule->node, "perm", NULL);
    output->dtype = input->dtype;
    TN_TRY(tn_type_set_rank(output, input->rank == TN_UNKNOWN_RANK && perm.present ? perm.count
                                                                                   : input->rank));
    tn_axes axes;
    TN_TRY(tn_check_list_count(&perm, output->rank));
    TN_TRY(tn_resolve_axes(&perm, output->rank, &axes));
    int order[TN_MAX_RANK];
    tn_transpose_of(rule->node, output->rank, order);
    for (int axis = 0; axis < output->rank; axis++)
        output->dims[axis] = tn_type_dim(input, order[axis]);
    return TENON_OK;
}

static tenon_status run_transpose(const tn_call *call) {
    int order[TN_MAX_RANK];
    tn_transpose_of(call->node, call->inputs[0]->shape.rank, order);
    return permute(call, &call->inputs[0]->shape, order);
}

// ---- Expand

static tenon_status infer_expand(const tn_rule *rule) {
    tn_type target = tn_type_unknown(), *output = &rule->outputs[0];
    TN_TRY(tn_shape_from_input(rule, 1, &target));
    *output = rule->inputs[0].type;
    if (!tn_type_broadcast(output, &target))
        return tn_invalid("cannot expand %s to %s", tn_type_shape_text(output).text,
                          tn_type_shape_text(&target).text);
    return TENON_OK;
}

static tenon_status run_expand(const tn_call *call) {
    const tn_shape *shape = &call->inputs[0]->shape;
    tn_walk walk = tn_broadcast_walk(&call->outputs[0]->shape, &shape, 1);
    tn_copy_walk(call->outputs[0], call->inputs[0], 0, &walk);
    return TENON_OK;
}

// ---- Tile

static tenon_status infer_tile(const tn_rule *rule) {
    const tn_type *input = &rule->inputs[0].type;
    tn_type *output = &rule->outputs[0];
    tn_list repeats;
    TN_TRY(tn_require_list(rule, "repeats", 1, &repeats));
    output->dtype = input->dtype;
    TN_TRY(tn_type_set_rank(output, input->rank == TN_UNKNOWN_RANK ? repeats.count : input->rank));
    TN_TRY(tn_check_list_count(&repeats, output->rank));
    for (int axis = 0; repeats.known && axis < output->rank; axis++) {
        if (tn_list_at(&repeats, axis) < 0)
            return tn_invalid("'repeats' is %s, but none may be negative",
                              tn_list_text(&repeats).text);
        output->dims[axis] =
            tn_dim_mul(tn_type_dim(input, axis), tn_dim_of(tn_list_at(&repeats, axis)));
    }
    return TENON_OK;
}

static tenon_status run_tile(const tn_call *call) {
    const tn_shape *shape = &call->inputs[0]->shape;
    int64_t strides[TN_MAX_RANK];
    tn_shape_strides(shape, strides);
    tn_walk walk = tn_walk_start();
    for (int axis = 0; axis < shape->rank; axis++) {
        tn_walk_add(&walk, (tn_walk_axis){tn_tensor_int(call->inputs[1], axis)});
        tn_walk_add(&walk, (tn_walk_axis){shape->dims[axis], {strides[axis]}});
    }
    tn_copy_walk(call->outputs[0], call->inputs[0], 0, &walk);
    return TENON_OK;
}

// ---- DepthToSpace and SpaceToDepth

static tenon_status read_blocks(const tenon_node *node, int64_t *block, int *channels_first) {
    TN_TRY(tn_require_attribute(node, "blocksize"));
    *block = tenon_node_int(node, "blocksize", 0);
    if (*block < 1 || *block > INT32_MAX)
        return tn_invalid("'blocksize' is %lld, but must be from 1 to %d", (long long)*block,
                          INT32_MAX);
    return tn_read_choice(node, "mode", (const char *[]){"DCR", "CRD", NULL}, channels_first);
}

static tenon_status infer_blocks(const tn_rule *rule) {
    const tn_type *input = &rule->inputs[0].type;
    tn_type *output = &rule->outputs[0];
    int64_t block;
    int channels_first;
    TN_TRY(read_blocks(rule->node, &block, &channels_first));
    TN_TRY(tn_check_rank(rule, 0, 4, 4));
    *output = (tn_type){input->dtype, 4, {tn_type_dim(input, 0)}};
    for (int axis = 1; axis < 4; axis++) {
        tn_dim dim = tn_type_dim(input, axis),
               factor = tn_dim_of(axis == 1 ? block * block : block);
        bool shrinks = (axis == 1) == tn_node_is(rule->node, "DepthToSpace");
        if (shrinks && tn_dim_is_number(dim) && dim.size % factor.size)
            return tn_invalid("axis %d of %s is not a multiple of %lld", axis,
                              tn_type_shape_text(input).text, (long long)factor.size);
        output->dims[axis] = shrinks ? tn_dim_floor_div(dim, factor) : tn_dim_mul(dim, factor);
    }
    return TENON_OK;
}

static tenon_status run_depth_to_space(const tn_call *call) {
    int64_t block;
    int channels_first;
    TN_TRY(read_blocks(call->node, &block, &channels_first));
    const int64_t *in = call->inputs[0]->shape.dims, channels = call->outputs[0]->shape.dims[1];
    if (channels_first)
        return permute(call, &(tn_shape){6, {in[0], channels, block, block, in[2], in[3]}},
                       (int[]){0, 1, 4, 2, 5, 3});
    return permute(call, &(tn_shape){6, {in[0], block, block, channels, in[2], in[3]}},
                   (int[]){0, 3, 4, 1, 5, 2});
}

static tenon_status run_space_to_depth(const tn_call *call) {
    int64_t block = tenon_node_int(call->node, "blocksize", 1);
    const int64_t *in = call->inputs[0]->shape.dims;
    return permute(call, &(tn_shape){6, {in[0], in[1], in[2] / block, block, in[3] / block, block}},
                   (int[]){0, 3, 5, 1, 2, 4});
}

const tn_op tn_rearrange_ops[] = {
    {"Transpose", 1, 1, 1, infer_transpose, run_transpose, .attributes = "perm:I"},
    {"Expand", 2, 2, 1, infer_expand, run_expand, .shape_inputs = 1 << 1},
    {"Tile", 2, 2, 1, infer_tile, run_tile, .shape_inputs = 1 << 1},
    {"DepthToSpace", 1, 1, 1, infer_blocks, run_depth_to_space, .attributes = "blocksize:i mode:s"},
    {"SpaceToDepth", 1, 1, 1, infer_blocks, run_space_to_depth, .attributes = "blocksize:i"},
    {0},
};
