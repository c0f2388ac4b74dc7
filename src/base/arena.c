#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/decimal.h"

// Blocks grow with the arena, until they are large enough to get huge pages.
enum { ALIGNMENT = 16, SMALLEST_BLOCK = 4 << 10, LARGEST_BLOCK = 16 << 20 };

typedef struct tn_arena_block {
    struct tn_arena_block *older;
    size_t used, capacity;
    _Alignas(ALIGNMENT) char data[];
} block;

static block *add_block(tn_arena *arena, size_t size) {
    size_t usual = tn_clamp((int64_t)arena->bytes / 2, SMALLEST_BLOCK, LARGEST_BLOCK);
    size_t capacity = size > usual ? size : usual;
    block *added = tenon_memory_allocate(tn_size_add(sizeof(block), capacity));
    if (!added)
        return NULL;
    // An outsize block goes behind the newest, which still has room.
    block **link = size > usual && arena->newest ? &arena->newest->older : &arena->newest;
    *added = (block){.older = *link, .capacity = capacity};
    *link = added;
    arena->bytes += capacity;
    return added;
}

void *tn_arena_allocate(tn_arena *arena, size_t size) {
    size_t padded = tn_size_add(size, ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    block *from = arena->newest;
    if (!from || from->capacity - from->used < padded)
        from = add_block(arena, padded);
    if (!from)
        return NULL;
    void *memory = from->data + from->used;
    from->used += padded;
    return memset(memory, 0, size);
}

void *tn_arena_copy(tn_arena *arena, const void *data, size_t size) {
    void *copy = tn_arena_allocate(arena, tn_size_add(size, 1));
    if (copy)
        tn_copy(copy, data, size);
    return copy;
}

char *tn_arena_string(tn_arena *arena, const char *text) {
    return tn_arena_copy(arena, text, strlen(text));
}

char *tn_arena_vformat(tn_arena *arena, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    size_t size = (size_t)tn_max(tn_vformat(NULL, 0, format, again), 0) + 1;
    va_end(again);
    char *text = tn_arena_allocate(arena, size);
    if (text)
        tn_vformat(text, size, format, args);
    return text;
}

char *tn_arena_format(tn_arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = tn_arena_vformat(arena, format, args);
    va_end(args);
    return text;
}

void tn_arena_free(tn_arena *arena) {
    for (block *next = arena->newest; next;) {
        block *freed = next;
        next = freed->older;
        tn_free(freed);
    }
    *arena = (tn_arena){0};
}
