#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/system.h>

#include "base/size.h"
#include "base/thread.h"

// A share is the tasks that are left to one thread, in one word: its first and its end. Claiming a
// task is one compare-and-swap, and the job cannot end before that task does, so a worker reads the
// job only after a claim, and nobody waits for one that woke late.
enum { INDEX_BITS = 30, MAX_TASKS = (1 << INDEX_BITS) - 1 };
enum { SPINS_BETWEEN_YIELDS = 256 };
static const double SPIN_SECONDS_BORROWED = 2e-3, SPIN_SECONDS_RETURNED = 50e-6;

typedef struct member {
    _Alignas(64) _Atomic uint64_t share;
    tn_team *team;
    int index;
} member;

struct tn_team {
    _Alignas(64) atomic_uint job_serial;
    atomic_int width; // 0 while the team is not borrowed.
    tn_task *task;
    const void *job;
    int64_t first_index;
    _Alignas(64) _Atomic int64_t unfinished;
    _Alignas(64) atomic_int sleepers;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    int size; // The threads that exist, the borrower included.
    tn_team *next_idle;
    member members[TN_MAX_THREADS];
};

static struct {
    pthread_mutex_t lock;
    tn_team *idle;
    int busy_threads;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

uint64_t tn_flush_subnormals(void) {
    uint64_t state = 0;
#if defined(__x86_64__)
    state = __builtin_ia32_stmxcsr();
    tn_restore_float_state(state | 0x8040);
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, fpcr" : "=r"(state));
    tn_restore_float_state(state | 1 << 24);
#endif
    return state;
}

void tn_restore_float_state(uint64_t state) {
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr((unsigned)state);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(state));
#else
    (void)state;
#endif
}

// One turn of a waiting loop. Now and then it gives way, in case the awaited thread needs this CPU.
static bool spin(unsigned *turns) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
    if (++*turns % SPINS_BETWEEN_YIELDS != 0)
        return false;
    sched_yield();
    return true;
}

// The owner takes from the front and helpers from the back. Gives -1 if nothing is left.
static int64_t claim(member *from, int thread) {
    uint64_t share = atomic_load(&from->share);
    for (;;) {
        int64_t first = (int64_t)(share & MAX_TASKS),
                end = (int64_t)(share >> INDEX_BITS & MAX_TASKS);
        if (first == end)
            return -1;
        bool own = from->index == thread;
        uint64_t rest = own ? share + 1 : share - (UINT64_C(1) << INDEX_BITS);
        if (atomic_compare_exchange_weak(&from->share, &share, rest))
            return own ? first : end - 1;
    }
}

static void do_tasks(tn_team *team, int thread) {
    int width = team->width;
    for (int offset = 0; offset < width; offset++) {
        member *from = &team->members[(thread + offset) % width];
        int64_t done = 0;
        for (int64_t index; (index = claim(from, thread)) >= 0; done++)
            team->task(team->job, team->first_index + index, thread);
        if (done)
            team->unfinished -= done;
    }
}

static void sleep_until_needed(tn_team *team, unsigned seen) {
    pthread_mutex_lock(&team->lock);
    team->sleepers++;
    while (team->job_serial == seen)
        pthread_cond_wait(&team->wake, &team->lock);
    team->sleepers--;
    pthread_mutex_unlock(&team->lock);
}

static void await_job(tn_team *team, unsigned seen) {
    double start = 0;
    for (unsigned turns = 0; team->job_serial == seen;) {
        if (!spin(&turns))
            continue;
        double now = tenon_clock_seconds();
        if (start == 0)
            start = now;
        if (now - start > (team->width ? SPIN_SECONDS_BORROWED : SPIN_SECONDS_RETURNED))
            sleep_until_needed(team, seen);
    }
}

static void *work(void *argument) {
    const member *self = argument;
    tn_flush_subnormals();
    for (;;) {
        unsigned seen = self->team->job_serial;
        do_tasks(self->team, self->index);
        await_job(self->team, seen);
    }
    return NULL;
}

static void start_workers(tn_team *team, int size) {
    for (pthread_t thread; team->size < size; team->size++) {
        if (tn_thread_try_start(&thread, work, &team->members[team->size]) != 0)
            break;
        pthread_setname_np(thread, "tenon");
        pthread_detach(thread);
    }
}

// Teams last as long as the process, so they are not counted as memory in use.
static tn_team *create_team(void) {
    tn_team *team = aligned_alloc(_Alignof(tn_team), sizeof *team);
    if (!team)
        return NULL;
    memset(team, 0, sizeof *team);
    pthread_mutex_init(&team->lock, NULL);
    pthread_cond_init(&team->wake, NULL);
    team->size = 1;
    for (int i = 0; i < TN_MAX_THREADS; i++) {
        team->members[i].team = team;
        team->members[i].index = i;
    }
    return team;
}

// The child of a fork has none of the workers.
static void forget_teams(void) {
    pthread_mutex_init(&pool.lock, NULL);
    pool.idle = NULL;
    pool.busy_threads = 0;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_teams);
}

// A team always works at its full size, so this takes the largest that is not too large.
static tn_team *take_idle_team(int width) {
    tn_team **best = NULL;
    for (tn_team **link = &pool.idle; *link; link = &(*link)->next_idle)
        if ((*link)->size <= width && (!best || (*link)->size > (*best)->size))
            best = link;
    if (!best)
        return create_team();
    tn_team *team = *best;
    *best = team->next_idle;
    return team;
}

tn_team *tn_team_borrow(int threads, int cpus) {
    if (threads <= 1)
        return NULL;
    pthread_mutex_lock(&pool.lock);
    int width =
        (int)tn_min(tn_min(threads, TN_MAX_THREADS), tn_max(threads, cpus) - pool.busy_threads);
    tn_team *team = width > 1 ? take_idle_team(width) : NULL;
    if (team) {
        if (team->size < width)
            start_workers(team, width);
        team->width = team->size;
        pool.busy_threads += team->size;
    }
    pthread_mutex_unlock(&pool.lock);
    return team;
}

void tn_team_return(tn_team *team) {
    if (!team)
        return;
    pthread_mutex_lock(&pool.lock);
    pool.busy_threads -= team->width;
    team->width = 0;
    team->next_idle = pool.idle;
    pool.idle = team;
    pthread_mutex_unlock(&pool.lock);
}

static void run_job(tn_team *team, int64_t count) {
    uint64_t width = (uint64_t)team->width;
    team->unfinished = count;
    for (uint64_t i = 0; i < width; i++) {
        uint64_t first = (count * i + width - 1) / width,
                 end = (count * (i + 1) + width - 1) / width;
        atomic_store_explicit(&team->members[i].share, first | end << INDEX_BITS,
                              memory_order_release);
    }
    team->job_serial++;
    if (team->sleepers) {
        pthread_mutex_lock(&team->lock);
        pthread_cond_broadcast(&team->wake);
        pthread_mutex_unlock(&team->lock);
    }
    do_tasks(team, 0);
    for (unsigned turns = 0; team->unfinished;)
        spin(&turns);
}

void tn_team_run(tn_team *team, int64_t count, tn_task *task, const void *job) {
    if (!team || count <= 1) {
        for (int64_t index = 0; index < count; index++)
            task(job, index, 0);
        return;
    }
    team->task = task;
    team->job = job;
    for (team->first_index = 0; team->first_index < count; team->first_index += MAX_TASKS)
        run_job(team, tn_min(count - team->first_index, MAX_TASKS));
}
