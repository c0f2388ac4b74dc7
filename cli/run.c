// tenon run: a model, with the code around it, on photos, scans, videos and live sources.
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <tenon/system.h>
#include <unistd.h>

#include "model_flags.h"
#include "recipe_flags.h"
#include "run_report.h"
#include "scans.h"
#include "session_flags.h"

static tenon_picture picture_of(const cli_arguments *arguments) {
    static const char *const names[] = {[TENON_PICTURE_OVERLAY] = "overlay",
                                        [TENON_PICTURE_MATTE] = "matte",
                                        [TENON_PICTURE_CUTOUT] = "cutout",
                                        [TENON_PICTURE_LABELS] = "labels"};
    for (size_t i = TENON_PICTURE_OVERLAY; i < TN_COUNT_OF(names); i++)
        if (tn_equal(cli_text(arguments, "picture", ""), names[i]))
            return (tenon_picture)i;
    return TENON_PICTURE_AUTO;
}

static tenon_job_options job_options(const cli_arguments *arguments) {
    tenon_job_options options;
    tenon_job_options_init(&options, sizeof options);
    options.output = cli_text(arguments, "output", NULL);
    options.picture = picture_of(arguments);
    options.background = cli_text(arguments, "background", NULL);
    options.smooth = cli_number(arguments, "smooth", options.smooth);
    options.coco = cli_text(arguments, "coco", NULL);
    options.coco_ids = cli_text(arguments, "coco-ids", NULL);
    options.every_frame = cli_has(arguments, "every-frame");
    options.point_fields = cli_text(arguments, "point-fields", NULL);
    options.format = cli_text(arguments, "format", NULL);
    options.calibration = cli_text(arguments, "calib", NULL);
    options.cancel = arguments->cancel;
    return options;
}

static tenon_status read_camera_size(const cli_arguments *arguments, tenon_job_options *options) {
    const char *text = cli_text(arguments, "camera-size", NULL);
    if (!text)
        return TENON_OK;
    char *end;
    long width = strtol(text, &end, 10), height = *end == 'x' ? strtol(end + 1, &end, 10) : 0;
    if (*end || width < 1 || height < 1 || width > INT_MAX || height > INT_MAX)
        return cli_misuse("--camera-size is WxH, such as 1224x370, not '%s'", text);
    options->camera_width = (int)width;
    options->camera_height = (int)height;
    return TENON_OK;
}

static tenon_status run_job(const cli_arguments *arguments, tenon_pipeline *pipeline,
                            double loading_seconds) {
    tenon_job_options options = job_options(arguments);
    TN_TRY(read_camera_size(arguments, &options));
    const char *also_read[] = {arguments->operands.items[0], cli_text(arguments, "labels", NULL),
                               cli_text(arguments, "encoder", NULL)};
    options.protected_paths = also_read;
    options.protected_count = TN_COUNT_OF(also_read);
    bool writes_files = options.output || options.coco;
    if (writes_files) // They must be completed even if what reads standard output goes away.
        signal(SIGPIPE, SIG_IGN);
    cli_run_report report = {cli_has(arguments, "json"), writes_files,
                             arguments->operands.count == 2 ? arguments->operands.items[1] : NULL};
    cli_run_report_attach(&report, &options);
    tenon_status status = tenon_job_run(pipeline, arguments->operands.items + 1,
                                        arguments->operands.count - 1, &options);
    cli_run_report_finish(&report, pipeline, loading_seconds);
    return cli_as_misuse(status);
}

static tenon_status open_pipeline(const cli_arguments *arguments, tenon_recipe *recipe,
                                  tenon_pipeline **pipeline) {
    TN_TRY(cli_fill_recipe(arguments, recipe));
    tenon_session_options options = cli_session_options(arguments);
    tenon_model *model;
    TN_TRY(cli_load_model(arguments, &model));
    tenon_status status = tenon_pipeline_create(model, recipe, &options, pipeline);
    tenon_model_free(model);
    return cli_about_model(arguments, status);
}

static tenon_status check_standard_output(const cli_arguments *arguments) {
    if (!tn_equal(cli_text(arguments, "output", ""), "-"))
        return TENON_OK;
    if (cli_has(arguments, "json"))
        return cli_misuse("-o - and --json would both write to standard output; choose one");
    if (isatty(STDOUT_FILENO))
        return cli_misuse("-o - would write video to the terminal; pipe it, as in '| ffplay -'");
    return TENON_OK;
}

static tenon_status run(const cli_arguments *arguments) {
    TN_TRY(check_standard_output(arguments));
    tenon_recipe *recipe;
    TN_TRY(tenon_recipe_create(&recipe));
    tenon_pipeline *pipeline = NULL;
    double start = tenon_clock_seconds();
    tenon_status status = open_pipeline(arguments, recipe, &pipeline);
    if (status == TENON_OK)
        status = run_job(arguments, pipeline, tenon_clock_seconds() - start);
    tenon_pipeline_free(pipeline);
    tenon_recipe_free(recipe);
    return status;
}

static const cli_flag flags[] = {
    {"output", CLI_PATH, "PATH",
     "Write the picture to this image or video; with several inputs, into this folder. '-' is "
     "video on standard output. A scan's result may also go to .txt (KITTI's label lines), .ply "
     "or .label.",
     'o'},
    {"picture", CLI_CHOICE, "overlay|matte|cutout|labels",
     "The kind of picture. The default is an overlay; for matting, a cut-out where the format "
     "holds alpha, and else the subject on black."},
    {"background", CLI_TEXT, "WHAT",
     "For matting: put the subject over a colour (green, '#00b140', 0,177,64), blur or "
     "blur:PIXELS, an image, or a video that loops.",
     .completion = "FILE"},
    {"smooth", CLI_NUMBER, "S", "For matting a video: steady the matte over time. Try 0.5.",
     .least = 0, .most = 0.99},
    {"json", CLI_SWITCH, NULL, "Print a line of JSON for each image, frame or scan."},
    {"coco", CLI_PATH, "FILE", "Write the detections in COCO's format for results."},
    {"coco-ids", CLI_PATH, "FILE", "Take --coco's image and category ids from these annotations."},
    {"every-frame", CLI_SWITCH, NULL, "Make a live source wait, where it would drop old frames."},
    {0},
};

static const cli_flag_group output_flags = {"Output", flags};

static const cli_flag flags_for_scans[] = {
    {"calib", CLI_PATH, "PATH",
     "KITTI's calibration file, or a folder with one for each scan, by name. Boxes are then "
     "written as KITTI's label lines."},
    {"camera-size", CLI_TEXT, "WxH", "The image that label lines' 2-D boxes are cut to. 1242x375."},
    {"format", CLI_CHOICE, "png|jpg|webp|txt|ply|label",
     "The kind of file in -o's folder. The default is png for boxes, or txt with --calib, and ply "
     "for the classes of points."},
    CLI_POINT_FIELDS_FLAG,
    {0},
};

static const cli_flag_group scan_flags = {"Point clouds", flags_for_scans};

const cli_command cli_run = {
    .name = "run",
    .operands = "MODEL INPUT...",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .summary = "Classify, detect, segment or matte photos, video and point clouds",
    .description = "Runs a model on JPEG, PNG and WebP images, videos, folders of them, cameras "
                   "(/dev/video0), streams (rtsp://...), or video on standard input (-); or on "
                   "point clouds in .bin, PLY, PCD and .npy files. A packed model needs no recipe. "
                   "For another, a preset says how to feed it and read its outputs, and the other "
                   "recipe flags override its parts.",
    .examples =
        "tenon run resnet18.onnx cat.jpg --preset imagenet --labels imagenet.txt\n"
        "tenon run yolox.onnx dog.jpg --preset yolox --labels coco.txt -o found.jpg\n"
        "tenon run yolov8n.onnx photos --preset yolov8 --score 0.5 --json\n"
        "tenon run modnet.onnx talk.mp4 --preset modnet --background beach.jpg -o new.mp4\n"
        "tenon run modnet.onnx /dev/video0 --preset modnet --background blur -o - | ffplay -\n"
        "tenon run pointpillars.onnx velodyne --preset pointpillars --calib calib -o found",
    .groups = {&output_flags, &scan_flags, &cli_recipe_flags, &cli_session_flags, &cli_model_flags},
    .run = run,
};
