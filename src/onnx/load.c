// Loading a model: the ModelProto itself.
#include "onnx/load.h"

#include "base/options.h"
#include "onnx/calls.h"
#include "onnx/loader.h"

static tenon_status read_opsets(tn_arena *arena, tn_bytes message, uint32_t tag,
                                tn_opsets *opsets) {
    // onnx.compose repeats every part's imports. Only a domain's first counts.
    bool drops_repeats = tn_count_fields(message, tag) > TN_MOST_SEARCHED;
    TN_EACH_FIELD (field, message, tag) {
        tn_opset opset = {.domain = tn_find_string(arena, field.contents, TN_OPSET_DOMAIN),
                          .version = tn_find_int(field.contents, TN_OPSET_VERSION)};
        TN_TRY_ALLOC(opset.domain);
        if (drops_repeats && tn_opsets_find(opsets, opset.domain))
            continue;
        if (opsets->count == TN_MOST_SEARCHED)
            return tn_fail(TENON_ERROR_LIMIT, "it imports more than %d operator sets",
                           TN_MOST_SEARCHED);
        tn_tags taken = {{TN_OPSET_VERSION, *opset.domain ? TN_OPSET_DOMAIN : 0}};
        TN_TRY(tn_keep_others(arena, field.contents, &taken, &opset.extra));
        TN_TRY(tn_array_push(arena, opsets, opset));
    }
    return TENON_OK;
}

static tenon_status sort_function(tenon_graph *body) {
    TN_TRY(tenon_graph_sort(body));
    tenon_graph *default_graph;
    for (size_t i = 0; (default_graph = tn_node_subgraph_at(body->sink, i)); i++)
        TN_TRY(tenon_graph_sort(default_graph));
    return TENON_OK;
}

static tenon_status read_function(tn_loader *loader, tn_bytes message) {
    tenon_model *model = loader->model;
    tn_function function = {
        .name = tn_find_string(&model->arena, message, TN_FUNCTION_NAME),
        .domain = tn_find_string(&model->arena, message, TN_FUNCTION_DOMAIN),
        .overload = tn_find_string(&model->arena, message, TN_FUNCTION_OVERLOAD),
    };
    TN_TRY_ALLOC(function.name && function.domain && function.overload);
    TN_TRY(read_opsets(&model->arena, message, TN_FUNCTION_OPSET, &function.opsets));
    TN_TRY(tn_graph_create(model, NULL, &function.body));
    loader->function = &function;
    tenon_status status = tn_read_function_body(loader, message, &function);
    loader->function = NULL;
    if (status == TENON_OK)
        status = sort_function(function.body);
    TN_TRY(tn_within(status, "function '%.180s'", function.name));
    return tn_array_push(&model->arena, &model->functions, function);
}

// An entry with a zero byte cannot be a pair of C strings, so it is only kept. `*read` says which.
static tenon_status read_metadata(tenon_model *model, tn_bytes message, bool *read) {
    tn_metadata entry = {.key = tn_find_string(&model->arena, message, TN_ENTRY_KEY),
                         .value = tn_find_string(&model->arena, message, TN_ENTRY_VALUE)};
    TN_TRY_ALLOC(entry.key && entry.value);
    *read = strlen(entry.key) == tn_find_bytes(message, TN_ENTRY_KEY).size &&
            strlen(entry.value) == tn_find_bytes(message, TN_ENTRY_VALUE).size;
    tn_tags taken = {{*entry.key ? TN_ENTRY_KEY : 0, *entry.value ? TN_ENTRY_VALUE : 0}};
    TN_TRY(tn_keep_others(&model->arena, message, &taken, &entry.extra));
    return *read ? tn_array_push(&model->arena, &model->metadata, entry) : TENON_OK;
}

static tenon_status read_description(tenon_model *model, tn_bytes message) {
    static const tn_tags taken = {{TN_MODEL_IR_VERSION, TN_MODEL_PRODUCER_NAME,
                                   TN_MODEL_PRODUCER_VERSION, TN_MODEL_GRAPH, TN_MODEL_OPSET,
                                   TN_MODEL_FUNCTION}};
    tn_arena *arena = &model->arena;
    model->ir_version = tn_find_int(message, TN_MODEL_IR_VERSION);
    tn_buffer kept = {0};
    TN_EACH_FIELD (field, message, 0) {
        bool read = tn_tags_have(&taken, field.tag);
        if (field.tag == TN_MODEL_PRODUCER_NAME)
            TN_TRY_ALLOC(model->producer_name = tn_find_string(arena, field.whole, field.tag));
        if (field.tag == TN_MODEL_PRODUCER_VERSION)
            TN_TRY_ALLOC(model->producer_version = tn_find_string(arena, field.whole, field.tag));
        if (field.tag == TN_MODEL_METADATA)
            TN_TRY(read_metadata(model, field.contents, &read));
        if (!read)
            TN_TRY(tn_keep_more(arena, &kept, field.whole, &model->extra));
    }
    return read_opsets(arena, message, TN_MODEL_OPSET, &model->opsets);
}

static tenon_status read_model(tn_loader *loader) {
    tn_bytes message = {(const char *)loader->file->data, loader->file->size};
    TN_TRY(tn_onnx_check(message));
    TN_TRY(tn_model_create(&loader->model));
    tenon_model *model = loader->model;
    TN_TRY(read_description(model, message));
    TN_EACH_FIELD (field, message, TN_MODEL_FUNCTION)
        TN_TRY(read_function(loader, field.contents));
    TN_TRY(tn_index_functions(model));
    TN_TRY(tn_order_functions(model, NULL));
    TN_TRY(tn_read_graph(loader, tn_find_bytes(message, TN_MODEL_GRAPH), model->graph));
    TN_TRY(tn_data_files_record(&loader->data_files, model));
    return tenon_graph_sort(model->graph);
}

tenon_status tn_onnx_load(tn_blob *file, const char *path, const tenon_load_options *given,
                          tenon_model **model) {
    tenon_load_options options;
    tenon_load_options_init(&options, sizeof options);
    tenon_status status = tn_options_read(&options, sizeof options, given);
    tn_loader loader = {
        .file = file,
        .data_files = {path, options.data_folder, options.allow_outside_links, file->size}};
    if (status == TENON_OK)
        status = read_model(&loader);
    if (status == TENON_OK)
        *model = loader.model;
    else
        tenon_model_free(loader.model);
    tn_data_files_close(&loader.data_files);
    tn_arena_free(&loader.scratch);
    return status;
}

void tenon_load_options_init(tenon_load_options *options, size_t size) {
    tn_options_init(options, size, &(tenon_load_options){0}, sizeof *options);
}
