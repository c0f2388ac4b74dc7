#include "base/memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { ALIGNMENT = 64, LARGE = 128 << 10, HUGE_PAGE = 2 << 20 };

// Sits just before the memory that is handed out.
typedef struct header {
    void *block;
    size_t size;
    size_t budget; // The id of the one that it is charged to, or 0.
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

// One variable, since a shared library pays a call for each.
static _Thread_local struct {
    tn_spares *spares;
    tn_budget *budget;
    size_t credit; // Freed, and still charged to the budget: reusing it takes no atomic operation.
    bool refused;  // The last allocation that failed was over a budget.
} own;

// ---- Budgets

// A session's other runs cannot use a thread's credit, so it is kept small.
enum { MOST_CREDIT = 1 << 20 };

static void subtract(tn_budget *budget, size_t size) {
    for (; budget; budget = budget->session)
        atomic_fetch_sub_explicit(&budget->bytes, size, memory_order_relaxed);
}

tn_budget *tn_use_budget(tn_budget *budget) {
    static atomic_size_t last_id;
    if (budget && !budget->id) // Threads may meet a session's budget at once.
        atomic_compare_exchange_strong(&budget->id, &(size_t){0}, ++last_id);
    tn_budget *before = own.budget;
    if (own.credit)
        subtract(before, own.credit);
    own.credit = 0;
    own.budget = budget;
    return before;
}

static bool charge(tn_budget *budget, size_t size) {
    tn_budget *session = budget->session ? budget->session : budget;
    size_t held = atomic_load_explicit(&session->bytes, memory_order_relaxed);
    do {
        size_t sum = tn_size_add(held, size);
        if (tn_check_limit(TENON_LIMIT_SESSION_BYTES, sum, "bytes in one session"))
            return false;
    } while (!atomic_compare_exchange_weak(&session->bytes, &held, held + size));
    if (budget != session)
        atomic_fetch_add_explicit(&budget->bytes, size, memory_order_relaxed);
    return true;
}

void tn_budget_refund(tn_budget *budget, void *memory) {
    header *h = memory ? (header *)memory - 1 : NULL;
    for (; h && h->budget && budget; budget = budget->session) {
        if (h->budget == budget->id) {
            subtract(budget, h->size);
            h->budget = 0;
        }
    }
}

void tn_budget_close(tn_budget *budget) {
    subtract(budget, budget->bytes);
}

tenon_status tn_budget_status(tenon_status status) {
    if (status != TENON_ERROR_MEMORY || !own.refused)
        return status;
    own.refused = false;
    return TENON_ERROR_LIMIT;
}

// ---- Spares

enum { MOST_SPARE_BYTES = 32 << 20 };

tn_spares *tn_use_spares(tn_spares *spares) {
    tn_spares *before = own.spares;
#ifndef __SANITIZE_ADDRESS__ // They would hide a use after free.
    own.spares = spares;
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

static void *allocate_new(size_t size) {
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

void *tenon_memory_allocate(size_t size) {
    tn_budget *budget = own.budget;
    size_t credit = own.credit;
    if (budget && size > credit && !charge(budget, size - credit)) {
        own.refused = true;
        return NULL;
    }
    own.credit = size < credit ? credit - size : 0;
    void *memory = own.spares ? take_spare(own.spares, size) : NULL;
    if (!memory && !(memory = allocate_new(size))) {
        own.refused = false;
        subtract(budget, size);
        return NULL;
    }
    ((header *)memory)[-1].budget = budget ? budget->id : 0;
    return memory;
}

void tenon_memory_free(void *memory) {
    if (!memory)
        return;
    const header *h = (header *)memory - 1;
    if (own.budget && h->budget == own.budget->id && own.credit + h->size <= MOST_CREDIT)
        own.credit += h->size;
    else
        tn_budget_refund(own.budget, memory);
    if (own.spares && h->size <= MOST_SPARE_BYTES)
        keep_spare(own.spares, memory);
    else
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
