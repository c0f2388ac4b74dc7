#include "passes/nms/build.h"

#include "passes/search.h"

tn_builder tn_nms_builder(tenon_node *target) {
    return (tn_builder){target, "nms", tenon_model_opset(target->graph->model, "")};
}

tenon_value *tn_nms_integer(tn_builder *b, int64_t value) {
    return tn_scalar(b, TENON_INT64, (double)value);
}

tenon_value *tn_nms_float(tn_builder *b, float value) {
    return tn_scalar(b, TENON_FLOAT32, value);
}

tenon_value *tn_nms_on_axis(tn_builder *b, const char *op, tenon_value *x, int64_t axis) {
    if (b->opset >= 13)
        return tn_build(b, op, x, tn_integers(b, &axis, 1));
    x = tn_build(b, op, x);
    TN_BUILD_TRY(b, tenon_node_set_ints(b->node, "axes", &axis, 1));
    return x;
}

tenon_value *tn_nms_length(tn_builder *b, tenon_value *x, int64_t axis) {
    tenon_value *shape = tn_build(b, "Shape", x);
    return tn_build(b, "Gather", shape, tn_integers(b, &axis, 1));
}

tenon_value *tn_nms_columns(tn_builder *b, tenon_value *x, int64_t first, int64_t end) {
    tenon_value *start = tn_integers(b, &first, 1);
    return tn_slice(b, x, -1, start, tn_integers(b, &end, 1));
}

tenon_value *tn_nms_without_class(tn_builder *b, tenon_value *scores, int64_t class_index,
                                  float filler) {
    if (class_index < 0)
        return scores;
    tenon_value *classes = tn_positions(b, tn_nms_length(b, scores, 2));
    tenon_value *unwanted = tn_build(b, "Equal", classes, tn_nms_integer(b, class_index));
    return tn_build(b, "Where", unwanted, tn_nms_float(b, filler), scores);
}

static bool is_of_plugin_domain(const tenon_node *node) {
    return tn_equal(node->domain, TN_TRT_DOMAIN);
}

void tn_nms_forget_domain(tenon_model *model) {
    bool needed = model->functions.count || tn_find_nodes(model->graph, is_of_plugin_domain).count;
    for (size_t i = model->opsets.count; !needed && i-- > 0;)
        if (tn_equal(model->opsets.items[i].domain, TN_TRT_DOMAIN))
            tn_array_erase(&model->opsets, i);
}
