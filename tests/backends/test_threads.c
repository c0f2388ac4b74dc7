// Eight threads share a model, a session or a pipeline, and get what one thread gets, bit for bit.
// `make test-threads` runs this under ThreadSanitizer.
#include <pthread.h>
#include <sched.h>

#include "cpu/program.h"
#include "support/detector.h"

enum { THREADS = 8, CHANNELS = 24, SHAPES = 2 * TN_PLANS_PER_STAGE + 1, TEAM = 3 };

typedef struct shared {
    const char *backend;
    tenon_model *model;
    tenon_session *session;
    tenon_pipeline *pipeline;
    tenon_cancel *cancel;
    tenon_tensor *inputs[SHAPES], *wanted[SHAPES];
    tenon_image *images[SHAPES];
    tenon_result *found[SHAPES];
    _Atomic int runs;
} shared;

// Whether all went well. cmocka's assertions are for the main thread only.
typedef bool thread_work(shared *s, int thread);

typedef struct worker {
    shared *s;
    thread_work *work;
    pthread_barrier_t *start;
    int index;
    bool right;
} worker;

static void *start_work(void *context) {
    worker *w = context;
    pthread_barrier_wait(w->start);
    w->right = w->work(w->s, w->index);
    return NULL;
}

static void on_all_threads(shared *s, thread_work *work) {
    pthread_barrier_t start;
    pthread_t threads[THREADS];
    worker workers[THREADS];
    pthread_barrier_init(&start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){s, work, &start, i};
        assert_int_equal(pthread_create(&threads[i], NULL, start_work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&start);
    for (int i = 0; i < THREADS; i++)
        assert_true(workers[i].right);
}

// The answers come from a session of their own, so the shared one has yet to plan and to pack.
static int set_up(void **state) {
    shared *s = tn_new(shared, 1);
    *s = (shared){*state, make_detector(CHANNELS)};
    tenon_session *serial = open_detector(s->model, s->backend, TEAM);
    for (int i = 0; i < SHAPES; i++) {
        // The largest are for `cpu`, which chooses other kernels for them, and packs again.
        int side = tn_equal(s->backend, "cpu") ? 1 + i : 1;
        s->inputs[i] = make_detector_input(side, 1 + i * 7 % 5);
        assert_ok(run_detector(serial, s->inputs[i], NULL, &s->wanted[i]));
    }
    tenon_session_free(serial);
    s->session = open_detector(s->model, s->backend, TEAM);
    assert_ok(tenon_cancel_create(&s->cancel));
    *state = s;
    return 0;
}

static int tear_down(void **state) {
    shared *s = *state;
    for (int i = 0; i < SHAPES; i++) {
        tenon_tensor_free(s->inputs[i]);
        tenon_tensor_free(s->wanted[i]);
        tenon_image_free(s->images[i]);
        tenon_result_free(s->found[i]);
    }
    tenon_cancel_free(s->cancel);
    tenon_pipeline_free(s->pipeline);
    tenon_session_free(s->session);
    tenon_model_free(s->model);
    tn_free(s);
    assert_int_equal(tenon_memory_in_use(), 0);
    return 0;
}

// Each thread has an order of its own, since the number of shapes is prime.
static int shape_for(int thread, int turn) {
    return (thread + turn * (1 + thread)) % SHAPES;
}

static bool runs_match(shared *s, tenon_session *session, int thread, int turns) {
    tenon_tensor *rows = NULL;
    bool right = true;
    for (int turn = 0; right && turn < turns; turn++) {
        int shape = shape_for(thread, turn);
        right = run_detector(session, s->inputs[shape], NULL, &rows) == TENON_OK &&
                tensors_match(rows, s->wanted[shape], 0);
    }
    tenon_tensor_free(rows);
    return right;
}

// ---- One session

static bool run_every_shape(shared *s, int thread) {
    return runs_match(s, s->session, thread, SHAPES);
}

static void threads_share_a_session(void **state) {
    on_all_threads(*state, run_every_shape);
}

// ---- One model

// Simplifying adds to the table of symbolic dimensions, which a model shares with its copies.
static bool open_and_run(shared *s, int thread) {
    tenon_model *simple = NULL;
    tenon_session *session = NULL;
    tenon_session_options options = {sizeof options, s->backend, TEAM};
    tenon_edit_options unverified = {sizeof unverified};
    bool right = tenon_model_simplify(s->model, NULL, &unverified, &simple, NULL) == TENON_OK &&
                 tenon_session_create(s->model, &options, &session) == TENON_OK &&
                 runs_match(s, session, thread, 2);
    tenon_session_free(session);
    tenon_model_free(simple);
    return right;
}

static void threads_open_sessions_of_one_model(void **state) {
    on_all_threads(*state, open_and_run);
}

// ---- One pipeline

static tenon_pipeline *open_pipeline(const shared *s) {
    static const char *const entries[][2] = {{"head", "rows"},
                                             {"columns", "x1,y1,x2,y2,score,class"},
                                             {"size", "8x8"},
                                             {"std", "255"},
                                             {"score", "0.01"}};
    tenon_recipe *recipe;
    tenon_pipeline *pipeline;
    tenon_session_options options = {sizeof options, s->backend, TEAM};
    assert_ok(tenon_recipe_create(&recipe));
    for (size_t i = 0; i < TN_COUNT_OF(entries); i++)
        assert_ok(tenon_recipe_set(recipe, entries[i][0], entries[i][1]));
    assert_ok(tenon_pipeline_create(s->model, recipe, &options, &pipeline));
    tenon_recipe_free(recipe);
    return pipeline;
}

static const tenon_tensor *boxes_of(const tenon_result *result) {
    const tenon_tensor *boxes = NULL;
    tenon_instances_get(tenon_result_instances(result), "boxes", &boxes);
    return boxes;
}

static bool detect_in_every_image(shared *s, int thread) {
    bool right = true;
    for (int turn = 0; right && turn < SHAPES; turn++) {
        int shape = shape_for(thread, turn);
        tenon_result *result = NULL;
        right = tenon_pipeline_run(s->pipeline, s->images[shape], NULL, &result) == TENON_OK &&
                tensors_match(boxes_of(result), boxes_of(s->found[shape]), 0);
        tenon_result_free(result);
    }
    return right;
}

static void threads_share_a_pipeline(void **state) {
    shared *s = *state;
    tenon_pipeline *serial = open_pipeline(s);
    uint64_t seed = 1;
    for (int i = 0; i < SHAPES; i++) {
        int width = 10 + i, height = 40 - i;
        assert_ok(tenon_image_create(TENON_PIXEL_RGB, width, height, &s->images[i]));
        for (int y = 0; y < height; y++)
            for (int x = 0; x < 3 * width; x++)
                tenon_image_mutable_row(s->images[i], y)[x] = (uint8_t)random_below(&seed, 256);
        assert_ok(tenon_pipeline_run(serial, s->images[i], NULL, &s->found[i]));
    }
    tenon_pipeline_free(serial);
    s->pipeline = open_pipeline(s);
    on_all_threads(s, detect_in_every_image);
}

// ---- Cancelling

static bool run_until_cancelled(shared *s, int thread) {
    tenon_tensor *rows = NULL;
    tenon_status status;
    for (int turn = 0;; turn++, s->runs++) {
        int shape = shape_for(thread, turn);
        status = run_detector(s->session, s->inputs[shape], s->cancel, &rows);
        if (status != TENON_OK || !tensors_match(rows, s->wanted[shape], 0))
            break;
    }
    tenon_tensor_free(rows);
    s->runs += THREADS; // So that a failure does not leave the canceller waiting.
    return status == TENON_ERROR_CANCELLED;
}

// The first thread stops the odd ones. The others have no flag, and must not notice.
static bool cancel_or_run(shared *s, int thread) {
    while (thread == 0 && s->runs < THREADS)
        sched_yield();
    if (thread == 0)
        tenon_cancel_request(s->cancel);
    return (thread % 2 == 0 || run_until_cancelled(s, thread)) &&
           runs_match(s, s->session, thread, 4);
}

static void one_thread_cancels_others(void **state) {
    on_all_threads(*state, cancel_or_run);
}

#define ON(backend, test)                                                                          \
    { #test " on " backend, test, set_up, tear_down, backend }

int main(void) {
    const struct CMUnitTest tests[] = {
        ON("cpu", threads_share_a_session),
        ON("reference", threads_share_a_session),
        ON("cpu", threads_open_sessions_of_one_model),
        ON("reference", threads_open_sessions_of_one_model),
        ON("cpu", threads_share_a_pipeline),
        ON("cpu", one_thread_cancels_others),
        ON("reference", one_thread_cancels_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
