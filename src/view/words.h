// Texts about a model, which may hold any bytes: wording them, measuring them, and keeping them
// text.
#ifndef TN_VIEW_WORDS_H
#define TN_VIEW_WORDS_H

#include <stdio.h>
#include <tenon/graph.h>

#include "base/text.h"

// At most `limit` characters, of which all can be drawn. A longer text loses its middle.
tn_phrase tn_words_fit(const char *text, int limit);

// No less than the width in DejaVu Sans. An estimate, so that a layout depends on no font.
int tn_words_width(const char *text, int size, bool bold);

// What is not UTF-8 becomes U+FFFD. The JSON has its quotes, and can stand in a <script>.
void tn_words_write_json(FILE *stream, const char *text);
void tn_words_write_xml(FILE *stream, const char *text);

// "1×3×h×w" with that separator; "" for a scalar or an unknown rank.
tn_phrase tn_words_value_dims(const tenon_value *value, const char *separator);
tn_phrase tn_words_tensor_dims(const tenon_tensor *tensor, const char *separator);

static inline const char *tn_plural(int count) {
    return count == 1 ? "" : "s";
}

#endif
