// Finding the nodes that can be run in strips, and the axis that each value is cut along.
#include "cpu/steps/steps.h"
#include "cpu/strips.h"

enum {
    LEAST_BYTES = 2 << 20,        // A smaller value stays in the cache anyway.
    MOST_WHOLE_BYTES = 320 << 10, // Every strip reads all of these, such as weights.
    LEAST_NARROWING = 2, // The widest value must be more than so many times those that leave.
    LEAST_LENGTH = 64,
};

static const tenon_tensor *header_of(const tn_planner *p, const tenon_value *value) {
    return &tn_fact_of(p, value)->header;
}

static bool is_view(const tn_planner *p, const tenon_node *node) {
    return p->engine->nodes[node->id].op->flags & TN_OP_RESHAPES || tn_node_is(node, "Transpose");
}

static const tn_region_value *find_value(const tn_region *region, const tenon_value *value) {
    for (int i = 0; i < region->value_count; i++)
        if (region->values[i].value == value)
            return &region->values[i];
    return NULL;
}

// Whether the cut agrees with those before it, and reads something that they cut.
static bool continues(const tn_planner *p, const tn_region *region, const tn_cut *c) {
    bool joins = region->node_count == 0;
    for (size_t i = 0; i < c->node->inputs.count; i++) {
        const tenon_value *input = tn_input(c->node, i);
        const tn_region_value *known = find_value(region, input);
        for (size_t j = 0; input && j < i; j++)
            if (tn_input(c->node, j) == input && c->axes[j] != c->axes[i])
                return false;
        if (known ? known->axis != c->axes[i]
                  : input && (!tn_fact_of(p, input)->ready ||
                              (c->axes[i] == TN_WHOLE && c->inputs[i]->bytes > MOST_WHOLE_BYTES)))
            return false;
        joins |= known && known->axis != TN_WHOLE;
    }
    return joins;
}

static void take_in(const tn_planner *p, tn_region *region, const tn_cut *c) {
    const tenon_tensor *output = header_of(p, tn_output(c->node, 0));
    for (size_t i = 0; i < c->node->inputs.count; i++)
        if (tn_input(c->node, i) && !find_value(region, tn_input(c->node, i)))
            region->values[region->value_count++] =
                (tn_region_value){tn_input(c->node, i), c->axes[i]};
    region->values[region->value_count++] = (tn_region_value){tn_output(c->node, 0), c->axis, true};
    region->nodes[region->node_count++] = c->node;
    region->flops += tn_op_flops(c->node, c->inputs, output);
    if (!is_view(p, c->node) && output->bytes > region->widest_bytes)
        region->widest_bytes = output->bytes;
}

// Takes the node in if it can be, along the axis `only`, or any if that is TN_WHOLE.
static tenon_status try_node(tn_planner *p, tn_region *region, const tenon_node *node, int only) {
    const tenon_tensor **inputs;
    if (node->outputs.count != 1 || node->inputs.count > TN_MOST_CUT_INPUTS || !tn_input(node, 0) ||
        region->value_count + TN_MOST_CUT_INPUTS >= TN_MOST_REGION_VALUES)
        return TENON_OK;
    TN_TRY(tn_plan_headers(p, node, &inputs));
    const tenon_tensor *output = header_of(p, tn_output(node, 0));
    tn_cut c = {node, inputs, &output->shape};
    for (; output->count && inputs[0]->count && c.axis < output->shape.rank; c.axis++) {
        if ((only == TN_WHOLE || c.axis == only) && output->shape.dims[c.axis] == region->length &&
            tn_cut_node(p, &c) && continues(p, region, &c)) {
            take_in(p, region, &c);
            break;
        }
    }
    return TENON_OK;
}

static bool is_needed_after(const tn_planner *p, const tn_region *region,
                            const tenon_value *value) {
    if (p->engine->values[value->id].escapes)
        return true;
    TN_EACH_USE (use, value) {
        const tn_region_value *result = find_value(region, tn_output(use->node, 0));
        if (!(result && result->computed) &&
            !(p->engine->nodes[use->node->id].op->flags & TN_OP_SHAPE_ONLY))
            return true;
    }
    return false;
}

// Marks the values that leave, and returns their bytes.
static size_t mark_leaving(const tn_planner *p, tn_region *region) {
    size_t bytes = 0;
    for (tn_region_value *v = region->values; v < region->values + region->value_count; v++) {
        v->leaves = v->computed && is_needed_after(p, region, v->value);
        bytes = tn_size_add(bytes, v->leaves ? header_of(p, v->value)->bytes : 0);
    }
    return bytes;
}

// Keeps the stretch that narrows the most, if that is more than the best so far.
static tenon_status grow(tn_planner *p, int axis, tn_region *best, double *narrowing) {
    tn_region region = {.length = p->output->shape.dims[axis]};
    for (const tenon_node *node = p->node;
         node != p->stage->last->next && region.node_count < TN_MOST_REGION_NODES;
         node = node->next) {
        int before = region.node_count;
        if (!tn_plan_is_pending(p, node))
            continue;
        TN_TRY(try_node(p, &region, node, before ? TN_WHOLE : axis));
        if (region.node_count == before)
            break;
        double ratio = (double)region.widest_bytes / (double)mark_leaving(p, &region);
        if (region.widest_bytes >= LEAST_BYTES && ratio > *narrowing) {
            *best = region;
            *narrowing = ratio;
        }
    }
    return TENON_OK;
}

tenon_status tn_find_region(tn_planner *p, tn_region *region) {
    double narrowing = LEAST_NARROWING;
    region->node_count = 0;
    if (p->output->bytes < LEAST_BYTES || is_view(p, p->node))
        return TENON_OK;
    for (int axis = 0; axis < p->output->shape.rank; axis++)
        if (p->output->shape.dims[axis] >= LEAST_LENGTH)
            TN_TRY(grow(p, axis, region, &narrowing));
    return TENON_OK;
}
