#include "verify_photos.h"

#include <tenon/media.h>

#include "feeds.h"
#include "model_flags.h"
#include "recipe_flags.h"
#include "scans.h"

static tenon_session_options session_options(const tenon_verify_options *verify, bool is_second) {
    tenon_session_options options;
    tenon_session_options_init(&options, sizeof options);
    const char *backend = is_second ? verify->second_backend : verify->first_backend;
    options.backend = backend ? backend : options.backend;
    options.threads = verify->threads;
    options.device = is_second ? verify->device : NULL;
    options.precision = is_second ? verify->precision : NULL;
    // The second side has had a session by now, which has said what there is to say.
    options.on_progress = is_second ? NULL : verify->on_progress;
    options.cancel = verify->cancel;
    return options;
}

static tenon_status add_entry(cli_photos *photos, const cli_arguments *arguments,
                              const tenon_model *first, const tenon_verify_options *options,
                              const char *path) {
    if (!photos->first) {
        tenon_session_options session = session_options(options, false);
        TN_TRY(cli_about_model(arguments,
                               cli_create_pipeline(arguments, first, &session, &photos->first)));
    }
    return tn_array_push(&photos->arena, &photos->list, (cli_photo){path});
}

tenon_status cli_photos_add(cli_photos *photos, const cli_arguments *arguments,
                            const tenon_model *first, const tenon_verify_options *options,
                            const char *path, tenon_tensor **tensor) {
    TN_TRY(add_entry(photos, arguments, first, options, path));
    cli_photo *photo = &photos->list.items[photos->list.count - 1];
    TN_TRY(tenon_image_load(path, &photo->image));
    return tn_within(tenon_pipeline_preprocess(photos->first, photo->image, tensor), "%s", path);
}

tenon_status cli_photos_add_scan(cli_photos *photos, const cli_arguments *arguments,
                                 const tenon_model *first, const tenon_verify_options *options,
                                 const char *path, tenon_feed *feeds) {
    TN_TRY(add_entry(photos, arguments, first, options, path));
    cli_photo *scan = &photos->list.items[photos->list.count - 1];
    TN_TRY(cli_load_scan(arguments, path, &scan->cloud));
    return tn_within(cli_feeds_of_cloud(photos->first, scan->cloud, feeds), "%s", path);
}

static tenon_status run_on(tenon_pipeline *pipeline, const cli_photo *photo,
                           const tenon_run_options *options, tenon_result **result) {
    return photo->cloud ? tenon_pipeline_run_cloud(pipeline, photo->cloud, options, result)
                        : tenon_pipeline_run(pipeline, photo->image, options, result);
}

static tenon_status compare(tenon_pipeline *first, tenon_pipeline *second,
                            const tenon_cancel *cancel, cli_photo *photo) {
    tenon_run_options options;
    tenon_run_options_init(&options, sizeof options);
    options.cancel = cancel;
    tenon_result *a, *b = NULL;
    tenon_status status = tn_within(run_on(first, photo, &options, &a), "the first side");
    if (status == TENON_OK)
        status = tn_within(run_on(second, photo, &options, &b), "the second side");
    if (status == TENON_OK)
        status = tenon_result_compare(a, b, &photo->comparison);
    tenon_result_free(a);
    tenon_result_free(b);
    return status;
}

// A recipe may suit the input and not the outputs, as after a cut. The tensors still get a verdict.
tenon_status cli_photos_compare(cli_photos *photos, const cli_arguments *arguments,
                                const tenon_model *second, const tenon_verify_options *options) {
    if (!photos->list.count)
        return TENON_OK;
    tenon_session_options session = session_options(options, true);
    tenon_pipeline *pipeline;
    tenon_status status =
        tn_within(cli_create_pipeline(arguments, second, &session, &pipeline), "the second side");
    for (size_t i = 0; i < photos->list.count && status != TENON_ERROR_CANCELLED; i++) {
        cli_photo *photo = &photos->list.items[i];
        if (pipeline)
            status = compare(photos->first, pipeline, options->cancel, photo);
        if (status != TENON_OK)
            photo->problem = tn_arena_string(&photos->arena, tenon_error_message());
    }
    tenon_pipeline_free(pipeline);
    return status == TENON_ERROR_CANCELLED ? status : TENON_OK;
}

void cli_photos_free(cli_photos *photos) {
    for (size_t i = 0; i < photos->list.count; i++) {
        tenon_image_free(photos->list.items[i].image);
        tenon_cloud_free(photos->list.items[i].cloud);
        tenon_comparison_free(photos->list.items[i].comparison);
    }
    tenon_pipeline_free(photos->first);
    tn_arena_free(&photos->arena);
}
