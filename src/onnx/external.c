#include "onnx/external.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <tenon/onnx.h>

// The folders that data may lie in, with links resolved and a slash at the end. A model that is a
// link has two, the link's and its target's: in Hugging Face's cache, all files link to one folder.
typedef struct homes {
    char paths[2][PATH_MAX + 1];
    size_t count;
} homes;

static tenon_status add_home(homes *found, const char *folder) {
    char *path = found->paths[found->count];
    if (!realpath(folder, path))
        return tn_fail(TENON_ERROR_IO, "cannot open the folder '%s': %m", folder);
    if (!tn_equal(path, "/"))
        tn_text_append(path, sizeof found->paths[0], "/");
    found->count++;
    return TENON_OK;
}

static tenon_status add_home_of(tn_arena *arena, homes *found, const char *file) {
    const char *slash = strrchr(file, '/');
    const char *folder = slash ? tn_arena_copy(arena, file, slash + 1 - file) : ".";
    TN_TRY_ALLOC(folder);
    return add_home(found, folder);
}

static tenon_status find_homes(tn_data_files *files, homes *found) {
    if (files->folder)
        return add_home(found, files->folder);
    if (!files->model_path)
        return tn_bad_argument("a model from memory has no folder; set the option data_folder");
    TN_TRY(add_home_of(&files->arena, found, files->model_path));
    char target[PATH_MAX];
    return realpath(files->model_path, target) ? add_home_of(&files->arena, found, target)
                                               : TENON_OK;
}

static bool is_within(const homes *allowed, const char *path) {
    for (size_t i = 0; i < allowed->count; i++)
        if (strncmp(path, allowed->paths[i], strlen(allowed->paths[i])) == 0)
            return true;
    return false;
}

static bool stays_below(const char *location) {
    for (const char *step = location; *step; step += strspn(step, "/")) {
        size_t length = strcspn(step, "/");
        if (tn_bytes_equal((tn_bytes){step, length}, ".."))
            return false;
        step += length;
    }
    return *location != '/';
}

static tenon_status resolve(tn_data_files *files, const char *location, char resolved[PATH_MAX]) {
    if (!stays_below(location))
        return tn_fail(TENON_ERROR_FORMAT, "its path must be relative, and have no '..'");
    homes allowed = {0};
    TN_TRY(find_homes(files, &allowed));
    for (size_t i = 0; i < allowed.count; i++) {
        const char *path = tn_arena_format(&files->arena, "%s%s", allowed.paths[i], location);
        TN_TRY_ALLOC(path);
        if (!realpath(path, resolved))
            continue;
        if (files->allow_outside_links || is_within(&allowed, resolved))
            return tn_array_push(&files->arena, &files->paths, path);
        return tn_fail(TENON_ERROR_IO,
                       "it is a link that leaves the model's folder; copy the file there or, if "
                       "you trust the model, allow outside links");
    }
    return tn_fail(TENON_ERROR_IO, "cannot open it: %m; it belongs in %s", allowed.paths[0]);
}

static tenon_status open_file(tn_data_files *files, const char *location, tn_blob **blob) {
    if ((*blob = tn_map_get(&files->by_location, location)))
        return TENON_OK;
    char path[PATH_MAX];
    TN_TRY(resolve(files, location, path));
    struct stat facts;
    if (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode)) // Opening a pipe would wait for ever.
        return tn_fail(TENON_ERROR_IO, "it is not a plain file");
    TN_TRY(tn_array_reserve(&files->arena, &files->blobs, files->blobs.count + 1));
    TN_TRY(tn_blob_open(path, blob));
    files->blobs.items[files->blobs.count++] = *blob;
    files->total_bytes = tn_size_add(files->total_bytes, (*blob)->size);
    TN_TRY(tn_check_limit(TENON_LIMIT_FILE_BYTES, files->total_bytes,
                          "bytes in the model and its data"));
    return tn_map_set(&files->arena, &files->by_location, location, *blob);
}

static tn_bytes entry_value(tn_bytes tensor, const char *key) {
    tn_bytes value = {0};
    TN_EACH_FIELD (entry, tensor, TN_TENSOR_EXTERNAL)
        if (tn_bytes_equal(tn_find_bytes(entry.contents, TN_ENTRY_KEY), key))
            value = tn_find_bytes(entry.contents, TN_ENTRY_VALUE);
    return value;
}

// Leaves `*size` alone if the entry is absent.
static tenon_status read_size(tn_bytes tensor, const char *key, size_t *size) {
    tn_bytes text = entry_value(tensor, key);
    for (size_t i = 0; i < text.size; i++) {
        *size = tn_size_add(i ? tn_size_mul(*size, 10) : 0, (size_t)(text.data[i] - '0'));
        if (text.data[i] < '0' || text.data[i] > '9' || *size == SIZE_MAX)
            return tn_fail(TENON_ERROR_FORMAT, "its %s, '%.*s', is not a number of bytes", key,
                           (int)tn_min((int64_t)text.size, 40), text.data);
    }
    return TENON_OK;
}

static tenon_status find_range(tn_data_files *files, const char *location, tn_bytes tensor,
                               size_t size, tn_blob **blob, tn_bytes *bytes) {
    size_t offset = 0;
    TN_TRY(read_size(tensor, "offset", &offset));
    TN_TRY(read_size(tensor, "length", &size));
    TN_TRY(open_file(files, location, blob));
    size_t available = (*blob)->size;
    if (size == SIZE_MAX)
        size = offset < available ? available - offset : 0;
    if (tn_size_add(offset, size) > available)
        return tn_fail(TENON_ERROR_FORMAT,
                       "%zu bytes at offset %zu lie outside its %zu; it is truncated, or belongs "
                       "to another model",
                       size, offset, available);
    *bytes = (tn_bytes){(const char *)(*blob)->data + offset, size};
    return TENON_OK;
}

tenon_status tn_data_files_find(tn_data_files *files, tn_bytes tensor, size_t usual_size,
                                tn_blob **blob, tn_bytes *bytes) {
    tn_bytes named = entry_value(tensor, "location");
    if (!named.size || memchr(named.data, 0, named.size))
        return tn_fail(TENON_ERROR_FORMAT, "its data is external, but it names no file");
    const char *location = tn_arena_copy(&files->arena, named.data, named.size);
    TN_TRY_ALLOC(location);
    return tn_within(find_range(files, location, tensor, usual_size, blob, bytes),
                     "data file '%.200s'", location);
}

tenon_status tn_data_files_record(const tn_data_files *files, tenon_model *model) {
    for (size_t i = 0; i < files->paths.count; i++)
        TN_TRY(tn_model_add_data_file(model, files->paths.items[i]));
    return TENON_OK;
}

const char *tenon_model_data_file(const tenon_model *model, size_t index) {
    return index < model->data_files.count ? model->data_files.items[index] : NULL;
}

void tn_data_files_close(tn_data_files *files) {
    for (size_t i = 0; i < files->blobs.count; i++)
        tn_blob_release(files->blobs.items[i]);
    tn_arena_free(&files->arena);
}
