#include <tenon/engine.h>
#include <tenon/join.h>

#include "passes/passes.h"
#include "recipe/detect3d.h"

static tenon_status check_backbone(const tenon_graph *graph) {
    const tenon_value *input = tenon_graph_input(graph, 0);
    if (tenon_graph_find_value(graph, "cells") && tenon_graph_input_count(graph) > 1)
        return tn_invalid("the model has its encoder already; leave out --encoder");
    if (tenon_graph_input_count(graph) != 1 || input->type.rank != 4 ||
        !tn_dtype_is_float(input->type.dtype) || tenon_value_dim(input, 0) > 1)
        return tn_invalid("a backbone takes one map of floats, [1,C,H,W], and this model does not; "
                          "give the backbone as the model, and the encoder as --encoder");
    return TENON_OK;
}

static tenon_status read_grid(const tenon_recipe *recipe, tn_pillar_grid *grid) {
    tn_settings settings;
    tenon_status status = tn_recipe_resolve(recipe, NULL, &settings);
    tn_labels_release(settings.labels);
    TN_TRY(status);
    if (settings.task != TENON_TASK_DETECT3D)
        return tn_bad_argument("--encoder does not apply to the task '%s'",
                               tn_task_name(settings.task).text);
    return tn_detect3d_grid(&settings.detect3d, grid);
}

// The rows and columns of the backbone's input, which a recipe must agree with.
static tenon_status settle_size(const tenon_value *input, const tenon_recipe *recipe,
                                int64_t size[2]) {
    size[0] = tenon_value_dim(input, 2);
    size[1] = tenon_value_dim(input, 3);
    if (size[0] > 0 && size[1] > 0 && !tenon_recipe_get(recipe, "task"))
        return TENON_OK;
    tn_pillar_grid grid;
    TN_TRY(read_grid(recipe, &grid));
    for (int axis = 0; axis < 2; axis++) {
        if (size[axis] >= 0 && size[axis] != grid.cells[1 - axis])
            return tn_invalid("the backbone takes %s, but the recipe's grid has %d rows and %d "
                              "columns; check --range and --voxel-size",
                              tn_type_shape_text(&input->type).text, grid.cells[1], grid.cells[0]);
        size[axis] = grid.cells[1 - axis];
    }
    return TENON_OK;
}

static tenon_status copy_in_order(const tenon_model *model, tenon_model **copy) {
    TN_TRY(tenon_model_clone(model, copy));
    return tenon_graph_sort((*copy)->graph);
}

tenon_status tenon_model_join_encoder(const tenon_model *backbone, const tenon_model *encoder,
                                      const tenon_recipe *recipe, tenon_model **joined) {
    *joined = NULL;
    if (tenon_model_is_engine(backbone) || tenon_model_is_engine(encoder))
        return tn_unsupported("engines cannot be joined; pack the two ONNX files into one, and "
                              "build that");
    TN_TRY(check_backbone(backbone->graph));
    int64_t size[2];
    TN_TRY(settle_size(tenon_graph_input(backbone->graph, 0), recipe, size));
    tenon_model *front = NULL;
    tenon_status status = tn_within(copy_in_order(encoder, &front), "the encoder");
    if (status == TENON_OK)
        status = copy_in_order(backbone, joined);
    if (status == TENON_OK)
        status = tn_join_encoder(*joined, front, size[0], size[1]);
    for (size_t i = 0; status == TENON_OK && i < encoder->data_files.count; i++)
        status = tn_model_add_data_file(*joined, encoder->data_files.items[i]);
    tenon_model_free(front);
    if (status != TENON_OK) {
        tenon_model_free(*joined);
        *joined = NULL;
    }
    return status;
}
