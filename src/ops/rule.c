#include "ops/rule.h"

// ---- Inputs and outputs

static const tn_operand omitted = {.type.rank = TN_UNKNOWN_RANK};

tn_operand tn_operand_of(const tenon_tensor *tensor) {
    if (!tensor)
        return omitted;
    return (tn_operand){true, tn_type_of(tensor), tensor->data || !tensor->count ? tensor : NULL};
}

const tn_operand *tn_operand_at(const tn_rule *rule, size_t index) {
    return index < rule->node->inputs.count ? &rule->inputs[index] : &omitted;
}

void tn_set_optional_output(const tn_rule *rule, size_t index, const tn_type *type) {
    if (index < rule->node->outputs.count)
        rule->outputs[index] = *type;
}

tenon_status tn_infer_same(const tn_rule *rule) {
    rule->outputs[0] = rule->inputs[0].type;
    return TENON_OK;
}

// ---- Checks

tenon_status tn_require_inputs(const tn_rule *rule, size_t count) {
    return tn_require_input_range(rule, 0, count);
}

tenon_status tn_require_input_range(const tn_rule *rule, size_t first, size_t end) {
    for (size_t i = first; i < end; i++)
        if (!tn_operand_at(rule, i)->present)
            return tn_invalid("input %zu is omitted, but is required", i);
    return TENON_OK;
}

tenon_status tn_require_attribute(const tenon_node *node, const char *name) {
    return tenon_node_has(node, name) ? TENON_OK
                                      : tn_invalid("the attribute '%s' is missing", name);
}

tenon_status tn_check_dtype(const tn_rule *rule, size_t index, unsigned dtypes) {
    tenon_dtype dtype = tn_operand_at(rule, index)->type.dtype;
    if (dtype == TENON_DTYPE_UNKNOWN || (tenon_dtype_size(dtype) && dtypes >> dtype & 1))
        return TENON_OK;
    tn_phrase allowed = {""};
    for (unsigned left = dtypes; left; left &= left - 1)
        tn_phrase_append(&allowed, "%s%s",
                         left == dtypes      ? ""
                         : left & (left - 1) ? ", "
                                             : " or ",
                         tenon_dtype_name((tenon_dtype)__builtin_ctz(left)));
    return tn_invalid("input %zu is %s, but must be %s", index, tenon_dtype_name(dtype),
                      allowed.text);
}

tenon_status tn_common_dtype(const tn_rule *rule, size_t first, size_t end, tenon_dtype *dtype) {
    *dtype = TENON_DTYPE_UNKNOWN;
    for (size_t i = first, source = first; i < end; i++) {
        tenon_dtype found = tn_operand_at(rule, i)->type.dtype;
        if (*dtype == TENON_DTYPE_UNKNOWN) {
            *dtype = found;
            source = i;
        } else if (found != TENON_DTYPE_UNKNOWN && found != *dtype) {
            return tn_invalid("input %zu is %s but input %zu is %s; they must have the same type",
                              i, tenon_dtype_name(found), source, tenon_dtype_name(*dtype));
        }
    }
    return TENON_OK;
}

tenon_status tn_check_rank(const tn_rule *rule, size_t index, int least, int most) {
    const tn_type *type = &tn_operand_at(rule, index)->type;
    if (type->rank == TN_UNKNOWN_RANK || (type->rank >= least && type->rank <= most))
        return TENON_OK;
    int bound = type->rank < least ? least : most;
    const char *relation = least == most ? "" : type->rank < least ? "at least " : "at most ";
    return tn_invalid("input %zu is %s, but must have %s%d %s", index,
                      tn_type_shape_text(type).text, relation, bound, bound == 1 ? "axis" : "axes");
}

tenon_status tn_check_scalar(const tn_rule *rule, size_t index) {
    const tn_type *type = &tn_operand_at(rule, index)->type;
    for (int axis = 0; axis < type->rank; axis++)
        if (tn_dim_differs(type->dims[axis], tn_dim_of(1)))
            return tn_invalid("input %zu is %s, but must be a single value", index,
                              tn_type_shape_text(type).text);
    return TENON_OK;
}

tenon_status tn_check_vector(const tn_rule *rule, size_t index, tn_dim length, const char *thing) {
    const tn_type *type = &tn_operand_at(rule, index)->type;
    TN_TRY(tn_check_rank(rule, index, 1, 1));
    if (!tn_dim_differs(tn_type_dim(type, 0), length))
        return TENON_OK;
    return tn_invalid("input %zu is %s, but must be [%lld]: a value for each %s", index,
                      tn_type_shape_text(type).text, (long long)length.size, thing);
}

tenon_status tn_check_shape(const tn_rule *rule, size_t index, const tn_type *wanted) {
    const tn_type *type = &tn_operand_at(rule, index)->type;
    bool fits = type->rank == wanted->rank;
    for (int axis = 0; fits && axis < type->rank; axis++)
        fits = !tn_dim_differs(type->dims[axis], wanted->dims[axis]);
    if (fits || type->rank == TN_UNKNOWN_RANK || wanted->rank == TN_UNKNOWN_RANK)
        return TENON_OK;
    return tn_invalid("input %zu is %s, but must be %s", index, tn_type_shape_text(type).text,
                      tn_type_shape_text(wanted).text);
}

tenon_status tn_read_choice(const tenon_node *node, const char *name, const char *const *choices,
                            int *choice) {
    const char *given = tenon_node_string(node, name, choices[0]);
    for (*choice = 0; choices[*choice]; ++*choice)
        if (tn_equal(given, choices[*choice]))
            return TENON_OK;
    *choice = 0;
    tn_phrase allowed = {""};
    for (int i = 0; choices[i]; i++)
        tn_phrase_append(&allowed, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    return tn_invalid("'%s' is '%.100s', but must be %s", name, given, allowed.text);
}

tenon_status tn_read_dtype(const tenon_node *node, const char *name, tenon_dtype *dtype) {
    TN_TRY(tn_require_attribute(node, name));
    int64_t given = tenon_node_int(node, name, 0);
    if (given <= 0 || given > INT16_MAX)
        return tn_invalid("'%s' is %lld, which is not an element type", name, (long long)given);
    *dtype = (tenon_dtype)given;
    return TENON_OK;
}

// ---- Dimensions and types

tn_dim tn_dim_merge(tn_dim a, tn_dim b) {
    return tn_dim_is_number(b) || tn_dim_is_unknown(a) ? b : a;
}

tn_dim tn_type_dim(const tn_type *type, int axis) {
    return type->rank == TN_UNKNOWN_RANK ? tn_dim_unknown() : type->dims[axis];
}

tn_dim tn_type_product(const tn_type *type, int first, int end) {
    tn_dim product = type->rank == TN_UNKNOWN_RANK ? tn_dim_unknown() : tn_dim_of(1);
    for (int axis = first; axis < end; axis++)
        product = tn_dim_mul(product, tn_type_dim(type, axis));
    return product;
}

tenon_status tn_type_set_rank(tn_type *type, int64_t rank) {
    TN_TRY(tn_check_limit(TENON_LIMIT_RANK, tn_max(rank, 0), "axes"));
    type->rank = (int)rank;
    for (int axis = 0; axis < rank; axis++)
        type->dims[axis] = tn_dim_unknown();
    return TENON_OK;
}

// Of two different symbols, either may turn out to be 1.
static tn_dim broadcast_dim(tn_dim a, tn_dim b) {
    if (tn_dim_is(a, 1) || tn_dim_is(b, 1))
        return tn_dim_is(a, 1) ? b : a;
    if (tn_dim_is_number(a) || tn_dim_is_number(b) || tn_dim_equal(a, b))
        return tn_dim_merge(a, b);
    return tn_dim_unknown();
}

// Counted from the back, and 1 beyond the front.
static tn_dim trailing_dim(const tn_type *type, int back) {
    return back <= type->rank ? type->dims[type->rank - back] : tn_dim_of(1);
}

bool tn_type_broadcast(tn_type *type, const tn_type *other) {
    if (type->rank == TN_UNKNOWN_RANK || other->rank == TN_UNKNOWN_RANK) {
        type->rank = TN_UNKNOWN_RANK;
        return true;
    }
    tn_type result = {.dtype = type->dtype, .rank = (int)tn_max(type->rank, other->rank)};
    for (int back = 1; back <= result.rank; back++) {
        tn_dim a = trailing_dim(type, back), b = trailing_dim(other, back);
        if (tn_dim_differs(a, b) && a.size != 1 && b.size != 1)
            return false;
        result.dims[result.rank - back] = broadcast_dim(a, b);
    }
    *type = result;
    return true;
}

tenon_status tn_broadcast_inputs(const tn_rule *rule, tn_type *type) {
    TN_TRY(tn_require_inputs(rule, rule->node->inputs.count));
    type->rank = 0;
    for (size_t i = 0; i < rule->node->inputs.count; i++)
        if (!tn_type_broadcast(type, &rule->inputs[i].type))
            return tn_invalid("input %zu is %s but %s %s, and they cannot be broadcast together", i,
                              tn_type_shape_text(&rule->inputs[i].type).text,
                              i == 1 ? "input 0 is" : "those before it come to",
                              tn_type_shape_text(type).text);
    return TENON_OK;
}

tenon_status tn_check_broadcasts_to(const tn_rule *rule, size_t index, const tn_type *target) {
    const tn_type *type = &tn_operand_at(rule, index)->type;
    if (target->rank == TN_UNKNOWN_RANK)
        return TENON_OK;
    bool fits = type->rank <= target->rank;
    for (int back = 1; fits && back <= type->rank; back++)
        fits = tn_dim_is(trailing_dim(type, back), 1) ||
               !tn_dim_differs(trailing_dim(type, back), trailing_dim(target, back));
    return fits ? TENON_OK
                : tn_invalid("input %zu is %s, which cannot be broadcast to %s", index,
                             tn_type_shape_text(type).text, tn_type_shape_text(target).text);
}

// ---- Lists

tn_list tn_list_of(const tenon_node *node, const char *name, const tenon_tensor *tensor) {
    if (tensor)
        return (tn_list){name, .present = true, .known = true, .count = tensor->count,
                         .tensor = tensor};
    size_t count;
    const int64_t *ints = tenon_node_ints(node, name, &count);
    return (tn_list){name, tenon_node_has(node, name), .known = true, .count = (int64_t)count,
                     .ints = ints};
}

tenon_status tn_read_list(const tn_rule *rule, const char *name, size_t index, tn_list *list) {
    const tn_operand *input = tn_operand_at(rule, index);
    *list = tn_list_of(rule->node, name, input->contents);
    TN_TRY(tn_check_dtype(rule, index, TN_INDEX_TYPES));
    TN_TRY(tn_check_rank(rule, index, 0, 1));
    if (input->present && !input->contents) {
        tn_dim count = tn_type_product(&input->type, 0, input->type.rank);
        int64_t length = tn_dim_is_number(count) ? count.size : -1;
        *list = (tn_list){name, .present = true, .known = length == 0, .count = length};
    }
    return TENON_OK;
}

tenon_status tn_require_list(const tn_rule *rule, const char *name, size_t index, tn_list *list) {
    TN_TRY(tn_read_list(rule, name, index, list));
    return list->present ? TENON_OK : tn_invalid("'%s' is missing", name);
}

tenon_status tn_check_list_count(const tn_list *list, int64_t count) {
    if (!list->present || list->count < 0 || list->count == count)
        return TENON_OK;
    return tn_invalid("'%s' has %lld value%s, but needs %lld", list->name, (long long)list->count,
                      list->count == 1 ? "" : "s", (long long)count);
}

tenon_status tn_shape_from_input(const tn_rule *rule, size_t index, tn_type *type) {
    tn_list list;
    TN_TRY(tn_require_list(rule, "shape", index, &list));
    TN_TRY(tn_type_set_rank(type, list.count));
    for (int axis = 0; list.known && axis < list.count; axis++) {
        type->dims[axis] = tn_dim_of(tn_list_at(&list, axis));
        if (tn_dim_below(type->dims[axis], 0))
            return tn_invalid("the shape %s has a negative dimension", tn_list_text(&list).text);
    }
    return TENON_OK;
}

tn_phrase tn_list_text(const tn_list *list) {
    tn_phrase phrase = {"["};
    for (int64_t i = 0; i < tn_min(list->count, sizeof phrase.text); i++)
        tn_phrase_append(&phrase, "%s%lld", i ? "," : "", (long long)tn_list_at(list, i));
    tn_phrase_append(&phrase, "]");
    return phrase;
}

// ---- Axes

tenon_status tn_resolve_axis(int64_t given, int rank, int *axis) {
    *axis = 0;
    if (given < -rank || given >= rank)
        return tn_invalid("axis %lld is out of range for a tensor of rank %d", (long long)given,
                          rank);
    *axis = (int)(given < 0 ? given + rank : given);
    return TENON_OK;
}

tenon_status tn_resolve_axes(const tn_list *list, int rank, tn_axes *axes) {
    *axes = (tn_axes){0};
    for (int64_t i = 0; i < (list->present ? list->count : rank); i++) {
        int axis;
        TN_TRY(tn_resolve_axis(list->present ? tn_list_at(list, i) : i, rank, &axis));
        if (axes->bits >> axis & 1)
            return tn_invalid("'%s' is %s, which names axis %d twice", list->name,
                              tn_list_text(list).text, axis);
        axes->bits |= 1U << axis;
        axes->items[axes->count++] = axis;
    }
    return TENON_OK;
}

int tn_axis_of(const tenon_node *node, int rank, int fallback) {
    int64_t axis = tenon_node_int(node, "axis", fallback);
    return (int)(axis < 0 ? axis + rank : axis);
}
