// The text of --help, made from the tables.
#include "command.h"

enum { LINE_WIDTH = 80, HELP_COLUMN = 26 };

// Prints words from `column` on, and starts later lines at `indent`.
static void print_wrapped(const char *text, int column, int indent) {
    for (bool first = true; *text; first = false) {
        int length = (int)strcspn(text, " ");
        if (!first && column + 1 + length > LINE_WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        else if (!first)
            column += printf(" ");
        column += printf("%.*s", length, text);
        text += length + strspn(text + length, " ");
    }
    printf("\n");
}

static void print_flag(const cli_flag *flag) {
    int column = flag->letter ? printf("  -%c, ", flag->letter) : printf("  ");
    column += printf("--%s", flag->name);
    if (flag->kind != CLI_SWITCH)
        column += printf(" %s", flag->value);
    if (column + 2 > HELP_COLUMN)
        column = printf("\n") - 1;
    printf("%*s", HELP_COLUMN - column, "");
    print_wrapped(flag->help, HELP_COLUMN, HELP_COLUMN);
}

tn_phrase cli_usage(const cli_command *command) {
    tn_phrase usage = {""};
    tn_phrase_append(&usage, "tenon %s%s%s", command->name, *command->operands ? " " : "",
                     command->operands);
    const cli_flag *flag;
    for (size_t i = 0; (flag = cli_flag_at(command, i)); i++) {
        if (flag->required && flag->letter)
            tn_phrase_append(&usage, " -%c %s", flag->letter, flag->value);
        else if (flag->required)
            tn_phrase_append(&usage, " --%s %s", flag->name, flag->value);
    }
    tn_phrase_append(&usage, " [FLAGS]");
    return usage;
}

void cli_print_help(const cli_command *command) {
    printf("Usage: %s\n\n", cli_usage(command).text);
    print_wrapped(command->description, 0, 0);
    const cli_flag_group *group;
    for (size_t i = 0; (group = cli_group_at(command, i)); i++) {
        printf("\n%s:\n", group->title);
        for (const cli_flag *flag = group->flags; flag->name; flag++)
            print_flag(flag);
    }
    printf("\nExamples:\n");
    for (const char *line = command->examples; *line;) {
        size_t length = strcspn(line, "\n");
        printf("  %.*s\n", (int)length, line);
        line += length + (line[length] != '\0');
    }
}

void cli_print_overview(FILE *stream) {
    fprintf(stream, "Tenon runs and inspects ONNX vision models.\n\n"
                    "Usage: tenon COMMAND [ARGUMENTS]\n\n"
                    "Commands:\n");
    for (size_t i = 0; cli_commands[i]; i++)
        fprintf(stream, "  %-10s%s\n", cli_commands[i]->name, cli_commands[i]->summary);
    fprintf(stream, "\n'tenon COMMAND --help' describes one, and 'tenon --version' this build.\n");
}
