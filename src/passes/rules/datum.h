// Reading and comparing what terms stand for, and the functions that rules may call.
#ifndef TN_PASSES_RULES_DATUM_H
#define TN_PASSES_RULES_DATUM_H

#include "passes/rules/syntax.h"

// A value, which may be NULL, with its contents if it is an initializer or a Constant node's.
tn_datum tn_datum_of_value(tenon_value *value);
tn_datum tn_datum_of_attribute(const tn_attribute *attribute);

// What an attribute is when it is not given. Accepts NULL.
tn_datum tn_datum_of_default(const tn_parameter *parameter);

static inline bool tn_datum_is_absent(const tn_datum *datum) {
    return !datum->value && !datum->tensor && !datum->dtype && !datum->text && !datum->attribute;
}

// Whether it holds numbers, in which case `header` describes them.
bool tn_datum_numbers(const tn_datum *datum, tenon_tensor *header);

// Real numbers are the same within the rounding of float32, or of a narrower type that one has.
// Only single numbers are ordered.
tn_relation tn_datum_compare(const tn_datum *a, const tn_datum *b);

// "0.5", "[1, 2]", "'x' (from Relu)", for messages.
tn_phrase tn_datum_text(const tn_datum *datum);

// What a function gives may point into one of these.
typedef struct tn_function_result {
    int64_t numbers[TN_MAX_RANK];
} tn_function_result;

enum { TN_FUNCTION_ARGUMENTS = 3 };

typedef struct tn_rule_function {
    const char *name;
    size_t least, most; // Arguments.
    // Those that are not given are absent. So is the result, if it is not known.
    tn_datum (*call)(const tn_datum *arguments, tn_function_result *room);
} tn_rule_function;

// Ends with an empty row.
extern const tn_rule_function tn_rule_functions[];

#endif
