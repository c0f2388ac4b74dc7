// Text and numbers that JSON may not be able to hold. Inline, since the command uses them too.
#ifndef TN_MEDIA_JSON_TEXT_H
#define TN_MEDIA_JSON_TEXT_H

#include <jansson.h>
#include <math.h>

#include "base/memory.h"
#include "base/text.h"

// A JSON string, with U+FFFD for each byte that is not UTF-8. NULL if memory runs out.
static inline json_t *tn_json_text(const char *text) {
    TN_SCOPED char *clean = tn_new_raw(char, 3 * strlen(text) + 1);
    if (!clean)
        return NULL;
    char *end = clean;
    while (*text) {
        size_t length = tn_utf8_length(text);
        end = length ? mempcpy(end, text, length) : mempcpy(end, "\xef\xbf\xbd", 3);
        text += length ? length : 1;
    }
    return json_stringn(clean, end - clean);
}

// A number, or null for NaN and infinity.
static inline json_t *tn_json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

#endif
