// Picks the command, runs it, and turns the outcome into a message and an exit status.
#include <signal.h>
#include <stdatomic.h>
#include <tenon/system.h>

#include "command.h"
#include "limit_flags.h"
#include "output.h"
#include "progress.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_MISUSED = 2 };

// Never freed, since a signal may come at any time.
static tenon_cancel *interrupted;

static volatile sig_atomic_t caught_signal;

static void end_by(int signal_number) {
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

// The first signal asks the work to stop, so that no file is left half written, and a later one
// kills. One request often comes twice at once: `timeout` signals the command and then its group.
static void on_interrupt(int signal_number) {
    const double echo_seconds = 1;
    static _Atomic double first_at;
    double first = 0, now = tenon_clock_seconds();
    if (atomic_compare_exchange_strong(&first_at, &first, now)) {
        caught_signal = signal_number;
        tenon_cancel_request(interrupted);
    } else if (now > first + echo_seconds) {
        end_by(signal_number);
    }
}

static void catch_signal(int signal_number) {
    struct sigaction action;
    if (sigaction(signal_number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        return; // A background job must stay deaf to it.
    action = (struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESTART};
    sigaction(signal_number, &action, NULL);
}

static bool is_help_flag(const char *word) {
    return tn_equal(word, "--help") || tn_equal(word, "-h");
}

static bool asks_for_help(char *const *words) {
    for (; *words && !tn_equal(*words, "--"); words++)
        if (is_help_flag(*words))
            return true;
    return false;
}

static tenon_status run_command(const cli_command *command, char *const *words) {
    TN_TRY(tenon_cancel_create(&interrupted));
    catch_signal(SIGINT);
    catch_signal(SIGTERM);
    catch_signal(SIGHUP);
    tn_arena arena = {0};
    cli_arguments arguments = {.cancel = interrupted};
    tenon_status status = cli_parse(command, words, &arena, &arguments);
    if (status == TENON_OK)
        status = cli_set_limits(&arguments);
    if (status == TENON_OK)
        status = command->run(&arguments);
    cli_end_progress();
    tn_arena_free(&arena);
    return status;
}

static tenon_status dispatch(char *const *words, const cli_command **command) {
    bool help_first = tn_equal(words[0], "help") || is_help_flag(words[0]);
    if (tn_equal(words[0], "--version")) {
        printf("tenon %s\n", tenon_version());
        return TENON_OK;
    }
    if (help_first && !words[1]) {
        cli_print_overview(stdout);
        return TENON_OK;
    }
    if (!help_first && words[0][0] == '-')
        return cli_misuse("a command must come before '%s'", words[0]);
    TN_TRY(cli_find_command(words[help_first], command));
    if (!help_first && !asks_for_help(words))
        return run_command(*command, words + 1);
    cli_print_help(*command);
    return TENON_OK;
}

int main(int count, char **words) {
    if (count < 2) {
        cli_print_overview(stderr);
        return EXIT_MISUSED;
    }
    signal(SIGXFSZ, SIG_IGN); // So that `ulimit -f` gives a message, as a full disk does.
    const cli_command *command = NULL;
    tenon_status status = dispatch(words + 1, &command);
    if (status == TENON_OK)
        status = cli_flush_output();
    if (status == TENON_OK)
        return EXIT_DONE;
    cli_print_error();
    if (status == TENON_ERROR_CANCELLED && caught_signal)
        end_by(caught_signal); // Ending by the signal is what stops a shell's loop.
    if (!cli_was_misused())
        return EXIT_FAILED;
    fprintf(stderr, "See 'tenon %s%s--help'.\n", command ? command->name : "", command ? " " : "");
    return EXIT_MISUSED;
}
