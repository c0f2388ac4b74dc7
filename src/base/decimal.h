// Numbers in text have a decimal point, even if the program has set a locale that has a comma.
#ifndef TN_BASE_DECIMAL_H
#define TN_BASE_DECIMAL_H

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

// Gives this thread the C locale, and returns what tn_leave_c_locale needs. The C library keeps
// that locale ready, so nothing is allocated.
static inline locale_t tn_enter_c_locale(void) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    return plain ? uselocale(plain) : NULL;
}

static inline void tn_leave_c_locale(locale_t before) {
    if (before)
        freelocale(uselocale(before));
}

// As strtod.
static inline double tn_read_decimal(const char *text, char **end) {
    locale_t before = tn_enter_c_locale();
    double number = strtod(text, end);
    tn_leave_c_locale(before);
    return number;
}

// As vsnprintf.
__attribute__((format(printf, 3, 0))) static inline int
tn_vformat(char *text, size_t capacity, const char *format, va_list args) {
    locale_t before = tn_enter_c_locale();
    int length = vsnprintf(text, capacity, format, args);
    tn_leave_c_locale(before);
    return length;
}

#endif
