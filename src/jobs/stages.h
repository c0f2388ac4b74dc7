// A job's first two stages, each on a thread: one reads the inputs, and one runs the pipeline.
#ifndef TN_JOBS_STAGES_H
#define TN_JOBS_STAGES_H

#include "jobs/queue.h"

typedef struct tn_stages {
    const tn_job_plan *plan;
    tenon_pipeline *pipeline;
    bool every_frame;
    const char *point_fields;
    const tn_input *_Atomic abandoned; // The rest of this input is not wanted.
    tn_queue finished;                 // For the caller to pop, until each input has ended.
    // The rest is the stages' own.
    tn_queue decoded;
    tenon_cancel *stop;
    pthread_t threads[2];
    tn_parcel unsent[2]; // What each held when it was stopped. A writer may still need its video.
    size_t thread_count;
} tn_stages;

// The first four members are set. The caller stops the stages, also after a failure.
tenon_status tn_stages_start(tn_stages *stages);

// Ends the threads. The parcels under way, and so their videos, last until tn_stages_free.
void tn_stages_stop(tn_stages *stages);
void tn_stages_free(tn_stages *stages);

#endif
