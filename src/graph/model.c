// A model's life, operator sets and metadata.
#include <stdlib.h>

#include "graph/graph.h"

tenon_status tn_model_create(tenon_model **model) {
    TN_TRY_ALLOC(*model = tn_new(tenon_model, 1));
    tenon_status status = tn_symbols_create(&(*model)->symbols);
    if (status == TENON_OK)
        status = tn_graph_create(*model, NULL, &(*model)->graph);
    if (status != TENON_OK) {
        tenon_model_free(*model);
        *model = NULL;
    }
    return status;
}

// The file format that was current when an opset came out, and at least 4, from which constants
// need not be listed as inputs.
static int64_t ir_version_for(int64_t opset) {
    static const int64_t first_opsets[] = {10, 11, 12, 15, 19, 21, 23, 24, 25};
    int64_t version = 4;
    for (size_t i = 0; i < TN_COUNT_OF(first_opsets); i++)
        version += opset >= first_opsets[i];
    return version;
}

tenon_status tenon_model_create(int64_t opset, tenon_model **model) {
    TN_TRY(tn_model_create(model));
    (*model)->ir_version = ir_version_for(opset);
    (*model)->producer_name = "tenon";
    (*model)->producer_version = TN_VERSION;
    (*model)->graph->name = "main";
    tenon_status status = tenon_model_import_opset(*model, "", opset);
    if (status != TENON_OK) {
        tenon_model_free(*model);
        *model = NULL;
    }
    return status;
}

void tenon_model_free(tenon_model *model) {
    if (!model)
        return;
    for (size_t i = 0; i < model->values.count; i++)
        tenon_tensor_free(model->values.items[i]->constant);
    for (size_t i = 0; i < model->attribute_tensors.count; i++)
        tenon_tensor_free(model->attribute_tensors.items[i]);
    tn_symbols_release(model->symbols);
    tn_arena_free(&model->arena);
    tn_free(model);
}

tenon_graph *tenon_model_graph(const tenon_model *model) {
    return model->graph;
}

static const char *short_domain(const char *domain) {
    return tn_equal(domain, "ai.onnx") ? "" : domain;
}

int64_t tn_opsets_find(const tn_opsets *opsets, const char *domain) {
    for (size_t i = 0; i < opsets->count; i++)
        if (tn_equal(short_domain(opsets->items[i].domain), short_domain(domain)))
            return opsets->items[i].version;
    return 0;
}

int64_t tenon_model_opset(const tenon_model *model, const char *domain) {
    return tn_opsets_find(&model->opsets, domain);
}

const char *tenon_model_domain(const tenon_model *model, size_t index) {
    return index < model->opsets.count ? short_domain(model->opsets.items[index].domain) : NULL;
}

tenon_status tenon_model_import_opset(tenon_model *model, const char *domain, int64_t version) {
    int64_t imported = tenon_model_opset(model, domain);
    if (version < 1)
        return tn_bad_argument("operator set versions start at 1, not %lld", (long long)version);
    if (imported && imported != version)
        return tn_bad_argument("the model already imports domain '%s' at version %lld", domain,
                               (long long)imported);
    if (imported)
        return TENON_OK;
    TN_TRY_ALLOC(domain = tn_arena_string(&model->arena, domain));
    return tn_array_push(&model->arena, &model->opsets, (tn_opset){domain, version});
}

static int compare_functions(const void *left, const void *right) {
    const tn_function *a = *(const tn_function *const *)left,
                      *b = *(const tn_function *const *)right;
    int order = strcmp(a->name, b->name);
    if (!order)
        order = strcmp(short_domain(a->domain), short_domain(b->domain));
    return order ? order : strcmp(a->overload, b->overload);
}

tenon_status tn_index_functions(tenon_model *model) {
    size_t count = model->functions.count;
    const tn_function **sorted = tn_arena_new(&model->arena, const tn_function *, count);
    TN_TRY_ALLOC(model->functions_by_name = sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &model->functions.items[i];
    qsort(sorted, count, sizeof(tn_function *), compare_functions);
    for (size_t i = 1; i < count; i++)
        if (compare_functions(&sorted[i - 1], &sorted[i]) == 0)
            return tn_invalid("function '%s' is defined twice", sorted[i]->name);
    return TENON_OK;
}

const tn_function *tn_node_function(const tenon_node *node) {
    const tenon_model *model = node->graph->model;
    if (!model->functions.count)
        return NULL;
    const tn_function *wanted = &(tn_function){node->op, node->domain, node->overload};
    const tn_function **found = bsearch(&wanted, model->functions_by_name, model->functions.count,
                                        sizeof(tn_function *), compare_functions);
    return found ? *found : NULL;
}

tenon_status tn_model_add_data_file(tenon_model *model, const char *path) {
    TN_TRY_ALLOC(path = tn_arena_string(&model->arena, path));
    return tn_array_push(&model->arena, &model->data_files, path);
}

static size_t metadata_index(const tenon_model *model, const char *key) {
    size_t index = 0;
    while (index < model->metadata.count && !tn_equal(model->metadata.items[index].key, key))
        index++;
    return index;
}

size_t tenon_model_metadata_count(const tenon_model *model) {
    return model->metadata.count;
}

const char *tenon_model_metadata_key(const tenon_model *model, size_t index) {
    return index < model->metadata.count ? model->metadata.items[index].key : NULL;
}

const char *tenon_model_metadata(const tenon_model *model, const char *key) {
    size_t index = metadata_index(model, key);
    return index < model->metadata.count ? model->metadata.items[index].value : NULL;
}

tenon_status tenon_model_set_metadata(tenon_model *model, const char *key, const char *value) {
    size_t index = metadata_index(model, key);
    if (!value) {
        if (index < model->metadata.count)
            tn_array_erase(&model->metadata, index);
        return TENON_OK;
    }
    tn_metadata entry = {tn_arena_string(&model->arena, key),
                         tn_arena_string(&model->arena, value)};
    TN_TRY_ALLOC(entry.key && entry.value);
    if (index == model->metadata.count)
        return tn_array_push(&model->arena, &model->metadata, entry);
    model->metadata.items[index] = entry;
    return TENON_OK;
}

void tn_unlist_constants(tenon_model *model) {
    tenon_graph *graph = model->graph;
    size_t kept = 0;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        tenon_value *input = graph->inputs.items[i];
        input->is_input = !input->constant;
        if (input->is_input)
            graph->inputs.items[kept++] = input;
    }
    graph->inputs.count = kept;
    model->ir_version = tn_max(model->ir_version, TN_IR_WITH_UNLISTED_CONSTANTS);
}
