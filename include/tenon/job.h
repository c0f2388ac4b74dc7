// libtenon-media: a pipeline over photos, scans, folders, videos and live sources. It is what
// `tenon run` does, and its messages name the options by that command's flags. docs/commands.md has
// the details.
#ifndef TENON_JOB_H
#define TENON_JOB_H

#include <tenon/pipeline.h>

TENON_BEGIN_DECLS

typedef enum tenon_picture {
    // For matting: a composite if there is a background; else a cut-out if the output holds alpha;
    // else a composite over black. For the other tasks, an overlay.
    TENON_PICTURE_AUTO = 0,
    TENON_PICTURE_OVERLAY = 1, // The result, drawn on the image.
    TENON_PICTURE_MATTE = 2,   // The matte, in grey.
    TENON_PICTURE_CUTOUT = 3,  // The image, with the matte as its alpha.
    TENON_PICTURE_LABELS = 4,  // The label map, with each class as that grey level, and 255 for -1.
} tenon_picture;

// The result for one photo, frame or scan. It is valid during the callback only.
typedef struct tenon_job_result {
    const char *source;
    int64_t frame; // Of a video, from 0, counting those that were dropped. Else -1.
    double time;   // In seconds.
    const tenon_result *result;
    const tenon_image *image; // NULL for a scan.
    const tenon_cloud *cloud; // NULL but for a scan.
    const char *label_lines;  // KITTI's, if the job has a calibration; else NULL.
} tenon_job_result;

typedef struct tenon_job_progress {
    size_t inputs;       // With each folder's files counted one by one.
    size_t inputs_ended; // Those that failed too.
    size_t inputs_failed;
    size_t photos, frames;  // How many of each are done.
    size_t frames_dropped;  // By live sources.
    double seconds;         // Since the job began.
    double running_seconds; // Of those, the time from decoded pixels to results.
    double fraction;        // An estimate of how much is done, from 0 to 1; -1 if there is none.
    size_t scans;           // How many are done.
} tenon_job_progress;

typedef struct tenon_job_options {
    size_t size;
    // Where pictures go: an image, a video, a folder, or "-" for video on standard output. A
    // scan's result may also go to a .txt, .ply or .label file.
    const char *output;
    tenon_picture picture;
    // For matting: a colour ("green", "#00b140", "0,177,64"), "blur" or "blur:SIGMA", or the path
    // of an image or of a video, which loops.
    const char *background;
    double smooth;        // For matting a video: the strength for tenon_result_smooth. 0.
    const char *coco;     // For detection: a file to write, in COCO's format for results.
    const char *coco_ids; // A file of COCO annotations, whose image and category ids it then uses.
    bool every_frame;     // Makes a live source wait, where it would drop frames.
    // More files that no output may replace, such as the model. An entry may be NULL.
    const char *const *protected_paths;
    size_t protected_count;
    const tenon_cancel *cancel;

    // The callbacks are all made on the calling thread, in the order of the inputs and frames.
    // A failure from `on_result` ends the job.
    tenon_status (*on_result)(void *user, const tenon_job_result *result);
    // One of several inputs failed, and the job goes on. tenon_error_message() says why.
    void (*on_failure)(void *user, const char *source);
    // After each result and each input, and several times a second while there is neither.
    void (*on_progress)(void *user, const tenon_job_progress *progress);
    void *user;

    // ---- For scans
    const char *point_fields; // The option `fields` of tenon_cloud_load.
    // The extension, without its dot, of the files in an output folder. For detect3d it is "txt"
    // with a calibration and else "png"; for segment3d, "ply".
    const char *format;
    // For detect3d: KITTI's calibration file, or a folder with NAME.txt for each scan NAME.bin.
    const char *calibration;
    int camera_width, camera_height; // For tenon_kitti_options. 0 leaves its default.
} tenon_job_options;

TENON_API void tenon_job_options_init(tenon_job_options *options, size_t size);

// Runs the pipeline on each input: an image, a folder, or a source for tenon_video_reader_open; or,
// if its task takes clouds, a point file or a folder of them.
// Reading, running and writing overlap. `options` may be NULL.
//
// Options that do not suit the inputs or the task, and an output that would replace anything that
// is read, are TENON_ERROR_ARGUMENT before any file is written. If some of several inputs fail, the
// rest are done, and the status is TENON_ERROR_IO. A job that is cancelled completes the video and
// the COCO file with what it has done.
TENON_API tenon_status tenon_job_run(tenon_pipeline *pipeline, const char *const *inputs,
                                     size_t input_count, const tenon_job_options *options);

TENON_END_DECLS
#endif
