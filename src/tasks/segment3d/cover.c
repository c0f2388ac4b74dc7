#include "tasks/segment3d/cover.h"

#include "base/scramble.h"
#include "vision/points/sort.h"
#include "vision/points/tree.h"

static const double STARTING_NOISE = 0.001, ENOUGH_COVERAGE = 0.5;

static void play_match(tn_cover *cover, int64_t match) {
    int32_t a = cover->least[2 * match], b = cover->least[2 * match + 1];
    const double *coverage = cover->coverage;
    cover->least[match] =
        coverage[a] < coverage[b] || (coverage[a] == coverage[b] && a < b) ? a : b;
}

static void add_coverage(tn_cover *cover, int64_t point, double amount) {
    cover->coverage[point] += amount;
    // It only gets worse, so the matches that it had lost stand.
    for (int64_t match = (cover->points.count + point) / 2; match && cover->least[match] == point;
         match /= 2)
        play_match(cover, match);
}

static bool shuffles(const tn_cover *cover) {
    return cover->patching->network == TN_NETWORK_RANDLANET;
}

tenon_status tn_cover_start(tn_cover *cover, const tn_patching *patching, tn_points points,
                            tn_workers workers) {
    *cover = (tn_cover){patching, points};
    int64_t most_members = tn_min(patching->points, points.count);
    TN_TRY(tn_point_tree_create(points, workers, &cover->tree));
    TN_TRY_ALLOC(cover->coverage = tn_new_raw(double, points.count));
    TN_TRY_ALLOC(cover->least = tn_new_raw(int32_t, 2 * points.count));
    TN_TRY_ALLOC(cover->patch.members = tn_new_raw(int64_t, most_members));
    TN_TRY_ALLOC(cover->patch.member_rows = tn_new_raw(int32_t, most_members));
    TN_TRY_ALLOC(cover->patch.row_points =
                     tn_new_raw(int32_t, shuffles(cover) ? patching->points : most_members));
    for (int64_t point = 0; point < points.count; point++) {
        cover->coverage[point] = (double)(tn_scramble(point) >> 11) * 0x1p-53 * STARTING_NOISE;
        cover->least[points.count + point] = (int32_t)point;
    }
    for (int64_t match = points.count - 1; match > 0; match--)
        play_match(cover, match);
    return TENON_OK;
}

void tn_cover_release(tn_cover *cover) {
    tenon_point_tree_free(cover->tree);
    tn_free(cover->coverage);
    tn_free(cover->least);
    tn_free(cover->patch.members);
    tn_free(cover->patch.member_rows);
    tn_free(cover->patch.row_points);
}

bool tn_cover_is_complete(const tn_cover *cover) {
    return !cover->points.count || cover->coverage[cover->least[1]] > ENOUGH_COVERAGE;
}

static tenon_status find_members(tn_cover *cover, tn_workers workers) {
    tn_patch *patch = &cover->patch;
    patch->centre = tn_point_at(cover->points, cover->least[1]);
    tn_points centre = {patch->centre, 1, 3};
    double radius = cover->patching->radius ? cover->patching->radius : INFINITY;
    TN_TRY(tn_point_tree_count(cover->tree, centre, radius, cover->patching->points,
                               &patch->member_count, workers));
    patch->row_count = shuffles(cover) ? cover->patching->points : patch->member_count;
    if (patch->member_count < cover->points.count) {
        tn_neighbour_rows rows = {patch->member_count, .indices = patch->members};
        return tn_point_tree_search(cover->tree, centre, radius, rows, workers);
    }
    for (int64_t point = 0; point < cover->points.count; point++)
        patch->members[point] = point;
    return TENON_OK;
}

static double squared_reach(const tn_cover *cover, int64_t member) {
    const tn_patch *patch = &cover->patch;
    return tn_squared_distance(tn_point_at(cover->points, patch->members[member]), patch->centre);
}

// The centre gains 1, so it is never a centre again, and the patches come to an end.
static void cover_members(tn_cover *cover) {
    double farthest = 0;
    for (int64_t i = 0; i < cover->patch.member_count; i++)
        farthest = fmax(farthest, squared_reach(cover, i));
    for (int64_t i = 0; i < cover->patch.member_count; i++) {
        double nearness = farthest > 0 ? 1 - squared_reach(cover, i) / farthest : 1;
        add_coverage(cover, cover->patch.members[i], nearness * nearness);
    }
}

static tenon_status order_rows(tn_cover *cover, tn_workers workers) {
    tn_patch *patch = &cover->patch;
    TN_SCOPED tn_keyed_row *order = tn_new_raw(tn_keyed_row, patch->row_count);
    TN_TRY_ALLOC(order);
    for (int64_t slot = 0; slot < patch->row_count; slot++) {
        uint64_t key = slot < patch->member_count ? patch->members[slot] : slot;
        if (shuffles(cover))
            key = tn_scramble(cover->patch_number << 32 | key);
        order[slot] =
            (tn_keyed_row){{(uint32_t)key, key >> 32}, (int32_t)(slot % patch->member_count)};
    }
    TN_TRY(tn_sort_keyed_rows(&order, patch->row_count, workers));
    for (int32_t row = 0; row < patch->row_count; row++) {
        patch->row_points[row] = (int32_t)patch->members[order[row].row];
        patch->member_rows[order[row].row] = row;
    }
    return TENON_OK;
}

tenon_status tn_cover_advance(tn_cover *cover, tn_workers workers) {
    cover->patch_number++;
    TN_TRY(find_members(cover, workers));
    cover_members(cover);
    return order_rows(cover, workers);
}
