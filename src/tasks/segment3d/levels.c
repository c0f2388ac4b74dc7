// A patch's levels, and the tables of neighbours within and between them.
#include "tasks/segment3d/network.h"
#include "vision/points/tree.h"

// Each part is NULL until something needs it.
typedef struct level {
    tenon_tensor *points;
    tenon_point_tree *tree;
    tenon_tensor *neighbors;
} level;

typedef struct pyramid {
    const tn_point_network *network;
    const tn_patching *patching;
    const tenon_tensor *features;
    tn_workers workers;
    level levels[TN_MAX_LEVELS + 1];
} pyramid;

static double cell_of(const tn_patching *patching, int depth) {
    return ldexp((float)patching->cell, depth);
}

static tenon_status first_rows(const tenon_tensor *table, int64_t count, tenon_tensor **rows) {
    return tn_tensor_from(table->dtype, &(tn_shape){2, {count, table->shape.dims[1]}}, table->data,
                          rows);
}

static tenon_status reach_level(pyramid *p, int depth) {
    tenon_tensor **points = &p->levels[depth].points;
    if (*points)
        return TENON_OK;
    TN_TRY(reach_level(p, depth - 1));
    const tenon_tensor *above = p->levels[depth - 1].points;
    if (p->patching->network == TN_NETWORK_RANDLANET)
        return first_rows(above, p->network->level_sizes[depth], points);
    return tn_points_subsample(tn_points_of(above), (float)cell_of(p->patching, depth), p->workers,
                               points, NULL);
}

static tenon_status longest_row(const pyramid *p, const tenon_point_tree *tree, tn_points queries,
                                double radius, int64_t *width) {
    TN_SCOPED int64_t *counts = tn_new_raw(int64_t, queries.count);
    TN_TRY_ALLOC(counts);
    TN_TRY(tn_point_tree_count(tree, queries, radius, p->patching->neighbors, counts, p->workers));
    *width = 1;
    for (int64_t row = 0; row < queries.count; row++)
        *width = tn_max(*width, counts[row]);
    return TENON_OK;
}

// RandLA-Net has no shadow point, so rows that are wider than a level go round it again.
static void repeat_neighbors(tenon_tensor *table, int64_t found) {
    int64_t width = table->shape.dims[1], *indices = table->data;
    for (int64_t row = 0; found < width && row < table->shape.dims[0]; row++, indices += width)
        for (int64_t i = found; i < width; i++)
            indices[i] = indices[i - found];
}

// For each point of level `from`, its neighbours in level `among`, whose radius KPConv uses.
static tenon_status search(pyramid *p, int from, int among, int64_t width, tenon_tensor **table) {
    TN_TRY(reach_level(p, from));
    TN_TRY(reach_level(p, among));
    level *searched = &p->levels[among];
    if (!searched->tree)
        TN_TRY(tn_point_tree_create(tn_points_of(searched->points), p->workers, &searched->tree));
    tn_points queries = tn_points_of(p->levels[from].points);
    bool by_radius = p->patching->network == TN_NETWORK_KPCONV;
    double radius = by_radius ? p->patching->conv_radius * cell_of(p->patching, among) : INFINITY;
    if (width < 0)
        TN_TRY(longest_row(p, searched->tree, queries, radius, &width));
    TN_TRY(tn_tensor_create(TENON_INT64, &(tn_shape){2, {queries.count, width}}, table));
    tn_neighbour_rows rows = {width, .indices = (*table)->data};
    TN_TRY(tn_point_tree_search(searched->tree, queries, radius, rows, p->workers));
    if (!by_radius)
        repeat_neighbors(*table, searched->tree->count);
    return TENON_OK;
}

static tenon_status find_pools(pyramid *p, const tn_point_port *port, tenon_tensor **table) {
    // RandLA-Net's next level is the first points of this one, whose neighbours may be known.
    const tenon_tensor *known = p->levels[port->level].neighbors;
    if (p->patching->network == TN_NETWORK_RANDLANET && known &&
        known->shape.dims[1] == port->width)
        return first_rows(known, p->network->level_sizes[port->level + 1], table);
    return search(p, port->level + 1, port->level, port->width, table);
}

// float32 or int64 [rows, width]. The caller frees it, also after a failure.
static tenon_status make_table(pyramid *p, const tn_point_port *port, tenon_tensor **table) {
    level *own = &p->levels[port->level];
    if (port->is_empty)
        return tn_tensor_create(TENON_INT64, &(tn_shape){2, {0, port->width < 0 ? 1 : port->width}},
                                table);
    TN_TRY(reach_level(p, port->level));
    switch (port->role) {
    case TN_ROLE_FEATURES: *table = tn_tensor_retain(p->features); return TENON_OK;
    case TN_ROLE_POINTS: *table = tn_tensor_retain(own->points); return TENON_OK;
    case TN_ROLE_POOLS: return find_pools(p, port, table);
    case TN_ROLE_UPSAMPLES: return search(p, port->level, port->level + 1, port->width, table);
    default:
        TN_TRY(search(p, port->level, port->level, port->width, &own->neighbors));
        *table = tn_tensor_retain(own->neighbors);
        return TENON_OK;
    }
}

// A copy in the port's type and rank.
static tenon_status fit_to_port(const tenon_tensor *table, const tn_point_port *port,
                                tenon_tensor **input) {
    const int64_t *dims = table->shape.dims;
    tn_shape shape = port->has_batch ? (tn_shape){3, {1, dims[0], dims[1]}} : table->shape;
    if (port->dtype == table->dtype)
        return tn_tensor_from(port->dtype, &shape, table->data, input);
    TN_TRY(tn_tensor_create(port->dtype, &shape, input));
    tn_tensor_cast(table, *input);
    return TENON_OK;
}

static tenon_status feed(pyramid *p, tenon_tensor **inputs) {
    for (size_t i = 0; i < p->network->port_count; i++) {
        tenon_tensor *table = NULL;
        tenon_status status = make_table(p, &p->network->ports[i], &table);
        if (status == TENON_OK)
            status = fit_to_port(table, &p->network->ports[i], &inputs[i]);
        tenon_tensor_free(table);
        TN_TRY(status);
    }
    return TENON_OK;
}

tenon_status tn_point_network_feed(const tn_point_network *network, const tn_patching *patching,
                                   const tenon_tensor *points, const tenon_tensor *features,
                                   tn_workers workers, tenon_tensor **inputs) {
    pyramid p = {network, patching, features, workers, {{tn_tensor_retain(points)}}};
    tenon_status status = feed(&p, inputs);
    for (int depth = 0; depth < network->level_count; depth++) {
        tenon_tensor_free(p.levels[depth].points);
        tenon_point_tree_free(p.levels[depth].tree);
        tenon_tensor_free(p.levels[depth].neighbors);
    }
    return status;
}
