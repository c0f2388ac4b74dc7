// Turning the rows that score enough into candidates.
#include "recipe/head.h"

tenon_status tn_head_check_classes(const tn_decoding *decoding, int64_t class_count) {
    const tn_settings *settings = decoding->settings;
    if (settings->background_class >= class_count)
        return tn_invalid("--background-class is %d, but the model's classes are 0 to %lld",
                          settings->background_class, (long long)class_count - 1);
    return tn_labels_check_count(settings->labels, class_count);
}

static tn_box to_input_corners(const tn_decoding *decoding, const float numbers[4]) {
    tn_extent unit = tn_head_unit(decoding);
    float across = (float)unit.width, down = (float)unit.height;
    float a = numbers[0] * across, b = numbers[1] * down;
    float c = numbers[2] * across, d = numbers[3] * down;
    if (decoding->box_coding == TN_BOX_CENTER)
        return (tn_box){a - c / 2, b - d / 2, a + c / 2, b + d / 2};
    return (tn_box){a, b, c, d};
}

static tenon_status offer(tn_decoding *decoding, int64_t row, const float box[4],
                          int64_t class_index, float score) {
    if (!tn_head_accepts(decoding, score) || class_index == decoding->settings->background_class)
        return TENON_OK;
    tn_box corners = to_input_corners(decoding, box);
    float angle = decoding->angles.columns ? tn_table_at(&decoding->angles, row, 0) : 0;
    if (!isfinite(corners.x1 + corners.y1 + corners.x2 + corners.y2 + score + angle))
        return TENON_OK;
    return tn_array_push(NULL, &decoding->found,
                         (tn_detection){corners, score, class_index, row, angle});
}

static void read_box(const tn_table *boxes, int64_t row, float box[4]) {
    for (int i = 0; i < 4; i++)
        box[i] = tn_table_at(boxes, row, i);
}

static tenon_status check_class(const tn_settings *settings, int64_t row, float value) {
    if (!(value >= 0 && value <= 0x1p24f && value == floorf(value)))
        return tn_invalid("row %lld has the class %g; check %s", (long long)row, value,
                          settings->columns.count ? "the order of --columns"
                                                  : "--preset or --head");
    return tn_labels_check_class(settings->labels, (int64_t)value);
}

tenon_status tn_head_offer_finished(tn_decoding *decoding, const tn_table *boxes, int64_t row,
                                    float class_value, float score) {
    if (!tn_head_accepts(decoding, score))
        return TENON_OK;
    TN_TRY(check_class(decoding->settings, row, class_value));
    float box[4];
    read_box(boxes, row, box);
    return offer(decoding, row, box, (int64_t)class_value, score);
}

tenon_status tn_head_offer_finished_table(tn_decoding *decoding, tn_table table) {
    for (int64_t row = 0; row < table.rows; row++)
        TN_TRY(tn_head_offer_finished(decoding, &table, row, tn_table_at(&table, row, 5),
                                      tn_table_at(&table, row, 4)));
    return TENON_OK;
}

tenon_status tn_head_offer_classes(tn_decoding *decoding, int64_t row, const float box[4],
                                   const tn_table *classes, float objectness) {
    if (decoding->settings->pairs == TN_PAIRS_ALL) {
        for (int64_t i = 0; i < classes->columns; i++)
            TN_TRY(offer(decoding, row, box, i, objectness * tn_table_at(classes, row, i)));
        return TENON_OK;
    }
    int64_t best = 0, background = decoding->settings->background_class;
    float best_score = -INFINITY;
    for (int64_t i = 0; i < classes->columns; i++) {
        float score = tn_table_at(classes, row, i);
        if (score > best_score && i != background) {
            best = i;
            best_score = score;
        }
    }
    return offer(decoding, row, box, best, objectness * best_score);
}

typedef float four_scores __attribute__((vector_size(16), aligned(4), may_alias));
typedef int32_t four_flags __attribute__((vector_size(16)));

enum { BLOCK_ROWS = 256 };

// Marks the rows of a block that may have a class over the threshold. Where each class is a run of
// memory, as in YOLOv8, reading along the runs is many times faster than reading row by row.
static void mark_hopeful(const tn_table *classes, int64_t first, int64_t count, float threshold,
                         four_flags hopeful[BLOCK_ROWS / 4]) {
    int64_t groups = classes->row_step == 1 ? count / 4 : 0;
    for (int64_t i = 0; i < BLOCK_ROWS / 4; i++)
        hopeful[i] = (four_flags){0} + (i >= groups);
    for (int64_t column = 0; groups && column < classes->columns; column++) {
        const four_scores *scores =
            (const four_scores *)(classes->data + column * classes->column_step + first);
        for (int64_t i = 0; i < groups; i++)
            hopeful[i] |= scores[i] > threshold;
    }
}

tenon_status tn_head_offer_table(tn_decoding *decoding, tn_table boxes, const tn_table *objectness,
                                 tn_table classes) {
    TN_TRY(tn_head_check_classes(decoding, classes.columns));
    for (int64_t first = 0; first < boxes.rows; first += BLOCK_ROWS) {
        int64_t count = tn_min(BLOCK_ROWS, boxes.rows - first);
        four_flags hopeful[BLOCK_ROWS / 4];
        mark_hopeful(&classes, first, count, (float)decoding->settings->score, hopeful);
        for (int64_t i = 0; i < count; i++) {
            float factor = objectness ? tn_table_at(objectness, first + i, 0) : 1, box[4];
            if (!tn_head_accepts(decoding, factor) || !hopeful[i / 4][i % 4])
                continue;
            read_box(&boxes, first + i, box);
            TN_TRY(tn_head_offer_classes(decoding, first + i, box, &classes, factor));
        }
    }
    return TENON_OK;
}
