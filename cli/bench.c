// tenon bench: how long a model takes on each backend.
#include <tenon/engine.h>
#include <tenon/system.h>

#include "bench_report.h"
#include "model_flags.h"
#include "output.h"
#include "recipe_flags.h"
#include "scans.h"
#include "session_flags.h"
#include "view_flags.h"

typedef struct benchmark {
    tn_arena arena;
    TN_ARRAY(const char *) backends;
    bool is_all;
    tenon_model *model;
    cli_bench_report report;
} benchmark;

// This opens the backend's library, so that the time to compile does not count that.
static tenon_status add_backend(benchmark *job, const char *name, bool is_optional) {
    tenon_backend_info *info;
    TN_TRY(cli_as_misuse(tenon_backend_probe(name, &info)));
    tenon_status status = TENON_OK;
    if (info->available)
        status = tn_array_push(&job->arena, &job->backends, name);
    else if (is_optional)
        fprintf(stderr, "%s is left out; `tenon backends` says why\n", name);
    else
        status = tn_unsupported("%s", info->problem);
    tenon_backend_info_free(info);
    return status;
}

static tenon_status add_backends(benchmark *job, const char *name) {
    if (!tn_equal(name, "all"))
        return add_backend(job, name, false);
    job->is_all = true;
    for (size_t i = 0; (name = tenon_backend_name(i)); i++)
        TN_TRY(add_backend(job, name, true));
    return TENON_OK;
}

// Reads the whole list first, so that a slip at its end does not waste the measurements before it.
static tenon_status read_backends(benchmark *job, const char *list) {
    char *rest = tn_arena_string(&job->arena, list);
    TN_TRY_ALLOC(rest);
    while (rest)
        TN_TRY(add_backends(job, strsep(&rest, ",")));
    return TENON_OK;
}

static tenon_status measure(const cli_arguments *arguments, benchmark *job, const char *backend) {
    tenon_session_options session_options = cli_session_options(arguments);
    session_options.backend = backend;
    tenon_bench_options options;
    tenon_bench_options_init(&options, sizeof options);
    options.seconds = cli_number(arguments, "seconds", options.seconds);
    options.runs = (size_t)cli_integer(arguments, "runs", 0);
    options.profile = cli_has(arguments, "profile");
    options.cancel = arguments->cancel;
    cli_bench_report *report = &job->report;
    TN_TRY(tn_array_push(&job->arena, &report->results, NULL));
    tenon_status status =
        tenon_bench_measure(job->model, &session_options, report->feeds.items, report->feeds.count,
                            &options, &report->results.items[report->results.count - 1]);
    if (status != TENON_OK && job->backends.count > 1)
        tenon_error_prefix("on %s", backend);
    report->results.count -= status != TENON_OK;
    return status;
}

// Of all backends, one that refuses the model or a flag is reported, and the rest are still timed.
static tenon_status measure_each(const cli_arguments *arguments, benchmark *job) {
    for (size_t i = 0; i < job->backends.count; i++) {
        tenon_status status = measure(arguments, job, job->backends.items[i]);
        bool is_last_hope = i + 1 == job->backends.count && !job->report.results.count;
        if (status == TENON_OK)
            continue;
        if (!job->is_all || status == TENON_ERROR_CANCELLED || is_last_hope)
            return cli_about_model(arguments, status);
        cli_print_error();
    }
    return TENON_OK;
}

static tenon_status bench(const cli_arguments *arguments, benchmark *job) {
    if (cli_has(arguments, "runs") && cli_has(arguments, "seconds"))
        return cli_misuse("give --runs or --seconds, not both");
    if (cli_has(arguments, "view") && !cli_has(arguments, "profile"))
        return cli_misuse("--view draws the profile, so add --profile");
    TN_TRY(cli_check_view(arguments, "view"));
    if (cli_has(arguments, "backend"))
        TN_TRY(read_backends(job, cli_text(arguments, "backend", NULL)));
    double start = tenon_clock_seconds();
    TN_TRY(cli_load_model(arguments, &job->model));
    job->report.load_seconds = tenon_clock_seconds() - start;
    if (!job->backends.count)
        TN_TRY(add_backend(job, tenon_model_is_engine(job->model) ? "tensorrt" : "cpu", false));
    TN_TRY(cli_feeds_read(arguments, job->model, true, &job->report.feeds));
    TN_TRY(measure_each(arguments, job));
    if (cli_has(arguments, "json"))
        TN_TRY(cli_bench_print_json(&job->report, cli_has(arguments, "profile")));
    else
        cli_bench_print_text(&job->report);
    return cli_view_profile(arguments, job->model, job->report.results.items[0]);
}

static tenon_status run(const cli_arguments *arguments) {
    benchmark job = {0};
    tenon_status status = bench(arguments, &job);
    for (size_t i = 0; i < job.report.results.count; i++)
        tenon_bench_free(job.report.results.items[i]);
    cli_feeds_free(&job.report.feeds);
    tenon_model_free(job.model);
    tn_arena_free(&job.arena);
    return status;
}

static const cli_flag flags[] = {
    {"input", CLI_PATH, "NAME=FILE", "A .npy file for one input, instead of seeded numbers.",
     .repeatable = true},
    {"shape", CLI_TEXT, "NAME=DIMS",
     "The shape of a dynamic input, such as images=1x3x640x640. A dynamic batch alone is 1.",
     .repeatable = true},
    {"seconds", CLI_NUMBER, "S", "How long to time each backend. The default is 2.", .least = 0,
     .most = 86400},
    {"runs", CLI_INTEGER, "N", "Time this many runs instead.", .least = 1, .most = 100000000},
    {"profile", CLI_SWITCH, NULL, "Also show each step's time, against the peak and bandwidth."},
    {"view", CLI_PATH, "FILE", "Draw the first backend's profile, as .html, .svg or .png."},
    {"json", CLI_SWITCH, NULL, "Print one line of JSON."},
    {0},
};

static const cli_flag_group own_flags = {"Measuring", flags};

const cli_command cli_bench = {
    .name = "bench",
    .operands = "MODEL [INPUT]",
    .least_operands = 1,
    .most_operands = 2,
    .summary = "Measure how fast a model runs",
    .description =
        "Times loading, compiling, the first run, and many runs after a warm-up, and "
        "measures memory. INPUT is a .npy file, or a photo or a scan with a recipe; inputs "
        "that are not given get seeded numbers. --backend also takes a list such as cpu,openvino, "
        "or all. For a model with one input, NAME= may be left out.",
    .examples = "tenon bench model.onnx --threads 2\n"
                "tenon bench model.onnx --shape 1x3x480x640 --profile\n"
                "tenon bench model.onnx image.npy --backend all --json",
    .groups = {&own_flags, &cli_session_flags, &cli_recipe_flags, &cli_scan_flags,
               &cli_model_flags},
    .run = run,
};
