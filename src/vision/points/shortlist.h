// The best points that a search has met so far.
#ifndef TN_VISION_POINTS_SHORTLIST_H
#define TN_VISION_POINTS_SHORTLIST_H

#include <stdbool.h>
#include <stdint.h>

typedef struct tn_candidate {
    double squared_distance;
    int64_t index;
} tn_candidate;

static inline bool tn_is_nearer(tn_candidate a, tn_candidate b) {
    return a.squared_distance <= b.squared_distance &&
           (a.squared_distance < b.squared_distance || a.index < b.index);
}

// A short one is kept in order. A long one is a heap, with the farthest on top.
typedef struct tn_shortlist {
    tn_candidate *items;
    int64_t count, capacity;
    tn_candidate bar; // What a candidate must be nearer than.
} tn_shortlist;

enum { TN_LONGEST_ORDERED_SHORTLIST = 256 };

void tn_shortlist_add_to_heap(tn_shortlist *list, tn_candidate candidate);

// Adds a candidate that is nearer than the bar, in place of the farthest if the list is full.
static inline void tn_shortlist_add(tn_shortlist *list, tn_candidate candidate) {
    if (list->capacity > TN_LONGEST_ORDERED_SHORTLIST) {
        tn_shortlist_add_to_heap(list, candidate);
        return;
    }
    list->count += list->count < list->capacity;
    tn_candidate *first = list->items, *last = first + list->count - 1, *place = last;
    for (; place > first && tn_is_nearer(candidate, place[-1]); place--)
        place[0] = place[-1];
    *place = candidate;
    if (list->count == list->capacity)
        list->bar = *last;
}

// Leaves the items nearest first. Nothing may be added afterwards.
void tn_shortlist_finish(tn_shortlist *list);

#endif
