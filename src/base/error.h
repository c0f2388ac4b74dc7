// Failing with a message, and adding to it on the way up.
#ifndef TN_BASE_ERROR_H
#define TN_BASE_ERROR_H

#include <tenon/cancel.h>
#include <tenon/limits.h>

// Macros, so that analysers see which status comes back.
#define tn_fail(status, ...) (tenon_error_set(__VA_ARGS__), (status))
#define tn_invalid(...) tn_fail(TENON_ERROR_INVALID, __VA_ARGS__)
#define tn_unsupported(...) tn_fail(TENON_ERROR_UNSUPPORTED, __VA_ARGS__)
#define tn_bad_argument(...) tn_fail(TENON_ERROR_ARGUMENT, __VA_ARGS__)

// Evaluates to `call`'s status, with a context put before the message if it failed.
#define tn_within(call, ...)                                                                       \
    ({                                                                                             \
        tenon_status within_status = (call);                                                       \
        if (within_status != TENON_OK)                                                             \
            tenon_error_prefix(__VA_ARGS__);                                                       \
        within_status;                                                                             \
    })

// Returns from the calling function if `call` fails.
#define TN_TRY(call)                                                                               \
    do {                                                                                           \
        tenon_status try_status = (call);                                                          \
        if (try_status != TENON_OK)                                                                \
            return try_status;                                                                     \
    } while (0)

// Returns from the calling function if an allocation, which has left its message, gave NULL.
#define TN_TRY_ALLOC(pointer)                                                                      \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return TENON_ERROR_MEMORY;                                                             \
    } while (0)

static inline tenon_status tn_check_cancel(const tenon_cancel *cancel) {
    return tenon_cancel_requested(cancel) ? tn_fail(TENON_ERROR_CANCELLED, "cancelled") : TENON_OK;
}

// Nested graphs are walked by recursion, so the stack bounds their depth. Sizes saturate when they
// overflow, and that must stay over every bound.
static inline uint64_t tn_highest_bound(tenon_limit limit) {
    return limit == TENON_LIMIT_RANK      ? TENON_MAX_RANK
           : limit == TENON_LIMIT_NESTING ? 256
                                          : INT64_MAX / 2;
}

// Fails if `amount` is over a limit. `unit` completes "12 ...", such as "nodes". An amount that
// has saturated is not given as a figure.
static inline tenon_status tn_check_limit(tenon_limit limit, uint64_t amount, const char *unit) {
    unsigned long long bound = tenon_limit_get(limit);
    if (amount <= bound)
        return TENON_OK;
    if (amount == UINT64_MAX)
        tenon_error_set("2^64 or more %s is over the limit of %llu", unit, bound);
    else
        tenon_error_set("%llu %s is over the limit of %llu", (unsigned long long)amount, unit,
                        bound);
    if (amount > tn_highest_bound(limit))
        tenon_error_advise("the limit '%s' cannot be raised that far", tenon_limit_name(limit));
    else
        tenon_error_advise("raise '%s' with --limit, tenon.set_limit or tenon_limit_set",
                           tenon_limit_name(limit));
    return TENON_ERROR_LIMIT;
}

#endif
