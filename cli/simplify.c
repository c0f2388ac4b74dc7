// tenon simplify: a smaller graph with the same results.
#include <tenon/simplify.h>

#include "edit.h"
#include "feeds.h"
#include "model_flags.h"

static tenon_status edit(const cli_arguments *arguments, const tenon_model *model,
                         const tenon_edit_options *options, tenon_model **edited,
                         tenon_edit_report **report) {
    tn_arena arena = {0};
    tenon_input_shape *shapes = NULL;
    tenon_simplify_options own;
    tenon_simplify_options_init(&own, sizeof own);
    tenon_status status = cli_read_shapes(arguments, &arena, &shapes, &own.shape_count);
    own.shapes = shapes;
    if (status == TENON_OK)
        status = tenon_model_simplify(model, &own, options, edited, report);
    tn_arena_free(&arena);
    return status;
}

static tenon_status run(const cli_arguments *arguments) {
    return cli_run_edit(arguments, edit);
}

static const cli_flag flags[] = {
    {"shape", CLI_TEXT, "NAME=DIMS", "Fix an input at a shape, such as images=1x3x640x640.",
     .repeatable = true},
    {0},
};

static const cli_flag_group own_flags = {"Simplifying", flags};

const cli_command cli_simplify = {
    .name = "simplify",
    .operands = "MODEL",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Make a model's graph smaller, with the same results",
    .description =
        "Folds constants and shapes, removes idle, unused and repeated nodes, and fuses "
        "layers, until nothing changes. Dynamic axes, names, metadata and unknown "
        "operators survive. The result is checked against the original before it is written.",
    .examples = "tenon simplify model.onnx -o simple.onnx\n"
                "tenon simplify model.onnx -o fixed.onnx --shape images=1x3x640x640",
    .groups = {&own_flags, &cli_edit_flags, &cli_model_flags},
    .run = run,
};
