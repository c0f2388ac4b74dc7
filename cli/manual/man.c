// The manual page, in the macros of man(7).
#include <tenon/system.h>

#include "manual.h"

static const char introduction[] =
    ".SH NAME\n"
    "tenon \\- run, edit and inspect ONNX vision models\n"
    ".SH SYNOPSIS\n"
    ".B tenon\n.I COMMAND\n.RI [ ARGUMENTS ]\n.br\n"
    ".B tenon help\n.RI [ COMMAND ]\n.br\n"
    ".B tenon \\-\\-version\n"
    ".SH DESCRIPTION\n"
    "Tenon edits a model's graph, checks that each edit kept its answers, and runs it on photos,\n"
    "video and point clouds.\n"
    "A flag's value follows a space or =, and \\-\\- ends the flags.\n"
    "Results go to standard output, and errors and progress to standard error.\n";

static const char ending[] =
    ".SH EXIT STATUS\n"
    ".TP\n.B 0\nDone.\n"
    ".TP\n.B 1\nThe job failed: a bad file, an unsupported operator, results that differ.\n"
    ".TP\n.B 2\nThe command line is wrong.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B TENON_ISA\n"
    "Lowers the instruction set of the CPU engine, to generic or avx2.\n"
    ".TP\n.B TENON_PACKAGE_PATH\n"
    "Folders of Python packages, with colons between them, that may hold a backend's runtime.\n"
    ".TP\n.BR TENON_OPENVINO_LIBRARY \", \" TENON_ONNXRUNTIME_LIBRARY \", \" "
    "TENON_TENSORRT_LIBRARY\n"
    "The file or folder of that runtime's library.\n"
    ".TP\n.B TENON_CACHE\n"
    "Where TensorRT's engines are kept.\n"
    ".SH SEE ALSO\n"
    "The pages under\n.I docs/\nin Tenon's source.\n";

// Prints text so that it shows as it is, and can be pasted into a shell.
static void print_text(const char *text) {
    static const char *const escapes[128] = {
        ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['`'] = "\\(ga",
        ['^'] = "\\(ha", ['~'] = "\\(ti", ['\n'] = "\n\\&"};
    printf("\\&"); // Or a full stop that starts a line would start a request.
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < TN_COUNT_OF(escapes) && escapes[*c])
            printf("%s", escapes[*c]);
        else
            putchar(*c);
    }
}

static void print_between(const char *before, const char *text, const char *after) {
    printf("%s", before);
    print_text(text);
    printf("%s", after);
}

static void print_flags(const cli_flag_group *group) {
    for (const cli_flag *flag = group->flags; flag->name; flag++) {
        printf(".TP\n");
        if (flag->letter)
            printf("\\fB\\-%c\\fR, ", flag->letter);
        print_between("\\fB\\-\\-", flag->name, "\\fR");
        if (flag->kind != CLI_SWITCH)
            print_between(" \\fI", flag->value, "\\fR");
        print_between("\n", flag->help, flag->repeatable ? "\nIt may be repeated.\n" : "\n");
    }
}

// How many of the commands before `end`, which may be NULL, have the group.
static size_t count_users(const cli_flag_group *group, const cli_command *end) {
    size_t count = 0;
    for (size_t i = 0; cli_commands[i] != end; i++)
        for (size_t j = 0; cli_group_at(cli_commands[i], j); j++)
            count += cli_group_at(cli_commands[i], j) == group;
    return count;
}

static bool is_shared(const cli_flag_group *group) {
    return count_users(group, NULL) > 1;
}

static void print_command(const cli_command *command) {
    print_between(".SS ", cli_usage(command).text, "\n");
    print_between("", command->description, "\n");
    tn_phrase shared = {""};
    const cli_flag_group *group;
    for (size_t i = 0; (group = cli_group_at(command, i)); i++) {
        if (is_shared(group))
            tn_phrase_append(&shared, "%s%s", *shared.text ? "; " : "", group->title);
        else
            print_flags(group);
    }
    if (*shared.text)
        print_between(".PP\nIt also takes these shared flags: ", shared.text, ".\n");
    print_between(".PP\nExamples:\n.RS 2\n.EX\n", command->examples, "\n.EE\n.RE\n");
}

// Prints the shared groups of which this command is the first user.
static void print_shared_flags(const cli_command *command) {
    const cli_flag_group *group;
    for (size_t i = 0; (group = cli_group_at(command, i)); i++) {
        if (is_shared(group) && count_users(group, command) == 0) {
            print_between(".SS ", group->title, "\n");
            print_flags(group);
        }
    }
}

void cli_print_man_page(void) {
    printf(".TH TENON 1 \"\" \"Tenon %s\" \"User Commands\"\n.nr HY 0\n.nh\n.ad l\n%s",
           tenon_version(), introduction);
    for (size_t i = 0; cli_commands[i]; i++) {
        print_between(".TP 10\n.B ", cli_commands[i]->name, "\n");
        print_between("", cli_commands[i]->summary, ".\n");
    }
    printf(".SH COMMANDS\n");
    for (size_t i = 0; cli_commands[i]; i++)
        print_command(cli_commands[i]);
    printf(".SH SHARED FLAGS\n");
    for (size_t i = 0; cli_commands[i]; i++)
        print_shared_flags(cli_commands[i]);
    printf("%s", ending);
}
