#include "model_flags.h"

#include <tenon/join.h>

#include "overwrite.h"
#include "recipe_flags.h"

static const cli_flag flags[] = {
    {"allow-outside-links", CLI_SWITCH, NULL,
     "Follow links to external data outside the model's folder. Only for models that you trust."},
    {0},
};

const cli_flag_group cli_model_flags = {"Loading", flags};

tenon_status cli_load_model_at(const cli_arguments *arguments, const char *path,
                               tenon_model **model) {
    tenon_load_options options;
    tenon_load_options_init(&options, sizeof options);
    options.allow_outside_links = cli_has(arguments, "allow-outside-links");
    TN_TRY(tenon_model_load(path, &options, model));
    tenon_status status = cli_check_data_survives(arguments, *model, path);
    if (status != TENON_OK) {
        tenon_model_free(*model);
        *model = NULL;
    }
    return status;
}

static tenon_status join_encoder(const cli_arguments *arguments, const tenon_model *backbone,
                                 tenon_recipe *recipe, tenon_model **joined) {
    TN_TRY(cli_fill_recipe(arguments, recipe));
    tenon_model *encoder;
    TN_TRY(cli_load_model_at(arguments, cli_text(arguments, "encoder", NULL), &encoder));
    tenon_status status = tenon_model_join_encoder(backbone, encoder, recipe, joined);
    tenon_model_free(encoder);
    return cli_about_model(arguments, status);
}

tenon_status cli_load_model(const cli_arguments *arguments, tenon_model **model) {
    TN_TRY(cli_load_model_at(arguments, arguments->operands.items[0], model));
    if (!cli_has(arguments, "encoder"))
        return TENON_OK;
    tenon_model *backbone = *model;
    *model = NULL;
    tenon_recipe *recipe;
    tenon_status status = tenon_recipe_create(&recipe);
    if (status == TENON_OK)
        status = join_encoder(arguments, backbone, recipe, model);
    tenon_recipe_free(recipe);
    tenon_model_free(backbone);
    return status;
}

tenon_status cli_about_model(const cli_arguments *arguments, tenon_status status) {
    if (status == TENON_ERROR_ARGUMENT || status == TENON_ERROR_CANCELLED)
        return cli_as_misuse(status);
    return tn_within(status, "%s", arguments->operands.items[0]);
}
