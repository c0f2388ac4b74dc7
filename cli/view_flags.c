#include "view_flags.h"

#include "overwrite.h"

typedef TN_ARRAY(tenon_shade) shades;

tenon_status cli_check_view(const cli_arguments *arguments, const char *flag) {
    const char *view = cli_text(arguments, flag, NULL);
    if (!view)
        return TENON_OK;
    tenon_view_format format;
    TN_TRY(cli_as_misuse(tenon_view_format_of(view, &format)));
    return cli_check_view_is_new(arguments, flag);
}

tenon_view_options cli_view_options(const cli_arguments *arguments, const char *path,
                                    const char *other) {
    tenon_view_options options;
    tenon_view_options_init(&options, sizeof options);
    options.title = cli_file_name(path);
    options.other_title = cli_file_name(other);
    options.cancel = arguments->cancel;
    return options;
}

tenon_status cli_view_edit(const cli_arguments *arguments, const tenon_model *model,
                           const tenon_model *edited) {
    if (!cli_has(arguments, "view"))
        return TENON_OK;
    tenon_view_options options = cli_view_options(arguments, arguments->operands.items[0],
                                                  cli_text(arguments, "output", NULL));
    return tn_within(tenon_view_save(model, edited, cli_text(arguments, "view", NULL), &options),
                     "the model was written, but not its view");
}

static tenon_status save_shaded(const cli_arguments *arguments, const tenon_model *model,
                                const tenon_model *other, tenon_shading shading,
                                const shades *list) {
    const char *const *paths = arguments->operands.items;
    tenon_view_options options = cli_view_options(arguments, paths[0], other ? paths[1] : NULL);
    options.shading = shading;
    options.shades = list->items;
    options.shade_count = list->count;
    return tenon_view_save(model, other, cli_text(arguments, "view", NULL), &options);
}

static tenon_status list_times(const tenon_bench *bench, shades *list) {
    const tenon_bench_cost *step;
    for (size_t i = 0; (step = tenon_bench_step(bench, i)); i++)
        TN_TRY(tn_array_push(NULL, list, (tenon_shade){step->name, step->seconds}));
    return TENON_OK;
}

tenon_status cli_view_profile(const cli_arguments *arguments, const tenon_model *model,
                              const tenon_bench *bench) {
    if (!cli_has(arguments, "view"))
        return TENON_OK;
    shades list = {0};
    tenon_status status = list_times(bench, &list);
    if (status == TENON_OK)
        status = save_shaded(arguments, model, NULL, TENON_SHADING_TIME, &list);
    tn_free(list.items);
    return status;
}

// The outputs and the divergence come from runs that keep the fusions, which tracing may stop.
static tenon_status list_errors(const tenon_verification *verification, shades *list) {
    const tenon_output_check *check;
    for (size_t i = 0; (check = tenon_verification_tensor(verification, i)); i++)
        TN_TRY(tn_array_push(NULL, list, (tenon_shade){check->name, check->error}));
    for (size_t trial = 0; tenon_verification_trial(verification, trial); trial++)
        for (size_t i = 0; (check = tenon_verification_output(verification, trial, i)); i++)
            TN_TRY(tn_array_push(NULL, list, (tenon_shade){check->name, check->error}));
    const tenon_divergence *found = tenon_verification_divergence(verification);
    return found ? tn_array_push(NULL, list, (tenon_shade){found->tensor, found->error}) : TENON_OK;
}

tenon_status cli_view_errors(const cli_arguments *arguments, const tenon_model *first,
                             const tenon_model *second, const tenon_verification *verification) {
    if (!cli_has(arguments, "view"))
        return TENON_OK;
    shades list = {0};
    tenon_status status = list_errors(verification, &list);
    if (status == TENON_OK)
        status = save_shaded(arguments, first, second, TENON_SHADING_ERROR, &list);
    tn_free(list.items);
    return status;
}
