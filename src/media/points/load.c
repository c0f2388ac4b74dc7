// Choosing a point file's format: by content, and else by name.
#include <tenon/media.h>

#include "base/file.h"
#include "base/options.h"
#include "media/formats.h"
#include "media/points/readers.h"

typedef enum point_format { UNKNOWN, PLY, PCD, NPY, NUSCENES, KITTI } point_format;

static const char *const extensions[] = {
    [PLY] = ".ply", [PCD] = ".pcd", [NPY] = ".npy", [NUSCENES] = ".pcd.bin", [KITTI] = ".bin"};

static point_format format_of_path(const char *path) {
    for (point_format format = PLY; format <= KITTI; format++)
        if (tn_ends_with(path, extensions[format]))
            return format;
    return UNKNOWN;
}

bool tenon_cloud_has_extension(const char *path) {
    return format_of_path(path) != UNKNOWN;
}

size_t tn_scan_stem_length(const char *path) {
    point_format format = format_of_path(path);
    return strlen(path) - (format ? strlen(extensions[format]) : 0);
}

// Floats with no header may start with any bytes, so each test here is too long for chance.
static point_format format_of_content(const uint8_t *bytes, size_t size) {
    enum { LOOKED_AT = 4096 };
    if (size >= 6 && memcmp(bytes, "\x93NUMPY", 6) == 0)
        return NPY;
    if (size >= 6 && memcmp(bytes, "# .PCD", 6) == 0)
        return PCD;
    tn_text_lines lines = tn_text_lines_of(bytes, size < LOOKED_AT ? size : LOOKED_AT);
    tn_word first = tn_lines_next(&lines) ? tn_lines_word(&lines) : (tn_word){0};
    if (tn_word_is(first, "VERSION") || tn_word_is(first, "FIELDS"))
        return PCD;
    if (!tn_word_is(first, "ply") || !tn_lines_next(&lines))
        return UNKNOWN;
    tn_word second = tn_lines_word(&lines);
    return tn_word_is(second, "format") || tn_word_is(second, "comment") ? PLY : UNKNOWN;
}

static tenon_status check_names(const tn_column_names *names) {
    tenon_tensor *none;
    tenon_cloud *cloud;
    if (names->count < 3)
        return tn_bad_argument("name each column, x, y and z among them, with commas between");
    TN_TRY(tenon_tensor_create(TENON_FLOAT32, 2, (int64_t[]){0, (int64_t)names->count}, &none));
    tenon_status status = tenon_cloud_create(none, names->items, &cloud);
    tenon_cloud_free(cloud);
    tenon_tensor_free(none);
    return status;
}

tenon_status tn_column_names_parse(tn_arena *arena, const char *text, tn_column_names *names) {
    *names = (tn_column_names){0};
    if (!text)
        return TENON_OK;
    for (const char *at = text; *(at += strspn(at, ", ")); at += strcspn(at, ", ")) {
        const char *name = tn_arena_copy(arena, at, strcspn(at, ", "));
        TN_TRY_ALLOC(name);
        TN_TRY(tn_array_push(arena, names, name));
    }
    return tn_within(check_names(names), "the fields '%s'", text);
}

static tenon_status read_with_header(const uint8_t *bytes, size_t size, point_format format,
                                     tenon_cloud **cloud) {
    TN_TRY(tn_check_not_utf16(bytes, size));
    tn_table table = {0};
    tenon_status status = (format == PLY ? tn_ply_read : tn_pcd_read)(bytes, size, &table);
    if (status == TENON_OK)
        status = tn_table_to_cloud(&table, cloud);
    tn_table_free(&table);
    return status;
}

static tenon_status read_format(const uint8_t *bytes, size_t size, const char *path,
                                const tn_column_names *names, tenon_cloud **cloud) {
    point_format format = format_of_content(bytes, size);
    if (!format)
        format = format_of_path(path);
    if (!size && format != KITTI && format != NUSCENES && (format || !names->count))
        return tn_bad_file("the file is empty");
    if (format == PLY || format == PCD)
        return read_with_header(bytes, size, format, cloud);
    if (format == NPY)
        return tn_npy_read_points(bytes, size, names, cloud);
    if (tenon_image_has_extension(path))
        return tn_bad_file("this is an image, not a point cloud");
    if (names->count)
        return tn_raw_read(bytes, size, names, cloud);
    if (format)
        return tn_bin_read(bytes, size, format == NUSCENES, cloud);
    return tn_bad_file("this is not a PLY, PCD or .npy file, nor named .bin; if it is float32 with "
                       "no header, " TN_NAME_THE_COLUMNS);
}

static tenon_status decode(const uint8_t *bytes, size_t size, const char *path,
                           const tenon_cloud_load_options *given, tenon_cloud **cloud) {
    tenon_cloud_load_options options = {0};
    TN_TRY(tn_options_read(&options, sizeof options, given));
    tn_arena arena = {0};
    tn_column_names names;
    tenon_status status = tn_column_names_parse(&arena, options.fields, &names);
    if (status == TENON_OK)
        status = read_format(bytes, size, path, &names, cloud);
    tn_arena_free(&arena);
    return status;
}

void tenon_cloud_load_options_init(tenon_cloud_load_options *options, size_t size) {
    tn_options_init(options, size, &(tenon_cloud_load_options){0}, sizeof *options);
}

tenon_status tenon_cloud_decode(const void *bytes, size_t size,
                                const tenon_cloud_load_options *options, tenon_cloud **cloud) {
    *cloud = NULL;
    return decode(bytes, size, "", options, cloud);
}

tenon_status tenon_cloud_load(const char *path, const tenon_cloud_load_options *options,
                              tenon_cloud **cloud) {
    *cloud = NULL;
    tn_blob *file;
    tenon_status status = tn_blob_open(path, &file);
    if (status == TENON_OK)
        status = decode(file->data, file->size, path, options, cloud);
    tn_blob_release(file);
    return tn_within(status, "%s", path);
}
