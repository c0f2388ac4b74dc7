#include "jobs/stages.h"
#include "base/thread.h"

#include <tenon/media.h>
#include <tenon/system.h>

// ---- Reading

static tenon_status send(tn_stages *stages, tn_parcel *parcel) {
    if (tn_queue_push(&stages->decoded, parcel))
        return TENON_OK;
    tn_parcel_clear(parcel);
    return TENON_ERROR_CANCELLED;
}

// Sends an input's parcels, all but `end`.
typedef tenon_status input_reader(tn_stages *stages, tn_parcel *end);

static tenon_status read_photo(tn_stages *stages, tn_parcel *end) {
    tn_parcel parcel = {end->input, .frame = -1};
    TN_TRY(tenon_image_load(end->input->source, &parcel.image));
    return send(stages, &parcel);
}

static tenon_status read_scan(tn_stages *stages, tn_parcel *end) {
    const tn_input *input = end->input;
    tenon_cloud_load_options options;
    tenon_cloud_load_options_init(&options, sizeof options);
    options.fields = stages->point_fields;
    tn_parcel parcel = {input, .frame = -1};
    const char *path = tn_equal(input->source, "-") ? "/dev/stdin" : input->source;
    tenon_status status = tenon_cloud_load(path, &options, &parcel.cloud);
    if (status == TENON_OK && input->calibration)
        status = tn_within(tenon_calibration_load(input->calibration, &parcel.calibration),
                           "the calibration of %s", input->source);
    if (status == TENON_OK)
        return send(stages, &parcel);
    tn_parcel_clear(&parcel);
    return status;
}

static tenon_status read_frames(tn_stages *stages, tn_parcel *end) {
    const tn_input *input = end->input;
    tenon_video_reader_options options;
    tenon_video_reader_options_init(&options, sizeof options);
    options.cancel = stages->stop;
    options.keep_sound = input->output != NULL;
    TN_TRY(tenon_video_reader_open(input->source, &options, &end->video));
    bool drops = tenon_video_reader_is_live(end->video) && !stages->every_frame;
    for (int64_t frame = 0; stages->abandoned != input; frame++) {
        tn_parcel parcel = {input, .video = end->video, .frame = frame, .may_be_dropped = drops};
        TN_TRY(tenon_video_reader_next(end->video, &parcel.image, &parcel.time));
        if (!parcel.image)
            break;
        TN_TRY(send(stages, &parcel));
    }
    return TENON_OK;
}

// Whatever is not a photo is tried as a video.
static tenon_status read_video(tn_stages *stages, tn_parcel *end) {
    tenon_status status = read_frames(stages, end);
    if (status != TENON_OK && status != TENON_ERROR_CANCELLED &&
        tenon_cloud_has_extension(end->input->source))
        tenon_error_advise("a point cloud needs a model whose task is detect3d or segment3d");
    return status;
}

static tenon_status read_bad_folder(tn_stages *stages, tn_parcel *end) {
    (void)stages;
    return tn_fail(TENON_ERROR_IO, "%s", end->input->fault);
}

static void *read_inputs(void *context) {
    static input_reader *const readers[] = {[TN_INPUT_PHOTO] = read_photo,
                                            [TN_INPUT_VIDEO] = read_video,
                                            [TN_INPUT_SCAN] = read_scan,
                                            [TN_INPUT_BAD_FOLDER] = read_bad_folder};
    tn_stages *stages = context;
    for (size_t i = 0; i < stages->plan->inputs.count; i++) {
        tn_parcel end = {&stages->plan->inputs.items[i], .ends_input = true};
        tn_failure_note(&end.failure, readers[end.input->kind](stages, &end));
        if (!tn_queue_push(&stages->decoded, &end)) {
            stages->unsent[0] = end;
            break;
        }
    }
    return NULL;
}

// ---- Running

static void run_pipeline(tn_stages *stages, tn_parcel *parcel) {
    tenon_run_options options;
    tenon_run_options_init(&options, sizeof options);
    options.cancel = stages->stop;
    double start = tenon_clock_seconds();
    tenon_status status =
        parcel->cloud
            ? tenon_pipeline_run_cloud(stages->pipeline, parcel->cloud, &options, &parcel->result)
            : tenon_pipeline_run(stages->pipeline, parcel->image, &options, &parcel->result);
    parcel->running_seconds = tenon_clock_seconds() - start;
    tn_failure_note(&parcel->failure,
                    tn_within(status, "running the model on %s", parcel->input->source));
}

static void *run_parcels(void *context) {
    tn_stages *stages = context;
    for (tn_parcel parcel; tn_queue_pop(&stages->decoded, -1, &parcel);) {
        if (!parcel.ends_input)
            run_pipeline(stages, &parcel);
        if (!tn_queue_push(&stages->finished, &parcel)) {
            stages->unsent[1] = parcel;
            break;
        }
    }
    return NULL;
}

// ---- The threads

static tenon_status start_thread(tn_stages *stages, void *(*work)(void *)) {
    TN_TRY(tn_thread_start(&stages->threads[stages->thread_count], work, stages));
    stages->thread_count++;
    return TENON_OK;
}

tenon_status tn_stages_start(tn_stages *stages) {
    tn_queue_init(&stages->decoded);
    tn_queue_init(&stages->finished);
    TN_TRY(tenon_cancel_create(&stages->stop));
    TN_TRY(start_thread(stages, run_parcels));
    return start_thread(stages, read_inputs);
}

void tn_stages_stop(tn_stages *stages) {
    tn_queue_close(&stages->decoded);
    tn_queue_close(&stages->finished);
    if (stages->stop)
        tenon_cancel_request(stages->stop);
    while (stages->thread_count > 0)
        pthread_join(stages->threads[--stages->thread_count], NULL);
}

void tn_stages_free(tn_stages *stages) {
    for (size_t i = 0; i < TN_COUNT_OF(stages->unsent); i++)
        tn_parcel_clear(&stages->unsent[i]);
    tn_queue_destroy(&stages->decoded);
    tn_queue_destroy(&stages->finished);
    tenon_cancel_free(stages->stop);
}
