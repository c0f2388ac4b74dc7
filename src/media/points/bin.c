// Scans with no header: a row of little-endian float32 for each point.
#include <math.h>

#include "media/points/readers.h"

enum { KITTI_COLUMNS = 4, NUSCENES_COLUMNS = 5 };

// Fewer values than this say too little about their layout.
enum { LEAST_EVIDENCE = 200, MOST_EVIDENCE = 20000 };

static tenon_status read_rows(const uint8_t *bytes, size_t size, const char *const *names,
                              size_t columns, tenon_cloud **cloud) {
    size_t row_bytes = columns * sizeof(float);
    if (size % row_bytes)
        return tn_bad_file("its %s bytes are not a whole number of %zu-byte points, so the file is "
                           "truncated, or has other columns; if so, " TN_NAME_THE_COLUMNS,
                           tn_count_text(size).text, row_bytes);
    int64_t dims[] = {(int64_t)(size / row_bytes), (int64_t)columns};
    TN_TRY(tn_check_limit(TENON_LIMIT_POINTS, dims[0], "points"));
    tenon_tensor *values;
    if (size && (uintptr_t)bytes % _Alignof(float) == 0) {
        TN_TRY(tenon_tensor_wrap(TENON_FLOAT32, 2, dims, (void *)bytes, TENON_HOST, &values));
    } else {
        TN_TRY(tenon_tensor_create(TENON_FLOAT32, 2, dims, &values));
        tn_copy(tenon_tensor_mutable_data(values), bytes, size);
    }
    tenon_status status = tn_cloud_from_file(values, names, cloud);
    tenon_tensor_free(values);
    return status;
}

tenon_status tn_raw_read(const uint8_t *bytes, size_t size, const tn_column_names *names,
                         tenon_cloud **cloud) {
    return read_rows(bytes, size, names->items, names->count, cloud);
}

static double value_at(const uint8_t *bytes, size_t index) {
    return tn_stored_value(bytes + index * sizeof(float), TENON_FLOAT32, false);
}

// In nuScenes each fifth value is a laser's number. In rows of four, it is x, y and z in turn, so
// there the first of each five are whole numbers as often as the last.
static bool has_rings(const uint8_t *bytes, size_t count) {
    size_t rows = count / NUSCENES_COLUMNS, fractions = 0;
    for (size_t row = 0; row < rows; row++) {
        double x = value_at(bytes, row * NUSCENES_COLUMNS);
        double ring = value_at(bytes, row * NUSCENES_COLUMNS + 4);
        if (!(ring >= 0 && ring <= 255 && ring == floor(ring)))
            return false;
        fractions += x != floor(x);
    }
    return 2 * fractions > rows;
}

// How much values differ from those `columns` further on. A column is like itself, so this is
// least for the true length of a row.
static double roughness(const uint8_t *bytes, size_t count, size_t columns) {
    double sum = 0;
    for (size_t i = 0; i + columns < count; i++) {
        double step = fabs(value_at(bytes, i + columns) - value_at(bytes, i));
        sum += isfinite(step) ? step : 0;
    }
    return sum;
}

// Another length of row that suits the values far better than `columns`, or else `columns`.
static size_t likeliest_columns(const uint8_t *bytes, size_t size, size_t count, size_t columns) {
    enum { FEWEST = 3, MOST = 8 };
    const double far_better = 0.5;
    size_t best = columns;
    double least = roughness(bytes, count, columns);
    for (size_t other = FEWEST; other <= MOST; other++) {
        if (other % columns == 0 || size % (other * sizeof(float)))
            continue;
        double found = roughness(bytes, count, other);
        if (found < far_better * least) {
            least = found;
            best = other;
        }
    }
    return best;
}

tenon_status tn_bin_read(const uint8_t *bytes, size_t size, bool named_as_nuscenes,
                         tenon_cloud **cloud) {
    static const char *const names[] = {"x", "y", "z", "intensity", "ring"};
    size_t count = (size_t)tn_min((int64_t)(size / sizeof(float)), MOST_EVIDENCE);
    size_t columns = named_as_nuscenes ? NUSCENES_COLUMNS : KITTI_COLUMNS;
    if (count < LEAST_EVIDENCE)
        return read_rows(bytes, size, names, columns, cloud);
    if (has_rings(bytes, count))
        return read_rows(bytes, size, names, NUSCENES_COLUMNS, cloud);
    size_t likeliest = likeliest_columns(bytes, size, count, columns);
    if (likeliest != columns)
        return tn_bad_file(
            "its values look like %zu for each point, not %s %zu; " TN_NAME_THE_COLUMNS, likeliest,
            named_as_nuscenes ? "nuScenes'" : "KITTI's", columns);
    return read_rows(bytes, size, names, columns, cloud);
}
