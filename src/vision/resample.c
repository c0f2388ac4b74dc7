#include "vision/resample.h"

#include <math.h>

#include "base/text.h"
#include "kernels/kernels.h"

// A band starts with an empty ring, so short ones would resize their first rows twice.
enum { MIN_BAND_ROWS = 32, BANDS_PER_THREAD = 4 };

// One thread's memory.
typedef struct scratch {
    uint8_t *source_row; // With room to read eight bytes at any pixel.
    float *ring;         // The last `down.taps` source rows, resized across.
    int *ring_rows;      // Which source row each of those is, plus one.
    const float **taken; // The rows and weights that make one row of the target.
    float *weights;
    float *values; // That row, a channel after another, unless it is written in place.
    void *elements;
} scratch;

typedef struct resampling {
    tn_kernels kernels;
    tn_source source;
    tenon_pixel_format format; // What the image's pixels are resized in.
    int planes;                // 1 or 3.
    int plane_of[3];           // For each channel of the target.
    tn_across across;
    tn_weights down;
    tn_target target;
    int band_rows;
    scratch *scratches;
} resampling;

tn_target tn_target_image(tenon_image *image) {
    return (tn_target){TENON_UINT8, image->pixels, 3, false, 1, image->stride, 3, .std = {1, 1, 1}};
}

tn_target tn_target_plane(float *data, int64_t row_stride) {
    return (tn_target){TENON_FLOAT32, data, 1, false, 0, row_stride, 1, .std = {1}};
}

// ---- One row

// The kernel reads a little past a row, which is safe only if the next one follows at once.
static const uint8_t *readable_row(const resampling *job, scratch *own, int y) {
    const tenon_image *image = job->source.image;
    const ptrdiff_t bytes = (ptrdiff_t)image->width * tn_pixel_layout_of(job->format)->size;
    if (image->format == job->format && image->stride == bytes && bytes >= 8 &&
        y + 1 < image->height)
        return tenon_image_row(image, y);
    tn_pixels_convert(tenon_image_row(image, y), image->format, own->source_row, job->format,
                      image->width);
    return own->source_row;
}

static const float *resized_across(const resampling *job, scratch *own, int y) {
    int slot = y % job->down.taps;
    float *rows = own->ring + slot * job->across.count * job->planes;
    if (own->ring_rows[slot] == y + 1)
        return rows;
    own->ring_rows[slot] = y + 1;
    const tenon_image *image = job->source.image;
    if (!image) {
        job->kernels.floats_across(&job->across, job->source.plane + y * job->source.plane_width,
                                   rows);
        return rows;
    }
    job->kernels.pixels_across(&job->across, readable_row(job, own, y),
                               tn_pixel_layout_of(job->format)->size, rows);
    return rows;
}

// Rows with no weight are never read: plain bilinear skips most of a large image.
static int take_rows(const resampling *job, scratch *own, int y) {
    const float *weights = job->down.weights + (int64_t)y * job->down.taps;
    int count = 0;
    for (int tap = 0; tap < job->down.taps; tap++)
        if (weights[tap] != 0) {
            own->taken[count] = resized_across(job, own, job->down.first[y] + tap);
            own->weights[count++] = weights[tap];
        }
    return count;
}

static void store_values(const resampling *job, const scratch *own, void *row) {
    const tn_target *to = &job->target;
    int64_t width = job->across.count;
    if (to->dtype == TENON_UINT8 && to->pixel_stride == 3) {
        job->kernels.interleave(own->values, row, width);
        return;
    }
    tn_strided from = {own->values, width, 1};
    if (to->dtype != TENON_FLOAT32) {
        tn_block block = {to->channels, width, {{own->elements, width, 1}, from}};
        job->kernels.convert(&block, to->dtype == TENON_UINT8 ? TN_U8 : TN_F16, TN_F32);
        from.data = own->elements;
    }
    tn_block block = {to->channels, width, {{row, to->channel_stride, to->pixel_stride}, from}};
    job->kernels.copy(&block, tenon_dtype_size(to->dtype));
}

static void make_row(const resampling *job, scratch *own, int y) {
    const tn_target *to = &job->target;
    void *row = (char *)to->data + y * to->row_stride * (int64_t)tenon_dtype_size(to->dtype);
    bool in_place = to->dtype == TENON_FLOAT32 && to->pixel_stride == 1;
    tn_down pass = {job->across.count, take_rows(job, own, y), own->taken, own->weights,
                    job->across.rounding};
    for (int c = 0, plane = 0; c < to->channels; plane = job->plane_of[c++]) {
        for (int64_t tap = 0; tap < pass.taps; tap++)
            own->taken[tap] += (job->plane_of[c] - plane) * pass.count;
        pass.mean = to->mean[c];
        pass.std = to->std[c];
        job->kernels.rows_down(&pass, in_place ? (float *)row + c * to->channel_stride
                                               : own->values + c * pass.count);
    }
    if (!in_place)
        store_values(job, own, row);
}

static void make_band(const void *given, int64_t band, int thread) {
    const resampling *job = given;
    int64_t end = tn_min((band + 1) * job->band_rows, job->down.count);
    for (int64_t y = band * job->band_rows; y < end; y++)
        make_row(job, &job->scratches[thread], (int)y);
}

// ---- Setting up

static tenon_status make_scratch(tn_arena *arena, const resampling *job, scratch *own) {
    const size_t taps = job->down.taps, width = job->across.count;
    size_t source_width = job->source.image ? job->source.image->width : 0;
    TN_TRY_ALLOC(own->source_row = tn_arena_new(arena, uint8_t, 4 * (source_width + 2)));
    TN_TRY_ALLOC(own->ring = tn_arena_new(arena, float, tn_size_mul(taps, width * job->planes)));
    TN_TRY_ALLOC(own->ring_rows = tn_arena_new(arena, int, taps));
    TN_TRY_ALLOC(own->taken = tn_arena_new(arena, const float *, taps));
    TN_TRY_ALLOC(own->weights = tn_arena_new(arena, float, taps));
    TN_TRY_ALLOC(own->values = tn_arena_new(arena, float, 3 * width));
    TN_TRY_ALLOC(own->elements = tn_arena_new(arena, uint16_t, 3 * width));
    return TENON_OK;
}

static tenon_status lay_out_by_tap(tn_arena *arena, const tn_weights *given, tn_across *pass) {
    float *weights = tn_arena_new(arena, float, tn_size_mul(given->count, given->taps));
    TN_TRY_ALLOC(weights);
    for (int64_t i = 0; i < given->count; i++)
        for (int64_t tap = 0; tap < given->taps; tap++)
            weights[tap * given->count + i] = given->weights[i * given->taps + tap];
    *pass = (tn_across){given->count, given->taps, given->first, weights, pass->rounding};
    return TENON_OK;
}

static void choose_planes(resampling *job) {
    bool is_grey = job->target.channels == 1;
    job->format = is_grey ? TENON_PIXEL_GRAY : job->source.image->format;
    job->planes = job->format == TENON_PIXEL_GRAY ? 1 : 3;
    for (int c = 0; c < 3; c++)
        job->plane_of[c] = tn_pixel_layout_of(job->format)->rgb[job->target.is_bgr ? 2 - c : c];
}

static tenon_status run(tn_arena *arena, resampling *job, const tn_weights *across,
                        tn_threads threads) {
    // The kernels' offsets along a row are 32-bit.
    if (across->first[across->count - 1] > INT32_MAX / 4)
        return tn_fail(TENON_ERROR_LIMIT,
                       "an image over %s pixels wide cannot be resized; cut it up",
                       tn_count_text(INT32_MAX / 4).text);
    job->kernels = tn_best_kernels();
    choose_planes(job);
    TN_TRY(lay_out_by_tap(arena, across, &job->across));
    int64_t bands = tn_clamp(job->down.count / MIN_BAND_ROWS, 1,
                             threads.count > 1 ? threads.count * BANDS_PER_THREAD : 1);
    job->band_rows = (int)tn_ceil_div(job->down.count, bands);
    threads.count = (int)tn_clamp(threads.count, 1, bands);
    TN_TRY_ALLOC(job->scratches = tn_arena_new(arena, scratch, threads.count));
    for (int i = 0; i < threads.count; i++)
        TN_TRY(make_scratch(arena, job, &job->scratches[i]));
    tn_threads_run(threads, bands, make_band, job);
    return TENON_OK;
}

static tn_level_rounding rounding_for(tn_source source, const tn_target *target,
                                      tn_level_rounding of_levels) {
    if (target->is_within_one)
        return TN_WITHIN_ONE;
    bool is_real = !source.image || (target->keeps_fractions && target->dtype != TENON_UINT8);
    return is_real ? TN_KEEP_FRACTIONS : of_levels;
}

static void round_to_2048ths(tn_weights *weights) {
    for (int64_t i = 0; i < (int64_t)weights->count * weights->taps; i++)
        weights->weights[i] = rintf(weights->weights[i] * 2048) / 2048;
}

tenon_status tn_resample(tn_source source, tn_filter filter, const tn_mapping *mapping,
                         const tn_target *target, tn_threads threads) {
    bool is_pillows = filter == TN_PILLOW_BILINEAR || filter == TN_PILLOW_BICUBIC;
    tn_level_rounding own = filter == TN_BILINEAR ? TN_FIXED_POINT
                            : is_pillows          ? TN_ROUND_TWICE
                                                  : TN_ROUND_ONCE;
    resampling job = {
        .source = source, .target = *target, .across.rounding = rounding_for(source, target, own)};
    tn_arena arena = {0};
    tn_weights across;
    tenon_status status = tn_weights_create(&arena, filter, mapping, &across, &job.down);
    if (status == TENON_OK && job.across.rounding == TN_FIXED_POINT) {
        round_to_2048ths(&across);
        round_to_2048ths(&job.down);
    }
    if (status == TENON_OK)
        status = run(&arena, &job, &across, threads);
    tn_arena_free(&arena);
    return status;
}

tenon_status tn_resample_by(tn_source source, const tn_weights *across, const tn_weights *down,
                            const tn_target *target, tn_threads threads) {
    resampling job = {.source = source, .target = *target, .down = *down};
    job.across.rounding = rounding_for(source, target, TN_ROUND_ONCE);
    tn_arena arena = {0};
    tenon_status status = run(&arena, &job, across, threads);
    tn_arena_free(&arena);
    return status;
}
