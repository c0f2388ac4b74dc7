// Starting one of Tenon's own threads.
#ifndef TN_BASE_THREAD_H
#define TN_BASE_THREAD_H

#include <pthread.h>

#include "base/error.h"

// As pthread_create, but with every signal blocked: they belong to the program's own threads.
int tn_thread_try_start(pthread_t *thread, void *(*work)(void *), void *argument);

// The same, with a message if it fails.
tenon_status tn_thread_start(pthread_t *thread, void *(*work)(void *), void *argument);

#endif
