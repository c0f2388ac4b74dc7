// The matrix micro-kernel, under every convolution but depthwise, and under MatMul.
//
// A tile of C stays in registers: up to 6 rows by PANEL_VECTORS vectors. A is broadcast straight
// from its rows, so only B is packed.
#include "kernels/simd/activation.h"

enum { STEPS = 4 / PANEL_VECTORS }; // Of the depth, in one turn of the inner loop.

enum { FINISHED_AT_ONCE = 4 * TN_TILE_ROWS };

typedef vec tile_sums[TN_TILE_ROWS][PANEL_VECTORS];

// Where the next cache line of upcoming weights is. One is asked for in each turn.
typedef struct lookahead {
    uintptr_t address, step;
} lookahead;

// Only the last vector of a row can be partial.
TN_INLINE int64_t lanes_of(int v, int vectors, int64_t columns) {
    return v + 1 < vectors ? LANES : columns - (int64_t)v * LANES;
}

TN_INLINE int64_t row_of_c(const tn_product *p, int64_t row) {
    return p->c_rows ? p->c_rows[row] : row;
}

TN_INLINE void load_tile(const tn_product *p, int64_t first, int rows, int vectors,
                         tile_sums sums) {
    int64_t columns = p->columns;
    if (p->accumulate) {
        EACH (r, rows) {
            const float *c = p->c + row_of_c(p, first + r) * p->c_stride;
            EACH (v, vectors)
                sums[r][v] = vec_load_some(c + v * LANES, lanes_of(v, vectors, columns));
        }
        return;
    }
    if (p->c_rows) // The processor cannot foresee these.
        EACH (r, rows)
            EACH (line, (vectors * LANES + TN_LINE_FLOATS - 1) / TN_LINE_FLOATS)
                __builtin_prefetch(
                    p->c + p->c_rows[first + r] * p->c_stride + line * TN_LINE_FLOATS, 1);
    const float *bias = p->epilogue.bias;
    EACH (v, vectors) {
        vec start =
            bias ? vec_load_some(bias + v * LANES, lanes_of(v, vectors, columns)) : (vec){0};
        EACH (r, rows)
            sums[r][v] = start;
    }
}

// With a wide dilation, most of a window can lie outside the image.
TN_INLINE bool is_all_padding(const float *const *entries, int rows, const float *zeros) {
    EACH (r, rows)
        if (entries[r] != zeros)
            return false;
    return true;
}

TN_INLINE void add_step(const float *const *a, int64_t k, const float *b, int rows, int vectors,
                        tile_sums sums) {
    vec weights[PANEL_VECTORS];
    EACH (v, vectors)
        weights[v] = vec_load(b + v * LANES);
    EACH (r, rows) {
        vec value = vec_splat(a[r][k]);
        EACH (v, vectors)
            sums[r][v] += value * weights[v];
    }
}

TN_INLINE void add_products(const tn_product *p, int64_t first, int rows, int vectors,
                            tile_sums sums, lookahead *ahead) {
    const float *b = p->b;
    int64_t depth = p->depth, table_start = first * p->a_table_taps;
    uintptr_t upcoming = ahead->address, step = ahead->step;
    for (int64_t tap = 0; tap < p->taps; tap++) {
        const float *a[TN_TILE_ROWS];
        if (p->a_table) {
            const float *const *entries = p->a_table + table_start + tap * TN_TILE_ROWS;
            if (is_all_padding(entries, rows, p->a_zeros)) {
                b += depth * vectors * LANES;
                continue;
            }
            EACH (r, rows)
                a[r] = entries[r] + p->a_offset;
        } else {
            EACH (r, rows)
                a[r] = p->a + (first + r) * p->a_stride;
        }
        int64_t k = 0;
        for (; rows == TN_TILE_ROWS && k + STEPS <= depth; k += STEPS, upcoming += step) {
            __builtin_prefetch((const void *)upcoming, 0, 2);
            EACH (i, STEPS)
                add_step(a, k + i, b + i * vectors * LANES, rows, vectors, sums);
            b += STEPS * vectors * LANES;
        }
        for (; k < depth; k++, b += vectors * LANES) {
            if (rows < TN_TILE_ROWS)
                __builtin_prefetch((const void *)(upcoming += step / STEPS), 0, 2);
            add_step(a, k, b, rows, vectors, sums);
        }
    }
    ahead->address = upcoming;
}

TN_INLINE void add_residual(const tn_product *p, int64_t first, int rows, int vectors,
                            tile_sums sums) {
    EACH (r, rows) {
        const float *residual =
            p->epilogue.residual + row_of_c(p, first + r) * p->epilogue.residual_stride;
        EACH (v, vectors)
            sums[r][v] += vec_load_some(residual + v * LANES, lanes_of(v, vectors, p->columns));
    }
}

// This is vec_finish with its branches taken once for the tile.
TN_INLINE void store_tile(const tn_product *p, int64_t first, int rows, int vectors,
                          tile_sums sums) {
    const tn_epilogue *epilogue = &p->epilogue;
    float alpha = epilogue->activation.alpha, beta = epilogue->activation.beta;
    if (epilogue->residual && !epilogue->residual_last)
        add_residual(p, first, rows, vectors, sums);
    if (epilogue->activation.kind == TN_CLAMP && beta == INFINITY) {
        EACH (r, rows)
            EACH (v, vectors)
                sums[r][v] = vec_at_least(sums[r][v], vec_splat(alpha));
    } else if (epilogue->activation.kind == TN_LEAKY && alpha > 0 && alpha < 1) {
        EACH (r, rows)
            EACH (v, vectors)
                sums[r][v] = vec_at_least(sums[r][v], sums[r][v] * alpha);
    } else if (epilogue->activation.kind == TN_CLAMP) {
        EACH (r, rows)
            EACH (v, vectors)
                sums[r][v] = vec_clamp(sums[r][v], alpha, beta);
    } else if (epilogue->activation.kind == TN_LEAKY) {
        EACH (r, rows)
            EACH (v, vectors)
                sums[r][v] = vec_leaky(sums[r][v], vec_splat(alpha));
    }
    if (epilogue->residual && epilogue->residual_last && !needs_second_pass(epilogue))
        add_residual(p, first, rows, vectors, sums);
    int64_t columns = p->columns;
    float *c[TN_TILE_ROWS];
    EACH (r, rows)
        c[r] = p->c + row_of_c(p, first + r) * p->c_stride;
    EACH (r, rows)
        EACH (v, vectors)
            vec_store_some(c[r] + v * LANES, sums[r][v], lanes_of(v, vectors, columns));
}

static void finish_stored(const tn_product *p, int64_t first, int64_t rows) {
    const tn_epilogue *epilogue = &p->epilogue;
    int64_t together = p->c_rows ? 1 : rows;
    for (int64_t r = 0; r < rows; r += together) {
        int64_t row = row_of_c(p, first + r);
        finish_rows(p->c + row * p->c_stride, together, p->columns, p->c_stride, epilogue,
                    epilogue->residual ? epilogue->residual + row * epilogue->residual_stride
                                       : NULL);
    }
}

TN_INLINE void fetch_some(tn_fetch_list *list) {
    for (int64_t lines = list->lines_per_tile; lines > 0 && list->next < list->count;) {
        tn_stripe *stripe = &list->stripes[list->next];
        int64_t done = list->done;
        for (; lines > 0 && done < stripe->length; lines--, done += TN_LINE_FLOATS)
            __builtin_prefetch(stripe->first + done, 0, 2);
        list->done = done < stripe->length ? done : 0;
        if (done < stripe->length)
            return;
        if (--stripe->rows)
            stripe->first += stripe->stride;
        else
            list->next++;
    }
}

typedef void tile_kernel(const tn_product *p, int64_t first, lookahead *ahead);

// A function for each size of tile. Inlined into one, they would spill each other's pointers.
#define TILE_KERNEL(rows, vectors)                                                                 \
    static void tile_##rows##x##vectors(const tn_product *p, int64_t first, lookahead *ahead) {    \
        tile_sums sums;                                                                            \
        load_tile(p, first, rows, vectors, sums);                                                  \
        add_products(p, first, rows, vectors, sums, ahead);                                        \
        store_tile(p, first, rows, vectors, sums);                                                 \
    }
#define TILE_NAME(rows, vectors) tile_##rows##x##vectors,
#define EACH_HEIGHT(f, vectors)                                                                    \
    f(1, vectors) f(2, vectors) f(3, vectors) f(4, vectors) f(5, vectors) f(6, vectors)
#if TN_PANEL_VECTORS == 4
#define EACH_TILE(f) EACH_HEIGHT(f, 1) EACH_HEIGHT(f, 2) EACH_HEIGHT(f, 3) EACH_HEIGHT(f, 4)
#else
#define EACH_TILE(f) EACH_HEIGHT(f, 1) EACH_HEIGHT(f, 2)
#endif

EACH_TILE(TILE_KERNEL)

static tile_kernel *const tile_kernels[PANEL_VECTORS * TN_TILE_ROWS] = {EACH_TILE(TILE_NAME)};

// Spreads the upcoming weights over the whole product, at a cache line a turn at most.
static lookahead plan_lookahead(const tn_product *p) {
    int64_t steps = tn_ceil_div(p->rows, TN_TILE_ROWS) * p->taps * p->depth / STEPS;
    if (!p->upcoming || steps == 0)
        return (lookahead){(uintptr_t)p->b, 0};
    int64_t bytes = p->upcoming_count * (int64_t)sizeof(float);
    return (lookahead){(uintptr_t)p->upcoming, (uintptr_t)tn_min(tn_ceil_div(bytes, steps), 64)};
}

// Most tiles are whole, and go to consecutive rows. Knowing that, and keeping the rest of the
// product in registers from one to the next, saves a third of the time where the depth is small.
TN_INLINE void whole_tiles(const tn_product *shared, bool gathers, int vectors, int64_t first,
                           int64_t end, lookahead *ahead) {
    tn_product p = *shared;
    p.columns = (int64_t)vectors * LANES;
    p.c_rows = NULL;
    p.a_table = gathers ? p.a_table : NULL;
    p.taps = gathers ? p.taps : 1;
    for (; first < end; first += TN_TILE_ROWS) {
        tile_sums sums;
        if (p.fetch)
            fetch_some(p.fetch);
        load_tile(&p, first, TN_TILE_ROWS, vectors, sums);
        add_products(&p, first, TN_TILE_ROWS, vectors, sums, ahead);
        store_tile(&p, first, TN_TILE_ROWS, vectors, sums);
    }
}

typedef void run_kernel(const tn_product *p, int64_t first, int64_t end, lookahead *ahead);

#define RUN_KERNEL(name, gathers, vectors)                                                         \
    static void name(const tn_product *p, int64_t first, int64_t end, lookahead *ahead) {          \
        whole_tiles(p, gathers, vectors, first, end, ahead);                                       \
    }

RUN_KERNEL(plain_panel, false, PANEL_VECTORS)
RUN_KERNEL(gathered_panel, true, PANEL_VECTORS)
RUN_KERNEL(plain_vector, false, 1)
RUN_KERNEL(gathered_vector, true, 1)

static run_kernel *const run_kernels[2][2] = {{plain_panel, gathered_panel},
                                              {plain_vector, gathered_vector}};

static void multiply_rows(const tn_product *p, int64_t first, int64_t end, lookahead *ahead) {
    tile_kernel *const *by_height = tile_kernels + (p->columns - 1) / LANES * TN_TILE_ROWS;
    // A row or two alone would wait on their own sums, so they take some from the tile before.
    int64_t left_over = (end - first) % TN_TILE_ROWS;
    if (!p->a_table && left_over && left_over <= 2 && end - first > TN_TILE_ROWS)
        left_over += TN_TILE_ROWS;
    if ((p->columns == LANES || p->columns == (int64_t)PANEL_VECTORS * LANES) && !p->c_rows) {
        run_kernels[p->columns == LANES][p->a_table != NULL](p, first, end - left_over, ahead);
        first = end - left_over;
    }
    for (int64_t rows; first < end; first += rows) {
        bool shares = left_over > TN_TILE_ROWS && end - first == left_over;
        rows = shares ? left_over / 2 : tn_min(TN_TILE_ROWS, end - first);
        if (p->fetch)
            fetch_some(p->fetch);
        by_height[rows - 1](p, first, ahead);
    }
}

static void multiply(const tn_product *p) {
    lookahead ahead = plan_lookahead(p);
    if (!needs_second_pass(&p->epilogue)) {
        multiply_rows(p, 0, p->rows, &ahead);
        return;
    }
    for (int64_t first = 0; first < p->rows; first += FINISHED_AT_ONCE) {
        int64_t end = tn_min(first + FINISHED_AT_ONCE, p->rows);
        multiply_rows(p, first, end, &ahead);
        finish_stored(p, first, end - first);
    }
}

void TN_BUILT(tn_fill_matrix)(tn_kernels *kernels) {
    kernels->multiply = multiply;
}
