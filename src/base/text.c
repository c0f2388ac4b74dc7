#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/decimal.h"

void tn_text_append(char *text, size_t capacity, const char *format, ...) {
    size_t used = strlen(text);
    va_list args;
    va_start(args, format);
    int length = tn_vformat(text + used, capacity - used, format, args);
    va_end(args);
    if (length > 0 && (size_t)length >= capacity - used)
        memcpy(text + capacity - sizeof "...", "...", sizeof "...");
}

size_t tn_utf8_length(const char *text) {
    const unsigned char *bytes = (const unsigned char *)text;
    unsigned lead = bytes[0];
    if (lead < 0x80)
        return 1;
    if (lead < 0xc2 || lead > 0xf4)
        return 0;
    // The second byte's range rules out overlong forms, surrogates, and what lies past U+10FFFF.
    unsigned least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    unsigned most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (bytes[1] < least || bytes[1] > most)
        return 0;
    size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    for (size_t i = 2; i < length; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

tn_phrase tn_count_text(uint64_t count) {
    tn_phrase text = count >= 1000 ? tn_count_text(count / 1000) : (tn_phrase){""};
    tn_phrase_append(&text, count >= 1000 ? ",%03d" : "%d", (int)(count % 1000));
    return text;
}

char *tn_trim(char *text) {
    static const char spaces[] = " \t\r\n";
    text += strspn(text, spaces);
    for (char *end = text + strlen(text); end > text && strchr(spaces, end[-1]);)
        *--end = '\0';
    return text;
}
