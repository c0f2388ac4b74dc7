// From a 3-D detector's maps to boxes. Until the very end, a detection's score is its logit, and
// its row is its anchor: by cell, then by size, then by rotation.
#include "tasks/detect3d.h"

typedef struct decoding {
    const tn_head_maps *maps;
    const tn_settings *settings;
    const tn_pillar_grid *grid;
    tn_detections candidates, found;
    float least_logit; // No anchor under it can be a candidate.
} decoding;

typedef struct box3d {
    float x, y, z, length, width, height, yaw;
} box3d;

static float value_of(const decoding *d, const tn_head_map *map, int64_t anchor, int64_t field) {
    int64_t count = d->maps->anchors;
    return tn_table_at(&map->table, anchor / count, anchor % count * map->width + field);
}

static tenon_status refuse_values(const tn_head_map *map) {
    return tn_invalid("output '%s' holds NaN, or a number far too large; check --features, and the "
                      "units of the cloud's fields",
                      map->name);
}

// ---- The best anchors

static int64_t best_class(const decoding *d, int64_t anchor) {
    const tn_head_map *classes = &d->maps->classes;
    int64_t best = 0;
    for (int64_t i = 1; i < classes->width; i++)
        if (value_of(d, classes, anchor, i) > value_of(d, classes, anchor, best))
            best = i;
    return best;
}

// Takes the class map's element `index`, if it is its anchor's best. The list is cut back to the
// wanted number whenever it has twice that, which raises the bar for the rest.
static tenon_status offer(decoding *d, int64_t index) {
    const tn_head_map *classes = &d->maps->classes;
    const tn_table *table = &classes->table;
    float logit = table->data[index];
    if (isnan(logit))
        return refuse_values(classes);
    int64_t cell = index / table->row_step % table->rows;
    int64_t channel = index / table->column_step % table->columns;
    int64_t anchor = cell * d->maps->anchors + channel / classes->width;
    int64_t class_index = channel % classes->width;
    if (class_index != best_class(d, anchor))
        return TENON_OK;
    tn_detection candidate = {.score = logit, .class_index = class_index, .row = anchor};
    TN_TRY(tn_array_push(NULL, &d->candidates, candidate));
    size_t wanted = d->settings->detect3d.candidates;
    if (d->candidates.count >= 2 * wanted) {
        tn_detections_rank(&d->candidates, wanted);
        d->least_logit = d->candidates.items[wanted - 1].score;
    }
    return TENON_OK;
}

enum { BLOCK = 64 };

// A loop that compilers turn into a few vector comparisons. NaN is not under anything.
static bool are_all_under(const float logits[BLOCK], float least) {
    int under = -1;
    for (int i = 0; i < BLOCK; i++)
        under &= -(logits[i] < least);
    return under;
}

// Goes through the class map as it lies in memory.
static tenon_status find_candidates(decoding *d) {
    const tn_table *table = &d->maps->classes.table;
    // A little low, since the test that counts is of the score in float32.
    double score = fmin(d->settings->score, 0.9999);
    d->least_logit = (float)(log(score / (1 - score)) - 0.01);
    int64_t count = table->rows * table->columns;
    for (int64_t start = 0; start < count; start += BLOCK) {
        if (start + BLOCK <= count && are_all_under(table->data + start, d->least_logit))
            continue;
        for (int64_t i = start; i < tn_min(start + BLOCK, count); i++)
            if (!(table->data[i] < d->least_logit))
                TN_TRY(offer(d, i));
    }
    tn_detections_rank(&d->candidates, d->settings->detect3d.candidates);
    return TENON_OK;
}

// ---- Their boxes

// Along x or y, of cell `index` among `count`.
static double anchor_position(const decoding *d, int axis, int64_t index, int64_t count) {
    const tn_number_list *span = &d->settings->detect3d.anchor_range;
    if (!span->count) {
        double extent = (double)d->grid->side[axis] * d->grid->cells[axis];
        return d->grid->low[axis] + ((double)index + 0.5) * extent / (double)count;
    }
    double first = span->values[axis], last = span->values[2 + axis];
    return first + (last - first) * (double)index / (double)tn_max(count - 1, 1);
}

// From `low` to under `low + period`.
static double wrapped(double angle, double low, double period) {
    return angle - period * floor((angle - low) / period);
}

// The box map only gives the line of the heading. The direction map says which way along it.
static double directed(const decoding *d, int64_t anchor, double angle) {
    const tn_head_map *map = &d->maps->directions;
    bool turned = value_of(d, map, anchor, 1) > value_of(d, map, anchor, 0);
    return wrapped(angle, d->settings->detect3d.direction_offset - M_PI, M_PI) + M_PI * turned;
}

static box3d decode_box(const decoding *d, int64_t anchor) {
    const tn_detect3d_settings *s = &d->settings->detect3d;
    const tn_head_maps *maps = d->maps;
    int64_t cell = anchor / maps->anchors, turns = s->anchor_rotations.count;
    int64_t kind = anchor % maps->anchors / turns;
    const double *size = s->anchor_sizes.values + 3 * kind;
    double bottom = s->anchor_bottoms.values[s->anchor_bottoms.count > 1 ? kind : 0];
    double deltas[7], diagonal = hypot(size[0], size[1]);
    for (int i = 0; i < 7; i++)
        deltas[i] = value_of(d, &maps->boxes, anchor, i);
    double angle = directed(d, anchor, s->anchor_rotations.values[anchor % turns] + deltas[6]);
    int along = s->yaw == TN_YAW_CAMERA; // Which of the two sides is the length.
    return (box3d){
        (float)(anchor_position(d, 0, cell % maps->columns, maps->columns) + deltas[0] * diagonal),
        (float)(anchor_position(d, 1, cell / maps->columns, maps->rows) + deltas[1] * diagonal),
        (float)(bottom + size[2] * (0.5 + deltas[2])),
        (float)(size[along] * exp(deltas[3 + along])),
        (float)(size[1 - along] * exp(deltas[4 - along])),
        (float)(size[2] * exp(deltas[5])),
        (float)wrapped(s->yaw == TN_YAW_CAMERA ? -angle - M_PI_2 : angle, -M_PI, 2 * M_PI)};
}

// Adds a detection for each class of a candidate that scores enough, or for its best.
static tenon_status add_detections(decoding *d, tn_detection candidate) {
    box3d box = decode_box(d, candidate.row);
    if (!isfinite(box.x + box.y + box.z + box.length + box.width + box.height + box.yaw))
        return refuse_values(&d->maps->boxes);
    tn_detection found = candidate;
    found.box = (tn_box){box.x - box.length / 2, box.y - box.width / 2, box.x + box.length / 2,
                         box.y + box.width / 2};
    found.angle = box.yaw;
    for (int64_t i = 0; i < d->maps->classes.width; i++) {
        found.class_index = i;
        found.score = value_of(d, &d->maps->classes, candidate.row, i);
        if ((d->settings->pairs == TN_PAIRS_ALL || i == candidate.class_index) &&
            tn_sigmoid(found.score) > (float)d->settings->score)
            TN_TRY(tn_array_push(NULL, &d->found, found));
    }
    return TENON_OK;
}

static tenon_status find_detections(decoding *d) {
    const tn_settings *settings = d->settings;
    TN_TRY(find_candidates(d));
    for (size_t i = 0; i < d->candidates.count; i++)
        TN_TRY(add_detections(d, d->candidates.items[i]));
    tn_detections_rank(&d->found, SIZE_MAX);
    tn_detections_suppress(&d->found, (float)settings->iou, settings->agnostic, settings->max);
    return TENON_OK;
}

static tenon_status add_fields(decoding *d, tenon_instances *instances) {
    tenon_tensor *boxes;
    tn_shape shape = {2, {(int64_t)d->found.count, 7}};
    TN_TRY(tn_instances_add(instances, "boxes3d", TENON_FLOAT32, &shape, &boxes));
    for (size_t i = 0; i < d->found.count; i++) {
        ((box3d *)boxes->data)[i] = decode_box(d, d->found.items[i].row);
        d->found.items[i].score = tn_sigmoid(d->found.items[i].score);
    }
    return tn_instances_fill(instances, &d->found, false);
}

tenon_status tn_anchors_decode(const tn_head_maps *maps, const tn_settings *settings,
                               const tn_pillar_grid *grid, tenon_instances *instances) {
    decoding d = {maps, settings, grid};
    tenon_status status = maps ? find_detections(&d) : TENON_OK;
    if (status == TENON_OK)
        status = add_fields(&d, instances);
    tn_free(d.candidates.items);
    tn_free(d.found.items);
    return status;
}
