#include "base/thread.h"

#include <signal.h>
#include <string.h>

int tn_thread_try_start(pthread_t *thread, void *(*work)(void *), void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, NULL, work, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

tenon_status tn_thread_start(pthread_t *thread, void *(*work)(void *), void *argument) {
    int error = tn_thread_try_start(thread, work, argument);
    return error ? tn_fail(TENON_ERROR_MEMORY, "out of memory: cannot start a thread: %s",
                           strerror(error))
                 : TENON_OK;
}
