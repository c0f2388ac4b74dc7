// Recognising the operators that exporters spell out.
//
// The built-in rules (rules/builtin/) know the same patterns, for `tenon rewrite`. They write a
// file, so they are bound to the model's opset, which is mostly too old for these operators. This
// runs at each session's start, where it may use the newest opset, and has nothing to parse or
// infer again.
//
// Each matcher starts at the pattern's last node and walks back. The inner nodes are left for
// tn_remove_unused, so one that is also read elsewhere simply stays.
#include <math.h>

#include "ops/composite/expand.h"
#include "passes/passes.h"

static const char PASS[] = "recognise";

// The node that gives `value`, if it is this operator.
static const tenon_node *made_by(const tenon_value *value, const char *op) {
    return value && tn_node_is(value->producer, op) ? value->producer : NULL;
}

// A constant with one element that does not raise the rank of what it is combined with.
static bool is_scalar(const tenon_value *value, const tenon_value *other) {
    return value && other && value->constant && value->constant->count == 1 &&
           value->constant->shape.rank <= tn_max(other->type.rank, 0);
}

static bool near(double value, double wanted) {
    return fabs(value - wanted) <= 1e-6 * fabs(wanted);
}

// If `node` combines a value with this number, the value. Add and Mul take either order.
static tenon_value *beside_number(const tenon_node *node, double number) {
    int orders = !node ? 0 : tn_node_is(node, "Add") || tn_node_is(node, "Mul") ? 2 : 1;
    for (int i = 0; i < orders; i++) {
        tenon_value *value = tn_input(node, i), *constant = tn_input(node, 1 - i);
        if (is_scalar(constant, value) && near(tn_tensor_real(constant->constant, 0), number))
            return value;
    }
    return NULL;
}

// ---- Products

// A tree of Mul, and of Div by a number, as a coefficient and two other factors. Exporters
// associate x * 0.5 * f(x) in every possible way.
typedef struct product {
    double coefficient;
    int count;
    tenon_value *factors[2];
} product;

static bool collect_factors(product *p, tenon_value *value, int levels) {
    const tenon_node *mul = made_by(value, "Mul"), *div = made_by(value, "Div");
    if (levels && div && is_scalar(tn_input(div, 1), tn_input(div, 0))) {
        p->coefficient /= tn_tensor_real(tn_constant_input(div, 1), 0);
        return collect_factors(p, tn_input(div, 0), levels - 1);
    }
    for (int i = 0; levels && mul && i < 2; i++) {
        if (is_scalar(tn_input(mul, i), tn_input(mul, 1 - i))) {
            p->coefficient *= tn_tensor_real(tn_constant_input(mul, i), 0);
            return collect_factors(p, tn_input(mul, 1 - i), levels - 1);
        }
    }
    // Only one Mul of two values is opened: a further one is itself a factor.
    if (levels && mul && p->count < 0) {
        p->count = 0;
        return collect_factors(p, tn_input(mul, 0), levels - 1) &&
               collect_factors(p, tn_input(mul, 1), levels - 1);
    }
    if (!value || p->count < 0)
        return false;
    p->factors[p->count++] = value;
    return true;
}

// Each of these says whether coefficient * x * gate is its operator, and builds it if so.
typedef tenon_value *gated_matcher(tn_builder *b, double coefficient, tenon_value *x,
                                   const tenon_value *gate);

static tenon_value *match_swish(tn_builder *b, double coefficient, tenon_value *x,
                                const tenon_value *gate) {
    const tenon_node *sigmoid = made_by(gate, "Sigmoid");
    return coefficient == 1 && sigmoid && tn_input(sigmoid, 0) == x ? tn_build(b, "Swish", x)
                                                                    : NULL;
}

static bool is_relu6(const tenon_node *clip) {
    if (!clip || clip->opset < 11)
        return clip && tenon_node_float(clip, "min", -1) == 0 &&
               tenon_node_float(clip, "max", 0) == 6;
    const tenon_tensor *low = tn_constant_input(clip, 1), *high = tn_constant_input(clip, 2);
    return low && high && low->count == 1 && high->count == 1 && tn_tensor_real(low, 0) == 0 &&
           tn_tensor_real(high, 0) == 6;
}

static tenon_value *match_hard_swish(tn_builder *b, double coefficient, tenon_value *x,
                                     const tenon_value *gate) {
    const tenon_node *hard = made_by(gate, "HardSigmoid"), *clip = made_by(gate, "Clip");
    bool by_hard_sigmoid = hard && coefficient == 1 && tn_input(hard, 0) == x &&
                           near(tenon_node_float(hard, "alpha", 0.2f), 1.0 / 6) &&
                           tenon_node_float(hard, "beta", 0.5f) == 0.5f;
    bool by_clip = is_relu6(clip) && near(coefficient, 1.0 / 6) &&
                   beside_number(made_by(tn_input(clip, 0), "Add"), 3) == x;
    return by_hard_sigmoid || by_clip ? tn_build(b, "HardSwish", x) : NULL;
}

static tenon_value *match_gelu(tn_builder *b, double coefficient, tenon_value *x,
                               const tenon_value *gate) {
    const tenon_node *erf = made_by(beside_number(made_by(gate, "Add"), 1), "Erf");
    if (!erf || coefficient != 0.5)
        return NULL;
    bool scaled = beside_number(made_by(tn_input(erf, 0), "Div"), M_SQRT2) == x ||
                  beside_number(made_by(tn_input(erf, 0), "Mul"), M_SQRT1_2) == x;
    return scaled ? tn_build(b, "Gelu", x) : NULL;
}

static tenon_value *match_gated(tn_builder *b) {
    static gated_matcher *const matchers[] = {match_swish, match_hard_swish, match_gelu};
    for (int levels = 1; levels <= 2; levels++) {
        product p = {.coefficient = 1, .count = -1};
        if (!collect_factors(&p, tn_output(b->target, 0), levels))
            continue;
        for (size_t i = 0; i < 2 * TN_COUNT_OF(matchers); i++) {
            tenon_value *result =
                matchers[i / 2](b, p.coefficient, p.factors[i % 2], p.factors[1 - i % 2]);
            if (result)
                return result;
        }
    }
    return NULL;
}

// ---- LayerNormalization

// If `value` is a mean over the last axis that keeps it, what it is the mean of.
static tenon_value *mean_of_last_axis(const tenon_value *value) {
    const tenon_node *mean = made_by(value, "ReduceMean");
    if (!mean || !tn_input(mean, 0) || !tenon_node_int(mean, "keepdims", 1))
        return NULL;
    size_t count;
    const int64_t *listed = tenon_node_ints(mean, "axes", &count);
    const tenon_tensor *given = tn_constant_input(mean, 1);
    if (given ? given->count != 1 : count != 1)
        return NULL;
    int64_t axis = given ? tn_tensor_int(given, 0) : listed[0];
    int rank = tn_input(mean, 0)->type.rank;
    return axis == -1 || (rank > 0 && axis == rank - 1) ? tn_input(mean, 0) : NULL;
}

static bool is_square_of(const tenon_value *value, const tenon_value *root) {
    const tenon_node *mul = made_by(value, "Mul");
    return beside_number(made_by(value, "Pow"), 2) == root ||
           (mul && tn_input(mul, 0) == root && tn_input(mul, 1) == root);
}

// If `value` is (x - mean) / sqrt(variance + epsilon) over the last axis, x.
static tenon_value *standardised(const tenon_value *value, float *epsilon) {
    const tenon_node *div = made_by(value, "Div");
    const tenon_node *sub = div ? made_by(tn_input(div, 0), "Sub") : NULL;
    const tenon_node *root = div ? made_by(tn_input(div, 1), "Sqrt") : NULL;
    const tenon_node *add = root ? made_by(tn_input(root, 0), "Add") : NULL;
    if (!sub || !add || !is_scalar(tn_input(add, 1), tn_input(add, 0)) ||
        mean_of_last_axis(tn_input(sub, 1)) != tn_input(sub, 0) ||
        !is_square_of(mean_of_last_axis(tn_input(add, 0)), tn_input(div, 0)))
        return NULL;
    *epsilon = (float)tn_tensor_real(tn_constant_input(add, 1), 0);
    return tn_input(sub, 0);
}

// Splits a node's inputs into a constant vector and the other one.
static tenon_value *beside_vector(const tenon_node *node, tenon_value **vector) {
    for (int i = 0; node && i < 2; i++) {
        *vector = tn_input(node, i);
        if (*vector && (*vector)->constant && (*vector)->constant->shape.rank == 1)
            return tn_input(node, 1 - i);
    }
    return NULL;
}

static tenon_value *match_layer_norm(tn_builder *b) {
    tenon_value *scale = NULL, *bias = NULL;
    float epsilon;
    const tenon_node *mul = made_by(beside_vector(b->target, &bias), "Mul");
    tenon_value *scaled = beside_vector(mul, &scale);
    tenon_value *x = scaled && bias ? standardised(scaled, &epsilon) : NULL;
    if (!x || x->type.rank == 0 || scale->constant->count != bias->constant->count)
        return NULL;
    // The vectors would broadcast a last axis of length 1, which the operator does not do.
    if (!tn_dim_is(tn_type_dim(&x->type, x->type.rank - 1), scale->constant->count))
        x = tn_build(b, "Expand", x, tn_integers(b, &scale->constant->count, 1));
    tenon_value *result = tn_build(b, "LayerNormalization", x, scale, bias);
    tn_build_float(b, "epsilon", epsilon);
    return result;
}

static tenon_status recognise_in_graph(void *context, tenon_graph *graph) {
    (void)context;
    TN_EACH_NODE (node, graph) {
        if (!tn_output(node, 0) || tn_output(node, 0)->type.dtype != TENON_FLOAT32)
            continue;
        tn_builder builder = {.target = node, .pass = PASS, .opset = TN_NEWEST_OPSET};
        tenon_value *result =
            tn_node_is(node, "Add") ? match_layer_norm(&builder) : match_gated(&builder);
        TN_TRY(result ? tn_build_replace(&builder, result) : builder.status);
    }
    return TENON_OK;
}

tenon_status tn_recognise_composites(tenon_model *model) {
    return tn_graph_visit(model->graph, recognise_in_graph, NULL);
}
