// Finding a rule's pattern at a node, and putting its replacement there.
#ifndef TN_PASSES_RULES_MATCH_H
#define TN_PASSES_RULES_MATCH_H

#include "passes/rules/datum.h"

// The failed attempt that got furthest.
typedef struct tn_miss {
    int progress;
    char text[1024];
} tn_miss;

typedef struct tn_binding {
    tn_datum datum;
    // For the name after "...": the node, and the term that names some of its attributes.
    const tenon_node *node;
    const tn_term *term;
} tn_binding;

struct tenon_match {
    const tn_rewrite_rule *rule;
    tenon_node *root;
    tn_miss *miss; // NULL once it is of no interest.
    uint64_t bound;
    tn_binding bindings[TN_RULE_NAMES];
    const tenon_node *nodes[TN_RULE_TERMS]; // Those matched, the root first.
    int node_count, progress, steps;
    tn_function_result results[TN_RULE_TERMS];
    int result_count;
    size_t first_new_id; // Of the nodes that the replacement adds.
};

// Sets `found`. The caller has set `rule`, `root` and `miss`.
tenon_status tn_match_find(tenon_match *match, bool *found);

// What a literal, a name or a function stands for in a match. Absent if that is not known.
tn_datum tn_match_evaluate(tenon_match *match, const tn_term *term);

// Whether an operator's term has an argument with this keyword.
bool tn_term_names(const tn_term *term, const char *keyword);

// Adds a node before the root, with the match's origin.
tenon_status tn_match_new_node(tenon_match *match, const char *domain, const char *op,
                               size_t output_count, tenon_node **node);

// Adds a constant, with the numbers converted to `dtype`.
tenon_status tn_match_new_constant(tenon_match *match, const tenon_tensor *numbers,
                                   tenon_dtype dtype, tenon_value **value);

// Checks a new node that has all its inputs and attributes, and infers its outputs' types.
tenon_status tn_match_finish_node(tenon_node *node);

// Builds the rule's `replace`.
tenon_status tn_match_build(tenon_match *match, tenon_value **result);

// Replaces the root, unless the callback declines or nothing would change.
tenon_status tn_match_replace(tenon_match *match, bool *replaced);

#endif
