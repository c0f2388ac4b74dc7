#include "jobs/scans.h"

#include <tenon/media.h>

#include "base/file.h"
#include "media/formats.h"
#include "media/points/readers.h"

// ---- Options

static bool can_write(tenon_task task, const char *path) {
    if (tenon_image_has_extension(path))
        return true;
    return task == TENON_TASK_DETECT3D ? tn_ends_with(path, ".txt")
                                       : tn_ends_with(path, ".ply") || tn_ends_with(path, ".label");
}

static const char *formats_of(tenon_task task) {
    return task == TENON_TASK_DETECT3D
               ? "a .png, .jpg or .webp picture, or KITTI's label lines in a .txt file"
               : "a .ply or .label file, or a .png, .jpg or .webp picture";
}

static tenon_status check_calibrated(const tenon_job_options *options, const char *path) {
    if (options->calibration || !tn_ends_with(path, ".txt"))
        return TENON_OK;
    return tn_bad_argument("KITTI's label lines are in a camera's frame, so they need --calib");
}

bool tn_names_scan_output(const char *path) {
    return can_write(TENON_TASK_DETECT3D, path) || can_write(TENON_TASK_SEGMENT3D, path) ||
           tn_ends_with(path, ".json");
}

tn_phrase tn_scans_extension(const tenon_job_options *options, tenon_task task) {
    const char *usual = task == TENON_TASK_SEGMENT3D ? "ply" : options->calibration ? "txt" : "png";
    tn_phrase extension = {""};
    tn_phrase_append(&extension, ".%s", options->format ? options->format : usual);
    return extension;
}

static tenon_status check_format(const tenon_job_options *options, tenon_task task) {
    if (!options->format)
        return TENON_OK;
    if (!options->output)
        return tn_bad_argument("--format needs -o, to say where the files go");
    tn_phrase extension = tn_scans_extension(options, task);
    if (strpbrk(options->format, "./") || !can_write(task, extension.text))
        return tn_bad_argument("--format is '%s', but this task writes %s", options->format,
                               formats_of(task));
    return check_calibrated(options, extension.text);
}

static tenon_status check_fields(const char *fields) {
    tn_arena arena = {0};
    tn_column_names names;
    tenon_status status = tn_column_names_parse(&arena, fields, &names);
    tn_arena_free(&arena);
    return tn_within(status, "--point-fields");
}

tenon_status tn_scans_check(const tenon_job_options *options, tenon_task task) {
    if (options->calibration && task != TENON_TASK_DETECT3D)
        return tn_bad_argument("--calib applies only to the task detect3d");
    if ((options->camera_width || options->camera_height) && !options->calibration)
        return tn_bad_argument("--camera-size needs --calib");
    if ((options->camera_width || options->camera_height) &&
        (options->camera_width < 1 || options->camera_height < 1))
        return tn_bad_argument("--camera-size is %dx%d, which is not the size of an image",
                               options->camera_width, options->camera_height);
    if (!tenon_task_takes_clouds(task) && (options->point_fields || options->format))
        return tn_bad_argument("%s applies only to the tasks detect3d and segment3d",
                               options->format ? "--format" : "--point-fields");
    TN_TRY(check_fields(options->point_fields));
    return check_format(options, task);
}

tenon_status tn_scans_check_output(const tenon_job_options *options, tenon_task task) {
    const char *output = options->output;
    if (!can_write(task, output))
        return tn_bad_argument("for this task, -o names %s, or a folder with '/' at its end, not "
                               "'%s'%s",
                               formats_of(task), output,
                               tn_ends_with(output, ".json") ? "; --json prints JSON" : "");
    if (options->format && !tn_ends_with(output, tn_scans_extension(options, task).text))
        return tn_bad_argument("--format is '%s', but -o names '%s'; end a folder's name with '/'",
                               options->format, output);
    return check_calibrated(options, output);
}

// ---- Calibration

tenon_status tn_scans_find_calibrations(tn_job_plan *plan, const char *path,
                                        tenon_calibration **shared) {
    if (!path)
        return TENON_OK;
    if (!tn_is_folder(path))
        return tenon_calibration_load(path, shared);
    for (size_t i = 0; i < plan->inputs.count; i++) {
        tn_input *input = &plan->inputs.items[i];
        const char *name = basename(input->source);
        const char *stem = tn_arena_copy(&plan->arena, name, tn_scan_stem_length(name));
        TN_TRY_ALLOC(stem);
        TN_TRY_ALLOC(input->calibration = tn_join_path(&plan->arena, path, stem, ".txt"));
    }
    return TENON_OK;
}

// ---- Results

tenon_status tn_scan_label_lines(const tenon_job_options *options, const tenon_result *result,
                                 const tenon_calibration *calibration, char **lines) {
    tenon_kitti_options kitti;
    tenon_kitti_options_init(&kitti, sizeof kitti);
    if (options->camera_width) {
        kitti.image_width = options->camera_width;
        kitti.image_height = options->camera_height;
    }
    return tenon_kitti_format(result, calibration, &kitti, lines);
}

tenon_status tn_scan_write(const tenon_job_result *found, const char *output) {
    if (tn_ends_with(output, ".txt"))
        return tn_within(tn_file_replace(output, found->label_lines, strlen(found->label_lines)),
                         "%s", output);
    if (!tenon_image_has_extension(output))
        return tenon_cloud_save(found->cloud, found->result, output);
    tenon_image *picture;
    TN_TRY(tn_within(tenon_cloud_draw(found->cloud, found->result, NULL, &picture), "%s", output));
    tenon_status status = tenon_image_save(picture, output, NULL);
    tenon_image_free(picture);
    return status;
}
