#include "jobs/queue.h"

#include <stdio.h>
#include <time.h>

void tn_failure_note(tn_failure *failure, tenon_status status) {
    if (status == TENON_OK || failure->status != TENON_OK)
        return;
    failure->status = status;
    snprintf(failure->message, sizeof failure->message, "%s", tenon_error_message());
}

tenon_status tn_failure_raise(const tn_failure *failure) {
    return failure->status == TENON_OK ? TENON_OK
                                       : tn_fail(failure->status, "%s", failure->message);
}

void tn_parcel_clear(tn_parcel *parcel) {
    tenon_image_free(parcel->image);
    tenon_cloud_free(parcel->cloud);
    tenon_calibration_free(parcel->calibration);
    tenon_result_free(parcel->result);
    if (parcel->ends_input)
        tenon_video_reader_free(parcel->video);
    *parcel = (tn_parcel){0};
}

static tn_parcel *parcel_at(tn_queue *queue, size_t place) {
    return &queue->parcels[(queue->first + place) % TN_QUEUE_LENGTH];
}

void tn_queue_init(tn_queue *queue) {
    *queue = (tn_queue){.lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&queue->changed, &attributes);
    pthread_condattr_destroy(&attributes);
}

void tn_queue_destroy(tn_queue *queue) {
    for (size_t i = 0; i < queue->count; i++)
        tn_parcel_clear(parcel_at(queue, i));
    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->lock);
}

void tn_queue_close(tn_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

static void drop_stale(tn_queue *queue, tn_parcel *fresh) {
    if (queue->count == 0 || !fresh->may_be_dropped)
        return;
    tn_parcel *stale = parcel_at(queue, queue->count - 1);
    if (!stale->may_be_dropped)
        return;
    fresh->dropped += stale->dropped + 1;
    tn_parcel_clear(stale);
    queue->count--;
}

bool tn_queue_push(tn_queue *queue, tn_parcel *parcel) {
    pthread_mutex_lock(&queue->lock);
    drop_stale(queue, parcel);
    while (queue->count == TN_QUEUE_LENGTH && !queue->closed)
        pthread_cond_wait(&queue->changed, &queue->lock);
    bool open = !queue->closed;
    if (open)
        *parcel_at(queue, queue->count++) = *parcel;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    return open;
}

static struct timespec deadline_in(int milliseconds) {
    enum { NANOSECONDS = 1000000000 };
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t later = now.tv_nsec + (int64_t)milliseconds * (NANOSECONDS / 1000);
    return (struct timespec){now.tv_sec + later / NANOSECONDS, later % NANOSECONDS};
}

bool tn_queue_pop(tn_queue *queue, int milliseconds, tn_parcel *parcel) {
    struct timespec deadline = deadline_in(milliseconds);
    pthread_mutex_lock(&queue->lock);
    int error = 0;
    while (queue->count == 0 && !queue->closed && !error)
        error = milliseconds < 0 ? pthread_cond_wait(&queue->changed, &queue->lock)
                                 : pthread_cond_timedwait(&queue->changed, &queue->lock, &deadline);
    bool found = queue->count > 0 && !queue->closed;
    if (found) {
        *parcel = *parcel_at(queue, 0);
        queue->first = (queue->first + 1) % TN_QUEUE_LENGTH;
        queue->count--;
        pthread_cond_broadcast(&queue->changed);
    }
    pthread_mutex_unlock(&queue->lock);
    return found;
}
