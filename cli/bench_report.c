#include "bench_report.h"

#include <tenon/system.h>

#include "json.h"
#include "output.h"

static double milliseconds(double seconds) {
    return seconds * 1e3;
}

static double gflops_per_second(const tenon_bench_cost *cost) {
    return cost->seconds > 0 ? cost->flops / cost->seconds / 1e9 : 0;
}

static double gb_per_second(const tenon_bench_cost *cost) {
    return cost->seconds > 0 ? cost->bytes / cost->seconds / 1e9 : 0;
}

static bool has_peak(const tenon_bench_times *times) {
    return times->peak_flops_per_second > 0;
}

static bool has_bandwidth(const tenon_bench_times *times) {
    return times->bandwidth_bytes_per_second > 0;
}

// The start of a table: its title, and the headings of what print_cost prints.
static void print_heading(const char *title, const tenon_bench_times *times) {
    printf("%s on %s:\n        ms  share  GFLOP/s  %s%s", title, times->backend,
           has_peak(times) ? " peak  " : "", has_bandwidth(times) ? "   GB/s  bandwidth  " : "");
}

static void print_rate(double rate) {
    if (rate > 0)
        printf("%7.1f  ", rate);
    else
        printf("%7s  ", "-");
}

static void print_percentage(double share, int width) {
    if (share > 0)
        printf("%*.0f%%  ", width - 1, 100 * share);
    else
        printf("%*s  ", width, "-");
}

static void print_cost(const tenon_bench_cost *cost, const tenon_bench_times *times) {
    printf("%10.3f %5.1f%%  ", milliseconds(cost->seconds), 100 * cost->share);
    print_rate(gflops_per_second(cost));
    if (has_peak(times))
        print_percentage(cost->peak_share, sizeof " peak" - 1);
    if (has_bandwidth(times)) {
        print_rate(gb_per_second(cost));
        print_percentage(cost->bandwidth_share, sizeof "bandwidth" - 1);
    }
}

static void print_roof(const tenon_bench_times *times) {
    if (!has_peak(times))
        return;
    printf("Measured on %d thread%s: peak %.1f GFLOP/s, ", times->threads,
           times->threads == 1 ? "" : "s", times->peak_flops_per_second / 1e9);
    if (has_bandwidth(times))
        printf("bandwidth %.1f GB/s\n\n", times->bandwidth_bytes_per_second / 1e9);
    else
        printf("but no bandwidth, for lack of memory\n\n");
}

static void print_steps(const tenon_bench *bench) {
    int op_width = sizeof "operator" - 1, kernel_width = sizeof "kernel" - 1;
    int shape_width = sizeof "output" - 1;
    const tenon_bench_cost *step;
    for (size_t i = 0; (step = tenon_bench_step(bench, i)); i++) {
        cli_fit_column(&op_width, step->op);
        cli_fit_column(&kernel_width, step->kernel);
        cli_fit_column(&shape_width, step->shape);
    }
    const tenon_bench_times *times = tenon_bench_timing(bench);
    print_heading("Steps", times);
    printf("%-*s  %-*s  %-*s  node\n", op_width, "operator", kernel_width, "kernel", shape_width,
           "output");
    for (size_t i = 0; (step = tenon_bench_step(bench, i)); i++) {
        print_cost(step, times);
        cli_print_padded(step->op, op_width + 2);
        cli_print_padded(step->kernel, kernel_width + 2);
        cli_print_padded(step->shape, shape_width + 2);
        cli_print_escaped(stdout, step->name);
        if (step->calls > 1)
            printf(" (%zu calls)", step->calls);
        printf("\n");
    }
}

static void print_kernels(const tenon_bench *bench) {
    const tenon_bench_times *times = tenon_bench_timing(bench);
    print_heading("\nKernels", times);
    printf("calls  kernel\n");
    tenon_bench_cost total = {0};
    const tenon_bench_cost *kernel;
    for (size_t i = 0; (kernel = tenon_bench_kernel(bench, i)); i++) {
        print_cost(kernel, times);
        printf("%5zu  %s\n", kernel->calls, kernel->kernel);
        total.seconds += kernel->seconds;
        total.share += kernel->share;
        total.flops += kernel->flops;
        total.bytes += kernel->bytes;
        total.peak_share += kernel->peak_share * kernel->share;
        total.bandwidth_share += kernel->bandwidth_share * kernel->share;
        total.calls += kernel->calls;
    }
    print_cost(&total, times);
    printf("%5zu  total\n\n", total.calls);
}

// The times come last, where a long profile leaves them on the screen.
void cli_bench_print_text(const cli_bench_report *report) {
    for (size_t i = 0; i < report->results.count; i++) {
        if (tenon_bench_step(report->results.items[i], 0)) {
            print_steps(report->results.items[i]);
            print_kernels(report->results.items[i]);
            print_roof(tenon_bench_timing(report->results.items[i]));
        }
    }
    for (size_t i = 0; i < report->feeds.count; i++) {
        printf("Input:  ");
        cli_print_escaped(stdout, report->feeds.items[i].name);
        printf("  ");
        cli_print_tensor_type(report->feeds.items[i].tensor);
        printf("\n");
    }
    printf("CPU:    %s\nLoad:   %.3f ms\n\n", tenon_cpu_isa(), milliseconds(report->load_seconds));
    printf("%-11s %7s %10s %10s %10s %10s %10s %7s %9s  %s\n", "backend", "threads", "compile ms",
           "first ms", "median ms", "min ms", "p99 ms", "runs", "memory MB", "on");
    for (size_t i = 0; i < report->results.count; i++) {
        const tenon_bench_times *times = tenon_bench_timing(report->results.items[i]);
        printf("%-11s %7d %10.3f %10.3f %10.3f %10.3f %10.3f %7zu %9.1f  %s, %s\n", times->backend,
               times->threads, milliseconds(times->compile), milliseconds(times->first_run),
               milliseconds(times->median), milliseconds(times->min), milliseconds(times->p99),
               times->runs, (double)times->memory / 1e6, times->device, times->precision);
    }
}

static json_t *with_cost(json_t *object, const tenon_bench_cost *cost,
                         const tenon_bench_times *times) {
    object = cli_json_set(object, "kernel", tn_json_text(cost->kernel));
    object = cli_json_set(object, "calls", json_integer((json_int_t)cost->calls));
    object = cli_json_set(object, "ms", json_real(milliseconds(cost->seconds)));
    object = cli_json_set(object, "share", json_real(cost->share));
    object = cli_json_set(object, "flops", json_real(cost->flops));
    object = cli_json_set(object, "gflops_per_second", json_real(gflops_per_second(cost)));
    if (has_peak(times)) {
        object = cli_json_set(object, "peak_share", json_real(cost->peak_share));
        object = cli_json_set(object, "bytes", json_real(cost->bytes));
        object = cli_json_set(object, "gb_per_second", json_real(gb_per_second(cost)));
    }
    if (has_bandwidth(times))
        object = cli_json_set(object, "bandwidth_share", json_real(cost->bandwidth_share));
    return object;
}

static json_t *with_roof(json_t *result, const tenon_bench_times *times) {
    if (has_peak(times))
        result = cli_json_set(result, "peak_gflops_per_second",
                              json_real(times->peak_flops_per_second / 1e9));
    if (has_bandwidth(times))
        result = cli_json_set(result, "bandwidth_gb_per_second",
                              json_real(times->bandwidth_bytes_per_second / 1e9));
    return result;
}

static json_t *with_steps(json_t *result, const tenon_bench *bench) {
    const tenon_bench_times *times = tenon_bench_timing(bench);
    json_t *steps = json_array(), *kernels = json_array();
    const tenon_bench_cost *cost;
    for (size_t i = 0; (cost = tenon_bench_step(bench, i)); i++) {
        json_t *step = json_pack("{so so so}", "name", tn_json_text(cost->name), "op",
                                 tn_json_text(cost->op), "shape", tn_json_text(cost->shape));
        steps = cli_json_append(steps, with_cost(step, cost, times));
    }
    for (size_t i = 0; (cost = tenon_bench_kernel(bench, i)); i++)
        kernels = cli_json_append(kernels, with_cost(json_object(), cost, times));
    return cli_json_set(cli_json_set(with_roof(result, times), "steps", steps), "kernels", kernels);
}

static json_t *times_json(const tenon_bench_times *times) {
    // clang-format off
    return json_pack("{ss ss ss si sf sf sI sf sf sf sf sI}",
        "backend", times->backend,
        "device", times->device,
        "precision", times->precision,
        "threads", times->threads,
        "compile_ms", milliseconds(times->compile),
        "first_run_ms", milliseconds(times->first_run),
        "runs", (json_int_t)times->runs,
        "median_ms", milliseconds(times->median),
        "min_ms", milliseconds(times->min),
        "p99_ms", milliseconds(times->p99),
        "max_ms", milliseconds(times->max),
        "memory_bytes", (json_int_t)times->memory);
    // clang-format on
}

static json_t *feed_json(const tenon_feed *feed) {
    json_t *shape = json_array();
    for (size_t axis = 0; axis < tenon_tensor_rank(feed->tensor); axis++)
        shape = cli_json_append(shape, json_integer(tenon_tensor_dims(feed->tensor)[axis]));
    return json_pack("{so ss so}", "name", tn_json_text(feed->name), "dtype",
                     tenon_dtype_name(tenon_tensor_dtype(feed->tensor)), "shape", shape);
}

tenon_status cli_bench_print_json(const cli_bench_report *report, bool with_profile) {
    json_t *inputs = json_array(), *results = json_array();
    for (size_t i = 0; i < report->feeds.count; i++)
        inputs = cli_json_append(inputs, feed_json(&report->feeds.items[i]));
    for (size_t i = 0; i < report->results.count; i++) {
        const tenon_bench *bench = report->results.items[i];
        json_t *result = times_json(tenon_bench_timing(bench));
        results = cli_json_append(results, with_profile ? with_steps(result, bench) : result);
    }
    return cli_json_print(json_pack("{so ss sf so}", "inputs", inputs, "isa", tenon_cpu_isa(),
                                    "load_ms", milliseconds(report->load_seconds), "results",
                                    results));
}
