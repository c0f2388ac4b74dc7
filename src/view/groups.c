// Nests the boxes of each graph. Every group is a stretch of the order of running, so no path
// leaves a group and comes back, and folding one can make no cycle.
#include <stdlib.h>

#include "base/text.h"
#include "view/order.h"

enum {
    MAX_CHILDREN = 32,
    MAX_ENDS = 12, // Inputs, or outputs, which lie side by side.
    MIN_MODULE = 3,
    MIN_RUN = 4,
    MAX_MODULE_DEPTH = 12,
};

// ---- Groups

static tn_boxes part_of(const tn_boxes *boxes, size_t first, size_t end) {
    return (tn_boxes){boxes->items + first, end - first, end - first};
}

static void adopt(tn_box *parent, tn_boxes children) {
    parent->group->children = children;
    for (size_t i = 0; i < children.count; i++) {
        children.items[i]->parent = parent;
        parent->notable |= children.items[i]->notable;
    }
}

static tenon_status add_group(tn_side *side, tn_box_kind kind, const char *name, tn_boxes children,
                              tn_boxes *siblings) {
    tn_box *box = tn_box_make(side, kind, name);
    TN_TRY_ALLOC(box);
    adopt(box, children);
    box->crossing = children.items[children.count - 1]->crossing;
    return tn_array_push(side->arena, siblings, box);
}

// Where the fewest values cross, which is one if the graph has such a place within reach.
static size_t region_end(const tn_boxes *boxes, size_t first, size_t limit) {
    size_t usual = first + limit * 2 / 3, best = first + limit / 3;
    if (boxes->count <= usual + limit / 6)
        return boxes->count;
    for (size_t end = best; end <= first + limit && end + limit / 6 <= boxes->count; end++) {
        int more = boxes->items[end - 1]->crossing - boxes->items[best - 1]->crossing;
        if (more < 0 || (!more && labs((long)(end - usual)) < labs((long)(best - usual))))
            best = end;
    }
    return best;
}

static tenon_status add_regions(tn_side *side, const tn_boxes *boxes, size_t limit, tn_boxes *to) {
    for (size_t first = 0, end; first < boxes->count; first = end) {
        end = region_end(boxes, first, limit);
        TN_TRY(add_group(side, TN_BOX_REGION, "", part_of(boxes, first, end), to));
    }
    return TENON_OK;
}

static tenon_status fold_regions(tn_side *side, tn_boxes *boxes, size_t limit) {
    while (boxes->count > limit) {
        tn_boxes regions = {0};
        TN_TRY(add_regions(side, boxes, limit, &regions));
        *boxes = regions;
    }
    return TENON_OK;
}

// A long stretch that came or went whole gets regions of its own, apart from what stayed.
static tenon_status fold_long_changes(tn_side *side, tn_boxes *boxes) {
    tn_boxes folded = {0};
    for (size_t first = 0, end; first < boxes->count; first = end) {
        for (end = first; end < boxes->count && boxes->items[end]->mark <= TN_REMOVED;)
            end++;
        if (end - first > MAX_CHILDREN) {
            tn_boxes stretch = part_of(boxes, first, end);
            TN_TRY(add_regions(side, &stretch, MAX_CHILDREN, &folded));
        } else {
            end = first + 1;
            TN_TRY(tn_array_push(side->arena, &folded, boxes->items[first]));
        }
    }
    *boxes = folded;
    return TENON_OK;
}

static tenon_status fold_runs(tn_side *side, tn_boxes *boxes) {
    tn_boxes folded = {0};
    for (size_t first = 0, end; first < boxes->count; first = end) {
        for (end = first; end < boxes->count && !boxes->items[end]->notable;)
            end++;
        if (end - first == boxes->count)
            return TENON_OK; // There is no change for it to stand out from.
        if (end - first < MIN_RUN) {
            end = first + 1;
            TN_TRY(tn_array_push(side->arena, &folded, boxes->items[first]));
            continue;
        }
        tn_boxes run = part_of(boxes, first, end);
        TN_TRY(fold_regions(side, &run, MAX_CHILDREN));
        TN_TRY(add_group(side, TN_BOX_RUN, "", run, &folded));
    }
    *boxes = folded;
    return TENON_OK;
}

// The length of the path of the innermost module that holds both.
static size_t shared_path(const char *a, const char *b) {
    size_t shared = 0;
    for (size_t i = 0;; i++) {
        if ((!a[i] || a[i] == '.') && (!b[i] || b[i] == '.'))
            shared = i;
        if (!a[i] || a[i] != b[i])
            return shared;
    }
}

// The end of the stretch that lies in one module inside that of `outer` characters, and in `path`
// the length of its name. It takes in the boxes between that have no module.
static size_t module_end(const tn_boxes *boxes, size_t first, size_t outer, size_t *path) {
    const char *module = boxes->items[first]->module;
    size_t end = first + 1;
    *path = strlen(module);
    for (size_t i = end; *path > outer && i < boxes->count; i++) {
        if (!*boxes->items[i]->module)
            continue;
        size_t shared = shared_path(module, boxes->items[i]->module);
        if (shared <= outer)
            break;
        *path = shared < *path ? shared : *path;
        end = i + 1;
    }
    return end;
}

static tenon_status fold(tn_side *side, tn_boxes *boxes, size_t outer, int depth) {
    tn_boxes folded = {0};
    for (size_t first = 0, end, path; first < boxes->count; first = end) {
        end = module_end(boxes, first, outer, &path);
        if (end - first < MIN_MODULE || depth == MAX_MODULE_DEPTH) {
            for (size_t i = first; i < end; i++)
                TN_TRY(tn_array_push(side->arena, &folded, boxes->items[i]));
            continue;
        }
        if (end - first == boxes->count)
            return fold(side, boxes, path, depth + 1); // A frame around everything says nothing.
        const char *name = tn_arena_copy(side->arena, boxes->items[first]->module, path);
        tn_boxes inside = part_of(boxes, first, end);
        TN_TRY(fold(side, &inside, path, depth + 1));
        TN_TRY(add_group(side, TN_BOX_MODULE, name, inside, &folded));
    }
    *boxes = folded;
    TN_TRY(fold_runs(side, boxes));
    TN_TRY(fold_long_changes(side, boxes));
    return fold_regions(side, boxes, MAX_CHILDREN);
}

static tenon_status append(tn_arena *arena, tn_boxes *to, const tn_boxes *boxes) {
    for (size_t i = 0; i < boxes->count; i++)
        TN_TRY(tn_array_push(arena, to, boxes->items[i]));
    return TENON_OK;
}

static tenon_status append_ends(tn_side *side, const tn_box *graph, tn_box_kind kind,
                                tn_boxes *to) {
    tn_boxes ends = {0};
    for (size_t i = 0; i < graph->group->children.count; i++)
        if (graph->group->children.items[i]->kind == kind)
            TN_TRY(tn_array_push(side->arena, &ends, graph->group->children.items[i]));
    TN_TRY(fold_regions(side, &ends, MAX_ENDS));
    return append(side->arena, to, &ends);
}

static tenon_status group_graph(tn_side *side, tn_box *graph) {
    tn_boxes nodes = {0}, children = {0};
    TN_TRY(tn_order_nodes(side->arena, &graph->group->children, &nodes));
    TN_TRY(fold(side, &nodes, 0, 0));
    TN_TRY(append_ends(side, graph, TN_BOX_INPUT, &children));
    TN_TRY(append(side->arena, &children, &nodes));
    TN_TRY(append_ends(side, graph, TN_BOX_OUTPUT, &children));
    adopt(graph, children);
    return TENON_OK;
}

// Lists the boxes anew with parents first, and counts what each holds.
static void take_stock(tn_side *side, tn_box *box, int nodes_before) {
    box->index = (int)side->boxes.count;
    side->boxes.items[side->boxes.count++] = box;
    box->first_node = nodes_before + 1;
    box->node_count = box->node != NULL;
    for (size_t i = 0; box->group && i < box->group->children.count; i++) {
        tn_box *child = box->group->children.items[i];
        child->position = (int)i;
        take_stock(side, child, nodes_before + box->node_count);
        box->node_count += child->node_count;
        for (tn_mark mark = 0; mark < TN_UNMARKED; mark++)
            box->holds[mark] += child->holds[mark] + (child->mark == mark);
    }
}

tenon_status tn_side_group(tn_side *side) {
    TN_TRY(tn_side_find_needs(side));
    for (size_t i = side->boxes.count; i--;) {
        tn_box *box = side->boxes.items[i];
        if (box->kind == TN_BOX_ROOT || box->kind == TN_BOX_BODY)
            TN_TRY(group_graph(side, box));
        else if (box->kind == TN_BOX_CONTROL)
            adopt(box, box->group->children);
    }
    side->boxes.count = 0;
    take_stock(side, side->root, 0);
    return TENON_OK;
}

// ---- Across the sides

// A group's twin is the like group around the twin of one of its boxes.
static tn_box *find_twin(const tn_box *box, const tn_box *inside) {
    for (size_t i = 0; inside->group && i < inside->group->children.count; i++) {
        const tn_box *child = inside->group->children.items[i];
        tn_box *twin = child->twin ? child->twin->parent : find_twin(box, child);
        for (; twin; twin = twin->parent)
            if (!twin->twin && twin->kind == box->kind && tn_equal(twin->name, box->name))
                return twin;
    }
    return NULL;
}

void tn_scene_pair_groups(tn_scene *scene) {
    tn_side *before = &scene->sides[0];
    for (size_t i = before->boxes.count; i--;) {
        tn_box *box = before->boxes.items[i];
        if (box->group && !box->node && (box->twin = find_twin(box, box)))
            box->twin->twin = box;
    }
}
