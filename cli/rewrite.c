// tenon rewrite: patterns of operators replaced, by rules.
#include <tenon/rules.h>

#include "edit.h"
#include "model_flags.h"

// The rules are read before the model, so that a mistake in them is not put down to it.
typedef struct job {
    cli_arguments arguments; // First, so that `rewrite` finds the job by them.
    tenon_rules *rules;
} job;

static tenon_status rewrite(const cli_arguments *arguments, const tenon_model *model,
                            const tenon_edit_options *options, tenon_model **edited,
                            tenon_edit_report **report) {
    return tenon_model_rewrite(model, ((const job *)arguments)->rules,
                               cli_text(arguments, "target", NULL), options, edited, report);
}

static tenon_status run(const cli_arguments *arguments) {
    job j = {*arguments};
    tenon_status status = tenon_rules_create(&j.rules);
    const char *word;
    for (size_t i = 0; status == TENON_OK && (word = cli_text_at(arguments, "rules", i)); i++)
        status = cli_as_misuse(tenon_rules_add_named(j.rules, word));
    if (status == TENON_OK)
        status = cli_run_edit(&j.arguments, rewrite);
    tenon_rules_free(j.rules);
    return status;
}

static const cli_flag flags[] = {
    {"rules", CLI_TEXT, "FILE_OR_NAME", "A file of rules, or the name of a built-in rule.",
     .required = true, .repeatable = true},
    {"target", CLI_CHOICE, "cpu|reference|onnxruntime|openvino|tensorrt",
     "Use the rules that are limited to this backend too."},
    {0},
};

static const cli_flag_group own_flags = {"Rules", flags};

const cli_command cli_rewrite = {
    .name = "rewrite",
    .operands = "MODEL",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Replace patterns of operators, by rules",
    .description = "Applies rules until none matches, and prints how often each did. A rule that "
                   "matches nothing is an error. The built-in rules are silu, hardswish, gelu and "
                   "layernorm, which recognise those operators where they are spelled out, and "
                   "expand-silu, expand-hardswish, expand-gelu, expand-layernorm and "
                   "expand-instancenorm, which spell them out.",
    .examples = "tenon rewrite vit.onnx -o fused.onnx --rules gelu --rules layernorm\n"
                "tenon rewrite model.onnx -o out.onnx --rules my.rules --target tensorrt",
    .groups = {&own_flags, &cli_edit_flags, &cli_model_flags},
    .run = run,
};
