#include "graph/dim.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/lock.h"
#include "base/map.h"

enum { MAX_TERMS = 8, MAX_DEGREE = 4 };

// What polynomials are made of: a symbol, or an operation that they cannot express.
typedef struct atom {
    size_t serial;
    const char *text;
    tn_dim dividend; // With `divisor`, for floor(dividend / a number).
    int64_t divisor;
} atom;

typedef struct term {
    int64_t coefficient;
    int degree;
    const atom *factors[MAX_DEGREE]; // By serial.
} term;

typedef struct polynomial {
    bool unknown;
    int count;
    term terms[MAX_TERMS];
} polynomial;

struct tn_formula {
    tn_symbols *symbols;
    const char *text;
    polynomial sum;
};

struct tn_symbols {
    _Atomic int references;
    pthread_mutex_t lock;
    tn_arena arena;
    tn_map names, operations, formulas;
    size_t atom_count;
};

static const tn_formula unknown = {.sum.unknown = true};

tenon_status tn_symbols_create(tn_symbols **symbols) {
    TN_TRY_ALLOC(*symbols = tn_new(tn_symbols, 1));
    (*symbols)->references = 1;
    pthread_mutex_init(&(*symbols)->lock, NULL);
    return TENON_OK;
}

tn_symbols *tn_symbols_retain(tn_symbols *symbols) {
    symbols->references++;
    return symbols;
}

void tn_symbols_release(tn_symbols *symbols) {
    if (!symbols || --symbols->references > 0)
        return;
    pthread_mutex_destroy(&symbols->lock);
    tn_arena_free(&symbols->arena);
    tn_free(symbols);
}

tn_dim tn_dim_unknown(void) {
    return (tn_dim){0, &unknown};
}

bool tn_dim_is_unknown(tn_dim dim) {
    return dim.formula == &unknown;
}

const char *tn_dim_name(tn_dim dim) {
    return dim.formula ? dim.formula->text : NULL;
}

// ---- Polynomials

// Higher degrees first, so that the constant comes last.
static int compare_factors(const term *a, const term *b) {
    if (a->degree != b->degree)
        return b->degree - a->degree;
    for (int i = 0; i < a->degree; i++)
        if (a->factors[i] != b->factors[i])
            return a->factors[i]->serial < b->factors[i]->serial ? -1 : 1;
    return 0;
}

static void add_term(polynomial *sum, term added) {
    int at = 0;
    while (at < sum->count && compare_factors(&sum->terms[at], &added) < 0)
        at++;
    term *place = sum->terms + at;
    if (at < sum->count && compare_factors(place, &added) == 0) {
        sum->unknown |=
            __builtin_add_overflow(place->coefficient, added.coefficient, &place->coefficient);
        if (place->coefficient == 0)
            memmove(place, place + 1, (--sum->count - at) * sizeof *place);
    } else if (sum->count == MAX_TERMS) {
        sum->unknown = true;
    } else if (added.coefficient != 0) {
        memmove(place + 1, place, (sum->count++ - at) * sizeof *place);
        *place = added;
    }
}

static void add_product(polynomial *sum, term a, const term *b) {
    sum->unknown |= a.degree + b->degree > MAX_DEGREE ||
                    __builtin_mul_overflow(a.coefficient, b->coefficient, &a.coefficient);
    if (sum->unknown)
        return;
    for (int i = 0; i < b->degree; i++) {
        int at = a.degree++;
        for (; at > 0 && a.factors[at - 1]->serial > b->factors[i]->serial; at--)
            a.factors[at] = a.factors[at - 1];
        a.factors[at] = b->factors[i];
    }
    add_term(sum, a);
}

// Divides exactly, if the divisor's coefficient is positive and it goes.
static bool divide_term(term *dividend, const term *divisor) {
    if (divisor->coefficient <= 0 || dividend->coefficient % divisor->coefficient != 0)
        return false;
    term quotient = {.coefficient = dividend->coefficient / divisor->coefficient};
    int matched = 0;
    for (int i = 0; i < dividend->degree; i++) {
        if (matched < divisor->degree && dividend->factors[i] == divisor->factors[matched])
            matched++;
        else
            quotient.factors[quotient.degree++] = dividend->factors[i];
    }
    if (matched == divisor->degree)
        *dividend = quotient;
    return matched == divisor->degree;
}

static polynomial expand(tn_dim dim) {
    if (dim.formula)
        return dim.formula->sum;
    return (polynomial){.count = dim.size != 0, .terms = {{.coefficient = dim.size}}};
}

// ---- Interning

static bool is_lone_atom(const polynomial *sum) {
    return sum->count == 1 && sum->terms[0].degree == 1 && sum->terms[0].coefficient == 1;
}

static const char *spell(tn_arena *arena, const polynomial *sum) {
    if (is_lone_atom(sum))
        return sum->terms[0].factors[0]->text;
    tn_phrase phrase = {""};
    for (const term *t = sum->terms; t < sum->terms + sum->count; t++) {
        bool negative = t->coefficient < 0, first = t == sum->terms;
        unsigned long long size = negative ? -(uint64_t)t->coefficient : (uint64_t)t->coefficient;
        tn_phrase_append(&phrase, "%s", first ? (negative ? "-" : "") : negative ? " - " : " + ");
        if (size != 1 || t->degree == 0)
            tn_phrase_append(&phrase, "%llu%s", size, t->degree ? "*" : "");
        for (int i = 0; i < t->degree; i++)
            tn_phrase_append(&phrase, "%s%s", i ? "*" : "", t->factors[i]->text);
    }
    // Text that was cut short could stand for two different formulas in a saved file.
    return strlen(phrase.text) + 1 < sizeof phrase.text ? tn_arena_string(arena, phrase.text)
                                                        : NULL;
}

static const tn_formula *find_or_add_formula(tn_symbols *symbols, const polynomial *sum) {
    char key[MAX_TERMS * (MAX_DEGREE + 1) * 24] = "";
    for (const term *t = sum->terms; t < sum->terms + sum->count; t++) {
        tn_text_append(key, sizeof key, "+%lld", (long long)t->coefficient);
        for (int i = 0; i < t->degree; i++)
            tn_text_append(key, sizeof key, "*%zu", t->factors[i]->serial);
    }
    tn_formula *formula = tn_map_get(&symbols->formulas, key);
    if (formula)
        return formula;
    const char *text = spell(&symbols->arena, sum), *kept = tn_arena_string(&symbols->arena, key);
    if (!text || !kept || !(formula = tn_arena_new(&symbols->arena, tn_formula, 1)))
        return &unknown;
    *formula = (tn_formula){symbols, text, *sum};
    bool added = tn_map_set(&symbols->arena, &symbols->formulas, kept, formula) == TENON_OK;
    return added ? formula : &unknown;
}

static tn_dim intern(tn_symbols *symbols, const polynomial *sum) {
    if (sum->unknown)
        return tn_dim_unknown();
    if (sum->count == 0 || sum->terms[0].degree == 0)
        return tn_dim_of(sum->count ? sum->terms[0].coefficient : 0);
    tn_lock(&symbols->lock);
    const tn_formula *formula = find_or_add_formula(symbols, sum);
    tn_unlock(&symbols->lock);
    return (tn_dim){0, formula};
}

static const atom *find_or_add_atom(tn_symbols *symbols, tn_map *map, const char *key, atom model) {
    atom *found = tn_map_get(map, key);
    if (found)
        return found;
    model.serial = symbols->atom_count++;
    if (!(model.text = tn_arena_string(&symbols->arena, model.text)) ||
        !(key = tn_arena_string(&symbols->arena, key)) ||
        !(found = tn_arena_copy(&symbols->arena, &model, sizeof model)))
        return NULL;
    return tn_map_set(&symbols->arena, map, key, found) == TENON_OK ? found : NULL;
}

static tn_dim intern_atom(tn_symbols *symbols, tn_map *map, const char *key, atom model) {
    tn_lock(&symbols->lock);
    const atom *found = find_or_add_atom(symbols, map, key, model);
    tn_unlock(&symbols->lock);
    return intern(symbols, &(polynomial){!found, 1, {{1, 1, {found}}}});
}

tenon_status tn_dim_symbol(tn_symbols *symbols, const char *name, tn_dim *dim) {
    *dim = intern_atom(symbols, &symbols->names, name, (atom){.text = name});
    return tn_dim_is_unknown(*dim) ? TENON_ERROR_MEMORY : TENON_OK;
}

static tn_symbols *symbols_of(tn_dim a, tn_dim b) {
    return (a.formula ? a.formula : b.formula)->symbols;
}

static void append_dim(tn_phrase *phrase, tn_dim dim, bool bracketed) {
    if (!dim.formula)
        tn_phrase_append(phrase, "%lld", (long long)dim.size);
    else if (tn_dim_is_unknown(dim))
        tn_phrase_append(phrase, "?");
    else if (bracketed && !is_lone_atom(&dim.formula->sum))
        tn_phrase_append(phrase, "(%s)", dim.formula->text);
    else
        tn_phrase_append(phrase, "%s", dim.formula->text);
}

// An atom for "floor", "min" or "max" of two dimensions, of which at least one is a formula.
static tn_dim operation(const char *name, tn_dim a, tn_dim b) {
    if (tn_dim_is_unknown(a) || tn_dim_is_unknown(b))
        return tn_dim_unknown();
    bool division = tn_equal(name, "floor");
    tn_phrase text = {""}, key = {""};
    tn_phrase_append(&text, "%s(", name);
    append_dim(&text, a, division);
    tn_phrase_append(&text, division ? "/" : ", ");
    append_dim(&text, b, division);
    tn_phrase_append(&text, ")");
    if (strlen(text.text) + 1 == sizeof text.text)
        return tn_dim_unknown();
    tn_phrase_append(&key, "%s %p %lld %p %lld", name, (const void *)a.formula, (long long)a.size,
                     (const void *)b.formula, (long long)b.size);
    tn_symbols *symbols = symbols_of(a, b);
    atom model = {.text = text.text, .dividend = a, .divisor = division && !b.formula ? b.size : 0};
    return intern_atom(symbols, &symbols->operations, key.text, model);
}

// ---- Arithmetic

tn_dim tn_dim_add(tn_dim a, tn_dim b) {
    if (!a.formula && !b.formula)
        return __builtin_add_overflow(a.size, b.size, &a.size) ? tn_dim_unknown() : a;
    polynomial sum = expand(a), added = expand(b);
    sum.unknown |= added.unknown;
    for (int i = 0; i < added.count; i++)
        add_term(&sum, added.terms[i]);
    return intern(symbols_of(a, b), &sum);
}

tn_dim tn_dim_sub(tn_dim a, tn_dim b) {
    return tn_dim_add(a, tn_dim_mul(b, tn_dim_of(-1)));
}

tn_dim tn_dim_mul(tn_dim a, tn_dim b) {
    if (!a.formula && !b.formula)
        return __builtin_mul_overflow(a.size, b.size, &a.size) ? tn_dim_unknown() : a;
    polynomial left = expand(a), right = expand(b),
               sum = {.unknown = left.unknown || right.unknown};
    for (int i = 0; i < left.count; i++)
        for (int j = 0; j < right.count; j++)
            add_product(&sum, left.terms[i], &right.terms[j]);
    return intern(symbols_of(a, b), &sum);
}

// floor(rest / divisor), where no term divides and the constant is below the divisor.
static tn_dim floor_of_rest(tn_symbols *symbols, const polynomial *rest, int64_t divisor) {
    if (rest->count == 0 || rest->terms[0].degree == 0)
        return tn_dim_of(0);
    const term *lead = rest->terms;
    bool constant_follows = rest->count == 2 && lead[1].degree == 0;
    if (lead->degree != 1 || lead->coefficient != 1 || !lead->factors[0]->divisor ||
        (rest->count > 1 && !constant_follows))
        return operation("floor", intern(symbols, rest), tn_dim_of(divisor));
    // floor((floor(x/m) + c)/n) is floor((x + c*m)/(m*n)), which keeps a chain of strides short.
    tn_dim inner = tn_dim_of(lead->factors[0]->divisor);
    tn_dim constant = tn_dim_of(constant_follows ? lead[1].coefficient : 0);
    return tn_dim_floor_div(tn_dim_add(lead->factors[0]->dividend, tn_dim_mul(constant, inner)),
                            tn_dim_mul(inner, tn_dim_of(divisor)));
}

tn_dim tn_dim_floor_div(tn_dim a, tn_dim b) {
    if (tn_dim_is_unknown(a) || tn_dim_is_unknown(b) || (!b.formula && b.size <= 0))
        return tn_dim_unknown();
    if (!a.formula && !b.formula)
        return tn_dim_of(tn_floor_div(a.size, b.size));
    if (tn_dim_equal(a, b))
        return tn_dim_of(1);
    polynomial dividend = expand(a), divisor = expand(b), whole = {0}, rest = {0};
    for (int i = 0; i < dividend.count; i++) {
        term part = dividend.terms[i];
        if (!b.formula && part.degree == 0) {
            int64_t remainder = part.coefficient % b.size;
            add_term(&whole, (term){.coefficient = tn_floor_div(part.coefficient, b.size)});
            add_term(&rest, (term){.coefficient = remainder + (remainder < 0 ? b.size : 0)});
        } else {
            bool divides = divisor.count == 1 && divide_term(&part, divisor.terms);
            add_term(divides ? &whole : &rest, part);
        }
    }
    tn_symbols *symbols = symbols_of(a, b);
    if (b.formula)
        return rest.count ? operation("floor", a, b) : intern(symbols, &whole);
    return tn_dim_add(intern(symbols, &whole), floor_of_rest(symbols, &rest, b.size));
}

tn_dim tn_dim_ceil_div(tn_dim a, tn_dim b) {
    if (!a.formula && !b.formula && b.size > 0)
        return tn_dim_of(tn_ceil_div(a.size, b.size));
    return tn_dim_floor_div(tn_dim_add(a, tn_dim_sub(b, tn_dim_of(1))), b);
}

static tn_dim extreme(tn_dim a, tn_dim b, bool larger) {
    if (!a.formula && !b.formula)
        return (a.size > b.size) == larger ? a : b;
    tn_dim gap = tn_dim_sub(a, b);
    if (!gap.formula)
        return (gap.size > 0) == larger ? a : b;
    return operation(larger ? "max" : "min", a, b);
}

tn_dim tn_dim_min(tn_dim a, tn_dim b) {
    return extreme(a, b, false);
}

tn_dim tn_dim_max(tn_dim a, tn_dim b) {
    return extreme(a, b, true);
}

bool tn_dim_equal(tn_dim a, tn_dim b) {
    return a.formula == b.formula && (a.formula ? a.formula != &unknown : a.size == b.size);
}

bool tn_dim_differs(tn_dim a, tn_dim b) {
    return !a.formula && !b.formula && a.size != b.size;
}

// ---- Types

tn_type tn_type_of(const tenon_tensor *tensor) {
    tn_type type = {.dtype = tensor->dtype, .rank = tensor->shape.rank};
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = tn_dim_of(tensor->shape.dims[axis]);
    return type;
}

bool tn_type_shape(const tn_type *type, tn_shape *shape) {
    shape->rank = type->rank;
    for (int axis = 0; axis < type->rank; axis++) {
        if (type->dims[axis].formula)
            return false;
        shape->dims[axis] = type->dims[axis].size;
    }
    return type->rank != TN_UNKNOWN_RANK;
}

tn_phrase tn_type_shape_text(const tn_type *type) {
    tn_phrase phrase = {"["};
    for (int axis = 0; axis < type->rank; axis++) {
        tn_phrase_append(&phrase, "%s", axis ? "," : "");
        append_dim(&phrase, type->dims[axis], false);
    }
    tn_phrase_append(&phrase, "%s]", type->rank == TN_UNKNOWN_RANK ? "..." : "");
    return phrase;
}

bool tn_type_allows(const tn_type *type, const tn_shape *shape) {
    bool suits = type->rank == TN_UNKNOWN_RANK || type->rank == shape->rank;
    for (int axis = 0; suits && axis < type->rank; axis++)
        suits = !tn_dim_differs(type->dims[axis], tn_dim_of(shape->dims[axis]));
    return suits;
}
