// Reading how a model takes pillars.
#include "tasks/detect3d.h"

enum { USUAL_SLOTS = 32, MOST_SLOTS = 65536 };

static tenon_status refuse_inputs(const tenon_graph *graph) {
    tn_phrase names = {""};
    const tenon_value *value;
    for (size_t i = 0; (value = tenon_graph_input(graph, i)); i++)
        tn_phrase_append(&names, "%s'%s' %s", i ? ", " : "", value->name,
                         tn_type_shape_text(&value->type).text);
    tenon_error_set("a 3-D detector takes 'pillars' [P,K,F], 'cells' [P,2] and perhaps 'mask', but "
                    "the model takes %s",
                    *names.text ? names.text : "nothing");
    tenon_error_advise("of a pair of files, give the backbone as the model and the other as "
                       "--encoder");
    return TENON_ERROR_INVALID;
}

static tenon_status find_ports(const tenon_graph *graph, tn_pillar_input *input) {
    const tenon_value *value;
    for (size_t i = 0; (value = tenon_graph_input(graph, i)); i++) {
        tn_pillar_port *port = tn_equal(value->name, "pillars") ? &input->pillars
                               : tn_equal(value->name, "cells") ? &input->cells
                               : tn_equal(value->name, "mask")  ? &input->mask
                                                                : NULL;
        if (!port)
            return refuse_inputs(graph);
        *port = (tn_pillar_port){true, i, value->type};
    }
    return input->pillars.is_present && input->cells.is_present ? TENON_OK : refuse_inputs(graph);
}

static tenon_status check_port(const tn_pillar_port *port, bool suits, const char *name,
                               const char *wanted) {
    if (suits || !port->is_present)
        return TENON_OK;
    return tn_invalid("input '%s' is %s %s, but must be %s", name,
                      tenon_dtype_name(port->type.dtype), tn_type_shape_text(&port->type).text,
                      wanted);
}

static bool may_be(tn_dim dim, int64_t length) {
    return !tn_dim_is_number(dim) || dim.size == length;
}

static bool is_within(tn_dim dim, int64_t most) {
    return !tn_dim_is_number(dim) || (dim.size >= 1 && dim.size <= most);
}

static tenon_status check_ports(const tn_pillar_input *input) {
    const tn_type *pillars = &input->pillars.type, *cells = &input->cells.type;
    int rank = pillars->rank, mask_rank = input->mask.type.rank;
    bool has_axes = rank == 3 || (rank == 4 && may_be(pillars->dims[0], 1));
    TN_TRY(check_port(&input->pillars,
                      tn_dtype_is_float(pillars->dtype) && has_axes &&
                          is_within(pillars->dims[rank - 3], INT32_MAX) &&
                          is_within(pillars->dims[rank - 2], MOST_SLOTS),
                      "pillars", "floats [P,K,F] or [1,P,K,F]"));
    TN_TRY(check_port(&input->cells,
                      (cells->dtype == TENON_INT64 || cells->dtype == TENON_INT32) &&
                          cells->rank == 2 && may_be(cells->dims[1], 2) &&
                          is_within(cells->dims[0], INT32_MAX),
                      "cells", "integers [P,2], each a row and a column"));
    return check_port(&input->mask, mask_rank == rank || mask_rank == rank - 1, "mask",
                      "shaped as 'pillars' is, with a last axis of 1 or without it");
}

static int64_t fixed_or(tn_dim dim, int64_t otherwise) {
    return tn_dim_is_number(dim) ? dim.size : otherwise;
}

static tenon_status settle_sizes(const tn_settings *settings, tn_pillar_input *input) {
    const tn_dim *dims = input->pillars.type.dims + input->pillars.type.rank - 3;
    int points = settings->detect3d.pillar_points;
    if (!may_be(dims[2], settings->features.count))
        return tn_invalid("the model takes %lld features for each point, but --features lists %d",
                          (long long)dims[2].size, settings->features.count);
    input->slots = (int)fixed_or(dims[1], points ? points : USUAL_SLOTS);
    if (points > input->slots)
        return tn_invalid("the model takes %d points for each pillar, but --pillar-points is %d",
                          input->slots, points);
    input->most_points = points ? points : input->slots;
    input->rows = fixed_or(dims[0], fixed_or(input->cells.type.dims[0], -1));
    input->most_pillars =
        (int)tn_min(settings->detect3d.max_pillars, input->rows < 0 ? INT32_MAX : input->rows);
    return TENON_OK;
}

tenon_status tn_pillar_input_read(const tenon_graph *graph, const tn_settings *settings,
                                  tn_pillar_input *input) {
    TN_TRY(tn_detect3d_grid(&settings->detect3d, &input->grid));
    TN_TRY(find_ports(graph, input));
    TN_TRY(check_ports(input));
    return settle_sizes(settings, input);
}
