#include "vision/points/points.h"

typedef struct chunked {
    tn_chunk_task *task;
    const void *job;
    int64_t count, chunk;
    const tenon_cancel *cancel;
    _Atomic bool *skipped; // The flag itself may be lowered again before the job ends.
} chunked;

static void run_chunk(const void *job, int64_t index, int thread) {
    const chunked *work = job;
    int64_t first = index * work->chunk;
    if (tenon_cancel_requested(work->cancel))
        *work->skipped = true;
    else
        work->task(work->job, first, tn_min(first + work->chunk, work->count), thread);
}

tenon_status tn_run_chunks(tn_workers workers, int64_t count, int64_t chunk, tn_chunk_task *task,
                           const void *job) {
    _Atomic bool skipped = false;
    chunked work = {task, job, count, chunk, workers.cancel, &skipped};
    uint64_t state = tn_flush_subnormals();
    tn_threads_run(workers.threads, tn_ceil_div(count, chunk), run_chunk, &work);
    tn_restore_float_state(state);
    return skipped ? tn_fail(TENON_ERROR_CANCELLED, "cancelled") : TENON_OK;
}
