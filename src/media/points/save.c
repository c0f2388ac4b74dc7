// Clouds as PLY, and their points' classes as PLY or as SemanticKITTI's .label.
#include "base/file.h"
#include "media/formats.h"
#include "media/points/colours.h"

// ---- PLY

static bool is_colour(const tn_coloured_points *points, size_t column) {
    return points->red >= 0 && column >= (size_t)points->red && column < (size_t)points->red + 3;
}

static void write_word(FILE *stream, const char *text) {
    for (; *text; text++)
        fputc((unsigned char)*text <= ' ' ? '_' : *text, stream);
}

// A field of the cloud's that has the name of one that is added, such as its true labels, is kept
// under another.
static void declare_column(FILE *stream, const tenon_cloud *cloud, const tn_coloured_points *points,
                           size_t column) {
    const char *own = tenon_cloud_field(cloud, column);
    bool of_colour = tn_equal(own, "red") || tn_equal(own, "green") || tn_equal(own, "blue");
    fputs("property float ", stream);
    write_word(stream, own);
    if ((points->labels && tn_equal(own, "label")) || (tn_has_colours(points) && of_colour)) {
        tn_phrase name = {""};
        int version = 0;
        do {
            name = (tn_phrase){""};
            tn_phrase_append(&name, "%s_%d", own, ++version);
        } while (tenon_cloud_find_field(cloud, name.text) >= 0);
        fputs(name.text + strlen(own), stream);
    }
    fputc('\n', stream);
}

// A failure to write stays in the stream, and shows when the file is ended.
static void write_ply_header(FILE *stream, const tenon_cloud *cloud, const tenon_result *result,
                             const tn_coloured_points *points) {
    fputs("ply\nformat binary_little_endian 1.0\n", stream);
    for (int64_t i = 0; points->labels && tenon_result_label(result, i); i++) {
        fprintf(stream, "comment label %lld ", (long long)i);
        write_word(stream, tenon_result_label(result, i));
        fputc('\n', stream);
    }
    fprintf(stream, "element vertex %zu\n", points->count);
    for (size_t column = 0; column < points->columns; column++)
        if (!is_colour(points, column))
            declare_column(stream, cloud, points, column);
    if (tn_has_colours(points))
        fputs("property uchar red\nproperty uchar green\nproperty uchar blue\n", stream);
    fputs(points->labels ? "property int label\nend_header\n" : "end_header\n", stream);
}

static tenon_status write_ply(tn_new_file *file, const tenon_cloud *cloud,
                              const tenon_result *result, const tn_coloured_points *points) {
    write_ply_header(file->stream, cloud, result, points);
    TN_SCOPED uint8_t *row = tn_new_raw(uint8_t, sizeof(float) * (points->columns + 2));
    TN_TRY_ALLOC(row);
    for (size_t i = 0; i < points->count; i++) {
        uint8_t *end = row;
        for (size_t column = 0; column < points->columns; column++)
            if (!is_colour(points, column))
                end = mempcpy(end, &points->rows[i * points->columns + column], sizeof(float));
        if (tn_has_colours(points)) {
            tn_point_colour(points, i, end);
            end += 3;
        }
        if (points->labels)
            end = mempcpy(end, &points->labels[i], sizeof(int32_t));
        TN_TRY(tn_new_file_write(file, row, (size_t)(end - row)));
    }
    return TENON_OK;
}

// ---- SemanticKITTI

// The id that the data set's files have for a class of its benchmarks, or -1.
static int raw_id_of(const char *label) {
    static const struct {
        const char *name;
        int id;
    } classes[] = {
        {"unlabeled", 0},       {"car", 10},
        {"bicycle", 11},        {"motorcycle", 15},
        {"truck", 18},          {"other-vehicle", 20},
        {"person", 30},         {"bicyclist", 31},
        {"motorcyclist", 32},   {"road", 40},
        {"parking", 44},        {"sidewalk", 48},
        {"other-ground", 49},   {"building", 50},
        {"fence", 51},          {"vegetation", 70},
        {"trunk", 71},          {"terrain", 72},
        {"pole", 80},           {"traffic-sign", 81},
        {"moving-car", 252},    {"moving-bicyclist", 253},
        {"moving-person", 254}, {"moving-motorcyclist", 255},
        {"moving-truck", 258},  {"moving-other-vehicle", 259},
    };
    for (size_t i = 0; i < TN_COUNT_OF(classes); i++)
        if (tn_equal(label, classes[i].name))
            return classes[i].id;
    return -1;
}

// Gives how many classes there are if each is one of SemanticKITTI's, and else 0.
static int find_raw_ids(const tenon_result *result, int *ids, int room) {
    int count = 0;
    for (const char *label; (label = tenon_result_label(result, count)); count++)
        if (count == room || (ids[count] = raw_id_of(label)) < 0)
            return 0;
    return count;
}

// The high half of each value is an instance's number, which is left 0.
static tenon_status write_labels(tn_new_file *file, const tenon_result *result,
                                 const tn_coloured_points *points) {
    int ids[64], known = find_raw_ids(result, ids, TN_COUNT_OF(ids));
    for (size_t i = 0; i < points->count; i++) {
        int32_t label = points->labels[i];
        if (label >= (known ? known : UINT16_MAX))
            return tn_unsupported("class %d has no id in a .label file; write a .ply file", label);
        uint32_t id = label < 0 ? 0 : (uint32_t)(known ? ids[label] : label + 1);
        TN_TRY(tn_new_file_write(file, &id, sizeof id));
    }
    return TENON_OK;
}

static tenon_status save(const tenon_cloud *cloud, const tenon_result *result, const char *path) {
    bool ply = tn_ends_with(path, ".ply");
    if (!ply && !tn_ends_with(path, ".label"))
        return tn_bad_argument("the name must end in .ply or .label");
    if (result ? tenon_result_task(result) != TENON_TASK_SEGMENT3D : !ply)
        return tn_bad_argument("the classes of points come from a result of the task segment3d");
    tn_coloured_points points;
    TN_TRY(tn_coloured_points_read(cloud, result, &points));
    tn_new_file file;
    TN_TRY(tn_new_file_begin(&file, path));
    return tn_new_file_end(&file, ply ? write_ply(&file, cloud, result, &points)
                                      : write_labels(&file, result, &points));
}

tenon_status tenon_cloud_save(const tenon_cloud *cloud, const tenon_result *result,
                              const char *path) {
    return tn_within(save(cloud, result, path), "%s", path);
}
