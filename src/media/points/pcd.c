// The Point Cloud Library's format: a line for each thing that is said of the fields, then points.
#include <lzf.h>

#include "media/points/readers.h"

typedef enum keyword {
    FIELDS,
    SIZE,
    TYPE,
    COUNT,
    WIDTH,
    HEIGHT,
    POINTS,
    VERSION,
    VIEWPOINT,
    DATA,
    KEYWORDS
} keyword;

static const char *const keywords[KEYWORDS] = {"FIELDS", "SIZE",   "TYPE",    "COUNT",     "WIDTH",
                                               "HEIGHT", "POINTS", "VERSION", "VIEWPOINT", "DATA"};

// ---- The header

// For each keyword, the rest of its line; the line's number is 0 if there is none.
static tenon_status read_header(tn_text_lines lines, tn_text_lines *header) {
    while (!header[DATA].number && tn_lines_next(&lines)) {
        tn_word word = tn_lines_word(&lines);
        int key = 0;
        while (key < KEYWORDS && !tn_word_is(word, keywords[key]))
            key++;
        if (tn_word_is(word, "COLUMNS")) // As the first versions had it.
            key = FIELDS;
        if (key < KEYWORDS && header[key].number)
            return tn_bad_line(&lines, "%s is given twice", keywords[key]);
        if (key < KEYWORDS)
            header[key] = lines;
        else if (lines.line_end < lines.end)
            return tn_bad_line(&lines, "'%s' does not belong in a PCD header",
                               tn_word_text(word).text);
    }
    if (!header[DATA].number)
        return tn_bad_file("the file is truncated within its header, which has no DATA line");
    return header[FIELDS].number ? TENON_OK : tn_bad_file("its header has no FIELDS line");
}

// Leaves `count` alone if the line is absent.
static tenon_status read_optional(tn_text_lines *line, size_t *count) {
    return line->number ? tn_lines_count(line, count) : TENON_OK;
}

static tenon_status read_type(tn_text_lines *header, tenon_dtype *dtype) {
    static const struct {
        const char *letter;
        tenon_dtype dtype;
    } types[] = {
        {"F", TENON_FLOAT32}, {"F", TENON_FLOAT64}, {"F", TENON_FLOAT16}, {"U", TENON_UINT8},
        {"U", TENON_UINT16},  {"U", TENON_UINT32},  {"U", TENON_UINT64},  {"I", TENON_INT8},
        {"I", TENON_INT16},   {"I", TENON_INT32},   {"I", TENON_INT64},
    };
    size_t size = 4;
    TN_TRY(read_optional(&header[SIZE], &size));
    tn_word letter = header[TYPE].number ? tn_lines_word(&header[TYPE]) : (tn_word){"F", 1};
    for (size_t i = 0; i < TN_COUNT_OF(types); i++) {
        *dtype = types[i].dtype;
        if (tn_word_is(letter, types[i].letter) && tenon_dtype_size(*dtype) == size)
            return TENON_OK;
    }
    return tn_bad_file("a field has TYPE %s and SIZE %zu, which is no type of PCD's",
                       tn_word_text(letter).text, size);
}

static tenon_status declare_fields(tn_text_lines *header, tn_table *table) {
    size_t count = tn_lines_words_left(&header[FIELDS]);
    for (int key = SIZE; key <= COUNT; key++)
        if (header[key].number && tn_lines_words_left(&header[key]) != count)
            return tn_bad_line(&header[key], "%s has %zu entries, but FIELDS has %zu",
                               keywords[key], tn_lines_words_left(&header[key]), count);
    for (size_t i = 0; i < count; i++) {
        tn_stored_field field = {.count = 1};
        TN_TRY(read_type(header, &field.dtype));
        TN_TRY(read_optional(&header[COUNT], &field.count));
        if (field.count)
            TN_TRY(tn_table_add(table, tn_lines_word(&header[FIELDS]), field));
        else
            tn_lines_word(&header[FIELDS]);
    }
    return TENON_OK;
}

static tenon_status count_points(tn_text_lines *header, size_t *points) {
    if (!header[WIDTH].number && !header[POINTS].number)
        return tn_bad_file("its header has neither POINTS nor WIDTH");
    size_t width = 0, height = 1;
    TN_TRY(read_optional(&header[WIDTH], &width));
    TN_TRY(read_optional(&header[HEIGHT], &height));
    size_t grid = *points = tn_size_mul(width, height);
    TN_TRY(read_optional(&header[POINTS], points));
    if (!header[WIDTH].number || *points == grid)
        return TENON_OK;
    return tn_bad_line(&header[POINTS], "POINTS is %zu, but WIDTH and HEIGHT are %zu and %zu",
                       *points, width, height);
}

// ---- The points

static tenon_status read_ascii(tn_text_lines *body, size_t points, tn_table *table) {
    TN_TRY(tn_check_promise(points, "points", tn_size_mul(points, tn_table_row_characters(table)),
                            tn_lines_bytes_left(body)));
    TN_TRY(tn_table_allocate(table, points));
    TN_TRY(tn_table_read_lines(table, body, points, "points"));
    return tn_check_no_more_lines(body);
}

// More bytes may follow: PCL fills the file's last page.
static tenon_status read_binary(const tn_text_lines *body, size_t points, tn_table *table) {
    TN_TRY(tn_check_promise(points, "points", tn_size_mul(points, tn_table_row_bytes(table)),
                            tn_lines_bytes_left(body)));
    TN_TRY(tn_table_allocate(table, points));
    tn_table_fill_rows(table, (const uint8_t *)body->rest);
    return TENON_OK;
}

// PCL leaves padding out of compressed data, even if the header declares it. Others keep it.
static void drop_padding(tn_table *table) {
    size_t kept = 0;
    for (size_t i = 0; i < table->fields.count; i++)
        if (table->fields.items[i].columns)
            table->fields.items[kept++] = table->fields.items[i];
    table->fields.count = kept;
}

static tenon_status check_sizes(tn_table *table, size_t points, size_t packed, size_t unpacked) {
    enum { BEST_RATIO = 88 }; // LZF's longest reference takes 3 bytes, and stands for 264.
    size_t needed = tn_size_mul(points, tn_table_row_bytes(table));
    if (unpacked != needed)
        drop_padding(table);
    if (unpacked != tn_size_mul(points, tn_table_row_bytes(table)))
        return tn_bad_file("its header is wrong: %s points take %s bytes, but its compressed data "
                           "says that it holds %s",
                           tn_count_text(points).text, tn_count_text(needed).text,
                           tn_count_text(unpacked).text);
    if (unpacked > tn_size_mul(packed, BEST_RATIO))
        return tn_bad_file("its header is wrong: %s compressed bytes cannot hold %s points",
                           tn_count_text(packed).text, tn_count_text(points).text);
    return tn_check_limit(TENON_LIMIT_POINTS, points, "points");
}

// Two sizes, and then in LZF each field's values for all the points.
static tenon_status read_compressed(const tn_text_lines *body, size_t points, tn_table *table) {
    enum { SIZES = 8 };
    const uint8_t *at = (const uint8_t *)body->rest;
    if (!points || !table->names.count)
        return tn_table_allocate(table, points);
    TN_TRY(tn_check_promise(points, "points", SIZES, tn_lines_bytes_left(body)));
    size_t packed = (size_t)tn_stored_value(at, TENON_UINT32, false);
    size_t unpacked = (size_t)tn_stored_value(at + 4, TENON_UINT32, false);
    TN_TRY(tn_check_promise(points, "points", SIZES + packed, tn_lines_bytes_left(body)));
    TN_TRY(check_sizes(table, points, packed, unpacked));
    TN_SCOPED uint8_t *planes = tn_new_raw(uint8_t, unpacked);
    TN_TRY_ALLOC(planes);
    if (lzf_decompress(at + SIZES, (unsigned)packed, planes, (unsigned)unpacked) != unpacked)
        return tn_bad_file("its compressed data is damaged");
    TN_TRY(tn_table_allocate(table, points));
    for (size_t i = 0, offset = 0; i < table->fields.count; i++) {
        const tn_stored_field *field = &table->fields.items[i];
        tn_table_fill(table, field, planes + offset, tn_field_bytes(field), 0, points);
        offset += points * tn_field_bytes(field);
    }
    return TENON_OK;
}

tenon_status tn_pcd_read(const uint8_t *bytes, size_t size, tn_table *table) {
    tn_text_lines header[KEYWORDS] = {0}, *body = &header[DATA];
    size_t points;
    TN_TRY(read_header(tn_text_lines_of(bytes, size), header));
    TN_TRY(declare_fields(header, table));
    TN_TRY(count_points(header, &points));
    tn_word form = tn_lines_word(body);
    if (tn_word_is(form, "ascii"))
        return read_ascii(body, points, table);
    if (tn_word_is(form, "binary"))
        return read_binary(body, points, table);
    if (tn_word_is(form, "binary_compressed"))
        return read_compressed(body, points, table);
    if (body->line_end == body->end)
        return tn_bad_file("the file is truncated within its header");
    return tn_bad_line(body, "DATA is '%s', not ascii, binary or binary_compressed",
                       tn_word_text(form).text);
}
