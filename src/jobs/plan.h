// What a job reads, and where each input's picture goes.
#ifndef TN_JOBS_PLAN_H
#define TN_JOBS_PLAN_H

#include <tenon/job.h>

#include "base/array.h"
#include "base/text.h"

// Each kind has its reader in stages.c.
typedef enum tn_input_kind {
    TN_INPUT_PHOTO,
    TN_INPUT_VIDEO, // Or a live source.
    TN_INPUT_SCAN,
    TN_INPUT_BAD_FOLDER, // It fails in its turn, with `fault`.
} tn_input_kind;

typedef struct tn_input {
    const char *source;
    tn_input_kind kind;
    const char *fault;
    double bytes;            // 0 unless it is a file.
    const char *output;      // NULL if no picture is made.
    const char *calibration; // A scan's own file, if each has one.
} tn_input;

// All zeros is an empty one. The caller frees the arena.
typedef struct tn_job_plan {
    tn_arena arena;
    TN_ARRAY(tn_input) inputs;
    bool takes_scans;          // In place of photos and videos.
    bool has_folder;           // Among the sources.
    const char *output_folder; // If the output is one.
} tn_job_plan;

// ---- inputs.c

// A path in a folder, with `suffix` after its name.
char *tn_join_path(tn_arena *arena, const char *folder, const char *name, const char *suffix);

// Tells photos from videos: a file by its content, and a pipe, which can be read only once, by its
// name or else by `wants_video`.
tn_input tn_input_of(const char *source, bool wants_video);

// Adds a source, or the photos and videos or the scans in it if it is a folder.
tenon_status tn_job_plan_add(tn_job_plan *plan, const char *source, bool wants_video);

// ---- outputs.c

// Names each input's picture, no two alike. It writes nothing.
tenon_status tn_job_plan_name_outputs(tn_job_plan *plan, const tenon_job_options *options,
                                      tenon_task task);

// Makes the pictures' folder, and checks that no output would replace anything that is read.
tenon_status tn_job_plan_prepare(tn_job_plan *plan, const tenon_job_options *options);

// A set of tn_keeps, for an image or a video.
unsigned tn_output_keeps(const char *path);

#endif
