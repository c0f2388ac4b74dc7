#include <math.h>
#include <tenon/system.h>

#include "base/options.h"
#include "base/system.h"
#include "graph/tensors.h"
#include "inspect/profile.h"

// Bounds the list of times when a model takes next to none.
enum { MOST_RUNS_BY_TIME = 1000000 };

struct tenon_bench {
    tenon_bench_times times;
    tn_profile profile;
    tn_arena arena;
};

typedef struct runner {
    tenon_bench_options options;
    tenon_session *session;
    const tenon_feed *feeds;
    size_t feed_count;
    tn_tensors outputs; // Reused from run to run, as a program in production would.
    TN_ARRAY(double) times;
} runner;

static tenon_status run_once(runner *r, tn_profile *profile, double *seconds) {
    tenon_run_options options;
    tenon_run_options_init(&options, sizeof options);
    options.cancel = r->options.cancel;
    options.on_step = profile ? tn_profile_on_step : NULL;
    options.user = profile;
    TN_TRY(tn_check_cancel(options.cancel));
    double start = tenon_clock_seconds();
    TN_TRY(tenon_session_run(r->session, r->feeds, r->feed_count, r->outputs.items, &options));
    *seconds = tenon_clock_seconds() - start;
    return TENON_OK;
}

static tenon_status warm_up(runner *r, tenon_bench_times *times) {
    double end = tenon_clock_seconds() + r->options.seconds / 10, ignored;
    TN_TRY(run_once(r, NULL, &times->first_run));
    while (tenon_clock_seconds() < end)
        TN_TRY(run_once(r, NULL, &ignored));
    return TENON_OK;
}

static tenon_status time_runs(runner *r, tenon_bench_times *times) {
    double end = r->options.runs ? INFINITY : tenon_clock_seconds() + r->options.seconds;
    size_t most = r->options.runs ? r->options.runs : MOST_RUNS_BY_TIME;
    do {
        double seconds;
        TN_TRY(run_once(r, NULL, &seconds));
        TN_TRY(tn_array_push(NULL, &r->times, seconds));
    } while (r->times.count < most && tenon_clock_seconds() < end);
    size_t count = times->runs = r->times.count;
    times->median = tn_sort_for_median(r->times.items, count);
    times->min = r->times.items[0];
    times->p99 = r->times.items[count - 1 - count / 100];
    times->max = r->times.items[count - 1];
    return TENON_OK;
}

static tenon_status profile_runs(runner *r, tn_profile *profile) {
    while (profile->runs < r->times.count && profile->runs < TN_PROFILE_MAX_RUNS) {
        double ignored;
        TN_TRY(run_once(r, profile, &ignored));
        TN_TRY(tn_profile_end_run(profile));
    }
    return tn_profile_finish(profile);
}

static tenon_status describe(const tenon_session *session, tenon_bench *bench) {
    tenon_bench_times *times = &bench->times;
    times->threads = tenon_session_threads(session);
    TN_TRY_ALLOC(times->backend = tn_arena_string(&bench->arena, tenon_session_backend(session)));
    TN_TRY_ALLOC(times->device = tn_arena_string(&bench->arena, tenon_session_device(session)));
    TN_TRY_ALLOC(times->precision =
                     tn_arena_string(&bench->arena, tenon_session_precision(session)));
    return TENON_OK;
}

static tenon_status measure(runner *r, const tenon_model *model,
                            const tenon_session_options *session_options, tenon_bench *bench) {
    if (!(r->options.seconds >= 0) || isinf(r->options.seconds))
        return tn_bad_argument("runs cannot be timed for %g seconds", r->options.seconds);
    tenon_bench_times *times = &bench->times;
    size_t resident = tn_private_bytes();
    double start = tenon_clock_seconds();
    TN_TRY(tenon_session_create(model, session_options, &r->session));
    times->compile = tenon_clock_seconds() - start;
    TN_TRY(describe(r->session, bench));
    TN_TRY(tn_tensors_create(tenon_session_output_count(r->session), &r->outputs));
    TN_TRY(warm_up(r, times));
    TN_TRY(time_runs(r, times));
    times->memory = (size_t)tn_max((int64_t)tn_private_bytes() - (int64_t)resident, 0);
    return r->options.profile ? profile_runs(r, &bench->profile) : TENON_OK;
}

static void free_runner(runner *r) {
    tn_tensors_free(&r->outputs);
    tn_free(r->times.items);
    tenon_session_free(r->session);
}

// This comes once the session is gone, so that its memory and the copy's are never held together.
static void compare_with_roof(tenon_bench *bench) {
    tn_roof roof = tn_measure_roof(bench->times.threads);
    bench->times.peak_flops_per_second = roof.flops_per_second;
    bench->times.bandwidth_bytes_per_second = roof.bytes_per_second;
    tn_profile_compare(&bench->profile, roof);
}

void tenon_bench_options_init(tenon_bench_options *options, size_t size) {
    tn_options_init(options, size, &(tenon_bench_options){.seconds = 2}, sizeof *options);
}

tenon_status tenon_bench_measure(const tenon_model *model,
                                 const tenon_session_options *session_options,
                                 const tenon_feed *feeds, size_t feed_count,
                                 const tenon_bench_options *options, tenon_bench **bench) {
    *bench = NULL;
    runner r = {.feeds = feeds, .feed_count = feed_count};
    tenon_bench_options_init(&r.options, sizeof r.options);
    TN_TRY(tn_options_read(&r.options, sizeof r.options, options));
    tenon_bench *made = tn_new(tenon_bench, 1);
    TN_TRY_ALLOC(made);
    tenon_status status = measure(&r, model, session_options, made);
    free_runner(&r);
    if (status == TENON_OK && r.options.profile && tn_equal(made->times.backend, "cpu"))
        compare_with_roof(made);
    if (status == TENON_OK)
        *bench = made;
    else
        tenon_bench_free(made);
    return status;
}

void tenon_bench_free(tenon_bench *bench) {
    if (!bench)
        return;
    tn_arena_free(&bench->profile.arena);
    tn_arena_free(&bench->arena);
    tn_free(bench);
}

const tenon_bench_times *tenon_bench_timing(const tenon_bench *bench) {
    return &bench->times;
}

const tenon_bench_cost *tenon_bench_step(const tenon_bench *bench, size_t index) {
    return index < bench->profile.steps.count ? &bench->profile.steps.items[index]->cost : NULL;
}

const tenon_bench_cost *tenon_bench_kernel(const tenon_bench *bench, size_t index) {
    return index < bench->profile.kernels.count ? &bench->profile.kernels.items[index] : NULL;
}
