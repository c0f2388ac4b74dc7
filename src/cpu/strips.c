#include "cpu/strips.h"

#include "cpu/steps/steps.h"

enum { STRIP_BYTES = 64 << 10 }; // Of the widest value. A few such fit the second-level cache.

// A buffer of the outer plan, as a strip's plan sees it.
typedef struct window {
    tn_ref start;
    int64_t bytes_per_place; // Along the axis.
} window;

// ---- Running

typedef struct strips_step {
    tn_step step;
    int64_t strip;
    const tn_plan *plans[2]; // For a whole strip, and for the last, which may be shorter.
    const window *windows;   // By the region's values.
} strips_step;

static size_t table_bytes(const tn_plan *plan) {
    return (size_t)tn_round_up((int64_t)(plan->buffers.count * sizeof(char *)), 64);
}

// A thread's scratch holds the table of buffers, the working memory, and then the steps' scratch.
static void run_strip(const void *job, int64_t index, int thread) {
    const tn_frame *outer = job;
    const strips_step *s = outer->step;
    const tn_plan *plan = s->plans[index == s->step.task_count - 1];
    char **buffers = tn_scratch(outer, thread), *memory = (char *)buffers + table_bytes(plan);
    for (size_t i = 0; i < plan->buffers.count; i++) {
        const tn_buffer *buffer = &plan->buffers.items[i];
        const window *w = &s->windows[buffer->window];
        buffers[i] = buffer->kind == TN_BUFFER_CONSTANT ? (char *)buffer->data
                     : buffer->kind == TN_BUFFER_WORKING
                         ? memory + buffer->offset
                         : (char *)tn_at(outer, w->start) + index * s->strip * w->bytes_per_place;
    }
    tn_frame frame = {NULL, outer->kernels, buffers, memory + plan->working_bytes};
    for (size_t i = 0; i < plan->steps.count; i++) {
        const tn_step *step = frame.step = plan->steps.items[i];
        tn_team_run(NULL, step->task_count, step->task, &frame);
    }
}

// ---- Planning

// The plan of one length of strip. `views` are by the region's values.
typedef struct part {
    tn_planner planner;
    int64_t length;
    tn_view *views;
} part;

static tenon_status add_window(part *strip, int index, int axis, const tn_view *outer,
                               tn_view *view) {
    tn_plan *plan = strip->planner.plan;
    *view = axis == TN_WHOLE ? *outer : tn_view_slice(outer, axis, 0, strip->length);
    view->buffer = plan->buffers.count;
    view->offset = 0;
    return tn_array_push(&plan->arena, &plan->buffers,
                         (tn_buffer){.kind = TN_BUFFER_WINDOW, .window = index});
}

// Puts a fact about the strip in place of that about the whole value.
static tenon_status narrow_fact(part *strip, int index, const tn_region_value *v,
                                const tn_view *outer) {
    tn_planner *p = &strip->planner;
    const tn_fact *whole = tn_fact_of(p, v->value);
    tn_fact *fact = tn_arena_new(&p->scratch, tn_fact, 1);
    TN_TRY_ALLOC(fact);
    *fact = (tn_fact){
        .header = whole->header, .ready = !v->computed, .in_strip = true, .value = v->value};
    p->facts[v->value->id] = fact;
    if (v->axis != TN_WHOLE) {
        tn_shape shape = whole->header.shape;
        shape.dims[v->axis] = strip->length;
        TN_TRY(tn_tensor_describe(&fact->header, whole->header.dtype, &shape));
        fact->header.data = NULL;
    }
    if (!outer->buffer)
        return TENON_OK;
    tn_view view;
    TN_TRY(add_window(strip, index, v->axis, outer, &view));
    return tn_plan_alias(p, v->value, &view);
}

static tenon_status plan_nodes(part *strip, const tn_region *region, const tn_view *outer) {
    tn_planner *p = &strip->planner;
    TN_TRY(tn_array_push(&p->plan->arena, &p->plan->buffers, (tn_buffer){0}));
    for (int i = 0; i < region->value_count; i++)
        TN_TRY(narrow_fact(strip, i, &region->values[i], &outer[i]));
    for (int i = 0; i < region->node_count; i++) {
        p->node = region->nodes[i];
        TN_TRY(tn_plan_headers(p, p->node, &p->inputs));
        TN_TRY(tn_plan_node(p));
    }
    TN_TRY_ALLOC(strip->views = tn_arena_new(&p->scratch, tn_view, region->value_count));
    for (int i = 0; i < region->value_count; i++)
        if (region->values[i].leaves)
            TN_TRY(tn_plan_read(p, region->values[i].value, &strip->views[i]));
    return TENON_OK;
}

static tenon_status plan_part(tn_planner *p, const tn_region *region, const tn_view *outer,
                              part *strip) {
    tn_plan *plan = tn_arena_new(&p->plan->arena, tn_plan, 1);
    TN_TRY_ALLOC(plan);
    plan->parts = p->plan->parts;
    p->plan->parts = plan;
    strip->planner = (tn_planner){p->engine, p->stage,     p->team,          p->cancel,
                                  plan,      .threads = 1, .in_strip = true, .facts = p->facts};
    tn_fact *facts[TN_MOST_REGION_VALUES];
    for (int i = 0; i < region->value_count; i++)
        facts[i] = tn_fact_of(p, region->values[i].value);
    tenon_status status = plan_nodes(strip, region, outer);
    for (int i = 0; i < region->value_count; i++)
        p->facts[region->values[i].value->id] = facts[i];
    return status;
}

// A step that can fail is not a task.
static bool has_only_tasks(const part *strip) {
    const tn_plan *plan = strip->planner.plan;
    for (size_t i = 0; i < plan->steps.count; i++)
        if (plan->steps.items[i]->run)
            return false;
    return true;
}

// Has a strip copy out what leaves the region.
static tenon_status finish_part(tn_planner *p, const tn_region *region, const tn_view *outer,
                                part *strip) {
    for (int i = 0; i < region->value_count; i++) {
        tn_view place;
        if (region->values[i].leaves) {
            TN_TRY(add_window(strip, i, region->values[i].axis, &outer[i], &place));
            TN_TRY(tn_plan_copy(&strip->planner, &place, &strip->views[i]));
        }
    }
    tn_plan *plan = strip->planner.plan;
    TN_TRY(tn_plan_pack_buffers(plan, &p->scratch));
    tn_plan_need_scratch(p, table_bytes(plan) + plan->working_bytes + plan->scratch_bytes);
    return TENON_OK;
}

static tenon_status add_step(tn_planner *p, const tn_region *region, tn_view *outer, part *parts,
                             int count) {
    for (int i = 0; i < region->value_count; i++) {
        const tn_region_value *v = &region->values[i];
        if (v->leaves)
            TN_TRY(tn_plan_write(
                p, v->value, (tn_layout){tn_order_of(&parts[0].views[i]), TN_FIT_RUNS}, &outer[i]));
        else if (v->computed)
            tn_fact_of(p, v->value)->fused = true;
    }
    for (int i = 0; i < count; i++)
        TN_TRY(finish_part(p, region, outer, &parts[i]));
    window *windows = tn_arena_new(&p->plan->arena, window, region->value_count);
    strips_step *s = tn_plan_step(p, sizeof *s, "strips", run_strip,
                                  tn_ceil_div(region->length, parts[0].length));
    TN_TRY_ALLOC(windows && s);
    *s = (strips_step){
        s->step, parts[0].length, {parts[0].planner.plan, parts[count - 1].planner.plan}, windows};
    s->step.flops = region->flops;
    for (int i = 0; i < region->value_count; i++) {
        int axis = region->values[i].axis;
        int64_t stride = axis == TN_WHOLE ? 0 : outer[i].strides[axis];
        windows[i] =
            (window){tn_plan_ref(p, &outer[i]), stride * (int64_t)tenon_dtype_size(outer[i].dtype)};
    }
    return TENON_OK;
}

static tenon_status plan_region(tn_planner *p, const tn_region *region, part *parts, int count) {
    // By the region's values. Known contents that every strip reads whole need no view.
    tn_view *outer = tn_arena_new(&p->scratch, tn_view, region->value_count);
    TN_TRY_ALLOC(outer);
    for (int i = 0; i < region->value_count; i++) {
        const tn_region_value *v = &region->values[i];
        if (!v->computed && (v->axis != TN_WHOLE || !tn_fact_of(p, v->value)->header.data))
            TN_TRY(tn_plan_read(p, v->value, &outer[i]));
    }
    for (int i = 0; i < count; i++) {
        TN_TRY(plan_part(p, region, outer, &parts[i]));
        if (!has_only_tasks(&parts[i]))
            return TENON_OK;
    }
    return add_step(p, region, outer, parts, count);
}

tenon_status tn_plan_strips(tn_planner *p) {
    tn_region region;
    TN_TRY(tn_find_region(p, &region));
    if (!region.node_count)
        return TENON_OK;
    int64_t strip = tn_max(1, STRIP_BYTES / ((int64_t)region.widest_bytes / region.length));
    part parts[2] = {{.length = strip}, {.length = region.length % strip}};
    tenon_status status = plan_region(p, &region, parts, parts[1].length ? 2 : 1);
    for (int i = 0; i < 2; i++)
        tn_arena_free(&parts[i].planner.scratch);
    return status;
}
