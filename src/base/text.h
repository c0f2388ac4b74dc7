// Building text in a buffer of fixed size, for messages. What does not fit becomes "...".
#ifndef TN_BASE_TEXT_H
#define TN_BASE_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <tenon/export.h>

// Returned by value, so that `tn_shape_text(&shape).text` can be an argument of a message.
typedef struct tn_phrase {
    char text[256];
} tn_phrase;

// Appends to the string in `text`, which has room for `capacity` bytes (at least 4).
void tn_text_append(char *text, size_t capacity, const char *format, ...) TENON_PRINTF(3);

#define tn_phrase_append(phrase, ...)                                                              \
    tn_text_append((phrase)->text, sizeof((phrase)->text), __VA_ARGS__)

// "1,234,567".
tn_phrase tn_count_text(uint64_t count);

// The bytes in the character that a string starts with, or 0 if they are not valid UTF-8.
size_t tn_utf8_length(const char *text);

// Cuts the blanks and line ends off both ends, in place.
char *tn_trim(char *text);

static inline bool tn_equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

#endif
