// Completion for fish.
#include "manual.h"

static void print_description(const char *text) {
    printf(" -d '");
    cli_print_hint(text, "\\");
    printf("'\n");
}

static void print_flag(const cli_command *command, const cli_flag *flag) {
    printf("complete -c tenon -n '__tenon_runs %s' -l %s", command->name, flag->name);
    if (flag->letter)
        printf(" -s %c", flag->letter);
    if (flag->kind != CLI_SWITCH) {
        cli_offer offer = cli_offer_for(flag);
        printf(offer.files ? " -r" : " -x");
        if (*offer.words)
            printf(" -a '%s'", offer.words);
    }
    print_description(flag->help);
}

static void print_command(const cli_command *command) {
    printf("\ncomplete -c tenon -n '__tenon_runs \"\" help' -f -a %s", command->name);
    print_description(command->summary);
    if (!command->most_operands)
        printf("complete -c tenon -n '__tenon_runs %s' -f\n", command->name);
    const cli_flag *flag;
    for (size_t i = 0; (flag = cli_flag_at(command, i)); i++)
        print_flag(command, flag);
}

void cli_print_fish_completion(void) {
    printf("# Completion of tenon for fish, made from the command's tables.\n"
           "function __tenon_runs\n"
           "    set -l words (commandline -opc)\n"
           "    contains -- \"$words[2]\" $argv\n"
           "end\n\n"
           "complete -c tenon -s h -l help -d 'Print the help'\n"
           "complete -c tenon -n '__tenon_runs \"\"' -l version -d 'Print the version'\n"
           "complete -c tenon -n '__tenon_runs \"\"' -f -a help -d 'Describe a command'\n");
    for (size_t i = 0; cli_commands[i]; i++)
        print_command(cli_commands[i]);
}
