// Completion for bash. It does not need the bash-completion package's functions.
#include "manual.h"

static void print_value_case(const cli_command *command, const cli_flag *flag) {
    printf("    '%s --%s'", command->name, flag->name);
    if (flag->letter)
        printf(" | '%s -%c'", command->name, flag->letter);
    cli_offer offer = cli_offer_for(flag);
    if (offer.files)
        printf(") compopt -o default ;;\n");
    else // A word such as "nodes=" is only the start of a value.
        printf(") words='%s'%s ;;\n", offer.words,
               strchr(offer.words, '=') ? "; compopt -o nospace" : "");
}

static void print_cases(const cli_command *command) {
    const cli_flag *flag;
    for (size_t i = 0; (flag = cli_flag_at(command, i)); i++)
        if (flag->kind != CLI_SWITCH)
            print_value_case(command, flag);
    printf("    '%s '*)\n        [[ $current != -* ]] || words='--help", command->name);
    for (size_t i = 0; (flag = cli_flag_at(command, i)); i++)
        printf(" --%s", flag->name);
    printf("'\n%s        ;;\n", command->most_operands ? "        compopt -o default\n" : "");
}

void cli_print_bash_completion(void) {
    printf("# Completion of tenon for bash, made from the command's tables.\n"
           "_tenon() {\n"
           "    local current=$2 previous=$3 words=\n"
           "    # bash splits --flag=value into three words.\n"
           "    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
           "    local commands='");
    for (size_t i = 0; cli_commands[i]; i++)
        printf("%s%s", i ? " " : "", cli_commands[i]->name);
    printf("'\n"
           "    local place=\"${COMP_WORDS[1]} $previous\"\n"
           "    ((COMP_CWORD > 1)) || place=first\n"
           "    case $place in\n"
           "    first) words=\"$commands help --help --version\" ;;\n"
           "    'help help') words=$commands ;;\n");
    for (size_t i = 0; cli_commands[i]; i++)
        print_cases(cli_commands[i]);
    printf("    esac\n"
           "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
           "}\n"
           "complete -F _tenon tenon\n");
}
