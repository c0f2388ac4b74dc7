// A PLY file declares elements, such as vertices and faces, and then holds the rows of each in
// turn.
#include "media/points/readers.h"

typedef enum encoding { UNSTATED, ASCII, LITTLE, BIG } encoding;

typedef struct ply_reader {
    tn_text_lines header, body;
    encoding encoding;
    tn_table *vertices;
} ply_reader;

// ---- The header

static tenon_status read_type(tn_text_lines *lines, tn_word word, tenon_dtype *dtype) {
    static const struct {
        const char *name;
        tenon_dtype dtype;
    } types[] = {
        {"char", TENON_INT8},     {"uchar", TENON_UINT8},    {"short", TENON_INT16},
        {"ushort", TENON_UINT16}, {"int", TENON_INT32},      {"uint", TENON_UINT32},
        {"float", TENON_FLOAT32}, {"double", TENON_FLOAT64}, {"long", TENON_INT64},
        {"ulong", TENON_UINT64},  {"half", TENON_FLOAT16},
    };
    for (size_t i = 0; i < TN_COUNT_OF(types); i++) {
        *dtype = types[i].dtype;
        if (tn_word_is(word, types[i].name) || tn_word_is(word, tenon_dtype_name(*dtype)))
            return TENON_OK;
    }
    return tn_bad_line(lines, "'%s' is not a type of PLY's", tn_word_text(word).text);
}

static tenon_status read_property(ply_reader *reader, tn_table *table) {
    tn_text_lines *lines = &reader->header;
    tn_stored_field field = {.count = 1, .big_endian = reader->encoding == BIG};
    tn_word type = tn_lines_word(lines);
    if (tn_word_is(type, "list")) {
        TN_TRY(read_type(lines, tn_lines_word(lines), &field.length_type));
        type = tn_lines_word(lines);
    }
    TN_TRY(read_type(lines, type, &field.dtype));
    tn_word name = tn_lines_word(lines);
    if (!name.length)
        return tn_bad_line(lines, "the property has no name");
    return tn_table_add(table, table == reader->vertices ? name : (tn_word){0}, field);
}

static tenon_status read_format(ply_reader *reader) {
    tn_word word = tn_lines_word(&reader->body);
    reader->encoding = tn_word_is(word, "ascii")                  ? ASCII
                       : tn_word_is(word, "binary_little_endian") ? LITTLE
                       : tn_word_is(word, "binary_big_endian")    ? BIG
                                                                  : UNSTATED;
    return reader->encoding ? TENON_OK
                            : tn_bad_line(&reader->body,
                                          "the format is '%s', not ascii, binary_little_endian or "
                                          "binary_big_endian",
                                          tn_word_text(word).text);
}

// Checks the header's keywords, and leaves `body` at its end.
static tenon_status find_body(ply_reader *reader) {
    tn_text_lines *lines = &reader->body;
    bool in_element = false;
    while (tn_lines_next(lines)) {
        tn_word key = tn_lines_word(lines);
        if (tn_word_is(key, "end_header"))
            return reader->encoding ? TENON_OK : tn_bad_file("its header has no 'format' line");
        if (lines->line_end == lines->end)
            break;
        in_element |= tn_word_is(key, "element");
        if (tn_word_is(key, "format"))
            TN_TRY(read_format(reader));
        else if (tn_word_is(key, "property") && !in_element)
            return tn_bad_line(lines, "the property belongs to no element");
        else if (!tn_word_is(key, "element") && !tn_word_is(key, "property") &&
                 !tn_word_is(key, "comment") && !tn_word_is(key, "obj_info"))
            return tn_bad_line(lines, "'%s' does not belong in a PLY header",
                               tn_word_text(key).text);
    }
    return tn_bad_file("the file is truncated within its header, which has no 'end_header'");
}

// Moves past the keyword of the next line that has `wanted`. False if an element or the header
// ends first.
static bool next_keyword(tn_text_lines *header, const char *wanted) {
    for (tn_text_lines ahead = *header; tn_lines_next(&ahead);) {
        tn_word key = tn_lines_word(&ahead);
        if (tn_word_is(key, wanted)) {
            *header = ahead;
            return true;
        }
        if (tn_word_is(key, "element") || tn_word_is(key, "end_header"))
            break;
    }
    return false;
}

// ---- The rows

static bool has_lists(const tn_table *table) {
    for (size_t i = 0; i < table->fields.count; i++)
        if (table->fields.items[i].length_type)
            return true;
    return false;
}

// False if the file ends within it. A list's length that is negative runs past the end too.
static bool read_binary_field(tn_text_lines *body, tn_table *table, const tn_stored_field *field,
                              size_t row) {
    const uint8_t *at = (const uint8_t *)body->rest;
    size_t left = tn_lines_bytes_left(body), size = tenon_dtype_size(field->dtype);
    size_t start = field->length_type ? tenon_dtype_size(field->length_type) : 0;
    if (start > left)
        return false;
    double count = start ? tn_stored_value(at, field->length_type, field->big_endian) : 1;
    if (!(count >= 0 && count * (double)size <= (double)(left - start)))
        return false;
    tn_table_fill(table, field, at, 0, row, 1);
    body->rest += start + (size_t)count * size;
    return true;
}

static tenon_status read_binary_rows(tn_text_lines *body, tn_table *table, size_t rows,
                                     const char *what) {
    if (!has_lists(table)) {
        if (table->values)
            tn_table_fill_rows(table, (const uint8_t *)body->rest);
        body->rest += rows * tn_table_row_bytes(table);
        return TENON_OK;
    }
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < table->fields.count; i++)
            if (!read_binary_field(body, table, &table->fields.items[i], row))
                return tn_bad_file(
                    "the file is truncated or damaged: it promises %s %s, but has %s",
                    tn_count_text(rows).text, what, tn_count_text(row).text);
    return TENON_OK;
}

static tenon_status read_element(ply_reader *reader, tn_table *table, const char *what) {
    size_t rows;
    TN_TRY(tn_lines_count(&reader->header, &rows));
    while (next_keyword(&reader->header, "property"))
        TN_TRY(read_property(reader, table));
    bool ascii = reader->encoding == ASCII;
    size_t least = ascii ? tn_table_row_characters(table) : tn_table_row_bytes(table);
    TN_TRY(
        tn_check_promise(rows, what, tn_size_mul(rows, least), tn_lines_bytes_left(&reader->body)));
    if (table == reader->vertices)
        TN_TRY(tn_table_allocate(table, rows));
    if (!table->fields.count)
        return TENON_OK;
    return ascii ? tn_table_read_lines(table, &reader->body, rows, what)
                 : read_binary_rows(&reader->body, table, rows, what);
}

// Other elements are read too, to find what follows them, and to see that the file is whole.
static tenon_status pass_element(ply_reader *reader, tn_word name) {
    tn_phrase what = {""};
    tn_phrase_append(&what, "of the element '%s'", tn_word_text(name).text);
    tn_table other = {0};
    tenon_status status = read_element(reader, &other, what.text);
    tn_table_free(&other);
    return status;
}

tenon_status tn_ply_read(const uint8_t *bytes, size_t size, tn_table *table) {
    ply_reader reader = {tn_text_lines_of(bytes, size), .vertices = table};
    if (!tn_lines_next(&reader.header) || !tn_word_is(tn_lines_word(&reader.header), "ply"))
        return tn_bad_file("this is not a PLY file, which starts with 'ply'");
    reader.body = reader.header;
    TN_TRY(find_body(&reader));
    while (next_keyword(&reader.header, "element")) {
        tn_word name = tn_lines_word(&reader.header);
        if (!tn_word_is(name, "vertex"))
            TN_TRY(pass_element(&reader, name));
        else if (table->values)
            return tn_bad_line(&reader.header, "the element 'vertex' is declared twice");
        else
            TN_TRY(read_element(&reader, table, "points"));
    }
    if (!table->values)
        return tn_bad_file("it has no element 'vertex', which would hold the points");
    return reader.encoding == ASCII ? tn_check_no_more_lines(&reader.body) : TENON_OK;
}
