#include "support/detector.h"

#include <math.h>

#include "support/graphs.h"

enum { OPSET = 17, COLUMNS = 6 };

static tenon_value *add_constant(tenon_graph *graph, tenon_tensor *tensor) {
    tenon_value *value;
    tn_phrase name = {""};
    tn_phrase_append(&name, "constant_%zu", graph->model->values.count);
    assert_ok(tenon_graph_add_constant(graph, name.text, tensor, &value));
    tenon_tensor_free(tensor);
    return value;
}

static tenon_value *numbers(tenon_graph *graph, tenon_dtype dtype, tn_shape shape,
                            const double *values) {
    tenon_tensor *tensor;
    assert_ok(tn_tensor_create(dtype, &shape, &tensor));
    for (int64_t i = 0; i < tensor->count; i++)
        tn_tensor_set_real(tensor, i, values[i]);
    return add_constant(graph, tensor);
}

#define LIST(graph, dtype, ...)                                                                    \
    numbers(graph, dtype, (tn_shape){1, {TN_COUNT_OF(((double[]){__VA_ARGS__}))}},                 \
            (double[]){__VA_ARGS__})
#define INTS(graph, ...) LIST(graph, TENON_INT64, __VA_ARGS__)
#define FLOATS(graph, ...) LIST(graph, TENON_FLOAT32, __VA_ARGS__)
#define SCALAR(graph, dtype, value) numbers(graph, dtype, (tn_shape){0}, (double[]){value})

static tenon_tensor *noise(tn_shape shape, double scale, uint64_t seed) {
    tenon_tensor *tensor;
    assert_ok(tn_tensor_create(TENON_FLOAT32, &shape, &tensor));
    for (int64_t i = 0; i < tensor->count; i++)
        tn_tensor_set_real(tensor, i, scale * random_signed(&seed));
    return tensor;
}

static tenon_value *conv(tenon_graph *graph, tenon_value *x, int64_t from, int64_t to,
                         int64_t side) {
    tenon_tensor *weights = noise((tn_shape){4, {to, from, side, side}},
                                  3 / sqrt((double)(from * side * side)), (uint64_t)(from + to));
    tenon_node *node = ADD(graph, "Conv", 1, x, add_constant(graph, weights));
    assert_ok(tenon_node_set_string(node, "auto_pad", "SAME_UPPER"));
    return tn_output(node, 0);
}

static tenon_value *with_int(tenon_value *result, const char *name, int64_t value) {
    assert_ok(tenon_node_set_int(result->producer, name, value));
    return result;
}

static tenon_value *call_swish(tenon_graph *graph, tenon_value *x) {
    tenon_model *model = graph->model;
    tn_function swish = {.name = "Swish", .domain = "local", .overload = ""};
    assert_ok(tenon_model_import_opset(model, "local", 1));
    assert_ok(tn_array_push(&model->arena, &swish.opsets, (tn_opset){"", OPSET}));
    assert_ok(tn_graph_create(model, NULL, &swish.body));
    tenon_value *given = add_input(swish.body, "given");
    assert_ok(tenon_graph_add_output(
        swish.body, APPLY(swish.body, "Mul", given, APPLY(swish.body, "Sigmoid", given))));
    assert_ok(tn_array_push(&model->arena, &model->functions, swish));
    return APPLY(graph, "local::Swish", x);
}

static tenon_value *add_loop(tenon_graph *graph, tenon_value *x, int64_t channels) {
    tenon_graph *body;
    tenon_node *loop = ADD(graph, "Loop", 1, SCALAR(graph, TENON_INT64, 2), NULL, x);
    assert_ok(tenon_node_add_subgraph(loop, "body", &body));
    add_input(body, "trip");
    assert_ok(tenon_graph_add_output(body, APPLY(body, "Identity", add_input(body, "goes_on"))));
    tenon_value *mixed = conv(body, add_input(body, "state"), channels, channels, 3);
    assert_ok(tenon_graph_add_output(body, APPLY(body, "Tanh", mixed)));
    return tn_output(loop, 0);
}

static tenon_value *add_if(tenon_graph *graph, tenon_value *image, tenon_value *x) {
    tenon_value *mean = with_int(APPLY(graph, "ReduceMean", image), "keepdims", 0);
    tenon_node *choice =
        ADD(graph, "If", 1, APPLY(graph, "Less", mean, SCALAR(graph, TENON_FLOAT32, 0)));
    for (int i = 0; i < 2; i++) {
        tenon_graph *branch;
        assert_ok(tenon_node_add_subgraph(choice, i ? "else_branch" : "then_branch", &branch));
        assert_ok(tenon_graph_add_output(branch, APPLY(branch, i ? "Neg" : "Relu", x)));
    }
    return tn_output(choice, 0);
}

static tenon_value *add_nms(tenon_graph *g, tenon_value *map) {
    tenon_value *flat = APPLY(g, "Reshape", APPLY(g, "Sigmoid", map), INTS(g, COLUMNS, -1));
    tenon_value *scaled = APPLY(g, "Mul", APPLY(g, "Transpose", flat), FLOATS(g, 4, 4, 4, 4, 1, 0));
    tenon_value *rows = APPLY(g, "Add", scaled, FLOATS(g, 0, 0, 4, 4, 0, 0));
    tenon_value *corners = APPLY(g, "Slice", rows, INTS(g, 0), INTS(g, 4), INTS(g, 1));
    tenon_value *scores = APPLY(g, "Gather", flat, INTS(g, 4));
    tenon_value *kept =
        APPLY(g, "NonMaxSuppression", APPLY(g, "Unsqueeze", corners, INTS(g, 0)),
              APPLY(g, "Unsqueeze", scores, INTS(g, 0)), INTS(g, 100), FLOATS(g, 0.6));
    return APPLY(g, "Gather", rows,
                 with_int(APPLY(g, "Gather", kept, SCALAR(g, TENON_INT64, 2)), "axis", 1));
}

tenon_model *make_detector(int64_t channels) {
    tenon_model *model;
    assert_ok(tenon_model_create(OPSET, &model));
    tenon_graph *graph = model->graph;
    tenon_value *image = add_input(graph, "image");
    assert_ok(tenon_value_set_type(image, TENON_FLOAT32, 4, (int64_t[]){1, 3, -1, -1},
                                   (const char *[]){NULL, NULL, "h", "w"}));
    tenon_value *stem = APPLY(graph, "Mul", conv(graph, image, 3, channels, 3), FLOATS(graph, 0.5));
    tenon_value *features =
        add_if(graph, image, add_loop(graph, call_swish(graph, stem), channels));
    assert_ok(
        tenon_graph_add_output(graph, add_nms(graph, conv(graph, features, channels, COLUMNS, 1))));
    assert_ok(tenon_graph_sort(graph));
    return model;
}

tenon_tensor *make_detector_input(int64_t height, int64_t width) {
    return noise((tn_shape){4, {1, 3, height, width}}, 1, (uint64_t)(100 * height + width));
}

tenon_status run_detector(tenon_session *session, const tenon_tensor *image,
                          const tenon_cancel *cancel, tenon_tensor **rows) {
    return tenon_session_run(session, &(tenon_feed){"image", image}, 1, rows,
                             &(tenon_run_options){sizeof(tenon_run_options), cancel});
}

tenon_session *open_detector(const tenon_model *model, const char *backend, int threads) {
    tenon_session *session;
    assert_ok(tenon_session_create(
        model, &(tenon_session_options){sizeof(tenon_session_options), backend, threads},
        &session));
    return session;
}

bool tensors_match(const tenon_tensor *a, const tenon_tensor *b, double tolerance) {
    bool same = a->count > 0 && tn_shape_equal(&a->shape, &b->shape);
    for (int64_t i = 0; same && i < a->count; i++)
        same = fabs(tn_tensor_real(a, i) - tn_tensor_real(b, i)) <= tolerance;
    return same;
}
