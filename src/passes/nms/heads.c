// The list of heads, and the choice between them.
#include "passes/nms/heads.h"

#include "passes/bake/bake.h"
#include "passes/bake/build.h"
#include "recipe/head.h"

static const tn_nms_head *const heads[] = {&tn_boxes_head, &tn_yolov5_head, &tn_yolov5_raw_head,
                                           &tn_yolov8_head, &tn_yolox_head};

tenon_status tn_nms_head_find(const char *name, const tn_nms_head **head) {
    tn_phrase names = {""};
    for (size_t i = 0; i < TN_COUNT_OF(heads); i++) {
        *head = heads[i];
        if (tn_equal(heads[i]->name, name))
            return TENON_OK;
        tn_phrase_append(&names, "%s%s", i ? "|" : "", heads[i]->name);
    }
    const tn_head *finished = tn_head_find(name);
    if (finished && finished->is_final)
        return tn_bad_argument("the head '%s' gives finished detections, which need no NMS; the "
                               "heads that take it are %s",
                               name, names.text);
    return tn_bad_argument("the head '%s' is not one of %s", name, names.text);
}

tn_detector tn_detector_of(const tenon_model *model, const tn_nms_settings *settings) {
    const tenon_graph *graph = model->graph;
    tn_detector d = {model, settings, graph->sink->inputs.items, graph->sink->inputs.count};
    for (size_t i = 0; !d.image && i < tenon_graph_input_count(graph); i++)
        if (tenon_graph_input(graph, i)->type.rank == 4)
            d.image = tenon_graph_input(graph, i);
    const tn_settings *baked = settings->baked;
    if (baked && (baked->sizing.rule == TN_SIZE_FIXED || baked->size_is_exact))
        d.size = baked->size;
    if (!baked && d.image && tn_is_baked_input(d.image))
        d.image = NULL; // With the recipe gone, it tells nothing of the size after resizing.
    if (baked || !d.image)
        return d;
    const tn_dim *dims = d.image->type.dims;
    d.height_axis = tn_dim_below(dims[3], 5) && !tn_dim_below(dims[1], 5) ? 1 : 2;
    tn_dim height = dims[d.height_axis], width = dims[d.height_axis + 1];
    if (tn_dim_below(height, INT32_MAX) && tn_dim_below(width, INT32_MAX))
        d.size = (tn_extent){.width = (int)width.size, .height = (int)height.size};
    return d;
}

tenon_value *tn_detector_side(tn_builder *b, const tn_detector *d, int side) {
    if (!d->settings->baked)
        return tn_nms_length(b, d->image, d->height_axis + side);
    tenon_value *image = tn_cast(b, d->image, TENON_FLOAT32);
    tenon_value *size = tn_bake_placement(b, image, d->settings->baked, d->size).input;
    size = tn_cast(b, size, TENON_INT64);
    return tn_build(b, "Gather", size, tn_integers(b, TN_LIST(side)));
}

static tn_phrase describe_outputs(const tn_detector *d) {
    tn_phrase given = {""};
    for (size_t i = 0; i < d->output_count; i++)
        tn_phrase_append(&given, "%s'%s' %s", i ? ", " : "", d->outputs[i]->name,
                         tn_type_shape_text(&d->outputs[i]->type).text);
    return given;
}

static tenon_status no_head_matches(const tn_detector *d) {
    char layouts[1024] = "";
    for (size_t i = 0; i < TN_COUNT_OF(heads); i++)
        tn_text_append(layouts, sizeof layouts, "; '%s' reads %s", heads[i]->name, heads[i]->reads);
    return tn_invalid("no head fits the model, which gives %s%s", describe_outputs(d).text,
                      layouts);
}

static tenon_status work_out_head(const tn_detector *d, const tn_nms_head **head) {
    tn_phrase possible = {""};
    for (size_t i = 0; i < TN_COUNT_OF(heads); i++) {
        tn_match match = heads[i]->match(d);
        *head = heads[i];
        if (match == TN_MATCH_CERTAIN)
            return TENON_OK;
        if (match == TN_MATCH_POSSIBLE)
            tn_phrase_append(&possible, "%s--head %s", *possible.text ? " or " : "",
                             heads[i]->name);
    }
    if (!*possible.text)
        return no_head_matches(d);
    return tn_invalid("the model gives %s, which does not settle how to read it; pass %s",
                      describe_outputs(d).text, possible.text);
}

tenon_status tn_detector_head(const tn_detector *d, const tn_nms_head **head) {
    // Ultralytics' keys. Keypoints, angles and mask coefficients would be taken for classes.
    const char *task = tenon_model_metadata(d->model, "task");
    const char *finished = tenon_model_metadata(d->model, "end2end");
    *head = d->settings->head;
    if (task && tenon_model_metadata(d->model, "imgsz") && !tn_equal(task, "detect"))
        return tn_unsupported("the model's metadata gives its task as '%s', not 'detect'", task);
    if (finished && tn_equal(finished, "True"))
        return tn_invalid("the model's metadata says that it is end to end, and needs no NMS");
    if (!d->output_count)
        return tn_invalid("the model has no outputs");
    if (!*head)
        return work_out_head(d, head);
    if ((*head)->match(d) != TN_MATCH_NONE)
        return TENON_OK;
    return tn_invalid("the head '%s' reads %s, but the model gives %s; check --head", (*head)->name,
                      (*head)->reads, describe_outputs(d).text);
}
