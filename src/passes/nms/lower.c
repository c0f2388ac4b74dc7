// EfficientNMS_TRT as standard operators, with no loop over the batch.
//
// NonMaxSuppression gives one list for all images and classes. Each image then takes its best from
// that list, which is padded first, so that no later tensor is ever empty. A "pair" is a box with a
// class, numbered box * classes + class; ties go to the lower pair.
#include <float.h>
#include <math.h>

#include "passes/infer.h"
#include "passes/nms/build.h"
#include "passes/passes.h"
#include "passes/search.h"

// Stands where there is no candidate, and is below every threshold.
static const float NO_SCORE = -FLT_MAX;

typedef struct lowering {
    tn_builder *b;
    tn_nms_attributes attributes;
    bool shares_boxes;
    tenon_value *boxes;                    // Corners: [B,N,4] if shared, else [B,N,C,4].
    tenon_value *scores;                   // [B,N,C]
    tenon_value *images, *classes, *pairs; // B, C and N * C, as vectors of one.
    tenon_value *most, *zero;              // K as a vector of one, and an int64 scalar.
} lowering;

// Some pairs, with their images or their scores.
typedef struct selection {
    tenon_value *pairs, *images, *scores;
} selection;

// ---- The inputs

static tenon_value *ordered(tn_builder *b, tenon_value *boxes) {
    tenon_value *first = tn_nms_columns(b, boxes, 0, 2), *second = tn_nms_columns(b, boxes, 2, 4);
    tenon_value *low = tn_build(b, "Min", first, second), *high = tn_build(b, "Max", first, second);
    return tn_concat(b, -1, TN_VALUES(low, high));
}

static tenon_value *to_corners(tn_builder *b, tenon_value *boxes, tenon_value *anchors,
                               bool centred) {
    if (!centred && !anchors)
        return boxes;
    if (!centred) {
        boxes = ordered(b, boxes);
        return tn_build(b, "Add", boxes, ordered(b, anchors));
    }
    tenon_value *centre = tn_nms_columns(b, boxes, 0, 2), *size = tn_nms_columns(b, boxes, 2, 4);
    if (anchors) {
        tenon_value *scale = tn_nms_columns(b, anchors, 2, 4);
        centre = tn_build(b, "Mul", centre, scale);
        centre = tn_build(b, "Add", centre, tn_nms_columns(b, anchors, 0, 2));
        size = tn_build(b, "Mul", tn_build(b, "Exp", size), scale);
    }
    tenon_value *half = tn_build(b, "Mul", size, tn_nms_float(b, 0.5f));
    tenon_value *low = tn_build(b, "Sub", centre, half), *high = tn_build(b, "Add", centre, half);
    return tn_concat(b, -1, TN_VALUES(low, high));
}

// Shared boxes [B,N,4] as [B,N,C,4], or others that have 1 in place of C.
static tenon_value *boxes_for_each_class(const lowering *l) {
    tn_builder *b = l->b;
    tenon_value *boxes = l->shares_boxes ? tn_nms_on_axis(b, "Unsqueeze", l->boxes, 2) : l->boxes;
    tenon_value *shape = tn_concat(b, 0, TN_VALUES(l->classes, tn_integers(b, TN_LIST(4))));
    return tn_build(b, "Expand", boxes, shape);
}

static void read_boxes(lowering *l) {
    tn_builder *b = l->b;
    const tn_type *type = &tn_argument(b, TN_NMS_BOXES_IN)->type;
    l->shares_boxes = type->rank == 3 || tn_dim_is(type->dims[2], 1);
    tenon_value *boxes = tn_working_argument(b, TN_NMS_BOXES_IN);
    tenon_value *anchors = tn_working_argument(b, TN_NMS_ANCHORS_IN);
    if (l->shares_boxes && type->rank == 4)
        boxes = tn_nms_on_axis(b, "Squeeze", boxes, 2);
    if (!l->shares_boxes && anchors)
        anchors = tn_nms_on_axis(b, "Unsqueeze", anchors, 2);
    l->boxes = to_corners(b, boxes, anchors, l->attributes.centred);
}

static tenon_value *with_another_row(tn_builder *b, tenon_value *x, size_t rank, float filler) {
    int64_t pads[8] = {0};
    pads[rank + 1] = 1;
    tenon_value *amounts = tn_integers(b, pads, 2 * rank);
    return tn_build(b, "Pad", x, amounts, tn_nms_float(b, filler));
}

static void read_inputs(lowering *l) {
    tn_builder *b = l->b;
    const tn_type *type = &tn_argument(b, TN_NMS_SCORES_IN)->type;
    read_boxes(l);
    l->scores = tn_working_argument(b, TN_NMS_SCORES_IN);
    if (type->rank == 4)
        l->scores = tn_nms_on_axis(b, "Squeeze", l->scores, 3);
    // The padding of the results is gathered from the first row, so there must be one.
    if (!tn_dim_is_number(type->dims[1]) || !type->dims[1].size) {
        l->boxes = with_another_row(b, l->boxes, l->shares_boxes ? 3 : 4, 0);
        l->scores = with_another_row(b, l->scores, 3, NO_SCORE);
    }
    l->scores = tn_nms_without_class(b, l->scores, l->attributes.background_class, NO_SCORE);
    l->images = tn_nms_length(b, l->scores, 0);
    l->classes = tn_nms_length(b, l->scores, 2);
    l->pairs = tn_build(b, "Mul", tn_nms_length(b, l->scores, 1), l->classes);
    l->most = tn_integers(b, &l->attributes.most, 1);
    l->zero = tn_nms_integer(b, 0);
    if (!l->shares_boxes)
        l->boxes = boxes_for_each_class(l);
}

// ---- Suppression

// The standard operator's tests are > where the plugin's are >=, so its thresholds are a step
// lower. Some runtimes take subnormal numbers for zero.
static tenon_value *just_below(tn_builder *b, float threshold) {
    return tn_nms_float(b, threshold == 0 ? -FLT_MIN : nextafterf(threshold, -INFINITY));
}

// The values, and in `places` where they were along the last axis.
static tenon_value *top(tn_builder *b, tenon_value *x, tenon_value *count, tenon_value **places) {
    tenon_value *values = tn_build(b, "TopK", x, count);
    *places = tn_build_output(b);
    return values;
}

static tenon_value *take(tn_builder *b, tenon_value *rows, tenon_value *places) {
    rows = tn_build(b, "GatherElements", rows, places);
    tn_build_int(b, "axis", 1);
    return rows;
}

// Where the best `count` of each row are, with equal scores in the order of their `pairs`. TopK
// alone would break ties by place, or in OpenVINO by chance. So it only finds the last score, and
// another takes what beats that and then what equals it, by keys that do not tie.
static tenon_value *places_of_best(const lowering *l, tenon_value *scores, tenon_value *pairs,
                                   tenon_value *count) {
    tn_builder *b = l->b;
    tenon_value *places, *last = tn_nms_columns(b, top(b, scores, count, &places), -1, INT64_MAX);
    tenon_value *beats = tn_cast(b, tn_build(b, "Greater", scores, last), TENON_INT64);
    tenon_value *loses = tn_cast(b, tn_build(b, "Less", scores, last), TENON_INT64);
    tenon_value *tier = tn_build(b, "Mul", tn_build(b, "Sub", beats, loses), l->pairs);
    top(b, tn_build(b, "Sub", tier, pairs), count, &places);
    return places;
}

// Leaves each image only the candidates that the plugin would look at.
static void cap_candidates(lowering *l) {
    tn_builder *b = l->b;
    tenon_value *cap = tn_integers(b, TN_LIST(TN_NMS_CANDIDATE_CAP));
    tenon_value *count = tn_build(b, "Where", tn_build(b, "Less", l->pairs, cap), l->pairs, cap);
    tenon_value *none = tn_nms_float(b, NO_SCORE), *all = tn_reshape(b, l->scores, TN_LIST(0, -1));
    // This keeps NaN out of the ranking.
    tenon_value *enough = tn_build(b, "Greater", all, just_below(b, l->attributes.least_score));
    all = tn_build(b, "Where", enough, all, none);
    tenon_value *places = places_of_best(l, all, tn_positions(b, l->pairs), count);
    tenon_value *blank = tn_build(b, "Expand", none, tn_build(b, "Shape", all));
    tenon_value *capped = tn_build(b, "ScatterElements", blank, places, take(b, all, places));
    tn_build_int(b, "axis", 1);
    l->scores = tn_build(b, "Reshape", capped, tn_build(b, "Shape", l->scores));
}

// The three columns of NonMaxSuppression's result, each followed by K fillers, whose batch is -1.
static void select_boxes(const lowering *l, tenon_value *boxes, tenon_value *scores,
                         tenon_value *columns[3]) {
    tn_builder *b = l->b;
    tenon_value *iou = tn_nms_float(b, fminf(nextafterf(l->attributes.iou, 0), 1));
    tenon_value *rows = tn_build(b, "NonMaxSuppression", boxes, scores, l->most, iou,
                                 just_below(b, l->attributes.least_score));
    tenon_value *filler = tn_integers(b, TN_LIST(-1, 0, 0));
    filler = tn_build(b, "Expand", filler, tn_integers(b, TN_LIST(l->attributes.most, 3)));
    rows = tn_concat(b, 0, TN_VALUES(rows, filler));
    for (int i = 0; i < 3; i++)
        columns[i] = tn_pick(b, rows, 1, i);
}

static tenon_value *flat_index(tn_builder *b, tenon_value *outer, tenon_value *inner_count,
                               tenon_value *inner) {
    return tn_build(b, "Add", tn_build(b, "Mul", outer, inner_count), inner);
}

// Every pair is a box of its own, all of one class. Taking each box's best class would not do: a
// box with no area does not suppress itself.
static selection suppress_across_classes(const lowering *l) {
    tn_builder *b = l->b;
    tenon_value *boxes = l->shares_boxes ? boxes_for_each_class(l) : l->boxes, *found[3];
    boxes = tn_reshape(b, boxes, TN_LIST(0, -1, 4));
    select_boxes(l, boxes, tn_reshape(b, l->scores, TN_LIST(0, 1, -1)), found);
    return (selection){found[2], found[0]};
}

static selection suppress_shared_boxes(const lowering *l) {
    tenon_value *found[3];
    select_boxes(l, l->boxes, tn_transpose(l->b, l->scores, TN_LIST(0, 2, 1)), found);
    return (selection){flat_index(l->b, found[2], l->classes, found[1]), found[0]};
}

// Each class of each image counts as an image.
static selection suppress_own_boxes(const lowering *l) {
    tn_builder *b = l->b;
    tenon_value *boxes = tn_transpose(b, l->boxes, TN_LIST(0, 2, 1, 3)), *found[3];
    boxes = tn_build(b, "Flatten", boxes);
    tn_build_int(b, "axis", 2);
    boxes = tn_reshape(b, boxes, TN_LIST(0, -1, 4));
    tenon_value *scores = tn_build(b, "Flatten", tn_transpose(b, l->scores, TN_LIST(0, 2, 1)));
    tn_build_int(b, "axis", 2);
    select_boxes(l, boxes, tn_reshape(b, scores, TN_LIST(0, 1, -1)), found);
    // Mod has the divisor's sign, so the fillers' image stays -1.
    tenon_value *classes = tn_build(b, "Mod", found[0], l->classes);
    tenon_value *images = tn_build(b, "Div", tn_build(b, "Sub", found[0], classes), l->classes);
    return (selection){flat_index(b, found[2], l->classes, classes), images};
}

static selection suppress(const lowering *l) {
    if (l->attributes.agnostic)
        return suppress_across_classes(l);
    return l->shares_boxes ? suppress_shared_boxes(l) : suppress_own_boxes(l);
}

// ---- The results

// Sorts rows of K scores, best first, and gives an `order` in which equal ones keep theirs.
static tenon_value *sort_stably(const lowering *l, tenon_value *scores, tenon_value **order) {
    tn_builder *b = l->b;
    tenon_value *rough, *fix, *sorted = top(b, scores, l->most, &rough);
    tenon_value *previous = tn_concat(b, 1, TN_VALUES(tn_nms_columns(b, sorted, 0, 1), sorted));
    tenon_value *drops = tn_build(b, "Less", sorted, tn_nms_columns(b, previous, 0, -1));
    drops = tn_cast(b, drops, TENON_INT64);
    tenon_value *level = tn_build(b, "CumSum", drops, tn_nms_integer(b, 1));
    top(b, tn_build(b, "Sub", l->zero, flat_index(b, level, l->most, rough)), l->most, &fix);
    *order = take(b, rough, fix);
    return sorted;
}

// Each image's best K pairs and their scores, [B,K].
static selection choose_best(const lowering *l, selection all) {
    tn_builder *b = l->b;
    // Not one index over the whole batch: OpenVINO's integer arithmetic is exact only to 2^24.
    tenon_value *image = tn_nms_on_axis(b, "Unsqueeze", all.images, 1), *order;
    tenon_value *at =
        tn_concat(b, 1, TN_VALUES(image, tn_nms_on_axis(b, "Unsqueeze", all.pairs, 1)));
    tenon_value *scores = tn_build(b, "GatherND", tn_reshape(b, l->scores, TN_LIST(0, -1)), at);
    tenon_value *images = tn_nms_on_axis(b, "Unsqueeze", tn_positions(b, l->images), 1);
    tenon_value *own = tn_build(b, "Equal", images, all.images);
    scores = tn_build(b, "Where", own, scores, tn_nms_float(b, NO_SCORE));
    tenon_value *places = places_of_best(l, scores, all.pairs, l->most);
    scores = sort_stably(l, take(b, scores, places), &order);
    return (selection){tn_build(b, "Gather", all.pairs, take(b, places, order)), .scores = scores};
}

static tenon_value *padded_integers(const lowering *l, tenon_value *found, tenon_value *x) {
    return tn_cast(l->b, tn_build(l->b, "Where", found, x, l->zero), TENON_INT32);
}

static void make_results(const lowering *l, selection all, tenon_value **results) {
    tn_builder *b = l->b;
    selection best = choose_best(l, all);
    tenon_value *found = tn_build(b, "Greater", best.scores, tn_nms_float(b, NO_SCORE));
    results[TN_NMS_COUNT] = tn_nms_on_axis(b, "ReduceSum", tn_cast(b, found, TENON_INT32), 1);

    tenon_value *rows = tn_build(b, "Div", best.pairs, l->classes), *zero = tn_nms_float(b, 0);
    tenon_value *at = tn_nms_on_axis(b, "Unsqueeze", l->shares_boxes ? rows : best.pairs, 2);
    at = tn_build(b, "Expand", at, tn_integers(b, TN_LIST(4)));
    tenon_value *boxes = take(b, tn_reshape(b, l->boxes, TN_LIST(0, -1, 4)), at);
    boxes = tn_build(b, "Where", tn_nms_on_axis(b, "Unsqueeze", found, 2), boxes, zero);
    results[TN_NMS_BOXES] = tn_from_working(b, boxes, tn_argument(b, 0));

    tenon_value *scores = l->attributes.sigmoid ? tn_build(b, "Sigmoid", best.scores) : best.scores;
    scores = tn_build(b, "Where", found, scores, zero);
    results[TN_NMS_SCORES] = tn_from_working(b, scores, tn_argument(b, 0));

    results[TN_NMS_CLASSES] = padded_integers(l, found, tn_build(b, "Mod", best.pairs, l->classes));
    if (tn_output(b->target, TN_NMS_OUTPUTS))
        results[TN_NMS_OUTPUTS] = padded_integers(l, found, rows);
}

static bool may_reach_cap(const tn_type *scores) {
    return !tn_dim_below(tn_type_product(scores, 1, 3), TN_NMS_CANDIDATE_CAP + 1);
}

tenon_status tn_nms_lower_node(tenon_node *node, bool capped) {
    tn_builder builder = tn_nms_builder(node);
    lowering l = {&builder};
    TN_TRY(tn_nms_read_attributes(node, &l.attributes));
    for (size_t i = TN_NMS_BOXES_IN; i <= TN_NMS_SCORES_IN; i++)
        if (tn_input(node, i)->type.rank == TN_UNKNOWN_RANK)
            return tn_unsupported("the rank of '%s' must be known; declare its shape",
                                  tn_input(node, i)->name);
    const tenon_node *before = node->previous;
    read_inputs(&l);
    if (capped && may_reach_cap(&tn_input(node, TN_NMS_SCORES_IN)->type))
        cap_candidates(&l);
    tenon_value *results[TN_NMS_OUTPUTS + 1];
    make_results(&l, suppress(&l), results);
    TN_TRY(builder.status);
    TN_TRY(tn_name_built_nodes(node->graph, before, node, "nms"));
    return tn_build_replace_all(&builder, results);
}

// ---- The pass

static tenon_status lower_plugins(void *count, tenon_graph *graph) {
    TN_EACH_NODE (node, graph) {
        if (!tn_node_is_efficient_nms(node))
            continue;
        TN_TRY(tn_node_infer(node)); // Inference passes over a subgraph's faults.
        TN_TRY(tn_within_node(tn_nms_lower_node(node, true), node));
        ++*(size_t *)count;
    }
    return TENON_OK;
}

tenon_status tn_lower_efficient_nms(tenon_model *model, size_t *count) {
    size_t found = 0;
    *count = 0;
    for (size_t i = 0; i < model->functions.count; i++)
        found += tn_find_nodes(model->functions.items[i].body, tn_node_is_efficient_nms).count;
    if (found)
        TN_TRY(tn_inline_functions(model));
    else if (!tn_find_nodes(model->graph, tn_node_is_efficient_nms).count)
        return TENON_OK;
    TN_TRY(tn_raise_to_opset_11(model));
    TN_TRY(tn_infer_types(model));
    TN_TRY(tn_graph_visit(model->graph, lower_plugins, count));
    tn_nms_forget_domain(model);
    return TENON_OK;
}
