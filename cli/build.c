// tenon build: a TensorRT engine from a model.
#include <tenon/engine.h>

#include "feeds.h"
#include "model_flags.h"
#include "output.h"
#include "overwrite.h"
#include "progress.h"

enum { ENDS = 3 }; // The least, the best and the most.

typedef int64_t shape_dims[TENON_MAX_RANK];

static tenon_status read_shapes(char *list, shape_dims *dims, tenon_shape_range *range) {
    size_t count = 0;
    for (size_t rank; list && count < ENDS; count++) {
        TN_TRY(cli_parse_dims(strsep(&list, ","), dims[count], &rank));
        if (count && rank != range->rank)
            return cli_misuse("MIN, BEST and MAX must have the same number of axes");
        range->rank = rank;
    }
    if (list || (count != 1 && count != ENDS))
        return cli_misuse("it takes one shape or three, as in 1x3x320x320,1x3x640x640,4x3x640x640");
    range->least = dims[0];
    range->best = dims[count / 2];
    range->most = dims[count - 1];
    return TENON_OK;
}

static tenon_status read_range(tn_arena *arena, const char *text, tenon_shape_range *range) {
    char *copy = tn_arena_string(arena, text);
    shape_dims *dims = tn_arena_new(arena, shape_dims, ENDS);
    TN_TRY_ALLOC(copy && dims);
    char *sign = strrchr(copy, '=');
    if (sign) {
        *sign = '\0';
        range->name = copy;
    }
    return tn_within(read_shapes(sign ? sign + 1 : copy, dims, range), "--shape %s", text);
}

static tenon_status read_flags(const cli_arguments *arguments, tn_arena *arena,
                               tenon_build_options *options) {
    tenon_build_options_init(options, sizeof *options);
    options->device = cli_text(arguments, "device", NULL);
    options->precision = cli_text(arguments, "precision", NULL);
    options->optimization = (int)cli_integer(arguments, "optimization", options->optimization);
    options->workspace_bytes = (size_t)cli_integer(arguments, "workspace", 0) << 20;
    options->plain = cli_has(arguments, "plain");
    options->on_progress = cli_show_progress;
    options->cancel = arguments->cancel;
    tenon_shape_range *ranges = tn_arena_new(arena, tenon_shape_range, arguments->settings.count);
    TN_TRY_ALLOC(options->ranges = ranges);
    for (const char *text; (text = cli_text_at(arguments, "shape", options->range_count));)
        TN_TRY(read_range(arena, text, &ranges[options->range_count++]));
    return TENON_OK;
}

// An engine is no replacement for its model, as an edit's result is.
static tenon_status check_output(const char *model, const char *output) {
    if (cli_is_same_file(model, output))
        return cli_misuse("the engine would replace the model, which it cannot give back; choose "
                          "another name for -o");
    return TENON_OK;
}

static tenon_status build(const cli_arguments *arguments, tn_arena *arena, tenon_model **model) {
    const char *path = cli_text(arguments, "output", NULL);
    tenon_build_options options;
    TN_TRY(read_flags(arguments, arena, &options));
    TN_TRY(check_output(arguments->operands.items[0], path));
    TN_TRY(cli_load_model(arguments, model));
    tenon_status status = tenon_engine_build(*model, path, &options);
    TN_TRY(status == TENON_ERROR_IO ? status : cli_about_model(arguments, status));
    cli_print_escaped(stdout, path);
    printf("\n");
    return TENON_OK;
}

static tenon_status run(const cli_arguments *arguments) {
    tn_arena arena = {0};
    tenon_model *model = NULL;
    tenon_status status = build(arguments, &arena, &model);
    tenon_model_free(model);
    tn_arena_free(&arena);
    return status;
}

static const cli_flag flags[] = {
    {"output", CLI_PATH, "FILE", "Where to write the engine.", .letter = 'o', .required = true},
    {"shape", CLI_TEXT, "NAME=MIN,BEST,MAX",
     "The shapes of a dynamic input, each like 1x3x640x640. One shape fixes it. A dynamic batch "
     "defaults to 1.",
     .repeatable = true},
    {"precision", CLI_CHOICE, "fp32|tf32|fp16", "What to compute in. The default is fp32."},
    {"device", CLI_TEXT, "NAME", "The GPU to build for. The default is cuda:0."},
    {"optimization", CLI_INTEGER, "N",
     "How hard TensorRT looks for fast kernels, from 0 to 5. The default is 3.", .least = 0,
     .most = 5},
    {"workspace", CLI_INTEGER, "MIB", "The most scratch memory on the GPU that a layer may use.",
     .least = 1, .most = 1 << 24},
    {"plain", CLI_SWITCH, NULL, "Write only the plan, for trtexec and Triton. It has no recipe."},
    {0},
};

static const cli_flag_group own_flags = {"Building", flags};

const cli_command cli_build = {
    .name = "build",
    .operands = "MODEL",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Build a TensorRT engine",
    .description =
        "Builds an engine for this version of TensorRT and this kind of GPU. The model's "
        "recipe goes with it, and run, infer, bench and info take the engine in the "
        "model's place.",
    .examples =
        "tenon build detector.onnx -o detector.engine --precision fp16\n"
        "tenon build modnet.onnx -o modnet.engine --shape 1x3x256x256,1x3x512x672,1x3x1024x1024",
    .groups = {&own_flags, &cli_model_flags},
    .run = run,
};
