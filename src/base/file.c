#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"

static tenon_status system_failure(const char *action) {
    return tn_fail(TENON_ERROR_IO, "cannot %s: %m", action);
}

// ---- Reading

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

// ---- Writing

static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

// Unlike realpath, it also follows a link to a file that is yet to be made.
tenon_status tn_follow_links(const char *path, char target[PATH_MAX]) {
    enum { MOST_LINKS = 40 };
    struct stat facts;
    // The system may forbid a link, such as another user's in /tmp.
    if (!*path || (stat(path, &facts) != 0 && errno != ENOENT))
        return *path ? system_failure("create it") : tn_bad_argument("the file has no name");
    char next[PATH_MAX];
    snprintf(target, PATH_MAX, "%s", path);
    ssize_t length;
    for (int links = 0; (length = readlink(target, next, sizeof next - 1)) > 0; links++) {
        next[length] = '\0';
        int kept = next[0] == '/' ? 0 : folder_length(target);
        if (links == MOST_LINKS || kept + length >= PATH_MAX) {
            errno = links == MOST_LINKS ? ELOOP : ENAMETOOLONG;
            return system_failure("create it");
        }
        memcpy(target + kept, next, length + 1);
    }
    return TENON_OK;
}

static int open_folder_of(const char *path, int flags, mode_t mode) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", folder_length(path), path);
    return open(folder, flags | O_CLOEXEC, mode);
}

void tn_sync_folder_of(const char *path) {
    int descriptor = open_folder_of(path, O_RDONLY, 0);
    if (descriptor < 0)
        return;
    fsync(descriptor);
    close(descriptor);
}

static tn_phrase path_of_descriptor(int descriptor) {
    tn_phrase path = {""};
    tn_phrase_append(&path, "/proc/self/fd/%d", descriptor);
    return path;
}

// A file with no name leaves nothing behind, however the process ends. Not every file system has
// them, and only /proc can give one a name.
static int create_unnamed(const char *path, mode_t mode) {
    int descriptor = open_folder_of(path, O_WRONLY | O_TMPFILE, mode);
    if (descriptor < 0 || access(path_of_descriptor(descriptor).text, F_OK) == 0)
        return descriptor;
    close(descriptor);
    return -1;
}

enum { TEMPORARY_NAME_ROOM = 48 };

static const char *choose_temporary_path(tn_new_file *file) {
    static atomic_uint serial;
    snprintf(file->temporary_path, strlen(file->path) + TEMPORARY_NAME_ROOM, "%.*s.tenon-%d-%u.tmp",
             folder_length(file->path), file->path, (int)getpid(), serial++);
    return file->temporary_path;
}

static int create_named(tn_new_file *file, mode_t mode) {
    int descriptor;
    do
        descriptor =
            open(choose_temporary_path(file), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    while (descriptor < 0 && errno == EEXIST);
    file->named = descriptor >= 0;
    return descriptor;
}

static tenon_status give_temporary_name(tn_new_file *file) {
    tn_phrase source = path_of_descriptor(fileno(file->stream));
    do
        file->named = linkat(AT_FDCWD, source.text, AT_FDCWD, choose_temporary_path(file),
                             AT_SYMLINK_FOLLOW) == 0;
    while (!file->named && errno == EEXIST);
    return file->named ? TENON_OK : system_failure("create it");
}

// Only root may give a file away, and others only to a group of their own. The rights of a group
// that cannot be kept are not passed to another.
static void inherit_rights(int descriptor, const struct stat *old) {
    bool same_group = fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
                      fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    mode_t mode = old->st_mode & 0777;
    fchmod(descriptor, same_group ? mode : (mode & ~S_IRWXG) | (mode & mode << 3 & S_IRWXG));
}

static tenon_status open_temporary(tn_new_file *file, const char *path, const struct stat *old) {
    char target[PATH_MAX];
    TN_TRY(tn_follow_links(path, target));
    size_t room = strlen(target) + TEMPORARY_NAME_ROOM;
    TN_TRY_ALLOC(file->path = tn_new(char, 2 * room));
    file->temporary_path = file->path + room;
    memcpy(file->path, target, strlen(target) + 1);
    mode_t mode = old ? 0600 : 0666;
    int descriptor = create_unnamed(target, mode);
    if (descriptor < 0 && (descriptor = create_named(file, mode)) < 0)
        return system_failure("create it");
    if (old)
        inherit_rights(descriptor, old);
    if ((file->stream = fdopen(descriptor, "wb")))
        return TENON_OK;
    tenon_status status = system_failure("create it");
    close(descriptor);
    return status;
}

static tenon_status forget(tn_new_file *file, tenon_status status) {
    if (file->named && status != TENON_OK)
        unlink(file->temporary_path);
    tn_free(file->path);
    *file = (tn_new_file){0};
    return status;
}

// A pipe or a device is not. Nor is a file that only a descriptor holds, such as /dev/fd/3 for a
// temporary file: its link reads "<old name> (deleted)".
static bool is_replaceable(const char *path, const struct stat *old) {
    char resolved[PATH_MAX];
    return S_ISREG(old->st_mode) && (old->st_nlink || realpath(path, resolved));
}

tenon_status tn_new_file_begin(tn_new_file *file, const char *path) {
    *file = (tn_new_file){0};
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !is_replaceable(path, &old))
        return (file->stream = fopen(path, "wbe")) ? TENON_OK : system_failure("create it");
    tenon_status status = open_temporary(file, path, exists ? &old : NULL);
    return status == TENON_OK ? status : forget(file, status);
}

tenon_status tn_new_file_write(tn_new_file *file, const void *data, size_t size) {
    bool written = size == 0 || fwrite(data, 1, size, file->stream) == size;
    return written ? TENON_OK : system_failure("write it");
}

tenon_status tn_new_file_complete(tn_new_file *file) {
    if (file->complete)
        return TENON_OK;
    if (fflush(file->stream) != 0)
        return system_failure("write it");
    if (ferror(file->stream))
        return tn_fail(TENON_ERROR_IO, "a part of it could not be written");
    if (file->path && fsync(fileno(file->stream)) != 0)
        return system_failure("write it");
    if (file->path && !file->named)
        TN_TRY(give_temporary_name(file));
    file->complete = true;
    return TENON_OK;
}

tenon_status tn_new_file_end(tn_new_file *file, tenon_status status) {
    if (!file->stream)
        return status;
    if (status == TENON_OK)
        status = tn_new_file_complete(file);
    if (fclose(file->stream) != 0 && status == TENON_OK)
        status = system_failure("write it");
    if (file->path && status == TENON_OK && rename(file->temporary_path, file->path) != 0)
        status = system_failure("replace it");
    return forget(file, status);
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

bool tn_is_folder(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}
