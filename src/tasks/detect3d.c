// 3-D detection, as PointPillars does it: pillars go in, and three maps over anchors come out.
#include "tasks/detect3d.h"

static tenon_status create(const tenon_graph *graph, tn_settings *settings, void **state) {
    tn_pillar_input *input = *state = tn_new(tn_pillar_input, 1);
    TN_TRY_ALLOC(input);
    TN_TRY(tn_pillar_input_read(graph, settings, input));
    if (tenon_graph_output_count(graph) != 3)
        return tn_invalid("a 3-D detector gives three maps (classes, boxes and directions), but "
                          "the model has %zu outputs; choose them with `tenon cut --to`",
                          tenon_graph_output_count(graph));
    return tn_check_canvas(graph->model, &input->grid);
}

static tenon_status make_inputs(const tn_cloud_call *call, tenon_tensor **inputs) {
    int64_t found;
    return tn_pillar_input_make(call->state, call, inputs, &found);
}

static void report_dropped(const tn_pillar_input *input, int64_t found, tenon_result *result) {
    result->dropped_pillars = tn_max(found - input->most_pillars, 0);
    if (!result->dropped_pillars)
        return;
    tn_phrase_append(&result->warning, "%s of %s pillars were dropped, at the far end of y; %s",
                     tn_count_text(result->dropped_pillars).text, tn_count_text(found).text,
                     input->most_pillars == input->rows
                         ? "the model takes no more, so crop the cloud or export it for more"
                         : "raise --max-pillars");
}

static tenon_status find_objects(const tn_cloud_call *call, tn_outputs *outputs,
                                 tenon_result *result) {
    const tn_pillar_input *input = call->state;
    TN_SCOPED_TENSORS inputs = {0};
    TN_TRY(tn_tensors_create(tenon_session_input_count(call->session), &inputs));
    int64_t found;
    TN_TRY(tn_pillar_input_make(input, call, inputs.items, &found));
    report_dropped(input, found, result);
    // Where there are no points there are no objects, and not every backend takes an empty tensor.
    if (!found)
        return tn_anchors_decode(NULL, call->settings, &input->grid, result->instances);
    TN_TRY(tn_outputs_run(call->session, &inputs, call->options, outputs));
    tn_head_maps maps;
    TN_TRY(tn_head_maps_find(outputs->items, call->settings, &input->grid, &maps));
    return tn_anchors_decode(&maps, call->settings, &input->grid, result->instances);
}

static tenon_status run(const tn_cloud_call *call, tenon_result *result) {
    tn_outputs outputs = {0};
    tenon_status status = find_objects(call, &outputs, result);
    tn_outputs_release(&outputs);
    return status;
}

const tn_cloud_steps tn_detect3d_steps = {create, make_inputs, run, tn_free};
