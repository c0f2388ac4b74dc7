#include <jansson.h>

#include "base/options.h"
#include "media/findings.h"
#include "media/json_text.h"
#include "media/json_values.h"

// Numbers are rounded to a tenth of a pixel, to four places of a score, an angle or a metre, and to
// a microsecond. Fifteen digits then print them with no binary residue.
enum { PIXEL_STEPS = 10, FINE_STEPS = 10000, TIME_STEPS = 1000000 };
enum { DUMP_FLAGS = JSON_REAL_PRECISION(15) };

// Jansson's setters take a NULL container or value as a failure, and free the value if they fail.
static bool put(json_t *object, const char *key, json_t *value) {
    return json_object_set_new(object, key, value) == 0;
}

static json_t *kept_if(bool is_whole, json_t *value) {
    if (!is_whole)
        json_decref(value);
    return is_whole ? value : NULL;
}

// Lengths in pixels, and then scores, angles or metres.
static json_t *numbers(const float *values, int lengths, int others) {
    json_t *list = json_array();
    bool ok = true;
    for (int i = 0; ok && i < lengths + others; i++)
        ok = !json_array_append_new(
            list, tn_json_rounded(values[i], i < lengths ? PIXEL_STEPS : FINE_STEPS));
    return kept_if(ok, list);
}

static json_t *keypoints_of(const tn_findings *findings, size_t index) {
    const float *points = findings->keypoints + 3 * index * findings->keypoint_count;
    json_t *list = json_array();
    bool ok = true;
    for (size_t i = 0; ok && i < findings->keypoint_count; i++)
        ok = !json_array_append_new(list, numbers(points + 3 * i, 2, 1));
    return kept_if(ok, list);
}

static bool put_class(json_t *entry, const tn_findings *findings, size_t index) {
    const char *label = tn_findings_label(findings, index);
    return put(entry, "class", json_integer(findings->classes[index])) &&
           (!label || put(entry, "label", tn_json_text(label)));
}

static bool put_score(json_t *entry, const tn_findings *findings, size_t index) {
    return put(entry, "score", tn_json_rounded(findings->scores[index], FINE_STEPS));
}

static bool fill_object(json_t *entry, const tn_findings *findings, size_t index) {
    bool ok = put(entry, "box", numbers(findings->boxes + 4 * index, 4, 0)) &&
              put_score(entry, findings, index) && put_class(entry, findings, index);
    if (ok && findings->rotated_boxes)
        ok = put(entry, "rotated_box", numbers(findings->rotated_boxes + 5 * index, 4, 1));
    if (ok && findings->masks)
        ok =
            put(entry, "mask",
                tn_json_mask(tn_findings_mask(findings, index), findings->width, findings->height));
    if (ok && findings->keypoints)
        ok = put(entry, "keypoints", keypoints_of(findings, index));
    return ok;
}

static bool fill_box3d(json_t *entry, const tn_findings *findings, size_t index) {
    return put(entry, "box3d",
               tn_findings_has_box3d(findings, index) ? numbers(findings->boxes3d + 7 * index, 0, 7)
                                                      : json_null()) &&
           (!findings->scores || put_score(entry, findings, index)) &&
           put_class(entry, findings, index);
}

static bool fill_class(json_t *entry, const tn_findings *findings, size_t index) {
    if (!put_class(entry, findings, index))
        return false;
    if (findings->counts)
        return put(entry, "count", json_integer(findings->counts[index]));
    return findings->areas ? put(entry, "area", json_integer(findings->areas[index]))
                           : put_score(entry, findings, index);
}

static bool fill_entry(json_t *entry, const tn_findings *findings, size_t index) {
    switch (findings->task) {
    case TENON_TASK_DETECT: return fill_object(entry, findings, index);
    case TENON_TASK_DETECT3D: return fill_box3d(entry, findings, index);
    default: return fill_class(entry, findings, index);
    }
}

// Whether a field is one of those that the entries already hold.
static bool is_written(const tn_findings *findings, const char *name) {
    return tn_equal(name, "classes") || (findings->boxes && tn_equal(name, "boxes")) ||
           (findings->scores && tn_equal(name, "scores")) ||
           (findings->areas && tn_equal(name, "areas")) ||
           (findings->counts && tn_equal(name, "counts")) ||
           (findings->boxes3d && tn_equal(name, "boxes3d")) ||
           (findings->rotated_boxes && tn_equal(name, "rotated_boxes")) ||
           (findings->masks && tn_equal(name, "masks")) ||
           (findings->keypoints && tn_equal(name, "keypoints"));
}

static tenon_status out_of_memory(void) {
    return tn_fail(TENON_ERROR_MEMORY, "out of memory while writing JSON");
}

static tenon_status check_key(const json_t *entries, const char *name) {
    for (const char *rest = name; *rest; rest += tn_utf8_length(rest))
        if (!tn_utf8_length(rest))
            return tn_bad_argument("the name of the field '%s' is not UTF-8, as JSON needs", name);
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (json_object_get(json_array_get(entries, i), name))
            return tn_bad_argument("the field '%s' would replace another value in JSON; rename it",
                                   name);
    return TENON_OK;
}

static tenon_status put_in_each(json_t *entries, const char *name, const tenon_tensor *values) {
    TN_TRY(check_key(entries, name));
    json_t *rows = tn_json_tensor(values);
    bool ok = rows != NULL;
    for (size_t i = 0; ok && i < json_array_size(entries); i++)
        ok = put(json_array_get(entries, i), name, json_incref(json_array_get(rows, i)));
    json_decref(rows);
    return ok ? TENON_OK : out_of_memory();
}

static tenon_status put_entries(json_t *line, const tn_findings *findings) {
    bool are_objects = findings->task == TENON_TASK_DETECT || findings->task == TENON_TASK_DETECT3D;
    json_t *entries = json_array();
    if (!put(line, are_objects ? "instances" : "classes", entries))
        return out_of_memory();
    for (size_t i = 0; i < findings->count; i++)
        if (json_array_append_new(entries, json_object()) ||
            !fill_entry(json_array_get(entries, i), findings, i))
            return out_of_memory();
    const tenon_instances *instances = tenon_result_instances(findings->result);
    for (size_t i = 0; i < tenon_instances_field_count(instances); i++) {
        const char *name = tenon_instances_field_name(instances, i);
        const tenon_tensor *values = tn_field_values(instances, name);
        if (values && !is_written(findings, name))
            TN_TRY(put_in_each(entries, name, values));
    }
    return TENON_OK;
}

// The matte's mean, and the bounds of what is more subject than not.
static json_t *summary_of_matte(const tn_findings *findings) {
    const float *row = tenon_tensor_data(tenon_result_matte(findings->result));
    int left = findings->width, top = findings->height, right = 0, bottom = 0;
    double sum = 0;
    for (int y = 0; y < findings->height; y++, row += findings->width)
        for (int x = 0; x < findings->width; x++) {
            sum += row[x];
            if (row[x] > 0.5f) {
                left = (int)tn_min(left, x);
                right = (int)tn_max(right, x + 1);
                top = (int)tn_min(top, y);
                bottom = y + 1;
            }
        }
    json_t *summary = json_object();
    double mean = sum / findings->width / findings->height;
    bool ok =
        put(summary, "coverage", tn_json_rounded(mean, FINE_STEPS)) &&
        put(summary, "box", bottom ? json_pack("[iiii]", left, top, right, bottom) : json_null());
    return kept_if(ok, summary);
}

static bool put_origin(json_t *line, const tenon_json_options *options) {
    if (options->source && !put(line, "source", tn_json_text(options->source)))
        return false;
    return options->frame < 0 || (put(line, "frame", json_integer(options->frame)) &&
                                  put(line, "time", tn_json_rounded(options->time, TIME_STEPS)));
}

static bool put_size(json_t *line, const tn_findings *findings) {
    if (!tenon_task_takes_clouds(findings->task))
        return put(line, "width", json_integer(findings->width)) &&
               put(line, "height", json_integer(findings->height));
    int64_t dropped = tenon_result_dropped_pillars(findings->result);
    return put(line, "points", json_integer(tenon_result_point_count(findings->result))) &&
           (!dropped || put(line, "dropped_pillars", json_integer(dropped)));
}

static tenon_status fill_line(json_t *line, const tn_findings *findings,
                              const tenon_json_options *options) {
    if (!put_origin(line, options) || !put_size(line, findings))
        return out_of_memory();
    if (findings->task != TENON_TASK_MATTE)
        return put_entries(line, findings);
    return put(line, "matte", summary_of_matte(findings)) ? TENON_OK : out_of_memory();
}

static char *dump(const json_t *line) {
    size_t size = json_dumpb(line, NULL, 0, DUMP_FLAGS);
    char *text = size ? tn_new(char, size + 1) : NULL;
    if (text && json_dumpb(line, text, size, DUMP_FLAGS) == size)
        return text;
    tn_free(text);
    return NULL;
}

void tenon_json_options_init(tenon_json_options *options, size_t size) {
    tn_options_init(options, size, &(tenon_json_options){.frame = -1}, sizeof *options);
}

tenon_status tenon_result_to_json(const tenon_result *result, const tenon_json_options *options,
                                  char **json) {
    *json = NULL;
    tenon_json_options chosen = {.frame = -1};
    TN_TRY(tn_options_read(&chosen, sizeof chosen, options));
    tn_findings findings;
    TN_TRY(tn_findings_read(result, &findings));
    json_t *line = json_object();
    tenon_status status = fill_line(line, &findings, &chosen);
    if (status == TENON_OK && !(*json = dump(line)))
        status = out_of_memory();
    json_decref(line);
    return status;
}
