#include "media/points/lines.h"

#include "base/decimal.h"

static bool is_space(char c) {
    return c == ' ' || c == '\t' || c == '\r';
}

// A lone CR ends lines only if it ends the first, so that binary data may start with either byte.
static char separator_of(const char *at, const char *end) {
    while (at < end && *at != '\r' && *at != '\n')
        at++;
    while (at < end && *at == '\r')
        at++;
    return at < end && *at != '\n' ? '\r' : '\n';
}

tn_text_lines tn_text_lines_of(const void *text, size_t size) {
    const char *at = size ? text : "", *end = at + size;
    return (tn_text_lines){at, at, at, end, 0, separator_of(at, end)};
}

tenon_status tn_check_not_utf16(const void *text, size_t size) {
    bool marked = size >= 2 && (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2));
    return marked ? tn_bad_file("the text is UTF-16; save it as UTF-8") : TENON_OK;
}

static void skip_spaces(tn_text_lines *lines) {
    while (lines->at < lines->line_end && is_space(*lines->at))
        lines->at++;
}

// Files that were joined have a byte order mark at the start of each part.
static void skip_margin(tn_text_lines *lines) {
    skip_spaces(lines);
    while (lines->line_end - lines->at >= 3 && memcmp(lines->at, "\xef\xbb\xbf", 3) == 0) {
        lines->at += 3;
        skip_spaces(lines);
    }
}

bool tn_lines_next(tn_text_lines *lines) {
    while (lines->rest < lines->end) {
        const char *separator = memchr(lines->rest, lines->separator, tn_lines_bytes_left(lines));
        lines->at = lines->rest;
        lines->line_end = separator ? separator : lines->end;
        lines->rest = separator ? separator + 1 : lines->end;
        lines->number++;
        skip_margin(lines);
        if (lines->at < lines->line_end && *lines->at != '#')
            return true;
    }
    lines->at = lines->line_end;
    return false;
}

tn_word tn_lines_word(tn_text_lines *lines) {
    skip_spaces(lines);
    const char *start = lines->at;
    while (lines->at < lines->line_end && !is_space(*lines->at))
        lines->at++;
    return (tn_word){start, (size_t)(lines->at - start)};
}

size_t tn_lines_words_left(const tn_text_lines *lines) {
    tn_text_lines ahead = *lines;
    size_t count = 0;
    while (tn_lines_word(&ahead).length)
        count++;
    return count;
}

// A last line that has no end, and too little in it, was cut.
static const char *cause_of_lack(const tn_text_lines *lines) {
    return lines->at == lines->end ? "; the file is truncated" : "";
}

static tenon_status missing_number(const tn_text_lines *lines) {
    return tn_bad_line(lines, "it has too few values%s", cause_of_lack(lines));
}

tenon_status tn_lines_real(tn_text_lines *lines, double *value) {
    tn_word word = tn_lines_word(lines);
    if (!word.length)
        return missing_number(lines);
    char digits[400], *end; // Room for the largest double, written out.
    size_t length = word.length < sizeof digits ? word.length : 0;
    *(char *)mempcpy(digits, word.start, length) = 0;
    *value = tn_read_decimal(digits, &end);
    if ((size_t)(end - digits) == word.length)
        return TENON_OK;
    return tn_bad_line(lines, "'%s' is not a number%s", tn_word_text(word).text,
                       *end == ',' ? "; write decimal points, and spaces between numbers"
                                   : cause_of_lack(lines));
}

tenon_status tn_lines_count(tn_text_lines *lines, size_t *count) {
    tn_word word = tn_lines_word(lines);
    if (!word.length)
        return missing_number(lines);
    if (!tn_word_is_digits(word))
        return tn_bad_line(lines, "'%s' is not a count", tn_word_text(word).text);
    *count = 0;
    for (size_t i = 0; i < word.length; i++)
        *count = tn_size_add(tn_size_mul(*count, 10), (size_t)(word.start[i] - '0'));
    return TENON_OK;
}

static int lower(char c) { // Not tolower, which follows the locale.
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool tn_word_is(tn_word word, const char *text) {
    size_t same = 0;
    while (same < word.length && text[same] && lower(word.start[same]) == lower(text[same]))
        same++;
    return same == word.length && !text[same];
}

bool tn_word_is_digits(tn_word word) {
    for (size_t i = 0; i < word.length; i++)
        if (word.start[i] < '0' || word.start[i] > '9')
            return false;
    return word.length > 0;
}

tn_phrase tn_word_text(tn_word word) {
    enum { SHOWN = 40 };
    tn_phrase text = {""};
    tn_phrase_append(&text, "%.*s%s", (int)tn_min((int64_t)word.length, SHOWN), word.start,
                     word.length > SHOWN ? "..." : "");
    return text;
}
