// A plan: the flat list of steps that runs one stage for one set of shapes. Once made it never
// changes, so any number of threads can run it, each in a frame of its own.
#ifndef TN_CPU_PLAN_H
#define TN_CPU_PLAN_H

#include "base/pool.h"
#include "cpu/program.h"

typedef enum tn_buffer_kind {
    TN_BUFFER_CONSTANT, // Weights, and what was computed while planning.
    TN_BUFFER_INPUT,    // The tensor of a value that comes into the stage.
    TN_BUFFER_OUTPUT,   // The tensor of a value that escapes it.
    TN_BUFFER_WORKING,  // A part of the frame's working memory, for some of the steps.
    TN_BUFFER_WINDOW,   // In the plan of a strip: a part of a buffer of the plan around it.
} tn_buffer_kind;

typedef struct tn_buffer {
    tn_buffer_kind kind;
    const void *data;                            // Constant.
    const tenon_value *value;                    // Input and output.
    const tenon_tensor *header;                  // Output.
    size_t bytes, offset, first_step, last_step; // Working. Steps count from 1; 0 is none.
    int window;                                  // Window.
    size_t item_bytes; // Input and output: how far it moves for each of the plan's items.
} tn_buffer;

// A place in a buffer. All zeros is NULL.
typedef struct tn_ref {
    size_t buffer;
    int64_t byte_offset;
} tn_ref;

typedef struct tn_frame tn_frame;

// The first member of each kind of step.
typedef struct tn_step {
    // Either tasks for the team, whose job is the frame, or a function that can fail.
    tn_task *task;
    int64_t task_count;
    tenon_status (*run)(const tn_frame *frame);
    const char *kernel; // NULL if the step is a further phase of the one before.
    const tenon_node *node;
    tn_shape shape;
    double flops, bytes;
} tn_step;

struct tn_frame {
    const void *step; // The one that is running.
    const tn_kernels *kernels;
    char *const *buffers;
    char *scratch;
    size_t scratch_bytes; // For each thread.
    tn_runner *runner;
};

static inline void *tn_at(const tn_frame *frame, tn_ref ref) {
    return ref.buffer ? frame->buffers[ref.buffer] + ref.byte_offset : NULL;
}

static inline void *tn_scratch(const tn_frame *frame, int thread) {
    return frame->scratch + frame->scratch_bytes * thread;
}

struct tn_plan {
    _Atomic int references;
    tn_arena arena;
    tn_bytes key;
    TN_ARRAY(tn_step *) steps;
    TN_ARRAY(tn_buffer) buffers; // The first is the one that NULL refers to.
    size_t working_bytes, scratch_bytes;
    int64_t items;         // How many times the steps are run, each on the next part of a batch.
    struct tn_plan *parts; // The plans of its strips, as a list, in its own arena.
};

// What planning borrows from the run that needs the plan.
typedef struct tn_plan_request {
    tn_engine *engine;
    tn_stage *stage;
    tenon_tensor *const *slots; // By value id: the tensors of the stage's inputs.
    struct tn_fact **facts;     // By value id. All NULL before and after.
    tn_team *team;
    const tenon_cancel *cancel;
    TN_ARRAY(char) key;
} tn_plan_request;

// The stage's plan for its inputs as they are now, from its cache or new. The caller releases it.
tenon_status tn_plan_find(tn_plan_request *request, tn_plan **plan);
void tn_plan_release(tn_plan *plan);

// Fills in an empty plan.
tenon_status tn_plan_make(const tn_plan_request *request, tn_plan *plan);

// Gives the working buffers their offsets, so that those in use at the same time do not overlap.
tenon_status tn_plan_pack_buffers(tn_plan *plan, tn_arena *scratch);

#endif
