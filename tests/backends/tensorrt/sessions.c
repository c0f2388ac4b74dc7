#include "sessions.h"

#include <ftw.h>
#include <pthread.h>
#include <tenon/tenon.h>

#include "backends/library.h"
#include "step.h"

#define must(call) expect_status(call, TENON_OK, "")

enum { LONGEST = 600, THREADS = 4 };

static tn_path scratch, engine_path;

// ---- The model: y = max(x - 1, 0) for float32 x [n], and with `searches`, found = NonZero(y).

static tenon_status add_node(tenon_graph *graph, const char *op, tenon_value *first,
                             tenon_value *second, tenon_value **result) {
    tenon_node *node;
    TN_TRY(tenon_graph_add_node(graph, op, op, (tenon_value *[]){first, second}, second ? 2 : 1, 1,
                                &node));
    *result = tenon_node_output(node, 0);
    return TENON_OK;
}

// A length of -1 is dynamic.
static tenon_model *make_model(int64_t length, bool searches) {
    tenon_model *model;
    tenon_tensor *number;
    tenon_value *x, *one, *y = NULL;
    must(tenon_model_create(17, &model));
    tenon_graph *graph = tenon_model_graph(model);
    must(tenon_graph_add_input(graph, "x", &x));
    must(tenon_value_set_type(x, TENON_FLOAT32, 1, &length, NULL));
    must(tenon_tensor_wrap(TENON_FLOAT32, 0, NULL, &(float){1}, TENON_HOST, &number));
    must(tenon_graph_add_constant(graph, "one", number, &one));
    tenon_tensor_free(number);
    must(add_node(graph, "Sub", x, one, &y));
    must(add_node(graph, "Relu", y, NULL, &y));
    must(tenon_graph_add_output(graph, y));
    if (searches) {
        must(add_node(graph, "NonZero", y, NULL, &y));
        must(tenon_graph_add_output(graph, y));
    }
    must(tenon_model_set_metadata(model, "colour", "\"blue\"\n"));
    return model;
}

static void fill(float *x, int64_t length, int round) {
    for (int64_t i = 0; i < length; i++)
        x[i] = (float)((i * 7 + round * 3) % 5);
}

static void check_values(const float *x, const float *y, int64_t length) {
    for (int64_t i = 0; i < length; i++)
        expect(y[i] == (x[i] > 1 ? x[i] - 1 : 0));
}

static void check_found(const float *x, int64_t length, const tenon_tensor *found) {
    const int64_t *indices = tenon_tensor_data(found);
    size_t count = 0;
    for (int64_t i = 0; i < length; i++)
        if (x[i] > 1)
            expect(count < tenon_tensor_count(found) && indices[count++] == i);
    expect(count == tenon_tensor_count(found));
}

// From the host to the host. Whatever succeeds must be right.
static tenon_status run_once(tenon_session *session, int64_t length, int round) {
    float x[LONGEST];
    fill(x, length, round);
    tenon_tensor *input, *outputs[2] = {0};
    TN_TRY(tenon_tensor_wrap(TENON_FLOAT32, 1, &length, x, TENON_HOST, &input));
    tenon_status status = tenon_session_run(session, &(tenon_feed){"x", input}, 1, outputs, NULL);
    if (status == TENON_OK) {
        expect(tenon_tensor_count(outputs[0]) == (size_t)length);
        check_values(x, tenon_tensor_data(outputs[0]), length);
        if (tenon_session_output_count(session) == 2)
            check_found(x, length, outputs[1]);
    }
    tenon_tensor_free(input);
    tenon_tensor_free(outputs[0]);
    tenon_tensor_free(outputs[1]);
    return status;
}

// ---- Sessions

typedef struct news {
    _Atomic int builds, warnings, shares;
    double share;
    tenon_cancel *cancel; // Raised part of the way through a build.
} news;

static void listen(void *user, const tenon_progress *progress) {
    news *heard = user;
    heard->warnings += progress->warning;
    if (strstr(progress->text, "building a TensorRT engine")) {
        heard->builds++;
        heard->share = 0;
    }
    if (progress->share < 0)
        return;
    expect(progress->share >= heard->share && progress->share <= 1);
    heard->share = progress->share;
    heard->shares++;
    if (heard->cancel && progress->share > 0)
        tenon_cancel_request(heard->cancel);
}

static tenon_status create(const tenon_model *model, news *heard, tenon_session **session) {
    tenon_session_options options = {sizeof options, "tensorrt", .on_progress = listen,
                                     .user = heard, .cancel = heard->cancel};
    return tenon_session_create(model, &options, session);
}

static tenon_session *open_model(int64_t length, bool searches, news *heard) {
    tenon_model *model = make_model(length, searches);
    tenon_session *session;
    must(create(model, heard, &session));
    tenon_model_free(model);
    return session;
}

// ---- The cases

static void fixed_shapes(void) {
    news heard = {0};
    for (int i = 0; i < 2; i++) {
        tenon_session *session = open_model(100, false, &heard);
        expect(heard.builds == 1 && heard.shares > 2 && heard.share == 1 && !heard.warnings);
        expect(tn_equal(tenon_session_device(session), "cuda:0"));
        for (int round = 0; round < 5; round++) // From the third on, these are replays.
            must(run_once(session, 100, round));
        tenon_session_free(session);
    }
}

// Twelve ranges are more than a session keeps, so the second pass is from the cache.
static void changing_shapes(void) {
    static const int64_t lengths[] = {0, 1, 3, 4, 7, 5, 9, 17, 33, 65, 129, 257, 513, 600, 2};
    news heard = {0};
    tenon_session *session = open_model(-1, true, &heard);
    expect(heard.builds == 0);
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < TN_COUNT_OF(lengths); i++)
            must(run_once(session, lengths[i], round));
        expect(heard.builds == 12 && !heard.warnings);
    }
    tenon_session_free(session);
}

static void *run_many(void *session) {
    for (int round = 0; round < 60; round++)
        must(run_once(session, 5 << round / 10, round));
    expect(rig_current() == NULL);
    return NULL;
}

// Some threads build while others capture.
static void threads(void) {
    news heard = {0};
    tenon_session *session = open_model(-1, false, &heard);
    pthread_t each[THREADS];
    for (int i = 0; i < THREADS; i++)
        expect(pthread_create(&each[i], NULL, run_many, session) == 0);
    for (int i = 0; i < THREADS; i++)
        expect(pthread_join(each[i], NULL) == 0);
    expect(heard.builds == 6);
    tenon_session_free(session);
}

// In the caller's context. The output outlives its session.
static void device_pointers(void) {
    int64_t length = 100;
    float x[LONGEST], y[LONGEST];
    rig_push(rig_own_context());
    tenon_session *session = open_model(length, false, &(news){0});
    void *memory = rig_allocate(sizeof x);
    tenon_tensor *input, *output = NULL;
    must(tenon_tensor_wrap(TENON_FLOAT32, 1, &length, memory, TENON_CUDA, &input));
    tenon_run_options options = {sizeof options, .output_place = TENON_CUDA};
    for (int round = 0; round < 4; round++) {
        fill(x, length, round);
        rig_write(memory, x, length * sizeof *x);
        must(tenon_session_run(session, &(tenon_feed){"x", input}, 1, &output, &options));
        expect(tenon_tensor_place(output) == TENON_CUDA && rig_current() == rig_own_context());
    }
    must(run_once(session, length, 9));
    tenon_session_free(session);
    rig_read(y, tenon_tensor_data(output), length * sizeof *y);
    check_values(x, y, length);

    tenon_model *model = make_model(length, false);
    must(tenon_session_create(model, NULL, &session));
    expect_status(tenon_session_run(session, &(tenon_feed){"x", input}, 1, &output, &options),
                  TENON_ERROR_ARGUMENT, "the cpu backend cannot put its outputs there");
    tenon_session_free(session);
    tenon_model_free(model);
    tenon_tensor_free(output);
    tenon_tensor_free(input);
    rig_free(memory);
    rig_pop();
}

static void cancelled_build(void) {
    news heard = {0};
    tenon_session *session;
    tenon_model *model = make_model(8, false);
    must(tenon_cancel_create(&heard.cancel));
    expect_status(create(model, &heard, &session), TENON_ERROR_CANCELLED, "cancelled");
    expect(heard.share > 0 && heard.share < 0.5);
    tenon_cancel_free(heard.cancel);
    heard.cancel = NULL;
    must(create(model, &heard, &session));
    expect(heard.builds == 2 && !heard.warnings);
    tenon_session_free(session);
    tenon_model_free(model);
}

typedef struct queue {
    tenon_session *session;
    tenon_cancel *cancel;
    tenon_status status;
} queue;

static void *run_behind_the_build(void *context) {
    queue *q = context;
    float x[10] = {0};
    tenon_tensor *input, *outputs[2] = {0};
    must(tenon_tensor_wrap(TENON_FLOAT32, 1, &(int64_t){10}, x, TENON_HOST, &input));
    q->status = tenon_session_run(q->session, &(tenon_feed){"x", input}, 1, outputs,
                                  &(tenon_run_options){sizeof(tenon_run_options), q->cancel});
    tenon_tensor_free(input);
    return NULL;
}

// The build goes on only when the other run has given up waiting for it.
static void hold_up_the_build(void *user, const tenon_progress *progress) {
    queue *q = user;
    pthread_t thread;
    if (progress->share < 0 || tenon_cancel_requested(q->cancel))
        return;
    tenon_cancel_request(q->cancel);
    expect(pthread_create(&thread, NULL, run_behind_the_build, q) == 0);
    pthread_join(thread, NULL);
}

static void cancelled_wait(void) {
    queue q = {0};
    tenon_model *model = make_model(-1, false);
    tenon_session_options options = {sizeof options, "tensorrt", .on_progress = hold_up_the_build,
                                     .user = &q};
    must(tenon_cancel_create(&q.cancel));
    must(tenon_session_create(model, &options, &q.session));
    must(run_once(q.session, 10, 0));
    expect(q.status == TENON_ERROR_CANCELLED);
    tenon_session_free(q.session);
    tenon_cancel_free(q.cancel);
    tenon_model_free(model);
}

static tenon_status build_file(const tenon_model *model, bool plain) {
    tenon_shape_range range = {"x", 1, &(int64_t){2}, &(int64_t){10}, &(int64_t){50}};
    tenon_build_options options;
    tenon_build_options_init(&options, sizeof options);
    options.ranges = &range;
    options.range_count = 1;
    options.plain = plain;
    return tenon_engine_build(model, engine_path.text, &options);
}

static void engine_files(void) {
    tenon_model *model = make_model(-1, true), *engine;
    for (int plain = 0; plain < 2; plain++) {
        must(build_file(model, plain));
        must(tenon_model_load(engine_path.text, NULL, &engine));
        expect(tenon_model_is_engine(engine) && !tenon_model_is_engine(model));
        const char *colour = tenon_model_metadata(engine, "colour");
        expect(plain ? !colour : tn_equal(colour, "\"blue\"\n"));
        tenon_session *session;
        must(tenon_session_create(engine, NULL, &session));
        tenon_model_free(engine);
        for (int length = 2; length <= 50; length += 12)
            must(run_once(session, length, length));
        expect_status(run_once(session, 51, 0), TENON_ERROR_INVALID,
                      "the engine takes [2] to [50]");
        tenon_session_free(session);
    }
    tenon_model_free(model);
}

// ---- Faults

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *where) {
    (void)facts, (void)kind;
    return where->level ? remove(path) : 0;
}

static void empty_scratch(void) {
    expect(nftw(scratch.text, remove_entry, 4, FTW_DEPTH | FTW_PHYS) == 0);
}

static tenon_status run_and_free(tenon_session *session) {
    tenon_status status = TENON_OK;
    for (int round = 0; status == TENON_OK && round < 3; round++)
        status = run_once(session, 10, round);
    tenon_session_free(session);
    return status;
}

static tenon_status through_the_cache(const tenon_model *model) {
    news heard = {0};
    tenon_session *session;
    for (int i = 0; i < 2; i++) {
        TN_TRY(create(model, &heard, &session));
        TN_TRY(run_and_free(session));
    }
    return TENON_OK;
}

static tenon_status through_files(const tenon_model *model) {
    tenon_session *session;
    for (int plain = 0; plain < 2; plain++) {
        TN_TRY(build_file(model, plain));
        TN_TRY(tenon_session_open(engine_path.text, NULL, &session));
        TN_TRY(run_and_free(session));
    }
    return TENON_OK;
}

static void fail_each_call(const fault_source *source, __typeof__(through_files) *work,
                           bool searches) {
    tenon_model *model = make_model(-1, searches);
    must(work(model)); // The symbols that clones share have grown by now.
    size_t memory = tenon_memory_in_use(), failures = 0;
    for (size_t spared = 0, made = 1; spared < made; spared++) {
        empty_scratch();
        size_t before = source->call_count();
        source->fail_after(spared);
        tenon_error_set("%s", "");
        tenon_status status = work(model);
        made = source->call_count() - before;
        source->fail_after(SIZE_MAX);
        expect(status == TENON_OK || (spared < made && *tenon_error_message()));
        expect(tenon_memory_in_use() == memory);
        failures += status != TENON_OK;
        made += spared < made; // A failure ends the work early, with calls still to try.
    }
    expect(failures > 20);
    tenon_model_free(model);
}

static void failed_allocations(void) {
    static const fault_source source = {tenon_memory_allocation_count, tenon_memory_fail_after};
    fail_each_call(&source, through_the_cache, false);
    fail_each_call(&source, through_files, true);
}

const session_case session_cases[] = {
    {"session: fixed shapes", fixed_shapes},
    {"session: changing shapes", changing_shapes},
    {"session: threads", threads},
    {"session: device pointers", device_pointers},
    {"session: a cancelled build", cancelled_build},
    {"session: a cancelled wait for another's build", cancelled_wait},
    {"session: engine files", engine_files},
    {"session: failed allocations", failed_allocations},
};
const size_t session_case_count = TN_COUNT_OF(session_cases);

static size_t begin(void) {
    // In memory if it can be, since each file that Tenon writes is flushed to its disk.
    scratch = (tn_path){"/dev/shm/tenon-test-XXXXXX"};
    if (!mkdtemp(scratch.text)) {
        scratch = (tn_path){"/tmp/tenon-test-XXXXXX"};
        expect(mkdtemp(scratch.text));
    }
    engine_path = scratch;
    tn_text_append(engine_path.text, sizeof engine_path.text, "/m.engine");
    expect(setenv("TENON_CACHE", scratch.text, 1) == 0);
    expect(setenv("TENON_TENSORRT_LIBRARY", NVINFER_DOUBLE, 1) == 0);
    expect(setenv("TENON_TENSORRT_MODULE", NVINFER_DOUBLE, 1) == 0);
    return tenon_memory_in_use();
}

static void end(size_t memory) {
    empty_scratch();
    expect(remove(scratch.text) == 0 && tenon_memory_in_use() == memory);
}

void play_session_case(const session_case *entry) {
    size_t memory = begin();
    entry->play();
    end(memory);
}

void play_sessions_with_faults(const fault_source *source) {
    size_t memory = begin();
    fail_each_call(source, through_the_cache, false);
    fail_each_call(source, through_files, true);
    end(memory);
}
