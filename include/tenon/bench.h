// Measuring how fast a model runs, and where the time goes.
#ifndef TENON_BENCH_H
#define TENON_BENCH_H

#include <tenon/session.h>

TENON_BEGIN_DECLS

// Makes a tensor to feed `input`, the same for the same seed. Floats lie in [0, 1), bytes and
// booleans take any value, and wider integers, which are mostly sizes and indices, are 1.
//
// A rank of -1 asks for the declared shape, where a dynamic first axis is a batch of 1 and any
// other dynamic axis is TENON_ERROR_ARGUMENT.
TENON_API tenon_status tenon_tensor_sample(const tenon_value *input, int rank, const int64_t *dims,
                                           uint64_t seed, tenon_tensor **tensor);

typedef struct tenon_bench_options {
    size_t size;
    // Runs are timed for this long, and at least once. The default is 2. Before them come the first
    // run and then warm-up runs, until a tenth as long has passed.
    double seconds;
    size_t runs;  // If not 0, exactly this many runs are timed, however long they take.
    bool profile; // Also times each step, in further runs that do not count for the times.
    const tenon_cancel *cancel;
} tenon_bench_options;

TENON_API void tenon_bench_options_init(tenon_bench_options *options, size_t size);

// The results. The structs below belong to it, and later versions may add fields at their ends.
typedef struct tenon_bench tenon_bench;

// Compiles the model and times it on these inputs. Both option pointers may be NULL.
TENON_API tenon_status tenon_bench_measure(const tenon_model *model,
                                           const tenon_session_options *session_options,
                                           const tenon_feed *feeds, size_t feed_count,
                                           const tenon_bench_options *options, tenon_bench **bench);

TENON_API void tenon_bench_free(tenon_bench *bench);

// Times are in seconds.
typedef struct tenon_bench_times {
    const char *backend;
    int threads;
    double compile;   // Making the session.
    double first_run; // With its planning and packing.
    size_t runs;
    double median, min, p99, max; // p99 is the time that 99 in 100 runs do not exceed.
    const char *device, *precision;
    // The bytes of private, resident memory that the process gained from compiling and running.
    // Libraries, mapped files and a device's own memory do not count.
    size_t memory;
    // What these threads manage at best: float32 operations, and bytes read and written by a copy
    // that no cache holds. They are measured for a profile of "cpu", and are otherwise 0. The copy
    // takes 128 to 512 MiB for a moment; if that cannot be allocated, the bandwidth is 0.
    double peak_flops_per_second, bandwidth_bytes_per_second;
} tenon_bench_times;

TENON_API const tenon_bench_times *tenon_bench_timing(const tenon_bench *bench);

// What one step, or all the steps with one kernel, cost in one run.
typedef struct tenon_bench_cost {
    const char *name, *op, *kernel, *shape; // As in tenon_step_report. A kernel has only `kernel`.
    size_t calls;                           // A step in a loop has many.
    double seconds;                         // A step's median over the profiled runs.
    double share;                           // Of all steps' seconds, from 0 to 1.
    double flops;
    double bytes; // As in tenon_step_report.
    // Its rates over the peak and the bandwidth in tenon_bench_times, or 0 without those. A kernel
    // that saves arithmetic can pass 1, and so can data that is in the cache.
    double peak_share, bandwidth_share;
} tenon_bench_cost;

// The profile: steps in the order that they ran, and kernels with the dearest first. NULL after the
// last.
TENON_API const tenon_bench_cost *tenon_bench_step(const tenon_bench *bench, size_t index);
TENON_API const tenon_bench_cost *tenon_bench_kernel(const tenon_bench *bench, size_t index);

TENON_END_DECLS
#endif
