// Winograd convolution: choosing the transform, and taking tiles through it.
//
// Where there are many tiles, each task takes a block of them through the input transform, the
// products and the output transform while it is in the cache. Where there are few, the weights are
// what is large, so the three run as phases, and each thread reads only its share of the weights.
#include <math.h>

#include "cpu/steps/conv.h"

enum {
    BLOCK_FLOATS = 96 << 10, // A block's transformed tiles.
    LEAST_BLOCK_TILES = 24,  // Fewer would wait for the weights.
    HEAVY_WEIGHTS = 2 << 20, // So many floats come from further away, and want twice that.
    MOST_BLOCK_TILES = 96,
};

// ---- The choice

static int64_t tiles_along(const tn_window_axis *axis, int points) {
    return tn_ceil_div(axis->output, tn_winograd_outputs(points, (int)axis->kernel));
}

static int64_t tile_count(const tn_convolution *conv, int points) {
    return conv->batch * tiles_along(&conv->axes[1], points) * tiles_along(&conv->axes[2], points);
}

// The time of a convolution, in vector multiply-adds. `points` is 0 for the direct product. The
// constants are fitted to per-layer profiles.
static double cost(const tn_kernels *kernels, const tn_convolution *conv, int points) {
    static const double TRANSFORM_PER_POINT = 0.9, FETCH_PER_WEIGHT = 0.9;
    double outputs = (double)tn_ceil_div(conv->output_channels, kernels->lanes);
    double inputs = (double)tn_ceil_div(conv->input_channels, kernels->lanes);
    double side = points ? points : (double)conv->axes[2].kernel;
    double rows = (double)(points ? tile_count(conv, points)
                                  : conv->batch * conv->axes[1].output * conv->axes[2].output);
    double weight_side = points ? tn_winograd_weights(points) : side;
    double plane = (double)conv->input_channels * outputs, products = rows * side * side * plane;
    double fetching = FETCH_PER_WEIGHT * weight_side * weight_side * plane * kernels->lanes;
    double transforms =
        TRANSFORM_PER_POINT * (points ? weight_side : 0) * side * side * rows * (inputs + outputs);
    return hypot(products, fetching) + transforms;
}

int tn_winograd_points(const tn_planner *p, const tn_convolution *conv) {
    const tn_window_axis *axes = conv->axes;
    int64_t kernel = axes[2].kernel;
    bool suits = conv->groups == 1 && tn_input(p->node, 1)->constant &&
                 p->output->shape.rank == 4 && axes[1].kernel == kernel &&
                 (kernel == 3 || kernel == 5);
    int64_t stride = axes[2].stride;
    suits &= axes[1].stride == stride && (stride == 1 || (stride == 2 && kernel == 3)) &&
             axes[1].dilation == 1 && axes[2].dilation == 1;
    // A larger transform takes more memory, and longer to pack, so it must win clearly.
    double margin = stride == 1 ? 0.93 : 0.75;
    int best = 0, most = stride == 1 ? 8 : TN_STRIDED_POINTS;
    for (int points = stride == 1 ? (int)kernel + 1 : most; suits && points <= most; points += 2)
        if (cost(&p->engine->kernels, conv, points) <
            margin * cost(&p->engine->kernels, conv, best))
            best = points;
    return best;
}

// ---- The steps

// Transformed tiles: [plane][tile][channel].
typedef struct planes {
    float *data;
    int64_t plane_stride, tile_stride;
} planes;

typedef struct winograd_step {
    tn_step step;
    tn_winograd in, out;                         // Without their pointers and ranges.
    tn_ref input, packed, transformed, products; // The last two only in phases.
    tn_sink sink;
    int64_t tiles, tiles_per_task;
    int64_t columns; // The output's channels, rounded up to whole vectors.
} winograd_step;

// Planes are an odd number of cache lines apart, so that a tile's do not share a set of the cache.
static planes planes_for(int64_t tiles, int64_t channels, void *data) {
    int64_t tile_stride = tn_round_up(channels, TN_LINE_FLOATS);
    return (planes){data, (tiles * tile_stride / TN_LINE_FLOATS | 1) * TN_LINE_FLOATS, tile_stride};
}

static int64_t plane_count(const winograd_step *s) {
    return (int64_t)s->in.points * s->in.points;
}

static int64_t floats_for(const winograd_step *s, int64_t tiles, int64_t channels) {
    return plane_count(s) * planes_for(tiles, channels, NULL).plane_stride;
}

static tn_winograd job_on(const tn_frame *frame, tn_winograd job, planes where, int64_t first,
                          int64_t count) {
    const tn_selection *selection =
        tn_at(frame, ((const winograd_step *)frame->step)->sink.selection);
    job.chosen = selection ? selection->items : NULL;
    job.planes = where.data;
    job.plane_stride = where.plane_stride;
    job.tile_stride = where.tile_stride;
    job.first_tile = first;
    job.tile_count = count;
    return job;
}

static void transform_input(const tn_frame *frame, planes to, int64_t first, int64_t count) {
    const winograd_step *s = frame->step;
    tn_winograd job = job_on(frame, s->in, to, first, count);
    job.pixels = tn_at(frame, s->input);
    frame->kernels->winograd_input(&job);
}

// One plane of `tiles` tiles, times the weights' columns from `first` up to `end`.
static void multiply_plane(const tn_frame *frame, planes from, planes to, int64_t tiles,
                           int64_t plane, int64_t first, int64_t end, tn_fetch_list *fetch) {
    const winograd_step *s = frame->step;
    const tn_kernels *kernels = frame->kernels;
    const float *packed = tn_at(frame, s->packed);
    int64_t depth = s->in.channels, side = tn_winograd_weights(s->in.points);
    const float *weights =
        packed + tn_winograd_weight_plane(s->in.points, plane) * s->columns * depth;
    tn_product product = {.rows = tiles,
                          .taps = 1,
                          .depth = depth,
                          .a = from.data + plane * from.plane_stride,
                          .a_stride = from.tile_stride,
                          .c_stride = to.tile_stride,
                          .fetch = fetch};
    for (int64_t column = first; column < end; column += kernels->panel) {
        product.columns = tn_min(kernels->panel, end - column);
        product.b = weights + column * depth;
        product.c = to.data + plane * to.plane_stride + column;
        tn_multiply_panel(kernels, &product, packed + side * side * s->columns * depth);
    }
}

static void transform_output(const tn_frame *frame, planes from, int64_t first, int64_t count) {
    const winograd_step *s = frame->step;
    tn_winograd job = job_on(frame, s->out, from, first, count);
    job.pixels = tn_sink_output(frame, &s->sink, 0, 0);
    job.pixel_stride = s->sink.output_stride;
    job.epilogue = tn_sink_epilogue(frame, &s->sink, 0, 0);
    frame->kernels->winograd_output(&job);
}

// Lists the pixels under some tiles, which are `step` pixels apart and `size` across.
static void list_pixels(tn_winograd image, int64_t step, int64_t size, tn_fetch_list *list) {
    int64_t end = image.first_tile + image.tile_count;
    for (int64_t i = image.first_tile, run; i < end; i += run) {
        int64_t tile = image.chosen ? image.chosen[i] : i, line = tile / image.tile_columns;
        int64_t column = tile % image.tile_columns;
        for (run = 1; i + run < end && column + run < image.tile_columns; run++)
            if (image.chosen && image.chosen[i + run] != tile + run)
                break;
        int64_t top = line % image.tile_rows * step - image.pad_top;
        int64_t left = column * step - image.pad_left;
        int64_t right = tn_min(left + (run - 1) * step + size, image.width);
        left = tn_max(left, 0);
        for (int64_t y = tn_max(top, 0); left < right && y < tn_min(top + size, image.height);
             y++) {
            int64_t pixel = (line / image.tile_rows * image.height + y) * image.width + left;
            tn_fetch_add(list, (tn_stripe){image.pixels + pixel * image.pixel_stride, right - left,
                                           image.channels, image.pixel_stride});
        }
    }
}

// While a block is multiplied, its output and the next block's input are fetched.
static void list_upcoming(const tn_frame *frame, int64_t first, int64_t count, int64_t next_count,
                          tn_fetch_list *list) {
    const winograd_step *s = frame->step;
    int64_t side = tn_winograd_outputs(s->in.points, s->in.kernel);
    tn_winograd in = job_on(frame, s->in, (planes){0}, first + count, next_count);
    tn_winograd out = job_on(frame, s->out, (planes){0}, first, count);
    in.pixels = tn_at(frame, s->input);
    out.pixels = tn_sink_output(frame, &s->sink, 0, 0);
    out.pixel_stride = s->sink.output_stride;
    tn_fetch_start(list);
    list_pixels(in, s->in.points == TN_STRIDED_POINTS ? 2 * side : side, s->in.points, list);
    list_pixels(out, side, side, list);
    tn_fetch_spread(list, plane_count(s) * tn_ceil_div(s->columns, frame->kernels->panel) *
                              tn_ceil_div(count, TN_TILE_ROWS));
}

// Each plane's product takes the place of the plane before it, which is spent and still cached.
static void run_block(const void *job, int64_t index, int thread) {
    const tn_frame *frame = job;
    const winograd_step *s = frame->step;
    const tn_selection *selection = tn_at(frame, s->sink.selection);
    int64_t first = index * s->tiles_per_task;
    int64_t left = (selection ? selection->count : s->tiles) - first;
    int64_t count = tn_min(s->tiles_per_task, left);
    if (count <= 0)
        return;
    planes out = planes_for(s->tiles_per_task, tn_max(s->in.channels, s->columns),
                            tn_scratch(frame, thread));
    planes in = {out.data + out.plane_stride, out.plane_stride, out.tile_stride};
    tn_fetch_list upcoming;
    list_upcoming(frame, first, count, tn_min(count, left - count), &upcoming);
    transform_input(frame, in, first, count);
    for (int64_t plane = 0; plane < plane_count(s); plane++)
        multiply_plane(frame, in, out, count, plane, 0, s->columns, &upcoming);
    transform_output(frame, out, first, count);
}

static planes shared_planes(const tn_frame *frame, bool output, int64_t tile) {
    const winograd_step *s = frame->step;
    planes all = output ? planes_for(s->tiles, s->out.channels, tn_at(frame, s->products))
                        : planes_for(s->tiles, s->in.channels, tn_at(frame, s->transformed));
    all.data += tile * all.tile_stride;
    return all;
}

static void run_input_phase(const void *frame, int64_t tile, int thread) {
    transform_input(frame, shared_planes(frame, false, tile), tile, 1);
    (void)thread;
}

static void run_product_phase(const void *job, int64_t index, int thread) {
    const tn_frame *frame = job;
    const winograd_step *s = frame->step;
    int64_t panel = frame->kernels->panel, panels = tn_ceil_div(s->columns, panel);
    int64_t column = index % panels * panel;
    multiply_plane(frame, shared_planes(frame, false, 0), shared_planes(frame, true, 0), s->tiles,
                   index / panels, column, tn_min(column + panel, s->columns), NULL);
    (void)thread;
}

static void run_output_phase(const void *frame, int64_t tile, int thread) {
    transform_output(frame, shared_planes(frame, true, tile), tile, 1);
    (void)thread;
}

typedef struct operands {
    const tn_convolution *conv;
    tn_view packed, transformed, products;
} operands;

static tenon_status add_step(tn_planner *p, const winograd_step *model, const operands *views,
                             const char *kernel, tn_task *task, int64_t task_count) {
    winograd_step *s = tn_plan_step(p, sizeof *s, kernel, task, task_count);
    TN_TRY_ALLOC(s);
    *s = (winograd_step){s->step,
                         model->in,
                         model->out,
                         tn_plan_ref(p, &views->conv->input),
                         tn_plan_ref(p, &views->packed),
                         tn_plan_ref(p, &views->transformed),
                         tn_plan_ref(p, &views->products),
                         tn_plan_sink(p, &views->conv->fusion, 1),
                         model->tiles,
                         model->tiles_per_task,
                         model->columns};
    return TENON_OK;
}

static tenon_status plan_phases(tn_planner *p, const winograd_step *s, operands *views,
                                const char *kernel) {
    TN_TRY(tn_plan_floats(p, floats_for(s, s->tiles, s->in.channels), &views->transformed));
    TN_TRY(tn_plan_floats(p, floats_for(s, s->tiles, s->out.channels), &views->products));
    int64_t panels = tn_ceil_div(s->out.channels, p->engine->kernels.panel);
    TN_TRY(add_step(p, s, views, kernel, run_input_phase, s->tiles));
    TN_TRY(add_step(p, s, views, NULL, run_product_phase, panels * plane_count(s)));
    return add_step(p, s, views, NULL, run_output_phase, s->tiles);
}

static tenon_status plan_blocks(tn_planner *p, winograd_step *s, const operands *views,
                                const char *kernel) {
    int64_t channels = tn_max(s->in.channels, s->columns);
    int64_t fitting = BLOCK_FLOATS / (plane_count(s) * channels);
    int64_t least = LEAST_BLOCK_TILES * (tn_view_count(&views->packed) > HEAVY_WEIGHTS ? 2 : 1);
    int64_t blocks = tn_ceil_div(s->tiles, tn_clamp(fitting, least, MOST_BLOCK_TILES));
    s->tiles_per_task = tn_ceil_div(s->tiles, tn_round_up(blocks, p->threads));
    if (blocks >= 4 * (int64_t)p->threads) // Then whole tiles matter more than even shares.
        s->tiles_per_task = tn_round_up(s->tiles_per_task, TN_TILE_ROWS);
    tn_plan_need_scratch(p, sizeof(float) * (plane_count(s) + 1) *
                                planes_for(s->tiles_per_task, channels, NULL).plane_stride);
    return add_step(p, s, views, kernel, run_block, tn_ceil_div(s->tiles, s->tiles_per_task));
}

tenon_status tn_plan_winograd(tn_planner *p, tn_convolution *conv, int points) {
    const tn_window_axis *h = &conv->axes[1], *w = &conv->axes[2];
    tn_winograd both = {points, (int)w->kernel, tiles_along(h, points), tiles_along(w, points)};
    winograd_step s = {.in = both, .out = both, .tiles = tile_count(conv, points)};
    s.in.height = h->input;
    s.in.width = w->input;
    s.in.channels = conv->input_channels;
    s.in.pixel_stride = tn_view_row_stride(&conv->input, 1);
    s.in.pad_top = h->pad_begin;
    s.in.pad_left = w->pad_begin;
    s.out.height = h->output;
    s.out.width = w->output;
    s.out.channels = conv->output_channels;
    s.columns = tn_round_up(conv->output_channels, p->engine->kernels.lanes);
    int outputs = tn_winograd_outputs(points, both.kernel);
    TN_TRY_ALLOC(s.in.zeros = tn_arena_new(&p->plan->arena, float, s.in.channels));
    operands views = {conv};
    tn_packing packing = tn_conv_packing(conv);
    packing.winograd_points = points;
    TN_TRY(tn_plan_packed(p, tn_input(p->node, 1), &packing, &views.packed));
    bool few_tiles = s.tiles < LEAST_BLOCK_TILES * (int64_t)p->threads;
    bool large_weights = tn_view_count(&views.packed) > BLOCK_FLOATS;
    bool in_phases = few_tiles && large_weights, sparse = !in_phases && tn_has_background(p, conv);
    const char *kernel = tn_arena_format(&p->plan->arena, "%swinograd %dx%d",
                                         sparse ? "sparse " : "", outputs, outputs);
    TN_TRY_ALLOC(kernel);
    if (!sparse)
        return in_phases ? plan_phases(p, &s, &views, kernel) : plan_blocks(p, &s, &views, kernel);
    TN_TRY(tn_plan_selection(p, conv, outputs));
    TN_TRY(plan_blocks(p, &s, &views, kernel));
    return tn_plan_background(p, conv, outputs);
}
