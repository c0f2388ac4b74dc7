// MatMul and Gemm.
#include "base/walk.h"
#include "cpu/steps/product.h"
#include "cpu/weights.h"

// ---- Rows times one matrix

// `a` is any view whose last axis is the depth. The node's second input is the matrix.
static tenon_status plan_rows(tn_planner *p, tn_view a, bool transposed, tn_fusion *fusion,
                              bool fuses) {
    int last = a.shape.rank - 1, rank = p->output->shape.rank;
    int64_t depth = a.shape.dims[last], columns = p->output->shape.dims[rank - 1];
    tn_packing packing = {.groups = {1},
                          .taps = {{1}, {1}, {1}},
                          .depth = {depth, transposed ? 1 : columns},
                          .columns = {columns, transposed ? depth : 1}};
    tn_view packed;
    TN_TRY(tn_plan_arrange(p, &a, tn_rows_along(a.shape.rank, last)));
    TN_TRY(tn_plan_packed(p, tn_input(p->node, 1), &packing, &packed));
    TN_TRY(fuses
               ? tn_fuse_epilogue(p, rank - 1, fusion)
               : tn_plan_write(p, fusion->result, tn_rows_along(rank, rank - 1), &fusion->output));
    tn_product_shape shape = {{tn_plain_axis(1), tn_plain_axis(1), tn_plain_axis(1)},
                              p->output->count / columns,
                              1,
                              depth,
                              columns};
    return tn_plan_product(p, "matrix", &shape, &a, &packed, fusion, last);
}

// Scales the product and adds C, where the epilogue could not.
static tenon_status finish_gemm(tn_planner *p, const tn_view *output, float alpha, float beta) {
    if (alpha != 1)
        TN_TRY(tn_plan_map(p, TN_TAKE, &(tn_chain){1, {{TN_AFFINE, alpha}}}, output, output, 1));
    if (!tn_input(p->node, 2) || beta == 0)
        return TENON_OK;
    const float *factor = tn_arena_copy(&p->plan->arena, &beta, sizeof beta);
    TN_TRY_ALLOC(factor);
    tn_view operands[3] = {[2] = *output};
    TN_TRY(tn_plan_read(p, tn_input(p->node, 2), &operands[0]));
    TN_TRY(tn_plan_constant(p, TENON_FLOAT32, &(tn_shape){0}, factor, &operands[1]));
    return tn_plan_map(p, TN_MULTIPLY_ADD, NULL, output, operands, 3);
}

tenon_status tn_plan_gemm(tn_planner *p) {
    const tenon_node *node = p->node;
    const tenon_tensor *c = tn_plan_header(p, 2);
    float alpha = tenon_node_float(node, "alpha", 1), beta = tenon_node_float(node, "beta", 1);
    bool is_bias = c && beta == 1 && c->shape.rank > 0 && c->count == p->output->shape.dims[1] &&
                   c->shape.dims[c->shape.rank - 1] == c->count;
    bool plain = alpha == 1 && (!c || is_bias);
    tn_fusion fusion = {.result = tn_output(node, 0)};
    tn_view a;
    TN_TRY(tn_plan_read(p, tn_input(node, 0), &a));
    if (tenon_node_int(node, "transA", 0))
        a = tn_view_transpose(&a, (int[]){1, 0});
    if (plain && c)
        TN_TRY(tn_plan_read_as(p, tn_input(node, 2), tn_row_major(c->shape.rank), &fusion.bias));
    TN_TRY(plan_rows(p, a, tenon_node_int(node, "transB", 0), &fusion, plain));
    return plain ? TENON_OK : finish_gemm(p, &fusion.output, alpha, beta);
}

// ---- A batch of products, as in attention

enum { A, B, C };

typedef struct batch_step {
    tn_step step;
    tn_walk batch; // Its outer axes only.
    tn_ref refs[3];
    int64_t rows, a_stride, c_stride;
    tn_extent depth, columns; // Of B.
    int64_t panels, row_parts, block_rows;
} batch_step;

// B is used once, so each task packs the one panel that it needs, which then is in its cache.
static void run_batch(const void *job, int64_t index, int thread) {
    const tn_frame *frame = job;
    const batch_step *s = frame->step;
    const tn_kernels *kernels = frame->kernels;
    int64_t offsets[TN_WALK_OPERANDS], row = index % s->row_parts * s->block_rows;
    int64_t column = index / s->row_parts % s->panels * kernels->panel;
    tn_walk_offsets(&s->batch, index / s->row_parts / s->panels, offsets);
    const float *a = tn_at(frame, s->refs[A]), *b = tn_at(frame, s->refs[B]);
    float *c = tn_at(frame, s->refs[C]), *panel = tn_scratch(frame, thread);
    tn_extent columns = {tn_min(kernels->panel, s->columns.length - column), s->columns.stride};
    tn_pack_panel(kernels, b + offsets[B] + column * columns.stride, s->depth, columns, panel);
    tn_product product = {.rows = tn_min(s->block_rows, s->rows - row),
                          .columns = columns.length,
                          .taps = 1,
                          .depth = s->depth.length,
                          .a = a + offsets[A] + row * s->a_stride,
                          .a_stride = s->a_stride,
                          .b = panel,
                          .c = c + offsets[C] + row * s->c_stride + column,
                          .c_stride = s->c_stride};
    tn_multiply_panel(kernels, &product,
                      panel + s->depth.length * tn_round_up(columns.length, kernels->lanes));
}

// Makes matrices of vectors, and gives A and B the batch axes of C.
static void make_conform(tn_view views[3]) {
    if (views[B].shape.rank == 1) {
        views[B] = tn_view_with_unit_axis(&views[B], 1);
        views[C] = tn_view_with_unit_axis(&views[C], views[C].shape.rank);
    }
    if (views[A].shape.rank == 1) {
        views[A] = tn_view_with_unit_axis(&views[A], 0);
        views[C] = tn_view_with_unit_axis(&views[C], views[C].shape.rank - 1);
    }
    for (int i = A; i <= B; i++) {
        tn_shape shape = views[C].shape;
        for (int back = 1; back <= 2; back++)
            shape.dims[shape.rank - back] = views[i].shape.dims[views[i].shape.rank - back];
        views[i] = tn_view_broadcast(&views[i], &shape);
    }
}

static tenon_status add_batch_step(tn_planner *p, const tn_view views[3]) {
    batch_step *s = tn_plan_step(p, sizeof *s, "batched matrix", run_batch, 0);
    TN_TRY_ALLOC(s);
    int row_axis = views[C].shape.rank - 2;
    s->batch = tn_walk_start();
    for (int axis = 0; axis < row_axis; axis++)
        s->batch.outer[s->batch.outer_count++] = (tn_walk_axis){
            views[C].shape.dims[axis],
            {views[A].strides[axis], views[B].strides[axis], views[C].strides[axis]}};
    for (int i = A; i <= C; i++)
        s->refs[i] = tn_plan_ref(p, &views[i]);
    s->rows = views[C].shape.dims[row_axis];
    s->a_stride = views[A].strides[row_axis];
    s->c_stride = views[C].strides[row_axis];
    s->depth = (tn_extent){views[B].shape.dims[row_axis], views[B].strides[row_axis]};
    s->columns = (tn_extent){views[B].shape.dims[row_axis + 1], views[B].strides[row_axis + 1]};
    s->panels = tn_ceil_div(s->columns.length, p->engine->kernels.panel);
    int64_t panels = tn_walk_blocks(&s->batch) * s->panels;
    int64_t parts = tn_ceil_div(2 * (int64_t)p->threads, panels);
    s->block_rows = tn_round_up(tn_ceil_div(s->rows, parts), 4 * (int64_t)TN_TILE_ROWS);
    s->row_parts = tn_ceil_div(s->rows, s->block_rows);
    s->step.task_count = panels * s->row_parts;
    tn_plan_need_scratch(p, s->depth.length * p->engine->kernels.panel * sizeof(float));
    return TENON_OK;
}

// Rows that each hold a part for every one of a stack of constant matrices, as KPConv's do for its
// kernel points, make a grouped product. Its weights are then packed only once.
static bool is_grouped(const tn_planner *p, const tn_view *a) {
    const tn_shape *b = &p->inputs[1]->shape;
    return tn_constant_input(p->node, 1) && b->rank == 3 && a->shape.rank == 3 &&
           a->shape.dims[0] == b->dims[0] && b->dims[0] > 1 && a->shape.dims[1] > 1 &&
           a->strides[0] == b->dims[1] && a->strides[2] == 1 &&
           a->strides[1] == b->dims[0] * b->dims[1];
}

static tenon_status plan_groups(tn_planner *p, tn_view a) {
    const int64_t *b = p->inputs[1]->shape.dims;
    int64_t rows = a.shape.dims[1];
    tn_packing packing = {.groups = {b[0], b[1] * b[2]},
                          .taps = {{1}, {1}, {1}},
                          .depth = {b[1], b[2]},
                          .columns = {b[2], 1}};
    tn_fusion fusion = {0};
    tn_view packed;
    TN_TRY(tn_plan_packed(p, tn_input(p->node, 1), &packing, &packed));
    TN_TRY(tn_plan_write(p, tn_output(p->node, 0), (tn_layout){{3, {1, 0, 2}}, TN_FIT_DENSE},
                         &fusion.output));
    tn_view *both[] = {&a, &fusion.output};
    for (int i = 0; i < 2; i++) {
        *both[i] = tn_view_transpose(both[i], (int[]){1, 0, 2});
        tn_view_reshape(both[i], &(tn_shape){2, {rows, b[0] * b[1 + i]}}, both[i]);
    }
    tn_product_shape shape = {
        {tn_plain_axis(1), tn_plain_axis(1), tn_plain_axis(1)}, rows, b[0], b[1], b[2]};
    return tn_plan_product(p, "matrix", &shape, &a, &packed, &fusion, 1);
}

tenon_status tn_plan_matmul(tn_planner *p) {
    const tenon_value *b = tn_input(p->node, 1), *c = tn_output(p->node, 0);
    tn_view views[3];
    TN_TRY(tn_plan_read(p, tn_input(p->node, 0), &views[A]));
    if (p->inputs[1]->shape.rank == 2)
        return plan_rows(p, views[A], false, &(tn_fusion){.result = c}, true);
    if (is_grouped(p, &views[A]))
        return plan_groups(p, views[A]);
    int last = views[A].shape.rank - 1;
    if (views[A].shape.dims[last] > 1 && views[A].strides[last] != 1)
        TN_TRY(tn_plan_read_as(p, tn_input(p->node, 0), tn_row_major(last + 1), &views[A]));
    TN_TRY(tn_plan_read(p, b, &views[B]));
    TN_TRY(tn_plan_write(p, c, tn_row_major(p->output->shape.rank), &views[C]));
    make_conform(views);
    return add_batch_step(p, views);
}
