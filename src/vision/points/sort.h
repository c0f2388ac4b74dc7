// Putting rows in the order of integer keys, in linear time.
#ifndef TN_VISION_POINTS_SORT_H
#define TN_VISION_POINTS_SORT_H

#include "vision/points/points.h"

typedef struct tn_keyed_row {
    uint32_t key[3]; // The last is the most significant.
    int32_t row;
} tn_keyed_row;

// A stable sort. It may replace `*rows`, which is on the heap and stays the caller's to free.
tenon_status tn_sort_keyed_rows(tn_keyed_row **rows, int64_t count, tn_workers workers);

#endif
