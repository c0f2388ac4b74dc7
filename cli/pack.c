// tenon pack: a model with its recipe in it, or without it.
#include <tenon/pack.h>

#include "edit.h"
#include "model_flags.h"
#include "recipe_flags.h"

static const cli_flag flags[] = {
    {"bake", CLI_SWITCH, NULL,
     "Move the pre-processing into the graph, behind a uint8 [1,H,W,3] RGB input of any size."},
    {"remove", CLI_SWITCH, NULL, "Take the packed recipe out."},
    {0},
};

static const cli_flag_group own_flags = {"Packing", flags};

static tenon_status pack(const cli_arguments *arguments, const tenon_model *model,
                         const tenon_edit_options *options, tenon_model **edited,
                         tenon_edit_report **report) {
    tenon_pack_options packing;
    tenon_pack_options_init(&packing, sizeof packing);
    packing.bake = cli_has(arguments, "bake");
    tenon_recipe *recipe;
    TN_TRY(tenon_recipe_create(&recipe));
    tenon_status status = cli_fill_recipe(arguments, recipe);
    if (status == TENON_OK)
        status = tenon_model_pack(model, recipe, &packing, options, edited, report);
    tenon_recipe_free(recipe);
    return status;
}

static tenon_status take_out(const cli_arguments *arguments, const tenon_model *model,
                             const tenon_edit_options *options, tenon_model **edited,
                             tenon_edit_report **report) {
    (void)arguments;
    return tenon_model_remove_recipe(model, options, edited, report);
}

static tenon_status run(const cli_arguments *arguments) {
    if (!cli_has(arguments, "remove"))
        return cli_run_edit(arguments, pack);
    TN_TRY(cli_check_only_remove(arguments, &own_flags));
    TN_TRY(cli_check_only_remove(arguments, &cli_recipe_flags));
    return cli_run_edit(arguments, take_out);
}

const cli_command cli_pack = {
    .name = "pack",
    .operands = "MODEL",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Store a recipe in a model, so that it runs with no flags",
    .description = "Writes into the model's metadata how to feed it and read its outputs, with the "
                   "labels. The model is first run once, to check that the recipe suits it. The "
                   "file is still a plain ONNX model.",
    .examples =
        "tenon pack yolox.onnx -o detector.onnx --preset yolox --labels coco.txt\n"
        "tenon pack detector.onnx -o detector.onnx --score 0.5\n"
        "tenon pack resnet.onnx -o classifier.onnx --preset imagenet --bake\n"
        "tenon pack backbone.onnx --encoder encoder.onnx -o lidar.onnx --preset pointpillars",
    .groups = {&own_flags, &cli_recipe_flags, &cli_edit_flags, &cli_model_flags},
    .run = run,
};
