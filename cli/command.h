// Commands and their flags, as data: parsing, the help, the manual page and the shells'
// completions are all made from these tables.
//
// To add a command, define its cli_command in a file of its own, and list it in commands.c.
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <stdio.h>

#include "base/array.h"
#include "base/text.h"

typedef enum cli_flag_kind {
    CLI_SWITCH, // Takes no value.
    CLI_TEXT,
    CLI_PATH,
    CLI_CHOICE,  // One of the words in `value`, which is like "rgb|bgr".
    CLI_INTEGER, // From `least` to `most`, as a number is.
    CLI_NUMBER,
} cli_flag_kind;

typedef struct cli_flag {
    const char *name; // Without the dashes. NULL ends a list.
    cli_flag_kind kind;
    const char *value; // What the help calls the value, such as "FILE".
    const char *help;
    char letter; // The short form, or 0.
    bool required, repeatable;
    double least, most;
    const char *completion; // What shells go by in place of `value`: "FILE", or words like "a|b".
} cli_flag;

// Flags under one heading of the help. Commands may share a group.
typedef struct cli_flag_group {
    const char *title;
    const cli_flag *flags;
} cli_flag_group;

typedef struct cli_setting {
    const cli_flag *flag;
    const char *value;
} cli_setting;

// A command line that has passed the checks in its command's tables.
typedef struct cli_arguments {
    TN_ARRAY(const char *) operands;
    TN_ARRAY(cli_setting) settings;
    const tenon_cancel *cancel; // Raised by Ctrl-C.
} cli_arguments;

enum { CLI_MAX_GROUPS = 6 };

typedef struct cli_command {
    const char *name;
    const char *operands; // Such as "MODEL INPUT...".
    size_t least_operands, most_operands;
    const char *summary;     // One line, for the list of commands.
    const char *description; // A paragraph, which the help wraps.
    const char *examples;    // A command line on each line.
    const cli_flag_group *groups[CLI_MAX_GROUPS];
    // A failure's message is printed for it. The exit status is then 1, or 2 after cli_misuse.
    tenon_status (*run)(const cli_arguments *arguments);
} cli_command;

// Ends with NULL.
extern const cli_command *const cli_commands[];

// A command's groups in order, and then the one that all commands have; NULL after that.
const cli_flag_group *cli_group_at(const cli_command *command, size_t index);

// A command's flags in order; NULL after the last.
const cli_flag *cli_flag_at(const cli_command *command, size_t index);

// ---- Reading flags, by their names without dashes

bool cli_has(const cli_arguments *arguments, const char *name);
const char *cli_text(const cli_arguments *arguments, const char *name, const char *fallback);
int64_t cli_integer(const cli_arguments *arguments, const char *name, int64_t fallback);
double cli_number(const cli_arguments *arguments, const char *name, double fallback);

// The values of a repeatable flag in order; NULL after the last.
const char *cli_text_at(const cli_arguments *arguments, const char *name, size_t index);

// ---- Wrong usage

// Fails because of the command line itself, and not because of a file.
#define cli_misuse(...) cli_as_misuse(tn_bad_argument(__VA_ARGS__))

// Passes a status through, and takes TENON_ERROR_ARGUMENT to be the command line's fault.
tenon_status cli_as_misuse(tenon_status status);
bool cli_was_misused(void);

// ---- For main

tenon_status cli_find_command(const char *name, const cli_command **command);

// `words` follow the command's name, and end with NULL. The result lives in `arena`.
tenon_status cli_parse(const cli_command *command, char *const *words, tn_arena *arena,
                       cli_arguments *arguments);

// Such as "tenon cut MODEL -o FILE [FLAGS]".
tn_phrase cli_usage(const cli_command *command);

void cli_print_overview(FILE *stream);
void cli_print_help(const cli_command *command);

#endif
