// Which of a 3-D detector's outputs is which. Exporters order them as they please, so shapes
// decide. Those of 2 or 7 classes are like the directions' or the boxes', and then names do.
#include <stdlib.h>

#include "tasks/detect3d.h"

enum { CLASSES, BOXES, DIRECTIONS, UNNAMED };

// In this order, since "dir_cls_preds" holds directions.
static int role_by_name(const char *name) {
    static const struct {
        const char *word;
        int role;
    } words[] = {{"dir", DIRECTIONS}, {"cls", CLASSES}, {"class", CLASSES}, {"score", CLASSES},
                 {"conf", CLASSES},   {"box", BOXES},   {"reg", BOXES},     {"loc", BOXES}};
    for (size_t i = 0; i < TN_COUNT_OF(words); i++)
        if (strcasestr(name, words[i].word))
            return words[i].role;
    return UNNAMED;
}

// The first map that is read sets the cells. A `width` of 0 allows any.
static bool read_map(const tn_model_output *output, bool channels_last, int64_t width,
                     tn_head_maps *maps, tn_head_map *map) {
    const int64_t *dims = output->tensor->shape.dims;
    if (output->tensor->shape.rank != 4 || dims[0] != 1 || !output->tensor->count)
        return false;
    int64_t channels = dims[channels_last ? 3 : 1];
    int64_t rows = dims[channels_last ? 1 : 2], columns = dims[channels_last ? 2 : 3];
    if (!maps->rows) {
        maps->rows = rows;
        maps->columns = columns;
    }
    tn_table table = {output->tensor->data, rows * columns, channels, channels_last ? channels : 1,
                      channels_last ? 1 : rows * columns};
    *map = (tn_head_map){output->name, table, channels / maps->anchors};
    return rows == maps->rows && columns == maps->columns && channels % maps->anchors == 0 &&
           (!width || map->width == width);
}

// Whether the maps are the grid at one stride, however its last cell is rounded.
static bool suits_grid(const tn_head_maps *maps, const tn_pillar_grid *grid) {
    int64_t stride = (grid->cells[0] + maps->columns / 2) / maps->columns;
    return stride >= 1 && llabs(maps->columns * stride - grid->cells[0]) < stride &&
           llabs(maps->rows * stride - grid->cells[1]) < stride;
}

static tenon_status refuse(const tn_model_output outputs[3], int64_t anchors) {
    tn_phrase given = {""};
    for (int i = 0; i < 3; i++)
        tn_phrase_append(&given, "%s'%s' %s", i ? ", " : "", outputs[i].name,
                         tn_shape_text(&outputs[i].tensor->shape).text);
    long long count = anchors;
    return tn_invalid(
        "%lld anchors need maps [1,C,H,W] with %lld channels for each class, %lld for "
        "boxes and %lld for directions, but the model gives %s; check --anchor-sizes "
        "and --anchor-rotations",
        count, count, 7 * count, 2 * count, given.text);
}

typedef struct choice {
    tn_head_maps maps;
    int merit; // -1 until some reading fits.
    bool is_tied;
} choice;

// `order` has the output for each role.
static void consider(const tn_model_output outputs[3], const int order[3], bool channels_last,
                     const tn_pillar_grid *grid, choice *best) {
    tn_head_maps maps = {.anchors = best->maps.anchors};
    if (!read_map(&outputs[order[CLASSES]], channels_last, 0, &maps, &maps.classes) ||
        !read_map(&outputs[order[BOXES]], channels_last, 7, &maps, &maps.boxes) ||
        !read_map(&outputs[order[DIRECTIONS]], channels_last, 2, &maps, &maps.directions))
        return;
    int merit = 4 * suits_grid(&maps, grid);
    for (int role = 0; role < 3; role++)
        merit += role_by_name(outputs[order[role]].name) == role;
    if (merit >= best->merit)
        *best = (choice){maps, merit, merit == best->merit};
}

tenon_status tn_head_maps_find(const tn_model_output outputs[3], const tn_settings *settings,
                               const tn_pillar_grid *grid, tn_head_maps *maps) {
    static const int orders[][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                    {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    const tn_detect3d_settings *own = &settings->detect3d;
    int64_t anchors = (int64_t)(own->anchor_sizes.count / 3) * own->anchor_rotations.count;
    choice best = {{.anchors = anchors}, -1};
    for (size_t i = 0; i < 2 * TN_COUNT_OF(orders); i++)
        consider(outputs, orders[i / 2], i % 2, grid, &best);
    *maps = best.maps;
    if (best.merit < 0)
        return refuse(outputs, anchors);
    if (!suits_grid(maps, grid))
        return tn_invalid("the model's maps have %lld rows and %lld columns, which do not suit the "
                          "recipe's grid of %d and %d; check --range and --voxel-size",
                          (long long)maps->rows, (long long)maps->columns, grid->cells[1],
                          grid->cells[0]);
    if (best.is_tied)
        return tn_invalid("the outputs '%s', '%s' and '%s' cannot be told apart by shape; export "
                          "them with 'cls', 'box' and 'dir' in their names",
                          outputs[0].name, outputs[1].name, outputs[2].name);
    return tn_labels_check_count(settings->labels, maps->classes.width);
}
