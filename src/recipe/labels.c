#include "recipe/labels.h"

#include <math.h>

#include "base/decimal.h"
#include "base/text.h"

enum { MAX_INDEX = 9999999 };
static const char byte_order_mark[] = "\xef\xbb\xbf";

typedef TN_ARRAY(char *) line_array;

// Takes off the quotes that a spreadsheet puts around a cell. NULL if nothing is left.
static const char *read_name(char *text) {
    text = tn_trim(text);
    size_t length = strlen(text);
    if (length >= 2 && text[0] == '"' && text[length - 1] == '"') {
        char *out = text;
        for (size_t i = 1; i + 1 < length; i += text[i] == '"' && text[i + 1] == '"' ? 2 : 1)
            *out++ = text[i];
        *out = '\0';
    }
    return *text ? text : NULL;
}

static bool is_utf8(const char *text) {
    while (*text && tn_utf8_length(text))
        text += tn_utf8_length(text);
    return !*text;
}

// Cuts `text` into trimmed lines, without the empty ones at the end.
static tenon_status split_lines(tn_arena *arena, char *text, line_array *lines) {
    while (*text) {
        char *line = text, *end = text + strcspn(text, "\r\n");
        text = end + (end[0] != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        // Files that were joined have one at the start of each part.
        while (strncmp(line, byte_order_mark, strlen(byte_order_mark)) == 0)
            line += strlen(byte_order_mark);
        if (!is_utf8(line))
            return tn_bad_argument("line %zu is not UTF-8; save it as UTF-8", lines->count + 1);
        TN_TRY(tn_array_push(arena, lines, tn_trim(line)));
    }
    while (lines->count && !*lines->items[lines->count - 1])
        lines->count--;
    return TENON_OK;
}

// Where the name starts in "index,name", or NULL for another line. Spreadsheets also separate with
// semicolons and tabs, and may quote the index or write it as "3.0" or "3E+00".
static char *after_index(char *line, unsigned long *index) {
    bool quoted = *line == '"';
    char *end = line + quoted;
    if (*end < '0' || *end > '9')
        return NULL;
    const char *decimal_end = end + strspn(end, "0123456789.eE+");
    double number = tn_read_decimal(end, &end);
    if (end > decimal_end || number != floor(number) || (quoted && *end++ != '"'))
        return NULL;
    *index = (unsigned long)fmin(number, MAX_INDEX + 1);
    end += strspn(end, " ");
    return *end && strchr(",;\t", *end) ? end + 1 : NULL;
}

// A spreadsheet writes an empty row as its separators.
static bool is_empty_row(const char *line) {
    return !line[strspn(line, ",; \t")];
}

// And likewise the empty cells after a name. `name` comes straight after the first separator.
static void drop_empty_cells(char *name) {
    for (size_t length = strlen(name); length && name[length - 1] == name[-1];)
        name[--length] = '\0';
}

// By the majority, so that one odd line is reported and does not change how the rest are read.
static bool is_indexed(const line_array *lines) {
    size_t indexed = 0, plain = 0;
    for (size_t i = 0; i < lines->count; i++) {
        unsigned long index;
        if (after_index(lines->items[i], &index))
            indexed++;
        else if (!is_empty_row(lines->items[i]))
            plain++;
    }
    return indexed > plain;
}

static tenon_status count_indexed(const line_array *lines, size_t *count) {
    *count = 0;
    for (size_t i = 0; i < lines->count; i++) {
        unsigned long index;
        if (is_empty_row(lines->items[i]))
            continue;
        if (!after_index(lines->items[i], &index))
            return tn_bad_argument("line %zu, '%.60s', does not start with a number and a comma "
                                   "as the others do; correct or remove it",
                                   i + 1, lines->items[i]);
        if (index > MAX_INDEX)
            return tn_bad_argument("line %zu has an index over %d", i + 1, MAX_INDEX);
        *count = index < *count ? *count : index + 1;
    }
    return TENON_OK;
}

static tenon_status read_lines(const char *text, tn_labels *labels) {
    line_array lines = {0};
    char *copy = tn_arena_string(&labels->arena, text);
    TN_TRY_ALLOC(copy);
    TN_TRY(split_lines(&labels->arena, copy, &lines));
    if (!lines.count)
        return tn_bad_argument("there are no labels; give a name, or 'index,name', on each line");
    bool indexed = is_indexed(&lines);
    labels->count = lines.count;
    if (indexed)
        TN_TRY(count_indexed(&lines, &labels->count));
    TN_TRY_ALLOC(labels->names = tn_arena_new(&labels->arena, const char *, labels->count));
    for (size_t i = 0; i < lines.count; i++) {
        unsigned long index = i;
        char *name = indexed ? after_index(lines.items[i], &index) : lines.items[i];
        if (!name)
            continue;
        if (labels->names[index])
            return tn_bad_argument("line %zu names class %lu a second time", i + 1, index);
        if (indexed)
            drop_empty_cells(name);
        labels->names[index] = read_name(name);
    }
    return TENON_OK;
}

tenon_status tn_labels_parse(const char *text, tn_labels **labels) {
    TN_TRY_ALLOC(*labels = tn_new(tn_labels, 1));
    (*labels)->references = 1;
    tenon_status status = read_lines(text, *labels);
    if (status != TENON_OK) {
        tn_labels_release(*labels);
        *labels = NULL;
    }
    return status;
}

tenon_status tn_label_text_append(tn_label_text *text, size_t index, const char *name) {
    enum { MOST_AROUND_NAME = 32 };
    size_t length = strlen(name);
    TN_TRY(tn_array_reserve(NULL, text, text->count + 2 * length + MOST_AROUND_NAME));
    bool quoted = length && (strchr(" \t\"", name[0]) || strchr(" \t,", name[length - 1]));
    char *out = text->items + text->count;
    out += snprintf(out, MOST_AROUND_NAME, "%zu,%s", index, quoted ? "\"" : "");
    for (; *name; *out++ = *name++)
        if (quoted && *name == '"')
            *out++ = '"';
    out = stpcpy(out, quoted ? "\"\n" : "\n");
    text->count = out - text->items;
    return TENON_OK;
}

// The last class has a line even with no name, since that gives the count.
tenon_status tn_labels_write(const tn_labels *labels, tn_label_text *text) {
    for (size_t i = 0; i < labels->count; i++)
        if (labels->names[i] || i + 1 == labels->count)
            TN_TRY(tn_label_text_append(text, i, labels->names[i] ? labels->names[i] : ""));
    return TENON_OK;
}

tn_labels *tn_labels_retain(tn_labels *labels) {
    if (labels)
        labels->references++;
    return labels;
}

void tn_labels_release(tn_labels *labels) {
    if (!labels || --labels->references > 0)
        return;
    tn_arena_free(&labels->arena);
    tn_free(labels);
}

const char *tn_labels_name(const tn_labels *labels, int64_t class_index) {
    return labels && (uint64_t)class_index < labels->count ? labels->names[class_index] : NULL;
}

tenon_status tn_labels_check_class(const tn_labels *labels, int64_t class_index) {
    if (!labels || class_index < (int64_t)labels->count)
        return TENON_OK;
    return tn_invalid("the model found class %lld, but the labels name only %zu",
                      (long long)class_index, labels->count);
}

tenon_status tn_labels_check_count(const tn_labels *labels, int64_t class_count) {
    if (!labels || (int64_t)labels->count == class_count)
        return TENON_OK;
    tenon_error_set("the model has %lld classes, but the labels name %zu", (long long)class_count,
                    labels->count);
    if ((int64_t)labels->count + 1 == class_count)
        tenon_error_advise("if the model has a background class, give that a line too");
    else if ((int64_t)labels->count > class_count)
        tenon_error_advise("classes count from 0, and each line is one, even a heading or an "
                           "empty line");
    return TENON_ERROR_INVALID;
}
