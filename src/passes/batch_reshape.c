// Where the batch goes when axes are merged and split.
#include "ops/rule.h"
#include "passes/batch.h"

void tn_follow_batch_flatten(const tenon_node *node, tn_batch_place *place) {
    const tn_type *type = &tn_input(node, 0)->type;
    int64_t axis = tenon_node_int(node, "axis", 1);
    int cut = (int)(axis < 0 ? axis + type->rank : axis);
    bool is_second = place->axis >= cut;
    place->outer =
        tn_dim_mul(place->outer, tn_type_product(type, is_second ? cut : 0, place->axis));
    place->axis = is_second;
}

// Whether the batch can lie in this axis of a Reshape's output, with `before` blocks ahead of it.
static bool fits_in_axis(const tn_batch_follower *f, const tn_type *type, int axis, tn_dim before,
                         tn_dim *outer) {
    tn_dim ahead = tn_type_product(type, 0, axis), length = type->dims[axis];
    if (tn_dim_is(ahead, 0))
        return false;
    *outer = tn_dim_equal(before, ahead) ? tn_dim_of(1) : tn_dim_floor_div(before, ahead);
    tn_dim block = tn_dim_mul(*outer, tn_dim_of(f->size));
    if (!tn_dim_equal(tn_dim_mul(*outer, ahead), before) || tn_dim_is(block, 0))
        return false;
    return tn_dim_is(block, 1) ||
           tn_dim_equal(tn_dim_mul(tn_dim_floor_div(length, block), block), length);
}

// A batch of 1 may fit in several axes. The likeliest are tried first: one that the model computes
// from the batch size or copies, then one of just that length, then one that the batch leads.
tenon_status tn_follow_batch_reshape(tn_batch_follower *f, const tenon_node *node,
                                     tn_batch_place *place) {
    const tn_type *out = &tn_output(node, 0)->type;
    tn_dim before =
               tn_dim_mul(tn_type_product(&tn_input(node, 0)->type, 0, place->axis), place->outer),
           outer;
    tn_batch_list target = tn_batch_list_of(node, "", 1);
    unsigned stated = tn_input(node, 1) ? f->places[tn_input(node, 1)->id].lengths : 0;
    if ((size_t)place->axis < target.count && target.items[place->axis] == 0)
        stated = 1u << place->axis;
    tn_batch_place chosen = {0};
    uint8_t count = 0;
    for (int likelihood = 0; likelihood < 3; likelihood++) {
        for (int axis = 0; axis < out->rank; axis++) {
            if ((stated && stated != 1u << axis) || !fits_in_axis(f, out, axis, before, &outer))
                continue;
            int rating = tn_dim_is(out->dims[axis], f->size) ? 0 : tn_dim_is(outer, 1) ? 1 : 2;
            if (rating == likelihood && count++ == f->attempts[node->id])
                chosen = (tn_batch_place){true, axis, outer, .guess = place->guess};
        }
    }
    f->choices[node->id] = count;
    if (!chosen.batched)
        return tn_unsupported("no one axis of %s would hold the batch",
                              tn_type_shape_text(out).text);
    *place = chosen;
    if (count > 1)
        place->guess = node;
    return TENON_OK;
}
