// Guessing a model's family from the shapes that it declares. A guess is only ever advice: shapes
// do not tell a mean, a deviation or a channel order.
#include "recipe/head.h"
#include "recipe/stored.h"

enum { MOST_OUTPUTS = 5 };

// Lengths that are not fixed are -1.
typedef struct shapes {
    tn_extent image;
    bool grey;
    size_t count;
    tn_shape outputs[MOST_OUTPUTS];
} shapes;

static tn_shape shape_of(const tenon_value *value) {
    tn_shape shape = {value ? (int)tn_max(tenon_value_rank(value), 0) : 0};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = tn_min(tenon_value_dim(value, axis), INT32_MAX);
    return shape;
}

static int64_t last(const tn_shape *shape) {
    return shape->rank ? shape->dims[shape->rank - 1] : -1;
}

static bool has_cells(const shapes *s, int64_t count) {
    return s->image.width > 0 && s->image.height > 0 && count > 0 &&
           tn_grid_count(s->image, count) > 0;
}

// [1,A,B], from a detector.
static const char *for_table(const shapes *s, int64_t rows, int64_t columns) {
    if (rows % 3 == 0 && has_cells(s, rows / 3))
        return "--preset yolov5";
    if (has_cells(s, rows))
        return "--preset yolox";
    if (has_cells(s, columns) || (rows > 4 && columns < 0))
        return "--preset yolov8";
    if (rows > 0 && columns == 6)
        return "--preset yolov10";
    if (rows == 300)
        return "--preset rtdetr";
    if (rows < 0 && columns > 5 && s->image.height < 0)
        return "--preset yolov5 or yolox";
    return rows < 0 && columns < 0 ? "--preset yolov5, yolov8 or yolox" : NULL;
}

// Four axes: a map, unless its sides are far below the image's.
static const char *for_map(const shapes *s, const int64_t *dims) {
    bool channels_last = dims[3] > 0 && (dims[1] < 0 || dims[1] == s->image.height);
    int64_t channels = dims[channels_last ? 3 : 1], height = dims[channels_last ? 1 : 2];
    if (height > 0 && (height * 8 < s->image.height || height > s->image.height))
        return NULL;
    if (channels == 1 && !channels_last)
        return "--preset modnet";
    if (channels == 1 || channels == 2)
        return "--task matte with its --mean and --std";
    return channels > 2 ? "--task segment with its --mean and --std" : NULL;
}

static bool is_list(const tn_shape *shape) {
    int long_axes = 0;
    for (int axis = shape->rank > 1; axis < shape->rank; axis++)
        long_axes += shape->dims[axis] < 0 ? 2 : shape->dims[axis] > 1;
    return long_axes == 1;
}

static const char *for_one_output(const shapes *s) {
    const tn_shape *shape = &s->outputs[0];
    if (shape->rank == 2 && shape->dims[0] != 1 && (last(shape) == 6 || last(shape) == 7))
        return "--head rows with --columns, if it gives finished detections";
    if (is_list(shape))
        return s->grey ? "--task classify with its --mean and --std" : "--preset imagenet";
    if (shape->rank == 3)
        return for_table(s, shape->dims[1], shape->dims[2]);
    return shape->rank == 4 ? for_map(s, shape->dims) : NULL;
}

static const char *for_several_outputs(const shapes *s) {
    const tn_shape *first = &s->outputs[0], *second = &s->outputs[1];
    if (s->count >= 4 && first->rank == 2 && last(first) == 1 && last(second) == 4)
        return "the detector's own preset with --head nms";
    if (first->rank == 5)
        return "--preset yolov7 --head yolov5-raw";
    if (first->rank == 3 && second->rank == 4 && s->count == 2) // With the masks' prototypes.
        return for_table(s, first->dims[1], first->dims[2]);
    if (first->rank == 2 && last(first) == 4)
        return "--preset torchvision or detectron2";
    if (s->count == 3 && first->rank == 2 && second->rank == 3 && last(second) == 4)
        return "--preset rtdetr";
    if (s->count != 2 || first->rank != 3 || second->rank != 3 ||
        (last(first) != 4 && last(second) != 4))
        return NULL;
    if (first->dims[1] == 100)
        return "--preset detr";
    return first->dims[1] == 300 ? "--preset rtdetr" : "--head boxes with its --mean and --std";
}

// Their inputs are bound by name, so the names tell.
const char *tn_recipe_suggest_for_clouds(const tenon_graph *graph, tenon_task *task) {
    bool has_pillars = tenon_graph_find_value(graph, "pillars");
    *task = has_pillars ? TENON_TASK_DETECT3D : TENON_TASK_SEGMENT3D;
    if (has_pillars)
        return "--preset pointpillars";
    if (tenon_graph_find_value(graph, "neighbors0"))
        return "--preset kpconv or kpconv-s3dis";
    if (tenon_graph_find_value(graph, "neighbor_indices0"))
        return "--preset randlanet or randlanet-s3dis";
    return NULL;
}

const char *tn_recipe_suggest(const tenon_graph *graph) {
    tenon_task task;
    const char *by_names = tn_recipe_suggest_for_clouds(graph, &task);
    if (by_names)
        return by_names;
    tn_shape input = shape_of(tenon_graph_input(graph, 0));
    shapes s = {.count = tenon_graph_output_count(graph)};
    if ((input.rank != 3 && input.rank != 4) || !s.count)
        return NULL;
    const int64_t *axes = input.dims + input.rank - 3;
    bool channels_last = axes[0] != 1 && axes[0] != 3 && (axes[2] == 1 || axes[2] == 3);
    int64_t channels = axes[channels_last ? 2 : 0];
    if (channels > 3)
        return s.count == 3 && input.rank == 4 ? "--preset pointpillars with its --encoder" : NULL;
    s.grey = channels == 1;
    s.image = (tn_extent){(int)axes[channels_last ? 1 : 2], (int)axes[channels_last ? 0 : 1]};
    for (size_t i = 0; i < MOST_OUTPUTS; i++)
        s.outputs[i] = shape_of(tenon_graph_output(graph, i));
    return s.count == 1 ? for_one_output(&s) : for_several_outputs(&s);
}
