// A stable counting sort by column and then by row, so that no table is as large as the grid.
#include <float.h>
#include <math.h>

#include "vision/pillars.h"

enum { OFF_GRID = UINT16_MAX, LEAST_POINTS_PER_PART = 4096 };

tenon_status tn_pillar_grid_make(const double low[3], const double high[3], const double side[2],
                                 tn_pillar_grid *grid) {
    for (int axis = 0; axis < 3; axis++) {
        // The heights may have no limits, and still only finite points are within them.
        grid->low[axis] = low[axis] < -FLT_MAX ? -FLT_MAX : (float)low[axis];
        grid->high[axis] = (float)high[axis];
        if (!(grid->low[axis] < grid->high[axis]))
            return tn_bad_argument("the range of %c, from %g to %g, is empty; give the three lower "
                                   "limits and then the three upper ones",
                                   "xyz"[axis], low[axis], high[axis]);
    }
    for (int axis = 0; axis < 2; axis++) {
        // 69.12 / 0.16 must not fall short of 432 by rounding.
        double cells = floor((high[axis] - low[axis]) / side[axis] + 1e-3);
        if (!(cells >= 1 && cells <= OFF_GRID))
            return tn_bad_argument("the range of %c, from %g to %g, must hold from 1 to 65,535 "
                                   "voxels of size %g",
                                   "xy"[axis], low[axis], high[axis], side[axis]);
        grid->cells[axis] = (int)cells;
        grid->side[axis] = (float)side[axis];
        grid->per_side[axis] = 1 / grid->side[axis];
        grid->first_center[axis] = (float)(low[axis] + side[axis] / 2);
    }
    grid->first_center[2] = (float)((low[2] + high[2]) / 2);
    return TENON_OK;
}

// Each part is a stretch of `from`, and has a row of `tallies`.
typedef struct sorting {
    const tn_pillar_grid *grid;
    tn_points cloud;
    const int64_t *columns;
    int column_count;
    int64_t count, parts;
    int axis;
    tn_placed_point *from, *to;
    uint32_t *tallies;
} sorting;

static int64_t part_start(const sorting *s, int64_t part) {
    return s->count * part / s->parts;
}

static tn_placed_point place(const sorting *s, int64_t row) {
    const tn_pillar_grid *grid = s->grid;
    const float *point = tn_point_at(s->cloud, row);
    tn_placed_point off = {{OFF_GRID, OFF_GRID}};
    bool inside = true;
    for (int axis = 0; axis < 3; axis++)
        inside &= (point[axis] >= grid->low[axis]) & (point[axis] < grid->high[axis]);
    for (int i = 0; i < s->column_count; i++)
        inside &= isfinite(point[s->columns[i]]) != 0;
    float x = (point[0] - grid->low[0]) * grid->per_side[0];
    float y = (point[1] - grid->low[1]) * grid->per_side[1];
    // Rounding can take a point that is just under the limit past the last cell.
    if (!inside || !(x < (float)grid->cells[0] && y < (float)grid->cells[1]))
        return off;
    return (tn_placed_point){{(uint16_t)x, (uint16_t)y}, (uint32_t)row};
}

static void place_part(const void *job, int64_t part, int thread) {
    (void)thread;
    const sorting *s = job;
    for (int64_t i = part_start(s, part), end = part_start(s, part + 1); i < end; i++)
        s->from[i] = place(s, i);
}

static void tally_part(const void *job, int64_t part, int thread) {
    (void)thread;
    const sorting *s = job;
    int axis = s->axis, cells = s->grid->cells[axis];
    uint32_t *tallies = memset(s->tallies + part * cells, 0, cells * sizeof *tallies);
    for (int64_t i = part_start(s, part), end = part_start(s, part + 1); i < end; i++)
        if (s->from[i].cell[axis] != OFF_GRID)
            tallies[s->from[i].cell[axis]]++;
}

// Turns each tally into the place of the first point that it counts. Returns their sum.
static uint32_t share_out(const sorting *s) {
    int cells = s->grid->cells[s->axis];
    uint32_t next = 0;
    for (int cell = 0; cell < cells; cell++)
        for (int64_t part = 0; part < s->parts; part++) {
            uint32_t count = s->tallies[part * cells + cell];
            s->tallies[part * cells + cell] = next;
            next += count;
        }
    return next;
}

static void move_part(const void *job, int64_t part, int thread) {
    (void)thread;
    const sorting *s = job;
    int axis = s->axis;
    uint32_t *places = s->tallies + part * s->grid->cells[axis];
    for (int64_t i = part_start(s, part), end = part_start(s, part + 1); i < end; i++)
        if (s->from[i].cell[axis] != OFF_GRID)
            s->to[places[s->from[i].cell[axis]]++] = s->from[i];
}

// Leaves the points that are on the grid in `from`, and their number in `count`.
static void sort_by_cell(sorting *s, tn_threads threads) {
    tn_team *team = tn_team_borrow((int)s->parts, threads.cpus);
    tn_team_run(team, s->parts, place_part, s);
    for (s->axis = 0; s->axis < 2; s->axis++) {
        tn_team_run(team, s->parts, tally_part, s);
        uint32_t kept = share_out(s);
        tn_team_run(team, s->parts, move_part, s);
        tn_placed_point *sorted = s->to;
        s->to = s->from;
        s->from = sorted;
        s->count = kept;
    }
    tn_team_return(team);
}

static tenon_status find_starts(int64_t point_count, tn_pillar_list *list) {
    TN_TRY_ALLOC(list->starts = tn_new_raw(uint32_t, point_count + 1));
    const tn_placed_point *points = list->points;
    int64_t count = point_count > 0;
    list->starts[0] = 0;
    for (int64_t i = 1; i < point_count; i++) {
        list->starts[count] = (uint32_t)i;
        count += memcmp(points[i].cell, points[i - 1].cell, sizeof points->cell) != 0;
    }
    list->starts[list->count = count] = (uint32_t)point_count;
    return TENON_OK;
}

tenon_status tn_pillar_list_make(const tn_pillar_grid *grid, tn_points points,
                                 const int64_t *columns, int column_count, tn_threads threads,
                                 tn_pillar_list *list) {
    *list = (tn_pillar_list){0};
    int64_t count = points.count;
    int64_t parts = tn_clamp(count / LEAST_POINTS_PER_PART, 1, tn_max(threads.count, 1));
    TN_TRY_ALLOC(list->points = tn_new_raw(tn_placed_point, count));
    TN_SCOPED tn_placed_point *spare = tn_new_raw(tn_placed_point, count);
    TN_TRY_ALLOC(spare);
    TN_SCOPED uint32_t *tallies =
        tn_new_raw(uint32_t, parts * tn_max(grid->cells[0], grid->cells[1]));
    TN_TRY_ALLOC(tallies);
    sorting s = {grid,  points, columns,      column_count, count,
                 parts, 0,      list->points, spare,        tallies};
    sort_by_cell(&s, threads);
    return find_starts(s.count, list);
}

void tn_pillar_list_release(tn_pillar_list *list) {
    tn_free(list->points);
    tn_free(list->starts);
}
