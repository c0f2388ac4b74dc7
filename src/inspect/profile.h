// Gathering the step reports of several runs into costs per step and per kernel.
#ifndef TN_INSPECT_PROFILE_H
#define TN_INSPECT_PROFILE_H

#include <tenon/bench.h>

#include "base/array.h"
#include "base/map.h"
#include "inspect/roof.h"

enum { TN_PROFILE_MAX_RUNS = 25 };

typedef struct tn_profiled_step {
    tenon_bench_cost cost;
    double seconds[TN_PROFILE_MAX_RUNS];
} tn_profiled_step;

// All zeros is an empty profile.
typedef struct tn_profile {
    tn_arena arena;
    tenon_status status; // A callback cannot return one.
    size_t runs;         // Those that have ended.
    tn_map steps_by_key;
    TN_ARRAY(tn_profiled_step *) steps;
    TN_ARRAY(tenon_bench_cost) kernels;
} tn_profile;

// A run's `on_step`, whose `user` is the profile.
void tn_profile_on_step(void *user, const tenon_step_report *report);
tenon_status tn_profile_end_run(tn_profile *profile);

// Works out the costs, after 1 to TN_PROFILE_MAX_RUNS runs.
tenon_status tn_profile_finish(tn_profile *profile);

// Gives each cost of a finished profile its shares of the roof.
void tn_profile_compare(tn_profile *profile, tn_roof roof);

// Sorts one or more times, and gives their median.
double tn_sort_for_median(double *times, size_t count);

#endif
