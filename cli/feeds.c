#include "feeds.h"

#include <errno.h>
#include <stdlib.h>
#include <tenon/bench.h>
#include <tenon/media.h>
#include <tenon/npy.h>
#include <unistd.h>

#include "model_flags.h"
#include "output.h"
#include "recipe_flags.h"
#include "scans.h"

typedef struct binder {
    const char *path;
    const tenon_graph *graph;
    cli_feeds *feeds;
    const cli_arguments *arguments;
    const tenon_model *model; // NULL unless a scan may stand for tensors.
    bool has_recipe_flags;    // If so, a photo may too.
} binder;

static tenon_status refuse_unbound(const binder *b, const char *text) {
    tn_phrase names = {""};
    for (size_t i = 0; i < b->feeds->count; i++)
        tn_phrase_append(&names, "%s'%s'", i ? ", " : "", b->feeds->items[i].name);
    const char *list = b->feeds->count ? names.text : "none";
    if (!strchr(text, '='))
        return cli_misuse("say which input '%s' is for, as NAME=%s; the model's are: %s", text,
                          text, list);
    return tn_invalid("%s: the model has no input '%.*s'; its inputs are: %s", b->path,
                      (int)strcspn(text, "="), text, list);
}

// Both parts may hold an equals sign, so the model's own names decide where.
size_t cli_split_input_name(const tenon_graph *graph, const char *text, const char **value) {
    size_t index = SIZE_MAX;
    *value = text;
    for (size_t i = 0; i < tenon_graph_input_count(graph); i++) {
        const char *name = tenon_value_name(tenon_graph_input(graph, i));
        size_t length = strlen(name);
        if (strncmp(text, name, length) == 0 && text[length] == '=' && text + length >= *value) {
            index = i;
            *value = text + length + 1;
        }
    }
    return index;
}

static tenon_status split(const binder *b, const char *text, size_t *index, const char **value) {
    *index = cli_split_input_name(b->graph, text, value);
    bool named = *index != SIZE_MAX;
    *index = named ? *index : 0;
    if (!named && (b->feeds->count != 1 || (strchr(text, '=') && access(text, F_OK) != 0)))
        return refuse_unbound(b, text);
    if (b->feeds->items[*index].tensor)
        return cli_misuse("input '%s' is given twice", b->feeds->items[*index].name);
    return TENON_OK;
}

static tenon_status read_photo(const binder *b, const char *path, tenon_tensor **tensor) {
    tenon_pipeline *pipeline;
    TN_TRY(cli_about_model(b->arguments,
                           cli_create_pipeline(b->arguments, b->model, NULL, &pipeline)));
    tenon_image *image;
    tenon_status status = tenon_image_load(path, &image);
    if (status == TENON_OK)
        status = tn_within(tenon_pipeline_preprocess(pipeline, image, tensor), "%s", path);
    tenon_image_free(image);
    tenon_pipeline_free(pipeline);
    return status;
}

bool cli_is_scan(const tenon_graph *graph, const char *text) {
    return tenon_cloud_has_extension(text) && strcasecmp(strrchr(text, '.'), ".npy") != 0 &&
           cli_split_input_name(graph, text, &text) == SIZE_MAX;
}

tenon_status cli_feeds_of_cloud(const tenon_pipeline *pipeline, const tenon_cloud *cloud,
                                tenon_feed *feeds) {
    const tenon_session *session = tenon_pipeline_session(pipeline);
    size_t count = tenon_session_input_count(session);
    TN_SCOPED tenon_tensor **tensors = tn_new(tenon_tensor *, count);
    TN_TRY_ALLOC(tensors);
    TN_TRY(tenon_pipeline_preprocess_cloud(pipeline, cloud, tensors));
    for (size_t i = 0; i < count; i++)
        feeds[i].tensor = tensors[i];
    return TENON_OK;
}

static tenon_status create_scan_pipeline(const binder *b, tenon_pipeline **pipeline) {
    if (b->has_recipe_flags)
        return cli_create_pipeline(b->arguments, b->model, NULL, pipeline);
    tenon_status status = tenon_pipeline_create(b->model, NULL, NULL, pipeline);
    if (status != TENON_ERROR_ARGUMENT)
        return status;
    return cli_misuse("to take a scan here, the model needs its recipe; run `tenon pack` first");
}

static tenon_status bind_scan(const binder *b, const char *path) {
    for (size_t i = 0; i < b->feeds->count; i++)
        if (b->feeds->items[i].tensor)
            return cli_misuse("input '%s' is given twice", b->feeds->items[i].name);
    tenon_pipeline *pipeline;
    TN_TRY(cli_about_model(b->arguments, create_scan_pipeline(b, &pipeline)));
    tenon_cloud *cloud;
    tenon_status status = cli_load_scan(b->arguments, path, &cloud);
    if (status == TENON_OK)
        status = tn_within(cli_feeds_of_cloud(pipeline, cloud, b->feeds->items), "%s", path);
    tenon_cloud_free(cloud);
    tenon_pipeline_free(pipeline);
    return status;
}

static tenon_status bind_file(const binder *b, const char *text) {
    if (b->model && cli_is_scan(b->graph, text))
        return bind_scan(b, text);
    size_t index;
    const char *path;
    TN_TRY(split(b, text, &index, &path));
    tenon_tensor *tensor;
    TN_TRY(b->has_recipe_flags && tenon_image_has_extension(path) ? read_photo(b, path, &tensor)
                                                                  : tenon_npy_load(path, &tensor));
    tenon_status status = TENON_OK;
    // NumPy has no bfloat16, so float32 stands in for it.
    if (tenon_value_dtype(tenon_graph_input(b->graph, index)) == TENON_BFLOAT16 &&
        tenon_tensor_dtype(tensor) == TENON_FLOAT32) {
        tenon_tensor *wide = tensor;
        status = tenon_tensor_convert(wide, TENON_BFLOAT16, &tensor);
        tenon_tensor_free(wide);
    }
    b->feeds->items[index].tensor = tensor;
    return status;
}

tenon_status cli_parse_dims(const char *text, int64_t dims[TENON_MAX_RANK], size_t *rank) {
    *rank = 0;
    for (const char *rest = text; *rank < TENON_MAX_RANK && *rest >= '0' && *rest <= '9';) {
        char *end;
        errno = 0;
        dims[(*rank)++] = strtoll(rest, &end, 10);
        if (!errno && !*end)
            return TENON_OK;
        if (errno || (*end != 'x' && *end != ','))
            break;
        rest = end + 1;
    }
    return cli_misuse("--shape takes sizes like 1x3x640x640, not '%s'", text);
}

tenon_status cli_read_shapes(const cli_arguments *arguments, tn_arena *arena,
                             tenon_input_shape **shapes, size_t *count) {
    *count = 0;
    TN_TRY_ALLOC(*shapes = tn_arena_new(arena, tenon_input_shape, arguments->settings.count));
    for (const char *text; (text = cli_text_at(arguments, "shape", *count)); ++*count) {
        tenon_input_shape *shape = &(*shapes)[*count];
        const char *sign = strrchr(text, '=');
        if (sign)
            TN_TRY_ALLOC(shape->name = tn_arena_copy(arena, text, (size_t)(sign - text)));
        int64_t *dims = tn_arena_new(arena, int64_t, TENON_MAX_RANK);
        TN_TRY_ALLOC(shape->dims = dims);
        TN_TRY(cli_parse_dims(sign ? sign + 1 : text, dims, &shape->rank));
    }
    return TENON_OK;
}

static tenon_status bind_sample(const binder *b, size_t index, int rank, const int64_t *dims) {
    const tenon_value *input = tenon_graph_input(b->graph, index);
    tenon_tensor *tensor;
    tenon_status status = tenon_tensor_sample(input, rank, dims, index, &tensor);
    b->feeds->items[index].tensor = tensor;
    if (status == TENON_ERROR_ARGUMENT)
        tenon_error_advise("give one with --shape %s=DIMS, where DIMS is like 1x3x640x640",
                           tenon_value_name(input));
    return tn_within(status, "%s", b->path);
}

static tenon_status bind_shape(const binder *b, const char *text) {
    size_t index;
    TN_TRY(split(b, text, &index, &text));
    int64_t dims[TENON_MAX_RANK];
    size_t rank;
    TN_TRY(cli_parse_dims(text, dims, &rank));
    return bind_sample(b, index, (int)rank, dims);
}

// A dynamic first axis is taken for a batch. Where it counts points or pillars, that is no real
// run.
static bool warn_of_one_row(const tenon_value *input) {
    const char *name = tenon_value_name(input);
    int rank = tenon_value_rank(input);
    if (rank < 1 || tenon_value_dim(input, 0) >= 0 || (rank > 2 && !tn_equal(name, "pillars")))
        return false;
    cli_warn("input '%s' has a dynamic first axis, which is timed at 1; give a scan, or --shape, "
             "for a real run's time",
             name);
    return true;
}

// Makes a feed for each input, with no tensor yet.
static tenon_status list_inputs(const binder *b) {
    size_t count = tenon_graph_input_count(b->graph);
    TN_TRY_ALLOC(b->feeds->items = tn_new(tenon_feed, count));
    b->feeds->count = count;
    for (size_t i = 0; i < count; i++)
        b->feeds->items[i].name = tenon_value_name(tenon_graph_input(b->graph, i));
    return TENON_OK;
}

static tenon_status bind_input_flags(const binder *b, const cli_arguments *arguments) {
    const char *text;
    for (size_t i = 0; (text = cli_text_at(arguments, "input", i)); i++)
        TN_TRY(bind_file(b, text));
    return TENON_OK;
}

tenon_status cli_feeds_read_given(const cli_arguments *arguments, const tenon_model *model,
                                  cli_feeds *feeds) {
    binder b = {arguments->operands.items[0], tenon_model_graph(model), feeds, arguments, model};
    TN_TRY(list_inputs(&b));
    TN_TRY(bind_input_flags(&b, arguments));
    size_t given = 0;
    for (size_t i = 0; i < feeds->count; i++)
        if (feeds->items[i].tensor)
            feeds->items[given++] = feeds->items[i];
    feeds->count = given;
    return TENON_OK;
}

tenon_status cli_feeds_read(const cli_arguments *arguments, const tenon_model *model, bool sample,
                            cli_feeds *feeds) {
    binder b = {arguments->operands.items[0],
                tenon_model_graph(model),
                feeds,
                arguments,
                sample ? model : NULL,
                sample};
    TN_TRY(list_inputs(&b));
    for (size_t i = 1; i < arguments->operands.count; i++)
        TN_TRY(bind_file(&b, arguments->operands.items[i]));
    TN_TRY(bind_input_flags(&b, arguments));
    const char *text;
    for (size_t i = 0; (text = cli_text_at(arguments, "shape", i)); i++)
        TN_TRY(bind_shape(&b, text));
    bool warned = false;
    for (size_t i = 0; i < feeds->count; i++) {
        const char *name = feeds->items[i].name;
        if (!feeds->items[i].tensor && !sample)
            return tn_invalid("%s: input '%s' was not given; pass --input %s=FILE.npy", b.path,
                              name, name);
        if (feeds->items[i].tensor)
            continue;
        TN_TRY(bind_sample(&b, i, -1, NULL));
        warned = warned || warn_of_one_row(tenon_graph_input(b.graph, i));
    }
    return TENON_OK;
}

void cli_feeds_free(cli_feeds *feeds) {
    for (size_t i = 0; i < feeds->count; i++)
        tenon_tensor_free((tenon_tensor *)feeds->items[i].tensor);
    tn_free(feeds->items);
}
