// Rule files. Those that parse are applied to a small model at an old opset and at a new one, and
// what comes of that is saved and loaded.
#include "base/size.h"
#include "fuzz.h"
#include "passes/rules/apply.h"

// `since` is the first opset that has the operator.
static const struct {
    const char *output, *op, *inputs;
    int since;
} nodes[] = {
    {"conv", "Conv", "x,w"},
    {"relu", "Relu", "conv"},
    {"gate", "Sigmoid", "relu"},
    {"silu", "Mul", "relu,gate"},
    {"shifted", "Add", "silu,three"},
    {"clipped", "Clip", "shifted,,six"},
    {"ratio", "Div", "clipped,six"},
    {"twice", "Add", "ratio,ratio"},
    {"instance", "InstanceNormalization", "twice,pair,pair"},
    {"mean", "ReduceMean", "instance"},
    {"centred", "Sub", "instance,mean"},
    {"turned", "Transpose", "centred"},
    {"shape", "Shape", "turned"},
    {"same", "Identity", "pair"},
    {"minus", "Neg", "half"},
    {"plus", "Neg", "minus"},
    {"hard", "HardSwish", "half", 14},
    {"layer", "LayerNormalization", "x,same", 17},
    {"gelu", "Gelu", "layer", 20},
    {"swish", "Swish", "gelu", 24},
};

static void add_input(tenon_graph *graph, const char *name, tenon_dtype dtype) {
    tenon_value *value;
    fuzz_assert_ok(tenon_graph_add_input(graph, name, &value));
    fuzz_assert_ok(tenon_value_set_type(value, dtype, 4, (int64_t[]){-1, 2, 3, 2},
                                        (const char *[]){"n", NULL, NULL, NULL}));
}

static void add_constant(tenon_graph *graph, const char *name, size_t rank, float level) {
    float levels[] = {level, level, level, level};
    tenon_tensor *tensor;
    tenon_value *value;
    fuzz_assert_ok(tenon_tensor_wrap(TENON_FLOAT32, rank, (int64_t[]){2, 2, 1, 1}, levels,
                                     TENON_HOST, &tensor));
    fuzz_assert_ok(tenon_graph_add_constant(graph, name, tensor, &value));
    tenon_tensor_free(tensor);
}

static void add_node(tenon_graph *graph, const char *output, const char *op, const char *names) {
    tenon_value *inputs[3];
    size_t count = 0;
    for (char *rest = fuzz_text(names, strlen(names)); rest;)
        inputs[count++] = tenon_graph_find_value(graph, strsep(&rest, ","));
    tenon_node *node;
    fuzz_assert_ok(tenon_graph_add_node(graph, op, NULL, inputs, count, 1, &node));
    fuzz_assert_ok(tenon_value_rename(tenon_node_output(node, 0), output));
}

static tenon_model *make_model(int opset) {
    tenon_model *model;
    fuzz_assert_ok(tenon_model_create(opset, &model));
    tenon_graph *graph = tenon_model_graph(model);
    add_input(graph, "x", TENON_FLOAT32);
    add_input(graph, "half", TENON_FLOAT16);
    add_constant(graph, "w", 4, 0.5f);
    add_constant(graph, "pair", 1, 2);
    add_constant(graph, "three", 0, 3);
    add_constant(graph, "six", 0, 6);
    for (size_t i = 0; i < TN_COUNT_OF(nodes) && nodes[i].since <= opset; i++)
        add_node(graph, nodes[i].output, nodes[i].op, nodes[i].inputs);
    fuzz_assert_ok(
        tenon_node_set_ints(tenon_graph_first_node(graph), "strides", (int64_t[]){1, 2}, 2));
    for (tenon_node *node = tenon_graph_first_node(graph); node; node = tenon_node_next(node))
        if (!tenon_value_consumers(tenon_node_output(node, 0), NULL, 0))
            fuzz_assert_ok(tenon_graph_add_output(graph, tenon_node_output(node, 0)));
    return model;
}

static void save_and_load(const tenon_model *model) {
    void *bytes;
    size_t size;
    tenon_model *again;
    fuzz_assert_ok(tenon_model_serialize(model, &bytes, &size));
    fuzz_assert_ok(tenon_model_parse(bytes, size, NULL, &again));
    fuzz_assert_ok(tenon_model_infer_shapes(again));
    tenon_model_free(again);
    tenon_memory_free(bytes);
}

static void apply(const tenon_rules *rules, int opset) {
    tenon_model *model = make_model(opset);
    if (fuzz_try(tn_apply_rules(model, rules, &(tn_rewrite_options){.backend = "tensorrt"})))
        save_and_load(model);
    tenon_model_free(model);
}

void fuzz_input(const uint8_t *data, size_t size) {
    tenon_rules *rules;
    fuzz_assert_ok(tenon_rules_create(&rules));
    if (fuzz_try(tenon_rules_add_text(rules, fuzz_text(data, size)))) {
        apply(rules, 12);
        apply(rules, 24);
    }
    tenon_rules_free(rules);
}
