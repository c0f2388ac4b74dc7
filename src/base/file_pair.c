// Two files cannot be renamed at once, and the old main file must never meet the new data. So the
// new data gets a second name, and a stand-in that reads it by that name holds the main file's
// place while the data file changes.
#include "base/file_pair.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

typedef struct replacement {
    const tn_file_pair *pair;
    const char *path;
    char data_path[PATH_MAX + 8], second_path[PATH_MAX + 32];
    bool has_second_path;
    tn_new_file main, data, stand_in;
} replacement;

static const char *name_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool exists(const char *path) {
    struct stat facts;
    return lstat(path, &facts) == 0;
}

static tenon_status about_data(const replacement *r, tenon_status status) {
    return tn_within(status, "data file '%s'", name_of(r->data_path));
}

static tenon_status write_data(replacement *r) {
    TN_TRY(tn_new_file_begin(&r->data, r->data_path));
    TN_TRY(r->pair->write_data(r->pair->context, &r->data));
    return tn_new_file_complete(&r->data);
}

// A file system without hard links has to do without the stand-in.
static tenon_status add_second_name(replacement *r) {
    unsigned serial = 0;
    do {
        snprintf(r->second_path, sizeof r->second_path, "%s.%u", r->data_path, ++serial);
        r->has_second_path = link(r->data.temporary_path, r->second_path) == 0;
    } while (!r->has_second_path && errno == EEXIST);
    if (!r->has_second_path && (errno == ENOSPC || errno == EDQUOT || errno == EIO))
        return tn_fail(TENON_ERROR_IO, "cannot create it: %m");
    return TENON_OK;
}

// Does all that a full disk can stop, and leaves the old files as they are.
static tenon_status prepare(replacement *r) {
    TN_TRY(tn_new_file_begin(&r->main, r->path));
    if (!r->main.path)
        return tn_bad_argument("a model with external data must be saved to a plain file");
    snprintf(r->data_path, sizeof r->data_path, "%s.data", r->path);
    if (!exists(r->data_path))
        snprintf(r->data_path, sizeof r->data_path, "%s.data", r->main.path);
    TN_TRY(r->pair->write_main(r->pair->context, name_of(r->data_path), &r->main));
    TN_TRY(about_data(r, write_data(r)));
    TN_TRY(tn_new_file_complete(&r->main));
    if (r->data.path && exists(r->main.path) && exists(r->data.path))
        TN_TRY(about_data(r, add_second_name(r)));
    if (!r->has_second_path)
        return TENON_OK;
    TN_TRY(tn_new_file_begin(&r->stand_in, r->path));
    TN_TRY(r->pair->write_main(r->pair->context, name_of(r->second_path), &r->stand_in));
    TN_TRY(tn_new_file_complete(&r->stand_in));
    tn_sync_folder_of(r->second_path);
    return TENON_OK;
}

// The folder is synced, so that a loss of power cannot change the order of the steps.
static tenon_status put_in_place(tn_new_file *file, tenon_status status) {
    char path[PATH_MAX] = "";
    tn_text_append(path, sizeof path, "%s", file->path ? file->path : "");
    status = tn_new_file_end(file, status);
    if (status == TENON_OK && *path)
        tn_sync_folder_of(path);
    return status;
}

tenon_status tn_file_pair_replace(const char *path, const tn_file_pair *pair) {
    replacement r = {pair, path};
    tenon_status status = put_in_place(&r.stand_in, prepare(&r));
    bool standing_in = r.has_second_path && status == TENON_OK;
    status = put_in_place(&r.main, put_in_place(&r.data, status));
    if (standing_in && status != TENON_OK)
        tenon_error_advise("it has the new model all the same, with its data in '%s'",
                           name_of(r.second_path));
    else if (r.has_second_path)
        unlink(r.second_path);
    return status;
}
