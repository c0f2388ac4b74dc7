#include "scans.h"

#include <strings.h>
#include <tenon/media.h>

#include "model_flags.h"

static const cli_flag flags[] = {
    CLI_POINT_FIELDS_FLAG,
    {0},
};

const cli_flag_group cli_scan_flags = {"Point clouds", flags};

bool cli_is_cloud_file(const cli_arguments *arguments, const char *path) {
    if (!tenon_cloud_has_extension(path))
        return false;
    if (strcasecmp(strrchr(path, '.'), ".bin") != 0)
        return true;
    // Models and engines are named .bin too.
    tenon_model *model;
    tenon_status status = cli_load_model_at(arguments, path, &model);
    tenon_model_free(model);
    return status == TENON_ERROR_FORMAT;
}

tenon_status cli_load_scan(const cli_arguments *arguments, const char *path, tenon_cloud **cloud) {
    tenon_cloud_load_options options;
    tenon_cloud_load_options_init(&options, sizeof options);
    options.fields = cli_text(arguments, "point-fields", NULL);
    return tenon_cloud_load(path, &options, cloud);
}
