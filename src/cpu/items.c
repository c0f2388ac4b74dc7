// Running a batch an item at a time. Large images gain nothing from sharing a pass over the
// weights, and together they would crowd each other out of the cache, and multiply the working
// memory.
#include "cpu/cuts.h"
#include "cpu/steps/steps.h"

enum {
    LEAST_ITEM_BYTES = 4 << 20, // Of the widest value.
    LEAST_VALUES_PER_WEIGHT = 4,
};

typedef struct tally {
    int64_t items;
    double value_bytes, weight_bytes, widest_bytes;
} tally;

static bool is_batched(const tn_planner *p, const tenon_value *value) {
    return value && !tn_fact_of(p, value)->header.data;
}

static bool has_items(const tenon_tensor *header, int64_t items) {
    return header->count && header->shape.rank > 0 && header->shape.dims[0] == items;
}

// A kept aspect ratio would take its scale from the batch's length too.
static bool resizes_no_batch(tn_planner *p) {
    tn_resampling table;
    return tn_equal(tenon_node_string(p->node, "keep_aspect_ratio_policy", "stretch"), "stretch") &&
           !tn_equal(tenon_node_string(p->node, "coordinate_transformation_mode", ""),
                     "tf_crop_and_resize") &&
           tn_resampling_of(p->node, p->inputs, 0, p->inputs[0]->shape.dims[0], &p->scratch,
                            &table) == TENON_OK &&
           table.identity;
}

// For a node whose first input alone is batched, and whose outputs have as many items.
static bool treats_items_apart(tn_planner *p, tn_node_planner *kind) {
    int64_t starts[TN_MAX_RANK], steps[TN_MAX_RANK];
    if (kind == tn_plan_slice) {
        tn_slice_of(p->node, p->inputs, starts, steps);
        return steps[0] == 1;
    }
    if (kind == tn_plan_pad)
        return tn_padding_of(p->node, p->inputs).begin[0] == 0;
    if (kind == tn_plan_split)
        return tn_axis_of(p->node, p->inputs[0]->shape.rank, 0) != 0;
    if (kind == tn_plan_gemm)
        return !tenon_node_int(p->node, "transA", 0) &&
               (!tn_plan_header(p, 2) || p->inputs[2]->shape.rank < 2 ||
                p->inputs[2]->shape.dims[0] == 1);
    if (kind == tn_plan_resize)
        return resizes_no_batch(p);
    return kind == tn_plan_conv || kind == tn_plan_conv_transpose ||
           kind == tn_plan_instance_norm || kind == tn_plan_batch_norm || kind == tn_plan_cast ||
           kind == tn_plan_blocks || (kind == tn_plan_pool && p->node->outputs.count == 1);
}

static bool can_run_by_item(tn_planner *p, const tenon_tensor *output) {
    const tenon_node *node = p->node;
    const tn_tuned_op *tuned = p->engine->nodes[node->id].tuned;
    size_t batched = 0;
    for (size_t i = 0; i < node->inputs.count; i++)
        batched += is_batched(p, tn_input(node, i));
    if (tn_node_is(node, "Concat"))
        return batched == node->inputs.count && tn_axis_of(node, output->shape.rank, 0) != 0;
    if (tuned && batched == 1 && is_batched(p, tn_input(node, 0)) &&
        treats_items_apart(p, tuned->plan))
        return true;
    tn_cut cut = {node, p->inputs, &output->shape};
    bool can = batched && node->inputs.count <= TN_MOST_CUT_INPUTS && node->outputs.count == 1 &&
               tn_cut_node(p, &cut);
    for (size_t i = 0; can && i < node->inputs.count; i++)
        can = cut.axes[i] == (is_batched(p, tn_input(node, i)) ? 0 : TN_WHOLE);
    return can;
}

// Sets the items to 0 if the current node rules them out.
static void count_node(tn_planner *p, tally *t) {
    const tenon_node *node = p->node;
    bool fits = tn_output(node, 0) != NULL;
    for (size_t i = 0; fits && i < node->outputs.count; i++)
        fits =
            tn_output(node, i) && has_items(&tn_fact_of(p, tn_output(node, i))->header, t->items);
    const tenon_tensor *output = fits ? &tn_fact_of(p, tn_output(node, 0))->header : NULL;
    if (!output || !can_run_by_item(p, output)) {
        t->items = 0;
        return;
    }
    double bytes = (double)output->bytes / (double)t->items;
    t->widest_bytes = bytes > t->widest_bytes ? bytes : t->widest_bytes;
    if (tn_plan_header(p, 1) && p->inputs[1]->data && p->inputs[1]->shape.rank > 1) {
        t->value_bytes += bytes + (double)p->inputs[0]->bytes / (double)t->items;
        t->weight_bytes += (double)p->inputs[1]->bytes;
    }
}

static int64_t count_items(const tn_planner *p) {
    int64_t items = 0;
    for (size_t i = 0; i < p->stage->inputs.count; i++) {
        const tenon_tensor *input = &tn_fact_of(p, p->stage->inputs.items[i].value)->header;
        if (input->data)
            continue;
        items = items || !input->shape.rank ? items : input->shape.dims[0];
        if (!has_items(input, items))
            return 0;
    }
    return items;
}

tenon_status tn_plan_by_item(tn_planner *p) {
    tally t = {count_items(p)};
    for (p->node = p->stage->first; t.items > 1 && p->node != p->stage->last->next;
         p->node = p->node->next) {
        TN_TRY(tn_plan_headers(p, p->node, &p->inputs));
        if (tn_plan_is_pending(p, p->node))
            count_node(p, &t);
    }
    if (t.items < 2 || t.widest_bytes < LEAST_ITEM_BYTES ||
        t.value_bytes < LEAST_VALUES_PER_WEIGHT * t.weight_bytes)
        return TENON_OK;
    p->plan->items = t.items;
    for (tn_fact *fact = p->newest_fact; fact; fact = fact->older) {
        if (fact->header.data)
            continue;
        fact->header.shape.dims[0] = 1;
        fact->header.count /= t.items;
        fact->header.bytes /= (size_t)t.items;
        if (fact->home) { // An input of the stage.
            fact->home->view.shape.dims[0] = 1;
            p->plan->buffers.items[fact->home->view.buffer].item_bytes = fact->header.bytes;
        }
    }
    return TENON_OK;
}
