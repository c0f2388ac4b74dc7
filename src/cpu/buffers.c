// Laying out working memory. Buffers are placed as the steps first use them, each in the smallest
// gap that holds it, so that a step tends to write where an earlier one has warmed the cache.
// Where they are too large for any cache, placing the largest first often needs less.
#include <stdlib.h>

#include "cpu/plan.h"

enum { ALIGNMENT = 64, CACHED_BYTES = 16 << 20 };
enum { MOST_COMPARED = 1024 }; // Placing compares each buffer with each of the others.

static size_t aligned_end(const tn_buffer *buffer) {
    return (buffer->offset + buffer->bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static int by_first_step(const void *a, const void *b) {
    const tn_buffer *x = *(tn_buffer *const *)a, *y = *(tn_buffer *const *)b;
    if (x->first_step != y->first_step)
        return x->first_step < y->first_step ? -1 : 1;
    return x < y ? -1 : x > y;
}

// The buffers that a new one must avoid.
typedef struct live_set {
    tn_buffer **items; // By offset.
    size_t count;
    size_t floor, floor_last_step; // All below `floor` counts as taken, up to that step.
} live_set;

// Keeps the set small, so that a very wide graph is laid out in linear time.
static void raise_floor(live_set *live) {
    size_t half = live->count / 2;
    for (size_t i = 0; i < half; i++)
        if (live->items[i]->last_step > live->floor_last_step)
            live->floor_last_step = live->items[i]->last_step;
    live->floor = aligned_end(live->items[half - 1]);
    live->count -= half;
    memmove(live->items, live->items + half, live->count * sizeof(tn_buffer *));
}

// Drops what has died, and adds `buffer`.
static void place(tn_buffer *buffer, live_set *live) {
    if (live->count > MOST_COMPARED)
        raise_floor(live);
    if (live->floor_last_step < buffer->first_step)
        live->floor = 0;
    tn_buffer **items = live->items;
    size_t kept = 0, end = live->floor, best_gap = SIZE_MAX, best_index = SIZE_MAX;
    for (size_t i = 0; i < live->count; i++) {
        if (items[i]->last_step < buffer->first_step)
            continue;
        size_t gap = items[i]->offset - end;
        if (gap >= buffer->bytes && gap < best_gap) {
            best_gap = gap;
            best_index = kept;
            buffer->offset = end;
        }
        end = aligned_end(items[i]);
        items[kept++] = items[i];
    }
    if (best_index == SIZE_MAX) {
        best_index = kept;
        buffer->offset = end;
    }
    for (size_t i = kept; i > best_index; i--)
        items[i] = items[i - 1];
    items[best_index] = buffer;
    live->count = kept + 1;
}

static int by_falling_size(const void *a, const void *b) {
    const tn_buffer *x = *(tn_buffer *const *)a, *y = *(tn_buffer *const *)b;
    return x->bytes != y->bytes ? (x->bytes > y->bytes ? -1 : 1) : by_first_step(a, b);
}

// Puts `buffer` in the lowest gap among those of `placed` that it meets. They are ordered by
// offset.
static void place_lowest(tn_buffer *buffer, tn_buffer **placed, size_t count) {
    buffer->offset = 0;
    for (size_t i = 0; i < count && placed[i]->offset < buffer->offset + buffer->bytes; i++)
        if (placed[i]->first_step <= buffer->last_step &&
            buffer->first_step <= placed[i]->last_step && aligned_end(placed[i]) > buffer->offset)
            buffer->offset = aligned_end(placed[i]);
    for (; count > 0 && placed[count - 1]->offset > buffer->offset; count--)
        placed[count] = placed[count - 1];
    placed[count] = buffer;
}

// Tries that on copies, and takes their offsets if it is better.
static tenon_status try_largest_first(tn_plan *plan, tn_buffer **buffers, size_t count,
                                      tn_arena *scratch) {
    tn_buffer *copies = tn_arena_new(scratch, tn_buffer, count), **placed = buffers + count;
    TN_TRY_ALLOC(copies);
    qsort(buffers, count, sizeof(tn_buffer *), by_falling_size);
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        copies[i] = *buffers[i];
        place_lowest(&copies[i], placed, i);
        bytes = aligned_end(&copies[i]) > bytes ? aligned_end(&copies[i]) : bytes;
        if (bytes >= plan->working_bytes)
            return TENON_OK;
    }
    for (size_t i = 0; i < count; i++)
        buffers[i]->offset = copies[i].offset;
    plan->working_bytes = bytes;
    return TENON_OK;
}

tenon_status tn_plan_pack_buffers(tn_plan *plan, tn_arena *scratch) {
    tn_buffer **waiting = tn_arena_new(scratch, tn_buffer *, 2 * plan->buffers.count);
    TN_TRY_ALLOC(waiting);
    live_set live = {waiting + plan->buffers.count};
    size_t count = 0;
    for (size_t i = 0; i < plan->buffers.count; i++) {
        tn_buffer *buffer = &plan->buffers.items[i];
        if (buffer->kind == TN_BUFFER_WORKING && buffer->first_step && buffer->bytes)
            waiting[count++] = buffer;
    }
    qsort(waiting, count, sizeof(tn_buffer *), by_first_step);
    for (size_t i = 0; i < count; i++) {
        place(waiting[i], &live);
        TN_TRY(tn_check_limit(TENON_LIMIT_PLAN_BYTES,
                              tn_size_add(waiting[i]->offset, waiting[i]->bytes),
                              "bytes of working memory"));
        if (aligned_end(waiting[i]) > plan->working_bytes)
            plan->working_bytes = aligned_end(waiting[i]);
    }
    return plan->working_bytes > CACHED_BYTES && count <= MOST_COMPARED
               ? try_largest_first(plan, waiting, count, scratch)
               : TENON_OK;
}
