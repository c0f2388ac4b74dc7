#include <math.h>

#include "base/decimal.h"
#include "recipe/keys.h"

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " ");
}

// The place of the first `length` bytes of `word` among `names`, which lie between bars; or -1.
static int find_name(const char *names, const char *word, size_t length) {
    for (int index = 0;; index++) {
        size_t name_length = strcspn(names, "|");
        if (name_length == length && memcmp(names, word, length) == 0)
            return index;
        if (!names[name_length])
            return -1;
        names += name_length + 1;
    }
}

tenon_status tn_parse_choice(const tn_key *key, const char *text, void *field) {
    _Static_assert(sizeof(tn_filter) == sizeof(int), "enums are stored as ints");
    int index = find_name(key->form, text, strlen(text));
    if (index < 0)
        return tn_bad_argument("'%s' is not one of %s", text, key->form);
    memcpy(field, &index, sizeof index);
    return TENON_OK;
}

tenon_status tn_parse_switch(const tn_key *key, const char *text, void *field) {
    int index;
    TN_TRY(tn_parse_choice(key, text, &index));
    *(bool *)field = index == 0;
    return TENON_OK;
}

// Reads up to `capacity` decimal numbers with one of `separators` between them. Returns how many,
// or 0 if the text is anything else.
static int scan_numbers(const char *text, const char *separators, double *numbers, int capacity) {
    for (int count = 0; count < capacity;) {
        // A copy of the decimal part, so that "0x10" is never hexadecimal.
        char digits[64] = "", *end;
        text = skip_spaces(text);
        size_t length = strspn(text, "0123456789+-.eE");
        if (length == 0 || length >= sizeof digits)
            return 0;
        numbers[count++] = tn_read_decimal(memcpy(digits, text, length), &end);
        text = skip_spaces(text + length);
        if (*end || (*text && !strchr(separators, *text)))
            return 0;
        if (!*text++)
            return count;
    }
    return 0;
}

typedef struct number_form {
    const char *description, *separators;
    int count; // One number may also stand for all of them.
    bool whole;
} number_form;

// Reads from one number up to as many as the form has.
static tenon_status read_list(const tn_key *key, const char *text, number_form form,
                              double *numbers, int *count) {
    *count = scan_numbers(text, form.separators, numbers, form.count);
    if (!*count)
        return tn_bad_argument("'%s' is not %s", text, form.description);
    for (int i = 0; i < *count; i++) {
        if (numbers[i] < key->low || numbers[i] > key->high)
            return tn_bad_argument("'%s' is outside the range from %.10g to %.10g", text, key->low,
                                   key->high);
        if (form.whole && numbers[i] != floor(numbers[i]))
            return tn_bad_argument("'%s' is not %s", text, form.description);
    }
    return TENON_OK;
}

static tenon_status read_numbers(const tn_key *key, const char *text, number_form form,
                                 double *numbers) {
    int count;
    TN_TRY(read_list(key, text, form, numbers, &count));
    if (count != 1 && count != form.count)
        return tn_bad_argument("'%s' is not %s", text, form.description);
    for (int i = count; i < form.count; i++)
        numbers[i] = numbers[0];
    return TENON_OK;
}

tenon_status tn_parse_number(const tn_key *key, const char *text, void *field) {
    return read_numbers(key, text, (number_form){"a number, such as 0.5", "", 1}, field);
}

tenon_status tn_parse_integer(const tn_key *key, const char *text, void *field) {
    double number;
    TN_TRY(read_numbers(key, text, (number_form){"a whole number", "", 1, true}, &number));
    *(int *)field = (int)number;
    return TENON_OK;
}

tenon_status tn_parse_triple(const tn_key *key, const char *text, void *field) {
    number_form form = {"one number, or three with commas between", ",", 3};
    return read_numbers(key, text, form, field);
}

tenon_status tn_parse_numbers(const tn_key *key, const char *text, void *field) {
    tn_number_list *numbers = field;
    number_form form = {"up to 128 numbers with commas between", ",", TN_MAX_NUMBERS};
    return read_list(key, text, form, numbers->values, &numbers->count);
}

tenon_status tn_parse_integers(const tn_key *key, const char *text, void *field) {
    tn_number_list *numbers = field;
    number_form form = {"up to 128 whole numbers with commas between", ",", TN_MAX_NUMBERS, true};
    return read_list(key, text, form, numbers->values, &numbers->count);
}

tenon_status tn_parse_names(const tn_key *key, const char *text, void *field) {
    (void)key;
    tn_name_list *names = field;
    *names = (tn_name_list){0};
    do {
        text = skip_spaces(text);
        int length = (int)strcspn(text, ", ");
        if (length == 0)
            return tn_bad_argument("a name is missing; give names with commas between");
        if (length > TN_MAX_NAME_LENGTH)
            return tn_bad_argument("'%.*s' is over %d bytes long", length, text,
                                   TN_MAX_NAME_LENGTH);
        if (names->count == TN_MAX_NAMES)
            return tn_bad_argument("there are over %d names", TN_MAX_NAMES);
        memcpy(names->items[names->count++], text, length);
        text = skip_spaces(text + length);
        if (*text && *text != ',')
            return tn_bad_argument("a comma is missing before '%s'", text);
    } while (*text++);
    return TENON_OK;
}

tenon_status tn_parse_size(const tn_key *key, const char *text, void *field) {
    double sides[2];
    number_form form = {"a width and a height, such as 640x480", "xX", 2, true};
    TN_TRY(read_numbers(key, text, form, sides));
    *(tn_extent *)field = (tn_extent){(int)sides[0], (int)sides[1]};
    return TENON_OK;
}

tenon_status tn_parse_anchors(const tn_key *key, const char *text, void *field) {
    double numbers[2 * TN_MAX_ANCHORS];
    number_form form = {"up to 32 widths and heights, such as 10,13,16,30", ",",
                        TN_COUNT_OF(numbers)};
    int count;
    TN_TRY(read_list(key, text, form, numbers, &count));
    if (count % 2)
        return tn_bad_argument("'%s' lacks the last anchor's height", text);
    tn_anchors *anchors = field;
    anchors->count = count / 2;
    for (int i = 0; i < count; i++)
        anchors->sizes[i] = (float)numbers[i];
    return TENON_OK;
}

tenon_status tn_parse_keypoints(const tn_key *key, const char *text, void *field) {
    double numbers[2] = {0, 3};
    number_form form = {"a count of points and of their numbers, such as 17x3", "xX,", 2, true};
    int count;
    TN_TRY(read_list(key, text, form, numbers, &count));
    if (numbers[1] != 2 && numbers[1] != 3)
        return tn_bad_argument("a keypoint has 2 or 3 numbers, not %g", numbers[1]);
    *(tn_keypoint_shape *)field = (tn_keypoint_shape){(int)numbers[0], (int)numbers[1]};
    return TENON_OK;
}

tenon_status tn_parse_columns(const tn_key *key, const char *text, void *field) {
    (void)key;
    static const char names[] = "x1|y1|x2|y2|score|class|batch|_";
    enum { REQUIRED = 5, SKIPPED = 7 };
    int at[] = {-1, -1, -1, -1, -1, -1, -1, -1}, count = 0;
    do {
        text = skip_spaces(text);
        int length = (int)strcspn(text, ", "), name = find_name(names, text, length);
        if (name < 0)
            return tn_bad_argument("'%.*s' is not one of %s", length, text, names);
        if (name != SKIPPED && at[name] >= 0)
            return tn_bad_argument("'%.*s' comes twice", length, text);
        at[name] = count++;
        text = skip_spaces(text + length);
        if (*text && *text != ',')
            return tn_bad_argument("a comma is missing before '%s'", text);
    } while (*text++);
    for (int name = 0; name < REQUIRED; name++)
        if (at[name] < 0)
            return tn_bad_argument("x1, y1, x2, y2 and score must all be among them");
    *(tn_columns *)field = (tn_columns){count, {at[0], at[1], at[2], at[3]}, at[4], at[5], at[6]};
    return TENON_OK;
}
