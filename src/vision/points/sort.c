// A radix sort, least significant digit first, over the range that each key really has.
#include "vision/points/sort.h"

enum { DIGIT_BITS = 12, SMALLEST_CHUNK = 1 << 15 };

typedef struct pass {
    tn_keyed_row *from, *to;
    int64_t count, chunk;
    int word, shift;
    uint32_t lowest, mask;
    uint32_t *places; // For each chunk and digit: how many rows it has, then where the next goes.
} pass;

static uint32_t digit_of(const pass *p, const tn_keyed_row *row) {
    return (row->key[p->word] - p->lowest) >> p->shift & p->mask;
}

static uint32_t *places_of(const pass *p, int64_t first) {
    return p->places + (first / p->chunk << DIGIT_BITS);
}

static void count_digits(const void *job, int64_t first, int64_t end, int thread) {
    (void)thread;
    pass p = *(const pass *)job;
    uint32_t *counts = memset(places_of(&p, first), 0, (p.mask + 1) * sizeof *counts);
    for (int64_t i = first; i < end; i++)
        counts[digit_of(&p, &p.from[i])]++;
}

static void move_rows(const void *job, int64_t first, int64_t end, int thread) {
    (void)thread;
    pass p = *(const pass *)job;
    uint32_t *places = places_of(&p, first);
    for (int64_t i = first; i < end; i++)
        p.to[places[digit_of(&p, &p.from[i])]++] = p.from[i];
}

static tenon_status sort_by_digit(pass *p, tn_workers workers) {
    TN_TRY(tn_run_chunks(workers, p->count, p->chunk, count_digits, p));
    uint32_t *end = p->places + (tn_ceil_div(p->count, p->chunk) << DIGIT_BITS), next = 0;
    for (uint32_t digit = 0; digit <= p->mask; digit++)
        for (uint32_t *places = p->places; places < end; places += 1 << DIGIT_BITS) {
            uint32_t count = places[digit];
            places[digit] = next;
            next += count;
        }
    TN_TRY(tn_run_chunks(workers, p->count, p->chunk, move_rows, p));
    tn_keyed_row *sorted = p->to;
    p->to = p->from;
    p->from = sorted;
    return TENON_OK;
}

static tenon_status sort_by_word(pass *p, tn_workers workers) {
    uint32_t lowest = UINT32_MAX, highest = 0;
    for (int64_t i = 0; i < p->count; i++) {
        uint32_t key = p->from[i].key[p->word];
        lowest = key < lowest ? key : lowest;
        highest = key > highest ? key : highest;
    }
    if (lowest >= highest)
        return TENON_OK;
    int bits = 32 - __builtin_clz(highest - lowest);
    int digit_bits = (int)tn_ceil_div(bits, tn_ceil_div(bits, DIGIT_BITS));
    p->lowest = lowest;
    p->mask = (1u << digit_bits) - 1;
    for (p->shift = 0; p->shift < bits; p->shift += digit_bits)
        TN_TRY(sort_by_digit(p, workers));
    return TENON_OK;
}

tenon_status tn_sort_keyed_rows(tn_keyed_row **rows, int64_t count, tn_workers workers) {
    int64_t chunk = tn_max(SMALLEST_CHUNK, tn_ceil_div(count, tn_max(workers.threads.count, 1)));
    TN_SCOPED uint32_t *places = tn_new_raw(uint32_t, tn_ceil_div(count, chunk) << DIGIT_BITS);
    TN_TRY_ALLOC(places);
    pass p = {*rows, tn_new_raw(tn_keyed_row, count), count, chunk, .places = places};
    TN_TRY_ALLOC(p.to);
    tenon_status status = TENON_OK;
    for (p.word = 0; p.word < 3 && status == TENON_OK; p.word++)
        status = sort_by_word(&p, workers);
    *rows = p.from;
    tn_free(p.to);
    return status;
}
