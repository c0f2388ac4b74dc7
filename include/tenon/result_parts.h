// Making a result again from what its getters gave, as after it has been stored or sent.
#ifndef TENON_RESULT_PARTS_H
#define TENON_RESULT_PARTS_H

#include <tenon/pipeline.h>

TENON_BEGIN_DECLS

// How many classes tenon_result_label may have a name for.
TENON_API size_t tenon_result_label_count(const tenon_result *result);

typedef struct tenon_result_parts {
    size_t size;
    tenon_task task;
    const tenon_instances *instances; // With the fields that the task gives, and any others.
    const tenon_tensor *map;          // The task's matte, label map or point labels; else NULL.
    const char *labels;               // The text of a label file, or NULL.
    int64_t point_count, dropped_pillars;
    const char *warning; // May be NULL.
} tenon_result_parts;

TENON_API void tenon_result_parts_init(tenon_result_parts *parts, size_t size);

// The result keeps what it needs. Parts that do not suit the task are TENON_ERROR_ARGUMENT.
TENON_API tenon_status tenon_result_from_parts(const tenon_result_parts *parts,
                                               tenon_result **result);

TENON_END_DECLS
#endif
