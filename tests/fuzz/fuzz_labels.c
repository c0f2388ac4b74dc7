// Label files. Their names survive being packed, and being saved as Windows would save them.
#include "recipe/labels.h"

#include "base/memory.h"
#include "fuzz.h"

static void assert_reads_as(const char *text, const tn_labels *labels) {
    tn_labels *again;
    fuzz_assert_ok(tn_labels_parse(text, &again));
    fuzz_assert(again->count == labels->count);
    for (size_t i = 0; i < labels->count; i++) {
        const char *a = labels->names[i], *b = again->names[i];
        fuzz_assert(a && b ? strcmp(a, b) == 0 : a == b);
    }
    tn_labels_release(again);
}

static void check_packed(const tn_labels *labels) {
    tn_label_text text = {0};
    fuzz_assert_ok(tn_labels_write(labels, &text));
    assert_reads_as(text.items, labels);
    tn_free(text.items);
}

static void check_from_windows(const char *text, const tn_labels *labels) {
    TN_SCOPED char *saved = tn_new(char, 2 * strlen(text) + sizeof "\xef\xbb\xbf\r\n");
    char *out = *text == '\xef' ? saved : stpcpy(saved, "\xef\xbb\xbf");
    for (char before = 0; *text; before = *out++ = *text++)
        if (*text == '\n' && before != '\r')
            *out++ = '\r';
    stpcpy(out, "\r\n");
    assert_reads_as(saved, labels);
}

void fuzz_input(const uint8_t *data, size_t size) {
    enum { MOST_CHECKED = 100000 }; // A large index costs time, and tries nothing more.
    TN_SCOPED char *text = NULL;
    tn_labels *labels;
    if (!fuzz_try(tn_text_file_read(fuzz_file("labels.txt", data, size), &text)) ||
        !fuzz_try(tn_labels_parse(text, &labels)))
        return;
    if (labels->count <= MOST_CHECKED) {
        check_packed(labels);
        check_from_windows(text, labels);
    }
    tn_labels_release(labels);
}
