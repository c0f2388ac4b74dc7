// The heads of the YOLO family.
#include "passes/nms/heads.h"
#include "recipe/head.h"

enum { BOX_COLUMNS = 4, FIRST_CLASS = 5, USUAL_GRIDS = 3, USUAL_ANCHORS = 3 };

// ---- Matching

// The number of grids that give the image `rows` rows, with `per_cell` to a cell; or -1.
static int grids_for(const tn_detector *d, tn_dim rows, int per_cell) {
    if (!d->size.width || !tn_dim_is_number(rows) || rows.size % per_cell)
        return -1;
    return tn_grid_count(d->size, rows.size / per_cell);
}

// Whether the first output may be [B,N,columns] or its transpose. There are always more rows than
// columns, which is what tells the two apart.
static bool may_be_table(const tn_detector *d, int row_axis, int64_t least_columns) {
    const tn_type *type = &d->outputs[0]->type;
    if (type->rank != 3)
        return false;
    tn_dim rows = type->dims[row_axis], columns = type->dims[3 - row_axis];
    return !tn_dim_below(columns, least_columns) &&
           !(tn_dim_is_number(columns) && tn_dim_below(rows, columns.size));
}

// Whether only the axis of rows changes with the image.
static bool grows_along(const tn_detector *d, int row_axis) {
    const tn_dim *dims = d->outputs[0]->type.dims;
    return !tn_dim_is_number(dims[row_axis]) && tn_dim_is_number(dims[3 - row_axis]);
}

static bool are_raw_maps(const tn_detector *d, size_t first) {
    for (size_t i = first; i < d->output_count; i++)
        if (d->outputs[i]->type.rank != 5 ||
            tn_dim_below(d->outputs[i]->type.dims[4], FIRST_CLASS + 1))
            return false;
    return true;
}

// Older exports give the raw maps as well.
static tn_match match_yolov5(const tn_detector *d) {
    if (!may_be_table(d, 1, FIRST_CLASS + 1) || grows_along(d, 2) || !are_raw_maps(d, 1))
        return TN_MATCH_NONE;
    bool labelled = tenon_model_metadata(d->model, "stride") &&
                    tenon_model_metadata(d->model, "names") &&
                    !tenon_model_metadata(d->model, "task");
    bool anchored = grids_for(d, d->outputs[0]->type.dims[1], USUAL_ANCHORS) >= USUAL_GRIDS;
    return labelled || anchored || d->output_count > 1 ? TN_MATCH_CERTAIN : TN_MATCH_POSSIBLE;
}

static tn_match match_yolov5_raw(const tn_detector *d) {
    return are_raw_maps(d, 0) ? TN_MATCH_CERTAIN : TN_MATCH_NONE;
}

static tn_match match_yolov8(const tn_detector *d) {
    if (d->output_count != 1 || !may_be_table(d, 2, BOX_COLUMNS + 1) || grows_along(d, 1))
        return TN_MATCH_NONE;
    bool labelled = tenon_model_metadata(d->model, "task") != NULL;
    bool gridded = grids_for(d, d->outputs[0]->type.dims[2], 1) >= USUAL_GRIDS;
    return labelled || gridded ? TN_MATCH_CERTAIN : TN_MATCH_POSSIBLE;
}

// Never certain: one that decodes its own boxes has the same shape, and the head 'yolov5'.
static tn_match match_yolox(const tn_detector *d) {
    if (d->output_count != 1 || !d->image || !may_be_table(d, 1, FIRST_CLASS + 1) ||
        grows_along(d, 2))
        return TN_MATCH_NONE;
    tn_dim rows = d->outputs[0]->type.dims[1];
    bool countable = d->size.width && tn_dim_is_number(rows);
    return !countable || grids_for(d, rows, 1) > 0 ? TN_MATCH_POSSIBLE : TN_MATCH_NONE;
}

// ---- Decoding

// The cells of a grid, row by row, as x and y: [height * width, 2].
static tenon_value *cells(tn_builder *b, tenon_value *height, tenon_value *width) {
    tenon_value *index = tn_positions(b, tn_build(b, "Mul", height, width));
    index = tn_nms_on_axis(b, "Unsqueeze", index, 1);
    tenon_value *x = tn_build(b, "Mod", index, width), *y = tn_build(b, "Div", index, width);
    return tn_cast(b, tn_concat(b, 1, TN_VALUES(x, y)), TENON_FLOAT32);
}

static tenon_value *class_scores(tn_builder *b, tenon_value *table) {
    tenon_value *objectness = tn_nms_columns(b, table, BOX_COLUMNS, FIRST_CLASS);
    return tn_build(b, "Mul", tn_nms_columns(b, table, FIRST_CLASS, INT64_MAX), objectness);
}

static tn_dim classes_after(const tn_detector *d, int axis, int64_t first) {
    return tn_dim_sub(d->outputs[0]->type.dims[axis], tn_dim_of(first));
}

static tn_candidates decode_yolov5(tn_builder *b, const tn_detector *d) {
    tenon_value *table = tn_cast(b, d->outputs[0], TENON_FLOAT32);
    tenon_value *boxes = tn_nms_columns(b, table, 0, BOX_COLUMNS);
    return (tn_candidates){boxes, class_scores(b, table), classes_after(d, 2, FIRST_CLASS)};
}

static tn_candidates decode_yolov8(tn_builder *b, const tn_detector *d) {
    tenon_value *table = tn_cast(b, d->outputs[0], TENON_FLOAT32);
    table = tn_transpose(b, table, TN_LIST(0, 2, 1));
    tenon_value *boxes = tn_nms_columns(b, table, 0, BOX_COLUMNS);
    return (tn_candidates){boxes, tn_nms_columns(b, table, BOX_COLUMNS, INT64_MAX),
                           classes_after(d, 1, BOX_COLUMNS)};
}

// The cells of the image's grid along one of its axes.
static tenon_value *cells_along(tn_builder *b, tenon_value *length, int64_t stride) {
    length = tn_build(b, "Add", length, tn_nms_integer(b, stride - 1));
    return tn_build(b, "Div", length, tn_nms_integer(b, stride));
}

static tenon_value *joined(tn_builder *b, int64_t axis, tenon_value *before, tenon_value *more) {
    return before ? tn_concat(b, axis, TN_VALUES(before, more)) : more;
}

static tn_candidates decode_yolox(tn_builder *b, const tn_detector *d) {
    int grids = grids_for(d, d->outputs[0]->type.dims[1], 1);
    tenon_value *height = tn_detector_side(b, d, 0);
    tenon_value *width = tn_detector_side(b, d, 1);
    tenon_value *places = NULL, *strides = NULL;
    for (int i = 0; i < (grids > 0 ? grids : USUAL_GRIDS); i++) {
        int stride = TN_FIRST_STRIDE << i;
        tenon_value *down = cells_along(b, height, stride);
        tenon_value *grid = cells(b, down, cells_along(b, width, stride));
        tenon_value *size = tn_nms_float(b, (float)stride);
        strides = joined(b, 0, strides, tn_build(b, "Expand", size, tn_build(b, "Shape", grid)));
        places = joined(b, 0, places, grid);
    }
    tenon_value *table = tn_cast(b, d->outputs[0], TENON_FLOAT32);
    tenon_value *centre = tn_build(b, "Add", tn_nms_columns(b, table, 0, 2), places);
    centre = tn_build(b, "Mul", centre, strides);
    tenon_value *size = tn_build(b, "Exp", tn_nms_columns(b, table, 2, BOX_COLUMNS));
    tenon_value *boxes = tn_concat(b, 2, TN_VALUES(centre, tn_build(b, "Mul", size, strides)));
    return (tn_candidates){boxes, class_scores(b, table), classes_after(d, 2, FIRST_CLASS)};
}

// ---- YOLOv5's raw maps, [B,anchors,height,width,5+C]

static tenon_status check_anchor_count(const tn_detector *d, size_t count) {
    int64_t each = (int64_t)(count / d->output_count);
    bool suits = count % d->output_count == 0;
    for (size_t i = 0; i < d->output_count; i++)
        suits &= !tn_dim_differs(d->outputs[i]->type.dims[1], tn_dim_of(each));
    if (suits)
        return TENON_OK;
    return tn_invalid(
        "%zu anchors do not suit %zu outputs like %s; pass --anchors with a width and "
        "a height for each anchor of each output",
        count, d->output_count, tn_type_shape_text(&d->outputs[0]->type).text);
}

// A map's place when they are ordered from the finest grid, as the default anchors are. Maps whose
// heights are not fixed are taken to be in that order.
static size_t place_by_stride(const tn_detector *d, size_t index) {
    int64_t own = tenon_value_dim(d->outputs[index], 2);
    size_t place = 0;
    for (size_t i = 0; i < d->output_count; i++) {
        int64_t height = tenon_value_dim(d->outputs[i], 2);
        if (height < 0)
            return index;
        place += height > own || (height == own && i < index);
    }
    return place;
}

static tenon_value *stride_of(tn_builder *b, const tn_detector *d, size_t index) {
    int64_t place = (int64_t)place_by_stride(d, index);
    if (!d->image)
        return tn_nms_float(b, (float)(TN_FIRST_STRIDE << tn_min(place, 16)));
    tenon_value *pixels = tn_cast(b, tn_detector_side(b, d, 0), TENON_FLOAT32);
    tenon_value *rows = tn_cast(b, tn_nms_length(b, d->outputs[index], 2), TENON_FLOAT32);
    return tn_build(b, "Div", pixels, rows);
}

// One map's boxes and scores, with the anchors and the cells on one axis.
static tn_candidates decode_map(tn_builder *b, const tn_detector *d, size_t index,
                                const float *anchors, size_t count) {
    tenon_value *map = d->outputs[index], *two = tn_nms_float(b, 2);
    tenon_value *sizes =
        tn_build_constant(b, TENON_FLOAT32, &(tn_shape){3, {(int64_t)count, 1, 2}});
    if (sizes)
        tn_copy(sizes->constant->data, anchors, sizes->constant->bytes);
    tenon_value *columns = tn_nms_length(b, map, 4), *height = tn_nms_length(b, map, 2);
    tenon_value *shape = tn_concat(b, 0, TN_VALUES(tn_integers(b, TN_LIST(0, 0, -1)), columns));
    tenon_value *table = tn_build(b, "Reshape", tn_cast(b, map, TENON_FLOAT32), shape);
    table = tn_build(b, "Sigmoid", table);

    tenon_value *centre = tn_build(b, "Mul", tn_nms_columns(b, table, 0, 2), two);
    centre = tn_build(b, "Sub", centre, tn_nms_float(b, 0.5f));
    centre = tn_build(b, "Add", centre, cells(b, height, tn_nms_length(b, map, 3)));
    centre = tn_build(b, "Mul", centre, stride_of(b, d, index));
    tenon_value *size = tn_build(b, "Mul", tn_nms_columns(b, table, 2, BOX_COLUMNS), two);
    size = tn_build(b, "Mul", tn_build(b, "Mul", size, size), sizes);
    tenon_value *boxes = tn_concat(b, 3, TN_VALUES(centre, size));
    boxes = tn_reshape(b, boxes, TN_LIST(0, -1, BOX_COLUMNS));

    tenon_value *classes = tn_build(b, "Sub", columns, tn_nms_integer(b, FIRST_CLASS));
    shape = tn_concat(b, 0, TN_VALUES(tn_integers(b, TN_LIST(0, -1)), classes));
    return (tn_candidates){boxes, tn_build(b, "Reshape", class_scores(b, table), shape)};
}

static tn_candidates decode_yolov5_raw(tn_builder *b, const tn_detector *d) {
    tn_candidates all = {.classes = classes_after(d, 4, FIRST_CLASS),
                         .assumed_anchors = !d->settings->anchor_count};
    const float *anchors = all.assumed_anchors ? tn_yolov5_anchors.sizes : d->settings->anchors;
    size_t count = all.assumed_anchors ? tn_yolov5_anchors.count : d->settings->anchor_count;
    size_t each = count / d->output_count;
    TN_BUILD_TRY(b, check_anchor_count(d, count));
    for (size_t i = 0; i < d->output_count; i++) {
        size_t place = all.assumed_anchors ? place_by_stride(d, i) : i;
        tn_candidates more = decode_map(b, d, i, anchors + 2 * each * place, each);
        all.boxes = joined(b, 1, all.boxes, more.boxes);
        all.scores = joined(b, 1, all.scores, more.scores);
    }
    return all;
}

const tn_nms_head tn_yolov5_head = {"yolov5", "[B,N,5+C]", match_yolov5, decode_yolov5,
                                    TN_BOX_CENTER};
const tn_nms_head tn_yolov5_raw_head = {
    "yolov5-raw",  "[B,A,H,W,5+C] for each stride", match_yolov5_raw,     decode_yolov5_raw,
    TN_BOX_CENTER, .fixes_box_coding = true,        .takes_anchors = true};
const tn_nms_head tn_yolov8_head = {"yolov8", "[B,4+C,N]", match_yolov8, decode_yolov8,
                                    TN_BOX_CENTER};
const tn_nms_head tn_yolox_head = {
    "yolox",       "[B,N,5+C], a row for each cell of the image at strides 8, 16 and 32",
    match_yolox,   decode_yolox,
    TN_BOX_CENTER, .fixes_box_coding = true};
