// Locking a mutex so that a fork waits for it to be unlocked. Otherwise a child, which has only the
// thread that forked, could find the mutex held for ever and what it guards half changed.
//
// For stretches that neither call the user back nor load libraries.
#ifndef TN_BASE_LOCK_H
#define TN_BASE_LOCK_H

#include <pthread.h>

void tn_lock(pthread_mutex_t *mutex);
void tn_unlock(pthread_mutex_t *mutex);

#endif
