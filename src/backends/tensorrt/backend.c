// TensorRT as a backend: it finds an engine for the shapes of each run, in the session, in the
// cache, or by building one.
#include <pthread.h>
#include <tenon/system.h>
#include <time.h>

#include "backends/tensorrt/cache.h"
#include "backends/tensorrt/file.h"

// Each holds its weights and working memory on the GPU. One that is dropped is still in the cache.
enum { MOST_ENGINES = 8 };

typedef struct slot {
    tn_trt_loaded *engine;
    tn_trt_range *ranges; // NULL if the session has no other engine, whatever the shapes.
    uint64_t last_use;
} slot;

typedef struct state {
    tn_trt_site site;
    tn_phrase device;
    tn_trt_order order; // Without ranges.
    uint64_t fingerprint;
    pthread_mutex_t obtaining; // Held for minutes, so that threads with one need build once.
    pthread_mutex_t lock;      // For what follows.
    slot slots[MOST_ENGINES];
    uint64_t uses;
} state;

static void clear_slot(slot *place) {
    tn_trt_release(place->engine);
    tn_free(place->ranges);
    *place = (slot){0};
}

// ---- Obtaining an engine. These fill a slot that has ranges, and the caller clears it on failure.

static tn_trt_order order_for(const state *self, const slot *place, const tenon_cancel *cancel) {
    tn_trt_order order = self->order;
    order.ranges = place->ranges;
    order.options.cancel = cancel;
    return order;
}

static tenon_status fetch(const state *self, slot *place) {
    tn_trt_order order = order_for(self, place, NULL);
    return tn_trt_cache_fetch(&order, self->fingerprint, &place->engine);
}

static tenon_status build(const state *self, slot *place, const tenon_cancel *cancel) {
    tn_trt_order order = order_for(self, place, cancel);
    tenon_model *wrapper;
    tenon_status status = tn_trt_build(&order, &wrapper, &place->engine);
    if (status == TENON_OK)
        tn_trt_cache_store(&order, self->fingerprint, wrapper);
    tenon_model_free(wrapper);
    return status;
}

// A model may not suit the ends of a range, as one that cuts its image into patches of 14 does not.
// It then gets an engine for the very shapes.
static tenon_status fetch_or_build(const state *self, slot *wide, slot *exact,
                                   const tenon_cancel *cancel) {
    bool differ = false;
    for (size_t i = 0; i < tenon_graph_input_count(self->order.model->graph); i++)
        differ |= tn_trt_range_is_wide(&wide->ranges[i]);
    TN_TRY(fetch(self, wide));
    if (!wide->engine && differ)
        TN_TRY(fetch(self, exact));
    if (wide->engine || exact->engine)
        return TENON_OK;
    tenon_status status = build(self, wide, cancel);
    if (!differ || (status != TENON_ERROR_DEVICE && status != TENON_ERROR_UNSUPPORTED))
        return status;
    tn_trt_tell(&self->order, true, "no engine could be built for that range of shapes: %s",
                tenon_error_message());
    clear_slot(wide);
    return build(self, exact, cancel);
}

static tenon_status obtain(const state *self, const tenon_tensor *const *inputs,
                           const tenon_cancel *cancel, slot *made) {
    const tenon_graph *graph = self->order.model->graph;
    slot wide = {0}, exact = {0};
    tenon_status status = tn_trt_ranges_around(graph, inputs, true, &wide.ranges);
    if (status == TENON_OK)
        status = tn_trt_ranges_around(graph, inputs, false, &exact.ranges);
    if (status == TENON_OK)
        status = fetch_or_build(self, &wide, &exact, cancel);
    *made = wide.engine ? wide : exact;
    clear_slot(wide.engine ? &exact : &wide);
    return status == TENON_OK ? tn_trt_connect(made->engine, graph) : status;
}

// ---- The session's engines

// Another reference, or NULL.
static tn_trt_loaded *find_engine(state *self, const tenon_tensor *const *inputs) {
    size_t count = tenon_graph_input_count(self->order.model->graph);
    tn_trt_loaded *found = NULL;
    pthread_mutex_lock(&self->lock);
    for (slot *place = self->slots; !found && place < self->slots + MOST_ENGINES; place++)
        if (place->engine && (!place->ranges || tn_trt_ranges_hold(place->ranges, inputs, count))) {
            place->last_use = ++self->uses;
            found = tn_trt_retain(place->engine);
        }
    pthread_mutex_unlock(&self->lock);
    return found;
}

// Swaps it for what has gone unused longest.
static void keep(state *self, slot *made) {
    pthread_mutex_lock(&self->lock);
    slot *oldest = self->slots;
    for (slot *place = self->slots; place < self->slots + MOST_ENGINES; place++)
        oldest = place->last_use < oldest->last_use ? place : oldest;
    slot dropped = *oldest;
    *oldest = (slot){made->engine, made->ranges, ++self->uses};
    *made = dropped;
    pthread_mutex_unlock(&self->lock);
}

// Looks at the flag now and then, since a signal handler that raises it can wake nobody.
static tenon_status wait_for_turn(state *self, const tenon_cancel *cancel) {
    enum { TICK_NANOSECONDS = 10 * 1000 * 1000 };
    while (pthread_mutex_trylock(&self->obtaining) != 0) {
        TN_TRY(tn_check_cancel(cancel));
        nanosleep(&(struct timespec){.tv_nsec = TICK_NANOSECONDS}, NULL);
    }
    return TENON_OK;
}

static tenon_status engine_for(state *self, const tenon_tensor *const *inputs,
                               const tenon_cancel *cancel, tn_trt_loaded **engine) {
    if ((*engine = find_engine(self, inputs)))
        return TENON_OK;
    slot made = {0};
    tenon_status status = TENON_OK;
    TN_TRY(wait_for_turn(self, cancel));
    *engine = find_engine(self, inputs);
    if (!*engine && (status = obtain(self, inputs, cancel, &made)) == TENON_OK) {
        *engine = tn_trt_retain(made.engine);
        keep(self, &made);
    }
    pthread_mutex_unlock(&self->obtaining);
    clear_slot(&made);
    return status;
}

// ---- The backend

static tenon_status open_ready(state *self, const char *asked) {
    tn_trt_plan plan = tn_trt_unwrap(self->order.model);
    self->order.options.precision = *plan.precision ? plan.precision : "unknown";
    if (asked && !tn_equal(asked, plan.precision))
        return tn_bad_argument(
            "an engine's precision is set when it is built, and this one's is %s; "
            "leave the precision out, or build another engine",
            self->order.options.precision);
    tenon_status status = tn_trt_load(&self->site, &plan, &self->slots[0].engine);
    if (status == TENON_ERROR_FORMAT)
        tn_trt_advise_on_damage();
    TN_TRY(status);
    return tn_trt_connect(self->slots[0].engine, self->order.model->graph);
}

static tenon_status open_fixed(state *self, const tenon_cancel *cancel) {
    const tenon_graph *graph = self->order.model->graph;
    slot *only = &self->slots[0];
    TN_TRY(tn_trt_ranges_given(graph, NULL, 0, &only->ranges));
    TN_TRY(fetch(self, only));
    if (!only->engine)
        TN_TRY(build(self, only, cancel));
    return tn_trt_connect(only->engine, graph);
}

static tenon_status start(state *self, tenon_model *model, const tenon_session_options *options) {
    self->order = (tn_trt_order){&self->site, model};
    tenon_build_options *building = &self->order.options;
    tenon_build_options_init(building, sizeof *building);
    building->on_progress = options->on_progress;
    building->user = options->user;
    int gpu;
    TN_TRY(tn_gpu_parse(options->device, &gpu));
    TN_TRY(tn_trt_choose_precision(options->precision, &building->precision));
    TN_TRY(tn_trt_site_open(gpu, &self->site));
    tn_phrase_append(&self->device, "cuda:%d", self->site.gpu->device);
    if (tenon_model_is_engine(model))
        return open_ready(self, options->precision);
    model->metadata.count = 0; // So that a new recipe keeps the old engine.
    TN_TRY(tn_trt_fingerprint(model, &self->fingerprint));
    return tn_trt_has_fixed_inputs(model->graph) ? open_fixed(self, options->cancel) : TENON_OK;
}

static void release(void *opaque) {
    state *self = opaque;
    for (size_t i = 0; i < MOST_ENGINES; i++)
        clear_slot(&self->slots[i]);
    tn_trt_site_close(&self->site);
    pthread_mutex_destroy(&self->obtaining);
    pthread_mutex_destroy(&self->lock);
    tn_free(self);
}

static tenon_status compile(tenon_model *model, const tenon_session_options *options, void **made) {
    state *self = tn_new(state, 1);
    TN_TRY_ALLOC(self);
    pthread_mutex_init(&self->obtaining, NULL);
    pthread_mutex_init(&self->lock, NULL);
    tenon_status status = start(self, model, options);
    if (status == TENON_OK)
        *made = self;
    else
        release(self);
    return status;
}

// TensorRT's layers are its own, so a profile has one step.
static void report_step(const tenon_run_options *options, const tenon_tensor *output,
                        double seconds) {
    tn_phrase shape = tn_shape_text(&output->shape);
    options->on_step(options->user,
                     &(tenon_step_report){"engine", TN_TRT_OP, "tensorrt", shape.text, seconds});
}

static tenon_status run(void *opaque, const tenon_tensor *const *inputs, tenon_tensor **outputs,
                        const tenon_run_options *options) {
    tn_trt_loaded *engine;
    TN_TRY(engine_for(opaque, inputs, options->cancel, &engine));
    double start = options->on_step ? tenon_clock_seconds() : 0;
    tenon_status status = tn_trt_run(engine, inputs, outputs, options);
    if (status == TENON_OK && options->on_step)
        report_step(options, outputs[0], tenon_clock_seconds() - start);
    tn_trt_release(engine);
    return status;
}

static const char *device(const void *opaque) {
    return ((const state *)opaque)->device.text;
}

static const char *precision(const void *opaque) {
    return ((const state *)opaque)->order.options.precision;
}

const tn_backend tn_tensorrt_backend = {
    .name = "tensorrt",
    .compile = compile,
    .run = run,
    .free = release,
    .probe = tn_trt_probe,
    .device = device,
    .precision = precision,
    .takes_device_tensors = true,
};
