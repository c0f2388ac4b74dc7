// Rewriting a model by rules: patterns of operators, and what to put in their place.
//
// docs/surgery/rules.md describes the language. A set of rules is a value: nothing is registered
// anywhere, and any number of threads may rewrite with one set at once.
#ifndef TENON_RULES_H
#define TENON_RULES_H

#include <tenon/edit.h>
#include <tenon/graph.h>

TENON_BEGIN_DECLS

// ---- Sets of rules. A call that fails adds nothing.

typedef struct tenon_rules tenon_rules;

TENON_API tenon_status tenon_rules_create(tenon_rules **rules);
TENON_API void tenon_rules_free(tenon_rules *rules);

// A mistake in the text is TENON_ERROR_FORMAT, with its line and column.
TENON_API tenon_status tenon_rules_add_text(tenon_rules *rules, const char *text);
TENON_API tenon_status tenon_rules_add_file(tenon_rules *rules, const char *path);

// Adds the built-in rule of this name, or else the file. A word without '.' or '/' that names
// neither is TENON_ERROR_ARGUMENT.
TENON_API tenon_status tenon_rules_add_named(tenon_rules *rules, const char *name);

// Adds a copy of another set.
TENON_API tenon_status tenon_rules_add_rules(tenon_rules *rules, const tenon_rules *other);

// The names of the built-in rules in turn; NULL after the last.
TENON_API const char *tenon_rules_builtin_name(size_t index);

// ---- Callbacks

// A place where a pattern matched. It is valid until the callback returns.
typedef struct tenon_match tenon_match;

// Sets `*replacement` to the value that takes the place of the matched one, or leaves it NULL to
// decline. It changes the graph only through `match`, and connects only to values that are there
// before the matched node runs. To fail, it calls tenon_error_set and returns
// a status. It may be called again for the same place when a mismatch is being traced.
typedef tenon_status tenon_rule_callback(void *context, tenon_match *match,
                                         tenon_value **replacement);

// Adds the rules in `text`, where `callback` stands in for each one's `replace`.
TENON_API tenon_status tenon_rules_add_callback(tenon_rules *rules, const char *text,
                                                tenon_rule_callback *callback, void *context);

// The node that gives the matched value: the outermost of the pattern.
TENON_API const tenon_node *tenon_match_node(const tenon_match *match);

// The value that a name in the pattern stands for. NULL if it stands for an attribute or nothing.
TENON_API tenon_value *tenon_match_value(const tenon_match *match, const char *name);

// A copy, for the caller to free, of the numbers that a name stands for: an initializer's, a
// Constant node's or an attribute's. NULL if it stands for none.
TENON_API tenon_status tenon_match_copy_constant(const tenon_match *match, const char *name,
                                                 tenon_tensor **tensor);

// As tenon_graph_add_node, but the node takes the match's place in the graph and its origin, and a
// domain that the model lacks is imported at version 1. Give it attributes with tenon_node_set_*.
TENON_API tenon_status tenon_match_add_node(tenon_match *match, const char *op,
                                            tenon_value *const *inputs, size_t input_count,
                                            size_t output_count, tenon_node **node);

// Adds a copy of `tensor` as a constant.
TENON_API tenon_status tenon_match_add_constant(tenon_match *match, const tenon_tensor *tensor,
                                                tenon_value **value);

// ---- Rewriting

// Applies the rules until none matches. `target` is the backend that rules may be limited to, or
// NULL. The report has a note with each rule's count. It is an error if a rule that is not optional
// matches nothing, if the model's opset lacks a replacement, or if the rules never come to an end.
TENON_API tenon_status tenon_model_rewrite(const tenon_model *model, const tenon_rules *rules,
                                           const char *target, const tenon_edit_options *options,
                                           tenon_model **edited, tenon_edit_report **report);

TENON_END_DECLS
#endif
