#include "run_report.h"

#include <unistd.h>

#include "media/findings.h"
#include "output.h"

// ---- Progress

static void clear_line(cli_run_report *report) {
    if (report->line_is_open)
        fputs("\r\033[K", stderr);
    report->line_is_open = false;
}

static size_t results_of(const tenon_job_progress *progress) {
    return progress->photos + progress->frames + progress->scans;
}

static tn_phrase progress_text(const tenon_job_progress *progress) {
    tn_phrase text = {""};
    if (progress->fraction >= 0)
        tn_phrase_append(&text, "%d%%, ", (int)(100 * progress->fraction));
    if (progress->inputs > 1)
        tn_phrase_append(&text, "%zu of %zu files, ", progress->inputs_ended, progress->inputs);
    if (progress->frames)
        tn_phrase_append(&text, "%zu frame%s, ", progress->frames,
                         progress->frames == 1 ? "" : "s");
    if (progress->frames_dropped)
        tn_phrase_append(&text, "%zu dropped, ", progress->frames_dropped);
    tn_phrase_append(&text, "%.1f fps", (double)results_of(progress) / progress->seconds);
    if (progress->fraction > 1e-6) {
        long left = (long)(progress->seconds * (1 / progress->fraction - 1) + 0.5);
        tn_phrase_append(&text, ", %ld:%02ld:%02ld left", left / 3600, left / 60 % 60, left % 60);
    }
    return text;
}

// A terminal has one line that is kept fresh. A log gets a line now and then.
static void on_progress(void *user, const tenon_job_progress *progress) {
    const double long_job = 2, terminal_period = 0.2, log_period = 10;
    cli_run_report *report = user;
    report->progress = *progress;
    if (progress->seconds < long_job || results_of(progress) == 0)
        return;
    bool terminal = isatty(STDERR_FILENO);
    if (report->shown_at > 0 &&
        progress->seconds < report->shown_at + (terminal ? terminal_period : log_period))
        return;
    fprintf(stderr, terminal ? "\r%s\033[K" : "%s\n", progress_text(progress).text);
    report->shown_at = progress->seconds;
    report->line_is_open = terminal;
}

static void on_failure(void *user, const char *source) {
    (void)source; // The message has it.
    clear_line(user);
    cli_print_error();
}

// ---- Results

static int print_label(FILE *stream, const tn_findings *findings, size_t index) {
    char number[32];
    snprintf(number, sizeof number, "class %lld", (long long)findings->classes[index]);
    const char *label = tn_findings_label(findings, index);
    return cli_print_escaped(stream, label ? label : number);
}

static void print_entries(const tn_findings *findings) {
    int widest = 0;
    for (size_t i = 0; i < findings->count; i++)
        widest = (int)tn_max(widest, print_label(NULL, findings, i));
    for (size_t i = 0; i < findings->count; i++) {
        if (findings->areas || findings->counts)
            printf("  %5.1f%%  ", 100 * tn_findings_share(findings, i));
        else
            printf("  %.3f  ", findings->scores[i]);
        int width = print_label(stdout, findings, i);
        if (findings->boxes) {
            const float *box = findings->boxes + 4 * i;
            printf("%*s  [%.0f, %.0f, %.0f, %.0f]", widest - width, "", box[0], box[1], box[2],
                   box[3]);
        }
        if (findings->boxes3d) {
            const float *box = findings->boxes3d + 7 * i;
            printf("%*s  at [%.2f, %.2f, %.2f], %.2f x %.2f x %.2f, yaw %.2f", widest - width, "",
                   box[0], box[1], box[2], box[3], box[4], box[5], box[6]);
        }
        printf("\n");
    }
}

static double mean_of_matte(const tn_findings *findings) {
    const float *matte = tenon_tensor_data(tenon_result_matte(findings->result));
    size_t count = (size_t)findings->width * findings->height;
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += matte[i];
    return sum / (double)count;
}

static tenon_status print_text(const tenon_job_result *found) {
    tn_findings findings;
    TN_TRY(tn_findings_read(found->result, &findings));
    cli_print_escaped(stdout, found->source);
    if (found->frame >= 0)
        printf(", frame %lld at %.3f s", (long long)found->frame, found->time);
    int64_t points = tenon_result_point_count(found->result);
    if (found->cloud)
        printf(" (%s point%s)", tn_count_text(points).text, points == 1 ? "" : "s");
    else
        printf(" (%dx%d)", findings.width, findings.height);
    if (findings.task == TENON_TASK_MATTE)
        printf(": the subject covers %.1f%%\n", 100 * mean_of_matte(&findings));
    else
        puts(findings.count ? "" : ": nothing found");
    print_entries(&findings);
    return TENON_OK;
}

static tenon_status print_json(const tenon_job_result *found) {
    tenon_json_options options;
    tenon_json_options_init(&options, sizeof options);
    options.source = found->source;
    options.frame = found->frame;
    options.time = found->time;
    TN_SCOPED char *line = NULL;
    TN_TRY(tenon_result_to_json(found->result, &options, &line));
    puts(line);
    return TENON_OK;
}

// A lone scan's lines are a label file as they stand. Those of several each follow a comment.
static void print_label_lines(const cli_run_report *report, const tenon_job_result *found) {
    if (!report->lone_input || !tn_equal(report->lone_input, found->source)) {
        printf("# ");
        cli_print_escaped(stdout, found->source);
        printf("\n");
    }
    fputs(found->label_lines, stdout);
}

static void print_warning(cli_run_report *report, const tenon_job_result *found) {
    const char *warning = tenon_result_warning(found->result);
    if (!warning)
        return;
    clear_line(report);
    fputs("tenon: warning: ", stderr);
    cli_print_escaped(stderr, found->source);
    fprintf(stderr, ": %s\n", warning);
}

static tenon_status on_result(void *user, const tenon_job_result *found) {
    cli_run_report *report = user;
    print_warning(report, found);
    if (!report->json && found->frame >= 0 && report->writes_files)
        return TENON_OK;
    if (isatty(STDOUT_FILENO))
        clear_line(report);
    if (!report->json && found->label_lines && !report->writes_files)
        print_label_lines(report, found);
    else
        TN_TRY((report->json ? print_json : print_text)(found));
    return cli_flush_output();
}

// ---- The whole job

void cli_run_report_attach(cli_run_report *report, tenon_job_options *options) {
    options->on_result = on_result;
    options->on_failure = on_failure;
    options->on_progress = on_progress;
    options->user = report;
}

static void print_counts(const tenon_job_progress *progress) {
    if (progress->scans > 1)
        fprintf(stderr, "%zu scans, ", progress->scans);
    if (progress->photos > (progress->frames ? 0 : 1))
        fprintf(stderr, "%zu image%s, ", progress->photos, progress->photos == 1 ? "" : "s");
    if (progress->frames)
        fprintf(stderr, "%zu frame%s at %.1f fps, ", progress->frames,
                progress->frames == 1 ? "" : "s", (double)results_of(progress) / progress->seconds);
}

void cli_run_report_finish(cli_run_report *report, tenon_pipeline *pipeline,
                           double loading_seconds) {
    clear_line(report);
    const tenon_job_progress *progress = &report->progress;
    size_t done = results_of(progress);
    if (done == 0)
        return;
    const tenon_session *session = tenon_pipeline_session(pipeline);
    int threads = tenon_session_threads(session);
    print_counts(progress);
    fprintf(stderr, "%.1f ms%s on %s with %d thread%s; the model took %.1f ms to load\n",
            1e3 * progress->running_seconds / (double)done, done > 1 ? " each" : "",
            tenon_session_backend(session), threads, threads == 1 ? "" : "s",
            1e3 * loading_seconds);
    if (progress->frames_dropped)
        fprintf(stderr,
                "%zu more dropped, to keep up with the source; --every-frame waits instead\n",
                progress->frames_dropped);
}
