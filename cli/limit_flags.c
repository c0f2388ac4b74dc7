#include "limit_flags.h"

static char help[1024], completion[512];

static const cli_flag flags[] = {
    {"limit", CLI_TEXT, "NAME=VALUE", help, .repeatable = true, .completion = completion},
    {0},
};

static void describe(tenon_limit limit) {
    static const char *const units[] = {"", "K", "M", "G", "T"};
    unsigned long long bound = tenon_limit_get(limit);
    size_t unit = 0;
    for (; bound && bound % 1024 == 0 && unit + 1 < TN_COUNT_OF(units); unit++)
        bound /= 1024;
    const char *name = tenon_limit_name(limit);
    tn_text_append(help, sizeof help, " %s=%llu%s%s", name, bound, units[unit],
                   tenon_limit_name(limit + 1) ? "," : ".");
    tn_text_append(completion, sizeof completion, "%s%s=", limit ? "|" : "", name);
}

const cli_flag_group *cli_limit_flags(void) {
    static const cli_flag_group group = {"Limits", flags};
    if (!*help) {
        tn_text_append(help, sizeof help,
                       "Change a bound on what input may ask for. K, M, G and T are powers of "
                       "1024. The defaults are");
        for (tenon_limit limit = 0; tenon_limit_name(limit); limit++)
            describe(limit);
    }
    return &group;
}

tenon_status cli_set_limits(const cli_arguments *arguments) {
    const char *setting;
    for (size_t i = 0; (setting = cli_text_at(arguments, "limit", i)); i++) {
        const char *equals = strchr(setting, '=');
        if (!equals)
            return cli_misuse("--limit takes NAME=VALUE, such as tensor_bytes=2G, not '%s'",
                              setting);
        tn_phrase name = {""};
        tn_phrase_append(&name, "%.*s", (int)(equals - setting), setting);
        TN_TRY(cli_as_misuse(tenon_limit_set_text(name.text, equals + 1)));
    }
    return TENON_OK;
}
