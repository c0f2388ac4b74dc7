#include "view/order.h"

enum { UNVISITED = -2, VISITING = -1 };

static tn_box *child_towards(const tn_box *group, tn_box *box) {
    while (box->parent != group)
        box = box->parent;
    return box;
}

tenon_status tn_side_find_needs(tn_side *side) {
    for (size_t i = 0; i < side->links.count; i++) {
        tn_box *from = side->links.items[i].flow->from, *to = side->links.items[i].to;
        if (!from)
            continue;
        const tn_box *group = tn_common_group(from, to);
        TN_TRY(tn_array_push(side->arena, &child_towards(group, to)->needs,
                             child_towards(group, from)));
    }
    return TENON_OK;
}

// Appends a box after all that it needs. `crossing` counts the needs that have been looked at.
static tenon_status visit(tn_arena *arena, tn_box *first, tn_boxes *stack, tn_boxes *order) {
    TN_TRY(tn_array_push(arena, stack, first));
    while (stack->count) {
        tn_box *box = stack->items[stack->count - 1];
        box->position = VISITING;
        if ((size_t)box->crossing == box->needs.count) {
            box->position = (int)order->count;
            box->crossing = 0;
            stack->count--;
            TN_TRY(tn_array_push(arena, order, box));
            continue;
        }
        tn_box *need = box->needs.items[box->crossing++];
        if (need->position != UNVISITED)
            continue;
        if (!need->needs.count)
            need->module = box->module;
        TN_TRY(tn_array_push(arena, stack, need));
    }
    return TENON_OK;
}

static tenon_status count_crossings(const tn_boxes *order) {
    TN_SCOPED int *last_reader = tn_new(int, order->count), *ending = tn_new(int, order->count);
    TN_TRY_ALLOC(last_reader && ending);
    for (size_t i = 0; i < order->count; i++)
        for (size_t j = 0; j < order->items[i]->needs.count; j++)
            if (order->items[i]->needs.items[j]->position >= 0)
                last_reader[order->items[i]->needs.items[j]->position] = (int)i;
    for (int i = 0, live = 0; i < (int)order->count; i++) {
        if (last_reader[i] > i)
            live++, ending[last_reader[i]]++;
        order->items[i]->crossing = live -= ending[i];
    }
    return TENON_OK;
}

tenon_status tn_order_nodes(tn_arena *arena, const tn_boxes *children, tn_boxes *order) {
    tn_boxes stack = {0};
    for (size_t i = 0; i < children->count; i++)
        children->items[i]->position = children->items[i]->node ? UNVISITED : VISITING;
    for (int sweep = 0; sweep < 2; sweep++)
        for (size_t i = 0; i < children->count; i++) {
            tn_box *box = children->items[i];
            if (box->position == UNVISITED && (sweep || box->needs.count))
                TN_TRY(visit(arena, box, &stack, order));
        }
    return count_crossings(order);
}
