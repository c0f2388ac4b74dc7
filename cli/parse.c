// Checking a command line against a command's tables, and reading the result.
#include <errno.h>
#include <stdlib.h>

#include "base/spelling.h"
#include "command.h"
#include "limit_flags.h"

static bool misused;

tenon_status cli_as_misuse(tenon_status status) {
    misused |= status == TENON_ERROR_ARGUMENT;
    return status;
}

bool cli_was_misused(void) {
    return misused;
}

tenon_status cli_find_command(const char *name, const cli_command **command) {
    tn_guess guess = {.typed = name, .length = strlen(name)};
    for (size_t i = 0; (*command = cli_commands[i]); i++) {
        if (tn_equal((*command)->name, name))
            return TENON_OK;
        tn_guess_consider(&guess, (*command)->name);
    }
    tenon_status status = cli_misuse("there is no command '%s'", name);
    if (guess.nearest)
        tenon_error_advise("did you mean '%s'?", guess.nearest);
    return status;
}

const cli_flag_group *cli_group_at(const cli_command *command, size_t index) {
    size_t own = 0;
    while (own < CLI_MAX_GROUPS && command->groups[own])
        own++;
    return index < own ? command->groups[index] : index == own ? cli_limit_flags() : NULL;
}

const cli_flag *cli_flag_at(const cli_command *command, size_t index) {
    const cli_flag_group *group;
    for (size_t i = 0; (group = cli_group_at(command, i)); i++)
        for (const cli_flag *flag = group->flags; flag->name; flag++)
            if (index-- == 0)
                return flag;
    return NULL;
}

// The flag that the first `length` characters of `word` name, dashes included.
static tenon_status find_flag(const cli_command *command, const char *word, size_t length,
                              const cli_flag **flag) {
    size_t dashes = word[1] == '-' ? 2 : 1;
    tn_guess guess = {.typed = word + dashes, .length = length - dashes};
    for (size_t i = 0; (*flag = cli_flag_at(command, i)); i++) {
        const char *name = (*flag)->name;
        if (dashes == 1 ? length == 2 && word[1] == (*flag)->letter
                        : strlen(name) == guess.length && !memcmp(name, guess.typed, guess.length))
            return TENON_OK;
        tn_guess_consider(&guess, name);
    }
    tn_guess_consider(&guess, "help");
    tenon_status status = cli_misuse("%s has no flag '%.*s'", command->name, (int)length, word);
    if (guess.nearest)
        tenon_error_advise("did you mean '--%s'?", guess.nearest);
    return status;
}

static bool is_choice(const char *choices, const char *value) {
    for (;; choices++) {
        size_t length = strcspn(choices, "|");
        if (length == strlen(value) && memcmp(choices, value, length) == 0)
            return true;
        choices += length;
        if (!*choices)
            return false;
    }
}

static tenon_status check_number(const cli_flag *flag, const char *value) {
    char *end;
    errno = 0;
    bool whole = flag->kind == CLI_INTEGER;
    double number = whole ? (double)strtoll(value, &end, 10) : strtod(value, &end);
    if (!*end && !errno && number >= flag->least && number <= flag->most)
        return TENON_OK;
    return cli_misuse("--%s takes a %s from %.15g to %.15g, not '%s'", flag->name,
                      whole ? "whole number" : "number", flag->least, flag->most, value);
}

static tenon_status check_value(const cli_flag *flag, const char *value) {
    if (flag->kind == CLI_SWITCH)
        return value ? cli_misuse("--%s takes no value", flag->name) : TENON_OK;
    if (!value || !*value)
        return cli_misuse("--%s needs a value: --%s %s", flag->name, flag->name, flag->value);
    if (flag->kind == CLI_CHOICE && !is_choice(flag->value, value))
        return cli_misuse("--%s takes %s, not '%s'", flag->name, flag->value, value);
    bool numeric = flag->kind == CLI_INTEGER || flag->kind == CLI_NUMBER;
    return numeric ? check_number(flag, value) : TENON_OK;
}

// Reads the flag at `*words`, and steps on to its value if that is the next word.
static tenon_status parse_flag(const cli_command *command, char *const **words,
                               const cli_arguments *earlier, cli_setting *setting) {
    const char *word = (*words)[0], *next = (*words)[1];
    size_t length = strcspn(word, "=");
    TN_TRY(find_flag(command, word, length, &setting->flag));
    const cli_flag *flag = setting->flag;
    setting->value = word[length] ? word + length + 1 : NULL;
    if (!setting->value && flag->kind != CLI_SWITCH && next && strncmp(next, "--", 2) != 0)
        setting->value = *++*words;
    if (!flag->repeatable && cli_has(earlier, flag->name))
        return cli_misuse("--%s is given twice", flag->name);
    return check_value(flag, setting->value);
}

static tenon_status check_complete(const cli_command *command, const cli_arguments *arguments) {
    if (arguments->operands.count < command->least_operands)
        return cli_misuse("%s needs %s", command->name, command->operands);
    if (arguments->operands.count > command->most_operands)
        return cli_misuse("%s takes %s, so '%s' is one argument too many", command->name,
                          *command->operands ? command->operands : "only flags",
                          arguments->operands.items[command->most_operands]);
    const cli_flag *flag;
    for (size_t i = 0; (flag = cli_flag_at(command, i)); i++)
        if (flag->required && !cli_has(arguments, flag->name))
            return cli_misuse("%s needs --%s %s", command->name, flag->name, flag->value);
    return TENON_OK;
}

tenon_status cli_parse(const cli_command *command, char *const *words, tn_arena *arena,
                       cli_arguments *arguments) {
    for (bool flags_ended = false; *words; words++) {
        const char *word = *words;
        if (flags_ended || word[0] != '-' || !word[1]) {
            TN_TRY(tn_array_push(arena, &arguments->operands, word));
        } else if (tn_equal(word, "--")) {
            flags_ended = true;
        } else {
            cli_setting setting;
            TN_TRY(parse_flag(command, &words, arguments, &setting));
            TN_TRY(tn_array_push(arena, &arguments->settings, setting));
        }
    }
    return check_complete(command, arguments);
}

const char *cli_text_at(const cli_arguments *arguments, const char *name, size_t index) {
    for (size_t i = 0; i < arguments->settings.count; i++) {
        const cli_setting *setting = &arguments->settings.items[i];
        if (tn_equal(setting->flag->name, name) && index-- == 0)
            return setting->value ? setting->value : "";
    }
    return NULL;
}

bool cli_has(const cli_arguments *arguments, const char *name) {
    return cli_text_at(arguments, name, 0) != NULL;
}

const char *cli_text(const cli_arguments *arguments, const char *name, const char *fallback) {
    const char *value = cli_text_at(arguments, name, 0);
    return value ? value : fallback;
}

int64_t cli_integer(const cli_arguments *arguments, const char *name, int64_t fallback) {
    const char *value = cli_text_at(arguments, name, 0);
    return value ? strtoll(value, NULL, 10) : fallback;
}

double cli_number(const cli_arguments *arguments, const char *name, double fallback) {
    const char *value = cli_text_at(arguments, name, 0);
    return value ? strtod(value, NULL) : fallback;
}
