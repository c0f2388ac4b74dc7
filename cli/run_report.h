// What `tenon run` prints: results on standard output, and progress on standard error.
#ifndef CLI_RUN_REPORT_H
#define CLI_RUN_REPORT_H

#include <tenon/job.h>

// All zeros, and then the first three members, is ready for use.
typedef struct cli_run_report {
    bool json;
    bool writes_files;      // Frames and label lines go there, and are not printed as text.
    const char *lone_input; // If just one is named, which may be a folder.
    tenon_job_progress progress;
    double shown_at;   // When progress was last printed, in the job's seconds.
    bool line_is_open; // The terminal's last line is progress, to be written over.
} cli_run_report;

// Sets the job's callbacks.
void cli_run_report_attach(cli_run_report *report, tenon_job_options *options);

// Prints the times, if anything was done.
void cli_run_report_finish(cli_run_report *report, tenon_pipeline *pipeline,
                           double loading_seconds);

#endif
