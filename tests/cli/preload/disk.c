// For LD_PRELOAD. It logs the calls by which a file reaches the disk and takes its name, and makes
// one of them go wrong.
//
//   DISK_LOG    A file that gets a line for each call.
//   DISK_KILL   The number of the call, from 0, before which the process is killed.
//   DISK_FULL   The number of the call that finds the disk full.
//   DISK_PLAIN  If set, there are neither hard links nor files without a name, as on FAT.
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static bool is_chosen(const char *variable, long call) {
    const char *number = getenv(variable);
    return number && strtol(number, NULL, 10) == call;
}

static bool goes_wrong(const char *name, ino_t file) {
    static long calls;
    long call = calls++;
    if (is_chosen("DISK_KILL", call))
        raise(SIGKILL);
    const char *path = getenv("DISK_LOG");
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (log) {
        fprintf(log, "%s %llu\n", name, (unsigned long long)file);
        fclose(log);
    }
    errno = ENOSPC;
    return is_chosen("DISK_FULL", call);
}

static ino_t file_at(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 ? facts.st_ino : 0;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int fsync(int descriptor) {
    struct stat facts = {0};
    fstat(descriptor, &facts);
    const char *name = S_ISDIR(facts.st_mode) ? "sync-folder" : "sync";
    return goes_wrong(name, facts.st_ino) ? -1 : 0; // The tests need not wait for the real one.
}

int rename(const char *from, const char *to) {
    return goes_wrong("rename", file_at(from)) ? -1 : REAL(rename)(from, to);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    return goes_wrong("link", file_at(from))
               ? -1
               : REAL(linkat)(from_folder, from, to_folder, to, flags);
}

int link(const char *from, const char *to) {
    errno = EPERM;
    return getenv("DISK_PLAIN") || goes_wrong("link", file_at(from)) ? -1 : REAL(link)(from, to);
}

int access(const char *path, int mode) {
    errno = ENOENT;
    return getenv("DISK_PLAIN") && strstr(path, "/proc/self/fd/") ? -1 : REAL(access)(path, mode);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
