#include "view/marks.h"

#include <math.h>

// ---- Changes

static const tenon_change *change_of(const tenon_diff *diff, const tn_box *box) {
    if (box->node)
        return tenon_diff_node(diff, box->node);
    if (!box->flow || box->parent->kind != TN_BOX_ROOT)
        return NULL;
    return (box->kind == TN_BOX_INPUT ? tenon_diff_input : tenon_diff_output)(diff,
                                                                              box->flow->value);
}

static tn_box *box_after(const tn_side *after, const tn_box *box, const tenon_change *change) {
    if (change->after)
        return tn_side_box(after, change->after);
    if (box->kind == TN_BOX_INPUT)
        return change->after_value ? tn_side_flow(after, change->after_value)->from : NULL;
    const tn_boxes *children = &after->root->group->children;
    for (size_t i = 0; change->after_value && i < children->count; i++) {
        tn_box *output = children->items[i];
        if (output->kind == TN_BOX_OUTPUT && !output->twin &&
            output->flow->value == change->after_value)
            return output;
    }
    return NULL;
}

static void mark_box(tn_box *box, const tenon_change *change) {
    static const tn_mark marks[] = {TN_UNMARKED, TN_ADDED, TN_REMOVED, TN_CHANGED};
    box->mark = marks[change->kind];
    box->notable = box->mark != TN_UNMARKED;
    box->why = *change->what ? change->what : NULL;
    box->pass = box->notable && *change->pass ? change->pass : NULL;
}

static void keep_in_sight(tn_box *box) {
    box->notable = true;
    if (box->twin)
        box->twin->notable = true;
}

static void keep_neighbours_in_sight(const tn_side *side) {
    for (size_t i = 0; i < side->links.count; i++) {
        tn_box *from = side->links.items[i].flow->from, *to = side->links.items[i].to;
        if (from && (from->mark != TN_UNMARKED || to->mark != TN_UNMARKED)) {
            keep_in_sight(from);
            keep_in_sight(to);
        }
    }
}

void tn_scene_mark(tn_scene *scene, const tenon_diff *diff) {
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < scene->sides[side].boxes.count; i++) {
            tn_box *box = scene->sides[side].boxes.items[i];
            const tenon_change *change = change_of(diff, box);
            if (!change)
                continue;
            mark_box(box, change);
            if (side == 0 && (box->twin = box_after(&scene->sides[1], box, change)))
                box->twin->twin = box;
        }
    keep_neighbours_in_sight(&scene->sides[0]);
    keep_neighbours_in_sight(&scene->sides[1]);
}

// ---- Shades

static tenon_status index_tensors(const tn_side *side, tn_map *names) {
    for (size_t i = 0; i < side->flows.count; i++) {
        const tn_flow *flow = side->flows.items[i];
        if (flow->from && flow->from->node)
            TN_TRY(tn_map_set(side->arena, names, tenon_value_name(flow->value), flow->from));
    }
    return TENON_OK;
}

static tenon_status index_nodes(const tn_side *side, tn_map *names) {
    for (size_t i = side->boxes.count; i--;) {
        tn_box *box = side->boxes.items[i];
        if (box->node && *box->name)
            TN_TRY(tn_map_set(side->arena, names, box->name, box));
    }
    return TENON_OK;
}

static void add_amount(tn_box *box, double amount, bool adds) {
    amount = isnan(amount) ? INFINITY : fmax(0, amount);
    for (; box; box = box->parent) {
        box->amount = adds ? box->amount + amount : fmax(box->amount, amount);
        box->shaded = true;
    }
}

static double most_shown(const tn_box *box) {
    double most = tn_box_is_open(box) ? 0 : box->amount;
    for (size_t i = 0; tn_box_is_open(box) && i < box->group->children.count; i++)
        most = fmax(most, most_shown(box->group->children.items[i]));
    return most;
}

// One scale for nodes and groups, up to the slowest box in sight. A square root keeps the small
// times inside groups apart.
static void shade_times(const tn_side *side) {
    double most = most_shown(side->root);
    for (size_t i = 1; i < side->boxes.count; i++) {
        tn_box *box = side->boxes.items[i];
        box->shade = box->amount > 0 ? fmin(1, sqrt(box->amount / most)) : 0;
    }
}

// From float32's rounding, 1e-7, to a tenth.
static void shade_errors(const tn_side *side) {
    for (size_t i = 1; i < side->boxes.count; i++) {
        tn_box *box = side->boxes.items[i];
        box->shade = fmin(1, (log10(fmax(box->amount, 1e-7)) + 7) / 6);
    }
}

tenon_status tn_scene_add_amounts(tn_scene *scene, const tenon_view_options *options) {
    if (options->shading == TENON_SHADING_NONE)
        return TENON_OK;
    const tn_side *side = &scene->sides[scene->side_count - 1];
    scene->shows_time = options->shading == TENON_SHADING_TIME;
    scene->shading = scene->shows_time ? "time" : "relative error";
    tn_map names = {0};
    // The later wins a name that both have: times are of nodes, and errors of tensors.
    TN_TRY((scene->shows_time ? index_tensors : index_nodes)(side, &names));
    TN_TRY((scene->shows_time ? index_nodes : index_tensors)(side, &names));
    for (size_t i = 0; i < options->shade_count; i++)
        if (options->shades[i].name)
            add_amount(tn_map_get(&names, options->shades[i].name), options->shades[i].value,
                       scene->shows_time);
    return TENON_OK;
}

void tn_scene_shade(tn_scene *scene) {
    (scene->shows_time ? shade_times : shade_errors)(&scene->sides[scene->side_count - 1]);
}
