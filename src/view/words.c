#include "view/words.h"

#include <math.h>

#include "base/size.h"

static const char replacement[] = "\xef\xbf\xbd";

static size_t step_of(const char *text) {
    size_t length = tn_utf8_length(text);
    return length ? length : 1;
}

// XML allows neither most controls nor U+FFFE and U+FFFF, even as references.
static bool is_drawable(const char *text) {
    const unsigned char *bytes = (const unsigned char *)text;
    if (!tn_utf8_length(text) || bytes[0] < 0x20 || bytes[0] == 0x7f)
        return false;
    return !(bytes[0] == 0xc2 && bytes[1] < 0xa0) &&
           !(bytes[0] == 0xef && bytes[1] == 0xbf && bytes[2] >= 0xbe);
}

tn_phrase tn_words_fit(const char *text, int limit) {
    long count = 0;
    for (const char *at = text; *at; at += step_of(at))
        count++;
    long head = count > limit ? limit / 2 : count, tail = count - (limit - 1 - head);
    tn_phrase fitted = {""};
    char *end = fitted.text, *last = end + sizeof fitted.text - 8;
    for (long i = 0; *text && end < last; i++, text += step_of(text)) {
        if (i == head)
            end = stpcpy(end, "…");
        if (i < head || i >= tail)
            end = is_drawable(text) ? mempcpy(end, text, step_of(text)) : stpcpy(end, replacement);
    }
    return fitted;
}

static double ems_of(const char *character) {
    static const struct {
        const char *characters;
        double ems;
    } classes[] = {
        {"iljI.,' ", 0.32}, {"tfr:;|!()[]/\\-", 0.41}, {"mwMW%@", 1},
        {"+=<>#&^~", 0.84}, {"ABCDGHKNOQRUVXZ", 0.77},
    };
    if (*character & 0x80)
        return strncmp(character, "×", 2) == 0 ? 0.84 : 1.05;
    for (size_t i = 0; i < TN_COUNT_OF(classes); i++)
        if (strchr(classes[i].characters, *character))
            return classes[i].ems;
    return 0.64;
}

int tn_words_width(const char *text, int size, bool bold) {
    double ems = 0;
    for (; text && *text; text += step_of(text))
        ems += ems_of(text);
    return (int)ceil(ems * size * (bold ? 1.13 : 1));
}

void tn_words_write_json(FILE *stream, const char *text) {
    fputc('"', stream);
    for (; *text; text += step_of(text)) {
        unsigned char byte = *text;
        if (byte < 0x20 || strchr("\"\\<", byte))
            fprintf(stream, "\\u%04x", byte);
        else if (tn_utf8_length(text))
            fwrite(text, 1, step_of(text), stream);
        else
            fputs(replacement, stream);
    }
    fputc('"', stream);
}

void tn_words_write_xml(FILE *stream, const char *text) {
    for (; *text; text += step_of(text)) {
        if (!is_drawable(text))
            fputs(replacement, stream);
        else if (strchr("<>&\"'", *text))
            fprintf(stream, "&#%d;", *text);
        else
            fwrite(text, 1, step_of(text), stream);
    }
}

tn_phrase tn_words_value_dims(const tenon_value *value, const char *separator) {
    tn_phrase dims = {""};
    for (int axis = 0; axis < tenon_value_rank(value); axis++) {
        const char *before = axis ? separator : "", *name = tenon_value_dim_name(value, axis);
        if (tenon_value_dim(value, axis) >= 0)
            tn_phrase_append(&dims, "%s%lld", before, (long long)tenon_value_dim(value, axis));
        else
            tn_phrase_append(&dims, "%s%s", before, name ? name : "?");
    }
    return dims;
}

tn_phrase tn_words_tensor_dims(const tenon_tensor *tensor, const char *separator) {
    tn_phrase dims = {""};
    for (size_t axis = 0; axis < tenon_tensor_rank(tensor); axis++)
        tn_phrase_append(&dims, "%s%lld", axis ? separator : "",
                         (long long)tenon_tensor_dims(tensor)[axis]);
    return dims;
}
