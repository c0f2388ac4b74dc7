#include "vision/cloud.h"

#include "base/map.h"
#include "graph/tensor.h"

struct tenon_cloud {
    tenon_tensor *points;
    const char **fields;
    tn_arena arena;
};

static const char *const known_fields[] = {"x", "y", "z", "intensity", "r", "g", "b"};

static int64_t find(const char *const *fields, int64_t count, const char *name) {
    for (int64_t i = 0; i < count; i++)
        if (tn_equal(fields[i], name))
            return i;
    return -1;
}

static tn_phrase list_names(const char *const *names, int64_t count) {
    tn_phrase list = {""};
    for (int64_t i = 0; i < count; i++)
        tn_phrase_append(&list, "%s'%s'", i ? ", " : "", names[i]);
    return list;
}

static const char *usual_name(tn_arena *arena, int64_t column, int64_t count) {
    if (column < 3 || count == 7 || (column == 3 && count <= 5))
        return known_fields[column];
    if (count == 6)
        return known_fields[column + 1];
    return tn_arena_format(arena, "field%lld", (long long)column);
}

static tenon_status name_columns(tn_arena *arena, const char *const *given, int64_t count,
                                 const char **names) {
    tn_map seen = {0};
    for (int64_t i = 0; i < count; i++) {
        if (given && (!given[i] || !*given[i]))
            return tn_bad_argument("column %lld of the points has no name", (long long)i);
        TN_TRY_ALLOC(names[i] =
                         given ? tn_arena_string(arena, given[i]) : usual_name(arena, i, count));
        if (tn_map_get(&seen, names[i]))
            return tn_bad_argument("two fields of the points are named '%s'", names[i]);
        TN_TRY(tn_map_set(arena, &seen, names[i], &names[i]));
    }
    return TENON_OK;
}

// For each column of the cloud, the one of `names` that it comes from.
static tenon_status order_columns(const char *const *names, int64_t count, int64_t *order) {
    int64_t placed = 0;
    for (size_t k = 0; k < TN_COUNT_OF(known_fields); k++) {
        int64_t column = find(names, count, known_fields[k]);
        if (column >= 0)
            order[placed++] = column;
        else if (k < 3)
            return tn_bad_argument("the points have no field '%s', only %s", known_fields[k],
                                   list_names(names, count).text);
    }
    for (int64_t i = 0; i < count; i++)
        if (find(known_fields, TN_COUNT_OF(known_fields), names[i]) < 0)
            order[placed++] = i;
    return TENON_OK;
}

static tenon_status move_columns(tenon_tensor *points, const int64_t *order) {
    int64_t count = points->shape.dims[1], in_place = 0;
    while (in_place < count && order[in_place] == in_place)
        in_place++;
    if (in_place == count)
        return TENON_OK;
    TN_SCOPED float *before = tn_new_raw(float, count);
    TN_TRY_ALLOC(before);
    for (int64_t i = 0; i < points->shape.dims[0]; i++) {
        float *row = (float *)points->data + i * count;
        memcpy(before, row, count * sizeof *row);
        for (int64_t k = in_place; k < count; k++)
            row[k] = before[order[k]];
    }
    return TENON_OK;
}

static tenon_status fill(tenon_cloud *cloud, const tenon_tensor *points,
                         const char *const *fields) {
    int64_t count = points->shape.dims[1];
    TN_SCOPED const char **names = tn_new(const char *, count);
    TN_SCOPED int64_t *order = tn_new(int64_t, count);
    TN_TRY_ALLOC(names && order);
    TN_TRY(name_columns(&cloud->arena, fields, count, names));
    TN_TRY(order_columns(names, count, order));
    TN_TRY_ALLOC(cloud->fields = tn_arena_new(&cloud->arena, const char *, count));
    for (int64_t i = 0; i < count; i++)
        cloud->fields[i] = names[order[i]];
    TN_TRY(tenon_tensor_convert(points, TENON_FLOAT32, &cloud->points));
    return move_columns(cloud->points, order);
}

tenon_status tenon_cloud_create(const tenon_tensor *points, const char *const *fields,
                                tenon_cloud **cloud) {
    *cloud = NULL;
    if (points->place != TENON_HOST)
        return tn_bad_argument("a cloud is made from a host tensor");
    if (points->shape.rank != 2 || points->shape.dims[1] < 3)
        return tn_bad_argument("points are [N,F], with x, y and z among their F fields, not %s",
                               tn_shape_text(&points->shape).text);
    TN_TRY(tn_check_limit(TENON_LIMIT_POINTS, points->shape.dims[0], "points"));
    if (points->shape.dims[1] > TENON_MAX_CLOUD_FIELDS)
        return tn_bad_argument("the points are %s, which is over %d fields each; give a row for "
                               "each point",
                               tn_shape_text(&points->shape).text, TENON_MAX_CLOUD_FIELDS);
    TN_TRY_ALLOC(*cloud = tn_new(tenon_cloud, 1));
    tenon_status status = fill(*cloud, points, fields);
    if (status != TENON_OK) {
        tenon_cloud_free(*cloud);
        *cloud = NULL;
    }
    return status;
}

void tenon_cloud_free(tenon_cloud *cloud) {
    if (!cloud)
        return;
    tenon_tensor_free(cloud->points);
    tn_arena_free(&cloud->arena);
    tn_free(cloud);
}

const tenon_tensor *tenon_cloud_points(const tenon_cloud *cloud) {
    return cloud->points;
}

const char *tenon_cloud_field(const tenon_cloud *cloud, size_t index) {
    return index < (size_t)cloud->points->shape.dims[1] ? cloud->fields[index] : NULL;
}

int64_t tenon_cloud_find_field(const tenon_cloud *cloud, const char *name) {
    return find(cloud->fields, cloud->points->shape.dims[1], name);
}

tenon_status tn_cloud_find_feature(const tenon_cloud *cloud, const char *name, int64_t *column) {
    *column = tenon_cloud_find_field(cloud, name);
    if (*column >= 0)
        return TENON_OK;
    return tn_invalid("the feature '%s' is not among the cloud's fields (%s)", name,
                      list_names(cloud->fields, cloud->points->shape.dims[1]).text);
}
