// Einsum, as sums over single operands and matrix products of pairs, from left to right.
#include "ops/composite/expand.h"

// A label is a letter, from 'A' up, or below that an axis of the ellipsis, aligned at the back.
enum { FIRST_LETTER = TN_MAX_RANK, LABELS = 2 * 26 + FIRST_LETTER };
_Static_assert(LABELS <= 64, "a set of labels is one word");
typedef uint64_t label_set;

// A value, and the label of each of its axes.
typedef struct term {
    tenon_value *value;
    int rank, labels[TN_MAX_RANK];
} term;

static label_set set_of(int label) {
    return (label_set)1 << label;
}

static label_set labels_of(const term *t) {
    label_set set = 0;
    for (int axis = 0; axis < t->rank; axis++)
        set |= set_of(t->labels[axis]);
    return set;
}

// The first axis with the label, or the rank.
static int axis_of(const term *t, int label) {
    int axis = 0;
    while (axis < t->rank && t->labels[axis] != label)
        axis++;
    return axis;
}

static tenon_status append(term *t, int label) {
    TN_TRY(tn_check_limit(TENON_LIMIT_RANK, t->rank + 1, "axes"));
    t->labels[t->rank++] = label;
    return TENON_OK;
}

// Appends those labels of `from` that are in a set.
static tenon_status append_from(term *t, const term *from, label_set set) {
    for (int axis = 0; axis < from->rank; axis++)
        if (set & set_of(from->labels[axis]))
            TN_TRY(append(t, from->labels[axis]));
    return TENON_OK;
}

// ---- The equation

typedef struct equation {
    term *operands, result;
    size_t count;
    int ellipsis_rank;
    label_set seen, repeated;
    tn_dim lengths[LABELS]; // Of the labels that have been seen.
} equation;

static int letter_label(char c) {
    if (c >= 'A' && c <= 'Z')
        return FIRST_LETTER + c - 'A';
    return c >= 'a' && c <= 'z' ? FIRST_LETTER + 26 + c - 'a' : -1;
}

// Reads up to a comma, an arrow or the end. An ellipsis stands for `ellipsis_rank` axes.
static tenon_status read_term(const char **text, int ellipsis_rank, term *t, bool *has_ellipsis) {
    *has_ellipsis = false;
    for (t->rank = 0; **text && **text != ',' && strncmp(*text, "->", 2) != 0; ++*text) {
        if (letter_label(**text) >= 0) {
            TN_TRY(append(t, letter_label(**text)));
        } else if (!*has_ellipsis && strncmp(*text, "...", 3) == 0) {
            for (int label = FIRST_LETTER - ellipsis_rank; label < FIRST_LETTER; label++)
                TN_TRY(append(t, label));
            *has_ellipsis = true;
            *text += 2;
        } else if (**text != ' ') {
            return tn_invalid("a letter is expected at '%.20s'", *text);
        }
    }
    return TENON_OK;
}

// An axis of length 1 broadcasts.
static tenon_status note_lengths(equation *e, const term *t, const tn_type *type, size_t index) {
    for (int axis = 0; axis < t->rank; axis++) {
        label_set label = set_of(t->labels[axis]);
        tn_dim *known = &e->lengths[t->labels[axis]], length = tn_type_dim(type, axis);
        if (tn_dim_differs(length, tn_type_dim(type, axis_of(t, t->labels[axis]))))
            return tn_invalid("input %zu is %s, but the axes of a diagonal must be equally long",
                              index, tn_type_shape_text(type).text);
        if (!(e->seen & label) || tn_dim_is(*known, 1))
            *known = length;
        else if (tn_dim_differs(*known, length) && !tn_dim_is(length, 1))
            return tn_invalid("input %zu is %s, but an earlier axis with the label of its axis %d "
                              "has length %lld",
                              index, tn_type_shape_text(type).text, axis, (long long)known->size);
        else if (!tn_dim_is(length, 1))
            *known = tn_dim_merge(*known, length);
        e->repeated |= e->seen & label;
        e->seen |= label;
    }
    return TENON_OK;
}

static tenon_status read_operand(equation *e, const tn_rule *rule, size_t index,
                                 const char **text) {
    term *t = &e->operands[index];
    const char *start = *text;
    bool has_ellipsis;
    TN_TRY(read_term(text, 0, t, &has_ellipsis));
    TN_TRY(tn_check_rank(rule, index, t->rank, has_ellipsis ? TN_MAX_RANK : t->rank));
    if (has_ellipsis) {
        int rank;
        TN_TRY(tn_require_rank(rule, index, &rank));
        e->ellipsis_rank = (int)tn_max(e->ellipsis_rank, rank - t->rank);
        TN_TRY(read_term(&start, rank - t->rank, t, &has_ellipsis));
    }
    return note_lengths(e, t, &rule->inputs[index].type, index);
}

// Without an arrow, the result has the ellipsis, and then in order the letters that come once.
static tenon_status read_result(equation *e, const char *text) {
    bool has_ellipsis;
    for (int label = 0; !*text && label < LABELS; label++)
        if (set_of(label) & e->seen & (label < FIRST_LETTER ? e->seen : ~e->repeated))
            TN_TRY(append(&e->result, label));
    if (!*text)
        return TENON_OK;
    text += strlen("->");
    TN_TRY(read_term(&text, e->ellipsis_rank, &e->result, &has_ellipsis));
    label_set labels = labels_of(&e->result);
    if (*text || labels & ~e->seen || __builtin_popcountll(labels) != e->result.rank)
        return tn_invalid("the result must be one term of distinct letters that the inputs have");
    return TENON_OK;
}

static tenon_status read_equation(equation *e, const tn_rule *rule, const char *text) {
    for (size_t i = 0; i < e->count; i++) {
        TN_TRY(read_operand(e, rule, i, &text));
        if ((*text == ',') != (i + 1 < e->count))
            return tn_invalid("it must have a term for each of the node's %zu inputs", e->count);
        text += *text == ',';
    }
    return read_result(e, text);
}

// ---- One operand

// Gives the axes the order of the labels of `wanted`, which may have more.
static void arrange(tn_builder *b, term *t, const term *wanted) {
    int64_t order[TN_MAX_RANK] = {0};
    term arranged = {0};
    for (int i = 0; i < wanted->rank; i++) {
        int axis = axis_of(t, wanted->labels[i]);
        if (axis < t->rank) {
            order[arranged.rank] = axis;
            arranged.labels[arranged.rank++] = wanted->labels[i];
        }
    }
    arranged.value = tn_transpose(b, t->value, order, (size_t)arranged.rank);
    *t = arranged;
}

// The diagonal of an n by n square is every (n + 1)-th of its elements. It becomes the last axis.
static void take_diagonal(tn_builder *b, term *t, int first, int second) {
    int64_t order[TN_MAX_RANK];
    term rest = {0};
    for (int axis = 0; axis < t->rank; axis++) {
        if (axis != first && axis != second) {
            order[rest.rank] = axis;
            rest.labels[rest.rank++] = t->labels[axis];
        }
    }
    order[rest.rank] = first;
    order[rest.rank + 1] = second;
    tenon_value *x = tn_transpose(b, t->value, order, (size_t)t->rank), *n = tn_length(b, x, -1);
    tenon_value *area = tn_build(b, "Mul", n, n);
    x = tn_reshape_to(b, x, TN_VALUES(tn_lengths(b, x, 0, -2), area));
    rest.value =
        tn_build(b, "Slice", x, tn_integers(b, TN_LIST(0)), area, tn_integers(b, TN_LIST(-1)),
                 tn_build(b, "Add", n, tn_integers(b, TN_LIST(1))));
    rest.labels[rest.rank++] = t->labels[first];
    *t = rest;
}

static void take_diagonals(tn_builder *b, term *t) {
    for (int axis = 1; axis < t->rank; axis++) {
        if (axis_of(t, t->labels[axis]) < axis) {
            take_diagonal(b, t, axis_of(t, t->labels[axis]), axis);
            axis = 0;
        }
    }
}

static void sum_all_but(tn_builder *b, term *t, label_set kept) {
    int64_t axes[TN_MAX_RANK];
    size_t count = 0;
    term rest = {t->value};
    for (int axis = 0; axis < t->rank; axis++) {
        if (kept & set_of(t->labels[axis]))
            rest.labels[rest.rank++] = t->labels[axis];
        else
            axes[count++] = axis;
    }
    if (count) {
        rest.value = tn_build(b, "ReduceSum", t->value, tn_integers(b, axes, count));
        tn_build_int(b, "keepdims", 0);
    }
    *t = rest;
}

// The labels on which an input is known to broadcast. It is the same without those axes.
static label_set stretched_labels(const equation *e, const term *t, const tn_type *type) {
    label_set set = 0;
    for (int axis = 0; axis < t->rank; axis++)
        if (tn_dim_is(tn_type_dim(type, axis), 1) && !tn_dim_is(e->lengths[t->labels[axis]], 1))
            set |= set_of(t->labels[axis]);
    return set;
}

// ---- Two operands

// Arranges a term's axes as three groups, each in the order that it has in its own term.
static tenon_status arrange_groups(tn_builder *b, term *t, const term groups[3]) {
    term wanted = {0};
    for (int i = 0; i < 3; i++)
        TN_TRY(append_from(&wanted, &groups[i], ~(label_set)0));
    arrange(b, t, &wanted);
    return TENON_OK;
}

// A stack of matrices whose rows are `rows` axes after the `batch` ones, and whose columns the
// rest.
static tenon_value *as_matrices(tn_builder *b, const term *t, int batch, int rows) {
    tenon_value *x = t->value;
    if (rows == 1 && t->rank == batch + 2)
        return x;
    return tn_reshape_to(b, x,
                         TN_VALUES(tn_lengths(b, x, 0, batch), tn_size(b, x, batch, batch + rows),
                                   tn_size(b, x, batch + rows, t->rank)));
}

static tenon_value *with_unit_axes(tn_builder *b, tenon_value *x, int first, int count) {
    int64_t axes[TN_MAX_RANK];
    for (int i = 0; i < count; i++)
        axes[i] = first + i;
    return tn_unsqueeze(b, x, axes, (size_t)count);
}

// Replaces `left` with the product, summed over the labels that the two share and `kept` lacks.
static tenon_status contract(tn_builder *b, term *left, term right, label_set kept) {
    label_set shared = labels_of(left) & labels_of(&right);
    term batch = {0}, rows = {0}, depth = {0}, columns = {0};
    TN_TRY(append_from(&batch, left, shared & kept));
    TN_TRY(append_from(&depth, left, shared & ~kept));
    TN_TRY(append_from(&rows, left, ~shared));
    TN_TRY(append_from(&columns, &right, ~shared));
    term product = batch;
    TN_TRY(append_from(&product, left, ~shared));
    TN_TRY(append_from(&product, &right, ~shared));
    TN_TRY(arrange_groups(b, left, (term[]){batch, rows, depth}));
    TN_TRY(arrange_groups(b, &right, (term[]){batch, depth, columns}));
    int rows_end = batch.rank + rows.rank;
    if (!depth.rank) {
        product.value = tn_build(b, "Mul", with_unit_axes(b, left->value, rows_end, columns.rank),
                                 with_unit_axes(b, right.value, batch.rank, rows.rank));
    } else {
        tenon_value *y = tn_build(b, "MatMul", as_matrices(b, left, batch.rank, rows.rank),
                                  as_matrices(b, &right, batch.rank, depth.rank));
        product.value = tn_reshape_to(
            b, y,
            TN_VALUES(tn_lengths(b, y, 0, batch.rank),
                      tn_lengths(b, left->value, batch.rank, rows_end),
                      tn_lengths(b, right.value, batch.rank + depth.rank, right.rank)));
    }
    *left = product;
    return TENON_OK;
}

static tenon_status multiply_operands(tn_builder *b, const equation *e, term *product) {
    TN_SCOPED label_set *needed_after = tn_new(label_set, e->count);
    TN_TRY_ALLOC(needed_after);
    needed_after[e->count - 1] = labels_of(&e->result);
    for (size_t i = e->count - 1; i > 0; i--)
        needed_after[i - 1] = needed_after[i] | labels_of(&e->operands[i]);
    *product = e->operands[0];
    sum_all_but(b, product, needed_after[0]);
    for (size_t i = 1; i < e->count; i++) {
        sum_all_but(b, &e->operands[i], labels_of(product) | needed_after[i]);
        TN_TRY(contract(b, product, e->operands[i], needed_after[i]));
    }
    arrange(b, product, &e->result);
    return TENON_OK;
}

static tenon_status expand_einsum(tn_builder *b, const tn_rule *rule) {
    const char *text = tenon_node_string(rule->node, "equation", "");
    size_t count = rule->node->inputs.count;
    tenon_dtype dtype;
    TN_TRY(tn_require_attribute(rule->node, "equation"));
    TN_TRY(tn_require_inputs(rule, count));
    TN_TRY(tn_common_dtype(rule, 0, count, &dtype));
    TN_SCOPED term *operands = tn_new(term, count);
    TN_TRY_ALLOC(operands);
    equation e = {operands, .count = count};
    TN_TRY(tn_within(read_equation(&e, rule, text), "the equation '%.100s'", text));
    for (size_t i = 0; i < count; i++) {
        label_set stretched = stretched_labels(&e, &operands[i], &rule->inputs[i].type);
        operands[i].value = tn_working_argument(b, i);
        sum_all_but(b, &operands[i], ~stretched);
        take_diagonals(b, &operands[i]);
    }
    term product;
    TN_TRY(multiply_operands(b, &e, &product));
    return tn_replace_with_working(b, &product.value);
}

const tn_op tn_einsum_ops[] = {
    {"Einsum", 1, TN_VARIADIC, 1, .expand = expand_einsum, .dtypes = TN_NUMBER_TYPES,
     .attributes = "equation:s"},
    {0},
};
