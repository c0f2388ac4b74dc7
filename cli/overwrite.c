#include "overwrite.h"

#include <sys/stat.h>

#include "base/file.h"

const char *cli_file_name(const char *path) {
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path;
}

bool cli_is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

// ---- Files that the command line names

// Either may be a file that is yet to be written.
static tenon_status check_differs(tn_arena *arena, const char *view, const char *other) {
    const char *folder = tn_arena_format(arena, "%.*s.", (int)(cli_file_name(view) - view), view);
    const char *other_folder =
        tn_arena_format(arena, "%.*s.", (int)(cli_file_name(other) - other), other);
    TN_TRY_ALLOC(folder && other_folder);
    if (cli_is_same_file(view, other) || (tn_equal(cli_file_name(view), cli_file_name(other)) &&
                                          cli_is_same_file(folder, other_folder)))
        return cli_misuse("the view would replace '%s'; give it another name", other);
    return TENON_OK;
}

// An input may be given as NAME=FILE.
static tenon_status check_argument(tn_arena *arena, const char *view, const char *text) {
    TN_TRY(check_differs(arena, view, text));
    for (const char *sign = text; (sign = strchr(sign, '='));)
        TN_TRY(check_differs(arena, view, ++sign));
    return TENON_OK;
}

static tenon_status check_arguments(tn_arena *arena, const cli_arguments *arguments,
                                    const char *flag, const char *view) {
    for (size_t i = 0; i < arguments->operands.count; i++)
        TN_TRY(check_argument(arena, view, arguments->operands.items[i]));
    for (size_t i = 0; i < arguments->settings.count; i++) {
        const cli_setting *setting = &arguments->settings.items[i];
        bool may_be_file = setting->flag->kind == CLI_PATH || setting->flag->kind == CLI_TEXT;
        if (may_be_file && !tn_equal(setting->flag->name, flag))
            TN_TRY(check_argument(arena, view, setting->value));
    }
    return TENON_OK;
}

tenon_status cli_check_view_is_new(const cli_arguments *arguments, const char *flag) {
    tn_arena arena = {0};
    tenon_status status = check_arguments(&arena, arguments, flag, cli_text(arguments, flag, ""));
    tn_arena_free(&arena);
    return status;
}

tenon_status cli_check_inputs_survive(const cli_arguments *arguments) {
    const char *output = cli_text(arguments, "output", "");
    for (size_t i = 0; i < arguments->settings.count; i++) {
        const cli_setting *setting = &arguments->settings.items[i];
        const char *name = setting->flag->name;
        if (!tn_equal(name, "rules") && !tn_equal(name, "labels") && !tn_equal(name, "input"))
            continue;
        const char *sign = strchr(setting->value, '=');
        if (cli_is_same_file(output, setting->value) ||
            (sign && tn_equal(name, "input") && cli_is_same_file(output, sign + 1)))
            return cli_misuse("--output would replace '%s', which --%s reads; give it another name",
                              output, name);
    }
    return TENON_OK;
}

// ---- Files that a model names

static tenon_status check_not_data(const char *written, const tenon_model *model, const char *path,
                                   const char *flag) {
    const char *data;
    for (size_t i = 0; (data = tenon_model_data_file(model, i)); i++)
        if (cli_is_same_file(written, data))
            return cli_misuse("--%s would replace '%s', which holds the weights of '%s'; give it "
                              "another name",
                              flag, written, path);
    return TENON_OK;
}

tenon_status cli_check_data_survives(const cli_arguments *arguments, const tenon_model *model,
                                     const char *path) {
    static const char *const writers[] = {"output", "view", "coco"};
    for (size_t i = 0; i < TN_COUNT_OF(writers); i++)
        if (cli_has(arguments, writers[i]))
            TN_TRY(check_not_data(cli_text(arguments, writers[i], ""), model, path, writers[i]));
    return TENON_OK;
}

tenon_status cli_check_new_data_file(const cli_arguments *arguments, const tenon_model *model) {
    const char *path = arguments->operands.items[0], *output = cli_text(arguments, "output", "");
    if (cli_is_same_file(output, path))
        return TENON_OK;
    char target[PATH_MAX];
    TN_TRY(tn_within(tn_follow_links(output, target), "%s", output));
    const char *stems[] = {output, target}; // A link's data may go beside either.
    for (size_t i = 0; i < TN_COUNT_OF(stems); i++) {
        char data[PATH_MAX + sizeof ".data"] = "";
        tn_text_append(data, sizeof data, "%s.data", stems[i]);
        TN_TRY(check_not_data(data, model, path, "output"));
    }
    return TENON_OK;
}
