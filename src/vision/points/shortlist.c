#include "vision/points/shortlist.h"

// Puts a candidate in the hole at the top of a heap.
static void sink(tn_candidate *heap, int64_t count, tn_candidate candidate) {
    int64_t hole = 0;
    for (int64_t child; (child = 2 * hole + 1) < count; hole = child) {
        child += child + 1 < count && tn_is_nearer(heap[child], heap[child + 1]);
        if (!tn_is_nearer(candidate, heap[child]))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = candidate;
}

// Puts a candidate in a hole at the bottom.
static void rise(tn_candidate *heap, int64_t hole, tn_candidate candidate) {
    for (; hole > 0 && tn_is_nearer(heap[(hole - 1) / 2], candidate); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = candidate;
}

void tn_shortlist_add_to_heap(tn_shortlist *list, tn_candidate candidate) {
    if (list->count < list->capacity)
        rise(list->items, list->count++, candidate);
    else
        sink(list->items, list->count, candidate);
    if (list->count == list->capacity)
        list->bar = list->items[0];
}

void tn_shortlist_finish(tn_shortlist *list) {
    if (list->capacity <= TN_LONGEST_ORDERED_SHORTLIST)
        return;
    for (int64_t last = list->count - 1; last > 0; last--) {
        tn_candidate farthest = list->items[0];
        sink(list->items, last, list->items[last]);
        list->items[last] = farthest;
    }
}
