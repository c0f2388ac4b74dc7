// What the three shells' completions share.
#include <ctype.h>
#include <tenon/session.h>

#include "manual.h"

static void add_word(cli_offer *offer, const char *word, size_t length) {
    tn_text_append(offer->words, sizeof offer->words, "%s%.*s", *offer->words ? " " : "",
                   (int)length, word);
}

cli_offer cli_offer_for(const cli_flag *flag) {
    const char *form = flag->completion ? flag->completion : flag->value;
    cli_offer offer = {.files = flag->kind == CLI_PATH || strstr(form, "FILE")};
    if (tn_equal(flag->name, "backend")) {
        for (size_t i = 0; tenon_backend_name(i); i++)
            add_word(&offer, tenon_backend_name(i), strlen(tenon_backend_name(i)));
    } else if (strchr(form, '|')) {
        while (*form) {
            size_t length = strcspn(form, "|");
            if (!isupper((unsigned char)*form)) // Capitals stand for a value, as in "N|dynamic".
                add_word(&offer, form, length);
            form += length + (form[length] != '\0');
        }
    }
    return offer;
}

void cli_print_hint(const char *text, const char *special) {
    for (; *text && !(text[0] == '.' && (text[1] == ' ' || !text[1])); text++) {
        if (*text == '\'')
            printf("'\\''");
        else
            printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
}
