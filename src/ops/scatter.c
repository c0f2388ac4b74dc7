// Placing elements by index: the Scatter family, and OneHot.
#include "ops/indexing.h"

// ---- ScatterElements and ScatterND. Updates are applied in order, so the last of several wins.

typedef struct scatter {
    tn_update how;
    tenon_tensor *output;
    const tenon_tensor *updates;
} scatter;

static tenon_status read_reduction(const tenon_node *node, int *how) {
    static const char *const names[] = {"none", "add", "mul", "max", "min", NULL}; // As tn_update.
    return tn_read_choice(node, "reduction", names, how);
}

static tenon_status infer_scatter(const tn_rule *rule, const tn_type *updates) {
    int how;
    tenon_dtype dtype = rule->inputs[0].type.dtype;
    TN_TRY(read_reduction(rule->node, &how));
    if (dtype != TENON_DTYPE_UNKNOWN)
        TN_TRY(tn_check_dtype(rule, 2, 1U << dtype));
    TN_TRY(tn_check_shape(rule, 2, updates));
    return tn_infer_same(rule);
}

static tenon_status start_scatter(const tn_call *call, scatter *s) {
    int how;
    TN_TRY(read_reduction(call->node, &how));
    *s = (scatter){(tn_update)how, call->outputs[0], call->inputs[2]};
    bool in_place = call->inputs[0]->data == s->output->data;
    return in_place ? TENON_OK : tn_run_copy(call);
}

static void apply_updates(void *context, int64_t offset, int64_t at, int64_t count) {
    const scatter *s = context;
    tn_update_elements(s->how, s->output, offset, s->updates, at, count);
}

static tenon_status infer_scatter_elements(const tn_rule *rule) {
    TN_TRY(tn_check_element_indices(rule));
    return infer_scatter(rule, &rule->inputs[1].type);
}

static tenon_status run_scatter_elements(const tn_call *call) {
    scatter s;
    TN_TRY(start_scatter(call, &s));
    return tn_visit_elements(call, apply_updates, &s);
}

static tenon_status infer_scatter_nd(const tn_rule *rule) {
    tn_type slices;
    TN_TRY(tn_infer_slices(rule, 0, &slices));
    return infer_scatter(rule, &slices);
}

static tenon_status run_scatter_nd(const tn_call *call) {
    scatter s;
    TN_TRY(start_scatter(call, &s));
    return tn_visit_slices(call, 0, apply_updates, &s);
}

// ---- TensorScatter

static tenon_status read_mode(const tenon_node *node, int *circular) {
    return tn_read_choice(node, "mode", (const char *[]){"linear", "circular", NULL}, circular);
}

static tenon_status infer_tensor_scatter(const tn_rule *rule) {
    const tn_type *cache = &rule->inputs[0].type, *update = &rule->inputs[1].type;
    int circular, axis;
    rule->outputs[0] = *cache;
    TN_TRY(tn_common_dtype(rule, 0, 2, &rule->outputs[0].dtype));
    TN_TRY(tn_check_dtype(rule, 2, TN_INDEX_TYPES));
    TN_TRY(read_mode(rule->node, &circular));
    TN_TRY(tn_read_axis(rule, -2, &axis));
    if (cache->rank == TN_UNKNOWN_RANK)
        return TENON_OK;
    if (axis == 0)
        return tn_invalid("'axis' may not be the batch's");
    tn_type wanted = *cache;
    wanted.dims[axis] = tn_dim_unknown();
    TN_TRY(tn_check_shape(rule, 1, &wanted));
    tn_dim written = tn_type_dim(update, axis);
    if (tn_dim_is_number(written) && tn_dim_below(cache->dims[axis], written.size))
        return tn_invalid("the update %s is longer than the cache %s",
                          tn_type_shape_text(update).text, tn_type_shape_text(cache).text);
    return tn_check_vector(rule, 2, cache->dims[0], "item of the batch");
}

static tenon_status run_tensor_scatter(const tn_call *call) {
    const tenon_tensor *update = call->inputs[1], *starts = tn_given(call->node, call->inputs, 2);
    const tn_shape *shape = &call->inputs[0]->shape;
    int circular, axis = tn_axis_of(call->node, shape->rank, -2);
    TN_TRY(read_mode(call->node, &circular));
    TN_TRY(tn_run_copy(call));
    int64_t room = shape->dims[axis], written = update->shape.dims[axis],
            rows = tn_shape_product(shape, 1, axis),
            size = tn_shape_product(shape, axis + 1, shape->rank);
    for (int64_t row = 0; row < shape->dims[0] * rows; row++) {
        int64_t start = starts ? tn_tensor_int(starts, row / rows) : 0;
        if (start < 0 || (!circular && start > room - written))
            return tn_invalid("index %lld is out of range for writing %lld along axis %d of %s",
                              (long long)start, (long long)written, axis,
                              tn_shape_text(shape).text);
        for (int64_t i = 0; i < written; i++)
            tn_copy_elements(call->outputs[0], (row * room + (start % room + i) % room) * size,
                             update, (row * written + i) * size, size);
    }
    return TENON_OK;
}

// ---- OneHot

static tenon_status infer_one_hot(const tn_rule *rule) {
    const tenon_tensor *given = rule->inputs[1].contents;
    tn_type *output = &rule->outputs[0];
    TN_TRY(tn_check_dtype(rule, 1, TN_NUMBER_TYPES));
    TN_TRY(tn_check_scalar(rule, 1));
    TN_TRY(tn_check_vector(rule, 2, tn_dim_of(2), "of off and on"));
    tn_dim depth = given ? tn_dim_of(tn_tensor_int(given, 0)) : tn_dim_unknown();
    if (tn_dim_below(depth, 0))
        return tn_invalid("the depth is %lld, but may not be negative", (long long)depth.size);
    *output = rule->inputs[0].type;
    output->dtype = rule->inputs[2].type.dtype;
    if (output->rank == TN_UNKNOWN_RANK)
        return TENON_OK;
    int axis;
    TN_TRY(tn_resolve_axis(tenon_node_int(rule->node, "axis", -1), output->rank + 1, &axis));
    return tn_type_insert_axis(output, axis, depth);
}

// Here an index that is out of range is no error: its line stays off.
static tenon_status run_one_hot(const tn_call *call) {
    const tenon_tensor *indices = call->inputs[0], *values = call->inputs[2];
    tenon_tensor *output = call->outputs[0];
    int axis = tn_axis_of(call->node, output->shape.rank, -1);
    tn_lines lines = tn_lines_of(&output->shape, axis, axis + 1);
    tn_copy_strided(output->data, values->data, 0, output->count, tenon_dtype_size(output->dtype));
    for (int64_t line = 0; line < lines.count; line++) {
        tn_integer index = tn_load_integer(indices, line);
        index += index < 0 ? lines.length : 0;
        if (index >= 0 && index < lines.length)
            tn_copy_elements(output, tn_line_start(&lines, line) + (int64_t)index * lines.stride,
                             values, 1, 1);
    }
    return TENON_OK;
}

const tn_op tn_scatter_ops[] = {
    {"Scatter", 3, 3, 1, infer_scatter_elements, run_scatter_elements, .attributes = "axis:i"},
    {"ScatterElements", 3, 3, 1, infer_scatter_elements, run_scatter_elements,
     .attributes = "axis:i reduction:s"},
    {"ScatterND", 3, 3, 1, infer_scatter_nd, run_scatter_nd, .attributes = "reduction:s"},
    {"TensorScatter", 2, 3, 1, infer_tensor_scatter, run_tensor_scatter,
     .attributes = "axis:i mode:s"},
    {"OneHot", 3, 3, 1, infer_one_hot, run_one_hot, .shape_inputs = 1 << 1,
     .dtypes = TN_NUMBER_TYPES, .attributes = "axis:i"},
    {0},
};
