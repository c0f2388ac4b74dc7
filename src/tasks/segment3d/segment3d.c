// Segmenting a cloud: subsample it, run the model on patches, blend their scores, and give each
// original point the class of the nearest that was scored.
#include "tasks/classes.h"
#include "tasks/segment3d/features.h"
#include "tasks/segment3d/network.h"
#include "vision/points/tree.h"

enum { BLENDING_CHUNK = 1024 };

static const float OLD_SHARE = 0.95f, NEW_SHARE = 0.05f;

static tenon_status create(const tenon_graph *graph, tn_settings *settings, void **state) {
    const char *missing = !settings->patching.has_network ? "network"
                          : !settings->patching.cell      ? "cell"
                          : !settings->features.count     ? "features"
                                                          : NULL;
    if (missing)
        return tn_bad_argument("the task 'segment3d' needs --%s; or pass --preset kpconv or "
                               "randlanet",
                               missing);
    if (settings->patching.network == TN_NETWORK_RANDLANET && settings->patching.radius)
        return tn_bad_argument("--patch-radius is for KPConv; RandLA-Net's patches are the nearest "
                               "--patch-points");
    if (settings->patching.network == TN_NETWORK_KPCONV && settings->patching.ratios_is_set)
        return tn_bad_argument("--ratios is for RandLA-Net; each of KPConv's levels has cells of "
                               "twice the side");
    tn_settle_activation(graph, settings);
    TN_TRY_ALLOC(*state = tn_new(tn_point_network, 1));
    return tn_point_network_read(graph, settings, *state);
}

// The work on one cloud.
typedef struct survey {
    const tn_cloud_call *call;
    tn_workers workers;
    tn_feature_table table;
    tenon_tensor *subsampled;
    tn_cover cover;
    tn_outputs outputs;
    tenon_tensor *scores; // float32 [M,classes], once the model has told how many those are.
} survey;

static tenon_status begin(survey *s, const tn_cloud_call *call) {
    *s = (survey){call, {call->threads, call->options->cancel}};
    const tn_patching *patching = &call->settings->patching;
    TN_TRY(tn_feature_table_make(call->cloud, &call->settings->features, &s->table));
    TN_TRY(tn_points_subsample(tn_points_of(s->table.rows), (float)patching->cell, s->workers,
                               &s->subsampled, NULL));
    return tn_cover_start(&s->cover, patching, tn_points_of(s->subsampled), s->workers);
}

static void end(survey *s) {
    tenon_tensor_free(s->table.rows);
    tenon_tensor_free(s->subsampled);
    tn_cover_release(&s->cover);
    tn_outputs_release(&s->outputs);
    tenon_tensor_free(s->scores);
}

static tenon_status feed_next_patch(survey *s, tenon_tensor **inputs) {
    const tn_settings *settings = s->call->settings;
    TN_TRY(tn_cover_advance(&s->cover, s->workers));
    tenon_tensor *points = NULL, *features = NULL;
    tenon_status status = tn_patch_describe(&s->cover.patch, s->cover.points, &s->table, settings,
                                            &points, &features);
    if (status == TENON_OK)
        status = tn_point_network_feed(s->call->state, &settings->patching, points, features,
                                       s->workers, inputs);
    tenon_tensor_free(points);
    tenon_tensor_free(features);
    return status;
}

// ---- Blending

static tenon_status prepare_scores(survey *s, const tn_model_output *output) {
    const tn_shape *shape = &output->tensor->shape;
    long long rows = s->cover.patch.row_count;
    int64_t classes = shape->rank >= 2 ? shape->dims[shape->rank - 1] : 0;
    if (classes < 1 || classes > INT32_MAX || shape->dims[shape->rank - 2] != rows ||
        output->tensor->count != rows * classes ||
        (s->scores && s->scores->shape.dims[1] != classes))
        return tn_invalid("output '%s' is %s, but %lld points need [%lld,classes] or "
                          "[1,%lld,classes], with the same classes for every patch",
                          output->name, tn_shape_text(shape).text, rows, rows, rows);
    if (s->scores)
        return TENON_OK;
    TN_TRY(tn_labels_check_count(s->call->settings->labels, classes));
    TN_TRY(tn_tensor_create(TENON_FLOAT32, &(tn_shape){2, {s->cover.points.count, classes}},
                            &s->scores));
    memset(s->scores->data, 0, s->scores->bytes);
    return TENON_OK;
}

typedef struct blending {
    const survey *survey;
    const float *logits;
    int64_t classes;
    float *scratch; // A row for each thread, a cache line or more apart.
    _Atomic bool *spoilt;
} blending;

static int64_t scratch_stride(int64_t classes) {
    return classes + 32;
}

static void blend_members(const void *job, int64_t first, int64_t last, int thread) {
    const blending *b = job;
    const tn_patch *patch = &b->survey->cover.patch;
    float *fresh = b->scratch + thread * scratch_stride(b->classes);
    for (int64_t member = first; member < last; member++) {
        tn_activate_scores(b->survey->call->settings->activation,
                           b->logits + patch->member_rows[member] * b->classes, b->classes, fresh);
        float *scores = (float *)b->survey->scores->data + patch->members[member] * b->classes;
        for (int64_t i = 0; i < b->classes; i++) {
            scores[i] = OLD_SHARE * scores[i] + NEW_SHARE * fresh[i];
            if (!isfinite(scores[i]))
                *b->spoilt = true;
        }
    }
}

static tenon_status blend(survey *s, const tn_model_output *output) {
    TN_TRY(prepare_scores(s, output));
    int64_t classes = s->scores->shape.dims[1], members = s->cover.patch.member_count;
    TN_SCOPED float *scratch = tn_new_raw(
        float, scratch_stride(classes) * tn_chunk_threads(s->workers, members, BLENDING_CHUNK));
    TN_TRY_ALLOC(scratch);
    _Atomic bool spoilt = false;
    blending job = {s, output->tensor->data, classes, scratch, &spoilt};
    TN_TRY(tn_run_chunks(s->workers, members, BLENDING_CHUNK, blend_members, &job));
    const float *centre = s->cover.patch.centre;
    if (spoilt)
        return tn_invalid("output '%s' holds NaN or infinity for the patch around (%g, %g, %g); "
                          "check the cloud's units and stray points, and --precision",
                          output->name, centre[0], centre[1], centre[2]);
    return TENON_OK;
}

static tenon_status score_next_patch(survey *s) {
    TN_SCOPED_TENSORS inputs = {0};
    TN_TRY(tn_tensors_create(tenon_session_input_count(s->call->session), &inputs));
    TN_TRY(feed_next_patch(s, inputs.items));
    TN_TRY(tn_outputs_run(s->call->session, &inputs, s->call->options, &s->outputs));
    return blend(s, &s->outputs.items[0]);
}

// ---- Labels

static int32_t best_class(const float *scores, int64_t classes) {
    int32_t best = 0;
    for (int32_t i = 1; i < classes; i++)
        best = scores[i] > scores[best] ? i : best;
    return best;
}

static tenon_status label_points(const survey *s, tenon_result *result) {
    tn_points originals = tn_points_of(s->table.rows);
    int64_t scored = s->cover.points.count, classes = s->scores ? s->scores->shape.dims[1] : 0;
    TN_SCOPED int32_t *best = tn_new_raw(int32_t, scored + 1);
    TN_TRY_ALLOC(best);
    for (int64_t point = 0; s->scores && point < scored; point++)
        best[point] = best_class((const float *)s->scores->data + point * classes, classes);
    best[scored] = -1; // What a point that was left out finds.

    TN_SCOPED int64_t *nearest = tn_new_raw(int64_t, originals.count);
    TN_TRY_ALLOC(nearest);
    TN_TRY(tn_point_tree_search(s->cover.tree, originals, INFINITY,
                                (tn_neighbour_rows){1, .indices = nearest}, s->workers));
    TN_TRY(tn_tensor_create(TENON_INT32, &(tn_shape){1, {originals.count}}, &result->map));
    int32_t *labels = result->map->data;
    for (int64_t point = 0; point < originals.count; point++)
        labels[point] = best[nearest[point]];
    return tn_result_list_classes(result, classes, "counts");
}

static tenon_status run(const tn_cloud_call *call, tenon_result *result) {
    survey s;
    tenon_status status = begin(&s, call);
    // Each step of a patch looks for cancellation.
    while (status == TENON_OK && !tn_cover_is_complete(&s.cover))
        status = score_next_patch(&s);
    if (status == TENON_OK)
        status = label_points(&s, result);
    end(&s);
    return status;
}

static tenon_status make_inputs(const tn_cloud_call *call, tenon_tensor **inputs) {
    survey s;
    tenon_status status = begin(&s, call);
    if (status == TENON_OK && tn_cover_is_complete(&s.cover))
        status = tn_invalid("the cloud has no finite points, so the model would not be run");
    if (status == TENON_OK)
        status = feed_next_patch(&s, inputs);
    end(&s);
    return status;
}

const tn_cloud_steps tn_segment3d_steps = {create, make_inputs, run, tn_free};
