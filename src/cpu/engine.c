// An engine's life: lowering the model, and freeing what running it has gathered.
#include "cpu/context.h"
#include "cpu/literal.h"
#include "cpu/weights.h"
#include "passes/passes.h"

// Enough for any layer's weights to be dequantised or widened once, here, instead of in every run.
enum { FOLDING_GROWTH_BYTES = 64 << 20 };

// Tuned steps give only the first output of these, and exporters often leave the others unread.
static tenon_status drop_optional_outputs(void *context, tenon_graph *graph) {
    (void)context;
    TN_EACH_NODE (node, graph) {
        if (!tn_node_is(node, "Dropout") && !tn_node_is(node, "MaxPool") &&
            !tn_node_is(node, "LayerNormalization"))
            continue;
        for (size_t last = node->outputs.count; last-- > 1;) {
            if (tn_output(node, last) && tn_output(node, last)->use_count)
                break;
            tn_node_set_output(node, last, NULL);
            node->outputs.count--;
        }
    }
    return TENON_OK;
}

static tenon_status lower(tenon_model *model) {
    TN_TRY(tn_remove_unused(model));
    TN_TRY(tn_fold_constants(model, FOLDING_GROWTH_BYTES));
    TN_TRY(tn_graph_visit(model->graph, drop_optional_outputs, NULL));
    TN_TRY(tn_widen_to_float32(model));
    TN_TRY(tn_compute_quantised_in_float(model));
    TN_TRY(tn_remove_unused(model));
    TN_TRY(tn_fold_constants(model, FOLDING_GROWTH_BYTES));
    TN_TRY(tn_recognise_composites(model));
    TN_TRY(tn_remove_unused(model));
    TN_TRY(tn_fuse_into_convolutions(model));
    TN_TRY(tn_merge_convolutions(model));
    TN_TRY(tn_fold_constants(model, FOLDING_GROWTH_BYTES));
    TN_TRY(tn_unfold_canvases(model));
    return tn_remove_unused(model);
}

// Kernels need aligned data. Weights that are only ever packed stay where the file has them.
static tenon_status align_constants(tenon_model *model) {
    for (size_t i = 0; i < model->values.count; i++) {
        tenon_value *value = model->values.items[i];
        if (value->constant && !tn_is_only_packed(value))
            TN_TRY(tn_tensor_align(&value->constant));
    }
    return TENON_OK;
}

static tenon_status compile(tn_engine *engine, bool literal) {
    TN_TRY(literal ? tn_lower_literally(engine->model) : lower(engine->model));
    TN_TRY(align_constants(engine->model));
    return tn_cut_into_stages(engine);
}

tenon_status tn_engine_create(tenon_model *model, const tn_kernels *kernels, int threads,
                              bool literal, tn_engine **engine) {
    TN_TRY_ALLOC(*engine = tn_new(tn_engine, 1));
    **engine = (tn_engine){model, *kernels, threads, tenon_cpu_count()};
    pthread_mutex_init(&(*engine)->lock, NULL);
    pthread_mutex_init(&(*engine)->packing_lock, NULL);
    tn_budget *outer = tn_use_budget(&(*engine)->budget);
    tenon_status status = tn_budget_status(compile(*engine, literal));
    tn_use_budget(outer);
    if (status != TENON_OK) {
        tn_engine_free(*engine);
        *engine = NULL;
    }
    return status;
}

void tn_engine_free(tn_engine *engine) {
    if (!engine)
        return;
    tn_free_idle_contexts(engine);
    for (size_t i = 0; i < engine->stages.count; i++)
        for (int j = 0; j < TN_PLANS_PER_STAGE; j++)
            tn_plan_release(engine->stages.items[i]->plans[j]);
    for (size_t i = 0; engine->values && i < engine->model->values.count; i++)
        tn_packed_free(engine->values[i].packed);
    pthread_mutex_destroy(&engine->lock);
    pthread_mutex_destroy(&engine->packing_lock);
    tn_arena_free(&engine->arena);
    tn_free(engine);
}
