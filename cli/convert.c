// tenon convert: another precision, batch size or backend.
#include <stdlib.h>
#include <tenon/convert.h>

#include "edit.h"
#include "model_flags.h"

static tenon_status read_batch(const char *text, int64_t *batch) {
    char *end;
    *batch = strtoll(text, &end, 10);
    if (tn_equal(text, "dynamic"))
        *batch = TENON_BATCH_DYNAMIC;
    else if (*end || *batch < 1 || *batch > INT32_MAX)
        return cli_misuse("--batch takes a number from 1 up, or 'dynamic', not '%s'", text);
    return TENON_OK;
}

static tenon_status read_flags(const cli_arguments *arguments, tenon_convert_options *asked) {
    tenon_convert_options_init(asked, sizeof *asked);
    asked->precision = cli_text(arguments, "precision", NULL);
    asked->fp16_io = cli_has(arguments, "fp16-io");
    asked->target = cli_text(arguments, "target", NULL);
    if (cli_has(arguments, "batch"))
        TN_TRY(read_batch(cli_text(arguments, "batch", ""), &asked->batch));
    if (asked->fp16_io && !tn_equal(cli_text(arguments, "precision", ""), "fp16"))
        return cli_misuse("--fp16-io needs --precision fp16");
    if (!asked->precision && !asked->target && !asked->batch)
        return cli_misuse("say what to convert, with --precision, --target or --batch");
    return TENON_OK;
}

static tenon_status convert(const cli_arguments *arguments, const tenon_model *model,
                            const tenon_edit_options *options, tenon_model **edited,
                            tenon_edit_report **report) {
    tenon_convert_options asked;
    TN_TRY(read_flags(arguments, &asked));
    return tenon_model_convert(model, &asked, options, edited, report);
}

static tenon_status run(const cli_arguments *arguments) {
    return cli_run_edit(arguments, convert);
}

static const cli_flag flags[] = {
    {"precision", CLI_CHOICE, "fp16|fp32", "The type of the weights and the arithmetic."},
    {"fp16-io", CLI_SWITCH, NULL, "With fp16, make the inputs and outputs float16 too."},
    {"target", CLI_CHOICE, "cpu|reference|onnxruntime|openvino|tensorrt",
     "Replace what that backend cannot run."},
    {"batch", CLI_TEXT, "N|dynamic", "The length of the inputs' first axis."},
    {0},
};

static const cli_flag_group own_flags = {"Conversion", flags};

const cli_command cli_convert = {
    .name = "convert",
    .operands = "MODEL",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Change a model's precision or batch size, or fit it to a backend",
    .description = "Converts a model to float16 or back, changes its batch size even where the "
                   "exporter baked that in, or fits it to a backend. In float16, the inputs and "
                   "outputs stay float32, and so does whatever could overflow.",
    .examples = "tenon convert model.onnx -o half.onnx --precision fp16\n"
                "tenon convert model.onnx -o any.onnx --batch dynamic\n"
                "tenon convert engine_ready.onnx -o plain.onnx --target onnxruntime",
    .groups = {&own_flags, &cli_edit_flags, &cli_model_flags},
    .run = run,
};
