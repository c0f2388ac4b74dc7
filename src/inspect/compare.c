// When two results agree.
#include <math.h>

#include "inspect/verify.h"

// A difference of this much in each element is always allowed.
static const double NEGLIGIBLE = 1e-6;

typedef struct measures {
    double norm, distance, max_difference; // Over the finite elements.
    double scale;                          // By which the first two are multiplied.
    int64_t finite, unequal, unmatched;    // The last counts NaNs and infinities on one side only.
} measures;

static measures measure(const tenon_tensor *first, const tenon_tensor *second, double scale) {
    measures m = {.scale = scale};
    bool whole = !tn_dtype_is_float(first->dtype);
    for (int64_t i = 0; i < first->count; i++) {
        double a = tn_tensor_real(first, i), b = tn_tensor_real(second, i);
        if (!isfinite(a) || !isfinite(b)) {
            m.unmatched += a != b && !(isnan(a) && isnan(b));
            continue;
        }
        m.finite++;
        m.unequal += whole && tn_tensor_int(first, i) != tn_tensor_int(second, i);
        m.max_difference = fmax(m.max_difference, fabs(a - b));
        a *= scale;
        b *= scale;
        m.norm += a * a;
        m.distance += (a - b) * (a - b);
    }
    m.norm = sqrt(m.norm);
    m.distance = sqrt(m.distance);
    return m;
}

static double negligible_norm(const measures *m) {
    return NEGLIGIBLE * m->scale * sqrt((double)m->finite);
}

// Why equal values prove nothing, or NULL.
static const char *lack_of_evidence(const tenon_tensor *first, const measures *m) {
    if (first->count == 0)
        return "is empty on both sides";
    if (m->finite == 0)
        return "is NaN or infinite on both sides";
    return m->norm <= negligible_norm(m) ? "is all zeros on both sides" : NULL;
}

static const char *judge(tn_arena *arena, const tenon_tensor *first, const measures *m,
                         double tolerance, tenon_output_check *check) {
    if (m->unmatched)
        return tn_arena_format(arena,
                               "has NaN or infinity on one side only, in %lld of %lld places",
                               (long long)m->unmatched, (long long)first->count);
    bool agrees;
    check->max_difference = m->max_difference;
    if (tn_dtype_is_float(first->dtype)) {
        check->error = m->distance > 0 ? m->distance / m->norm : 0;
        agrees = m->distance <= tolerance * m->norm + negligible_norm(m);
    } else {
        check->error = m->unequal ? (double)m->unequal / (double)first->count : 0;
        agrees = check->error <= tolerance;
    }
    if (!agrees)
        return tn_arena_format(arena, "has an error of %.2g, where %.2g is allowed", check->error,
                               tolerance);
    const char *lack = lack_of_evidence(first, m);
    check->verdict = lack ? TENON_VERDICT_INCONCLUSIVE : TENON_VERDICT_AGREE;
    return lack ? lack : "";
}

tenon_status tn_compare_tensors(tn_arena *arena, const tenon_tensor *first,
                                const tenon_tensor *second, double tolerance,
                                tenon_output_check *check) {
    *check = (tenon_output_check){check->name, TENON_VERDICT_DIFFER, NULL, INFINITY, INFINITY};
    bool floats = tn_dtype_is_float(first->dtype) && tn_dtype_is_float(second->dtype);
    if ((floats || first->dtype == second->dtype) &&
        tn_shape_equal(&first->shape, &second->shape)) {
        measures m = measure(first, second, 1);
        if (isinf(m.norm)) // The squares of float64 values can overflow.
            m = measure(first, second, 0x1p-600);
        check->reason = judge(arena, first, &m, tolerance, check);
    } else {
        check->reason =
            tn_arena_format(arena, "is %s %s on the first side and %s %s on the second",
                            tenon_dtype_name(first->dtype), tn_shape_text(&first->shape).text,
                            tenon_dtype_name(second->dtype), tn_shape_text(&second->shape).text);
    }
    TN_TRY_ALLOC(check->reason);
    return TENON_OK;
}

static bool is_narrow(int64_t dtype) {
    return dtype == TENON_FLOAT16 || dtype == TENON_BFLOAT16;
}

static bool rounds_to_16_bits(const tenon_node *node) {
    bool rounds = tn_node_is(node, "Cast") && is_narrow(tenon_node_int(node, "to", 0));
    for (size_t i = 0; i < node->inputs.count; i++)
        rounds |= tn_input(node, i) && is_narrow(tn_input(node, i)->type.dtype);
    return rounds;
}

static tenon_status raise_tolerance(void *context, tenon_graph *graph) {
    double *tolerance = context;
    TN_EACH_NODE (node, graph) {
        if (strstr(node->op, "QuantizeLinear") || strstr(node->op, "QLinear"))
            *tolerance = fmax(*tolerance, 5e-2);
        else if (rounds_to_16_bits(node))
            *tolerance = fmax(*tolerance, 1e-2);
    }
    return TENON_OK;
}

double tn_default_tolerance(const tenon_model *model) {
    double tolerance = 1e-3;
    tn_graph_visit(model->graph, raise_tolerance, &tolerance);
    for (size_t i = 0; i < model->functions.count; i++)
        tn_graph_visit(model->functions.items[i].body, raise_tolerance, &tolerance);
    return tolerance;
}
