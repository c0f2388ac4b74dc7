// Running a model on tensors.
#ifndef TENON_SESSION_H
#define TENON_SESSION_H

#include <tenon/cancel.h>
#include <tenon/graph.h>

TENON_BEGIN_DECLS

// A model, compiled for one backend. Any number of threads may run one session at once: they share
// its weights and plans, and each run borrows working memory of its own.
typedef struct tenon_session tenon_session;

// The backends that this build has, from 0 on; NULL after the last.
TENON_API const char *tenon_backend_name(size_t index);

// What this machine has of a backend. A string that is not known is "". Later versions may add
// fields at the end.
typedef struct tenon_backend_info {
    const char *name;
    bool available;
    const char *version;
    const char *devices; // As `device` names them, between commas.
    const char *library; // The runtime's file.
    const char *problem; // Why it is not available, and how to get it.
} tenon_backend_info;

// Opens the backend's library, if it has one. A backend that is missing is no failure.
TENON_API tenon_status tenon_backend_probe(const char *name, tenon_backend_info **info);
TENON_API void tenon_backend_info_free(tenon_backend_info *info);

// News of slow work, which is the building of a TensorRT engine, and warnings from a backend.
typedef struct tenon_progress {
    const char *text; // What is being done. It is valid during the callback only.
    double share;     // How much of that is done, from 0 to 1; or -1 if the text is a line to keep.
    bool warning;     // Such a line tells of a fault that was got round, like a damaged cache file.
} tenon_progress;

typedef void tenon_progress_listener(void *user, const tenon_progress *progress);

typedef struct tenon_session_options {
    size_t size;
    const char *backend;   // One of tenon_backend_name's. The default is "cpu".
    int threads;           // The most that one run uses. 0, the default, is tenon_cpu_count().
    const char *device;    // NULL is the backend's default. tenon_backend_probe lists them.
    const char *precision; // NULL is "fp32". docs/backends.md has the others.
    // Called on the thread that waits for the work. A run may build too, so both must stay valid
    // for as long as the session.
    tenon_progress_listener *on_progress;
    void *user;
    const tenon_cancel *cancel; // Stops a build while the session is being made.
} tenon_session_options;

TENON_API void tenon_session_options_init(tenon_session_options *options, size_t size);

// Compiles a model. The session keeps what it needs, so the model may be edited or freed. If the
// backend lacks some operators, the error lists them all. `options` may be NULL.
TENON_API tenon_status tenon_session_create(const tenon_model *model,
                                            const tenon_session_options *options,
                                            tenon_session **session);

// Loads an ONNX file and compiles it, or opens a TensorRT engine. An engine gets the "tensorrt"
// backend, unless the options name another, which is an error.
TENON_API tenon_status tenon_session_open(const char *path, const tenon_session_options *options,
                                          tenon_session **session);

TENON_API void tenon_session_free(tenon_session *session);

TENON_API const char *tenon_session_backend(const tenon_session *session);
TENON_API int tenon_session_threads(const tenon_session *session);

// What the model runs on and in, such as "cpu" and "fp32".
TENON_API const char *tenon_session_device(const tenon_session *session);
TENON_API const char *tenon_session_precision(const tenon_session *session);

// The inputs and outputs as the model declares them. Read them with the tenon_value_ functions.
TENON_API size_t tenon_session_input_count(const tenon_session *session);
TENON_API const tenon_value *tenon_session_input(const tenon_session *session, size_t index);
TENON_API size_t tenon_session_output_count(const tenon_session *session);
TENON_API const tenon_value *tenon_session_output(const tenon_session *session, size_t index);

typedef struct tenon_feed {
    const char *name;
    const tenon_tensor *tensor;
} tenon_feed;

// One step of a profiled run. The strings are valid during the callback only.
typedef struct tenon_step_report {
    const char *name;   // The node that the step stands for; the first, if it fuses several.
    const char *op;     // Its operator.
    const char *kernel; // How it ran, such as "winograd 4x4".
    const char *shape;  // Of its output.
    double seconds;
    double flops; // As the operator is defined, whatever the kernel saves; 0 if it only moves data.
    double bytes; // Of the tensors and packed weights that it reads and writes; 0 if not known.
} tenon_step_report;

typedef struct tenon_run_options {
    size_t size;
    const tenon_cancel *cancel;
    // If set, each step is timed and reported, in order, on the calling thread.
    void (*on_step)(void *user, const tenon_step_report *report);
    void *user;
    // Where the outputs that the run makes go. Only "tensorrt" has TENON_CUDA, and it also takes
    // inputs and outputs that lie there.
    tenon_place output_place;
} tenon_run_options;

TENON_API void tenon_run_options_init(tenon_run_options *options, size_t size);

// Runs the model. Each input is fed once, by name, and is read in place. `options` may be NULL.
//
// `outputs` has tenon_session_output_count() entries, in the graph's order. Each is NULL, or a
// tensor of the caller's (from an earlier run, say), which is overwritten if it has the right type
// and shape, and is otherwise freed and replaced. None may share memory with an input. The caller
// frees the entries, also after a failure, when their contents mean nothing.
TENON_API tenon_status tenon_session_run(tenon_session *session, const tenon_feed *feeds,
                                         size_t feed_count, tenon_tensor **outputs,
                                         const tenon_run_options *options);

TENON_END_DECLS
#endif
