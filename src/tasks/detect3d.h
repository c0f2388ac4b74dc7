// What the files of the 3-D detection task share.
#ifndef TN_TASKS_DETECT3D_H
#define TN_TASKS_DETECT3D_H

#include "recipe/detect3d.h"
#include "tasks/task.h"

// One of the model's inputs.
typedef struct tn_pillar_port {
    bool is_present;
    size_t index;
    tn_type type;
} tn_pillar_port;

// How a model takes pillars.
typedef struct tn_pillar_input {
    tn_pillar_grid grid;
    tn_pillar_port pillars, cells, mask;
    int64_t rows; // Of "pillars", if the model fixes them; else -1.
    int slots;    // In each row.
    int most_points, most_pillars;
} tn_pillar_input;

tenon_status tn_pillar_input_read(const tenon_graph *graph, const tn_settings *settings,
                                  tn_pillar_input *input);

// Passes a model whose graph does not show the size of what it scatters into.
tenon_status tn_check_canvas(const tenon_model *model, const tn_pillar_grid *grid);

// Makes the session's inputs, which the caller frees. `found` counts the pillars, even those beyond
// the cap.
tenon_status tn_pillar_input_make(const tn_pillar_input *input, const tn_cloud_call *call,
                                  tenon_tensor **tensors, int64_t *found);

// A head's output, as a table with a row for each cell and `width` columns for each anchor.
typedef struct tn_head_map {
    const char *name;
    tn_table table;
    int64_t width;
} tn_head_map;

typedef struct tn_head_maps {
    tn_head_map classes, boxes, directions;
    int64_t rows, columns, anchors; // The cells, and the anchors in each.
} tn_head_maps;

// Tells the three outputs apart, and checks them against the anchors and the grid.
tenon_status tn_head_maps_find(const tn_model_output outputs[3], const tn_settings *settings,
                               const tn_pillar_grid *grid, tn_head_maps *maps);

// Sets "boxes3d", "scores" and "classes". With NULL maps, they are empty.
tenon_status tn_anchors_decode(const tn_head_maps *maps, const tn_settings *settings,
                               const tn_pillar_grid *grid, tenon_instances *instances);

#endif
