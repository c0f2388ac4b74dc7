// Each stage keeps its last few plans, by the shapes that they were made for.
#include "base/lock.h"
#include "cpu/plan.h"

static tenon_status append_to_key(tn_plan_request *request, const void *data, size_t size) {
    TN_TRY(tn_array_reserve(NULL, &request->key, request->key.count + size));
    tn_copy(request->key.items + request->key.count, data, size);
    request->key.count += size;
    return TENON_OK;
}

static tenon_status make_key(tn_plan_request *request) {
    request->key.count = 0;
    for (size_t i = 0; i < request->stage->inputs.count; i++) {
        tn_stage_input input = request->stage->inputs.items[i];
        const tenon_tensor *tensor = request->slots[input.value->id];
        int kind[] = {(int)tensor->dtype, tensor->shape.rank};
        TN_TRY(append_to_key(request, kind, sizeof kind));
        TN_TRY(append_to_key(request, tensor->shape.dims, tensor->shape.rank * sizeof(int64_t)));
        if (input.decides_shapes)
            TN_TRY(append_to_key(request, tensor->data, tensor->bytes));
    }
    return TENON_OK;
}

static bool matches(const tn_plan *plan, const tn_plan_request *request) {
    return plan && plan->key.size == request->key.count &&
           (!plan->key.size || memcmp(plan->key.data, request->key.items, plan->key.size) == 0);
}

// Puts `plan` first, in place of the one at `index`.
static void move_to_front(tn_stage *stage, int index, tn_plan *plan) {
    for (; index > 0; index--)
        stage->plans[index] = stage->plans[index - 1];
    stage->plans[0] = plan;
    plan->references++;
}

static tn_plan *look_up(const tn_plan_request *request) {
    tn_plan *found = NULL;
    tn_lock(&request->engine->lock);
    for (int i = 0; !found && i < TN_PLANS_PER_STAGE; i++)
        if (matches(request->stage->plans[i], request))
            move_to_front(request->stage, i, found = request->stage->plans[i]);
    tn_unlock(&request->engine->lock);
    return found;
}

static void remember(const tn_plan_request *request, tn_plan *plan) {
    tn_lock(&request->engine->lock);
    tn_plan *oldest = request->stage->plans[TN_PLANS_PER_STAGE - 1];
    move_to_front(request->stage, TN_PLANS_PER_STAGE - 1, plan);
    tn_unlock(&request->engine->lock);
    tn_plan_release(oldest);
}

tenon_status tn_plan_find(tn_plan_request *request, tn_plan **plan) {
    TN_TRY(make_key(request));
    if ((*plan = look_up(request)))
        return TENON_OK;
    tn_plan *made = tn_new(tn_plan, 1);
    TN_TRY_ALLOC(made);
    made->references = 1;
    made->key = (tn_bytes){tn_arena_copy(&made->arena, request->key.items, request->key.count),
                           request->key.count};
    tenon_status status = made->key.data ? tn_plan_make(request, made) : TENON_ERROR_MEMORY;
    if (status != TENON_OK) {
        tn_plan_release(made);
        return status;
    }
    remember(request, made);
    *plan = made;
    return TENON_OK;
}

void tn_plan_release(tn_plan *plan) {
    if (!plan || --plan->references > 0)
        return;
    for (tn_plan *part = plan->parts; part; part = part->parts)
        tn_arena_free(&part->arena);
    tn_arena_free(&plan->arena);
    tn_free(plan);
}
