#include "surgery/pack_check.h"

#include <math.h>

#include "passes/cut.h"

static uint8_t next_noise(uint32_t *state) {
    *state = *state * 1664525 + 1013904223;
    return *state >> 24;
}

// Noise, in which a shift of a fraction of a pixel shows.
static tenon_status make_noise(tn_extent size, tenon_image **image) {
    TN_TRY(tenon_image_create(TENON_PIXEL_RGB, size.width, size.height, image));
    uint32_t state = 1;
    for (int y = 0; y < size.height; y++) {
        uint8_t *row = tenon_image_mutable_row(*image, y);
        for (int i = 0; i < 3 * size.width; i++)
            row[i] = next_noise(&state);
    }
    return TENON_OK;
}

// The usual fields, and any other that the features may name.
static int64_t list_fields(const tn_name_list *features, const char **fields) {
    static const char *const usual[] = {"x", "y", "z", "intensity", "r", "g", "b"};
    int64_t count = TN_COUNT_OF(usual);
    memcpy(fields, usual, sizeof usual);
    for (int i = 0; i < features->count; i++) {
        int64_t at = 0;
        while (at < count && !tn_equal(fields[at], features->items[i]))
            at++;
        fields[at] = features->items[i];
        count += at == count;
    }
    return count;
}

// Points all over a detector's range, or else in a cube of side 1.
static tenon_status make_cloud(const tn_settings *settings, tenon_cloud **cloud) {
    enum { POINTS = 500 };
    const char *fields[2 * TN_MAX_NAMES];
    int64_t width = list_fields(&settings->features, fields);
    tenon_tensor *points;
    TN_TRY(tn_tensor_create(TENON_FLOAT32, &(tn_shape){2, {POINTS, width}}, &points));
    const tn_number_list *range = &settings->detect3d.range;
    uint32_t state = 1;
    for (int64_t i = 0; i < points->count; i++) {
        double value = next_noise(&state) / 256.0;
        int64_t axis = i % width;
        if (range->count && axis < 3)
            value = range->values[axis] * (1 - value) + range->values[3 + axis] * value;
        tn_tensor_set_real(points, i, value);
    }
    tenon_status status = tenon_cloud_create(points, fields, cloud);
    tenon_tensor_free(points);
    return status;
}

static tenon_status run_once(tn_editing *editing, const tn_settings *settings,
                             tenon_pipeline *pipeline) {
    tenon_image *image = NULL;
    tenon_cloud *cloud = NULL;
    TN_TRY(tenon_task_takes_clouds(settings->task) ? make_cloud(settings, &cloud)
                                                   : make_noise((tn_extent){640, 480}, &image));
    tenon_run_options options;
    tenon_run_options_init(&options, sizeof options);
    options.cancel = editing->cancel;
    tenon_result *result;
    tenon_status status = cloud ? tenon_pipeline_run_cloud(pipeline, cloud, &options, &result)
                                : tenon_pipeline_run(pipeline, image, &options, &result);
    tenon_result_free(result);
    tenon_cloud_free(cloud);
    tenon_image_free(image);
    return status;
}

tenon_status tn_check_packed(tn_editing *editing, const tn_settings *settings,
                             tenon_pipeline **pipeline) {
    tenon_status status = tenon_pipeline_create(editing->model, NULL, NULL, pipeline);
    if (status == TENON_OK)
        status = run_once(editing, settings, *pipeline);
    if (status != TENON_ERROR_UNSUPPORTED)
        return status;
    tenon_pipeline_free(*pipeline);
    *pipeline = NULL;
    return tn_edit_warn_cannot_run(editing);
}

// ---- Baking

// Each side may round a level the other way, and Pillow's filters round after each axis.
enum { MOST_LEVELS = 2 };

typedef struct trial {
    tenon_image *image;
    tenon_tensor *pixels, *wanted, *given;
} trial;

static tenon_status run_both(tenon_session *baked, const tenon_pipeline *unbaked, tn_extent size,
                             trial *t) {
    TN_TRY(make_noise(size, &t->image));
    TN_TRY(tenon_pipeline_preprocess(unbaked, t->image, &t->wanted));
    TN_TRY(tenon_tensor_wrap(TENON_UINT8, 4, (int64_t[]){1, size.height, size.width, 3},
                             tenon_image_mutable_row(t->image, 0), TENON_HOST, &t->pixels));
    tenon_feed feed = {tenon_session_input(baked, 0)->name, t->pixels};
    return tenon_session_run(baked, &feed, 1, &t->given, NULL);
}

// Raises `*levels` to the largest difference, in whole grey levels.
static tenon_status compare(const trial *t, const double std[3], int *levels) {
    double levels_per_unit =
        t->wanted->dtype == TENON_UINT8 ? 1 : fmin(std[0], fmin(std[1], std[2]));
    if (!tn_shape_equal(&t->given->shape, &t->wanted->shape))
        return tn_fail(TENON_ERROR_MISMATCH, "the baked graph makes %s, but the pipeline %s",
                       tn_shape_text(&t->given->shape).text, tn_shape_text(&t->wanted->shape).text);
    for (int64_t i = 0; i < t->given->count; i++) {
        double gap = fabs(tn_tensor_real(t->given, i) - tn_tensor_real(t->wanted, i));
        gap = round(gap * levels_per_unit);
        if (!(gap <= MOST_LEVELS))
            return tn_fail(TENON_ERROR_MISMATCH,
                           "the baked graph is %.0f grey levels from the pipeline", gap);
        *levels = (int)tn_max(*levels, (int)gap);
    }
    return TENON_OK;
}

static tenon_status try_size(tenon_session *baked, const tenon_pipeline *unbaked, tn_extent size,
                             const tn_preprocessing *steps, int *levels) {
    trial t = {0};
    tenon_status status = run_both(baked, unbaked, size, &t);
    if (status == TENON_OK)
        status = compare(&t, steps->std, levels);
    tenon_tensor_free(t.given);
    tenon_tensor_free(t.wanted);
    tenon_tensor_free(t.pixels);
    tenon_image_free(t.image);
    return tn_within(status, "for an image of %dx%d", size.width, size.height);
}

static tenon_status open_front(const tenon_model *model, const char *end, tenon_session **session) {
    tenon_model *front;
    TN_TRY(tenon_model_clone(model, &front));
    tenon_value *last = tenon_graph_find_value(front->graph, end);
    tenon_status status = tn_cut_outputs(front, &(tn_value_list){&last, 1});
    if (status == TENON_OK) // This leaves the image, as the only input that is still read.
        status = tn_cut_inputs(front, &(tn_value_list){0});
    if (status == TENON_OK)
        status = tenon_session_create(front, NULL, session);
    tenon_model_free(front);
    return status;
}

tenon_status tn_check_baked(tn_editing *editing, const char *fed, const tenon_pipeline *unbaked,
                            const tn_preprocessing *steps) {
    // One to shrink and one to enlarge, for most models; one wide and one tall.
    static const tn_extent sizes[] = {{1103, 701}, {150, 211}};
    tenon_session *baked;
    TN_TRY(open_front(editing->model, fed, &baked));
    tenon_status status = TENON_OK;
    int levels = 0;
    for (size_t i = 0; status == TENON_OK && i < TN_COUNT_OF(sizes); i++)
        status = try_size(baked, unbaked, sizes[i], steps, &levels);
    tenon_session_free(baked);
    TN_TRY(status);
    return tn_edit_note(editing,
                        "verified the baked nodes against the pipeline: at most %d grey level%s "
                        "apart",
                        levels, levels == 1 ? "" : "s");
}
