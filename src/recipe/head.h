// Detector heads: the ways in which models lay out boxes and scores. To add one, write a file in
// heads/ and a row in head.c.
#ifndef TN_RECIPE_HEAD_H
#define TN_RECIPE_HEAD_H

#include <math.h>

#include "graph/tensor.h"
#include "recipe/presets.h"
#include "recipe/settings.h"

typedef struct tn_model_output {
    const char *name;
    const tenon_tensor *tensor; // float32.
    const tenon_tensor *given;  // In the type that the model gave.
} tn_model_output;

// An output of one image as a table. A step is the elements from one row, or column, to the next.
typedef struct tn_table {
    const float *data;
    int64_t rows, columns, row_step, column_step;
} tn_table;

// One image's outputs, and the candidates that have been read from them.
typedef struct tn_decoding {
    const tn_settings *settings;
    const tn_model_output *outputs; // Without those that the recipe's fields name.
    size_t output_count;
    tn_extent input;
    tn_box_coding box_coding; // These two are the recipe's, unless the outputs settle them.
    tn_box_units box_units;
    // The outputs for the standard fields, as the recipe names them or the head finds them.
    const tn_model_output *standard[TN_STANDARD_FIELDS];

    int64_t rows; // That the model gave, and that `row` counts in each candidate.
    bool batched; // Whether an axis of length 1 comes before them.
    // What follows the classes in each row. A table that the model lacks has no columns.
    tn_table coefficients, keypoints, angles;
    const tenon_tensor *prototypes; // [1,P,H,W], or NULL.
    tn_detections found;            // In the input's pixels, and on the heap.
} tn_decoding;

typedef struct tn_head {
    const char *name;
    tenon_status (*decode)(tn_decoding *decoding);
    const tn_entry *defaults; // May be NULL.
    bool is_final;            // The model has done its own suppression.
    bool needs_columns, takes_anchors;
    bool takes_extras;      // Its rows may end in mask coefficients, keypoints or an angle.
    bool takes_named_boxes; // The recipe's fields may name its boxes, scores and classes.
} tn_head;

// NULL for an unknown or NULL name.
const tn_head *tn_head_find(const char *name);

// "boxes|rows|..."
tn_phrase tn_head_names(void);

// Whether a detector's settings are enough for their head, and suit it.
tenon_status tn_head_check_settings(const tn_settings *settings);

// Reads a model's outputs with the recipe's head. The caller frees `found.items`, also after a
// failure.
tenon_status tn_head_decode(const tn_settings *settings, const tn_model_output *outputs,
                            size_t output_count, tn_extent input, tn_decoding *decoding);

// NULL if none has the name.
const tn_model_output *tn_output_named(const tn_model_output *outputs, size_t count,
                                       const char *name);

// The axis, 0 or 1, along which a shape has a row for each of the head's; or -1.
int tn_head_row_axis(const tn_decoding *decoding, const tn_shape *shape);

// The shape of one row of an output that has one for each of the head's. Fails if it has not.
tenon_status tn_head_row_shape(const tn_decoding *decoding, const tn_model_output *output,
                               tn_shape *shape);

// What the model's boxes and keypoints are multiplied by, to give the input's pixels.
static inline tn_extent tn_head_unit(const tn_decoding *decoding) {
    return decoding->box_units == TN_BOX_RELATIVE ? decoding->input : (tn_extent){1, 1};
}

// ---- For writing a head

// False unless the tensor has two axes, apart from axes of length 1 before the last.
bool tn_table_of(const tenon_tensor *tensor, tn_table *table);

// The first output that is a table. False if there is none.
bool tn_first_table(tn_decoding *decoding, tn_table *table);

// Tells a table from its transpose, which is another family's layout and would be read as nonsense.
// Its rows outnumber its columns, or are `per_cell` for each cell of the input's grids.
bool tn_has_row_for_each_box(const tn_decoding *decoding, const tn_table *table, int per_cell);

// Of exactly two outputs, the boxes [1,N,4] and the other, which may be [1,N,C], [1,C,N] or [1,N].
bool tn_boxes_and_classes(tn_decoding *decoding, tn_table *boxes, tn_table *classes);

static inline tn_table tn_table_transposed(tn_table table) {
    return (tn_table){table.data, table.columns, table.rows, table.column_step, table.row_step};
}

static inline float tn_table_at(const tn_table *table, int64_t row, int64_t column) {
    return table->data[row * table->row_step + column * table->column_step];
}

// The columns from `first` on.
static inline tn_table tn_table_from(tn_table table, int64_t first) {
    table.data += table.rows ? first * table.column_step : 0;
    table.columns -= first;
    return table;
}

// Moves the mask coefficients, keypoints and angle off the end of a table, into the decoding. False
// if that would leave fewer than `least` columns.
bool tn_head_take_extras(tn_decoding *decoding, tn_table *table, int64_t least);

// Fails, saying what the head reads (such as "[1,N,5+C]") and what the model gave.
tenon_status tn_head_mismatch(const tn_decoding *decoding, const char *wanted);

// Checks the labels and the background class against the model's number of classes.
tenon_status tn_head_check_classes(const tn_decoding *decoding, int64_t class_count);

// Whether a score is over the recipe's threshold.
static inline bool tn_head_accepts(const tn_decoding *decoding, float score) {
    return score > (float)decoding->settings->score;
}

// Adds a row of `boxes` as a candidate, if it scores enough and is not background. Boxes are in the
// recipe's coding and units. The class is a number that the model gave, which is checked.
tenon_status tn_head_offer_finished(tn_decoding *decoding, const tn_table *boxes, int64_t row,
                                    float class_value, float score);

// Does that for every row of a table of four numbers for the box, a score and a class.
tenon_status tn_head_offer_finished_table(tn_decoding *decoding, tn_table table);

// Offers a box with its best class, or with each, as the recipe says. A class's score is
// `objectness` times its column of `classes`.
tenon_status tn_head_offer_classes(tn_decoding *decoding, int64_t row, const float box[4],
                                   const tn_table *classes, float objectness);

// Does that for every row, with the boxes in the first four columns of `boxes`. `objectness` is a
// table whose first column holds it, or NULL.
tenon_status tn_head_offer_table(tn_decoding *decoding, tn_table boxes, const tn_table *objectness,
                                 tn_table classes);

static inline float tn_sigmoid(float logit) {
    return 1 / (1 + expf(-logit));
}

enum { TN_FIRST_STRIDE = 8 };

// YOLOv7-tiny has them too.
extern const tn_anchors tn_yolov5_anchors;

// How many of an image's grids, at strides 8, 16, 32 and 64 in turn, have this many cells; or -1.
int tn_grid_count(tn_extent input, int64_t cells);

tenon_status tn_decode_boxes(tn_decoding *decoding);
tenon_status tn_decode_detr(tn_decoding *decoding);
tenon_status tn_decode_instances(tn_decoding *decoding);
tenon_status tn_decode_nms(tn_decoding *decoding);
tenon_status tn_decode_rows(tn_decoding *decoding);
tenon_status tn_decode_rtdetr(tn_decoding *decoding);
tenon_status tn_decode_yolov10(tn_decoding *decoding);
tenon_status tn_decode_yolov5(tn_decoding *decoding);
tenon_status tn_decode_yolov5_raw(tn_decoding *decoding);
tenon_status tn_decode_yolov8(tn_decoding *decoding);
tenon_status tn_decode_yolox(tn_decoding *decoding);

#endif
