// The driver around the matrix micro-kernel: rows of pixels, gathered through a table of pointers
// where there is a window, times packed panels of weights.
#include <math.h>

#include "cpu/steps/product.h"

enum {
    PANEL_PART_FLOATS = 32 << 10, // Of weights in use at once. They stay in the second-level cache.
    BLOCK_FLOATS = 24 << 10,      // Of a block of rows, input and output together.
    LEAST_BLOCK_ROWS = 48,
    MOST_BLOCK_ROWS = 768,
    MOST_TABLE_ENTRIES = 32 << 10,
    LEAST_TASK_PRODUCTS = 64 << 10, // Less is not worth another core's trouble.
};

static void multiply_in_parts(const tn_kernels *kernels, const tn_product *whole, int64_t width,
                              const float *end) {
    int64_t most = PANEL_PART_FLOATS / width;
    int64_t depth_step = tn_ceil_div(whole->depth, tn_ceil_div(whole->depth, most));
    int64_t tap_step = tn_max(1, most / whole->depth), tap = 0, k = 0;
    tn_product part = *whole;
    do {
        part.taps = tn_min(tap_step, whole->taps - tap);
        part.depth = tn_min(depth_step, whole->depth - k);
        part.a = whole->a ? whole->a + k : NULL;
        part.a_table = whole->a_table ? whole->a_table + tap * TN_TILE_ROWS : NULL;
        part.a_offset = whole->a_offset + k;
        part.upcoming = part.b + part.taps * part.depth * width;
        part.upcoming_count = tn_min(part.upcoming - part.b, end - part.upcoming);
        k = (k + part.depth) % whole->depth;
        tap += k ? 0 : part.taps;
        part.epilogue = tap == whole->taps ? whole->epilogue : (tn_epilogue){whole->epilogue.bias};
        kernels->multiply(&part);
        part.accumulate = true;
        part.b = part.upcoming;
    } while (tap < whole->taps);
}

void tn_multiply_panel(const tn_kernels *kernels, tn_product *product, const float *end) {
    int64_t width = (product->columns + kernels->lanes - 1) & -kernels->lanes;
    int64_t floats = product->taps * product->depth * width;
    if (floats > PANEL_PART_FLOATS) {
        multiply_in_parts(kernels, product, width, end);
        return;
    }
    product->upcoming = product->b + floats;
    product->upcoming_count = tn_min(floats, end - product->upcoming);
    kernels->multiply(product);
}

typedef struct product_step {
    tn_step step;
    tn_product_shape shape;
    tn_ref input, packed;
    int64_t input_stride;
    tn_sink sink;
    const float *zeros; // Stands for a pixel outside the image.
    bool gathers, scatters;
    int64_t rows, taps, panels; // The panels are those of all groups.
    int64_t block_rows, row_parts, panels_per_task, panel_parts;
    bool by_panel; // Consecutive tasks share a panel, not a block of rows.
} product_step;

// Rows that follow one another along the last axis.
typedef struct stretch {
    int64_t image, at[3]; // Of the first.
    int64_t row, count;   // In the task's block.
} stretch;

static void point_evenly(const float *first, int64_t step, const float **entries) {
#pragma GCC unroll 8
    for (int i = 0; i < TN_TILE_ROWS; i++)
        entries[i] = first + i * step;
}

// For one tap: `line` is the input's row under it, or NULL, and `x` its place for the first row.
static void point_along(const product_step *s, const float *line, int64_t x, stretch rows,
                        const float **entry) {
    const tn_product_axis w = s->shape.axes[2];
    const float *zeros = s->zeros;
    uint64_t width = line ? w.input_length : 0;
    int64_t stride = s->input_stride, next_tile = s->taps * TN_TILE_ROWS;
    int64_t in_tile = rows.row % TN_TILE_ROWS;
    entry += rows.row / TN_TILE_ROWS * next_tile;
    for (int64_t i = 0, done; i < rows.count; i += done, x += done * w.stride) {
        bool whole = in_tile == 0 && i + TN_TILE_ROWS <= rows.count && (uint64_t)x < width &&
                     (uint64_t)(x + (TN_TILE_ROWS - 1) * w.stride) < width;
        if (whole)
            point_evenly(line + x * stride, w.stride * stride, entry);
        else
            entry[in_tile] = (uint64_t)x < width ? line + x * stride : zeros;
        done = whole ? TN_TILE_ROWS : 1;
        in_tile += done;
        if (in_tile == TN_TILE_ROWS) {
            in_tile = 0;
            entry += next_tile;
        }
    }
}

// The input's pixel under each tap.
static void point_at_taps(const product_step *s, const float *input, stretch rows,
                          const float **table) {
    const tn_product_axis *d = &s->shape.axes[0], *h = d + 1, *w = d + 2;
    int64_t z = d->start + rows.at[0] * d->stride, left = w->start + rows.at[2] * w->stride;
    for (int64_t i = 0; i < d->taps; i++, z += d->dilation) {
        int64_t y = h->start + rows.at[1] * h->stride;
        for (int64_t j = 0; j < h->taps; j++, y += h->dilation) {
            const float *line = NULL;
            if ((uint64_t)z < (uint64_t)d->input_length && (uint64_t)y < (uint64_t)h->input_length)
                line = input + ((rows.image * d->input_length + z) * h->input_length + y) *
                                   w->input_length * s->input_stride;
            for (int64_t k = 0; k < w->taps; k++, table += TN_TILE_ROWS)
                point_along(s, line, left + k * w->dilation, rows, table);
        }
    }
}

static void list_targets(const tn_product_axis *axes, stretch rows, int64_t *targets) {
    int64_t target = rows.image;
    for (int axis = 0; axis < 3; axis++)
        target =
            target * axes[axis].output_length + axes[axis].first + rows.at[axis] * axes[axis].step;
    for (int64_t i = 0; i < rows.count; i++)
        targets[rows.row + i] = target + i * axes[2].step;
}

// Splits a row's number into its position, and returns its image.
static int64_t locate_row(const tn_product_axis *axes, int64_t row, int64_t at[3]) {
    for (int axis = 2; axis >= 0; axis--) {
        at[axis] = row % axes[axis].count;
        row /= axes[axis].count;
    }
    return row;
}

// The rows are `count` from `first` on, of all there are or of those selected.
static void fill_tables(const product_step *s, const float *input, const tn_selection *selection,
                        int64_t first, int64_t count, const float **table, int64_t *targets) {
    const tn_product_axis *axes = s->shape.axes;
    for (stretch rows = {0}; rows.row < count; rows.row += rows.count) {
        int64_t index = first + rows.row;
        rows.image = locate_row(axes, selection ? selection->items[index] : index, rows.at);
        rows.count = selection ? 1 : tn_min(count - rows.row, axes[2].count - rows.at[2]);
        if (s->gathers)
            point_at_taps(s, input, rows, table);
        if (s->scatters)
            list_targets(axes, rows, targets);
    }
}

// The rows of the block from `first` on, where they simply follow one another.
static void list_upcoming(const tn_frame *frame, int64_t first, tn_fetch_list *list) {
    const product_step *s = frame->step;
    int64_t rows = tn_min(s->block_rows, s->rows - first), groups = s->shape.groups;
    tn_fetch_start(list);
    if (rows <= 0)
        return;
    if (!s->gathers)
        tn_fetch_add(list,
                     (tn_stripe){(const float *)tn_at(frame, s->input) + first * s->input_stride,
                                 rows, groups * s->shape.depth, s->input_stride});
    if (!s->scatters) {
        tn_epilogue epilogue = tn_sink_epilogue(frame, &s->sink, first, 0);
        tn_fetch_add(list, (tn_stripe){tn_sink_output(frame, &s->sink, first, 0), rows,
                                       groups * s->shape.columns, s->sink.output_stride});
        if (epilogue.residual)
            tn_fetch_add(list, (tn_stripe){epilogue.residual, rows, groups * s->shape.columns,
                                           epilogue.residual_stride});
    }
    tn_fetch_spread(list, s->panels * (s->block_rows / TN_TILE_ROWS));
}

static void run_product(const void *job, int64_t index, int thread) {
    const tn_frame *frame = job;
    const product_step *s = frame->step;
    const tn_kernels *kernels = frame->kernels;
    int64_t first = (s->by_panel ? index % s->row_parts : index / s->panel_parts) * s->block_rows;
    int64_t panel =
        (s->by_panel ? index / s->row_parts : index % s->panel_parts) * s->panels_per_task;
    const float *input = tn_at(frame, s->input), *packed = tn_at(frame, s->packed);
    int64_t *targets = tn_scratch(frame, thread);
    const float **table = (const float **)(targets + s->block_rows);
    const tn_selection *selection = tn_at(frame, s->sink.selection);
    int64_t rows = selection ? selection->count : s->rows;
    if (first >= rows)
        return;
    tn_product product = {.rows = tn_min(s->block_rows, rows - first),
                          .taps = s->taps,
                          .depth = s->shape.depth,
                          .a_stride = s->input_stride,
                          .a_table = s->gathers ? table : NULL,
                          .a_table_taps = s->taps,
                          .a_zeros = s->zeros,
                          .c_stride = s->sink.output_stride,
                          .c_rows = s->scatters ? targets : NULL};
    if (s->gathers || s->scatters)
        fill_tables(s, input, selection, first, product.rows, table, targets);
    tn_fetch_list upcoming;
    if (s->panel_parts == 1 && !s->by_panel) {
        list_upcoming(frame, first + s->block_rows, &upcoming);
        product.fetch = &upcoming;
    }
    int64_t per_group = s->panels / s->shape.groups, depth = s->taps * s->shape.depth;
    int64_t group_floats = tn_round_up(s->shape.columns, kernels->lanes) * depth;
    for (int64_t end = tn_min(panel + s->panels_per_task, s->panels); panel < end; panel++) {
        int64_t group = panel / per_group, column = panel % per_group * kernels->panel;
        int64_t row = s->scatters ? 0 : first, channel = group * s->shape.columns + column;
        product.columns = tn_min(kernels->panel, s->shape.columns - column);
        product.a_offset = group * s->shape.depth;
        product.a = s->gathers ? NULL : input + first * s->input_stride + product.a_offset;
        product.b = packed + group * group_floats + column * depth;
        product.c = tn_sink_output(frame, &s->sink, row, channel);
        product.epilogue = tn_sink_epilogue(frame, &s->sink, row, channel);
        tn_multiply_panel(kernels, &product, packed + s->shape.groups * group_floats);
    }
}

static void cut_rows(product_step *s, int64_t parts) {
    s->block_rows = tn_round_up(tn_ceil_div(s->rows, parts), TN_TILE_ROWS);
    s->row_parts = tn_ceil_div(s->rows, s->block_rows);
}

// Each thread should read its own share of whichever is larger, the weights or the input, once.
static void split(product_step *s, int64_t threads) {
    const tn_product_shape *shape = &s->shape;
    int64_t columns = shape->groups * shape->columns, depth = tn_max(s->taps, 1) * shape->depth;
    double products = (double)s->rows * (double)columns * (double)depth;
    threads = (int64_t)fmax(1, fmin((double)threads, products / LEAST_TASK_PRODUCTS));
    int64_t most_rows =
        tn_clamp(MOST_TABLE_ENTRIES / tn_max(s->taps, 1), TN_TILE_ROWS, MOST_BLOCK_ROWS);
    s->by_panel = shape->columns * s->taps > 2 * s->rows && columns * depth > PANEL_PART_FLOATS;
    if (s->by_panel) {
        int64_t parts = tn_ceil_div(s->rows, most_rows);
        while (parts * s->panels % threads != 0 && parts * s->panels < 6 * threads)
            parts++;
        cut_rows(s, parts);
        s->panels_per_task = 1;
    } else {
        int64_t fitting = BLOCK_FLOATS / (shape->groups * shape->depth + columns);
        int64_t parts = tn_ceil_div(s->rows, tn_min(tn_max(fitting, LEAST_BLOCK_ROWS), most_rows));
        cut_rows(s, tn_round_up(parts, threads));
        s->panels_per_task = tn_ceil_div(s->panels, tn_ceil_div(threads, s->row_parts));
    }
    s->panel_parts = tn_ceil_div(s->panels, s->panels_per_task);
    s->step.task_count = s->row_parts * s->panel_parts;
}

tenon_status tn_plan_product(tn_planner *p, const char *kernel, const tn_product_shape *shape,
                             const tn_view *input, const tn_view *packed, const tn_fusion *fusion,
                             int axis) {
    product_step *s = tn_plan_step(p, sizeof *s, kernel, run_product, 0);
    TN_TRY_ALLOC(s);
    s->shape = *shape;
    s->input = tn_plan_ref(p, input);
    s->input_stride = tn_view_row_stride(input, axis);
    s->packed = tn_plan_ref(p, packed);
    s->sink = tn_plan_sink(p, fusion, axis);
    s->rows = shape->batch;
    s->taps = 1;
    s->gathers = s->scatters = fusion->selection.buffer;
    for (const tn_product_axis *a = shape->axes; a < shape->axes + 3; a++) {
        s->rows *= a->count;
        s->taps *= a->taps;
        s->gathers |=
            a->taps != 1 || a->start != 0 || a->stride != 1 || a->count != a->input_length;
        s->scatters |= a->count != a->output_length;
    }
    s->panels = shape->groups * tn_ceil_div(shape->columns, p->engine->kernels.panel);
    if (s->gathers)
        TN_TRY_ALLOC(s->zeros = tn_arena_new(&p->plan->arena, float, shape->groups * shape->depth));
    split(s, p->threads);
    tn_plan_need_scratch(p, s->block_rows * (sizeof(int64_t) + s->taps * sizeof(float *)));
    return TENON_OK;
}
