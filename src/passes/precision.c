// Carrying out a change of precision.
//
// Each value has the type that its source gives. If some readers need the other type, they share
// one twin: a Cast of the value, or for a constant a converted copy.
#include "passes/precision.h"

#include "ops/op.h"
#include "passes/infer.h"
#include "passes/listed.h"
#include "passes/passes.h"
#include "passes/search.h"
#include "passes/simplify/simplify.h"

static const char PASS[] = "precision";

// ---- The plan

static bool are_plain_tensors(tenon_value *const *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (values[i] && !tenon_dtype_size(values[i]->type.dtype))
            return false;
    return true;
}

bool tn_can_retype(const tenon_node *node) {
    return (tn_op_find(node) || tn_composite_find(node)) && !tn_node_is(node, "BitCast") &&
           are_plain_tensors(node->inputs.items, node->inputs.count) &&
           are_plain_tensors(node->outputs.items, node->outputs.count);
}

tenon_dtype tn_type_wanted(const tn_retyping *plan, const tn_use *use) {
    if (tn_node_is_listed(use->node, "Cast Shape Size"))
        return TENON_DTYPE_UNKNOWN;
    bool is_scale = use->index > 0 && tn_node_is_listed(use->node, "Resize Upsample");
    if (is_scale && plan->from == TENON_FLOAT32)
        return plan->from;
    return plan->converts[use->node->id] ? plan->to : plan->from;
}

bool tn_source_converts(const tn_retyping *plan, const tenon_value *value) {
    return plan->converts[(value->producer ? value->producer : value->graph->sink)->id];
}

static tenon_status choose_all_in(void *context, tenon_graph *graph) {
    const tn_retyping *plan = context;
    if (graph->owner)
        plan->converts[graph->sink->id] = plan->converts[graph->owner->id];
    TN_EACH_NODE (node, graph)
        plan->converts[node->id] = tn_can_retype(node);
    return TENON_OK;
}

tenon_status tn_choose_all(tenon_model *model, const tn_retyping *plan) {
    return tn_graph_visit(model->graph, choose_all_in, (void *)plan);
}

// ---- Values

static tenon_status make_converted(tenon_value *value, const tenon_tensor *tensor,
                                   tenon_dtype dtype) {
    tenon_tensor *converted;
    TN_TRY(tenon_tensor_convert(tensor, dtype, &converted));
    tenon_status status = tn_value_make_constant(value, converted);
    tenon_tensor_free(converted);
    return status;
}

static bool is_wanted_as(const tn_retyping *plan, const tenon_value *value, tenon_dtype dtype) {
    TN_EACH_USE (use, value)
        if (tn_type_wanted(plan, use) == dtype)
            return true;
    return false;
}

// The type in which a value should keep its name: that of a graph's output, if it is one.
static tenon_dtype named_type(const tn_retyping *plan, const tenon_value *value,
                              tenon_dtype given) {
    TN_EACH_USE (use, value)
        if (use->node == value->graph->sink && (value->producer || value->constant))
            return tn_type_wanted(plan, use);
    return given;
}

// Makes a value of the other type, and hands it the readers that want that. Those that take any
// type go with `given`, the type that needs no Cast.
static tenon_status make_twin(const tn_retyping *plan, tenon_value *value, tenon_dtype dtype,
                              tenon_dtype given, tenon_value **twin) {
    const char *hint =
        tn_arena_format(&value->graph->model->arena, "%s_%s", value->name, tenon_dtype_name(dtype));
    TN_TRY_ALLOC(hint);
    TN_TRY(tn_value_create_fresh(value->graph, hint, twin));
    (*twin)->type = value->type;
    (*twin)->type.dtype = dtype;
    for (tn_use *use = value->uses, *next; use; use = next) {
        next = use->next;
        tenon_dtype wanted = tn_type_wanted(plan, use);
        if ((wanted == TENON_DTYPE_UNKNOWN ? given : wanted) == dtype)
            TN_TRY(tenon_node_set_input(use->node, use->index, *twin));
    }
    return TENON_OK;
}

static tenon_dtype other_type(const tn_retyping *plan, tenon_dtype dtype) {
    return dtype == plan->from ? plan->to : plan->from;
}

static tenon_status retype_constant(const tn_retyping *plan, tenon_value *value) {
    bool old_wanted = is_wanted_as(plan, value, plan->from);
    bool new_wanted = is_wanted_as(plan, value, plan->to);
    // A Cast that reads it gets the wider type.
    if (plan->to == TENON_FLOAT32)
        new_wanted |= !old_wanted;
    else
        old_wanted |= is_wanted_as(plan, value, TENON_DTYPE_UNKNOWN);
    tenon_dtype named = named_type(plan, value, new_wanted ? plan->to : plan->from);
    if (old_wanted && new_wanted) {
        tenon_value *twin;
        TN_TRY(make_twin(plan, value, other_type(plan, named), TENON_FLOAT32, &twin));
        TN_TRY(make_converted(twin, value->constant, twin->type.dtype));
    }
    return named == plan->to ? make_converted(value, value->constant, named) : TENON_OK;
}

static tenon_status retype_computed(const tn_retyping *plan, tenon_value *value) {
    tenon_dtype given = tn_source_converts(plan, value) ? plan->to : plan->from;
    tenon_dtype named = value->type.dtype = named_type(plan, value, given);
    if (!is_wanted_as(plan, value, other_type(plan, given)))
        return TENON_OK;
    tenon_value *twin;
    TN_TRY(make_twin(plan, value, other_type(plan, named), given, &twin));
    tenon_node *cast, *producer = value->producer;
    for (size_t i = 0; named != given && i < producer->outputs.count; i++)
        if (tn_output(producer, i) == value)
            tn_node_set_output(producer, i, twin);
    TN_TRY(tn_node_create(value->graph, producer ? producer->next : value->graph->first, "", "Cast",
                          "", &cast));
    cast->origin.pass = PASS;
    if (producer)
        TN_TRY(tn_node_absorb(cast, producer, PASS));
    TN_TRY(tenon_node_set_int(cast, "to", other_type(plan, given)));
    TN_TRY(tn_node_add_input(cast, named == given ? value : twin));
    return tn_node_add_output(cast, named == given ? twin : value);
}

// ---- Nodes

static bool touches(const tenon_node *node, tenon_dtype dtype) {
    bool found = false;
    for (size_t i = 0; i < node->inputs.count; i++)
        found |= tn_input(node, i) && tn_input(node, i)->type.dtype == dtype;
    for (size_t i = 0; i < node->outputs.count; i++)
        found |= tn_output(node, i) && tn_output(node, i)->type.dtype == dtype;
    return found;
}

static tenon_status retype_attributes(const tn_retyping *plan, tenon_node *node) {
    static const char *const names[] = {"to", "dtype", "output_dtype", "stash_type",
                                        "softmax_precision"};
    for (size_t i = 0; i < TN_COUNT_OF(names); i++)
        if (tenon_node_int(node, names[i], 0) == plan->from)
            TN_TRY(tenon_node_set_int(node, names[i], plan->to));
    if (!tn_node_is(node, "ConstantOfShape"))
        return TENON_OK;
    const tenon_tensor *old = tenon_node_tensor(node, "value");
    tenon_tensor *fill;
    TN_TRY(tn_tensor_create(plan->to, &(tn_shape){1, {1}}, &fill));
    tn_tensor_set_real(fill, 0, old && old->count ? tn_tensor_real(old, 0) : 0);
    tenon_status status = tenon_node_set_tensor(node, "value", fill);
    tenon_tensor_free(fill);
    return status;
}

typedef struct retyper {
    tn_retyping plan;
    tn_retyped *counts;
} retyper;

static tenon_status retype_nodes(void *context, tenon_graph *graph) {
    retyper *r = context;
    TN_EACH_NODE (node, graph) {
        if (!touches(node, r->plan.from))
            continue;
        bool converts = r->plan.converts[node->id];
        if (!tn_node_is_listed(node, "Cast Shape Size"))
            ++*(converts ? &r->counts->converted : &r->counts->kept);
        if (converts)
            TN_TRY(retype_attributes(&r->plan, node));
    }
    return TENON_OK;
}

// ---- Casts that do nothing

// The value that a Cast's output equals, if there is one: its input, or what that was widened from.
static tenon_value *cast_equivalent(const tenon_node *cast) {
    tenon_value *input = tn_input(cast, 0);
    int64_t to = tenon_node_int(cast, "to", -1);
    if (!input || input->type.dtype == to)
        return input;
    bool widened = tn_node_is(input->producer, "Cast") && input->type.dtype == TENON_FLOAT32;
    tenon_value *narrow = widened ? tn_input(input->producer, 0) : NULL;
    return narrow && to == TENON_FLOAT16 && narrow->type.dtype == to ? narrow : NULL;
}

// One that must stay, for an output's name, becomes an Identity.
static tenon_status drop_cast(tenon_node *cast, tenon_value *same) {
    TN_TRY(tn_bypass(cast, same));
    if (cast->removed)
        return TENON_OK;
    cast->op = "Identity";
    cast->attributes.count = 0;
    return tenon_node_set_input(cast, 0, same);
}

static tenon_status drop_idle_casts(void *context, tenon_graph *graph) {
    (void)context;
    TN_EACH_NODE (node, graph)
        if (tn_node_is(node, "Cast") && tn_output(node, 0) && cast_equivalent(node))
            TN_TRY(drop_cast(node, cast_equivalent(node)));
    return TENON_OK;
}

tenon_status tn_retype(tenon_model *model, tn_retyping plan, tn_retyping_policy *choose,
                       tn_retyped *counts) {
    TN_TRY(tn_lift_constants(model, plan.from));
    TN_TRY(tn_infer_types(model));
    TN_SCOPED bool *converts = tn_new(bool, model->node_serial);
    TN_TRY_ALLOC(converts);
    plan.converts = converts;
    retyper r = {plan, counts};
    converts[model->graph->sink->id] = plan.ends_too;
    TN_TRY(choose(model, &r.plan));
    TN_TRY(tn_graph_visit(model->graph, retype_nodes, &r));
    for (size_t i = 0, count = model->values.count; i < count; i++) {
        tenon_value *value = model->values.items[i];
        if (value->type.dtype != plan.from)
            continue;
        if (value->constant)
            TN_TRY(retype_constant(&r.plan, value));
        else if (value->producer || value->is_input)
            TN_TRY(retype_computed(&r.plan, value));
    }
    return tn_graph_visit(model->graph, drop_idle_casts, NULL);
}

static bool is_batch_norm(const tenon_node *node) {
    return tn_node_is(node, "BatchNormalization");
}

tenon_status tn_fold_batch_norms(tenon_model *model) {
    if (!tn_find_nodes(model->graph, is_batch_norm).count)
        return TENON_OK;
    TN_TRY(tn_lift_constants(model, TENON_FLOAT32));
    TN_TRY(tn_infer_types(model));
    TN_TRY(tn_fuse_into_convolutions(model));
    return tn_remove_unused(model);
}
