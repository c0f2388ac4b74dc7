// InstanceNormalization of a channels-last image, in three phases: the moments of each run of
// pixels, their totals, and the result.
//
// A Concat of normalised parts, some by instance and some by batch, is done as one with its
// activation, so that each pixel is read and written once.
#include <math.h>

#include "cpu/steps/steps.h"

enum { CHANNELS_PER_TOTAL = 16, MOST_PARTS = 4 };

// Some of the output's channels.
typedef struct norm_part {
    int64_t first, channels, input_stride;
    tn_ref input, scale, bias;
    tn_ref moments; // [image][run][3][channel]; NULL for a BatchNormalization.
    tn_ref factors; // [image][centre, scale, shift][channel]; without moments, one image's.
    float epsilon;
} norm_part;

typedef struct instance_step {
    tn_step step;
    int64_t pixels, channels, run, runs; // The pixels and runs are one image's.
    int part_count;
    norm_part parts[MOST_PARTS];
    tn_sink sink;
} instance_step;

#define EACH_PART(name, s)                                                                         \
    for (const norm_part *name = (s)->parts; name < (s)->parts + (s)->part_count; name++)

static tn_rows run_of(const tn_frame *frame, const norm_part *part, int64_t index) {
    const instance_step *s = frame->step;
    int64_t start = index % s->runs * s->run, pixel = index / s->runs * s->pixels + start;
    return (tn_rows){(const float *)tn_at(frame, part->input) + pixel * part->input_stride,
                     tn_sink_output(frame, &s->sink, pixel, part->first),
                     tn_min(s->run, s->pixels - start),
                     part->channels,
                     part->input_stride,
                     s->sink.output_stride};
}

static void run_moments(const void *job, int64_t index, int thread) {
    const tn_frame *frame = job;
    EACH_PART (part, (const instance_step *)frame->step) {
        if (!part->moments.buffer)
            continue;
        tn_rows rows = run_of(frame, part, index);
        rows.output = (float *)tn_at(frame, part->moments) + index * 3 * part->channels;
        rows.output_stride = part->channels;
        frame->kernels->column_moments(&rows);
    }
    (void)thread;
}

// Moves every run's sums to the first run's pivot, in double precision.
static void total_channel(const tn_frame *frame, const norm_part *part, int64_t image, int64_t c) {
    const instance_step *s = frame->step;
    int64_t channels = part->channels;
    const float *moments =
        (const float *)tn_at(frame, part->moments) + image * s->runs * 3 * channels + c;
    double pivot = moments[0], sum = 0, squares = 0;
    for (int64_t r = 0; r < s->runs; r++, moments += 3 * channels) {
        double count = (double)tn_min(s->run, s->pixels - r * s->run), gap = moments[0] - pivot;
        sum += moments[channels] + count * gap;
        squares += moments[2 * channels] + (2 * moments[channels] + count * gap) * gap;
    }
    double drift = sum / (double)s->pixels, variance = squares / (double)s->pixels - drift * drift;
    double scale = ((const float *)tn_at(frame, part->scale))[c] /
                   sqrt((variance < 0 ? 0 : variance) + part->epsilon);
    float *factors = (float *)tn_at(frame, part->factors) + image * 3 * channels + c;
    factors[0] = (float)(pivot + drift);
    factors[channels] = (float)scale;
    factors[2 * channels] = (float)(((const float *)tn_at(frame, part->bias))[c] -
                                    (pivot + drift - factors[0]) * scale);
}

static void run_totals(const void *job, int64_t index, int thread) {
    const instance_step *s = ((const tn_frame *)job)->step;
    int64_t tasks = tn_ceil_div(s->channels, CHANNELS_PER_TOTAL);
    EACH_PART (part, s) {
        int64_t first = index % tasks * CHANNELS_PER_TOTAL - part->first;
        int64_t end = part->moments.buffer ? tn_min(first + CHANNELS_PER_TOTAL, part->channels) : 0;
        for (int64_t c = tn_max(first, 0); c < end; c++)
            total_channel(job, part, index / tasks, c);
    }
    (void)thread;
}

static void run_normalise(const void *job, int64_t index, int thread) {
    const tn_frame *frame = job;
    const instance_step *s = frame->step;
    EACH_PART (part, s) {
        int64_t image = part->moments.buffer ? index / s->runs : 0, channels = part->channels;
        const float *factors = (const float *)tn_at(frame, part->factors) + image * 3 * channels;
        tn_rows rows = run_of(frame, part, index);
        frame->kernels->normalise(&rows, factors, factors + channels, factors + 2 * channels,
                                  &s->sink.epilogue.activation);
    }
    (void)thread;
}

// ---- Planning

typedef struct part_views {
    tn_view input, scale, bias, moments, factors;
    float epsilon;
} part_views;

static tenon_status read_batch_part(tn_planner *p, const tenon_node *node, part_views *views) {
    int64_t channels = views->input.shape.dims[1];
    float *factors = tn_arena_new(&p->plan->arena, float, 3 * channels);
    TN_TRY_ALLOC(factors);
    for (int64_t c = 0; c < channels; c++) {
        double variance = tn_tensor_real(tn_constant_input(node, 4), c) + views->epsilon;
        factors[c] = (float)tn_tensor_real(tn_constant_input(node, 3), c);
        factors[channels + c] =
            (float)(tn_tensor_real(tn_constant_input(node, 1), c) / sqrt(variance));
        factors[2 * channels + c] = (float)tn_tensor_real(tn_constant_input(node, 2), c);
    }
    return tn_plan_constant(p, TENON_FLOAT32, &(tn_shape){1, {3 * channels}}, factors,
                            &views->factors);
}

static tenon_status read_part(tn_planner *p, const tenon_node *node, int64_t runs,
                              part_views *views) {
    *views = (part_views){.epsilon = tenon_node_float(node, "epsilon", 1e-5f)};
    TN_TRY(tn_plan_read_as(p, tn_input(node, 0), tn_rows_along(p->output->shape.rank, 1),
                           &views->input));
    if (tn_node_is(node, "BatchNormalization"))
        return read_batch_part(p, node, views);
    int64_t factors = views->input.shape.dims[0] * 3 * views->input.shape.dims[1];
    TN_TRY(tn_plan_read_as(p, tn_input(node, 1), tn_row_major(1), &views->scale));
    TN_TRY(tn_plan_read_as(p, tn_input(node, 2), tn_row_major(1), &views->bias));
    TN_TRY(tn_plan_floats(p, runs * factors, &views->moments));
    return tn_plan_floats(p, factors, &views->factors);
}

static norm_part refer_to_part(tn_planner *p, const part_views *views, int64_t first) {
    return (norm_part){first,
                       views->input.shape.dims[1],
                       tn_view_row_stride(&views->input, 1),
                       tn_plan_ref(p, &views->input),
                       tn_plan_ref(p, &views->scale),
                       tn_plan_ref(p, &views->bias),
                       tn_plan_ref(p, &views->moments),
                       tn_plan_ref(p, &views->factors),
                       views->epsilon};
}

// The current node's output is those of `nodes`, side by side.
static tenon_status plan_parts(tn_planner *p, const tenon_node *const *nodes, int count) {
    const tn_shape *shape = &p->output->shape;
    int64_t images = shape->dims[0], channels = shape->dims[1];
    int64_t pixels = tn_shape_product(shape, 2, shape->rank);
    int64_t run = tn_clamp(tn_plan_grain(p, pixels, channels), 32, 512),
            runs = tn_ceil_div(pixels, run);
    part_views views[MOST_PARTS];
    for (int i = 0; i < count; i++)
        TN_TRY(read_part(p, nodes[i], runs, &views[i]));
    tn_fusion fusion = {.result = tn_output(p->node, 0)};
    TN_TRY(tn_fuse_activation(p, &fusion));
    TN_TRY(tn_plan_write(p, fusion.result, tn_rows_along(shape->rank, 1), &fusion.output));
    tn_task *const phases[] = {run_moments, run_totals, run_normalise};
    for (int i = 0; i < 3; i++) {
        int64_t tasks = images * (i == 1 ? tn_ceil_div(channels, CHANNELS_PER_TOTAL) : runs);
        instance_step *s = tn_plan_step(p, sizeof *s, i ? NULL : "instance norm", phases[i], tasks);
        TN_TRY_ALLOC(s);
        *s = (instance_step){s->step, pixels, channels, run, runs, count};
        s->sink = tn_plan_sink(p, &fusion, 1);
        for (int64_t j = 0, first = 0; j < count; first += s->parts[j++].channels)
            s->parts[j] = refer_to_part(p, &views[j], first);
    }
    return TENON_OK;
}

static bool can_be_part(const tn_planner *p, const tenon_value *value, const tenon_node *concat) {
    const tenon_node *node = value->producer;
    const tn_fact *fact = tn_fact_of(p, value);
    if (!node || tn_plan_sole_reader(p, value) != concat || fact->header.data ||
        p->engine->values[value->id].stage != p->stage || fact->header.dtype != TENON_FLOAT32 ||
        fact->header.shape.rank < 3 || !fact->header.count ||
        fact->header.shape.dims[1] < TN_SHORT_ROW)
        return false;
    bool by_batch = tn_node_is(node, "BatchNormalization") && node->outputs.count == 1;
    for (size_t i = 1; by_batch && i < 5; i++)
        by_batch = tn_constant_input(node, i) &&
                   tn_constant_input(node, i)->count == fact->header.shape.dims[1];
    return by_batch || tn_node_is(node, "InstanceNormalization");
}

bool tn_joins_norms(const tn_planner *p, const tenon_node *node) {
    bool joins = tn_node_is(node, "Concat") && node->inputs.count <= MOST_PARTS, measures = false;
    for (size_t i = 0; joins && i < node->inputs.count; i++) {
        joins = can_be_part(p, tn_input(node, i), node);
        measures |= tn_node_is(tn_input(node, i)->producer, "InstanceNormalization");
    }
    return joins && measures &&
           tn_axis_of(node, tn_fact_of(p, tn_output(node, 0))->header.shape.rank, 0) == 1;
}

tenon_status tn_plan_joined_norms(tn_planner *p) {
    const tenon_node *nodes[MOST_PARTS];
    for (size_t i = 0; i < p->node->inputs.count; i++)
        nodes[i] = tn_input(p->node, i)->producer;
    return plan_parts(p, nodes, (int)p->node->inputs.count);
}

tenon_status tn_plan_instance_norm(tn_planner *p) {
    if (tn_joins_norms(p, tn_plan_sole_reader(p, tn_output(p->node, 0))))
        return TENON_OK;
    tn_view input;
    TN_TRY(tn_plan_read(p, tn_input(p->node, 0), &input));
    return input.strides[1] != 1 || p->output->shape.dims[1] < TN_SHORT_ROW
               ? tn_plan_plane_norm(p)
               : plan_parts(p, &p->node, 1);
}
