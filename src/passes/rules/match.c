// Matching walks back from the root. It backtracks over alternatives and operand orders, so each
// step carries what is still to be matched, and succeeds only if all of that does.
#include "passes/rules/match.h"

#include "passes/listed.h"

// Of one attempt. Only a pattern with very many alternatives comes near.
enum { MOST_STEPS = 100000 };

// The arguments of an operator that are still to be matched, and then those of the one around it.
typedef struct pending {
    const tn_term *term;
    const tenon_node *node;
    const tn_schema *schema;
    size_t index;
    bool swapped;
    const struct pending *outer;
} pending;

static bool match_term(tenon_match *m, const tn_term *term, const tn_datum *datum,
                       const pending *next);

// Evaluates to false. The message's arguments are evaluated only for the nearest miss so far.
#define missed(m, term, ...)                                                                       \
    ({                                                                                             \
        if (begin_miss(m, term))                                                                   \
            tn_text_append((m)->miss->text, sizeof(m)->miss->text, __VA_ARGS__);                   \
        false;                                                                                     \
    })

static bool begin_miss(tenon_match *m, const tn_term *term) {
    if (!m->miss || m->progress <= m->miss->progress)
        return false;
    *m->miss = (tn_miss){m->progress};
    tn_text_append(m->miss->text, sizeof m->miss->text,
                   "the nearest miss is %s, where %s: ", tn_node_text(m->root).text,
                   tn_position_text(term->at).text);
    return true;
}

#define COMMUTATIVE "Add And BitwiseAnd BitwiseOr BitwiseXor Equal Max Mean Min Mul Or Sum Xor"
#define BROADCASTING                                                                               \
    COMMUTATIVE " Div Greater GreaterOrEqual Less LessOrEqual Mod Pow PRelu Sub Where"

bool tn_term_names(const tn_term *term, const char *keyword) {
    for (size_t i = 0; i < term->arguments.count; i++) {
        const char *own = term->arguments.items[i]->keyword;
        if (own && tn_equal(own, keyword))
            return true;
    }
    return false;
}

// ---- Conditions

tn_datum tn_match_evaluate(tenon_match *m, const tn_term *term) {
    if (term->kind == TN_TERM_NAME) {
        const tn_term *definition = m->rule->names.items[term->name].definition;
        if (!(m->bound >> term->name & 1)) {
            m->bindings[term->name].datum =
                definition ? tn_match_evaluate(m, definition) : (tn_datum){0};
            m->bound |= 1ull << term->name;
        }
        return m->bindings[term->name].datum;
    }
    if (term->kind != TN_TERM_FUNCTION)
        return term->literal;
    tn_datum arguments[TN_FUNCTION_ARGUMENTS] = {0};
    for (size_t i = 0; i < term->arguments.count; i++) {
        arguments[i] = tn_match_evaluate(m, term->arguments.items[i]);
        if (tn_datum_is_absent(&arguments[i]))
            return arguments[i];
    }
    // Names keep their results, so no term is evaluated twice, and there is room.
    return term->function->call(arguments, &m->results[m->result_count++]);
}

static bool is_known(const tn_datum *datum) {
    return datum->tensor || datum->dtype || datum->text;
}

static bool holds(tenon_match *m, const tn_condition *condition) {
    const tn_term *left = condition->left, *right = condition->right;
    tn_datum a = tn_match_evaluate(m, left);
    if (!right)
        return (a.items && *(const int64_t *)a.items) ||
               missed(m, left, "%s does not hold", tn_term_text(left).text);
    tn_datum b = tn_match_evaluate(m, right);
    tn_relation relation = tn_datum_compare(&a, &b);
    if (relation != TN_SAME && (!is_known(&a) || !is_known(&b)))
        return missed(m, left, "%s is not known before the model runs",
                      tn_term_text(is_known(&a) ? right : left).text);
    return condition->relations & relation ||
           missed(m, left, "%s is %s, which fails the comparison with %s", tn_term_text(left).text,
                  tn_datum_text(&a).text, tn_datum_text(&b).text);
}

static bool conditions_hold(tenon_match *m) {
    uint64_t bound = m->bound;
    m->result_count = 0;
    for (size_t i = 0; i < m->rule->conditions.count; i++, m->progress++) {
        if (!holds(m, &m->rule->conditions.items[i])) {
            m->bound = bound;
            return false;
        }
    }
    return true;
}

// ---- Literals

// Whether a constant of this rank leaves the rank of its node's result as a scalar would.
static bool acts_as_scalar(const tenon_node *node, const tn_datum *datum, int rank) {
    bool covered = false;
    for (size_t i = 0; i < node->inputs.count; i++) {
        const tenon_value *other = tn_input(node, i);
        covered |= other && other != datum->value && other->type.rank >= rank;
    }
    return covered && tn_node_is_listed(node, BROADCASTING);
}

// An axis may be counted from either end.
static bool are_same_axes(const pending *in, const tenon_tensor *a, const tenon_tensor *b) {
    const char *keyword = in->term->arguments.items[in->index - 1]->keyword;
    if (!keyword || !in->schema || (!tn_equal(keyword, "axis") && !tn_equal(keyword, "axes")))
        return false;
    bool counts_output = tn_node_is_listed(in->node, "OneHot Unsqueeze");
    const tenon_value *whole = counts_output ? tn_output(in->node, 0) : tn_input(in->node, 0);
    int rank = whole ? whole->type.rank : 0;
    bool same = rank > 0 && a->count == b->count;
    for (int64_t i = 0; same && i < a->count; i++) {
        int64_t x = tn_tensor_int(a, i), y = tn_tensor_int(b, i);
        same = (x < 0 ? x + rank : x) == (y < 0 ? y + rank : y);
    }
    return same;
}

static bool fits_literal(const tn_datum *literal, const tn_datum *datum, const pending *in) {
    tenon_tensor wanted, found;
    if (!in || !tn_datum_numbers(literal, &wanted) || !tn_datum_numbers(datum, &found))
        return tn_datum_compare(literal, datum) == TN_SAME;
    if (wanted.shape.rank != found.shape.rank &&
        (literal->is_list || !acts_as_scalar(in->node, datum, found.shape.rank)))
        return false;
    return tn_datum_compare(literal, datum) == TN_SAME || are_same_axes(in, &wanted, &found);
}

// ---- Operators

// The input that an argument stands for, or SIZE_MAX for an attribute.
static size_t input_index(const pending *p, size_t argument) {
    const char *keyword = p->term->arguments.items[argument]->keyword;
    if (!keyword)
        return p->swapped ? 1 - argument : argument;
    const tn_parameter *parameter = tn_schema_parameter(p->schema, keyword);
    return parameter && !parameter->kind ? (size_t)(parameter - p->schema->parameters) : SIZE_MAX;
}

static tn_datum argument_datum(const pending *p) {
    size_t index = input_index(p, p->index);
    if (index != SIZE_MAX)
        return tn_datum_of_value(tn_input(p->node, index));
    const char *keyword = p->term->arguments.items[p->index]->keyword;
    const tn_attribute *attribute = tn_node_attribute(p->node, keyword);
    return attribute ? tn_datum_of_attribute(attribute)
                     : tn_datum_of_default(tn_schema_parameter(p->schema, keyword));
}

// What the pattern does not mention would be lost, so it must not be there.
static bool has_nothing_more(tenon_match *m, const pending *p) {
    for (size_t i = 0; i < p->node->inputs.count; i++) {
        bool mentioned = !tn_input(p->node, i);
        for (size_t j = 0; j < p->term->arguments.count && !mentioned; j++)
            mentioned = input_index(p, j) == i;
        if (!mentioned)
            return missed(m, p->term, "the %s also has the input '%s'", p->node->op,
                          tn_input(p->node, i)->name);
    }
    for (size_t i = 0; !p->term->open && i < p->node->attributes.count; i++) {
        const tn_attribute *attribute = &p->node->attributes.items[i];
        tn_datum given = tn_datum_of_attribute(attribute);
        tn_datum usual = tn_datum_of_default(tn_schema_parameter(p->schema, attribute->name));
        if (!tn_term_names(p->term, attribute->name) && tn_datum_compare(&given, &usual) != TN_SAME)
            return missed(m, p->term, "the %s also has %s=%s; name that, or allow it with ...",
                          p->node->op, attribute->name, tn_datum_text(&given).text);
    }
    return true;
}

static bool resume(tenon_match *m, const pending *p) {
    if (!p)
        return conditions_hold(m);
    if (p->index == p->term->arguments.count)
        return has_nothing_more(m, p) && resume(m, p->outer);
    pending after = *p;
    after.index++;
    tn_datum datum = argument_datum(p);
    return match_term(m, p->term->arguments.items[p->index], &datum, &after);
}

static bool other_outputs_are_unread(tenon_match *m, const tn_term *term) {
    for (size_t i = 1; i < m->root->outputs.count; i++)
        if (tn_output(m->root, i) && tn_output(m->root, i)->use_count)
            return missed(m, term, "its output '%s' is read too", tn_output(m->root, i)->name);
    return true;
}

static bool rest_is_within(const tn_binding *part, const tn_binding *whole) {
    for (size_t i = 0; i < part->node->attributes.count; i++) {
        const tn_attribute *own = &part->node->attributes.items[i];
        if (tn_term_names(part->term, own->name))
            continue;
        const tn_attribute *other = tn_node_attribute(whole->node, own->name);
        if (!other || tn_term_names(whole->term, own->name))
            return false;
        tn_datum a = tn_datum_of_attribute(own), b = tn_datum_of_attribute(other);
        if (tn_datum_compare(&a, &b) != TN_SAME)
            return false;
    }
    return true;
}

static bool bind_rest(tenon_match *m, const tn_term *term, const tenon_node *node) {
    tn_binding rest = {.node = node, .term = term}, *bound = &m->bindings[term->name];
    if (m->bound >> term->name & 1)
        return rest_is_within(&rest, bound) && rest_is_within(bound, &rest);
    *bound = rest;
    m->bound |= 1ull << term->name;
    return true;
}

static bool match_operator(tenon_match *m, const tn_term *term, const tn_datum *datum,
                           const pending *next) {
    const tenon_node *node = datum->value ? datum->value->producer : NULL;
    if (!node || !tn_equal(node->op, term->op) || !tn_equal(node->domain, term->domain))
        return missed(m, term, "%s is wanted, and there is %s", term->op,
                      tn_datum_text(datum).text);
    if (node->graph != m->root->graph || tn_output(node, 0) != datum->value)
        return missed(m, term, "'%s' is not the first output of a node in the same graph",
                      datum->value->name);
    m->nodes[m->node_count++] = node;
    int progress = m->progress += 2;
    if (!next && !other_outputs_are_unread(m, term))
        return false;
    if (term->name >= 0 && !bind_rest(m, term, node))
        return missed(m, term, "the attributes after ... differ from those matched before");
    pending arguments = {term, node, tn_schema_in(term->schema, node->opset), .outer = next};
    if (resume(m, &arguments))
        return true;
    m->progress = progress;
    arguments.swapped = true;
    return term->arguments.count == 2 && !term->arguments.items[1]->keyword &&
           tn_node_is_listed(node, COMMUTATIVE) && resume(m, &arguments);
}

// ---- Terms

// Equal constants are as good as one, since exporters repeat them.
static bool is_same_thing(const tn_datum *a, const tn_datum *b) {
    tenon_tensor x, y;
    if (tn_datum_is_absent(a) || tn_datum_is_absent(b))
        return tn_datum_is_absent(a) && tn_datum_is_absent(b);
    if (a->value && b->value && tn_datum_numbers(a, &x) && tn_datum_numbers(b, &y) &&
        (x.dtype != y.dtype || x.shape.rank != y.shape.rank))
        return false;
    return tn_datum_compare(a, b) == TN_SAME;
}

static bool match_name(tenon_match *m, const tn_term *term, const tn_datum *datum,
                       const pending *next) {
    const tn_rule_name *name = &m->rule->names.items[term->name];
    tn_datum *bound = &m->bindings[term->name].datum;
    if (m->bound >> term->name & 1) {
        if (!is_same_thing(bound, datum))
            return missed(m, term, "%s is %s here, and %s elsewhere", name->text,
                          tn_datum_text(datum).text, tn_datum_text(bound).text);
        m->progress++;
        return resume(m, next);
    }
    *bound = *datum;
    m->bound |= 1ull << term->name;
    return name->definition ? match_term(m, name->definition, datum, next) : resume(m, next);
}

static bool match_by_kind(tenon_match *m, const tn_term *term, const tn_datum *datum,
                          const pending *next) {
    bool absent = tn_datum_is_absent(datum);
    if (absent && !term->optional)
        return missed(m, term, "%s is wanted, and there is nothing", tn_term_text(term).text);
    switch (term->kind) {
    case TN_TERM_NAME: return match_name(m, term, datum, next);
    case TN_TERM_OPERATOR: return match_operator(m, term, datum, next);
    case TN_TERM_CHOICE:
        for (size_t i = 0; i < term->arguments.count; i++)
            if (match_term(m, term->arguments.items[i], datum, next))
                return true;
        return false;
    case TN_TERM_LITERAL:
        m->progress += is_known(datum);
        if (!absent && !fits_literal(&term->literal, datum, next))
            return missed(m, term, "%s is wanted, and there is %s", tn_term_text(term).text,
                          tn_datum_text(datum).text);
        m->progress++;
        return resume(m, next);
    default: return resume(m, next);
    }
}

// A failure leaves the match as it was.
static bool match_term(tenon_match *m, const tn_term *term, const tn_datum *datum,
                       const pending *next) {
    uint64_t bound = m->bound;
    int node_count = m->node_count, progress = m->progress;
    if (++m->steps <= MOST_STEPS && match_by_kind(m, term, datum, next))
        return true;
    m->bound = bound;
    m->node_count = node_count;
    m->progress = progress;
    return false;
}

tenon_status tn_match_find(tenon_match *match, bool *found) {
    match->bound = 0;
    match->node_count = match->progress = match->steps = 0;
    tn_datum output = tn_datum_of_value(tn_output(match->root, 0));
    *found = match_term(match, match->rule->pattern, &output, NULL);
    if (!*found && match->steps > MOST_STEPS)
        return tn_fail(TENON_ERROR_LIMIT, "the pattern can match in too many ways; split the rule");
    return TENON_OK;
}
