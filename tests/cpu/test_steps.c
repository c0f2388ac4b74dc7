// The steps that only large or special graphs get, against the reference backend. They are here as
// well as in the Python tests, so that they run under the sanitizers and on every architecture.
#include <math.h>

#include "graph/builder.h"
#include "support/check.h"
#include "support/weights.h"

typedef struct network {
    tenon_value *(*build)(tn_builder *b, tenon_value *x);
    tn_shape input;
    const char *kernel; // The start of the name of a kernel that must run,
    int times;          // so many times.
    bool quick;         // Enough so to fail each allocation in turn.
} network;

static void set_pair(tn_builder *b, const char *name, int64_t value) {
    TN_BUILD_TRY(b, tenon_node_set_ints(b->node, name, (int64_t[]){value, value}, 2));
}

static tenon_value *conv(tn_builder *b, tenon_value *x, tn_shape shape, int64_t stride) {
    tenon_value *weights = random_weights(b, shape);
    tenon_value *y =
        tn_build(b, "Conv", x, weights, random_weights(b, (tn_shape){1, {shape.dims[0]}}));
    set_pair(b, "strides", stride);
    TN_BUILD_TRY(b, tenon_node_set_string(b->node, "auto_pad", "SAME_UPPER"));
    return y;
}

static tenon_value *pointwise(tn_builder *b, tenon_value *x, int64_t inputs, int64_t outputs) {
    return conv(b, x, (tn_shape){4, {outputs, inputs, 1, 1}}, 1);
}

static tenon_value *side_by_side(tn_builder *b, tenon_value *first, tenon_value *second) {
    tenon_value *y = tn_build(b, "Concat", first, second);
    tn_build_int(b, "axis", 1);
    return y;
}

static tenon_value *integers(tn_builder *b, tn_shape shape, const int64_t *period, int64_t length) {
    tenon_value *value = tn_build_constant(b, TENON_INT64, &shape);
    for (int64_t i = 0; value && i < value->constant->count; i++)
        ((int64_t *)value->constant->data)[i] = period[i % length];
    return value;
}

// ---- The networks

static tenon_value *strips(tn_builder *b, tenon_value *x) {
    tenon_value *y = tn_build(b, "ReduceMax", tn_build(b, "Relu", pointwise(b, x, 2, 64)));
    TN_BUILD_TRY(b, tenon_node_set_ints(b->node, "axes", (int64_t[]){3}, 1));
    return y;
}

static tenon_value *items(tn_builder *b, tenon_value *x) {
    tenon_value *y = tn_build(b, "MaxPool", pointwise(b, x, 1, 16));
    set_pair(b, "kernel_shape", 2);
    set_pair(b, "strides", 127);
    return y;
}

static tenon_value *expansion(tn_builder *b, tenon_value *x) {
    tenon_value *wide = tn_build(b, "Relu", pointwise(b, x, 2, 67));
    tenon_value *y = conv(b, wide, (tn_shape){4, {67, 1, 3, 3}}, 2);
    tn_build_int(b, "group", 67);
    return y;
}

static tenon_value *strided_winograd(tn_builder *b, tenon_value *x) {
    return conv(b, x, (tn_shape){4, {47, 48, 3, 3}}, 2);
}

static tenon_value *sparse(tn_builder *b, tenon_value *x) {
    tenon_value *shape = integers(b, (tn_shape){1, {4}}, (int64_t[]){1, 16, 33, 32}, 4);
    tenon_value *rows = integers(b, (tn_shape){4, {1, 16, 1, 3}}, (int64_t[]){0, 15, 32}, 3);
    tenon_value *image =
        tn_build(b, "ScatterElements", tn_build(b, "ConstantOfShape", shape), rows, x);
    tn_build_int(b, "axis", 2);
    tenon_value *y = conv(b, image, (tn_shape){4, {16, 16, 3, 3}}, 1);
    return pointwise(b, tn_build(b, "Relu", y), 16, 5);
}

static tenon_value *joined_norms(tn_builder *b, tenon_value *x) {
    tenon_value *scale = random_weights(b, (tn_shape){1, {9}});
    tenon_value *bias = random_weights(b, (tn_shape){1, {9}});
    tenon_value *variance = tn_build(b, "Exp", scale);
    tenon_value *by_batch = tn_build(b, "BatchNormalization", x, scale, bias, bias, variance);
    return side_by_side(b, by_batch, tn_build(b, "InstanceNormalization", x, scale, bias));
}

static tenon_value *heads(tn_builder *b, tenon_value *x) {
    tenon_value *first = pointwise(b, x, 64, 3);
    return side_by_side(b, first, pointwise(b, x, 64, 6));
}

static tenon_value *patches(tn_builder *b, tenon_value *x) {
    tenon_value *weights = random_weights(b, (tn_shape){4, {5, 3, 2, 2}});
    tenon_value *y =
        tn_build(b, "ConvTranspose", x, weights, random_weights(b, (tn_shape){1, {3}}));
    set_pair(b, "strides", 2);
    return tn_build(b, "Sigmoid", y);
}

static tenon_value *gather(tn_builder *b, tenon_value *x) {
    return tn_build(b, "Gather", x, integers(b, (tn_shape){2, {9, 8}}, (int64_t[]){4, -5, 2}, 3));
}

// ---- Running them

static tenon_status build_graph(const network *n, tenon_graph *graph) {
    tenon_value *x;
    tenon_node *end;
    TN_TRY(tenon_graph_add_input(graph, "x", &x));
    TN_TRY(tenon_value_set_type(x, TENON_FLOAT32, n->input.rank, n->input.dims, NULL));
    TN_TRY(tenon_graph_add_node(graph, "Identity", "end", &x, 1, 1, &end));
    tn_builder b = {end, "test", 17};
    TN_TRY(tn_build_replace(&b, n->build(&b, x)));
    return tenon_graph_add_output(graph, tn_output(end, 0));
}

typedef struct tally {
    const char *kernel;
    int times;
} tally;

static void count_step(void *user, const tenon_step_report *report) {
    tally *t = user;
    t->times += strncmp(report->kernel, t->kernel, strlen(t->kernel)) == 0;
}

static tenon_status run_on_noise(tenon_session *session, const tn_shape *shape, tally *t,
                                 tenon_tensor **result) {
    tenon_tensor *x;
    uint64_t seed = 1;
    TN_TRY(tn_tensor_create(TENON_FLOAT32, shape, &x));
    for (int64_t i = 0; i < x->count; i++)
        tn_tensor_set_real(x, i, random_signed(&seed));
    tenon_run_options options = {sizeof options, NULL, count_step, t};
    tenon_status status = tenon_session_run(session, &(tenon_feed){"x", x}, 1, result, &options);
    tenon_tensor_free(x);
    return status;
}

static tenon_status evaluate(const network *n, const char *backend, tally *t,
                             tenon_tensor **result) {
    tenon_model *model;
    tenon_session *session = NULL;
    tenon_session_options options;
    tenon_session_options_init(&options, sizeof options);
    options.backend = backend;
    options.threads = 3;
    TN_TRY(tenon_model_create(17, &model));
    tenon_status status = build_graph(n, model->graph);
    if (status == TENON_OK)
        status = tenon_session_create(model, &options, &session);
    if (status == TENON_OK)
        status = run_on_noise(session, &n->input, t, result);
    tenon_session_free(session);
    tenon_model_free(model);
    return status;
}

static tenon_status run_and_discard(void *context) {
    tenon_tensor *result = NULL;
    tenon_status status = evaluate(context, "cpu", &(tally){""}, &result);
    tenon_tensor_free(result);
    return status;
}

static void check_network(void **state) {
    const network *n = *state;
    tenon_tensor *got = NULL, *wanted = NULL;
    tally t = {n->kernel};
    assert_ok(evaluate(n, "reference", &(tally){""}, &wanted));
    assert_ok(evaluate(n, "cpu", &t, &got));
    assert_int_equal(t.times, n->times);
    assert_true(tn_shape_equal(&got->shape, &wanted->shape));
    for (int64_t i = 0; i < got->count; i++)
        assert_true(fabs(tn_tensor_real(got, i) - tn_tensor_real(wanted, i)) < 1e-4);
    tenon_tensor_free(got);
    tenon_tensor_free(wanted);
    if (n->quick)
        check_every_allocation_failure(run_and_discard, *state);
}

#define NETWORK(build, ...)                                                                        \
    ((struct CMUnitTest){#build, check_network, NULL, NULL, &(network){build, __VA_ARGS__}})

int main(void) {
    const struct CMUnitTest tests[] = {
        NETWORK(strips, {4, {1, 2, 131, 63}}, "strips", 1),
        NETWORK(items, {4, {2, 1, 256, 256}}, "pointwise", 2),
        NETWORK(expansion, {4, {1, 2, 97, 41}}, "pointwise, depthwise", 1),
        NETWORK(strided_winograd, {4, {1, 48, 39, 38}}, "winograd", 1),
        NETWORK(sparse, {4, {1, 16, 1, 3}}, "sparse", 2),
        NETWORK(joined_norms, {4, {2, 9, 7, 11}}, "instance norm", 1, true),
        NETWORK(heads, {4, {1, 64, 3, 5}}, "pointwise", 1, true),
        NETWORK(patches, {4, {2, 5, 3, 7}}, "transposed", 1, true),
        NETWORK(gather, {2, {5, 11}}, "gather", 1, true),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
