// One thread polls for all runs, since a flag may be raised in a signal handler, which can wake
// nobody. It outlasts the pauses between runs, so a run costs two locks and no system call.
#include "backends/watch.h"
#include "base/thread.h"

#include <pthread.h>
#include <string.h>
#include <time.h>

enum { TICK_NANOSECONDS = 20 * 1000 * 1000, IDLE_TICKS = 50 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static tn_watch *watches;
static bool polling;
static int idle_ticks;

static bool poll_once(void) {
    pthread_mutex_lock(&lock);
    for (tn_watch *watch = watches; watch; watch = watch->next) {
        if (tenon_cancel_requested(watch->cancel)) {
            watch->fired = true;
            watch->interrupt(watch->target);
        }
    }
    idle_ticks = watches ? 0 : idle_ticks + 1;
    bool goes_on = polling = idle_ticks < IDLE_TICKS;
    pthread_mutex_unlock(&lock);
    return goes_on;
}

static void *poll_until_idle(void *unused) {
    do
        nanosleep(&(struct timespec){.tv_nsec = TICK_NANOSECONDS}, NULL);
    while (poll_once());
    return unused;
}

// A child has neither the thread nor the runs of the others.
static void reset_in_child(void) {
    pthread_mutex_init(&lock, NULL);
    watches = NULL;
    polling = false;
}

static void prepare_for_forks(void) {
    pthread_atfork(NULL, NULL, reset_in_child);
}

static tenon_status start_polling(void) {
    pthread_t thread;
    TN_TRY(tn_thread_start(&thread, poll_until_idle, NULL));
    pthread_detach(thread);
    polling = true;
    return TENON_OK;
}

tenon_status tn_watch_begin(tn_watch *watch) {
    if (!watch->cancel)
        return TENON_OK;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_for_forks);
    pthread_mutex_lock(&lock);
    tenon_status status = polling ? TENON_OK : start_polling();
    if (status == TENON_OK) {
        watch->next = watches;
        watches = watch;
        idle_ticks = 0;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

void tn_watch_end(tn_watch *watch) {
    if (!watch->cancel)
        return;
    pthread_mutex_lock(&lock);
    tn_watch **link = &watches;
    while (*link != watch)
        link = &(*link)->next;
    *link = watch->next;
    pthread_mutex_unlock(&lock);
}
