// Lending each run a context, and keeping what the contexts hold within the limits on memory.
#include "cpu/context.h"

#include "base/lock.h"

static void free_context(const tn_engine *engine, tn_context *c) {
    for (size_t i = 0; c->slots && i < engine->model->values.count; i++)
        tenon_tensor_free(c->slots[i]);
    tn_trim_spares(&c->spares);
    tn_budget_close(&c->budget);
    tn_budget_refund(c->budget.session, c->request.key.items); // It grows while planning.
    tn_free(c->slots);
    tn_free(c->request.facts);
    tn_free(c->request.key.items);
    tn_free(c->buffers.items);
    tn_free(c->memory);
    tn_free(c);
}

static tn_context *create_context(tn_engine *engine) {
    tn_context *c = tn_new(tn_context, 1);
    if (!c)
        return NULL;
    c->budget.session = &engine->budget;
    c->slots = tn_new(tenon_tensor *, engine->model->values.count);
    c->request = (tn_plan_request){.engine = engine, .slots = c->slots};
    c->request.facts = tn_new(struct tn_fact *, engine->model->values.count);
    if (c->slots && c->request.facts)
        return c;
    free_context(engine, c);
    return NULL;
}

static tn_context *take_idle_context(tn_engine *engine) {
    tn_lock(&engine->lock);
    tn_context *c = engine->idle_contexts;
    if (c)
        engine->idle_contexts = c->next_idle;
    tn_unlock(&engine->lock);
    return c;
}

void tn_free_idle_contexts(tn_engine *engine) {
    for (tn_context *c; (c = take_idle_context(engine));)
        free_context(engine, c);
}

static void put_away(tn_engine *engine, tn_context *c) {
    tn_lock(&engine->lock);
    c->next_idle = engine->idle_contexts;
    engine->idle_contexts = c;
    tn_unlock(&engine->lock);
}

// Takes over the context. One that passes a limit on memory gives back all that it has gathered.
static tenon_status run_in(tn_context *c, const tenon_tensor *const *inputs, tenon_tensor **outputs,
                           const tenon_run_options *options, bool *over_budget) {
    tn_engine *engine = c->request.engine;
    c->request.team = tn_team_borrow(engine->threads, engine->cpus);
    tn_spares *outer_spares = tn_use_spares(&c->spares);
    tn_budget *outer_budget = tn_use_budget(&c->budget);
    tenon_status plain = tn_context_run(c, inputs, outputs, options);
    tenon_status status = tn_budget_status(plain);
    tn_use_budget(outer_budget);
    tn_use_spares(outer_spares);
    for (size_t i = 0; i < tenon_graph_output_count(engine->model->graph); i++)
        tn_budget_refund(&c->budget, outputs[i]);
    tn_trim_spares(&c->spares);
    tn_team_return(c->request.team);
    *over_budget = status != plain;
    if (*over_budget)
        free_context(engine, c);
    else
        put_away(engine, c);
    return status;
}

// Whether the limits have been lowered below what is held already.
static bool holds_too_much(const tn_context *c) {
    return c->memory_bytes > tenon_limit_get(TENON_LIMIT_PLAN_BYTES) ||
           c->budget.session->bytes > tenon_limit_get(TENON_LIMIT_SESSION_BYTES);
}

// What contexts keep from earlier runs counts against the limits. That must not decide whether a
// run fits, so one that does not is tried again without them.
tenon_status tn_engine_run(tn_engine *engine, const tenon_tensor *const *inputs,
                           tenon_tensor **outputs, const tenon_run_options *options) {
    tn_context *c = take_idle_context(engine);
    bool over_budget = c && holds_too_much(c);
    if (over_budget) {
        free_context(engine, c);
    } else if (c) {
        tenon_status status = run_in(c, inputs, outputs, options, &over_budget);
        if (!over_budget)
            return status;
    }
    if (over_budget)
        tn_free_idle_contexts(engine);
    TN_TRY_ALLOC(c = create_context(engine));
    return run_in(c, inputs, outputs, options, &over_budget);
}
