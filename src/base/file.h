// Reading files by mapping them, and replacing them so that a failure loses nothing.
// Messages name the cause and leave the path to the caller.
#ifndef TN_BASE_FILE_H
#define TN_BASE_FILE_H

#include <limits.h>
#include <stdio.h>

#include "base/memory.h"

// Read-only bytes with a reference count, which tensors share.
typedef struct tn_blob {
    const uint8_t *data;
    size_t size;
    _Atomic size_t references;
    bool mapped;
} tn_blob;

// Maps a file. A pipe is read to its end instead.
tenon_status tn_blob_open(const char *path, tn_blob **blob);
tenon_status tn_blob_copy(const void *data, size_t size, tn_blob **blob);
// Says that a part of a blob, which may be NULL, is not needed for now. If it is mapped, the
// process gives those pages back, and would read them from the file again.
void tn_blob_page_out(const tn_blob *blob, const void *data, size_t size);

tn_blob *tn_blob_retain(tn_blob *blob);
void tn_blob_release(tn_blob *blob);

// A file that takes its name only when it is whole and on the disk. It takes the permissions of the
// file that it replaces, and a symbolic link is written through.
typedef struct tn_new_file {
    FILE *stream;
    char *path; // With links followed. NULL for a pipe or a device, which is written as it is.
    char *temporary_path;
    bool named, complete; // Until it is named, it is in no folder.
} tn_new_file;

tenon_status tn_new_file_begin(tn_new_file *file, const char *path);
tenon_status tn_new_file_write(tn_new_file *file, const void *data, size_t size);

// Does all that takes room on the disk, so that only the renaming is left to the end. Optional.
tenon_status tn_new_file_complete(tn_new_file *file);

// Given TENON_OK, it moves the file into place and reports how that went. Given a failure, it
// discards the file and returns that failure. A file that was not begun, or has ended, is left be.
tenon_status tn_new_file_end(tn_new_file *file, tenon_status status);

// All of the above, for contents that are already in memory.
tenon_status tn_file_replace(const char *path, const void *data, size_t size);

// The file that writing to `path` makes or replaces.
tenon_status tn_follow_links(const char *path, char target[PATH_MAX]);

// Puts the names in a file's folder on the disk, where the file system can.
void tn_sync_folder_of(const char *path);

bool tn_is_folder(const char *path);

// Makes a folder and those above it. Its message does name the one that failed.
tenon_status tn_make_folder(const char *path);

#endif
