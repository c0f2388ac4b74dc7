// What the engine knows of a model before it has seen any shapes.
//
// Each graph is cut into stages. Within a stage, every shape follows from the shapes of the stage's
// inputs and the contents of a few small ones, so one plan covers it. An operator whose output's
// shape depends on data (NonZero, If) is a stage by itself.
#ifndef TN_CPU_PROGRAM_H
#define TN_CPU_PROGRAM_H

#include <pthread.h>

#include "cpu/engine.h"
#include "ops/op.h"

typedef struct tn_plan tn_plan;
typedef struct tn_planner tn_planner;

typedef struct tn_stage_input {
    const tenon_value *value;
    bool decides_shapes; // Its contents are part of a plan's key.
} tn_stage_input;

enum { TN_PLANS_PER_STAGE = 8 };

typedef struct tn_stage {
    struct tn_stage *next;
    const tenon_node *first, *last;
    bool dynamic;
    TN_ARRAY(tn_stage_input) inputs;
    tn_plan *plans[TN_PLANS_PER_STAGE]; // The most recently used first. Under the engine's lock.
} tn_stage;

// Adds the steps for the planner's current node.
typedef tenon_status tn_node_planner(tn_planner *planner);

typedef struct tn_node_role {
    const tn_op *op;
    const struct tn_tuned_op *tuned; // NULL if there is only the reference kernel.
    tn_stage *stage;                 // For a graph's sink, the graph's first stage.
    bool decides_shapes;             // It is computed while planning.
} tn_node_role;

typedef struct tn_value_role {
    const tn_stage *stage;    // The one that computes it.
    bool escapes;             // It is an output, or another stage reads it.
    struct tn_packed *packed; // Under the engine's packing lock.
} tn_value_role;

struct tn_engine {
    tenon_model *model;
    tn_kernels kernels;
    int threads, cpus;
    tn_arena arena;
    tn_budget budget;
    tn_node_role *nodes;   // By id.
    tn_value_role *values; // By id.
    TN_ARRAY(tn_stage *) stages;
    pthread_mutex_t lock, packing_lock;
    struct tn_context *idle_contexts; // Under the lock.
};

// Fills in the roles and the stages.
tenon_status tn_cut_into_stages(tn_engine *engine);

#endif
