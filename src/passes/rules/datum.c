#include "passes/rules/datum.h"

#include <float.h>
#include <math.h>

#include "base/half.h"
#include "ops/rule.h"

// ---- Making

tn_datum tn_datum_of_attribute(const tn_attribute *attribute) {
    tn_datum datum = {.attribute = attribute};
    tn_attribute_kind kind = attribute->kind;
    if (attribute->reference)
        return datum;
    if (kind == TN_STRING && attribute->count)
        datum.text = attribute->strings[0].data;
    if (kind == TN_TENSOR && attribute->count)
        datum.tensor = attribute->tensors[0].tensor;
    datum.dtype = kind == TN_INT || kind == TN_INTS       ? TENON_INT64
                  : kind == TN_FLOAT || kind == TN_FLOATS ? TENON_FLOAT32
                                                          : TENON_DTYPE_UNKNOWN;
    datum.is_list = kind == TN_INTS || kind == TN_FLOATS;
    datum.count = (int64_t)attribute->count;
    datum.items = attribute->items;
    return datum;
}

tn_datum tn_datum_of_value(tenon_value *value) {
    // TorchScript's exporter shares equal weights through an Identity.
    const tenon_value *source =
        value && tn_node_is(value->producer, "Identity") ? tn_input(value->producer, 0) : value;
    tn_datum datum = {.tensor = source ? source->constant : NULL};
    if (source && tn_node_is(source->producer, "Constant") && source->producer->attributes.count)
        datum = tn_datum_of_attribute(&source->producer->attributes.items[0]);
    datum.attribute = NULL;
    datum.value = value;
    return datum;
}

tn_datum tn_datum_of_default(const tn_parameter *parameter) {
    if (parameter && parameter->has_number)
        return (tn_datum){.dtype = TENON_FLOAT64, .count = 1, .items = &parameter->number};
    return (tn_datum){.text = parameter ? parameter->text : NULL};
}

bool tn_datum_numbers(const tn_datum *datum, tenon_tensor *header) {
    const tenon_tensor *tensor = datum->tensor;
    *header = (tenon_tensor){
        .dtype = tensor ? tensor->dtype : datum->dtype,
        .shape = tensor ? tensor->shape : (tn_shape){datum->is_list, {datum->count}},
        .count = tensor ? tensor->count : datum->count,
        .data = tensor ? tensor->data : (void *)datum->items,
    };
    header->bytes = (size_t)header->count * tenon_dtype_size(header->dtype);
    return tenon_dtype_size(header->dtype) != 0;
}

// ---- Comparing

static double rounded(double number, tenon_dtype dtype) {
    if (dtype == TENON_FLOAT16)
        return tn_half_to_float(tn_half_from_float((float)number));
    return dtype == TENON_BFLOAT16 ? tn_bfloat_to_float(tn_bfloat_from_float((float)number))
                                   : number;
}

static tn_relation compare_at(const tenon_tensor *a, const tenon_tensor *b, int64_t index) {
    if (!tn_dtype_is_float(a->dtype) && !tn_dtype_is_float(b->dtype)) {
        int64_t x = tn_tensor_int(a, index), y = tn_tensor_int(b, index);
        return x == y ? TN_SAME : x < y ? TN_LESS : TN_GREATER;
    }
    double x = rounded(tn_tensor_real(a, index), b->dtype);
    double y = rounded(tn_tensor_real(b, index), a->dtype);
    if (x == y || fabs(x - y) <= FLT_EPSILON * fmin(fabs(x), fabs(y)))
        return TN_SAME;
    return x < y ? TN_LESS : x > y ? TN_GREATER : TN_UNORDERED;
}

tn_relation tn_datum_compare(const tn_datum *a, const tn_datum *b) {
    if (a->value && a->value == b->value)
        return TN_SAME;
    if (a->text && b->text)
        return tn_equal(a->text, b->text) ? TN_SAME : TN_UNORDERED;
    tenon_tensor x, y;
    if (!tn_datum_numbers(a, &x) || !tn_datum_numbers(b, &y) || x.count != y.count)
        return TN_UNORDERED;
    if (x.count == 1)
        return compare_at(&x, &y, 0);
    bool same = tn_shape_equal(&x.shape, &y.shape);
    for (int64_t i = 0; same && i < x.count; i++)
        same = compare_at(&x, &y, i) == TN_SAME;
    return same ? TN_SAME : TN_UNORDERED;
}

enum { MOST_SHOWN = 8 };

tn_phrase tn_datum_text(const tn_datum *datum) {
    tn_phrase phrase = {""};
    tenon_tensor numbers;
    if (datum->text) {
        tn_phrase_append(&phrase, "\"%.80s\"", datum->text);
    } else if (tn_datum_numbers(datum, &numbers) && numbers.count <= MOST_SHOWN) {
        tn_phrase_append(&phrase, "%.*s", numbers.shape.rank, "[[[[[[[[");
        for (int64_t i = 0; i < numbers.count; i++)
            tn_phrase_append(&phrase, "%s%.8g", i ? ", " : "", tn_tensor_real(&numbers, i));
        tn_phrase_append(&phrase, "%.*s", numbers.shape.rank, "]]]]]]]]");
    } else if (datum->value) {
        const tenon_node *node = datum->value->producer;
        const char *other = datum->value->constant ? "a constant" : "an input";
        tn_phrase_append(&phrase, "'%.120s' (%s%s)", datum->value->name, node ? "from " : "",
                         node ? node->op : other);
    } else {
        tn_phrase_append(&phrase, "%s", tn_datum_is_absent(datum) ? "nothing" : "something else");
    }
    return phrase;
}

// ---- Functions

static tn_datum list_in(const tn_function_result *room, int64_t count) {
    return (tn_datum){
        .dtype = TENON_INT64, .is_list = true, .count = count, .items = room->numbers};
}

// A negative number is one that is not known.
static tn_datum number_in(tn_function_result *room, int64_t number) {
    room->numbers[0] = number;
    return number < 0 ? (tn_datum){0}
                      : (tn_datum){.dtype = TENON_INT64, .count = 1, .items = room->numbers};
}

static tn_type type_of(const tn_datum *datum) {
    tenon_tensor numbers;
    if (tn_datum_numbers(datum, &numbers))
        return tn_type_of(&numbers);
    return datum->value ? datum->value->type : tn_type_unknown();
}

// Reads an axis, and counts it from the first if the rank is known.
static bool read_axis(const tn_datum *datum, int rank, int64_t *axis) {
    tenon_tensor numbers;
    if (!tn_datum_numbers(datum, &numbers) || numbers.count != 1)
        return false;
    *axis = tn_tensor_int(&numbers, 0);
    *axis += *axis < 0 && rank >= 0 ? rank : 0;
    return rank < 0 ? *axis < 0 && *axis >= -TN_MAX_RANK : *axis >= 0 && *axis <= rank;
}

static tn_datum call_constant(const tn_datum *arguments, tn_function_result *room) {
    return number_in(room, arguments->tensor || arguments->dtype);
}

static tn_datum call_rank(const tn_datum *arguments, tn_function_result *room) {
    return number_in(room, type_of(arguments).rank);
}

static tn_datum call_size(const tn_datum *arguments, tn_function_result *room) {
    tn_type type = type_of(arguments);
    tn_dim size = tn_type_product(&type, 0, type.rank);
    return number_in(room, tn_dim_is_number(size) ? size.size : -1);
}

static tn_datum call_dtype(const tn_datum *arguments, tn_function_result *room) {
    tenon_dtype dtype = type_of(arguments).dtype;
    if (!tenon_dtype_size(dtype))
        return (tn_datum){0};
    tn_datum datum = number_in(room, dtype);
    datum.text = tenon_dtype_name(dtype);
    return datum;
}

static tn_datum call_dim(const tn_datum *arguments, tn_function_result *room) {
    tn_type type = type_of(arguments);
    int64_t axis;
    bool known = type.rank > 0 && read_axis(&arguments[1], type.rank, &axis) && axis < type.rank &&
                 tn_dim_is_number(type.dims[axis]);
    return number_in(room, known ? type.dims[axis].size : -1);
}

static tn_datum call_axes(const tn_datum *arguments, tn_function_result *room) {
    int rank = type_of(arguments).rank;
    int64_t first, end = tn_max(rank, 0), count = 0;
    if (!read_axis(&arguments[1], rank, &first) ||
        (!tn_datum_is_absent(&arguments[2]) && !read_axis(&arguments[2], rank, &end)))
        return (tn_datum){0};
    while (first < end)
        room->numbers[count++] = first++;
    return list_in(room, count);
}

const tn_rule_function tn_rule_functions[] = {
    {"axes", 2, 3, call_axes},
    {"constant", 1, 1, call_constant},
    {"dim", 2, 2, call_dim},
    {"dtype", 1, 1, call_dtype},
    {"rank", 1, 1, call_rank},
    {"size", 1, 1, call_size},
    {0},
};
