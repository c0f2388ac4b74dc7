// Saving a model: choosing where its weights go, and putting the files in place.
#include <tenon/onnx.h>

#include "base/file_pair.h"
#include "base/options.h"
#include "onnx/saver.h"

// The most that protobuf's own parsers read.
enum { LARGEST_MESSAGE = INT32_MAX };

static void free_saver(tn_saver *saver) {
    tn_writer_free(&saver->model);
    tn_writer_free(&saver->data);
}

static tenon_status send_to_file(void *file, const void *data, size_t size) {
    return tn_new_file_write(file, data, size);
}

typedef struct saving {
    tn_saver *saver;
    const tenon_model *model;
} saving;

static tenon_status encode(tn_saver *saver, const tenon_model *model, const char *data_name) {
    free_saver(saver);
    saver->data_name = data_name;
    TN_TRY(tn_write_model(saver, model));
    if (data_name && saver->model.size > LARGEST_MESSAGE)
        return tn_fail(TENON_ERROR_LIMIT,
                       "the model is over protobuf's 2 GB even without its weights");
    return TENON_OK;
}

static tenon_status write_main(void *context, const char *data_name, tn_new_file *file) {
    const saving *s = context;
    TN_TRY(encode(s->saver, s->model, data_name));
    return tn_writer_send(&s->saver->model, send_to_file, file);
}

static tenon_status write_data(void *context, tn_new_file *file) {
    const saving *s = context;
    return tn_writer_send(&s->saver->data, send_to_file, file);
}

// A model that is mapped from the old files keeps them until it is freed.
static tenon_status save(tn_saver *saver, const tenon_model *model, const char *path,
                         bool external) {
    if (!external)
        TN_TRY(encode(saver, model, NULL));
    if (external || saver->model.size > LARGEST_MESSAGE)
        TN_TRY(encode(saver, model, "data")); // Only to see whether any tensor would go there.
    if (saver->data.size)
        return tn_file_pair_replace(
            path, &(tn_file_pair){write_main, write_data, &(saving){saver, model}});
    tn_new_file file;
    TN_TRY(tn_new_file_begin(&file, path));
    return tn_new_file_end(&file, tn_writer_send(&saver->model, send_to_file, &file));
}

void tenon_save_options_init(tenon_save_options *options, size_t size) {
    tn_options_init(options, size, &(tenon_save_options){0}, sizeof *options);
}

tenon_status tn_onnx_save(const tenon_model *model, const char *path,
                          const tenon_save_options *options) {
    tenon_save_options chosen;
    tenon_save_options_init(&chosen, sizeof chosen);
    TN_TRY(tn_options_read(&chosen, sizeof chosen, options));
    tn_saver saver = {0};
    tenon_status status = save(&saver, model, path, chosen.external_data);
    free_saver(&saver);
    return status;
}

static tenon_status send_to_memory(void *context, const void *data, size_t size) {
    char **end = context;
    tn_copy(*end, data, size);
    *end += size;
    return TENON_OK;
}

static tenon_status serialize(tn_saver *saver, const tenon_model *model, void **bytes) {
    TN_TRY(tn_write_model(saver, model));
    if (saver->model.size > LARGEST_MESSAGE)
        return tn_fail(TENON_ERROR_LIMIT,
                       "the model's %zu bytes are over protobuf's 2 GB; save it to a file instead",
                       saver->model.size);
    char *end = tenon_memory_allocate(saver->model.size);
    TN_TRY_ALLOC(*bytes = end);
    return tn_writer_send(&saver->model, send_to_memory, &end);
}

tenon_status tenon_model_serialize(const tenon_model *model, void **bytes, size_t *size) {
    *bytes = NULL;
    tn_saver saver = {0};
    tenon_status status = serialize(&saver, model, bytes);
    *size = status == TENON_OK ? saver.model.size : 0;
    free_saver(&saver);
    return status;
}
