#include "recipe/head.h"

static const tn_entry centered[] = {{"box-coding", "center"}, {NULL, NULL}};
static const tn_entry centered_relative[] = {
    {"box-coding", "center"}, {"box-units", "relative"}, {NULL, NULL}};

static const tn_head heads[] = {
    {"boxes", tn_decode_boxes},
    {"nms", tn_decode_nms, .is_final = true},
    {"rows", tn_decode_rows, .is_final = true, .needs_columns = true},
    {"yolov5", tn_decode_yolov5, centered, .takes_extras = true},
    {"yolov5-raw", tn_decode_yolov5_raw, centered, .takes_anchors = true},
    {"yolov8", tn_decode_yolov8, centered, .takes_extras = true},
    {"yolov10", tn_decode_yolov10, .is_final = true, .takes_extras = true},
    {"yolox", tn_decode_yolox, centered},
    {"detr", tn_decode_detr, centered_relative, .is_final = true},
    {"rtdetr", tn_decode_rtdetr, centered_relative, .is_final = true},
    {"instances", tn_decode_instances, .is_final = true, .takes_named_boxes = true},
};

const tn_head *tn_head_find(const char *name) {
    for (size_t i = 0; name && i < TN_COUNT_OF(heads); i++)
        if (tn_equal(heads[i].name, name))
            return &heads[i];
    return NULL;
}

tn_phrase tn_head_names(void) {
    tn_phrase names = {""};
    for (size_t i = 0; i < TN_COUNT_OF(heads); i++)
        tn_phrase_append(&names, "%s%s", i ? "|" : "", heads[i].name);
    return names;
}

static tenon_status check_applies(const tn_head *head, bool is_given, bool applies, const char *key,
                                  const char *suitable) {
    if (!is_given || applies)
        return TENON_OK;
    return tn_bad_argument("--%s does not apply to the head '%s'; pass --head %s", key, head->name,
                           suitable);
}

static tenon_status check_fields(const tn_head *head, const tn_settings *settings) {
    for (size_t i = 0; i < settings->fields.count; i++) {
        tn_field field = tn_fields_at(&settings->fields, i);
        if (field.role <= TN_FIELD_CLASSES && !head->takes_named_boxes)
            return tn_bad_argument("the head '%s' finds its own %s; take them out of --fields, or "
                                   "pass --head instances",
                                   head->name, field.name);
        if (field.role == TN_FIELD_KEYPOINTS && settings->keypoints.count)
            return tn_bad_argument("both --keypoints and --fields say where the keypoints are");
    }
    return TENON_OK;
}

tenon_status tn_head_check_settings(const tn_settings *settings) {
    static const char with_extras[] = "yolov5, yolov8 or yolov10";
    const tn_head *head = settings->head;
    if (!head)
        return tn_bad_argument("a detector needs --head %s", tn_head_names().text);
    if (head->needs_columns && !settings->columns.count)
        return tn_bad_argument("the head '%s' needs the order of its columns, such as "
                               "--columns batch,class,score,x1,y1,x2,y2",
                               head->name);
    TN_TRY(check_applies(head, settings->columns.count, head->needs_columns, "columns", "rows"));
    TN_TRY(
        check_applies(head, settings->anchors.count, head->takes_anchors, "anchors", "yolov5-raw"));
    TN_TRY(check_applies(head, settings->keypoints.count, head->takes_extras, "keypoints",
                         with_extras));
    TN_TRY(check_applies(head, settings->rotated, head->takes_extras, "rotated", with_extras));
    return check_fields(head, settings);
}

const tn_model_output *tn_output_named(const tn_model_output *outputs, size_t count,
                                       const char *name) {
    for (size_t i = 0; i < count; i++)
        if (tn_equal(outputs[i].name, name))
            return &outputs[i];
    return NULL;
}

static tn_phrase describe_outputs(const tn_decoding *decoding) {
    tn_phrase given = {""};
    for (size_t i = 0; i < decoding->output_count; i++)
        tn_phrase_append(&given, "%s'%s' %s", i ? ", " : "", decoding->outputs[i].name,
                         tn_shape_text(&decoding->outputs[i].tensor->shape).text);
    return given;
}

tenon_status tn_head_mismatch(const tn_decoding *decoding, const char *wanted) {
    const tn_settings *settings = decoding->settings;
    return tn_invalid("the head '%s' reads %s, but%s the model gives %s; check --preset or --head",
                      settings->head->name, wanted,
                      settings->fields.count ? ", apart from --fields," : "",
                      decoding->output_count ? describe_outputs(decoding).text : "nothing");
}

static tenon_status find_fields(tn_decoding *decoding) {
    const tn_fields *fields = &decoding->settings->fields;
    for (size_t i = 0; i < fields->count; i++) {
        tn_field field = tn_fields_at(fields, i);
        const tn_model_output *output =
            tn_output_named(decoding->outputs, decoding->output_count, field.output);
        if (!output)
            return tn_invalid("--fields names the output '%s', but the model gives %s",
                              field.output, describe_outputs(decoding).text);
        if (field.role < TN_STANDARD_FIELDS)
            decoding->standard[field.role] = output;
    }
    return TENON_OK;
}

tenon_status tn_head_decode(const tn_settings *settings, const tn_model_output *outputs,
                            size_t output_count, tn_extent input, tn_decoding *decoding) {
    *decoding = (tn_decoding){
        settings, outputs, output_count, input, settings->box_coding, settings->box_units};
    TN_TRY(find_fields(decoding));
    TN_SCOPED tn_model_output *rest = tn_new_raw(tn_model_output, output_count);
    TN_TRY_ALLOC(rest);
    decoding->outputs = rest;
    decoding->output_count = 0;
    for (size_t i = 0; i < output_count; i++)
        if (!tn_fields_name_output(&settings->fields, outputs[i].name))
            rest[decoding->output_count++] = outputs[i];
    tenon_status status = settings->head->decode(decoding);

    // Nothing may point into `rest` afterwards.
    for (int role = 0; role < TN_STANDARD_FIELDS; role++)
        if (decoding->standard[role])
            decoding->standard[role] =
                tn_output_named(outputs, output_count, decoding->standard[role]->name);
    decoding->outputs = outputs;
    decoding->output_count = output_count;
    return status;
}

int tn_head_row_axis(const tn_decoding *decoding, const tn_shape *shape) {
    int axis = decoding->batched && shape->rank > 1 && shape->dims[0] == 1 &&
               shape->dims[1] == decoding->rows;
    return shape->rank > 0 && shape->dims[axis] == decoding->rows ? axis : -1;
}

tenon_status tn_head_row_shape(const tn_decoding *decoding, const tn_model_output *output,
                               tn_shape *shape) {
    const tn_shape *whole = &output->tensor->shape;
    int axis = tn_head_row_axis(decoding, whole);
    if (axis < 0)
        return tn_invalid("output '%s' is %s, which is not a row for each of the model's %lld "
                          "boxes; check --fields",
                          output->name, tn_shape_text(whole).text, (long long)decoding->rows);
    *shape = (tn_shape){whole->rank - axis - 1};
    tn_copy(shape->dims, whole->dims + axis + 1, shape->rank * sizeof *shape->dims);
    return TENON_OK;
}
