// What the readers of point files share: from the fields that a header declares, to a cloud.
#ifndef TN_MEDIA_POINTS_TABLE_H
#define TN_MEDIA_POINTS_TABLE_H

#include <tenon/cloud.h>

#include "base/array.h"
#include "media/points/lines.h"

// A field as its file stores it.
typedef struct tn_stored_field {
    tenon_dtype dtype;
    size_t count; // Of values, for each point.
    bool big_endian;
    tenon_dtype length_type; // Set for a PLY list, which gives its own count before its values.
    // tn_table_add sets the rest.
    size_t first_column, columns; // Padding and lists have no columns.
    bool is_packed;               // Red, green and blue, in one 32-bit value.
} tn_stored_field;

// All zeros is an empty one.
typedef struct tn_table {
    tn_arena arena;
    TN_ARRAY(tn_stored_field) fields;
    TN_ARRAY(const char *) names; // Of the columns.
    TN_ARRAY(tenon_dtype) stored_types;
    tenon_tensor *values;
} tn_table;

void tn_table_free(tn_table *table);

// Declares the next field. One that has no name, or is named "_", is passed over.
tenon_status tn_table_add(tn_table *table, tn_word name, tn_stored_field field);

static inline size_t tn_field_bytes(const tn_stored_field *field) {
    return tn_size_mul(field->count, tenon_dtype_size(field->dtype));
}

// The least that a point takes, in a binary file and in text.
size_t tn_table_row_bytes(const tn_table *table);
size_t tn_table_row_characters(const tn_table *table);

// Fails unless the file has the `needed` bytes for `count` of `what`, such as "points".
tenon_status tn_check_promise(size_t count, const char *what, size_t needed, size_t held);

// Makes room, once the fields are declared and the file is known to be long enough.
tenon_status tn_table_allocate(tn_table *table, size_t rows);

// One binary value.
double tn_stored_value(const uint8_t *bytes, tenon_dtype dtype, bool big_endian);

// Fills one field of `rows` points, from binary values that are `stride` bytes apart.
void tn_table_fill(tn_table *table, const tn_stored_field *field, const uint8_t *bytes,
                   size_t stride, size_t first_row, size_t rows);

// Fills every point, from binary rows with no lists.
void tn_table_fill_rows(tn_table *table, const uint8_t *bytes);

// Reads the next `rows` lines, and keeps their values if the table has been given room.
tenon_status tn_table_read_lines(tn_table *table, tn_text_lines *lines, size_t rows,
                                 const char *what);

// Fails if there is another line.
tenon_status tn_check_no_more_lines(tn_text_lines *lines);

// Gives the columns their usual names, and colours their usual range.
tenon_status tn_table_to_cloud(tn_table *table, tenon_cloud **cloud);

// For values that come from a file: what is wrong with them is the file's fault.
tenon_status tn_cloud_from_file(const tenon_tensor *values, const char *const *names,
                                tenon_cloud **cloud);

#endif
