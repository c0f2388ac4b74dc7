#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/decimal.h"

// Fixed in size, so that running out of memory can be reported too.
enum { MESSAGE_SIZE = 4096 };
static _Thread_local char message[MESSAGE_SIZE];

const char *tenon_error_message(void) {
    return message;
}

static void append(char *text, const char *more) {
    size_t used = strlen(text), length = strnlen(more, MESSAGE_SIZE - 1 - used);
    memcpy(text + used, more, length);
    text[used + length] = '\0';
}

// Formats aside first, since an argument may be the message itself.
__attribute__((format(printf, 3, 0))) static void compose(const char *before, const char *joint,
                                                          const char *format, va_list args,
                                                          const char *after) {
    char formatted[MESSAGE_SIZE], whole[MESSAGE_SIZE] = "";
    tn_vformat(formatted, sizeof formatted, format, args);
    append(whole, before);
    append(whole, *before ? joint : "");
    append(whole, formatted);
    append(whole, *after ? joint : "");
    append(whole, after);
    memcpy(message, whole, strlen(whole) + 1);
}

void tenon_error_set(const char *format, ...) {
    va_list args;
    va_start(args, format);
    compose("", "", format, args, "");
    va_end(args);
}

void tenon_error_prefix(const char *format, ...) {
    va_list args;
    va_start(args, format);
    compose("", ": ", format, args, message);
    va_end(args);
}

void tenon_error_advise(const char *format, ...) {
    va_list args;
    va_start(args, format);
    compose(message, "; ", format, args, "");
    va_end(args);
}
