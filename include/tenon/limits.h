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
    TENON_LIMIT_FILE_BYTES = 0,   // One file, or a model with its external data. 64 GiB.
    TENON_LIMIT_NODES = 1,        // Nodes in a model, with functions inlined. 5,000,000.
    TENON_LIMIT_NESTING = 2,      // Graphs within graphs, or functions within functions. 64.
    TENON_LIMIT_TENSOR_BYTES = 3, // One tensor. 16 GiB.
    TENON_LIMIT_PLAN_BYTES = 4,   // The planned working memory of one run on cpu. 32 GiB.
    TENON_LIMIT_LOOP_TRIPS = 5,   // Iterations of one Loop. 10,000,000.
    TENON_LIMIT_IMAGE_PIXELS = 6, // One image or frame. 268,435,456.
    TENON_LIMIT_POINTS = 7,       // One point cloud. 268,435,456.
    TENON_LIMIT_RANK = 8,         // The axes of one tensor. TENON_MAX_RANK.
    // All that a session on cpu or reference holds: prepared weights, plans and runs. 128 GiB.
    TENON_LIMIT_SESSION_BYTES = 9,
} tenon_limit;

// The constant's last words in lower case, such as "loop_trips"; NULL after the last limit.
TENON_API const char *tenon_limit_name(tenon_limit limit);

// The current bound, or 0 for a limit that this version does not know.
TENON_API uint64_t tenon_limit_get(tenon_limit limit);

// Changes a bound, for work that starts afterwards. Thread-safe. A bound that is higher than the
// limit can go is taken as the highest: 256 for nesting, TENON_MAX_RANK for rank, else 2^62 - 1.
TENON_API tenon_status tenon_limit_set(tenon_limit limit, uint64_t bound);

// The same from text that a person typed, where a bound that is too high is an error. `name` may
// have dashes for underscores. `bound` is a whole number, which K, M, G or T (or KiB and so on)
// multiplies by a power of 1,024.
TENON_API tenon_status tenon_limit_set_text(const char *name, const char *bound);

TENON_END_DECLS
#endif
