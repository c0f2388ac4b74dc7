#include "inspect/roof.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/pool.h"
#include "kernels/kernels.h"

// A try at the peak takes about a millisecond, so that some are not interrupted.
enum { PEAK_TRIES = 20, PEAK_TASKS_PER_THREAD = 16, PEAK_ROUNDS = 1 << 15 };

// Pieces are too small for memcpy to store past the cache, which the kernels never do.
enum { COPY_TRIES = 4, PIECE_BYTES = 128 << 10 };
enum { LEAST_BUFFER_BYTES = 128 << 20, MOST_BUFFER_BYTES = 512 << 20 };

static double best_seconds(tn_team *team, int tries, int64_t count, tn_task *task,
                           const void *job) {
    double best = INFINITY;
    for (int i = 0; i < tries; i++) {
        double start = tenon_clock_seconds();
        tn_team_run(team, count, task, job);
        best = fmin(best, tenon_clock_seconds() - start);
    }
    return best;
}

typedef struct peak_job {
    tn_kernels kernels;
    _Atomic int64_t *flops;
} peak_job;

static void compound(const void *job, int64_t index, int thread) {
    (void)index, (void)thread;
    const peak_job *peak = job;
    float sums[TN_TILE_ROWS * TN_MAX_PANEL];
    for (size_t i = 0; i < TN_COUNT_OF(sums); i++)
        sums[i] = 1;
    atomic_fetch_add(peak->flops, peak->kernels.compound(sums, 1.0f / PEAK_ROUNDS, PEAK_ROUNDS));
}

static double measure_peak(tn_team *team, int64_t threads) {
    _Atomic int64_t flops = 0;
    double seconds = best_seconds(team, PEAK_TRIES, threads * PEAK_TASKS_PER_THREAD, compound,
                                  &(peak_job){tn_best_kernels(), &flops});
    return (double)flops / PEAK_TRIES / seconds;
}

typedef struct copy_job {
    char *from, *to;
} copy_job;

// Pages that were never written would all be one page of zeros.
static void fill_piece(const void *job, int64_t index, int thread) {
    (void)thread;
    const copy_job *copy = job;
    memset(copy->from + index * PIECE_BYTES, 1, PIECE_BYTES);
}

static void copy_piece(const void *job, int64_t index, int thread) {
    (void)thread;
    const copy_job *copy = job;
    memcpy(copy->to + index * PIECE_BYTES, copy->from + index * PIECE_BYTES, PIECE_BYTES);
}

// Four times the last cache. On AMD, sysconf would add in the caches of all the other dies.
static int64_t buffer_bytes(void) {
    char line[16];
    FILE *file = fopen("/sys/devices/system/cpu/cpu0/cache/index3/size", "re");
    int64_t kibibytes = file && fgets(line, sizeof line, file) ? strtoll(line, NULL, 10) : 0;
    if (file)
        fclose(file);
    return tn_clamp(4 * kibibytes * 1024, LEAST_BUFFER_BYTES, MOST_BUFFER_BYTES);
}

static double measure_bandwidth(tn_team *team) {
    int64_t pieces = buffer_bytes() / 2 / PIECE_BYTES, half = pieces * PIECE_BYTES;
    TN_SCOPED char *buffer = tn_new_raw(char, 2 * half);
    if (!buffer)
        return 0;
    copy_job job = {buffer, buffer + half};
    tn_team_run(team, pieces, fill_piece, &job);
    return 2 * (double)half / best_seconds(team, COPY_TRIES, pieces, copy_piece, &job);
}

tn_roof tn_measure_roof(int threads) {
    int cpus = tenon_cpu_count();
    threads = (int)tn_min(threads, cpus);
    tn_team *team = tn_team_borrow(threads, cpus);
    tn_roof roof = {.flops_per_second = measure_peak(team, threads)};
    roof.bytes_per_second = measure_bandwidth(team);
    tn_team_return(team);
    return roof;
}
