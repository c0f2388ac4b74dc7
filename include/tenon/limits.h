// Bounds on what input may ask for. They hold for the whole process. Passing one is
// TENON_ERROR_LIMIT, reported before the memory or the time is spent.
#ifndef TENON_LIMITS_H
#define TENON_LIMITS_H

#include <stdint.h>
#include <tenon/status.h>

TENON_BEGIN_DECLS

// The most axes that a tensor can have.
#define TENON_MAX_RANK 12

typedef enum tenon_limit {
    TENON_LIMIT_FILE_BYTES = 0,   // One file that is read. 64 GiB.
    TENON_LIMIT_NODES = 1,        // Nodes in a model, with functions inlined. 5,000,000.
    TENON_LIMIT_NESTING = 2,      // Graphs within graphs, or functions within functions. 64.
    TENON_LIMIT_TENSOR_BYTES = 3, // One tensor. 16 GiB.
    TENON_LIMIT_PLAN_BYTES = 4,   // The working memory of one run on the CPU engine. 32 GiB.
    TENON_LIMIT_LOOP_TRIPS = 5,   // Iterations of one Loop. 10,000,000.
    TENON_LIMIT_IMAGE_PIXELS = 6, // One image. 268,435,456.
    TENON_LIMIT_POINTS = 7,       // One point cloud. 268,435,456.
} tenon_limit;

// The current bound, or 0 for a limit that this version does not know.
TENON_API uint64_t tenon_limit_get(tenon_limit limit);

// Changes a bound, for work that starts afterwards. Thread-safe.
TENON_API tenon_status tenon_limit_set(tenon_limit limit, uint64_t bound);

TENON_END_DECLS
#endif
