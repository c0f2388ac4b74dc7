#include "media/points/table.h"

#include <math.h>

#include "base/half.h"

void tn_table_free(tn_table *table) {
    tenon_tensor_free(table->values);
    tn_arena_free(&table->arena);
    *table = (tn_table){0};
}

// ---- Declaring

static tenon_status add_column(tn_table *table, const char *name, tenon_dtype dtype) {
    TN_TRY_ALLOC(name);
    if (table->names.count == TENON_MAX_CLOUD_FIELDS)
        return tn_fail(TENON_ERROR_LIMIT, "its points have over %d values each",
                       TENON_MAX_CLOUD_FIELDS);
    TN_TRY(tn_array_push(&table->arena, &table->stored_types, dtype));
    return tn_array_push(&table->arena, &table->names, name);
}

// "xyz" is x, y and z.
static tenon_status add_letters(tn_table *table, const char *letters, tenon_dtype dtype) {
    for (; *letters; letters++)
        TN_TRY(add_column(table, tn_arena_copy(&table->arena, letters, 1), dtype));
    return TENON_OK;
}

static tenon_status add_columns(tn_table *table, tn_word name, tn_stored_field *field) {
    bool is_colour = tn_word_is(name, "rgb") || tn_word_is(name, "rgba");
    field->is_packed = is_colour && field->count == 1 && tenon_dtype_size(field->dtype) == 4;
    if (field->is_packed)
        return add_letters(table, "rgb", TENON_UINT8);
    if (field->count == name.length && (is_colour || tn_word_is(name, "xyz")))
        return add_letters(table, is_colour ? "rgb" : "xyz", field->dtype);
    const char *text = tn_arena_copy(&table->arena, name.start, name.length);
    TN_TRY_ALLOC(text);
    if (field->count == 1)
        return add_column(table, text, field->dtype);
    for (size_t i = 0; i < field->count; i++)
        TN_TRY(add_column(table, tn_arena_format(&table->arena, "%s_%zu", text, i), field->dtype));
    return TENON_OK;
}

tenon_status tn_table_add(tn_table *table, tn_word name, tn_stored_field field) {
    enum { LONGEST_NAME = 255 };
    if (name.length > LONGEST_NAME)
        return tn_bad_file("the name of the field '%s' is over %d bytes long",
                           tn_word_text(name).text, LONGEST_NAME);
    field.first_column = table->names.count;
    // Models do not see alpha, and without it the common coloured files are x, y, z, r, g, b.
    if (name.length && !tn_word_is(name, "_") && !tn_word_is(name, "alpha") && !field.length_type)
        TN_TRY(add_columns(table, name, &field));
    field.columns = table->names.count - field.first_column;
    return tn_array_push(&table->arena, &table->fields, field);
}

size_t tn_table_row_bytes(const tn_table *table) {
    size_t bytes = 0;
    for (size_t i = 0; i < table->fields.count; i++) {
        const tn_stored_field *field = &table->fields.items[i];
        bytes = tn_size_add(bytes, field->length_type ? tenon_dtype_size(field->length_type)
                                                      : tn_field_bytes(field));
    }
    return bytes;
}

size_t tn_table_row_characters(const tn_table *table) {
    size_t values = 0;
    for (size_t i = 0; i < table->fields.count; i++)
        values = tn_size_add(values, table->fields.items[i].count);
    return values ? tn_size_mul(values, 2) - 1 : 0;
}

tenon_status tn_check_promise(size_t count, const char *what, size_t needed, size_t held) {
    if (needed <= held)
        return TENON_OK;
    return tn_bad_file("the file is truncated, or its header is wrong: it promises %s %s, which "
                       "need at least %s bytes, but %s are left",
                       tn_count_text(count).text, what, tn_count_text(needed).text,
                       tn_count_text(held).text);
}

tenon_status tn_table_allocate(tn_table *table, size_t rows) {
    if (table->names.count < 3)
        return tn_bad_file("its points have %zu values each, and need x, y and z",
                           table->names.count);
    TN_TRY(tn_check_limit(TENON_LIMIT_POINTS, rows, "points"));
    int64_t dims[] = {(int64_t)rows, (int64_t)table->names.count};
    return tenon_tensor_create(TENON_FLOAT32, 2, dims, &table->values);
}

// ---- Binary values

static float *place_of(tn_table *table, size_t row, size_t column) {
    return (float *)tenon_tensor_mutable_data(table->values) + row * table->names.count + column;
}

static void unpack_colour(uint32_t packed, float *rgb) {
    for (int i = 0; i < 3; i++)
        rgb[i] = (float)(packed >> (16 - 8 * i) & 0xff);
}

static inline double read_value(const uint8_t *bytes, tenon_dtype dtype, size_t size,
                                bool big_endian) {
    union {
        uint64_t bits;
        float f32;
        double f64;
    } value = {0};
    for (size_t i = 0; i < size; i++)
        value.bits = value.bits << 8 | bytes[big_endian ? i : size - 1 - i];
    switch (dtype) {
    case TENON_FLOAT16: return tn_half_to_float((uint16_t)value.bits);
    case TENON_FLOAT32: return value.f32;
    case TENON_FLOAT64: return value.f64;
    case TENON_INT8: return (int8_t)value.bits;
    case TENON_INT16: return (int16_t)value.bits;
    case TENON_INT32: return (int32_t)value.bits;
    case TENON_INT64: return (double)(int64_t)value.bits;
    default: return (double)value.bits;
    }
}

double tn_stored_value(const uint8_t *bytes, tenon_dtype dtype, bool big_endian) {
    return read_value(bytes, dtype, tenon_dtype_size(dtype), big_endian);
}

void tn_table_fill(tn_table *table, const tn_stored_field *field, const uint8_t *bytes,
                   size_t stride, size_t first_row, size_t rows) {
    if (!field->columns || !rows)
        return;
    size_t size = tenon_dtype_size(field->dtype);
    float *first = place_of(table, first_row, field->first_column);
    for (size_t row = 0; row < rows; row++) {
        const uint8_t *from = bytes + row * stride;
        float *to = first + row * table->names.count;
        if (field->is_packed)
            unpack_colour((uint32_t)read_value(from, TENON_UINT32, 4, field->big_endian), to);
        else
            for (size_t i = 0; i < field->columns; i++)
                to[i] = (float)read_value(from + i * size, field->dtype, size, field->big_endian);
    }
}

void tn_table_fill_rows(tn_table *table, const uint8_t *bytes) {
    enum { BLOCK = 1024 }; // Rows that stay in the cache from one field to the next.
    size_t rows = (size_t)tenon_tensor_dims(table->values)[0], stride = tn_table_row_bytes(table);
    for (size_t row = 0; row < rows; row += BLOCK) {
        const uint8_t *at = bytes + row * stride;
        for (size_t i = 0; i < table->fields.count; i++) {
            const tn_stored_field *field = &table->fields.items[i];
            tn_table_fill(table, field, at, stride, row,
                          (size_t)tn_min(BLOCK, (int64_t)(rows - row)));
            at += tn_field_bytes(field);
        }
    }
}

// ---- Text

// A float's bits hold the colour. But some writers declare a float and print the integer, which
// shows: the bits of a colour make a float that is tiny, or else huge and negative.
static uint32_t packed_bits(tn_word word, double value, tenon_dtype dtype) {
    if (dtype != TENON_FLOAT32 || tn_word_is_digits(word))
        return fabs(value) <= UINT32_MAX ? (uint32_t)(int64_t)value : 0;
    return tn_float_bits((float)value);
}

// `to` may be NULL.
static tenon_status read_field(tn_text_lines *lines, const tn_stored_field *field, float *to) {
    size_t count = field->count;
    if (field->length_type)
        TN_TRY(tn_lines_count(lines, &count));
    for (size_t i = 0; i < count; i++) {
        tn_text_lines before = *lines;
        double value;
        TN_TRY(tn_lines_real(lines, &value));
        if (to && field->is_packed)
            unpack_colour(packed_bits(tn_lines_word(&before), value, field->dtype), to);
        else if (to && i < field->columns)
            to[i] = (float)value;
    }
    return TENON_OK;
}

tenon_status tn_table_read_lines(tn_table *table, tn_text_lines *lines, size_t rows,
                                 const char *what) {
    for (size_t row = 0; row < rows; row++) {
        if (!tn_lines_next(lines))
            return tn_bad_file("the file is truncated: it promises %s %s, but has %s",
                               tn_count_text(rows).text, what, tn_count_text(row).text);
        for (size_t i = 0; i < table->fields.count; i++) {
            const tn_stored_field *field = &table->fields.items[i];
            TN_TRY(read_field(lines, field,
                              table->values ? place_of(table, row, field->first_column) : NULL));
        }
        if (tn_lines_words_left(lines))
            return tn_bad_line(lines, "it has more values than the header declares");
    }
    return TENON_OK;
}

tenon_status tn_check_no_more_lines(tn_text_lines *lines) {
    return tn_lines_next(lines) ? tn_bad_line(lines, "the file goes on past what its header counts")
                                : TENON_OK;
}

// ---- The cloud

// Each usual name, and then what else files call it, the likeliest first.
static const char *const spellings[][8] = {
    {"r", "red", "diffuse_red"},
    {"g", "green", "diffuse_green"},
    {"b", "blue", "diffuse_blue"},
    {"x"},
    {"y"},
    {"z"},
    {"intensity", "scalar_intensity", "reflectance", "scalar_reflectance", "remission",
     "reflectivity", "i"},
};

// Renames the column that is spelled in one of these ways, and gives its index, or -1.
static int64_t claim_column(tn_table *table, const char *const *ways) {
    for (size_t i = 0; i < table->names.count; i++)
        if (tn_equal(table->names.items[i], ways[0]))
            return (int64_t)i;
    for (const char *const *way = ways; *way; way++)
        for (size_t i = 0; i < table->names.count; i++) {
            const char **name = &table->names.items[i];
            if (tn_word_is((tn_word){*name, strlen(*name)}, *way)) {
                *name = ways[0];
                return (int64_t)i;
            }
        }
    return -1;
}

// Floats may run to 1, and 16-bit colours to 65535, but either may also hold plain bytes.
static void rescale_colours(tn_table *table, const int64_t *columns) {
    tenon_dtype dtype = table->stored_types.items[columns[0]];
    bool is_real = dtype == TENON_FLOAT16 || dtype == TENON_FLOAT32 || dtype == TENON_FLOAT64;
    if (!is_real && dtype != TENON_UINT16)
        return;
    size_t rows = (size_t)tenon_tensor_dims(table->values)[0];
    float brightest = 0;
    for (size_t row = 0; row < rows; row++)
        for (int i = 0; i < 3; i++)
            brightest = fmaxf(brightest, *place_of(table, row, columns[i]));
    if (is_real ? brightest > 1 : brightest <= 255)
        return;
    for (size_t row = 0; row < rows; row++)
        for (int i = 0; i < 3; i++) {
            float *level = place_of(table, row, columns[i]);
            *level = is_real ? *level * 255 : *level / 257;
        }
}

tenon_status tn_table_to_cloud(tn_table *table, tenon_cloud **cloud) {
    int64_t columns[TN_COUNT_OF(spellings)];
    for (size_t i = 0; i < TN_COUNT_OF(spellings); i++)
        columns[i] = claim_column(table, spellings[i]);
    if (columns[0] >= 0 && columns[1] >= 0 && columns[2] >= 0)
        rescale_colours(table, columns);
    return tn_cloud_from_file(table->values, table->names.items, cloud);
}

tenon_status tn_cloud_from_file(const tenon_tensor *values, const char *const *names,
                                tenon_cloud **cloud) {
    tenon_status status = tenon_cloud_create(values, names, cloud);
    return status == TENON_ERROR_ARGUMENT ? TENON_ERROR_FORMAT : status;
}
