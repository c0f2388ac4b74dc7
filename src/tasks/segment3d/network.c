// Reading a point segmenter's inputs from its graph.
#include "tasks/segment3d/network.h"

static const struct family {
    const char *title, *preset, *names[TN_ROLE_COUNT];
} families[] = {
    [TN_NETWORK_KPCONV] = {"KPConv",
                           "kpconv",
                           {"features", "points", "neighbors", "pools", "upsamples"}},
    [TN_NETWORK_RANDLANET] = {"RandLA-Net",
                              "randlanet",
                              {"features", "coords", "neighbor_indices", "sub_idx", "interp_idx"}},
};

static bool parse_name(const struct family *family, const char *name, tn_point_port *port) {
    *port = (tn_point_port){TN_ROLE_FEATURES};
    if (tn_equal(name, family->names[TN_ROLE_FEATURES]))
        return true;
    for (port->role = TN_ROLE_POINTS; port->role < TN_ROLE_COUNT; port->role++)
        for (port->level = 0; port->level < TN_MAX_LEVELS; port->level++) {
            tn_phrase spelt = {""};
            tn_phrase_append(&spelt, "%s%d", family->names[port->role], port->level);
            if (tn_equal(name, spelt.text))
                return true;
        }
    return false;
}

static tenon_status identify(tn_network kind, const char *name, tn_point_port *port) {
    const struct family *family = &families[kind], *other = &families[!kind];
    if (parse_name(family, name, port))
        return TENON_OK;
    tenon_error_set("%s's inputs are named %s, %s0, %s0, %s0, %s0, %s1 and so on", family->title,
                    family->names[0], family->names[1], family->names[2], family->names[3],
                    family->names[4], family->names[1]);
    if (parse_name(other, name, port))
        tenon_error_advise("this is one of %s's, so try --preset %s", other->title, other->preset);
    else
        tenon_error_advise("export the model with those names");
    return TENON_ERROR_INVALID;
}

// The length of an axis, counted from the last, or -1 if it is not fixed.
static int64_t from_end(const tenon_value *value, int axis) {
    int64_t rank = tenon_value_rank(value);
    return rank < 0 ? -1 : tenon_value_dim(value, rank - 1 - axis);
}

static tenon_status read_type(const tenon_value *value, tn_network kind, tn_point_port *port) {
    port->dtype = tenon_value_dtype(value);
    bool is_index = port->role >= TN_ROLE_NEIGHBORS;
    if (is_index ? port->dtype != TENON_INT64 && port->dtype != TENON_INT32
                 : !tn_dtype_is_float(port->dtype))
        return tn_unsupported("it must be %s", is_index ? "int64 or int32" : "floating-point");
    int64_t rank = tenon_value_rank(value);
    if (rank >= 0 && rank != 2 && rank != 3)
        return tn_unsupported("it must have a row for each point: [N,K] or [1,N,K]");
    port->has_batch = rank < 0 ? kind == TN_NETWORK_RANDLANET : rank == 3;
    if (rank == 3 && from_end(value, 2) >= 0 && from_end(value, 2) != 1)
        return tn_unsupported("its batch is fixed; export the model with a batch of 1, or a "
                              "dynamic one");
    port->width = from_end(value, 0);
    return TENON_OK;
}

static tenon_status settle_width(const tn_settings *settings, tn_point_port *port) {
    const tn_patching *patching = &settings->patching;
    long long width = port->width;
    if (port->role == TN_ROLE_FEATURES && width >= 0 && width != settings->features.count)
        return tn_invalid("it takes %lld features, but the recipe names %d; pass --features, or "
                          "the preset that the model was trained with",
                          width, settings->features.count);
    if (port->role == TN_ROLE_POINTS && width >= 0 && width != 3)
        return tn_invalid("its rows must be x, y and z");
    if (port->role == TN_ROLE_NEIGHBORS && width >= 0 && patching->neighbors_is_set &&
        patching->neighbors && width != patching->neighbors)
        return tn_invalid("it takes %lld neighbours, not %d; leave out --neighbors", width,
                          patching->neighbors);
    if (port->role >= TN_ROLE_NEIGHBORS && width < 0 && patching->network == TN_NETWORK_RANDLANET) {
        port->width = port->role == TN_ROLE_UPSAMPLES ? 1 : patching->neighbors;
        if (!port->width)
            return tn_bad_argument("its width is not fixed; pass --neighbors K");
    }
    return TENON_OK;
}

static bool leads_to_next_level(const tn_point_port *port) {
    return port->role == TN_ROLE_POOLS || port->role == TN_ROLE_UPSAMPLES;
}

// Notes the size of the level that an input has a row for each point of, if it fixes that.
static tenon_status read_rows(const tenon_value *value, tn_network kind, const tn_point_port *port,
                              tn_point_network *network) {
    int64_t rows = from_end(value, 1);
    if (rows < 0)
        return TENON_OK;
    if (kind == TN_NETWORK_KPCONV)
        return tn_unsupported("its number of points is fixed, but KPConv's differs from patch to "
                              "patch; export the model with dynamic axes");
    int level = port->level + (port->role == TN_ROLE_POOLS);
    int64_t *size = &network->level_sizes[level];
    if (rows < 1 || rows > TN_MAX_PATCH_POINTS)
        return tn_invalid("a level must have from 1 to %d points", TN_MAX_PATCH_POINTS);
    if (*size && *size != rows)
        return tn_invalid("another input gives level %d %lld points", level, (long long)*size);
    *size = rows;
    return TENON_OK;
}

static tenon_status read_port(const tenon_value *value, const tn_settings *settings, int last_level,
                              tn_point_port *port, tn_point_network *network) {
    tn_network kind = settings->patching.network;
    TN_TRY(read_type(value, kind, port));
    port->is_empty = kind == TN_NETWORK_KPCONV && leads_to_next_level(port) &&
                     port->level == last_level && (!value->use_count || from_end(value, 1) == 0);
    if (port->is_empty)
        return TENON_OK;
    network->level_count =
        (int)tn_max(network->level_count, port->level + 1 + leads_to_next_level(port));
    TN_TRY(settle_width(settings, port));
    return read_rows(value, kind, port, network);
}

static tenon_status settle_level_size(const tn_patching *patching, int level, int64_t *sizes) {
    long long above = sizes[level - 1], fixed = sizes[level];
    bool has_ratio = level <= patching->ratios.count;
    long long wanted = has_ratio ? above / (long long)patching->ratios.values[level - 1] : 0;
    if (fixed > above)
        return tn_invalid("level %d has %lld points, more than the %lld of the level before", level,
                          fixed, above);
    if (fixed && patching->ratios_is_set && fixed != wanted)
        return tn_invalid("the model takes %lld of %lld points at level %d; leave out --ratios",
                          fixed, above, level);
    if (fixed)
        return TENON_OK;
    if (!has_ratio)
        return tn_bad_argument("the model has more levels than the recipe's %d ratios; pass "
                               "--ratios with one for each, such as 4,4,4,4,2",
                               patching->ratios.count);
    if (!wanted)
        return tn_bad_argument("a patch of %d points leaves none for level %d; raise "
                               "--patch-points, or lower --ratios",
                               patching->points, level);
    sizes[level] = wanted;
    return TENON_OK;
}

static tenon_status settle_sizes(tn_patching *patching, tn_point_network *network) {
    int64_t *sizes = network->level_sizes;
    if (sizes[0] && patching->points_is_set && sizes[0] != patching->points)
        return tn_invalid(
            "the model takes %lld points, not %d; leave out --patch-points, or export "
            "it with a dynamic number",
            (long long)sizes[0], patching->points);
    if (sizes[0])
        patching->points = (int)sizes[0];
    if (!patching->points)
        return tn_bad_argument("the model's number of points is not fixed; pass --patch-points N");
    if (patching->network == TN_NETWORK_KPCONV)
        return TENON_OK;
    sizes[0] = patching->points;
    for (int level = 1; level < network->level_count; level++)
        TN_TRY(settle_level_size(patching, level, sizes));
    return TENON_OK;
}

tenon_status tn_point_network_read(const tenon_graph *graph, tn_settings *settings,
                                   tn_point_network *network) {
    *network = (tn_point_network){1, .port_count = tenon_graph_input_count(graph)};
    if (!network->port_count || network->port_count > TN_COUNT_OF(network->ports))
        return tn_invalid("a model with %zu inputs is not a point segmenter; check --preset",
                          network->port_count);
    int last_level = 0;
    for (size_t i = 0; i < network->port_count; i++) {
        const tenon_value *value = tenon_graph_input(graph, i);
        TN_TRY(tn_within_input(
            identify(settings->patching.network, value->name, &network->ports[i]), value));
        last_level = (int)tn_max(last_level, network->ports[i].level);
    }
    for (size_t i = 0; i < network->port_count; i++) {
        const tenon_value *value = tenon_graph_input(graph, i);
        TN_TRY(tn_within_input(read_port(value, settings, last_level, &network->ports[i], network),
                               value));
    }
    return settle_sizes(&settings->patching, network);
}
