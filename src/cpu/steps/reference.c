// Any operator, as a step that calls its reference kernel on row-major tensors.
#include "cpu/steps/steps.h"

typedef struct reference_step {
    tn_step step;
    const tn_op *op;
    size_t count; // The inputs, and then the outputs. An omitted one has a NULL ref.
    tenon_tensor *headers;
    tn_ref *refs;
} reference_step;

static tenon_status run_reference(const tn_frame *frame) {
    const reference_step *s = frame->step;
    tenon_tensor *tensors = tn_scratch(frame, 0),
                 **pointers = (tenon_tensor **)(tensors + s->count);
    memcpy(tensors, s->headers, s->count * sizeof *tensors);
    for (size_t i = 0; i < s->count; i++) {
        tensors[i].data = tn_at(frame, s->refs[i]);
        pointers[i] = tensors[i].data ? &tensors[i] : NULL;
    }
    const tenon_node *node = s->step.node;
    return tn_op_run(s->op, &(tn_call){node, (const tenon_tensor *const *)pointers,
                                       pointers + node->inputs.count, frame->runner});
}

static bool has_work(const tn_planner *p) {
    for (size_t i = 0; i < p->node->outputs.count; i++)
        if (tn_output(p->node, i) && tn_fact_of(p, tn_output(p->node, i))->header.count)
            return true;
    return false;
}

// If `updated` is given, it is both the first input and the first output.
static tenon_status plan_call(tn_planner *p, const tn_view *updated) {
    const tenon_node *node = p->node;
    bool works = has_work(p); // If not, as for a RoiAlign of no regions, no input is laid out.
    size_t inputs = node->inputs.count, count = inputs + node->outputs.count;
    tn_view *views = tn_arena_new(&p->scratch, tn_view, count);
    tenon_tensor *headers = tn_arena_new(&p->plan->arena, tenon_tensor, count);
    tn_ref *refs = tn_arena_new(&p->plan->arena, tn_ref, count);
    TN_TRY_ALLOC(views && headers && refs);
    for (size_t i = 0; i < count; i++) {
        const tenon_value *value = i < inputs ? tn_input(node, i) : tn_output(node, i - inputs);
        if (!value || (i < inputs && !works))
            continue;
        memcpy(&headers[i], &tn_fact_of(p, value)->header, sizeof *headers);
        if (updated && (i == 0 || i == inputs))
            views[i] = *updated;
        else
            TN_TRY((i < inputs ? tn_plan_read_as : tn_plan_write)(
                p, value, tn_row_major(headers[i].shape.rank), &views[i]));
    }
    if (!works)
        return TENON_OK;
    reference_step *s = tn_plan_step(p, sizeof *s, "reference", NULL, 0);
    TN_TRY_ALLOC(s);
    *s = (reference_step){s->step, p->engine->nodes[node->id].op, count, headers, refs};
    s->step.run = run_reference;
    for (size_t i = 0; i < count; i++)
        refs[i] = tn_plan_ref(p, &views[i]);
    tn_plan_need_scratch(p, count * (sizeof(tenon_tensor) + sizeof(tenon_tensor *)));
    return TENON_OK;
}

tenon_status tn_plan_reference(tn_planner *p) {
    return plan_call(p, NULL);
}

// Updates must be applied in order, but the threads can share the copy that they go into.
tenon_status tn_plan_scatter(tn_planner *p) {
    tn_view data, output;
    TN_TRY(tn_plan_read(p, tn_input(p->node, 0), &data));
    TN_TRY(tn_plan_write(p, tn_output(p->node, 0), tn_row_major(data.shape.rank), &output));
    TN_TRY(tn_plan_copy(p, &output, &data));
    return plan_call(p, &output);
}
