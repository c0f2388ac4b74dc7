// A label line is a type, truncation, occlusion, alpha, a 2-D box, a 3-D box, and perhaps a score.
#include <math.h>

#include "base/array.h"
#include "base/file.h"
#include "base/map.h"
#include "media/points/calibration.h"
#include "media/points/lines.h"

typedef struct object {
    int64_t class_index, occlusion;
    float truncation, alpha, box[4], box3d[7], score;
} object;

typedef struct label_reader {
    const tenon_calibration *calibration;
    tn_arena arena;
    TN_ARRAY(object) objects;
    TN_ARRAY(const char *) types;
    tn_map classes; // From a type to its int64_t.
    bool has_scores;
} label_reader;

static tenon_status find_class(label_reader *reader, const char *type, int64_t *class_index) {
    int64_t *known = tn_map_get(&reader->classes, type);
    if (!known) {
        TN_TRY_ALLOC(known = tn_arena_new(&reader->arena, int64_t, 1));
        *known = (int64_t)reader->types.count;
        TN_TRY(tn_array_push(&reader->arena, &reader->types, type));
        TN_TRY(tn_map_set(&reader->arena, &reader->classes, type, known));
    }
    *class_index = *known;
    return TENON_OK;
}

static tenon_status read_type(label_reader *reader, tn_text_lines *lines, int64_t *class_index) {
    tn_word word = tn_lines_word(lines);
    const char *type = tn_arena_copy(&reader->arena, word.start, word.length);
    TN_TRY_ALLOC(type);
    for (size_t i = 0; i < word.length; i += tn_utf8_length(type + i))
        if (!type[i] || type[i] == '\n' || !tn_utf8_length(type + i))
            return tn_bad_line(lines, "the type is not UTF-8 text; save the file as UTF-8");
    return find_class(reader, type, class_index);
}

// "-0.00" was a little below zero. Made so again, it keeps its sign through the change of frame.
static double below_if_negative(double value) {
    return value == 0 && signbit(value) ? -0.001 : value;
}

static void place(const tenon_calibration *calibration, const double *numbers, float *box3d) {
    tn_camera_box box = {numbers[0], numbers[1], numbers[2],
                         .rotation = below_if_negative(numbers[6])};
    for (int i = 0; i < 3; i++)
        box.bottom[i] = below_if_negative(numbers[3 + i]);
    if (box.height >= 0 && box.width >= 0 && box.length >= 0)
        tn_box_to_lidar(calibration, &box, box3d);
    else
        for (int i = 0; i < 7; i++)
            box3d[i] = NAN;
}

static tenon_status read_object(label_reader *reader, tn_text_lines *lines) {
    enum { TRUNCATION, OCCLUSION, ALPHA, BOX, BOX3D = BOX + 4, SCORE = BOX3D + 7, NUMBERS };
    size_t count = tn_lines_words_left(lines) - 1;
    if (count != SCORE && count != NUMBERS)
        return tn_bad_line(lines,
                           "it has %zu values, where KITTI's labels have 15, or 16 with a "
                           "score, and spaces between them",
                           count + 1);
    object found;
    TN_TRY(read_type(reader, lines, &found.class_index));
    double numbers[NUMBERS] = {[SCORE] = NAN};
    for (size_t i = 0; i < count; i++) {
        TN_TRY(tn_lines_real(lines, &numbers[i]));
        if (!isfinite((float)numbers[i]))
            return tn_bad_line(lines, "value %zu is not finite", i + 2);
    }
    if (fabs(numbers[OCCLUSION]) > INT32_MAX || numbers[OCCLUSION] != floor(numbers[OCCLUSION]))
        return tn_bad_line(lines, "its third value, the occlusion, is not a small whole number");
    found.truncation = (float)numbers[TRUNCATION];
    found.occlusion = (int64_t)numbers[OCCLUSION];
    found.alpha = (float)numbers[ALPHA];
    for (int i = 0; i < 4; i++)
        found.box[i] = (float)numbers[BOX + i];
    place(reader->calibration, numbers + BOX3D, found.box3d);
    found.score = (float)numbers[SCORE];
    reader->has_scores |= count == NUMBERS;
    return tn_array_push(&reader->arena, &reader->objects, found);
}

// Makes a field of the member at `offset` in each object. 0 columns is a lone value.
static tenon_status add_field(const label_reader *reader, tenon_instances *instances,
                              const char *name, tenon_dtype dtype, int64_t columns, size_t offset) {
    size_t rank = columns ? 2 : 1, size = tenon_dtype_size(dtype) * tn_max(columns, 1);
    int64_t dims[] = {(int64_t)reader->objects.count, columns};
    TN_TRY(tenon_instances_declare(instances, name, dtype, rank - 1, dims + 1));
    tenon_tensor *values;
    TN_TRY(tenon_tensor_create(dtype, rank, dims, &values));
    for (size_t i = 0; i < reader->objects.count; i++)
        memcpy((char *)tenon_tensor_mutable_data(values) + i * size,
               (const char *)&reader->objects.items[i] + offset, size);
    tenon_status status = tenon_instances_set(instances, name, values);
    tenon_tensor_free(values);
    return status;
}

static tenon_status add_fields(const label_reader *reader, tenon_instances *to) {
    TN_TRY(add_field(reader, to, "boxes3d", TENON_FLOAT32, 7, offsetof(object, box3d)));
    if (reader->has_scores)
        TN_TRY(add_field(reader, to, "scores", TENON_FLOAT32, 0, offsetof(object, score)));
    TN_TRY(add_field(reader, to, "classes", TENON_INT64, 0, offsetof(object, class_index)));
    TN_TRY(add_field(reader, to, "truncation", TENON_FLOAT32, 0, offsetof(object, truncation)));
    TN_TRY(add_field(reader, to, "occlusion", TENON_INT64, 0, offsetof(object, occlusion)));
    TN_TRY(add_field(reader, to, "alpha", TENON_FLOAT32, 0, offsetof(object, alpha)));
    return add_field(reader, to, "boxes", TENON_FLOAT32, 4, offsetof(object, box));
}

static tenon_status read_labels(label_reader *reader, tn_text_lines lines,
                                tenon_instances *instances, tenon_result **result) {
    // The first three are in the order of the preset pointpillars, so that classes compare.
    static const char *const kitti_types[] = {"Pedestrian", "Cyclist", "Car",
                                              "Van",        "Truck",   "Person_sitting",
                                              "Tram",       "Misc",    "DontCare"};
    for (size_t i = 0; i < TN_COUNT_OF(kitti_types); i++)
        TN_TRY(find_class(reader, kitti_types[i], &(int64_t){0}));
    while (tn_lines_next(&lines))
        TN_TRY(read_object(reader, &lines));
    TN_TRY(add_fields(reader, instances));
    return tenon_result_from_boxes3d(instances, reader->types.items, reader->types.count, result);
}

tenon_status tenon_kitti_parse(const char *text, size_t size, const tenon_calibration *calibration,
                               tenon_result **result) {
    *result = NULL;
    TN_TRY(tn_check_not_utf16(text, size));
    tenon_instances *instances;
    TN_TRY(tenon_instances_create(0, 0, &instances));
    label_reader reader = {calibration};
    tenon_status status = read_labels(&reader, tn_text_lines_of(text, size), instances, result);
    tn_arena_free(&reader.arena);
    tenon_instances_free(instances);
    return status;
}

tenon_status tenon_kitti_load(const char *path, const tenon_calibration *calibration,
                              tenon_result **result) {
    *result = NULL;
    tn_blob *file;
    tenon_status status = tn_blob_open(path, &file);
    if (status == TENON_OK)
        status = tenon_kitti_parse((const char *)file->data, file->size, calibration, result);
    tn_blob_release(file);
    return tn_within(status, "%s", path);
}
