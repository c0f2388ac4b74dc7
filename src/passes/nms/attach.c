// Both forms start as an EfficientNMS_TRT node, which for the standard one is then lowered.
#include "passes/infer.h"
#include "passes/nms/heads.h"
#include "passes/passes.h"
#include "passes/search.h"

static const char *const output_names[] = {"num_dets", "det_boxes", "det_scores", "det_classes",
                                           "det_indices"};

// ---- The record of the old outputs

static tn_phrase record_key(size_t index) {
    tn_phrase key = {""};
    tn_phrase_append(&key, "tenon.nms.output%zu", index);
    return key;
}

static const char *recorded_output(const tenon_model *model, size_t index) {
    return tenon_model_metadata(model, record_key(index).text);
}

static tenon_status clear_record(tenon_model *model) {
    for (size_t i = 0; recorded_output(model, i); i++)
        TN_TRY(tenon_model_set_metadata(model, record_key(i).text, NULL));
    return TENON_OK;
}

// An output that nothing else reads is about to go, and cannot be given back.
static tenon_status record_outputs(tenon_model *model) {
    TN_TRY(clear_record(model));
    const tenon_value *output;
    for (size_t i = 0, count = 0; (output = tenon_graph_output(model->graph, i)); i++)
        if (tenon_value_consumers(output, NULL, 0))
            TN_TRY(tenon_model_set_metadata(model, record_key(count++).text, output->name));
    return TENON_OK;
}

// ---- Attaching

// Any vendor's.
static bool suppresses(const tenon_node *node) {
    return strstr(node->op, "NMS") || strstr(node->op, "NonMaxSuppression");
}

static const tenon_node *find_suppression(const tenon_model *model) {
    const tenon_node *found = tn_find_nodes(model->graph, suppresses).first;
    for (size_t i = 0; !found && i < model->functions.count; i++)
        found = tn_find_nodes(model->functions.items[i].body, suppresses).first;
    return found;
}

bool tn_nms_needs_opset_11(const tn_nms_settings *settings, const tenon_model *model) {
    return !settings->as_plugin || settings->pairs == TN_PAIRS_BEST ||
           tenon_graph_output_count(model->graph) != 2 ||
           tenon_graph_output(model->graph, 1)->type.rank == 5;
}

static tenon_status check_suits(const tn_detector *d, const tn_nms_head *head) {
    const tn_nms_settings *s = d->settings;
    if (s->anchor_count && !head->takes_anchors)
        return tn_bad_argument("--anchors does not apply to the head '%s'", head->name);
    if (head->fixes_box_coding && s->box_coding == TN_BOX_CORNERS)
        return tn_bad_argument("--box-coding corners does not apply to the head '%s'", head->name);
    for (size_t i = 0; i < d->output_count; i++) {
        tenon_dtype dtype = d->outputs[i]->type.dtype;
        if (dtype != TENON_FLOAT32 && dtype != TENON_FLOAT16)
            return tn_unsupported("the output '%s' is %s, but must be float32 or float16",
                                  d->outputs[i]->name, tenon_dtype_name(dtype));
    }
    return TENON_OK;
}

static tenon_value *only_best_class(tn_builder *b, tenon_value *scores, int64_t background_class) {
    const float never = -1; // Thresholds start at 0.
    tenon_value *best =
        tn_build(b, "ArgMax", tn_nms_without_class(b, scores, background_class, never));
    tn_build_int(b, "axis", 2);
    tenon_value *is_best = tn_build(b, "Equal", tn_positions(b, tn_nms_length(b, scores, 2)), best);
    return tn_build(b, "Where", is_best, scores, tn_nms_float(b, never));
}

static tenon_status connect_plugin(tenon_node *plugin, const tn_detector *d,
                                   const tn_nms_head *head, tn_nms_outcome *outcome) {
    const tn_nms_settings *s = d->settings;
    const tenon_node *before = plugin->previous;
    tn_builder b = tn_nms_builder(plugin);
    tn_candidates c = head->decode(&b, d);
    TN_TRY(b.status);
    outcome->assumed_anchors = c.assumed_anchors;
    if (tn_dim_below(c.classes, s->background_class + 1))
        return tn_invalid("--background-class is %lld, but the model's classes are 0 to %lld",
                          (long long)s->background_class, (long long)c.classes.size - 1);
    if (s->pairs == TN_PAIRS_BEST)
        c.scores = only_best_class(&b, c.scores, s->background_class);
    if (d->outputs[0]->type.dtype == TENON_FLOAT16) {
        c.boxes = tn_cast(&b, c.boxes, TENON_FLOAT16);
        c.scores = tn_cast(&b, c.scores, TENON_FLOAT16);
    }
    TN_TRY(b.status);
    TN_TRY(tn_node_add_input(plugin, c.boxes));
    TN_TRY(tn_node_add_input(plugin, c.scores));
    return tn_name_built_nodes(plugin->graph, before, plugin, "nms");
}

static tenon_status set_attributes(tenon_node *plugin, const tn_nms_settings *s, bool centred) {
    TN_TRY(tenon_node_set_string(plugin, "plugin_version", "1"));
    TN_TRY(tenon_node_set_float(plugin, "score_threshold", s->score));
    TN_TRY(tenon_node_set_float(plugin, "iou_threshold", s->iou));
    TN_TRY(tenon_node_set_int(plugin, "max_output_boxes", s->most));
    TN_TRY(tenon_node_set_int(plugin, "background_class", s->background_class));
    TN_TRY(tenon_node_set_int(plugin, "score_activation", 0));
    TN_TRY(tenon_node_set_int(plugin, "box_coding", centred));
    // Without it, TensorRT gives a node the value of the one before.
    return tenon_node_set_int(plugin, "class_agnostic", s->agnostic);
}

// Whatever has the name gives way. Only an inner value or an old output can.
static tenon_status add_named_output(tenon_node *plugin, const char *name) {
    tenon_value *holder = tenon_graph_find_value(plugin->graph, name), *output;
    tn_phrase other = {""};
    tn_phrase_append(&other, "%s_before_nms", name);
    if (holder && !holder->is_input)
        TN_TRY(tenon_value_rename(holder, other.text));
    TN_TRY(tn_check_new_name(plugin->graph, name));
    TN_TRY(tn_value_create(plugin->graph, name, &output));
    return tn_node_add_output(plugin, output);
}

static tenon_status make_outputs(tenon_node *plugin, const tn_detector *d) {
    tenon_graph *graph = plugin->graph;
    tn_dim images = d->outputs[0]->type.dims[0];
    for (size_t i = 0; i < TN_NMS_OUTPUTS; i++)
        TN_TRY(add_named_output(plugin, output_names[i]));
    TN_TRY(tn_infer_types(graph->model));
    if (d->settings->indices) {
        TN_TRY(add_named_output(plugin, output_names[TN_NMS_OUTPUTS]));
        tn_output(plugin, TN_NMS_OUTPUTS)->type = tn_output(plugin, TN_NMS_CLASSES)->type;
    }
    TN_TRY(record_outputs(graph->model));
    tn_node_truncate_inputs(graph->sink, 0);
    for (size_t i = 0; i < plugin->outputs.count; i++) {
        tn_output(plugin, i)->type.dims[0] = images;
        TN_TRY(tenon_graph_add_output(graph, tn_output(plugin, i)));
    }
    return TENON_OK;
}

tenon_status tn_attach_nms(tenon_model *model, const tn_nms_settings *settings,
                           tn_nms_outcome *outcome) {
    const tenon_node *existing = find_suppression(model);
    if (existing)
        return tn_invalid("the model already has NMS, in %s; take that off first, with --remove or "
                          "`tenon cut`",
                          tn_node_text(existing).text);
    TN_TRY(tn_infer_types(model));
    tn_detector detector = tn_detector_of(model, settings);
    const tn_nms_head *head;
    TN_TRY(tn_detector_head(&detector, &head));
    TN_TRY(check_suits(&detector, head));
    *outcome = (tn_nms_outcome){head->name, settings->box_coding < 0
                                                ? head->box_coding
                                                : (tn_box_coding)settings->box_coding};

    tenon_node *plugin;
    if (!tenon_model_opset(model, TN_TRT_DOMAIN))
        TN_TRY(tenon_model_import_opset(model, TN_TRT_DOMAIN, 1));
    TN_TRY(tn_node_create(model->graph, NULL, TN_TRT_DOMAIN, TN_EFFICIENT_NMS,
                          "nms/" TN_EFFICIENT_NMS, &plugin));
    plugin->origin.pass = "nms";
    TN_TRY(connect_plugin(plugin, &detector, head, outcome));
    TN_TRY(set_attributes(plugin, settings, outcome->box_coding == TN_BOX_CENTER));
    TN_TRY(make_outputs(plugin, &detector));
    if (settings->as_plugin)
        return TENON_OK;
    TN_TRY(tn_nms_lower_node(plugin, false));
    tn_nms_forget_domain(model);
    return TENON_OK;
}

// ---- Removing

static tenon_status restore_recorded_outputs(tenon_model *model) {
    tn_node_truncate_inputs(model->graph->sink, 0);
    const char *name;
    for (size_t i = 0; (name = recorded_output(model, i)); i++) {
        tenon_value *value = tenon_graph_find_value(model->graph, name);
        if (!value || !(value->producer || value->is_input || value->constant))
            return tn_invalid("a later edit has done away with the original output '%s'; choose "
                              "another value with `tenon cut --to`",
                              name);
        TN_TRY(tenon_graph_add_output(model->graph, value));
    }
    return clear_record(model);
}

// Constant anchors are not made an output.
static tenon_status expose_inputs(tenon_node *plugin) {
    tenon_graph *graph = plugin->graph;
    for (size_t i = 0; i < plugin->inputs.count; i++) {
        tenon_value *input = tn_input(plugin, i);
        if (input && !tn_value_is_output(input) && !(i == TN_NMS_ANCHORS_IN && input->constant))
            TN_TRY(tenon_graph_add_output(graph, input));
    }
    return TENON_OK;
}

// Puts the plugins' inputs in place of the outputs that follow from them. `tainted` has a flag for
// each value.
static tenon_status remove_plugins(tenon_graph *graph, bool *tainted, size_t *count) {
    TN_EACH_NODE (node, graph) {
        bool follows = false;
        for (size_t i = 0; i < node->inputs.count; i++)
            follows |= tn_input(node, i) && tainted[tn_input(node, i)->id];
        bool is_plugin = !follows && tn_node_is_efficient_nms(node);
        for (size_t i = 0; i < node->outputs.count; i++)
            if (tn_output(node, i))
                tainted[tn_output(node, i)->id] = follows || is_plugin;
        if (is_plugin)
            TN_TRY(expose_inputs(node));
        *count += is_plugin;
    }
    for (size_t i = tenon_graph_output_count(graph); i-- > 0;)
        if (tainted[tenon_graph_output(graph, i)->id])
            TN_TRY(tenon_graph_remove_output(graph, i));
    return TENON_OK;
}

static tenon_status restore_plugin_inputs(tenon_model *model, const tenon_node *existing) {
    TN_SCOPED bool *tainted = tn_new(bool, model->values.count);
    TN_TRY_ALLOC(tainted);
    size_t count = 0;
    TN_TRY(remove_plugins(model->graph, tainted, &count));
    if (count)
        return TENON_OK;
    return tn_unsupported("Tenon did not attach %s, so it cannot tell where the detector ends; "
                          "choose the place with `tenon cut --to`",
                          tn_node_text(existing).text);
}

tenon_status tn_remove_nms(tenon_model *model) {
    const tenon_node *existing = find_suppression(model);
    if (!existing)
        return tn_invalid("the model has no NMS to remove");
    TN_TRY(tn_infer_types(model));
    TN_TRY(recorded_output(model, 0) ? restore_recorded_outputs(model)
                                     : restore_plugin_inputs(model, existing));
    TN_TRY(tn_remove_unused(model));
    tn_nms_forget_domain(model);
    return TENON_OK;
}
