// A job's last stage, on the calling thread: results go to the callbacks, to pictures and to COCO.
#include <math.h>
#include <tenon/media.h>
#include <tenon/system.h>

#include "base/options.h"
#include "base/text.h"
#include "jobs/coco.h"
#include "jobs/picture.h"
#include "jobs/scans.h"
#include "jobs/stages.h"
#include "media/formats.h"

typedef struct job {
    tenon_job_options options;
    tn_job_plan plan;
    tn_stages stages;
    tn_background background;
    tn_coco coco;
    tenon_calibration *calibration; // If one serves every scan.
    tenon_job_progress progress;
    double start;
    bool has_video;
    double total_work, ended_work; // See work_of.
    // Of the input under way.
    tenon_video_writer *writer;
    bool writer_has_frames;
    tenon_result *previous;
    double share_done; // -1 if there is no telling.
    tn_failure failure;
} job;

// ---- Progress

// A video's length is not known until it is opened, so its size stands for it.
static double work_of(const job *work, const tn_input *input) {
    return work->has_video ? fmax(input->bytes, 1) : 1;
}

static void report_progress(job *work) {
    tenon_job_progress *progress = &work->progress;
    double done = work->ended_work;
    if (progress->inputs_ended < progress->inputs)
        done += work->share_done * work_of(work, &work->plan.inputs.items[progress->inputs_ended]);
    progress->fraction = work->share_done < 0 ? -1 : done / work->total_work;
    progress->seconds = tenon_clock_seconds() - work->start;
    if (work->options.on_progress)
        work->options.on_progress(work->options.user, progress);
}

static void count_result(job *work, const tn_parcel *parcel) {
    work->progress.running_seconds += parcel->running_seconds;
    work->progress.frames_dropped += parcel->dropped;
    ++*(parcel->video   ? &work->progress.frames
        : parcel->cloud ? &work->progress.scans
                        : &work->progress.photos);
    double duration = parcel->video ? tenon_video_reader_duration(parcel->video) : 0;
    work->share_done = !parcel->video ? 1 : duration > 0 ? fmin(parcel->time / duration, 1) : -1;
}

// ---- One result

static tenon_status write_frame(job *work, const tn_parcel *parcel, const tenon_image *picture) {
    if (!work->writer) {
        tenon_video_writer_options options;
        tenon_video_writer_options_init(&options, sizeof options);
        options.source = parcel->video;
        TN_TRY(tenon_video_writer_open(parcel->input->output, &options, &work->writer));
    }
    tenon_status status = tenon_video_writer_write(work->writer, picture, parcel->time);
    work->writer_has_frames = status == TENON_OK;
    return status;
}

static tenon_status write_picture(job *work, const tn_parcel *parcel,
                                  const tenon_job_result *found) {
    const char *output = parcel->input->output;
    tenon_image *picture;
    TN_TRY(tn_within(tn_picture_make(&work->options, &work->background, found, output, &picture),
                     "%s", output));
    tenon_status status = parcel->video ? write_frame(work, parcel, picture)
                                        : tenon_image_save(picture, output, NULL);
    tenon_image_free(picture);
    return status;
}

static tenon_status smooth(const job *work, tenon_result *result) {
    if (!work->previous)
        return TENON_OK;
    const int64_t *now = tenon_tensor_dims(tenon_result_matte(result));
    const int64_t *before = tenon_tensor_dims(tenon_result_matte(work->previous));
    bool resized = now[0] != before[0] || now[1] != before[1]; // As a stream may be.
    return resized ? TENON_OK : tenon_result_smooth(result, work->previous, work->options.smooth);
}

// A failure of `on_result` goes to `fatal`, and any other is the input's.
static tenon_status use_result(job *work, tn_parcel *parcel, tenon_status *fatal) {
    TN_TRY(tn_failure_raise(&parcel->failure));
    TN_TRY(smooth(work, parcel->result));
    tenon_job_result found = {parcel->input->source, parcel->frame, parcel->time,
                              parcel->result,        parcel->image, parcel->cloud};
    const tenon_calibration *camera = parcel->calibration ? parcel->calibration : work->calibration;
    TN_SCOPED char *label_lines = NULL;
    if (camera)
        TN_TRY(tn_scan_label_lines(&work->options, parcel->result, camera, &label_lines));
    found.label_lines = label_lines;
    if (work->options.on_result)
        TN_TRY(*fatal = work->options.on_result(work->options.user, &found));
    if (work->options.coco)
        TN_TRY(tn_coco_add(&work->coco, &found));
    if (parcel->input->output)
        TN_TRY(parcel->cloud ? tn_scan_write(&found, parcel->input->output)
                             : write_picture(work, parcel, &found));
    count_result(work, parcel);
    if (work->options.smooth > 0) {
        tenon_result_free(work->previous);
        work->previous = parcel->result;
        parcel->result = NULL;
    }
    return TENON_OK;
}

// ---- One input

// A video is completed with the frames that it has, whatever ended it.
static tenon_status close_input(job *work) {
    tenon_status status =
        work->writer_has_frames ? tenon_video_writer_finish(work->writer) : TENON_OK;
    tenon_video_writer_free(work->writer);
    tenon_result_free(work->previous);
    work->writer = NULL;
    work->writer_has_frames = false;
    work->previous = NULL;
    return status;
}

static size_t result_count(const job *work) {
    return work->progress.photos + work->progress.frames + work->progress.scans;
}

// Fails if the input's failure ends the job.
static tenon_status check_failure(const job *work) {
    // A model that does not suit its recipe would fail in the same way on every image. But one scan
    // may lack a field that the next has.
    bool hopeless = work->failure.status == TENON_ERROR_INVALID && result_count(work) == 0 &&
                    !work->plan.takes_scans;
    bool fatal = hopeless || work->progress.inputs == 1;
    return fatal ? tn_failure_raise(&work->failure) : TENON_OK;
}

static tenon_status end_input(job *work, const tn_parcel *parcel) {
    tn_failure_note(&work->failure, close_input(work));
    // Ctrl-C also ends the program that feeds a pipe, and what that cuts short is not damage.
    if (work->failure.status == TENON_OK && parcel->failure.status != TENON_OK)
        TN_TRY(tn_check_cancel(work->options.cancel));
    tn_failure_note(&work->failure, tn_failure_raise(&parcel->failure));
    TN_TRY(check_failure(work));
    if (tn_failure_raise(&work->failure) != TENON_OK) {
        work->progress.inputs_failed++;
        if (work->options.on_failure)
            work->options.on_failure(work->options.user, parcel->input->source);
    }
    work->failure.status = TENON_OK;
    work->progress.inputs_ended++;
    work->ended_work += work_of(work, parcel->input);
    work->share_done = 0;
    return TENON_OK;
}

static tenon_status use_parcel(job *work, tn_parcel *parcel) {
    if (parcel->ends_input)
        return end_input(work, parcel);
    if (work->failure.status != TENON_OK)
        return TENON_OK;
    tenon_status fatal = TENON_OK;
    tn_failure_note(&work->failure, use_result(work, parcel, &fatal));
    TN_TRY(fatal);
    if (work->failure.status != TENON_OK)
        work->stages.abandoned = parcel->input;
    return check_failure(work);
}

// ---- The whole job

static tenon_status use_parcels(job *work) {
    enum { TICK_MILLISECONDS = 50 };
    while (work->progress.inputs_ended < work->progress.inputs) {
        TN_TRY(tn_check_cancel(work->options.cancel));
        tn_parcel parcel;
        if (tn_queue_pop(&work->stages.finished, TICK_MILLISECONDS, &parcel)) {
            tenon_status status = use_parcel(work, &parcel);
            tn_parcel_clear(&parcel);
            TN_TRY(status);
        }
        report_progress(work);
    }
    return TENON_OK;
}

// Takes the failure to complete a file over a mere cancellation.
static void note_ending(tn_failure *outcome, tenon_status status) {
    if (status != TENON_OK && outcome->status == TENON_ERROR_CANCELLED)
        outcome->status = TENON_OK;
    tn_failure_note(outcome, status);
}

static void run(job *work, tn_failure *outcome) {
    work->progress.inputs = work->plan.inputs.count;
    for (size_t i = 0; i < work->plan.inputs.count; i++)
        work->has_video |= work->plan.inputs.items[i].kind == TN_INPUT_VIDEO;
    for (size_t i = 0; i < work->plan.inputs.count; i++)
        work->total_work += work_of(work, &work->plan.inputs.items[i]);
    work->start = tenon_clock_seconds();
    tn_failure_note(outcome, tn_stages_start(&work->stages));
    if (outcome->status == TENON_OK)
        tn_failure_note(outcome, use_parcels(work));
    tn_stages_stop(&work->stages);
    note_ending(outcome, close_input(work));
    tn_stages_free(&work->stages);
}

static tenon_status check_coco_options(const tenon_job_options *options, tenon_task task) {
    if (!options->coco)
        return options->coco_ids ? tn_bad_argument("--coco-ids needs --coco") : TENON_OK;
    if (task != TENON_TASK_DETECT)
        return tn_bad_argument("--coco applies only to the task detect; try --json");
    if (tn_equal(options->coco, "-") || tenon_image_has_extension(options->coco) ||
        tn_has_video_extension(options->coco))
        return tn_bad_argument("--coco names a JSON file to write, not '%s'", options->coco);
    return TENON_OK;
}

static tenon_status prepare(job *work, const char *const *inputs, size_t input_count) {
    const tenon_job_options *options = &work->options;
    tenon_task task = tenon_pipeline_task(work->stages.pipeline);
    if (input_count == 0)
        return tn_bad_argument("a job needs at least one input");
    TN_TRY(tn_picture_check(options, task));
    TN_TRY(check_coco_options(options, task));
    TN_TRY(tn_scans_check(options, task));
    work->plan.takes_scans = tenon_task_takes_clouds(task);
    bool wants_video = options->output && tn_container_of(options->output);
    for (size_t i = 0; i < input_count; i++)
        TN_TRY(tn_job_plan_add(&work->plan, inputs[i], wants_video));
    TN_TRY(tn_job_plan_name_outputs(&work->plan, options, task));
    TN_TRY(tn_scans_find_calibrations(&work->plan, options->calibration, &work->calibration));
    TN_TRY(
        tn_background_open(&work->background, options->background ? options->background : "black"));
    TN_TRY(tn_job_plan_prepare(&work->plan, options));
    return options->coco ? tn_coco_open(&work->coco, options->coco, options->coco_ids) : TENON_OK;
}

void tenon_job_options_init(tenon_job_options *options, size_t size) {
    tn_options_init(options, size, &(tenon_job_options){0}, sizeof *options);
}

tenon_status tenon_job_run(tenon_pipeline *pipeline, const char *const *inputs, size_t input_count,
                           const tenon_job_options *options) {
    TN_SCOPED job *work = tn_new(job, 1);
    TN_TRY_ALLOC(work);
    TN_TRY(tn_options_read(&work->options, sizeof work->options, options));
    work->stages.plan = &work->plan;
    work->stages.pipeline = pipeline;
    work->stages.every_frame = work->options.every_frame;
    work->stages.point_fields = work->options.point_fields;
    tn_failure outcome = {0};
    tn_failure_note(&outcome, prepare(work, inputs, input_count));
    if (outcome.status == TENON_OK)
        run(work, &outcome);
    note_ending(&outcome, tn_coco_close(&work->coco, result_count(work) > 0));
    tn_background_close(&work->background);
    tenon_calibration_free(work->calibration);
    tn_arena_free(&work->plan.arena);
    TN_TRY(tn_failure_raise(&outcome));
    if (work->progress.inputs_failed == 0)
        return TENON_OK;
    return tn_fail(TENON_ERROR_IO, "%zu of %zu inputs failed", work->progress.inputs_failed,
                   work->progress.inputs);
}
