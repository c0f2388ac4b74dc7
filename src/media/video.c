// <tenon/video.h>: loads the FFmpeg module on first use, and checks what is passed to it.
#include <math.h>
#include <pthread.h>

#include "base/options.h"
#include "base/text.h"
#include "media/module.h"
#include "media/video_module.h"

// ---- The module

static const tn_video_module *module;
static tn_phrase why_absent;

static void load_module(void) {
    __typeof__(tn_video_module_start) *start =
        tn_module_find(TN_VIDEO_MODULE, "tn_video_module_start", &why_absent);
    const tn_video_module *loaded = start ? start() : NULL;
    if (loaded && tn_module_is_ours(loaded->version, &why_absent))
        module = loaded;
}

static tenon_status need_module(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_module);
    if (module)
        return TENON_OK;
    return tn_unsupported("video needs Tenon's FFmpeg module, which did not load (%s); install "
                          "libavformat-dev, libavdevice-dev and libswscale-dev, and then build or "
                          "install Tenon again",
                          why_absent.text);
}

// Being cancelled is not the fault of a file.
static tenon_status about(const char *name, tenon_status status) {
    return status == TENON_ERROR_CANCELLED ? status : tn_within(status, "%s", name);
}

// ---- Reading

struct tenon_video_reader {
    tn_av_reader *inner;
    tn_video_facts facts;
    char name[];
};

void tenon_video_reader_options_init(tenon_video_reader_options *options, size_t size) {
    tn_options_init(options, size, &(tenon_video_reader_options){0}, sizeof *options);
}

tenon_status tenon_video_reader_open(const char *source, const tenon_video_reader_options *options,
                                     tenon_video_reader **reader) {
    *reader = NULL;
    const char *name = tn_equal(source, "-") ? "standard input" : source;
    tenon_video_reader_options chosen = {0};
    TN_TRY(tn_options_read(&chosen, sizeof chosen, options));
    TN_TRY(about(name, need_module()));
    tenon_video_reader *made = tn_allocate_zeroed(sizeof *made + strlen(name) + 1);
    TN_TRY_ALLOC(made);
    memcpy(made->name, name, strlen(name) + 1);
    tenon_status status = module->open_reader(source, &chosen, &made->inner, &made->facts);
    if (status == TENON_OK)
        *reader = made;
    else
        tenon_video_reader_free(made);
    return about(name, status);
}

void tenon_video_reader_free(tenon_video_reader *reader) {
    if (reader && reader->inner)
        module->free_reader(reader->inner);
    tn_free(reader);
}

tenon_status tenon_video_reader_next(tenon_video_reader *reader, tenon_image **frame,
                                     double *time) {
    tn_decoded decoded = {0};
    tenon_status status = module->read(reader->inner, &decoded, time);
    if (status == TENON_OK && decoded.image)
        status = tn_turn_upright(&decoded);
    if (status != TENON_OK)
        tenon_image_free(decoded.image);
    *frame = status == TENON_OK ? decoded.image : NULL;
    return about(reader->name, status);
}

bool tenon_video_reader_is_live(const tenon_video_reader *reader) {
    return reader->facts.live;
}

double tenon_video_reader_duration(const tenon_video_reader *reader) {
    return reader->facts.duration;
}

double tenon_video_reader_frame_rate(const tenon_video_reader *reader) {
    return reader->facts.frame_rate;
}

// ---- Writing

struct tenon_video_writer {
    tn_av_writer *inner;
    double last_time; // -1 before the first frame.
    bool closed;      // It has been finished, or has failed.
    char name[];
};

void tenon_video_writer_options_init(tenon_video_writer_options *options, size_t size) {
    tn_options_init(options, size, &(tenon_video_writer_options){0}, sizeof *options);
}

static tenon_status open_writer(tenon_video_writer *writer, const char *path,
                                const tenon_video_writer_options *given) {
    tenon_video_writer_options options = {0};
    TN_TRY(tn_options_read(&options, sizeof options, given));
    double rate = options.frame_rate;
    if (rate != 0 && !(rate >= 0.001 && rate <= 10000))
        return tn_bad_argument("the frame rate must be from 0.001 to 10000, not %g", rate);
    const tn_container *container = tn_container_of(path);
    if (!container)
        return tn_bad_argument("the name must end in " TN_CONTAINER_LIST);
    TN_TRY(need_module());
    return module->open_writer(path, container, options.source ? options.source->inner : NULL, rate,
                               &writer->inner);
}

tenon_status tenon_video_writer_open(const char *path, const tenon_video_writer_options *options,
                                     tenon_video_writer **writer) {
    *writer = NULL;
    const char *name = tn_equal(path, "-") ? "standard output" : path;
    tenon_video_writer *made = tn_allocate_zeroed(sizeof *made + strlen(name) + 1);
    TN_TRY_ALLOC(made);
    memcpy(made->name, name, strlen(name) + 1);
    made->last_time = -1;
    tenon_status status = open_writer(made, path, options);
    if (status == TENON_OK)
        *writer = made;
    else
        tenon_video_writer_free(made);
    return about(name, status);
}

static tenon_status check_open(const tenon_video_writer *writer) {
    return writer->closed
               ? tn_bad_argument("%s: the video has been finished, or has failed", writer->name)
               : TENON_OK;
}

tenon_status tenon_video_writer_write(tenon_video_writer *writer, const tenon_image *frame,
                                      double time) {
    const double latest = 1e9; // Thirty years, which any clock here can count.
    TN_TRY(check_open(writer));
    if (!(time >= fmax(writer->last_time, 0) && time <= latest))
        return tn_bad_argument("%s: the frame's time must be from %g to %g seconds, not %g",
                               writer->name, fmax(writer->last_time, 0), latest, time);
    writer->last_time = time;
    tenon_status status = module->write(writer->inner, frame, time);
    writer->closed = status != TENON_OK;
    return about(writer->name, status);
}

tenon_status tenon_video_writer_finish(tenon_video_writer *writer) {
    TN_TRY(check_open(writer));
    if (writer->last_time < 0)
        return tn_bad_argument("%s: a video needs at least one frame", writer->name);
    writer->closed = true;
    return about(writer->name, module->finish(writer->inner));
}

void tenon_video_writer_free(tenon_video_writer *writer) {
    if (writer && writer->inner)
        module->free_writer(writer->inner);
    tn_free(writer);
}
