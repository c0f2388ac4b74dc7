#include "backends/library.h"

#include <ctype.h>
#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <tenon/system.h>
#include <unistd.h>

#include "base/file.h"
#include "base/lock.h"
#include "base/memory.h"
#include "base/text.h"

// ---- Paths

static tn_path join(const char *folder, const char *name) {
    tn_path path = {""};
    tn_text_append(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

// NULL if it is unset or empty, or if the program is privileged.
static const char *setting(const char *variable) {
    const char *value = secure_getenv(variable);
    return value && *value ? value : NULL;
}

// Takes the next absolute folder from a list with colons between them.
static bool next_folder(const char **list, tn_path *folder) {
    while (*list && **list) {
        const char *start = *list, *end = strchrnul(start, ':');
        *list = *end ? end + 1 : end;
        *folder = (tn_path){""};
        tn_text_append(folder->text, sizeof folder->text, "%.*s", (int)(end - start), start);
        if (*start == '/')
            return true;
    }
    return false;
}

// The entry of `folder` with the highest version after `stem`, among those below `limit`.
static bool highest_entry(const char *folder, const char *stem, const char *limit,
                          tn_phrase *name) {
    *name = (tn_phrase){""};
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    size_t length = strlen(stem);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *found = entry->d_name;
        if (strncmp(found, stem, length) != 0 || (found[length] && found[length] != '.') ||
            found[length + strspn(found + length, ".0123456789t")]) // "python3.14t" has no GIL.
            continue;
        if (strverscmp(found, name->text) > 0 && (!*limit || strverscmp(found, limit) < 0))
            memcpy(name->text, found, strlen(found) + 1);
    }
    closedir(listing);
    return *name->text;
}

// ---- Places. Each sets `path` if it has the library.

static bool in_folder(const tn_library *library, const char *folder, tn_path *path) {
    tn_phrase name;
    if (!highest_entry(folder, library->file, "", &name))
        return false;
    *path = join(folder, name.text);
    return true;
}

static bool in_packages(const tn_library *library, const char *packages, tn_path *path) {
    return in_folder(library, join(packages, library->folder).text, path);
}

static bool in_package_path(const tn_library *library, const char *list, tn_path *path) {
    for (tn_path folder; next_folder(&list, &folder);)
        if (in_packages(library, folder.text, path))
            return true;
    return false;
}

static bool in_pythons(const tn_library *library, const char *lib, tn_path *path) {
    for (tn_phrase name, limit = {""}; highest_entry(lib, "python3", limit.text, &name);
         limit = name) {
        tn_path python = join(lib, name.text);
        if (in_packages(library, join(python.text, "site-packages").text, path) ||
            in_packages(library, join(python.text, "dist-packages").text, path))
            return true;
    }
    return false;
}

static bool in_environment(const tn_library *library, const char *prefix, tn_path *path) {
    if (!prefix)
        return false;
    static const char *const libs[] = {"local/lib", "local/lib64", "lib", "lib64"};
    for (size_t i = 0; i < TN_COUNT_OF(libs); i++)
        if (in_pythons(library, join(prefix, libs[i]).text, path))
            return true;
    return tn_is_folder(join(prefix, "conda-meta").text) &&
           in_folder(library, join(prefix, "lib").text, path);
}

// A virtual environment's python3 is a link out of it, so the link is not followed.
static bool by_python_on_path(const tn_library *library, tn_path *path) {
    const char *list = setting("PATH");
    for (tn_path bin; next_folder(&list, &bin);) {
        tn_path prefix;
        if (access(join(bin.text, "python3").text, X_OK) == 0)
            return realpath(join(bin.text, "..").text, prefix.text) &&
                   in_environment(library, prefix.text, path);
    }
    return false;
}

static bool in_user_site(const tn_library *library, tn_path *path) {
    const char *base = setting("PYTHONUSERBASE"), *home = setting("HOME");
    if (base)
        return in_environment(library, base, path);
    return home && in_environment(library, join(home, ".local").text, path);
}

// The loader wants an exact name, and some packages have only one with a version.
static tenon_status search_loader_path(const tn_library *library, tn_path *path) {
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo sizes;
    if (!program || dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) != 0)
        return TENON_OK;
    TN_SCOPED Dl_serinfo *folders = tn_allocate_zeroed(tn_size_add(sizes.dls_size, sizeof sizes));
    TN_TRY_ALLOC(folders);
    folders->dls_size = sizes.dls_size;
    folders->dls_cnt = sizes.dls_cnt;
    const Dl_serpath *each = folders->dls_serpath;
    if (dlinfo(program, RTLD_DI_SERINFO, folders) == 0)
        for (unsigned i = 0; i < folders->dls_cnt; i++)
            if (in_folder(library, each[i].dls_name, path))
                break;
    return TENON_OK;
}

static pthread_mutex_t package_lock = PTHREAD_MUTEX_INITIALIZER;
static char *package_path; // From malloc: it is the process's, and no leak of the counted memory.

tenon_status tenon_package_path_set(const char *folders) {
    char *copy = folders ? strdup(folders) : NULL;
    if (folders && !copy)
        return tn_fail(TENON_ERROR_MEMORY, "out of memory");
    tn_lock(&package_lock);
    free(package_path);
    package_path = copy;
    tn_unlock(&package_lock);
    return TENON_OK;
}

static bool in_python(const tn_library *library, tn_path *path) {
    tn_lock(&package_lock);
    bool found = in_package_path(library, package_path, path);
    tn_unlock(&package_lock);
    return found || in_package_path(library, setting("TENON_PACKAGE_PATH"), path) ||
           in_environment(library, setting("VIRTUAL_ENV"), path) ||
           in_environment(library, setting("CONDA_PREFIX"), path) ||
           by_python_on_path(library, path) || in_user_site(library, path);
}

static tenon_status follow_variable(const tn_library *library, const char *given, tn_path *path) {
    tn_path whole;
    if (!realpath(given, whole.text))
        return tn_unsupported("%s names %s: %m; correct it or unset it", library->variable, given);
    if (!tn_is_folder(whole.text))
        *path = whole;
    else if (!in_folder(library, whole.text, path))
        return tn_unsupported("%s names %s, which has no %s; correct it or unset it",
                              library->variable, given, library->file);
    return TENON_OK;
}

// ---- Opening

enum { OPEN_FLAGS = RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE };

// Only the loader can read its cache of the system's libraries.
static tenon_status ask_loader(const tn_library *library, tn_path *path, void **handle) {
    *handle = library->soname ? dlopen(library->soname, OPEN_FLAGS) : NULL;
    if (!*handle)
        *handle = dlopen(library->file, OPEN_FLAGS);
    if (!*handle)
        return tn_unsupported("%s is not installed: there is no %s in the Python environment or on "
                              "the loader's path; run `%s`, or set %s to that file",
                              library->title, library->file, library->remedy, library->variable);
    const struct link_map *loaded;
    if (dlinfo(*handle, RTLD_DI_LINKMAP, &loaded) == 0)
        tn_text_append(path->text, sizeof path->text, "%s", loaded->l_name);
    return TENON_OK;
}

tenon_status tn_library_open(const tn_library *library, tn_path *path, void **handle) {
    *handle = NULL;
    *path = (tn_path){""};
    const char *given = setting(library->variable);
    if (given)
        TN_TRY(follow_variable(library, given, path));
    else if (!in_python(library, path))
        TN_TRY(search_loader_path(library, path));
    if (!*path->text)
        return ask_loader(library, path, handle);
    *handle = dlopen(path->text, OPEN_FLAGS);
    if (*handle)
        return TENON_OK;
    return tn_unsupported("%s could not be loaded (%s); reinstall it with `%s`, or set %s to "
                          "another %s",
                          library->title, dlerror(), library->remedy, library->variable,
                          library->file);
}

const char *tn_library_bind(void *handle, const tn_library_call *calls, size_t count, void *table) {
    const char *missing = NULL;
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(handle, calls[i].symbol);
        memcpy((char *)table + calls[i].offset, &function, sizeof function);
        if (!function && !missing)
            missing = calls[i].symbol;
    }
    return missing;
}

tenon_status tn_library_check_version(const tn_library *library, const char *path,
                                      const char *version, const char *oldest) {
    if (isdigit((unsigned char)*version) && strverscmp(version, oldest) >= 0)
        return TENON_OK;
    return tn_unsupported("%s is %s %s, and Tenon needs %s or later; run `%s --upgrade`, or set %s "
                          "to a newer %s",
                          path, library->title, version, oldest, library->remedy, library->variable,
                          library->file);
}

tenon_status tn_library_lacks(const tn_library *library, const char *path, const char *symbol) {
    return tn_unsupported("%s has no %s, so it is not the library of %s that Tenon needs; run `%s "
                          "--upgrade`, or set %s to its %s",
                          path, symbol, library->title, library->remedy, library->variable,
                          library->file);
}
