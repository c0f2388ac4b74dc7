// Making a plan: what a node's planner (steps/) has to work with.
//
// A node's planner asks for its inputs in the layout that its kernel needs, which adds a copy if
// they lie otherwise; then for its output; then it adds its step, and takes references to views.
#ifndef TN_CPU_PLANNER_H
#define TN_CPU_PLANNER_H

#include "cpu/plan.h"
#include "cpu/view.h"

// A place where a value's elements are, or are going to be.
typedef struct tn_home {
    tn_view view;
    struct tn_home *next; // A copy in another layout.
} tn_home;

// What is known of a value in this plan.
typedef struct tn_fact {
    tenon_tensor header; // It has data if the contents are known while planning.
    tn_home *home;
    bool ready;                         // The steps so far have computed it.
    bool fused;                         // A step computes what follows from it without storing it.
    bool in_strip;                      // It stands for a strip of the value: see strips.h.
    const struct tn_deferred *deferred; // Its reader computes it: see steps/expansion.c.
    const tn_view *busy; // For an image with a background, a byte a pixel: see steps/sparse.c.
    const tenon_value *value;
    struct tn_fact *older;
} tn_fact;

typedef struct tn_counted {
    size_t buffer;
    int64_t offset;
} tn_counted;

// What the newest step, with its further phases, has referred to so far.
typedef struct tn_traffic {
    tn_step *step;
    double bytes;
    int count;
    tn_counted views[16];
} tn_traffic;

struct tn_planner {
    tn_engine *engine;
    const tn_stage *stage;
    tn_team *team;
    const tenon_cancel *cancel;
    tn_plan *plan;
    int threads;
    bool in_strip;    // Nodes outside the strip's region are then out of sight.
    tn_arena scratch; // Lasts until the plan is made.
    tn_fact **facts, *newest_fact;
    tn_traffic traffic;
    // The node being planned, and the headers of its inputs (NULL where omitted) and first output.
    const tenon_node *node;
    const tenon_tensor **inputs, *output;
};

// For a value that the stage reads or computes.
static inline tn_fact *tn_fact_of(const tn_planner *planner, const tenon_value *value) {
    return planner->facts[value->id];
}

// The header of an input of the current node; NULL if it has no such input.
static inline const tenon_tensor *tn_plan_header(const tn_planner *planner, size_t input) {
    return input < planner->node->inputs.count ? planner->inputs[input] : NULL;
}

// The headers of any node's inputs, in the planner's scratch.
tenon_status tn_plan_headers(tn_planner *planner, const tenon_node *node,
                             const tenon_tensor ***headers);

// The node of this stage that is a value's only reader, or NULL.
const tenon_node *tn_plan_sole_reader(const tn_planner *planner, const tenon_value *value);

// Whether no step computes the node yet, and its results are not known.
bool tn_plan_is_pending(const tn_planner *planner, const tenon_node *node);

// Adds the steps of the current node, if it is pending.
tenon_status tn_plan_node(tn_planner *planner);

// ---- Places (place.c)

// Copies known contents that are unaligned, as weights that were expected to be packed may be.
tenon_status tn_plan_align(tn_planner *planner, tn_fact *fact);

// A value that is ready, as it lies.
tenon_status tn_plan_read(tn_planner *planner, const tenon_value *value, tn_view *view);

// The same in a given layout. A copy, if one is needed, is kept for other readers.
tenon_status tn_plan_read_as(tn_planner *planner, const tenon_value *value, tn_layout layout,
                             tn_view *view);

// Where to write a value, which is then ready. If the layout allows, that is straight into the
// stage's output, or into its part of a Concat.
tenon_status tn_plan_write(tn_planner *planner, const tenon_value *value, tn_layout layout,
                           tn_view *view);

// Says that a value is ready, in a view of something else.
tenon_status tn_plan_alias(tn_planner *planner, const tenon_value *value, const tn_view *view);

// Working memory that belongs to no value.
tenon_status tn_plan_temporary(tn_planner *planner, tenon_dtype dtype, const tn_shape *shape,
                               const tn_order *order, tn_view *view);

// A flat run of floats.
tenon_status tn_plan_floats(tn_planner *planner, int64_t count, tn_view *view);

// Row-major data that outlives the plan.
tenon_status tn_plan_constant(tn_planner *planner, tenon_dtype dtype, const tn_shape *shape,
                              const void *data, tn_view *view);

// Copies a view, in place of itself, unless it has this layout.
tenon_status tn_plan_arrange(tn_planner *planner, tn_view *view, tn_layout layout);

// Copies a value that escapes the stage into its tensor, unless it was written there.
tenon_status tn_plan_deliver(tn_planner *planner, const tenon_value *value);

// ---- Steps

// Appends a zeroed step of `size` bytes, whose first member is a tn_step. NULL on failure.
void *tn_plan_step(tn_planner *planner, size_t size, const char *kernel, tn_task *task,
                   int64_t task_count);

// The start of a view, for the newest step, during which its buffer is then kept.
tn_ref tn_plan_ref(tn_planner *planner, const tn_view *view);

// Sees that each thread has this much tn_scratch.
void tn_plan_need_scratch(tn_planner *planner, size_t bytes);

// How many of `count` items, each worth `cost` elements of simple work, to give each task.
int64_t tn_plan_grain(const tn_planner *planner, int64_t count, int64_t cost);

#endif
