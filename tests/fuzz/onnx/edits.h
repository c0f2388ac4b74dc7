// Changes to one field of a model that leave it well formed, and have a fair chance to be valid.
#ifndef TESTS_FUZZ_ONNX_EDITS_H
#define TESTS_FUZZ_ONNX_EDITS_H

#include "onnx/schema.h"
#include "onnx/writer.h"

// A field, at any depth.
typedef struct site {
    tn_field field;
    tn_part owner; // The message that it is in.
} site;

typedef struct sites {
    site items[4096];
    size_t count;
} sites;

typedef struct editor {
    tn_writer writer;
    uint64_t seed;
    const sites *model; // Where names come from.
} editor;

// A random number below `bound`.
uint32_t editor_below(editor *e, size_t bound);

// A random site that `suits`, or NULL. `like` is passed on.
const site *editor_pick(editor *e, const sites *among, bool (*suits)(const site *, const site *),
                        const site *like);

// Writes what takes the place of a field.
void editor_change(editor *e, const site *at);

#endif
