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

// Declares a pointer that is freed when it goes out of scope, so that TN_TRY can return past it.
#define TN_SCOPED __attribute__((cleanup(tn_free_scoped)))

static inline void tn_free_scoped(void *variable) {
    void *memory;
    memcpy(&memory, variable, sizeof memory);
    tn_free(memory);
}

#endif
