// Copies and arithmetic over views with any strides, cut into blocks for the threads.
#include <stdlib.h>

#include "cpu/steps/steps.h"

typedef enum sweep_kind { COPY, CONVERT, MAP, MAP_INTEGERS } sweep_kind;

typedef struct sweep_step {
    tn_step step;
    sweep_kind kind;
    tn_walk walk;
    int operand_count; // The result included.
    tn_ref operands[TN_WALK_OPERANDS];
    int64_t element_sizes[TN_WALK_OPERANDS];
    // A task takes some whole blocks, or a part of one.
    int64_t blocks, blocks_per_task, rows_per_task, columns_per_task, row_parts, column_parts;
    tn_number to, from;
    tn_arithmetic arithmetic;
    tn_chain chain;
} sweep_step;

static void map_and_activate(const tn_kernels *kernels, const sweep_step *s,
                             const tn_block *block) {
    tn_block in_place = {block->rows, block->columns, {block->operands[0], block->operands[0]}};
    kernels->map(block, s->arithmetic, &s->chain.links[0]);
    for (int i = 1; i < s->chain.count; i++)
        kernels->map(&in_place, TN_TAKE, &s->chain.links[i]);
}

static void run_block(const tn_kernels *kernels, const sweep_step *s, const tn_block *block) {
    switch (s->kind) {
    case COPY: kernels->copy(block, s->element_sizes[0]); break;
    case CONVERT: kernels->convert(block, s->to, s->from); break;
    case MAP: map_and_activate(kernels, s, block); break;
    case MAP_INTEGERS: kernels->map_integers(block, s->arithmetic); break;
    }
}

static void run_sweep(const void *job, int64_t index, int thread) {
    const tn_frame *frame = job;
    const sweep_step *s = frame->step;
    const tn_walk_axis *rows = &s->walk.rows, *columns = &s->walk.columns;
    int64_t column = index % s->column_parts * s->columns_per_task;
    int64_t row = index / s->column_parts % s->row_parts * s->rows_per_task;
    int64_t first = index / s->column_parts / s->row_parts * s->blocks_per_task;
    tn_block block = {tn_min(s->rows_per_task, rows->length - row),
                      tn_min(s->columns_per_task, columns->length - column)};
    for (int64_t b = first; b < tn_min(first + s->blocks_per_task, s->blocks); b++) {
        int64_t offsets[TN_WALK_OPERANDS];
        tn_walk_offsets(&s->walk, b, offsets);
        for (int i = 0; i < s->operand_count; i++) {
            int64_t offset = offsets[i] + row * rows->strides[i] + column * columns->strides[i];
            block.operands[i] =
                (tn_strided){(char *)tn_at(frame, s->operands[i]) + offset * s->element_sizes[i],
                             rows->strides[i], columns->strides[i]};
        }
        run_block(frame->kernels, s, &block);
    }
    (void)thread;
}

// A copy that turns the data round should have the source's innermost axis as its rows, so that
// each block is a transpose. Returns whether it is one.
static bool face_the_source(tn_walk *walk) {
    if (llabs(walk->columns.strides[1]) <= 1)
        return false;
    for (int i = 0; i < walk->outer_count; i++) {
        tn_walk_axis axis = walk->outer[i];
        if (axis.strides[1] && llabs(axis.strides[1]) < llabs(walk->rows.strides[1])) {
            walk->outer[i] = walk->rows;
            walk->rows = axis;
        }
    }
    return walk->rows.length > 1 && llabs(walk->rows.strides[1]) < llabs(walk->columns.strides[1]);
}

static void split(const tn_planner *p, sweep_step *s, bool transposes) {
    int64_t rows = s->walk.rows.length, columns = s->walk.columns.length;
    s->blocks = tn_walk_blocks(&s->walk);
    int64_t elements = tn_plan_grain(p, s->blocks * rows * columns, 1);
    int64_t least_rows = transposes ? tn_min(rows, TN_MAX_LANES) : 1;
    s->columns_per_task =
        tn_min(columns, tn_round_up(tn_ceil_div(elements, least_rows), TN_MAX_LANES));
    s->rows_per_task =
        tn_min(rows, tn_round_up(tn_ceil_div(elements, s->columns_per_task), least_rows));
    s->blocks_per_task = tn_max(1, elements / (rows * columns));
    s->row_parts = tn_ceil_div(rows, s->rows_per_task);
    s->column_parts = tn_ceil_div(columns, s->columns_per_task);
    s->step.task_count =
        tn_ceil_div(s->blocks, s->blocks_per_task) * s->row_parts * s->column_parts;
}

static sweep_step *add_sweep(tn_planner *p, sweep_kind kind, const tn_view *views, int count) {
    static const char *const kernels[] = {"copy", "convert", "map", "map"};
    sweep_step *s = tn_plan_step(p, sizeof *s, kernels[kind], run_sweep, 0);
    if (!s)
        return NULL;
    s->step.shape = views[0].shape;
    s->walk = tn_walk_over(views, count);
    s->operand_count = count;
    s->kind = kind;
    for (int i = 0; i < count; i++) {
        s->operands[i] = tn_plan_ref(p, &views[i]);
        s->element_sizes[i] = (int64_t)tenon_dtype_size(views[i].dtype);
    }
    split(p, s, kind == COPY && face_the_source(&s->walk));
    return s;
}

tenon_status tn_plan_copy(tn_planner *p, const tn_view *to, const tn_view *from) {
    if (tn_view_count(to) == 0 || tn_view_equal(to, from))
        return TENON_OK;
    TN_TRY_ALLOC(add_sweep(p, COPY, (tn_view[]){*to, *from}, 2));
    return TENON_OK;
}

tenon_status tn_plan_surround(tn_planner *p, const tn_view *to, const tn_view *from,
                              const int64_t *begin, double value) {
    tenon_tensor scalar = {.dtype = to->dtype, .data = tn_arena_new(&p->plan->arena, int64_t, 1)};
    TN_TRY_ALLOC(scalar.data);
    tn_tensor_set_real(&scalar, 0, value);
    tn_view filler, inside = *to;
    TN_TRY(tn_plan_constant(p, to->dtype, &scalar.shape, scalar.data, &filler));
    size_t first_step = p->plan->steps.count;
    for (int axis = 0; axis < to->shape.rank; axis++) {
        int64_t end = begin[axis] + from->shape.dims[axis];
        tn_view borders[] = {tn_view_slice(&inside, axis, 0, begin[axis]),
                             tn_view_slice(&inside, axis, end, to->shape.dims[axis] - end)};
        for (int i = 0; i < 2; i++) {
            tn_view source = tn_view_broadcast(&filler, &borders[i].shape);
            TN_TRY(tn_plan_copy(p, &borders[i], &source));
        }
        inside = tn_view_slice(&inside, axis, begin[axis], from->shape.dims[axis]);
    }
    TN_TRY(tn_plan_copy(p, &inside, from));
    for (size_t i = first_step; i < p->plan->steps.count; i++) {
        p->plan->steps.items[i]->kernel = i == first_step ? "pad" : NULL;
        p->plan->steps.items[i]->shape = to->shape;
    }
    return TENON_OK;
}

// Broadcasts an operand, after copying it if it neither runs nor repeats along the result's runs.
static tenon_status align_operand(tn_planner *p, const tn_view *result, const tn_view *operand,
                                  tn_view *aligned) {
    tn_order order = tn_order_of(result);
    *aligned = tn_view_broadcast(operand, &result->shape);
    int64_t stride = tn_walk_over((tn_view[]){*result, *aligned}, 2).columns.strides[1];
    if (stride == 0 || stride == 1)
        return TENON_OK;
    *aligned = tn_view_without_repeats(aligned);
    TN_TRY(tn_plan_arrange(p, aligned, (tn_layout){order, TN_FIT_DENSE}));
    *aligned = tn_view_broadcast(aligned, &result->shape);
    return TENON_OK;
}

// A result of one channel, inside a wider image, has no runs, so it goes by way of a copy.
static tenon_status place_with_runs(tn_planner *p, const tn_view *result, tn_view *place) {
    tn_layout runs = {tn_order_of(result), TN_FIT_RUNS};
    *place = *result;
    return tn_view_fits(result, &runs)
               ? TENON_OK
               : tn_plan_temporary(p, result->dtype, &result->shape, &runs.order, place);
}

tenon_status tn_plan_map(tn_planner *p, tn_arithmetic arithmetic, const tn_chain *chain,
                         const tn_view *result, const tn_view *operands, int operand_count) {
    tn_view views[TN_WALK_OPERANDS];
    TN_TRY(place_with_runs(p, result, &views[0]));
    for (int i = 0; i < operand_count; i++)
        TN_TRY(align_operand(p, &views[0], &operands[i], &views[i + 1]));
    sweep_step *s =
        add_sweep(p, result->dtype == TENON_INT64 ? MAP_INTEGERS : MAP, views, operand_count + 1);
    TN_TRY_ALLOC(s);
    s->arithmetic = arithmetic;
    if (chain)
        s->chain = *chain;
    return tn_plan_copy(p, result, &views[0]);
}

// TN_NUMBERS if there is none.
static tn_number number_of(tenon_dtype dtype) {
    static const tenon_dtype dtypes[TN_NUMBERS] = {
        [TN_F32] = TENON_FLOAT32, [TN_I64] = TENON_INT64, [TN_F16] = TENON_FLOAT16,
        [TN_I32] = TENON_INT32,   [TN_U8] = TENON_UINT8,  [TN_I8] = TENON_INT8,
        [TN_BOOL] = TENON_BOOL};
    tn_number number = 0;
    while (number < TN_NUMBERS && dtypes[number] != dtype)
        number++;
    return number;
}

bool tn_can_convert(tenon_dtype dtype) {
    return number_of(dtype) != TN_NUMBERS;
}

tenon_status tn_plan_convert(tn_planner *p, const tn_view *to, const tn_view *from) {
    // The kernel goes only to and from these two types, so another pair takes two steps.
    bool real = tn_dtype_is_float(to->dtype) || tn_dtype_is_float(from->dtype);
    tenon_dtype hub = real ? TENON_FLOAT32 : TENON_INT64;
    tn_view views[2] = {*to, *from};
    if (to->dtype == from->dtype)
        return tn_plan_copy(p, to, from);
    if (to->dtype != hub)
        TN_TRY(tn_plan_as_type(p, &views[1], hub));
    TN_TRY(place_with_runs(p, to, &views[0]));
    TN_TRY(tn_plan_arrange(p, &views[1], (tn_layout){tn_order_of(&views[0]), TN_FIT_RUNS}));
    sweep_step *s = add_sweep(p, CONVERT, views, 2);
    TN_TRY_ALLOC(s);
    s->to = number_of(views[0].dtype);
    s->from = number_of(views[1].dtype);
    return tn_plan_copy(p, to, &views[0]);
}

tenon_status tn_plan_as_type(tn_planner *p, tn_view *view, tenon_dtype dtype) {
    if (view->dtype == dtype)
        return TENON_OK;
    tn_view old = *view;
    tn_order order = tn_order_of(view);
    TN_TRY(tn_plan_temporary(p, dtype, &old.shape, &order, view));
    return tn_plan_convert(p, view, &old);
}
