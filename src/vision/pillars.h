// Grouping points by the cell of a grid that they stand on.
#ifndef TN_VISION_PILLARS_H
#define TN_VISION_PILLARS_H

#include <tenon/pillars.h>

#include "vision/points/points.h"

// Pairs and triples have x first.
typedef struct tn_pillar_grid {
    float low[3], high[3];
    float side[2], per_side[2];
    float first_center[3]; // Of the cell at `low`.
    int cells[2];
} tn_pillar_grid;

tenon_status tn_pillar_grid_make(const double low[3], const double high[3], const double side[2],
                                 tn_pillar_grid *grid);

typedef struct tn_placed_point {
    uint16_t cell[2];
    uint32_t row; // In the cloud.
} tn_placed_point;

// The points that are on the grid, in the order of their cells, and then of their rows.
typedef struct tn_pillar_list {
    tn_placed_point *points;
    uint32_t *starts; // Where each pillar's points begin, and where the last one's end.
    int64_t count;
} tn_pillar_list;

// A point is left out unless it is finite in each of `columns` too. The caller releases the list,
// also after a failure.
tenon_status tn_pillar_list_make(const tn_pillar_grid *grid, tn_points points,
                                 const int64_t *columns, int column_count, tn_threads threads,
                                 tn_pillar_list *list);
void tn_pillar_list_release(tn_pillar_list *list);

typedef struct tn_pillar {
    const tn_placed_point *points;
    int count;
} tn_pillar;

// With no more than its first `most` points.
static inline tn_pillar tn_pillar_at(const tn_pillar_list *list, int64_t index, int most) {
    uint32_t start = list->starts[index];
    return (tn_pillar){list->points + start, (int)tn_min(list->starts[index + 1] - start, most)};
}

// How many pillars one task of a team writes.
enum { TN_PILLARS_PER_TASK = 256 };

#endif
