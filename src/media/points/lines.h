// Reading text by lines and words, with any line ends, and with a decimal point in any locale.
#ifndef TN_MEDIA_POINTS_LINES_H
#define TN_MEDIA_POINTS_LINES_H

#include "base/memory.h"
#include "base/text.h"

#define tn_bad_file(...) tn_fail(TENON_ERROR_FORMAT, __VA_ARGS__)

// Fails with the number of the line that is being read.
#define tn_bad_line(lines, ...) tn_within(tn_bad_file(__VA_ARGS__), "line %zu", (lines)->number)

// Not ended by a zero. Its length is 0 if there is no word.
typedef struct tn_word {
    const char *start;
    size_t length;
} tn_word;

typedef struct tn_text_lines {
    const char *at, *line_end; // What is left of the line.
    const char *rest, *end;    // What follows the line, which may be binary.
    size_t number;
    char separator;
} tn_text_lines;

// Before the first line.
tn_text_lines tn_text_lines_of(const void *text, size_t size);

// Refuses UTF-16, with the way out.
tenon_status tn_check_not_utf16(const void *text, size_t size);

// Moves to the next line that is neither blank nor a comment from '#', and past any UTF-8 byte
// order mark. False if there is none.
bool tn_lines_next(tn_text_lines *lines);

tn_word tn_lines_word(tn_text_lines *lines);
size_t tn_lines_words_left(const tn_text_lines *lines);

static inline size_t tn_lines_bytes_left(const tn_text_lines *lines) {
    return (size_t)(lines->end - lines->rest);
}

// The next word, as any number, or as a whole one that is not negative.
tenon_status tn_lines_real(tn_text_lines *lines, double *value);
tenon_status tn_lines_count(tn_text_lines *lines, size_t *count);

// In any case.
bool tn_word_is(tn_word word, const char *text);

bool tn_word_is_digits(tn_word word);

// Its start, for a message.
tn_phrase tn_word_text(tn_word word);

#endif
