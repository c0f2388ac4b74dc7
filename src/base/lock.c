#include "base/lock.h"

// Shared by all who hold a mutex, and taken whole by a fork. It lets sharers pass a waiting fork,
// so one who holds a mutex can take another.
static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;

void tn_lock(pthread_mutex_t *mutex) {
    pthread_rwlock_rdlock(&gate);
    pthread_mutex_lock(mutex);
}

void tn_unlock(pthread_mutex_t *mutex) {
    pthread_mutex_unlock(mutex);
    pthread_rwlock_unlock(&gate);
}

static void close_gate(void) {
    pthread_rwlock_wrlock(&gate);
}

static void open_gate(void) {
    pthread_rwlock_unlock(&gate);
}

// The child's thread has another id, so it is not the one that may unlock.
static void renew_gate(void) {
    pthread_rwlock_init(&gate, NULL);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(close_gate, open_gate, renew_gate);
}
