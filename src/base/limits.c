// The table of limits, which the command and Python read too.
#include <stdatomic.h>

#include "base/error.h"
#include "base/size.h"
#include "base/spelling.h"

#define GIB (UINT64_C(1) << 30)

static struct {
    const char *const name;
    _Atomic uint64_t bound;
} limits[] = {
    [TENON_LIMIT_FILE_BYTES] = {"file_bytes", 64 * GIB},
    [TENON_LIMIT_NODES] = {"nodes", 5000000},
    [TENON_LIMIT_NESTING] = {"nesting", 64},
    [TENON_LIMIT_TENSOR_BYTES] = {"tensor_bytes", 16 * GIB},
    [TENON_LIMIT_PLAN_BYTES] = {"plan_bytes", 32 * GIB},
    [TENON_LIMIT_LOOP_TRIPS] = {"loop_trips", 10000000},
    [TENON_LIMIT_IMAGE_PIXELS] = {"image_pixels", 1 << 28},
    [TENON_LIMIT_POINTS] = {"points", 1 << 28},
    [TENON_LIMIT_RANK] = {"rank", TENON_MAX_RANK},
    [TENON_LIMIT_SESSION_BYTES] = {"session_bytes", 128 * GIB},
};

const char *tenon_limit_name(tenon_limit limit) {
    return (size_t)limit < TN_COUNT_OF(limits) ? limits[limit].name : NULL;
}

uint64_t tenon_limit_get(tenon_limit limit) {
    return (size_t)limit < TN_COUNT_OF(limits) ? limits[limit].bound : 0;
}

tenon_status tenon_limit_set(tenon_limit limit, uint64_t bound) {
    if (!tenon_limit_name(limit))
        return tn_bad_argument("there is no limit number %d", (int)limit);
    limits[limit].bound = bound < tn_highest_bound(limit) ? bound : tn_highest_bound(limit);
    return TENON_OK;
}

// ---- From text

static bool is_named(const char *name, const char *typed) {
    for (; *name && (*typed == *name || (*typed == '-' && *name == '_')); name++)
        typed++;
    return !*name && !*typed;
}

static tenon_status find_limit(const char *typed, tenon_limit *limit) {
    tn_guess guess = {.typed = typed, .length = strlen(typed)};
    tn_phrase names = {""};
    for (size_t i = 0; i < TN_COUNT_OF(limits); i++) {
        *limit = (tenon_limit)i;
        if (is_named(limits[i].name, typed))
            return TENON_OK;
        tn_guess_consider(&guess, limits[i].name);
        tn_phrase_append(&names, "%s%s", i ? ", " : "", limits[i].name);
    }
    return guess.nearest
               ? tn_bad_argument("there is no limit '%s'; did you mean '%s'?", typed, guess.nearest)
               : tn_bad_argument("there is no limit '%s'; the limits are %s", typed, names.text);
}

// Saturates.
static bool read_bound(const char *text, size_t *bound) {
    static const char units[] = "KkMmGgTt";
    size_t digits = strspn(text, "0123456789");
    *bound = 0;
    for (size_t i = 0; i < digits; i++)
        *bound = tn_size_add(tn_size_mul(*bound, 10), (size_t)(text[i] - '0'));
    const char *rest = text + digits, *unit = *rest ? strchr(units, *rest) : NULL;
    if (unit) {
        *bound = tn_size_mul(*bound, (size_t)1024 << (unit - units) / 2 * 10);
        rest += tn_equal(rest + 1, "iB") ? 3 : 1;
    }
    return digits && !*rest;
}

tenon_status tenon_limit_set_text(const char *name, const char *bound) {
    if (!name || !bound)
        return tn_bad_argument("a limit needs both a name and a bound");
    tenon_limit limit;
    size_t number;
    TN_TRY(find_limit(name, &limit));
    if (!read_bound(bound, &number))
        return tn_bad_argument("the limit '%s' is a whole number, which may end in K, M, G or T, "
                               "not '%s'",
                               name, bound);
    if (number > tn_highest_bound(limit))
        return tn_bad_argument("the limit '%s' can be at most %llu, not %s", name,
                               (unsigned long long)tn_highest_bound(limit), bound);
    return tenon_limit_set(limit, number);
}
