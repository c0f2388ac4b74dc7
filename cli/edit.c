#include "edit.h"

#include <tenon/summary.h>

#include "feeds.h"
#include "model_flags.h"
#include "output.h"
#include "overwrite.h"
#include "scans.h"
#include "view_flags.h"

static const cli_flag flags[] = {
    {"output", CLI_PATH, "FILE", "Where to write the new model. It may be MODEL itself.",
     .letter = 'o', .required = true},
    {"no-verify", CLI_SWITCH, NULL, "Do not check that the results are still the same."},
    {"input", CLI_PATH, "NAME=FILE",
     "A .npy file to verify with, instead of seeded numbers; or, with no NAME, a packed model's "
     "scan.",
     .repeatable = true},
    CLI_POINT_FIELDS_FLAG,
    {"external-data", CLI_SWITCH, NULL, "Put the weights in a file of their own, FILE.data."},
    {"view", CLI_PATH, "FILE", "Draw what changed, and by which pass, as .html, .svg or .png."},
    {0},
};

const cli_flag_group cli_edit_flags = {"Every edit", flags};

typedef struct job {
    tenon_model *model, *edited;
    cli_feeds feeds;
    tenon_edit_report *report;
    tenon_summary *before, *after;
} job;

static size_t uses_of(const tenon_summary *summary, const char *name) {
    for (size_t i = 0; i < tenon_summary_operator_count(summary); i++)
        if (tn_equal(tenon_summary_operator_name(summary, i), name))
            return tenon_summary_operator_uses(summary, i);
    return 0;
}

static void print_row(const char *name, int width, tn_phrase before, tn_phrase after) {
    cli_print_padded(name, width);
    printf("  %12s  %12s%s\n", before.text, after.text,
           tn_equal(before.text, after.text) ? "" : "  *");
}

static void print_table(const tenon_summary *before, const tenon_summary *after) {
    int width = (int)strlen("Parameters");
    const char *name;
    for (size_t i = 0; (name = tenon_summary_operator_name(before, i)); i++)
        cli_fit_column(&width, name);
    for (size_t i = 0; (name = tenon_summary_operator_name(after, i)); i++)
        cli_fit_column(&width, name);
    printf("%*s  %12s  %12s\n", width, "", "Before", "After");
    for (size_t i = 0; (name = tenon_summary_operator_name(before, i)); i++)
        print_row(name, width, tn_count_text(tenon_summary_operator_uses(before, i)),
                  tn_count_text(uses_of(after, name)));
    for (size_t i = 0; (name = tenon_summary_operator_name(after, i)); i++)
        if (!uses_of(before, name))
            print_row(name, width, tn_count_text(0),
                      tn_count_text(tenon_summary_operator_uses(after, i)));
    printf("\n");
    print_row("Nodes", width, tn_count_text(tenon_summary_node_count(before)),
              tn_count_text(tenon_summary_node_count(after)));
    print_row("Parameters", width, tn_count_text(tenon_summary_parameter_count(before)),
              tn_count_text(tenon_summary_parameter_count(after)));
    print_row("Size", width, cli_bytes_text(tenon_summary_weight_bytes(before)),
              cli_bytes_text(tenon_summary_weight_bytes(after)));
}

static void print_report(const tenon_edit_report *report) {
    const char *line;
    for (size_t i = 0; (line = tenon_edit_report_note(report, i)); i++) {
        fputs(i ? "" : "\n", stdout);
        cli_print_escaped(stdout, line);
        printf("\n");
    }
    for (size_t i = 0; (line = tenon_edit_report_warning(report, i)); i++)
        cli_warn("%s", line);
}

static tenon_status save(const cli_arguments *arguments, const job *j) {
    const uint64_t near_protobufs_limit = 2000000000; // Past that, a data file comes unasked.
    tenon_save_options options;
    tenon_save_options_init(&options, sizeof options);
    options.external_data = cli_has(arguments, "external-data");
    if (options.external_data || tenon_summary_weight_bytes(j->after) > near_protobufs_limit)
        TN_TRY(cli_check_new_data_file(arguments, j->model));
    return tenon_model_save(j->edited, cli_text(arguments, "output", NULL), &options);
}

static tenon_status edit_and_save(const cli_arguments *arguments, cli_editor *edit, job *j) {
    TN_TRY(cli_check_view(arguments, "view"));
    TN_TRY(cli_check_inputs_survive(arguments));
    TN_TRY(cli_load_model(arguments, &j->model));
    TN_TRY(cli_feeds_read_given(arguments, j->model, &j->feeds));
    tenon_edit_options options;
    tenon_edit_options_init(&options, sizeof options);
    options.verify = !cli_has(arguments, "no-verify");
    options.feeds = j->feeds.items;
    options.feed_count = j->feeds.count;
    options.cancel = arguments->cancel;
    tenon_status status = edit(arguments, j->model, &options, &j->edited, &j->report);
    if (status == TENON_ERROR_MISMATCH)
        tenon_error_advise("nothing was written (--no-verify skips this check)");
    TN_TRY(cli_about_model(arguments, status));
    TN_TRY(tenon_summary_create(j->model, &j->before));
    TN_TRY(tenon_summary_create(j->edited, &j->after));
    TN_TRY(tn_check_cancel(arguments->cancel));
    TN_TRY(save(arguments, j));
    print_table(j->before, j->after);
    print_report(j->report);
    return cli_view_edit(arguments, j->model, j->edited);
}

tenon_status cli_run_edit(const cli_arguments *arguments, cli_editor *edit) {
    job j = {0};
    tenon_status status = edit_and_save(arguments, edit, &j);
    tenon_summary_free(j.before);
    tenon_summary_free(j.after);
    tenon_edit_report_free(j.report);
    cli_feeds_free(&j.feeds);
    tenon_model_free(j.edited);
    tenon_model_free(j.model);
    return status;
}

tenon_status cli_check_only_remove(const cli_arguments *arguments, const cli_flag_group *group) {
    for (const cli_flag *flag = group->flags; flag->name; flag++)
        if (cli_has(arguments, flag->name) && !tn_equal(flag->name, "remove"))
            return cli_misuse("--%s does not go with --remove", flag->name);
    return TENON_OK;
}
