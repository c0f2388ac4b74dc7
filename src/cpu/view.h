// A tensor as a plan sees it: a place in a buffer, and a stride for each axis.
//
// Layout is nothing but strides. "Channels last" is an NCHW shape whose C has stride 1, so a
// Transpose, a Slice or an Expand is a new view of the same buffer, and costs nothing to run.
#ifndef TN_CPU_VIEW_H
#define TN_CPU_VIEW_H

#include "base/walk.h"
#include "graph/tensor.h"

typedef struct tn_view {
    size_t buffer;
    int64_t offset; // In elements, as the strides are.
    tenon_dtype dtype;
    tn_shape shape;
    int64_t strides[TN_MAX_RANK];
} tn_view;

// The axes as they lie in memory, from the outermost in.
typedef struct tn_order {
    int rank;
    int axes[TN_MAX_RANK];
} tn_order;

// How closely a step needs a view to follow an order.
typedef enum tn_fit {
    TN_FIT_RUNS,  // The innermost axis that is longer than 1 has stride 1.
    TN_FIT_ROWS,  // The innermost axis has stride 1, and the rows that it makes are evenly spaced.
    TN_FIT_DENSE, // There are no gaps at all.
} tn_fit;

typedef struct tn_layout {
    tn_order order;
    tn_fit fit;
} tn_layout;

tn_order tn_order_row_major(int rank);

// Row-major, but with `axis` innermost. Axis 1 gives channels last.
tn_order tn_order_with_inner(int rank, int axis);

// `order`, with the axes that `axes` has bits for moved outermost.
tn_order tn_order_with_outer(const tn_order *order, unsigned axes);

// The order that a view's strides suggest. Repeated axes, and those of length 1, stay in place.
tn_order tn_order_of(const tn_view *view);

static inline tn_layout tn_rows_along(int rank, int axis) {
    return (tn_layout){tn_order_with_inner(rank, axis), TN_FIT_ROWS};
}

static inline tn_layout tn_row_major(int rank) {
    return (tn_layout){tn_order_row_major(rank), TN_FIT_DENSE};
}

static inline int64_t tn_view_count(const tn_view *view) {
    return tn_shape_product(&view->shape, 0, view->shape.rank);
}

// A view of a whole buffer.
tn_view tn_view_dense(size_t buffer, tenon_dtype dtype, const tn_shape *shape,
                      const tn_order *order);

bool tn_view_fits(const tn_view *view, const tn_layout *layout);

// The distance between rows, for a view that fits tn_rows_along(rank, axis).
int64_t tn_view_row_stride(const tn_view *view, int axis);

bool tn_view_equal(const tn_view *a, const tn_view *b);
tn_view tn_view_slice(const tn_view *view, int axis, int64_t start, int64_t length);

// The view has room for another axis.
tn_view tn_view_with_unit_axis(const tn_view *view, int axis);

// Axis i of the result is axis axes[i] of `view`.
tn_view tn_view_transpose(const tn_view *view, const int *axes);
tn_view tn_view_broadcast(const tn_view *view, const tn_shape *shape);

// The axes along which it repeats get length 1.
tn_view tn_view_without_repeats(const tn_view *view);

// The same elements under another shape, if strides can say that. The view is not empty.
bool tn_view_reshape(const tn_view *view, const tn_shape *shape, tn_view *reshaped);

// The order nearest the view's own in which a dense copy could be reshaped to `shape`.
tn_order tn_order_for_reshape(const tn_view *view, const tn_shape *shape);

// The views have one shape. The walk follows the order of the first.
tn_walk tn_walk_over(const tn_view *views, int count);

#endif
