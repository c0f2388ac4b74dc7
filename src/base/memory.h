// Typed wrappers over the counted allocator. Each gives NULL, with the message set, on failure.
#ifndef TN_BASE_MEMORY_H
#define TN_BASE_MEMORY_H

#include <string.h>
#include <tenon/memory.h>

#include "base/error.h"
#include "base/size.h"

#define tn_free tenon_memory_free

static inline void *tn_allocate_zeroed(size_t size) {
    void *memory = tenon_memory_allocate(size);
    return memory ? memset(memory, 0, size) : NULL;
}

// `count` zeroed objects.
#define tn_new(type, count) ((type *)tn_allocate_zeroed(tn_size_mul(sizeof(type), count)))

// `count` uninitialised objects.
#define tn_new_raw(type, count) ((type *)tenon_memory_allocate(tn_size_mul(sizeof(type), count)))

// memcpy, where an empty range may be NULL.
static inline void tn_copy(void *to, const void *from, size_t size) {
    if (size)
        memcpy(to, from, size);
}

// Freed blocks that are kept for the next time that a repeated job asks for the same sizes.
enum { TN_MOST_SPARES = 128 };

typedef struct tn_spares {
    int count, stale; // The oldest come first, and the first `stale` are from the round before.
    size_t bytes;
    void *blocks[TN_MOST_SPARES];
} tn_spares;

// Has the calling thread allocate from `spares`, and free into them; NULL ends that. Returns those
// that it used before.
tn_spares *tn_use_spares(tn_spares *spares);

// Ends a round of the job: frees the blocks that it did not use. Twice in a row frees them all.
void tn_trim_spares(tn_spares *spares);

// The memory that a session or a run has allocated and not yet freed. Start it zeroed, but for
// `session`. Its blocks may outlive it.
typedef struct tn_budget {
    // NULL in a session's budget, which TENON_LIMIT_SESSION_BYTES bounds. A run's is part of
    // its session's.
    struct tn_budget *session;
    _Atomic size_t id, bytes;
} tn_budget;

// Charges what the calling thread allocates to `budget`; NULL ends that. Returns the one that it
// used before. A block is refunded if it is freed while its budget, or a part of that, is in use.
tn_budget *tn_use_budget(tn_budget *budget);

// Refunds a block that is handed over. Accepts NULL, and blocks that were not charged to `budget`.
void tn_budget_refund(tn_budget *budget, void *memory);

// Refunds all that is charged to a run's budget, which is not used again.
void tn_budget_close(tn_budget *budget);

// The status of work under a budget: TENON_ERROR_LIMIT if that is why an allocation failed.
tenon_status tn_budget_status(tenon_status status);

// Declares a pointer that is freed when it goes out of scope, so that TN_TRY can return past it.
#define TN_SCOPED __attribute__((cleanup(tn_free_scoped)))

static inline void tn_free_scoped(void *variable) {
    void *memory;
    memcpy(&memory, variable, sizeof memory);
    tn_free(memory);
}

#endif
