// tenon verify: whether two models, or two backends, give the same results.
#include <tenon/media.h>
#include <tenon/npy.h>

#include "base/file.h"
#include "feeds.h"
#include "model_flags.h"
#include "output.h"
#include "progress.h"
#include "recipe_flags.h"
#include "scans.h"
#include "session_flags.h"
#include "verify_report.h"
#include "view_flags.h"

typedef struct job {
    const cli_arguments *arguments;
    tn_arena arena;
    tenon_model *first, *second;
    cli_photos photos;
    TN_ARRAY(tenon_feed) feeds;
    tenon_verify_options options;
    tenon_verification *result;
} job;

static tenon_status add_scan(job *j, const char *path) {
    const tenon_graph *graph = tenon_model_graph(j->first);
    size_t count = tenon_graph_input_count(graph);
    TN_TRY(tn_array_reserve(&j->arena, &j->feeds, j->feeds.count + count));
    tenon_feed *feeds = j->feeds.items + j->feeds.count;
    for (size_t i = 0; i < count; i++)
        feeds[i].name = tenon_value_name(tenon_graph_input(graph, i));
    TN_TRY(cli_photos_add_scan(&j->photos, j->arguments, j->first, &j->options, path, feeds));
    j->feeds.count += count;
    return TENON_OK;
}

static tenon_status add_input(job *j, const char *text) {
    const tenon_graph *graph = tenon_model_graph(j->first);
    if (cli_is_scan(graph, text))
        return add_scan(j, text);
    const tenon_value *input = tenon_graph_input(graph, cli_split_input_name(graph, text, &text));
    const char *name = input ? tenon_value_name(input) : NULL;
    tenon_tensor *tensor;
    TN_TRY(tn_array_reserve(&j->arena, &j->feeds, j->feeds.count + 1));
    TN_TRY(tenon_image_has_extension(text)
               ? cli_photos_add(&j->photos, j->arguments, j->first, &j->options, text, &tensor)
               : tenon_npy_load(text, &tensor));
    j->feeds.items[j->feeds.count++] = (tenon_feed){name, tensor};
    return TENON_OK;
}

static tenon_status read_models(job *j) {
    const cli_arguments *arguments = j->arguments;
    TN_TRY(cli_load_model(arguments, &j->first));
    const char *other = arguments->operands.count > 1 ? arguments->operands.items[1] : NULL;
    // A .npy file has a cloud's extension too.
    if (other && !cli_is_cloud_file(arguments, other) && !tenon_image_has_extension(other))
        TN_TRY(cli_load_model_at(arguments, other, &j->second));
    return TENON_OK;
}

static tenon_status read_inputs(job *j) {
    const cli_arguments *arguments = j->arguments;
    for (size_t i = j->second ? 2 : 1; i < arguments->operands.count; i++)
        TN_TRY(add_input(j, arguments->operands.items[i]));
    const char *text;
    for (size_t i = 0; (text = cli_text_at(arguments, "input", i)); i++)
        TN_TRY(add_input(j, text));
    j->options.feeds = j->feeds.items;
    j->options.feed_count = j->feeds.count;
    return TENON_OK;
}

// One backend runs both of two models, and is compared with the reference for one model.
static tenon_status read_backends(job *j) {
    const char *list = cli_text(j->arguments, "backend", NULL), *comma;
    if (!list || !(comma = strchr(list, ','))) {
        j->options.first_backend = j->second ? list : "reference";
        j->options.second_backend = list;
        return TENON_OK;
    }
    if (strchr(comma + 1, ','))
        return cli_misuse("--backend takes one or two names, not '%s'", list);
    j->options.second_backend = comma + 1;
    TN_TRY_ALLOC(j->options.first_backend = tn_arena_copy(&j->arena, list, (size_t)(comma - list)));
    return TENON_OK;
}

static tenon_status read_options(job *j) {
    const cli_arguments *arguments = j->arguments;
    tenon_verify_options *options = &j->options;
    tenon_verify_options_init(options, sizeof *options);
    options->threads = (int)cli_integer(arguments, "threads", 0);
    options->device = cli_text(arguments, "device", NULL);
    options->precision = cli_text(arguments, "precision", NULL);
    options->tolerance = cli_number(arguments, "tolerance", 0);
    options->cancel = arguments->cancel;
    options->on_progress = cli_show_progress;
    options->trace = cli_has(arguments, "view");
    TN_TRY(cli_check_view(arguments, "view"));
    tenon_input_shape *shapes;
    TN_TRY(cli_read_shapes(arguments, &j->arena, &shapes, &options->shape_count));
    options->shapes = shapes;
    TN_TRY(read_models(j));
    TN_TRY(read_backends(j));
    return read_inputs(j);
}

static tenon_status save_part(job *j, const tenon_model *part, const char *folder,
                              const char *name) {
    const char *path = tn_arena_format(&j->arena, "%s/%s", folder, name);
    TN_TRY_ALLOC(path);
    return tenon_model_save(part, path, NULL);
}

static tenon_status save_reproducer(job *j, const char *folder) {
    const tenon_divergence *divergence = tenon_verification_divergence(j->result);
    if (!divergence || !divergence->first_part) {
        fputs("no reproducer was written, as no node could be cut out\n", stderr);
        return TENON_OK;
    }
    TN_TRY(tn_make_folder(folder));
    TN_TRY(save_part(j, divergence->first_part, folder, "first.onnx"));
    TN_TRY(save_part(j, divergence->second_part, folder, "second.onnx"));
    for (size_t i = 0; i < divergence->feed_count; i++) {
        const char *path = tn_arena_format(&j->arena, "%s/input_%zu.npy", folder, i);
        TN_TRY_ALLOC(path);
        TN_TRY(tenon_npy_save(divergence->feeds[i].tensor, path));
    }
    fputs("wrote first.onnx, second.onnx and their inputs to ", stderr);
    cli_print_escaped(stderr, folder);
    fputs("\n", stderr);
    return TENON_OK;
}

static tenon_status verify(job *j) {
    TN_TRY(read_options(j));
    TN_TRY(cli_about_model(j->arguments,
                           tenon_model_verify(j->first, j->second, &j->options, &j->result)));
    TN_TRY(cli_photos_compare(&j->photos, j->arguments, j->second ? j->second : j->first,
                              &j->options));
    if (cli_has(j->arguments, "json"))
        TN_TRY(cli_print_verification_json(j->result, &j->photos));
    else
        cli_print_verification(j->result, &j->photos);
    TN_TRY(cli_flush_output());
    TN_TRY(cli_view_errors(j->arguments, j->first, j->second, j->result));
    const char *reason = tenon_verification_reason(j->result);
    if (tenon_verification_verdict(j->result) == TENON_VERDICT_AGREE)
        return TENON_OK;
    if (tenon_verification_verdict(j->result) == TENON_VERDICT_INCONCLUSIVE)
        return tn_invalid("inconclusive: %s; give a real input that suits the model, as a photo or "
                          "a .npy file",
                          reason);
    if (cli_has(j->arguments, "reproducer"))
        TN_TRY(save_reproducer(j, cli_text(j->arguments, "reproducer", NULL)));
    return tn_fail(TENON_ERROR_MISMATCH, "the results differ: %s", reason);
}

static tenon_status run(const cli_arguments *arguments) {
    job j = {arguments};
    tenon_status status = verify(&j);
    tenon_verification_free(j.result);
    for (size_t i = 0; i < j.feeds.count; i++)
        tenon_tensor_free((tenon_tensor *)j.feeds.items[i].tensor);
    cli_photos_free(&j.photos);
    tenon_model_free(j.first);
    tenon_model_free(j.second);
    tn_arena_free(&j.arena);
    return status;
}

static const cli_flag flags[] = {
    {"input", CLI_PATH, "NAME=FILE", "The same as an INPUT.", .repeatable = true},
    {"shape", CLI_TEXT, "NAME=DIMS",
     "A size to try with seeded numbers, such as images=1x3x640x640.", .repeatable = true},
    {"tolerance", CLI_NUMBER, "T",
     "The relative error to allow. The default is 0.001; 0.01 for float16, 0.05 if quantised.",
     .least = 0, .most = 1},
    {"reproducer", CLI_PATH, "DIR", "Write the first node that differs here, with its inputs."},
    {"view", CLI_PATH, "FILE", "Draw the graph shaded by error, as .html, .svg or .png."},
    {"json", CLI_SWITCH, NULL, "Print the results as JSON."},
    {0},
};

static const cli_flag_group own_flags = {"Comparing", flags};

const cli_command cli_verify = {
    .name = "verify",
    .operands = "MODEL [OTHER.onnx] [INPUT...]",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .summary = "Check that two models, or two backends, give the same results",
    .description =
        "Runs both sides and prints each output's error. If they differ, it finds the "
        "first node that does. An INPUT is a .npy file, as NAME=FILE if the model has "
        "several inputs, or a photo or a scan with a recipe; without one, seeded numbers are "
        "used. For a photo or a scan, the boxes, classes or mattes are compared too. "
        "--backend takes A,B here, and for one model its default is reference,cpu. "
        "--device and --precision are for the second side.",
    .examples = "tenon verify model.onnx simplified.onnx\n"
                "tenon verify yolox.onnx half.onnx dog.jpg --preset yolox --reproducer fault\n"
                "tenon verify model.onnx --backend cpu,openvino --shape 1x3x320x320 --json",
    .groups = {&own_flags, &cli_session_flags, &cli_recipe_flags, &cli_scan_flags,
               &cli_model_flags},
    .run = run,
};
