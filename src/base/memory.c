#include "base/memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { ALIGNMENT = 64, LARGE = 128 << 10, HUGE_PAGE = 2 << 20 };

// Sits just before the memory that is handed out.
typedef struct header {
    void *block;
    size_t size;
} header;

static atomic_size_t bytes_in_use, allocation_count;
static atomic_size_t doomed_allocation = SIZE_MAX;

// Large blocks are weights and activations, which are streamed: small pages would cost them a TLB
// miss, and a stop of the prefetcher, every 4 KB.
static void ask_for_huge_pages(char *memory, size_t size) {
    size_t skipped = -(uintptr_t)memory % HUGE_PAGE;
    if (size >= skipped + HUGE_PAGE)
        madvise(memory + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

// With room for the header before an aligned address.
static void *allocate_block(size_t size) {
    // glibc never reuses a large aligned block: it would map and clear new pages for every frame.
    if (size >= LARGE)
        return malloc(size + 2 * (size_t)ALIGNMENT);
    // This one ends where the memory does, so that sanitizers see an overrun of one byte.
    void *block;
    return posix_memalign(&block, ALIGNMENT, size + ALIGNMENT) == 0 ? block : NULL;
}

static size_t size_of(const void *memory) {
    return ((const header *)memory)[-1].size;
}

static void release(void *memory) {
    atomic_fetch_sub_explicit(&bytes_in_use, size_of(memory), memory_order_relaxed);
    free(((header *)memory)[-1].block);
}

// ---- Spares

enum { MOST_SPARE_BYTES = 32 << 20 };

static _Thread_local tn_spares *own_spares;

tn_spares *tn_use_spares(tn_spares *spares) {
    tn_spares *before = own_spares;
#ifndef __SANITIZE_ADDRESS__ // They would hide a use after free.
    own_spares = spares;
#endif
    (void)spares;
    return before;
}

static void *remove_spare(tn_spares *spares, int index) {
    void *memory = spares->blocks[index];
    memmove(spares->blocks + index, spares->blocks + index + 1,
            (--spares->count - index) * sizeof(void *));
    spares->stale -= index < spares->stale;
    spares->bytes -= size_of(memory);
    return memory;
}

static void *take_spare(tn_spares *spares, size_t size) {
    for (int i = spares->count - 1; i >= 0; i--)
        if (size_of(spares->blocks[i]) == size)
            return remove_spare(spares, i);
    return NULL;
}

static void keep_spare(tn_spares *spares, void *memory) {
    while (spares->count == TN_MOST_SPARES || spares->bytes + size_of(memory) > MOST_SPARE_BYTES)
        release(remove_spare(spares, 0));
    spares->blocks[spares->count++] = memory;
    spares->bytes += size_of(memory);
}

void tn_trim_spares(tn_spares *spares) {
    while (spares->stale)
        release(remove_spare(spares, 0));
    spares->stale = spares->count;
}

// ---- The allocator

void *tenon_memory_allocate(size_t size) {
    void *spare = own_spares ? take_spare(own_spares, size) : NULL;
    if (spare)
        return spare;
    size_t serial = atomic_fetch_add_explicit(&allocation_count, 1, memory_order_relaxed);
    bool doomed = serial == atomic_load_explicit(&doomed_allocation, memory_order_relaxed);
    void *block = doomed || size > PTRDIFF_MAX / 2 ? NULL : allocate_block(size);
    if (!block) {
        tenon_error_set("out of memory: could not allocate %zu bytes", size);
        return NULL;
    }
    char *memory = (char *)block + ALIGNMENT + -(uintptr_t)block % ALIGNMENT;
    ((header *)memory)[-1] = (header){block, size};
    atomic_fetch_add_explicit(&bytes_in_use, size, memory_order_relaxed);
    ask_for_huge_pages(memory, size);
    return memory;
}

void tenon_memory_free(void *memory) {
    if (memory && own_spares && size_of(memory) <= MOST_SPARE_BYTES)
        keep_spare(own_spares, memory);
    else if (memory)
        release(memory);
}

size_t tenon_memory_in_use(void) {
    return bytes_in_use;
}

size_t tenon_memory_allocation_count(void) {
    return allocation_count;
}

void tenon_memory_fail_after(size_t count) {
    doomed_allocation = tn_size_add(allocation_count, count);
}
