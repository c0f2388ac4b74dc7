#include "passes/rules/scanner.h"

#include <errno.h>
#include <math.h>

#include "base/decimal.h"

static const char DIGITS[] = "0123456789", BYTE_ORDER_MARK[] = "\xef\xbb\xbf",
                  NO_BREAK_SPACE[] = "\xc2\xa0";

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static size_t word_length(const char *text, const char *also) {
    size_t length = 0;
    for (char c; (c = text[length]); length++)
        if (!(c >= 'a' && c <= 'z') && !(c >= 'A' && c <= 'Z') && c != '_' &&
            !(length && (is_digit(c) || strchr(also, c))))
            break;
    return length;
}

static void step(tn_scanner *s, size_t length) {
    for (; length--; s->next++) {
        bool ends_line = *s->next == '\n' || (*s->next == '\r' && s->next[1] != '\n');
        s->at.line += ends_line;
        s->at.column = ends_line ? 1 : s->at.column + ((*s->next & 0xc0) != 0x80);
    }
}

static void advance(tn_scanner *s, size_t length) {
    step(s, length);
    s->last_end = s->next;
    for (;;) {
        if (starts_with(s->next, BYTE_ORDER_MARK))
            s->next += strlen(BYTE_ORDER_MARK);
        else if (starts_with(s->next, NO_BREAK_SPACE))
            step(s, strlen(NO_BREAK_SPACE));
        else if (*s->next == '#')
            step(s, strcspn(s->next, "\r\n"));
        else if (*s->next && strchr(" \t\r\n\f", *s->next))
            step(s, 1);
        else
            return;
    }
}

tn_scanner tn_scan_start(tn_arena *arena, const char *file, const char *text) {
    tn_scanner s = {arena, text, text, {file, 1, 1}};
    advance(&s, 0);
    return s;
}

bool tn_scan_sign(tn_scanner *s, const char *sign) {
    bool seen = starts_with(s->next, sign);
    if (seen)
        advance(s, strlen(sign));
    return seen;
}

bool tn_scan_keyword(tn_scanner *s, const char *word) {
    return word_length(s->next, "") == strlen(word) && tn_scan_sign(s, word);
}

bool tn_scan_sees_word(const tn_scanner *s, const char *also, const char *sign) {
    size_t length = word_length(s->next, also);
    tn_scanner ahead = *s;
    advance(&ahead, length);
    return length && starts_with(ahead.next, sign);
}

bool tn_scan_sees_literal(const tn_scanner *s) {
    return is_digit(*s->next) || (*s->next && strchr("-[\"", *s->next)) ||
           (*s->next == '.' && is_digit(s->next[1]));
}

void tn_scan_describe_surprise(const tn_scanner *s, const char *what) {
    size_t word = word_length(s->next, "");
    size_t length = word || !*s->next ? word : tn_utf8_length(s->next);
    if (length)
        tenon_error_set("expected %s, not '%.*s'", what, (int)tn_min((int64_t)length, 60), s->next);
    else
        tenon_error_set("expected %s, not %s", what,
                        *s->next ? "bytes that are not UTF-8" : "the end of the text");
    tenon_error_prefix("%s", tn_position_text(s->at).text);
}

tenon_status tn_scan_word(tn_scanner *s, const char *also, const char *what, const char **word) {
    size_t length = word_length(s->next, also);
    if (!length)
        return tn_scan_expected(s, what);
    TN_TRY_ALLOC(*word = tn_arena_copy(s->arena, s->next, length));
    advance(s, length);
    return TENON_OK;
}

tenon_status tn_scan_count(tn_scanner *s, const char *what, int64_t *count) {
    size_t length = strspn(s->next, DIGITS);
    if (!length)
        return tn_scan_expected(s, what);
    *count = strtoll(s->next, NULL, 10);
    advance(s, length);
    return TENON_OK;
}

// ---- Literals

typedef struct number {
    bool is_whole;
    int64_t whole;
    double real;
} number;

static tenon_status scan_decimal(tn_scanner *s, number *n) {
    const char *digits = s->next + (*s->next == '-');
    if (!is_digit(digits[*digits == '.']))
        return tn_scan_expected(s, "a number");
    char *end;
    n->real = tn_read_decimal(s->next, &end);
    n->is_whole = end == digits + strspn(digits, DIGITS);
    errno = 0;
    n->whole = n->is_whole ? strtoll(s->next, NULL, 10) : 0;
    if (errno || isinf(n->real))
        return tn_mistake(s->at, "this number is too large");
    if (word_length(end, "") || end > digits + strspn(digits, "0123456789.eE+-"))
        return tn_mistake(s->at, "write a number in decimal, like 3, -0.5, 1e-5 or 1/6");
    advance(s, end - s->next);
    return TENON_OK;
}

static tenon_status scan_number(tn_scanner *s, number *n) {
    TN_TRY(scan_decimal(s, n));
    tn_position at = s->at;
    if (!tn_scan_sign(s, "/"))
        return TENON_OK;
    number divisor = {0};
    TN_TRY(scan_decimal(s, &divisor));
    if (divisor.real == 0)
        return tn_mistake(at, "this divides by zero");
    *n = (number){.real = n->real / divisor.real};
    return TENON_OK;
}

static tenon_status scan_numbers(tn_scanner *s, tn_datum *literal) {
    TN_ARRAY(int64_t) wholes = {0};
    TN_ARRAY(double) reals = {0};
    bool is_list = tn_scan_sign(s, "["), all_whole = true;
    while (is_list ? !tn_scan_sign(s, "]") : !reals.count) {
        number n = {0};
        TN_TRY(scan_number(s, &n));
        TN_TRY(tn_array_push(s->arena, &wholes, n.whole));
        TN_TRY(tn_array_push(s->arena, &reals, n.real));
        all_whole &= n.is_whole;
        if (is_list && !tn_scan_sign(s, ",") && *s->next != ']')
            return tn_scan_expected(s, "',' or ']'");
    }
    *literal = (tn_datum){.dtype = all_whole ? TENON_INT64 : TENON_FLOAT64,
                          .is_list = is_list,
                          .count = (int64_t)reals.count,
                          .items = all_whole ? (void *)wholes.items : reals.items};
    return TENON_OK;
}

// The name of an element type is also its number in ONNX, which Cast takes.
static tenon_status add_dtype_number(tn_arena *arena, tn_datum *literal) {
    for (int64_t code = TENON_FLOAT32; code <= TENON_BFLOAT16; code++) {
        tenon_dtype dtype = (tenon_dtype)code;
        if (tenon_dtype_size(dtype) && tn_equal(tenon_dtype_name(dtype), literal->text)) {
            TN_TRY_ALLOC(literal->items = tn_arena_copy(arena, &code, sizeof code));
            literal->dtype = TENON_INT64;
            literal->count = 1;
        }
    }
    return TENON_OK;
}

tenon_status tn_scan_literal(tn_scanner *s, tn_datum *literal) {
    if (*s->next != '"')
        return scan_numbers(s, literal);
    // Backslashes are refused, so that a later version can give them a meaning.
    size_t length = strcspn(s->next + 1, "\"\\\r\n");
    if (s->next[length + 1] != '"')
        return tn_mistake(s->at, "text ends with '\"' on the same line, and holds no backslash");
    *literal = (tn_datum){.text = tn_arena_copy(s->arena, s->next + 1, length)};
    TN_TRY_ALLOC(literal->text);
    advance(s, length + 2);
    return add_dtype_number(s->arena, literal);
}
