#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"

static tenon_status system_failure(const char *action) {
    return tn_fail(TENON_ERROR_IO, "cannot %s: %m", action);
}

tenon_status tn_blob_copy(const void *data, size_t size, tn_blob **blob) {
    enum { DATA_OFFSET = 64 }; // Keeps the data as aligned as the allocation.
    TN_TRY_ALLOC(*blob = tenon_memory_allocate(tn_size_add(size, DATA_OFFSET)));
    uint8_t *copy = (uint8_t *)*blob + DATA_OFFSET;
    tn_copy(copy, data, size);
    **blob = (tn_blob){.data = copy, .size = size, .references = 1};
    return TENON_OK;
}

typedef TN_ARRAY(uint8_t) byte_array;

static tenon_status read_to_end(int descriptor, byte_array *bytes) {
    enum { CHUNK = 64 << 10 };
    for (;;) {
        TN_TRY(tn_check_limit(TENON_LIMIT_FILE_BYTES, bytes->count, "bytes of input"));
        TN_TRY(tn_array_reserve(NULL, bytes, bytes->count + CHUNK));
        ssize_t got = read(descriptor, bytes->items + bytes->count, CHUNK);
        if (got == 0)
            return TENON_OK;
        if (got < 0 && errno != EINTR)
            return system_failure("read it");
        bytes->count += tn_max(got, 0);
    }
}

static tenon_status read_stream(int descriptor, tn_blob **blob) {
    byte_array bytes = {0};
    tenon_status status = read_to_end(descriptor, &bytes);
    if (status == TENON_OK)
        status = tn_blob_copy(bytes.items, bytes.count, blob);
    tn_free(bytes.items);
    return status;
}

static tenon_status map_descriptor(int descriptor, tn_blob **blob) {
    struct stat facts;
    if (fstat(descriptor, &facts) != 0)
        return system_failure("read it");
    if (S_ISDIR(facts.st_mode))
        return tn_fail(TENON_ERROR_IO, "this is a folder, not a file");
    if (S_ISCHR(facts.st_mode))
        return tn_fail(TENON_ERROR_IO, "this is a device, not a file");
    if (!S_ISREG(facts.st_mode) || facts.st_size == 0)
        return read_stream(descriptor, blob);
    size_t size = (size_t)facts.st_size;
    TN_TRY(tn_check_limit(TENON_LIMIT_FILE_BYTES, size, "bytes in one file"));
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data == MAP_FAILED)
        return system_failure("map it into memory");
    if (!(*blob = tn_new(tn_blob, 1))) {
        munmap(data, size);
        return TENON_ERROR_MEMORY;
    }
    **blob = (tn_blob){.data = data, .size = size, .references = 1, .mapped = true};
    return TENON_OK;
}

tenon_status tn_blob_open(const char *path, tn_blob **blob) {
    *blob = NULL;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return system_failure("open it");
    tenon_status status = map_descriptor(descriptor, blob);
    close(descriptor);
    return status;
}

void tn_blob_page_out(const tn_blob *blob, const void *data, size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), into_page = (uintptr_t)data % page;
    if (blob && blob->mapped)
        madvise((char *)data - into_page, size + into_page, MADV_DONTNEED);
}

tn_blob *tn_blob_retain(tn_blob *blob) {
    blob->references++;
    return blob;
}

void tn_blob_release(tn_blob *blob) {
    if (!blob || --blob->references > 0)
        return;
    if (blob->mapped)
        munmap((void *)blob->data, blob->size);
    tn_free(blob);
}

// Creates the temporary file beside the target, with the permissions of the file that it replaces.
static tenon_status open_temporary(tn_new_file *file, const char *path, const struct stat *old) {
    static atomic_uint serial;
    char resolved[PATH_MAX];
    if (old && realpath(path, resolved))
        path = resolved; // Replace what a link points to, and keep the link.
    size_t room = strlen(path) + 48;
    TN_TRY_ALLOC(file->path = tn_new(char, 2 * room));
    file->temporary_path = file->path + room;
    memcpy(file->path, path, strlen(path) + 1);
    const char *slash = strrchr(path, '/');
    do {
        snprintf(file->temporary_path, room, "%.*s.tenon-%d-%u.tmp",
                 slash ? (int)(slash + 1 - path) : 0, path, (int)getpid(), serial++);
        file->stream = fopen(file->temporary_path, "wbxe");
    } while (!file->stream && errno == EEXIST);
    if (file->stream && old)
        fchmod(fileno(file->stream), old->st_mode & 0777);
    return TENON_OK;
}

tenon_status tn_new_file_begin(tn_new_file *file, const char *path) {
    *file = (tn_new_file){0};
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        file->stream = fopen(path, "wbe"); // A pipe or a device is written to, never replaced.
    else
        TN_TRY(open_temporary(file, path, exists ? &old : NULL));
    if (file->stream)
        return TENON_OK;
    tenon_status status = system_failure("create it");
    tn_free(file->path);
    *file = (tn_new_file){0};
    return status;
}

tenon_status tn_new_file_write(tn_new_file *file, const void *data, size_t size) {
    bool written = size == 0 || fwrite(data, 1, size, file->stream) == size;
    return written ? TENON_OK : system_failure("write it");
}

tenon_status tn_new_file_end(tn_new_file *file, tenon_status status) {
    if (status == TENON_OK && (fflush(file->stream) != 0 || ferror(file->stream) ||
                               (file->path && fsync(fileno(file->stream)) != 0)))
        status = system_failure("write it");
    if (fclose(file->stream) != 0 && status == TENON_OK)
        status = system_failure("write it");
    if (file->path && status == TENON_OK && rename(file->temporary_path, file->path) != 0)
        status = system_failure("replace it");
    if (file->path && status != TENON_OK)
        unlink(file->temporary_path);
    tn_free(file->path);
    *file = (tn_new_file){0};
    return status;
}

tenon_status tn_file_replace(const char *path, const void *data, size_t size) {
    tn_new_file file;
    TN_TRY(tn_new_file_begin(&file, path));
    return tn_new_file_end(&file, tn_new_file_write(&file, data, size));
}

tenon_status tn_make_folder(const char *path) {
    TN_SCOPED char *prefix = tn_new(char, strlen(path) + 1);
    TN_TRY_ALLOC(prefix);
    for (size_t end = 0; path[end];) {
        end += 1 + strcspn(path + end + 1, "/");
        memcpy(prefix, path, end);
        struct stat facts;
        if (mkdir(prefix, 0777) == 0)
            continue;
        int cause = errno;
        if (stat(prefix, &facts) == 0 && S_ISDIR(facts.st_mode))
            continue;
        errno = cause;
        return tn_fail(TENON_ERROR_IO, "%s: cannot make the folder: %m", prefix);
    }
    return TENON_OK;
}
