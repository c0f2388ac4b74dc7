// tenon info: what a model takes, gives and is made of.
#include <tenon/graph.h>
#include <tenon/summary.h>

#include "info_scan.h"
#include "json.h"
#include "model_flags.h"
#include "output.h"
#include "recipe_report.h"
#include "scans.h"

typedef tenon_value *port_getter(const tenon_graph *graph, size_t index);

static void print_shape(const tenon_value *value) {
    printf(tenon_value_rank(value) < 0 ? "[..." : "[");
    for (int axis = 0; axis < tenon_value_rank(value); axis++) {
        const char *name = tenon_value_dim_name(value, axis);
        fputs(axis ? "," : "", stdout);
        if (tenon_value_dim(value, axis) >= 0)
            printf("%lld", (long long)tenon_value_dim(value, axis));
        else
            cli_print_escaped(stdout, name ? name : "?");
    }
    printf("]\n");
}

static void print_ports(const char *title, const tenon_graph *graph, port_getter *get) {
    int width = 0;
    for (size_t i = 0; get(graph, i); i++)
        cli_fit_column(&width, tenon_value_name(get(graph, i)));
    printf("\n%s:%s\n", title, get(graph, 0) ? "" : " none");
    const tenon_value *value;
    for (size_t i = 0; (value = get(graph, i)); i++) {
        printf("  ");
        cli_print_padded(tenon_value_name(value), width);
        printf("  %s ", tenon_dtype_name(tenon_value_dtype(value)));
        print_shape(value);
    }
}

static void print_overview(const tenon_summary *summary) {
    const char *producer = tenon_summary_producer_name(summary);
    const char *version = tenon_summary_producer_version(summary);
    printf("Producer:    ");
    cli_print_escaped(stdout, *producer ? producer : "not stated");
    fputs(*version ? " " : "", stdout);
    cli_print_escaped(stdout, version);
    printf("\nIR version:  %lld\nOpsets:      ", (long long)tenon_summary_ir_version(summary));
    for (size_t i = 0; i < tenon_summary_opset_count(summary); i++) {
        fputs(i ? ", " : "", stdout);
        cli_print_escaped(stdout, tenon_summary_opset_domain(summary, i));
        printf(" %lld", (long long)tenon_summary_opset_version(summary, i));
    }
    printf("\nNodes:       %zu\n", tenon_summary_node_count(summary));
    if (tenon_summary_function_count(summary))
        printf("Functions:   %zu\n", tenon_summary_function_count(summary));
    printf("Parameters:  %s\n", tn_count_text(tenon_summary_parameter_count(summary)).text);
    printf("Weights:     %s\n", cli_bytes_text(tenon_summary_weight_bytes(summary)).text);
}

static void print_operators(const tenon_summary *summary) {
    printf("\nOperators:%s\n", tenon_summary_operator_count(summary) ? "" : " none");
    for (size_t i = 0; i < tenon_summary_operator_count(summary); i++) {
        printf("%6zu  ", tenon_summary_operator_uses(summary, i));
        cli_print_escaped(stdout, tenon_summary_operator_name(summary, i));
        printf("\n");
    }
}

// Exporters put whole label lists here, so long values are cut. The JSON has them whole.
static void print_metadata(const tenon_model *model, const cli_recipe_report *recipe) {
    const char *key;
    for (size_t i = 0, count = 0; (key = tenon_model_metadata_key(model, i)); i++) {
        if (cli_recipe_shows_key(recipe, key))
            continue;
        char shown[100] = "";
        tn_text_append(shown, sizeof shown, "%s", tenon_model_metadata(model, key));
        printf(count++ ? "  " : "\nMetadata:\n  ");
        cli_print_escaped(stdout, key);
        printf(": ");
        cli_print_escaped(stdout, shown);
        printf("\n");
    }
}

static json_t *shape_json(const tenon_value *value) {
    json_t *shape = tenon_value_rank(value) < 0 ? json_null() : json_array();
    for (int axis = 0; axis < tenon_value_rank(value); axis++) {
        int64_t size = tenon_value_dim(value, axis);
        const char *name = tenon_value_dim_name(value, axis);
        shape = cli_json_append(shape, size >= 0 ? json_integer(size)
                                       : name    ? tn_json_text(name)
                                                 : json_null());
    }
    return shape;
}

static json_t *ports_json(const tenon_graph *graph, port_getter *get) {
    json_t *ports = json_array();
    const tenon_value *value;
    for (size_t i = 0; (value = get(graph, i)); i++)
        ports = cli_json_append(ports, json_pack("{so ss so}", "name",
                                                 tn_json_text(tenon_value_name(value)), "dtype",
                                                 tenon_dtype_name(tenon_value_dtype(value)),
                                                 "shape", shape_json(value)));
    return ports;
}

static json_t *info_json(const tenon_model *model, const tenon_summary *summary,
                         const cli_recipe_report *recipe) {
    json_t *opsets = json_object(), *operators = json_object(), *metadata = json_object();
    const char *key;
    for (size_t i = 0; (key = tenon_summary_opset_domain(summary, i)); i++)
        opsets = cli_json_set(opsets, key, json_integer(tenon_summary_opset_version(summary, i)));
    for (size_t i = 0; (key = tenon_summary_operator_name(summary, i)); i++)
        operators = cli_json_set(operators, key,
                                 json_integer((json_int_t)tenon_summary_operator_uses(summary, i)));
    for (size_t i = 0; (key = tenon_model_metadata_key(model, i)); i++)
        metadata = cli_json_set(metadata, key, tn_json_text(tenon_model_metadata(model, key)));
    const tenon_graph *graph = tenon_model_graph(model);
    // clang-format off
    json_t *info = json_pack("{s{so so} sI so so so sI sI so sI sI so}",
        "producer",
            "name", tn_json_text(tenon_summary_producer_name(summary)),
            "version", tn_json_text(tenon_summary_producer_version(summary)),
        "ir_version", (json_int_t)tenon_summary_ir_version(summary),
        "opsets", opsets,
        "inputs", ports_json(graph, tenon_graph_input),
        "outputs", ports_json(graph, tenon_graph_output),
        "nodes", (json_int_t)tenon_summary_node_count(summary),
        "functions", (json_int_t)tenon_summary_function_count(summary),
        "operators", operators,
        "parameters", (json_int_t)tenon_summary_parameter_count(summary),
        "weight_bytes", (json_int_t)tenon_summary_weight_bytes(summary),
        "metadata", metadata);
    // clang-format on
    return recipe->values ? cli_json_set(info, "recipe", cli_recipe_json(recipe)) : info;
}

static tenon_status report(const tenon_model *model, const tenon_summary *summary,
                           const cli_recipe_report *recipe, bool as_json) {
    if (as_json)
        return cli_json_print(info_json(model, summary, recipe));
    print_overview(summary);
    print_ports("Inputs", tenon_model_graph(model), tenon_graph_input);
    print_ports("Outputs", tenon_model_graph(model), tenon_graph_output);
    print_operators(summary);
    cli_recipe_print(recipe);
    print_metadata(model, recipe);
    return TENON_OK;
}

static tenon_status run(const cli_arguments *arguments) {
    const char *path = arguments->operands.items[0];
    if (cli_has(arguments, "point-fields") || cli_is_cloud_file(arguments, path))
        return cli_describe_scan(arguments, path);
    tenon_model *model;
    TN_TRY(cli_load_model(arguments, &model));
    tenon_summary *summary;
    tenon_status status = tenon_summary_create(model, &summary);
    cli_recipe_report recipe = {0};
    if (status == TENON_OK)
        status = cli_recipe_read(model, &recipe);
    if (status == TENON_OK)
        status = report(model, summary, &recipe, cli_has(arguments, "json"));
    tenon_recipe_free(recipe.values);
    tenon_summary_free(summary);
    tenon_model_free(model);
    return status;
}

static const cli_flag flags[] = {
    {"json", CLI_SWITCH, NULL, "Print one line of JSON."},
    {0},
};

static const cli_flag_group own_flags = {"Output", flags};

const cli_command cli_info = {
    .name = "info",
    .operands = "MODEL",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Show a model's inputs, outputs, operators and size",
    .description = "Shows what an ONNX model takes and gives, which operators it uses, how many "
                   "parameters it has, and its recipe and metadata. The model is not run, so this "
                   "works whatever its operators are. For a point cloud in its place, it shows the "
                   "fields and their ranges.",
    .examples = "tenon info model.onnx\n"
                "tenon info model.onnx --json",
    .groups = {&own_flags, &cli_scan_flags, &cli_model_flags},
    .run = run,
};
