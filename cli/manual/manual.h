// The manual page and the shells' completions, printed from the command's tables. The build runs
// this program; it is not installed.
#ifndef CLI_MANUAL_H
#define CLI_MANUAL_H

#include "command.h"

void cli_print_man_page(void);
void cli_print_bash_completion(void);
void cli_print_zsh_completion(void);
void cli_print_fish_completion(void);

// What a shell offers for a flag's value: files, some words, or neither.
typedef struct cli_offer {
    bool files;
    char words[1024]; // With spaces between them.
} cli_offer;

cli_offer cli_offer_for(const cli_flag *flag);

// Prints a text's first sentence, with no full stop, for use between single quotes. Each character
// of `special` gets a backslash.
void cli_print_hint(const char *text, const char *special);

#endif
