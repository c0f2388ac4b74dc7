// The pool as the system sees it: how many workers there are, that they sleep, and forks.
#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "support/detector.h"

enum { CHANNELS = 32, SIDE = 16, TEAM = 3 };

typedef struct census {
    int workers, asleep;
    long long switches; // How often they have been given a CPU, or have lost one.
} census;

static void count_thread(const char *path, census *all) {
    FILE *status = fopen(path, "re");
    bool is_worker = false;
    for (char line[256]; status && fgets(line, sizeof line, status);) {
        if (strcmp(line, "Name:\ttenon\n") == 0)
            all->workers += is_worker = true;
        all->asleep += is_worker && strncmp(line, "State:\tS", 8) == 0;
        if (is_worker && strstr(line, "ctxt_switches:"))
            all->switches += strtoll(strchr(line, ':') + 1, NULL, 10);
    }
    if (status)
        fclose(status);
}

static census take_census(void) {
    census all = {0};
    glob_t found = {0};
    glob("/proc/self/task/*/status", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        count_thread(found.gl_pathv[i], &all);
    globfree(&found);
    return all;
}

// Workers that spin, or that wake to poll, never look the same twice.
static bool workers_come_to_rest(void) {
    for (int looks = 0; looks < 200; looks++) {
        census before = take_census();
        usleep(100 * 1000);
        census after = take_census();
        if (after.asleep == after.workers && after.switches == before.switches)
            return true;
    }
    return false;
}

static void models_share_workers_that_sleep_when_idle(void **state) {
    (void)state;
    tenon_session *sessions[4];
    tenon_tensor *image = make_detector_input(SIDE, SIDE), *rows = NULL;
    for (size_t i = 0; i < TN_COUNT_OF(sessions); i++) {
        tenon_model *model = make_detector(CHANNELS + (int64_t)i);
        sessions[i] = open_detector(model, "cpu", TEAM);
        tenon_model_free(model);
    }
    for (size_t i = 0; i < 3 * TN_COUNT_OF(sessions); i++)
        assert_ok(run_detector(sessions[i % TN_COUNT_OF(sessions)], image, NULL, &rows));
    assert_int_equal(take_census().workers, TEAM - 1);
    assert_true(workers_come_to_rest());
    for (size_t i = 0; i < TN_COUNT_OF(sessions); i++)
        tenon_session_free(sessions[i]);
    tenon_tensor_free(image);
    tenon_tensor_free(rows);
}

static void a_session_takes_its_size_from_the_affinity(void **state) {
    (void)state;
    cpu_set_t allowed, one;
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    tenon_model *model = make_detector(CHANNELS);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    tenon_session *narrow = open_detector(model, "cpu", 0);
    assert_int_equal(sched_setaffinity(0, sizeof allowed, &allowed), 0);
    tenon_session *wide = open_detector(model, "cpu", 0);
    assert_int_equal(tenon_session_threads(narrow), 1);
    assert_int_equal(tenon_session_threads(wide), tenon_cpu_count());
    tenon_session_free(narrow);
    tenon_session_free(wide);
    tenon_model_free(model);
}

// ---- Forking while another thread runs

typedef struct race {
    tenon_session *session;
    const tenon_tensor *image;
    _Atomic bool ended;
} race;

static void *run_until_ended(void *context) {
    race *r = context;
    while (!r->ended) {
        tenon_tensor *rows = NULL;
        if (run_detector(r->session, r->image, NULL, &rows) != TENON_OK)
            r->ended = true;
        tenon_tensor_free(rows);
    }
    return NULL;
}

typedef struct fork_case {
    const char *backend;
    size_t bytes; // The fork comes as soon as the other thread has allocated so many.
    int workers;  // That the child starts.
} fork_case;

static pid_t fork_and_run(const race *r, const tenon_tensor *wanted, int workers) {
    pid_t child = fork();
    if (child != 0)
        return child;
    tenon_tensor *rows = NULL;
    alarm(30); // It ends a child that waits for a lock which nobody will open.
    bool right = run_detector(r->session, r->image, NULL, &rows) == TENON_OK &&
                 tensors_match(rows, wanted, 0) && take_census().workers == workers;
    _exit(!right);
}

// Only a session's first run packs weights, so each round has a new one.
static void fork_during_a_run(const fork_case *c, const tenon_model *model,
                              const tenon_tensor *image, const tenon_tensor *wanted) {
    race r = {open_detector(model, c->backend, TEAM), image};
    size_t before = tenon_memory_in_use();
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run_until_ended, &r), 0);
    while (!r.ended && tenon_memory_in_use() < before + c->bytes)
        sched_yield();
    pid_t child = fork_and_run(&r, wanted, c->workers);
    bool other_failed = atomic_exchange(&r.ended, true);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    pthread_join(thread, NULL);
    tenon_session_free(r.session);
    assert_false(other_failed);
    assert_int_equal(status, 0);
}

static void a_child_can_run_the_session_that_another_thread_was_running(void **state) {
    (void)state;
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip(); // Their own locks do not survive such a fork.
#endif
    enum { WIDE = 384 };
    // The engine holds a lock while it packs the Loop's weights into that room.
    static const fork_case cases[] = {{"cpu", sizeof(float) * WIDE * WIDE * 9, TEAM - 1},
                                      {"reference", 1, 0}};
    tenon_model *model = make_detector(WIDE);
    tenon_tensor *image = make_detector_input(2, 2), *wanted = NULL;
    for (const fork_case *c = cases; c < cases + TN_COUNT_OF(cases); c++) {
        tenon_session *serial = open_detector(model, c->backend, TEAM);
        assert_ok(run_detector(serial, image, NULL, &wanted));
        tenon_session_free(serial);
        for (int round = 0; round < 8; round++)
            fork_during_a_run(c, model, image, wanted);
    }
    tenon_tensor_free(wanted);
    tenon_tensor_free(image);
    tenon_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(models_share_workers_that_sleep_when_idle),
        cmocka_unit_test(a_session_takes_its_size_from_the_affinity),
        cmocka_unit_test(a_child_can_run_the_session_that_another_thread_was_running),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
