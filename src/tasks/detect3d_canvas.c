// The image that a model scatters its pillars into must be the recipe's grid. Its maps cannot show
// that: those of a grid with half the cells each way only seem to have half the stride.
#include <tenon/engine.h>

#include "passes/infer.h"
#include "passes/passes.h"
#include "tasks/detect3d.h"

static tenon_status compare_canvases(const tenon_graph *graph, const tn_pillar_grid *grid) {
    const tenon_value *other = NULL;
    TN_EACH_NODE (node, graph) {
        const tenon_value *image = tn_node_is(node, "Conv") ? tn_input(node, 0) : NULL;
        if (!image || image->type.rank != 4 || !tn_is_scattered_into_zeros(image))
            continue;
        int64_t rows = tenon_value_dim(image, 2), columns = tenon_value_dim(image, 3);
        if (rows < 0 || columns < 0 || (rows == grid->cells[1] && columns == grid->cells[0]) ||
            (rows == grid->cells[0] && columns == grid->cells[1]))
            return TENON_OK;
        other = image;
    }
    if (!other)
        return TENON_OK;
    return tn_invalid("the model scatters its pillars into %s, but the recipe's grid has %d rows "
                      "and %d columns; check --range and --voxel-size",
                      tn_type_shape_text(&other->type).text, grid->cells[1], grid->cells[0]);
}

static tenon_status find_types(tenon_model *model) {
    TN_TRY(tenon_graph_sort(model->graph));
    TN_TRY(tn_unfold_canvases(model));
    return tn_infer_types(model);
}

tenon_status tn_check_canvas(const tenon_model *model, const tn_pillar_grid *grid) {
    if (tenon_model_is_engine(model))
        return TENON_OK;
    tenon_model *typed;
    TN_TRY(tenon_model_clone(model, &typed));
    tenon_status status = find_types(typed);
    if (status == TENON_OK)
        status = compare_canvases(typed->graph, grid);
    else if (status != TENON_ERROR_MEMORY)
        status = TENON_OK; // Whether it can run is for the backend to say.
    tenon_model_free(typed);
    return status;
}
