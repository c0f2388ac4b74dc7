// What passes between a job's threads, and the bounded queue that carries it.
#ifndef TN_JOBS_QUEUE_H
#define TN_JOBS_QUEUE_H

#include <pthread.h>
#include <tenon/kitti.h>
#include <tenon/video.h>

#include "jobs/plan.h"

// A failure on its way to another thread. It is fixed in size, so that sending it cannot fail.
typedef struct tn_failure {
    tenon_status status;
    char message[4096];
} tn_failure;

// Keeps a failure and this thread's message, unless it holds an earlier one.
void tn_failure_note(tn_failure *failure, tenon_status status);

// Makes it this thread's.
tenon_status tn_failure_raise(const tn_failure *failure);

// Each input sends a parcel for its photo or scan or for each frame, and then one that ends it.
typedef struct tn_parcel {
    const tn_input *input;
    bool ends_input;
    tenon_video_reader *video; // The parcel that ends the input owns it.
    tenon_image *image;
    tenon_cloud *cloud;             // In place of an image.
    tenon_calibration *calibration; // If the scan has its own.
    int64_t frame;
    double time;
    bool may_be_dropped;
    size_t dropped; // The frames that it has replaced.
    tenon_result *result;
    double running_seconds;
    tn_failure failure;
} tn_parcel;

void tn_parcel_clear(tn_parcel *parcel);

// One waits while the next stage works on another, and one more evens out their paces.
enum { TN_QUEUE_LENGTH = 2 };

// For one thread that pushes and one that pops.
typedef struct tn_queue {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    tn_parcel parcels[TN_QUEUE_LENGTH];
    size_t first, count;
    bool closed;
} tn_queue;

void tn_queue_init(tn_queue *queue);

// Clears the parcels that are left.
void tn_queue_destroy(tn_queue *queue);

// Ends all waits, now and later.
void tn_queue_close(tn_queue *queue);

// Waits for room, and takes the parcel over. One that may be dropped replaces another such instead.
// False means that the queue is closed, and that the parcel is still the caller's.
bool tn_queue_push(tn_queue *queue, tn_parcel *parcel);

// False if the queue is closed, or has been empty for `milliseconds`. -1 waits without end.
bool tn_queue_pop(tn_queue *queue, int milliseconds, tn_parcel *parcel);

#endif
