#include "base/system.h"

#include <limits.h>
#include <malloc.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/size.h"
#include "base/text.h"

static const char *const isa_names[] = {"generic", "avx2", "avx512", "neon"};

const char *tenon_version(void) {
    return TN_VERSION;
}

double tenon_clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

bool tn_isa_available(tn_isa isa) {
#if defined(__x86_64__)
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (isa == TN_ISA_AVX2)
        return avx2;
    if (isa == TN_ISA_AVX512)
        return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
#elif defined(__aarch64__)
    if (isa == TN_ISA_NEON)
        return true;
#endif
    return isa == TN_ISA_GENERIC;
}

tenon_status tn_isa_choose(tn_isa *isa) {
    const char *ceiling = getenv("TENON_ISA");
    *isa = TN_ISA_GENERIC;
    for (size_t i = 0; i < TN_COUNT_OF(isa_names); i++) {
        if (tn_isa_available((tn_isa)i))
            *isa = (tn_isa)i;
        if (ceiling && tn_equal(ceiling, isa_names[i]))
            return TENON_OK;
    }
    if (ceiling && *ceiling)
        return tn_bad_argument("TENON_ISA is '%s'; use generic, avx2, avx512 or neon", ceiling);
    return TENON_OK;
}

const char *tenon_cpu_isa(void) {
    tn_isa isa;
    tn_isa_choose(&isa);
    return isa_names[isa];
}

// Reads up to three numbers from a small file. Those that are missing, or are "max", come back as
// 0.
static void read_numbers(const char *folder, const char *name, long long numbers[3]) {
    char path[PATH_MAX] = "", line[64] = "", *rest = line;
    tn_text_append(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        fclose(file);
    }
    for (int i = 0; i < 3; i++)
        numbers[i] = strtoll(rest, &rest, 10);
}

size_t tn_private_bytes(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
    long long pages[3]; // All, resident, and those of them that files back.
    read_numbers("/proc/self", "statm", pages);
    return (size_t)((pages[1] - pages[2]) * sysconf(_SC_PAGESIZE));
}

static int quota_in(const char *folder) {
    long long quota[3], period[3];
    read_numbers(folder, "cpu.max", quota);
    if (quota[0] <= 0) { // The first version of cgroups has a file for each number.
        read_numbers(folder, "cpu.cfs_quota_us", quota);
        read_numbers(folder, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    if (quota[0] <= 0 || quota[1] <= 0)
        return INT_MAX;
    return (int)tn_min(tn_ceil_div(quota[0], quota[1]), INT_MAX);
}

// The tightest quota of a cgroup and of those above it. A container may see only the top one.
static int quota_from(const char *root, const char *controller, const char *folder) {
    char path[PATH_MAX] = "";
    tn_text_append(path, sizeof path, "%s%s%s", root, controller, folder);
    int cpus = quota_in(path);
    for (char *slash; (slash = strrchr(path + strlen(root), '/'));) {
        *slash = '\0';
        cpus = (int)tn_min(cpus, quota_in(path));
    }
    return cpus;
}

static bool names_cpu(char *controllers) {
    for (const char *name; (name = strsep(&controllers, ","));)
        if (tn_equal(name, "cpu"))
            return true;
    return false;
}

// Each line of the list is "number:controllers:folder". The second version names no controllers.
int tn_cgroup_cpus(const char *list, const char *root) {
    FILE *file = fopen(list, "re");
    int cpus = INT_MAX;
    for (char line[PATH_MAX]; file && fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        char *folder = line;
        strsep(&folder, ":");
        char *controllers = strsep(&folder, ":");
        if (folder && !*controllers)
            cpus = (int)tn_min(cpus, quota_from(root, "", folder));
        else if (folder && names_cpu(controllers))
            cpus = (int)tn_min(cpus, quota_from(root, "/cpu", folder));
    }
    if (file)
        fclose(file);
    return cpus;
}

int tenon_cpu_count(void) {
    cpu_set_t allowed;
    bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    long count = known ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)tn_clamp(count, 1, tn_cgroup_cpus("/proc/self/cgroup", "/sys/fs/cgroup"));
}
