// Boxes as label lines, with the digits of KITTI's own files.
#include <float.h>
#include <math.h>

#include "base/array.h"
#include "base/file.h"
#include "base/options.h"
#include "base/text.h"
#include "media/findings.h"
#include "media/points/calibration.h"

static const tenon_kitti_options default_options = {.image_width = 1242, .image_height = 375};

// KITTI's marks for what is not known.
enum { NO_TRUNCATION = -1, NO_OCCLUSION = -1, NO_ALPHA = -10 };
#define NO_BOX3D " -1 -1 -1 -1000 -1000 -1000 -10"

typedef struct label_writer {
    const tenon_calibration *calibration;
    tenon_kitti_options options;
    tn_findings findings;
    const float *truncation, *alpha, *boxes; // Each may be NULL.
    const int64_t *occlusion;
    TN_ARRAY(char) text;
} label_writer;

static tenon_status append(label_writer *writer, const char *text) {
    size_t length = strlen(text);
    TN_TRY(tn_array_reserve(NULL, &writer->text, writer->text.count + length + 1));
    memcpy(writer->text.items + writer->text.count, text, length + 1);
    writer->text.count += length;
    return TENON_OK;
}

// A type is one word, and one that starts with '#' would make its line a comment.
static tenon_status append_type(label_writer *writer, size_t index) {
    const char *label = tn_findings_label(&writer->findings, index);
    tn_phrase number = {""};
    tn_phrase_append(&number, "class_%lld", (long long)writer->findings.classes[index]);
    size_t start = writer->text.count;
    TN_TRY(append(writer, label ? label : number.text));
    for (char *c = writer->text.items + start; *c; c++)
        if ((unsigned char)*c <= ' ' || (*c == '#' && c == writer->text.items + start))
            *c = '_';
    return TENON_OK;
}

static void put_or_mark(tn_phrase *line, double value, int mark) {
    if (value == mark || !isfinite(value))
        tn_phrase_append(line, " %d", mark);
    else
        tn_phrase_append(line, " %.2f", value);
}

// The change of frame leaves a residue, which would give a zero a sign.
static tenon_status append_computed(label_writer *writer, const double *values, int count) {
    for (int i = 0; i < count; i++) {
        char number[DBL_MAX_10_EXP + sizeof " -0.00"] = "";
        tn_text_append(number, sizeof number, " %.2f", fabs(values[i]) < 1e-4 ? 0 : values[i]);
        TN_TRY(append(writer, number));
    }
    return TENON_OK;
}

// `box` is NULL for an object that has none.
static tenon_status append_view(label_writer *writer, size_t index, const tn_camera_box *box) {
    tn_phrase line = {""};
    put_or_mark(&line, writer->truncation ? writer->truncation[index] : NO_TRUNCATION,
                NO_TRUNCATION);
    tn_phrase_append(&line, " %lld",
                     (long long)(writer->occlusion ? writer->occlusion[index] : NO_OCCLUSION));
    put_or_mark(&line,
                writer->alpha ? writer->alpha[index]
                : box         ? tn_box_alpha(box)
                              : NO_ALPHA,
                NO_ALPHA);
    double bounds[4] = {0};
    for (int i = 0; writer->boxes && i < 4; i++)
        bounds[i] = writer->boxes[4 * index + i];
    if (!writer->boxes && box)
        tn_box_in_image(writer->calibration, box, writer->options.image_width,
                        writer->options.image_height, bounds);
    TN_TRY(append(writer, line.text));
    return append_computed(writer, bounds, 4);
}

static tenon_status append_box(label_writer *writer, const tn_camera_box *box) {
    TN_TRY(append_computed(writer, (double[]){box->height, box->width, box->length}, 3));
    TN_TRY(append_computed(writer, box->bottom, 3));
    return append_computed(writer, &box->rotation, 1);
}

static tenon_status append_line(label_writer *writer, size_t index) {
    const tn_findings *findings = &writer->findings;
    bool has_box = tn_findings_has_box3d(findings, index);
    tn_camera_box box = tn_box_to_camera(writer->calibration, findings->boxes3d + 7 * index);
    TN_TRY(append_type(writer, index));
    TN_TRY(append_view(writer, index, has_box ? &box : NULL));
    TN_TRY(has_box ? append_box(writer, &box) : append(writer, NO_BOX3D));
    tn_phrase score = {""};
    if (findings->scores && isfinite(findings->scores[index]))
        tn_phrase_append(&score, " %.4f", findings->scores[index]);
    TN_TRY(append(writer, score.text));
    return append(writer, "\n");
}

static tenon_status append_lines(label_writer *writer) {
    TN_TRY(append(writer, ""));
    for (size_t i = 0; i < writer->findings.count; i++)
        TN_TRY(append_line(writer, i));
    return TENON_OK;
}

void tenon_kitti_options_init(tenon_kitti_options *options, size_t size) {
    tn_options_init(options, size, &default_options, sizeof default_options);
}

tenon_status tenon_kitti_format(const tenon_result *result, const tenon_calibration *calibration,
                                const tenon_kitti_options *options, char **text) {
    *text = NULL;
    label_writer writer = {calibration, default_options};
    TN_TRY(tn_options_read(&writer.options, sizeof writer.options, options));
    if (writer.options.image_width < 1 || writer.options.image_height < 1)
        return tn_bad_argument("%dx%d is not the size of an image", writer.options.image_width,
                               writer.options.image_height);
    if (tenon_result_task(result) != TENON_TASK_DETECT3D)
        return tn_bad_argument("KITTI's label lines hold only a result of the task detect3d");
    TN_TRY(tn_findings_read(result, &writer.findings));
    const tenon_instances *instances = tenon_result_instances(result);
    writer.truncation = tn_field_of_form(instances, "truncation", TENON_FLOAT32, (int64_t[]){0});
    writer.occlusion = tn_field_of_form(instances, "occlusion", TENON_INT64, (int64_t[]){0});
    writer.alpha = tn_field_of_form(instances, "alpha", TENON_FLOAT32, (int64_t[]){0});
    writer.boxes = tn_field_of_form(instances, "boxes", TENON_FLOAT32, (int64_t[]){4, 0});
    tenon_status status = append_lines(&writer);
    if (status == TENON_OK)
        *text = writer.text.items;
    else
        tn_free(writer.text.items);
    return status;
}

tenon_status tenon_kitti_save(const tenon_result *result, const tenon_calibration *calibration,
                              const tenon_kitti_options *options, const char *path) {
    TN_SCOPED char *text = NULL;
    TN_TRY(tenon_kitti_format(result, calibration, options, &text));
    return tn_within(tn_file_replace(path, text, strlen(text)), "%s", path);
}
