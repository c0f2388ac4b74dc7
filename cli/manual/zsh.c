// Completion for zsh, as specifications for its _arguments.
#include "manual.h"

static void print_flag(const cli_flag *flag) {
    const char *joint = flag->kind == CLI_SWITCH ? "" : "=";
    printf(" \\\n            ");
    if (flag->repeatable)
        printf("'*'");
    else if (flag->letter)
        printf("'(-%c --%s)'", flag->letter, flag->name);
    if (flag->letter)
        printf("{-%c,--%s%s}'[", flag->letter, flag->name, joint);
    else
        printf("'--%s%s[", flag->name, joint);
    cli_print_hint(flag->help, "[]:\\");
    printf("]");
    if (flag->kind != CLI_SWITCH) {
        cli_offer offer = cli_offer_for(flag);
        printf(":%s:", flag->name);
        if (*offer.words)
            printf("(%s)", offer.words);
        else
            printf("%s", offer.files ? "_files" : " ");
    }
    printf("'");
}

static void print_case(const cli_command *command) {
    printf("    %s)\n        _arguments -S '--help[Describe this command]'", command->name);
    const cli_flag *flag;
    for (size_t i = 0; (flag = cli_flag_at(command, i)); i++)
        print_flag(flag);
    printf("%s\n        ;;\n", command->most_operands ? " '*:file:_files'" : "");
}

void cli_print_zsh_completion(void) {
    printf("#compdef tenon\n"
           "# Completion of tenon for zsh, made from the command's tables.\n"
           "local -a subcommands=(\n");
    for (size_t i = 0; cli_commands[i]; i++) {
        printf("    '%s:", cli_commands[i]->name);
        cli_print_hint(cli_commands[i]->summary, "");
        printf("'\n");
    }
    printf("    'help:Describe a command'\n"
           ")\n"
           "if ((CURRENT == 2)); then\n"
           "    _arguments '--help[List the commands]' '--version[Print the version]' \\\n"
           "        '1: :{_describe command subcommands}'\n"
           "    return\n"
           "fi\n"
           "shift words\n"
           "((CURRENT--))\n"
           "case $words[1] in\n"
           "    help) _describe command subcommands ;;\n");
    for (size_t i = 0; cli_commands[i]; i++)
        print_case(cli_commands[i]);
    printf("esac\n");
}
