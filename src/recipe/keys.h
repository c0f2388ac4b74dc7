// The keys of a recipe, and how the value of each is read.
#ifndef TN_RECIPE_KEYS_H
#define TN_RECIPE_KEYS_H

#include "recipe/settings.h"

#define TN_FOR(task) (1U << TENON_TASK_##task)
#define TN_FOR_ALL (~0U)

typedef struct tn_key tn_key;

// Reads `text` into the key's field of a tn_settings.
typedef tenon_status tn_value_parser(const tn_key *key, const char *text, void *field);

struct tn_key {
    const char *name;
    const char *form; // For a choice, its names in the order of its enum, between bars.
    const char *help;
    tn_value_parser *parse;
    size_t offset;
    const char *fallback; // May be NULL.
    unsigned tasks;       // Those that it applies to, as TN_FOR bits; or 0 for feeding images.
    double low, high;     // The range of its numbers.
};

extern const tn_key tn_keys[];

tenon_status tn_key_parse(const tn_key *key, const char *text, tn_settings *settings);

tn_value_parser tn_parse_choice;    // An enum.
tn_value_parser tn_parse_switch;    // A bool.
tn_value_parser tn_parse_number;    // A double.
tn_value_parser tn_parse_integer;   // An int.
tn_value_parser tn_parse_triple;    // Three doubles, from one number or three.
tn_value_parser tn_parse_size;      // A tn_extent.
tn_value_parser tn_parse_columns;   // A tn_columns.
tn_value_parser tn_parse_anchors;   // A tn_anchors.
tn_value_parser tn_parse_keypoints; // A tn_keypoint_shape.
tn_value_parser tn_parse_numbers;   // A tn_number_list, from a list with commas between.
tn_value_parser tn_parse_integers;  // The same, of whole numbers.
tn_value_parser tn_parse_names;     // A tn_name_list, from a list with commas between.

#endif
