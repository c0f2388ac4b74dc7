#include "recipe_flags.h"

enum { MAX_FLAGS = 127 };
static cli_flag flags[MAX_FLAGS + 1];
static tn_phrase texts[MAX_FLAGS]; // For each flag, a name or a help that is made here.
static const char negation[] = "no-";

const cli_flag_group cli_recipe_flags = {"Recipe", flags};

// Moves a list of choices that would not fit on a line into the help, which is wrapped.
static void fold_choices(cli_flag *flag, tn_phrase *help) {
    enum { LONGEST_FORM = 64 };
    if (strlen(flag->value) <= LONGEST_FORM)
        return;
    tn_phrase_append(help, "%s One of", flag->help);
    for (const char *name = flag->value; *name;) {
        size_t length = strcspn(name, "|");
        tn_phrase_append(help, " %.*s%s", (int)length, name, name[length] ? "," : ".");
        name += length + (name[length] != '\0');
    }
    flag->completion = flag->value;
    flag->value = "NAME";
    flag->help = help->text;
}

// Before main, because the help and the parser read the table like any other.
__attribute__((constructor)) static void list_flags(void) {
    size_t count = 0;
    for (size_t i = 0; i < tenon_recipe_key_count() && count + 2 < MAX_FLAGS; i++) {
        cli_flag flag = {tenon_recipe_key_name(i), CLI_TEXT, tenon_recipe_key_form(i),
                         tenon_recipe_key_help(i)};
        if (tn_equal(flag.name, "baked")) // A fact about the graph, and not a choice.
            continue;
        if (tn_equal(flag.value, "true|false"))
            flag.kind = CLI_SWITCH;
        if (tn_equal(flag.name, "labels")) {
            flag.kind = CLI_PATH;
            flag.value = "FILE";
        }
        fold_choices(&flag, &texts[count]);
        flags[count++] = flag;
        if (flag.kind != CLI_SWITCH)
            continue;
        tn_phrase_append(&texts[count], "%s%s", negation, flag.name);
        flags[count] = (cli_flag){texts[count].text, CLI_SWITCH, flag.value,
                                  "Turn that off, where the model's recipe has it on."};
        count++;
    }
    // It goes wherever a recipe does, though it is cli_load_model that reads it.
    flags[count] = (cli_flag){"encoder", CLI_PATH, "FILE",
                              "PointPillars' pillar encoder, to join to MODEL, its backbone."};
}

static tenon_status set_key(tenon_recipe *recipe, const cli_flag *flag, const char *value) {
    const char *key = flag->name;
    if (flag->kind == CLI_SWITCH) {
        bool negated = strncmp(key, negation, strlen(negation)) == 0;
        key += negated ? strlen(negation) : 0;
        value = negated ? "false" : "true";
        if (tenon_recipe_has(recipe, key))
            return cli_misuse("--%s does not go with --%s", flag->name, key);
    }
    tenon_status status = tenon_recipe_set(recipe, key, value);
    // The message starts with the key.
    return status == TENON_ERROR_ARGUMENT ? cli_misuse("--%s", tenon_error_message()) : status;
}

tenon_status cli_fill_recipe(const cli_arguments *arguments, tenon_recipe *recipe) {
    for (const cli_flag *flag = flags; flag->name; flag++)
        if (flag->kind != CLI_PATH && cli_has(arguments, flag->name))
            TN_TRY(set_key(recipe, flag, cli_text(arguments, flag->name, NULL)));
    const char *labels = cli_text(arguments, "labels", NULL);
    return labels ? tenon_recipe_load_labels(recipe, labels) : TENON_OK;
}

tenon_status cli_create_pipeline(const cli_arguments *arguments, const tenon_model *model,
                                 const tenon_session_options *options, tenon_pipeline **pipeline) {
    *pipeline = NULL;
    tenon_recipe *recipe;
    TN_TRY(tenon_recipe_create(&recipe));
    tenon_status status = cli_fill_recipe(arguments, recipe);
    if (status == TENON_OK)
        status = tenon_pipeline_create(model, recipe, options, pipeline);
    tenon_recipe_free(recipe);
    return status;
}
