#include <signal.h>
#include <tenon/interrupt.h>

#include "base/size.h"

// Another library may have saved one of our handlers, to pass signals on to it. If that handler
// were then put in front of the library's, the two would call each other for ever. So each handler
// that is found gets a relay of its own, which never changes its target.
static struct sigaction targets[4];
static size_t target_count;
static tenon_cancel *_Atomic flag;

static void relay(const struct sigaction *target, int number, siginfo_t *info, void *context) {
    if (target->sa_flags & SA_SIGINFO)
        target->sa_sigaction(number, info, context);
    else
        target->sa_handler(number);
    tenon_cancel *cancel = flag;
    if (cancel)
        tenon_cancel_request(cancel);
}

#define RELAY(index)                                                                               \
    static void relay_##index(int number, siginfo_t *info, void *context) {                        \
        relay(&targets[index], number, info, context);                                             \
    }
RELAY(0)
RELAY(1)
RELAY(2)
RELAY(3)

static void (*const relays[])(int, siginfo_t *, void *) = {relay_0, relay_1, relay_2, relay_3};

void tenon_cancel_on_interrupt(tenon_cancel *cancel) {
    flag = cancel;
    struct sigaction action;
    if (!cancel || sigaction(SIGINT, NULL, &action) != 0 || action.sa_handler == SIG_DFL ||
        action.sa_handler == SIG_IGN)
        return;
    size_t index = 0;
    for (; index < target_count && action.sa_handler != targets[index].sa_handler; index++)
        if (action.sa_sigaction == relays[index])
            return;
    if (index == TN_COUNT_OF(targets))
        return;
    if (index == target_count)
        targets[target_count++] = action;
    action.sa_sigaction = relays[index];
    action.sa_flags |= SA_SIGINFO;
    sigaction(SIGINT, &action, NULL);
}
