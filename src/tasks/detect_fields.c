// A detection's fields beyond its box, score and class. They are made only for what is kept.
#include "tasks/detect.h"
#include "vision/masks.h"
#include "vision/rotated.h"

// What one field is made from.
typedef struct source {
    const tn_decoding *decoding;
    const tn_placement *placement;
    tn_extent image;
    const tn_model_output *output; // With a row for each box; or NULL.
    tn_shape row;                  // Of `output`.
} source;

// Writes one object's part of a field, which has `bytes` bytes and starts as zeros.
typedef tenon_status row_writer(const source *from, const tn_detection *object, void *row,
                                size_t bytes);

static tenon_status add_field(tenon_instances *instances, const char *name, tenon_dtype dtype,
                              tn_shape row, const source *from, row_writer *write) {
    const tn_detections *found = &from->decoding->found;
    tn_shape shape = {row.rank + 1, {(int64_t)found->count}};
    tn_copy(shape.dims + 1, row.dims, row.rank * sizeof *row.dims);
    tenon_tensor *values;
    TN_TRY(tn_instances_add(instances, name, dtype, &shape, &values));
    for (size_t i = 0; i < found->count && values->bytes; i++) {
        size_t bytes = values->bytes / found->count;
        void *part = memset((char *)values->data + i * bytes, 0, bytes);
        TN_TRY(write(from, &found->items[i], part, bytes));
    }
    return TENON_OK;
}

static tenon_status use_output(source *from, const tn_model_output *output) {
    from->output = output;
    return tn_head_row_shape(from->decoding, output, &from->row);
}

static const float *row_of(const source *from, const tn_detection *object) {
    return (const float *)from->output->tensor->data +
           object->row * tn_shape_product(&from->row, 0, from->row.rank);
}

static tenon_status wrong_shape(const source *from, const char *wanted) {
    return tn_invalid("output '%s' is %s, but %s; check --fields", from->output->name,
                      tn_shape_text(&from->output->tensor->shape).text, wanted);
}

static tenon_status write_rotated(const source *from, const tn_detection *object, void *row,
                                  size_t bytes) {
    tn_rotated_box box =
        tn_rotated_to_image(from->placement, tn_rotated_from(object->box, object->angle));
    memcpy(row, &box, bytes);
    return TENON_OK;
}

// ---- Masks

static tenon_status write_combined_mask(const source *from, const tn_detection *object, void *row,
                                        size_t bytes) {
    (void)bytes;
    const tn_decoding *decoding = from->decoding;
    const int64_t *dims = decoding->prototypes->shape.dims;
    tn_score_maps prototypes = {decoding->prototypes->data, dims[1], dims[2], dims[3]};
    TN_SCOPED float *coefficients = tn_new_raw(float, prototypes.count);
    TN_TRY_ALLOC(coefficients);
    for (int64_t i = 0; i < prototypes.count; i++)
        coefficients[i] = tn_table_at(&decoding->coefficients, object->row, i);
    return tn_mask_from_prototypes((tn_mask){row, from->image}, from->placement, decoding->input,
                                   object->box, prototypes, coefficients);
}

static tenon_status write_given_mask(const source *from, const tn_detection *object, void *row,
                                     size_t bytes) {
    (void)bytes;
    const int64_t *sides = from->row.dims + from->row.rank - 2;
    tn_score_maps map = {row_of(from, object), 1, sides[0], sides[1]};
    tn_mask mask = {row, from->image};
    if (map.width == from->decoding->input.width && map.height == from->decoding->input.height)
        return tn_mask_from_input_map(mask, from->placement, map);
    return tn_mask_from_box_map(mask, from->placement, object->box, map);
}

static bool is_one_map(const tn_shape *row) {
    return (row->rank == 2 || (row->rank == 3 && row->dims[0] == 1)) &&
           tn_shape_product(row, 0, row->rank) > 0;
}

static tenon_status add_masks(tenon_instances *instances, source from) {
    const tn_model_output *given = from.decoding->standard[TN_FIELD_MASKS];
    if (!given && !from.decoding->prototypes)
        return TENON_OK;
    from.output = given;
    // With no objects, some exports lose the other lengths too.
    if (given && from.decoding->rows) {
        TN_TRY(use_output(&from, given));
        if (!is_one_map(&from.row))
            return wrong_shape(&from, "masks are [N,H,W] or [N,1,H,W]");
    }
    return add_field(instances, "masks", TENON_BOOL,
                     (tn_shape){2, {from.image.height, from.image.width}}, &from,
                     given ? write_given_mask : write_combined_mask);
}

// ---- Keypoints

// A row for each of one object's keypoints.
static tn_table keypoints_of(const source *from, const tn_detection *object) {
    int64_t count = from->row.dims[0], numbers = from->row.dims[1];
    if (from->output)
        return (tn_table){row_of(from, object), count, numbers, numbers, 1};
    const tn_table *all = &from->decoding->keypoints;
    return (tn_table){all->data + object->row * all->row_step, count, numbers,
                      numbers * all->column_step, all->column_step};
}

static tenon_status write_keypoints(const source *from, const tn_detection *object, void *row,
                                    size_t bytes) {
    (void)bytes;
    tn_table points = keypoints_of(from, object);
    tn_extent unit = tn_head_unit(from->decoding);
    float *point = row;
    for (int64_t i = 0; i < points.rows; i++, point += 3) {
        float x = tn_table_at(&points, i, 0) * (float)unit.width;
        float y = tn_table_at(&points, i, 1) * (float)unit.height;
        tn_box moved = tn_box_to_image(from->placement, (tn_box){x, y, x, y});
        point[0] = moved.x1;
        point[1] = moved.y1;
        point[2] = points.columns == 3 ? tn_table_at(&points, i, 2) : 1;
    }
    return TENON_OK;
}

static tenon_status add_keypoints(tenon_instances *instances, source from) {
    const tn_model_output *given = from.decoding->standard[TN_FIELD_KEYPOINTS];
    tn_keypoint_shape shape = from.decoding->settings->keypoints;
    if (!given && !shape.count)
        return TENON_OK;
    from.row = (tn_shape){2, {shape.count, shape.numbers}};
    if (given)
        TN_TRY(use_output(&from, given));
    bool are_points = from.row.rank == 2 && (from.row.dims[1] == 2 || from.row.dims[1] == 3);
    // As with masks, no objects may mean no lengths.
    if (given && from.decoding->rows && !are_points)
        return wrong_shape(&from, "keypoints are [N,K,3] or [N,K,2]");
    tn_shape row = {2, {from.row.rank ? from.row.dims[0] : 0, 3}};
    return add_field(instances, "keypoints", TENON_FLOAT32, row, &from, write_keypoints);
}

// ---- The model's own

static tenon_status write_own(const source *from, const tn_detection *object, void *row,
                              size_t bytes) {
    memcpy(row, (const char *)from->output->given->data + object->row * bytes, bytes);
    return TENON_OK;
}

static tenon_status add_own(tenon_instances *instances, source from, tn_field field) {
    const tn_decoding *decoding = from.decoding;
    const tn_model_output *output =
        tn_output_named(decoding->outputs, decoding->output_count, field.output);
    TN_TRY(use_output(&from, output));
    return add_field(instances, field.name, output->given->dtype, from.row, &from, write_own);
}

tenon_status tn_detect_add_fields(const tn_decoding *decoding, const tn_placement *placement,
                                  tenon_instances *instances) {
    const tn_settings *settings = decoding->settings;
    source from = {
        decoding, placement, {tenon_instances_width(instances), tenon_instances_height(instances)}};
    if (settings->rotated)
        TN_TRY(add_field(instances, "rotated_boxes", TENON_FLOAT32, (tn_shape){1, {5}}, &from,
                         write_rotated));
    TN_TRY(add_masks(instances, from));
    TN_TRY(add_keypoints(instances, from));
    for (size_t i = 0; i < settings->fields.count; i++) {
        tn_field field = tn_fields_at(&settings->fields, i);
        if (field.role == TN_FIELD_OWN)
            TN_TRY(add_own(instances, from, field));
    }
    return TENON_OK;
}
