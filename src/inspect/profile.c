#include "inspect/profile.h"

#include <stdlib.h>

#include "base/text.h"

static tenon_status add_step(tn_profile *profile, const char *key, const tenon_step_report *report,
                             tn_profiled_step **step) {
    tn_arena *arena = &profile->arena;
    tenon_bench_cost cost = {
        tn_arena_string(arena, report->name), tn_arena_string(arena, report->op),
        tn_arena_string(arena, report->kernel), tn_arena_string(arena, report->shape)};
    key = tn_arena_string(arena, key);
    *step = tn_arena_new(arena, tn_profiled_step, 1);
    TN_TRY_ALLOC(cost.name && cost.op && cost.kernel && cost.shape && key && *step);
    (*step)->cost = cost;
    TN_TRY(tn_map_set(arena, &profile->steps_by_key, key, *step));
    return tn_array_push(arena, &profile->steps, *step);
}

// A step is known by its name, so that a loop's trips add up.
static tenon_status record(tn_profile *profile, const tenon_step_report *report) {
    tn_phrase key = {""};
    unsigned long long identity = tn_hash(report->name, strlen(report->name));
    tn_phrase_append(&key, "%llx %s %s", identity, report->kernel, report->op);
    tn_profiled_step *step = tn_map_get(&profile->steps_by_key, key.text);
    if (!step)
        TN_TRY(add_step(profile, key.text, report, &step));
    step->seconds[profile->runs] += report->seconds;
    step->cost.flops += report->flops;
    step->cost.bytes += report->bytes;
    step->cost.calls++;
    return TENON_OK;
}

void tn_profile_on_step(void *user, const tenon_step_report *report) {
    tn_profile *profile = user;
    if (profile->status == TENON_OK)
        profile->status = record(profile, report);
}

tenon_status tn_profile_end_run(tn_profile *profile) {
    profile->runs++;
    return profile->status;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static int dearest_first(const void *left, const void *right) {
    const tenon_bench_cost *a = left, *b = right;
    return ascending(&b->seconds, &a->seconds);
}

double tn_sort_for_median(double *times, size_t count) {
    qsort(times, count, sizeof *times, ascending);
    return (times[(count - 1) / 2] + times[count / 2]) / 2;
}

static tenon_status add_to_kernel(tn_profile *profile, const tenon_bench_cost *step) {
    size_t index = 0;
    while (index < profile->kernels.count &&
           !tn_equal(profile->kernels.items[index].kernel, step->kernel))
        index++;
    if (index == profile->kernels.count)
        TN_TRY(tn_array_push(&profile->arena, &profile->kernels,
                             (tenon_bench_cost){"", "", step->kernel, ""}));
    tenon_bench_cost *kernel = &profile->kernels.items[index];
    kernel->calls += step->calls;
    kernel->seconds += step->seconds;
    kernel->share += step->share;
    kernel->flops += step->flops;
    kernel->bytes += step->bytes;
    return TENON_OK;
}

tenon_status tn_profile_finish(tn_profile *profile) {
    double total = 0;
    for (size_t i = 0; i < profile->steps.count; i++) {
        tn_profiled_step *step = profile->steps.items[i];
        step->cost.seconds = tn_sort_for_median(step->seconds, profile->runs);
        step->cost.flops /= (double)profile->runs;
        step->cost.bytes /= (double)profile->runs;
        step->cost.calls = (step->cost.calls + profile->runs - 1) / profile->runs;
        total += step->cost.seconds;
    }
    for (size_t i = 0; i < profile->steps.count; i++) {
        tenon_bench_cost *cost = &profile->steps.items[i]->cost;
        cost->share = total > 0 ? cost->seconds / total : 0;
        TN_TRY(add_to_kernel(profile, cost));
    }
    if (profile->kernels.count)
        qsort(profile->kernels.items, profile->kernels.count, sizeof(tenon_bench_cost),
              dearest_first);
    return TENON_OK;
}

static void compare_cost(tenon_bench_cost *cost, tn_roof roof) {
    double flops = roof.flops_per_second * cost->seconds;
    double bytes = roof.bytes_per_second * cost->seconds;
    cost->peak_share = flops > 0 ? cost->flops / flops : 0;
    cost->bandwidth_share = bytes > 0 ? cost->bytes / bytes : 0;
}

void tn_profile_compare(tn_profile *profile, tn_roof roof) {
    for (size_t i = 0; i < profile->steps.count; i++)
        compare_cost(&profile->steps.items[i]->cost, roof);
    for (size_t i = 0; i < profile->kernels.count; i++)
        compare_cost(&profile->kernels.items[i], roof);
}
