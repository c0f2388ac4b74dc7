#include "cpu/weights.h"

#include "base/lock.h"

typedef struct tn_packed {
    struct tn_packed *next;
    tn_packing packing;
    _Alignas(64) float data[];
} tn_packed;

// One task packs this much of the depth of one panel, for every tap.
enum { DEPTH_PER_TASK = 8, PLAIN_DEPTH_PER_TASK = 64, MAX_WINOGRAD_TAPS = 25 };

typedef struct pack_job {
    const tn_kernels *kernels;
    tn_packing packing;
    const char *source;
    float *packed;
} pack_job;

static int64_t tap_count(const tn_packing *packing) {
    return packing->taps[0].length * packing->taps[1].length * packing->taps[2].length;
}

static int64_t tap_offset(const tn_packing *packing, int64_t tap) {
    int64_t offset = 0;
    for (int axis = 2; axis >= 0; axis--) {
        offset += tap % packing->taps[axis].length * packing->taps[axis].stride;
        tap /= packing->taps[axis].length;
    }
    return offset;
}

int64_t tn_packing_depth(const tn_packing *packing) {
    int64_t side = tn_winograd_weights((int)packing->winograd_points), planes = side * side;
    return (planes ? planes : tap_count(packing)) * packing->depth.length;
}

static int64_t padded_columns(const tn_kernels *kernels, const tn_packing *packing) {
    return tn_round_up(packing->columns.length, packing->depthwise ? 1 : kernels->lanes);
}

static int64_t depth_per_task(const tn_packing *packing) {
    return tap_count(packing) == 1 ? PLAIN_DEPTH_PER_TASK : DEPTH_PER_TASK;
}

void tn_pack_panel(const tn_kernels *kernels, const void *matrix, tn_extent depth,
                   tn_extent columns, float *panel) {
    static const float zero = 0;
    int64_t width = tn_round_up(columns.length, kernels->lanes);
    kernels->copy(&(tn_block){depth.length,
                              columns.length,
                              {{panel, width, 1}, {(void *)matrix, depth.stride, columns.stride}}},
                  sizeof(float));
    if (width > columns.length)
        kernels->copy(&(tn_block){depth.length,
                                  width - columns.length,
                                  {{panel + columns.length, width, 1}, {(void *)&zero}}},
                      sizeof(float));
}

static void pack_depthwise(const void *context, int64_t tap, int thread) {
    const pack_job *job = context;
    tn_extent columns = job->packing.columns;
    const char *source = job->source + tap_offset(&job->packing, tap) * sizeof(float);
    (void)thread;
    job->kernels->copy(&(tn_block){1,
                                   columns.length,
                                   {{job->packed + tap * columns.length, 0, 1},
                                    {(void *)source, 0, columns.stride}}},
                       sizeof(float));
}

static void pack_part(const void *context, int64_t index, int thread) {
    const pack_job *job = context;
    const tn_packing *packing = &job->packing;
    const tn_kernels *kernels = job->kernels;
    int64_t step = depth_per_task(packing), parts = tn_ceil_div(packing->depth.length, step);
    int64_t panels = tn_ceil_div(packing->columns.length, kernels->panel);
    int64_t group = index / parts / panels, column = index / parts % panels * kernels->panel;
    int64_t first = index % parts * step;
    tn_extent depth = {tn_min(step, packing->depth.length - first), packing->depth.stride};
    tn_extent columns = {tn_min(kernels->panel, packing->columns.length - column),
                         packing->columns.stride};
    int64_t width = tn_round_up(columns.length, kernels->lanes);
    int64_t start = group * packing->groups.stride + column * columns.stride + first * depth.stride;
    int64_t panel_depth =
        packing->winograd_points ? packing->depth.length : tn_packing_depth(packing);
    float *packed = job->packed + first * width +
                    (group * padded_columns(kernels, packing) + column) * panel_depth;
    float staged[MAX_WINOGRAD_TAPS * DEPTH_PER_TASK * TN_MAX_PANEL];
    int64_t part = depth.length * width;
    for (int64_t tap = 0; tap < tap_count(packing); tap++)
        tn_pack_panel(kernels, job->source + (start + tap_offset(packing, tap)) * sizeof(float),
                      depth, columns,
                      packing->winograd_points ? staged + tap * part
                                               : packed + tap * packing->depth.length * width);
    if (packing->winograd_points)
        kernels->winograd_weights((int)packing->winograd_points, (int)packing->taps[2].length,
                                  staged, part, packed,
                                  panel_depth * padded_columns(kernels, packing), part);
    (void)thread;
}

static tn_task *pack_task(const tn_packing *packing) {
    return packing->depthwise ? pack_depthwise : pack_part;
}

static int64_t pack_task_count(const tn_kernels *kernels, const tn_packing *packing) {
    if (packing->depthwise)
        return tap_count(packing);
    return packing->groups.length * tn_ceil_div(packing->columns.length, kernels->panel) *
           tn_ceil_div(packing->depth.length, depth_per_task(packing));
}

// ---- Constants

static tenon_status find_or_pack(tn_planner *p, const tenon_value *weights,
                                 const tn_packing *packing, int64_t count, const float **data) {
    tn_packed **list = &p->engine->values[weights->id].packed, *entry = *list;
    while (entry && memcmp(&entry->packing, packing, sizeof *packing) != 0)
        entry = entry->next;
    if (!entry) {
        TN_TRY_ALLOC(entry = tenon_memory_allocate(sizeof *entry + count * sizeof(float)));
        entry->next = *list;
        entry->packing = *packing;
        *list = entry;
        const char *source =
            (const char *)weights->constant->data + packing->offset * sizeof(float);
        tn_team_run(p->team, pack_task_count(&p->engine->kernels, packing), pack_task(packing),
                    &(pack_job){&p->engine->kernels, *packing, source, entry->data});
        tn_blob_page_out(weights->constant->blob, weights->constant->data,
                         weights->constant->bytes);
    }
    *data = entry->data;
    return TENON_OK;
}

void tn_packed_free(tn_packed *list) {
    while (list) {
        tn_packed *freed = list;
        list = list->next;
        tn_free(freed);
    }
}

bool tn_is_only_packed(const tenon_value *value) {
    const tenon_tensor *tensor = value->constant;
    bool packed = tensor->dtype == TENON_FLOAT32;
    TN_EACH_USE (use, value) {
        const tenon_node *node = use->node;
        bool convolution = tn_node_is(node, "Conv") || tn_node_is(node, "ConvTranspose");
        bool matrix = tn_node_is(node, "Gemm") || tn_node_is(node, "MatMul");
        packed &= use->index == 1 && (convolution || (matrix && tensor->shape.rank <= 2));
    }
    return packed;
}

// ---- Weights that a run computes

typedef struct pack_step {
    tn_step step;
    tn_packing packing;
    tn_ref source, packed;
} pack_step;

static void run_pack(const void *job, int64_t index, int thread) {
    const tn_frame *frame = job;
    const pack_step *s = frame->step;
    pack_task (&s->packing)(
        &(pack_job){frame->kernels, s->packing, tn_at(frame, s->source), tn_at(frame, s->packed)},
        index, thread);
}

static tenon_status plan_pack_step(tn_planner *p, const tenon_value *weights,
                                   const tn_packing *packing, int64_t count, tn_view *packed) {
    tn_view source;
    TN_TRY(tn_plan_read_as(p, weights, tn_row_major(tn_fact_of(p, weights)->header.shape.rank),
                           &source));
    TN_TRY(tn_plan_floats(p, count, packed));
    pack_step *s =
        tn_plan_step(p, sizeof *s, "pack", run_pack, pack_task_count(&p->engine->kernels, packing));
    TN_TRY_ALLOC(s);
    source.offset += packing->offset;
    s->packing = *packing;
    s->source = tn_plan_ref(p, &source);
    s->packed = tn_plan_ref(p, packed);
    return TENON_OK;
}

tenon_status tn_plan_packed(tn_planner *p, const tenon_value *weights, const tn_packing *packing,
                            tn_view *packed) {
    int64_t count = packing->groups.length * padded_columns(&p->engine->kernels, packing) *
                    tn_packing_depth(packing);
    // A strip may see only a part of a constant, whose contents it then does not know.
    if (!weights->constant || !tn_fact_of(p, weights)->header.data)
        return plan_pack_step(p, weights, packing, count, packed);
    const float *data = NULL;
    tn_lock(&p->engine->packing_lock);
    tenon_status status = find_or_pack(p, weights, packing, count, &data);
    tn_unlock(&p->engine->packing_lock);
    TN_TRY(status);
    return tn_plan_constant(p, TENON_FLOAT32, &(tn_shape){1, {count}}, data, packed);
}
