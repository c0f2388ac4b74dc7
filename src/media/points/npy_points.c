// Points in a .npy file: a plain array whose last axis is a point, or an array of records.
#include <stdlib.h>

#include "media/npy_layout.h"
#include "media/points/readers.h"

// ---- Plain arrays

static tenon_status rows_to_cloud(tenon_tensor *array, const tn_column_names *names,
                                  tenon_cloud **cloud) {
    size_t rank = tenon_tensor_rank(array);
    const int64_t *dims = tenon_tensor_dims(array);
    if (rank != 2 && rank != 3)
        return tn_bad_file("points are an array [N,F] or [H,W,F], but it has %zu ax%ss", rank,
                           rank == 1 ? "i" : "e");
    int64_t rows[] = {rank == 2 ? dims[0] : dims[0] * dims[1], dims[rank - 1]};
    if (names->count && (int64_t)names->count != rows[1])
        return tn_bad_file("its points have %lld values each, but %zu fields are named",
                           (long long)rows[1], names->count);
    tenon_tensor *points;
    TN_TRY(tenon_tensor_wrap(tenon_tensor_dtype(array), 2, rows, tenon_tensor_mutable_data(array),
                             TENON_HOST, &points));
    tenon_status status = tn_cloud_from_file(points, names->count ? names->items : NULL, cloud);
    tenon_tensor_free(points);
    return status;
}

static tenon_status read_plain(const uint8_t *bytes, size_t size, const tn_npy_layout *layout,
                               const tn_column_names *names, tenon_cloud **cloud) {
    tenon_tensor *array;
    TN_TRY(tn_npy_read_elements(bytes, size, layout, &array));
    tenon_status status = rows_to_cloud(array, names, cloud);
    tenon_tensor_free(array);
    return status;
}

// ---- Records, which are described as [('x', '<f4'), ('normal', '<f4', (3,)), ('', '|V4')]

static bool take(const char **at, char wanted) {
    *at += strspn(*at, ", \t\n");
    bool found = **at == wanted;
    *at += found;
    return found;
}

static bool take_string(const char **at, tn_word *word) {
    const char *end = take(at, '\'') || take(at, '"') ? strchr(*at, (*at)[-1]) : NULL;
    if (!end)
        return false;
    *word = (tn_word){*at, (size_t)(end - *at)};
    *at = end + 1;
    return true;
}

static bool take_shape(const char **at, size_t *count) {
    if (!take(at, '('))
        return true;
    while (!take(at, ')')) {
        if (**at < '0' || **at > '9')
            return false;
        *count = tn_size_mul(*count, strtoull(*at, (char **)at, 10));
    }
    return true;
}

// Padding, bytes and strings are passed over.
static tenon_status declare(tn_table *table, tn_word name, tn_word type, size_t count) {
    tn_stored_field field = {tn_npy_dtype(type.start, type.length), count, *type.start == '>'};
    if (field.dtype)
        return count ? tn_table_add(table, name, field) : TENON_OK;
    if (type.length < 3 || !strchr("VSU", type.start[1]))
        return tn_unsupported("its field '%s' is of type '%s'; save integers or floats",
                              tn_word_text(name).text, tn_word_text(type).text);
    field.dtype = type.start[1] == 'U' ? TENON_UINT32 : TENON_UINT8;
    field.count = tn_size_mul(count, strtoull(type.start + 2, NULL, 10));
    return field.count ? tn_table_add(table, (tn_word){0}, field) : TENON_OK;
}

static tenon_status declare_records(const tn_npy_layout *layout, tn_table *table) {
    const char *at = tn_arena_copy(&table->arena, layout->records, layout->records_length);
    TN_TRY_ALLOC(at);
    for (take(&at, '['); !take(&at, ']');) {
        tn_word name, type;
        size_t count = 1;
        if (!take(&at, '(') || !take_string(&at, &name) || !take_string(&at, &type) ||
            !take_shape(&at, &count) || !take(&at, ')'))
            return tn_unsupported("its records are nested or damaged; save a flat list of fields");
        TN_TRY(declare(table, name, type, count));
    }
    return TENON_OK;
}

static tenon_status read_records(const uint8_t *bytes, size_t size, const tn_npy_layout *layout,
                                 tn_table *table, tenon_cloud **cloud) {
    if (layout->fortran_order && layout->rank > 1)
        return tn_unsupported("its records are in Fortran order; save them with order='C'");
    TN_TRY(declare_records(layout, table));
    size_t rows = 1;
    for (size_t axis = 0; axis < layout->rank; axis++)
        rows = tn_size_mul(rows, (size_t)layout->dims[axis]);
    TN_TRY(tn_check_promise(rows, "points", tn_size_mul(rows, tn_table_row_bytes(table)),
                            size - layout->data_at));
    TN_TRY(tn_table_allocate(table, rows));
    tn_table_fill_rows(table, bytes + layout->data_at);
    return tn_table_to_cloud(table, cloud);
}

tenon_status tn_npy_read_points(const uint8_t *bytes, size_t size, const tn_column_names *names,
                                tenon_cloud **cloud) {
    tn_npy_layout layout;
    TN_TRY(tn_npy_read_layout(bytes, size, &layout));
    if (!layout.records)
        return read_plain(bytes, size, &layout, names, cloud);
    tn_table table = {0};
    tenon_status status = read_records(bytes, size, &layout, &table, cloud);
    tn_table_free(&table);
    return status;
}
