#include "cpu/view.h"

#include <stdlib.h>

tn_order tn_order_row_major(int rank) {
    return tn_order_with_inner(rank, rank - 1);
}

tn_order tn_order_with_inner(int rank, int axis) {
    tn_order order = {rank};
    for (int i = 0; i < rank; i++)
        order.axes[i] = i == rank - 1 ? axis : i + (i >= axis);
    return order;
}

tn_order tn_order_with_outer(const tn_order *order, unsigned axes) {
    tn_order moved = {0};
    for (unsigned outer = 2; outer-- > 0;)
        for (int i = 0; i < order->rank; i++)
            if ((axes >> order->axes[i] & 1) == outer)
                moved.axes[moved.rank++] = order->axes[i];
    return moved;
}

// Sorts the axes by falling key, and stably. Those whose key is 0 keep their places.
static tn_order order_by(int rank, const int64_t *keys) {
    tn_order order = tn_order_row_major(rank);
    for (int pass = 1; pass < rank; pass++) {
        for (int i = 0, previous = -1; i < rank; i++) {
            int axis = order.axes[i];
            if (keys[axis] == 0)
                continue;
            if (previous >= 0 && keys[order.axes[previous]] < keys[axis]) {
                order.axes[i] = order.axes[previous];
                order.axes[previous] = axis;
            }
            previous = i;
        }
    }
    return order;
}

static int64_t spacing(const tn_view *view, int axis) {
    return view->shape.dims[axis] == 1 ? 0 : llabs(view->strides[axis]);
}

tn_order tn_order_of(const tn_view *view) {
    int64_t keys[TN_MAX_RANK] = {0};
    for (int axis = 0; axis < view->shape.rank; axis++)
        keys[axis] = spacing(view, axis);
    return order_by(view->shape.rank, keys);
}

tn_view tn_view_dense(size_t buffer, tenon_dtype dtype, const tn_shape *shape,
                      const tn_order *order) {
    tn_view view = {.buffer = buffer, .dtype = dtype, .shape = *shape};
    int64_t stride = 1;
    for (int i = shape->rank - 1; i >= 0; i--) {
        view.strides[order->axes[i]] = stride;
        stride *= shape->dims[order->axes[i]];
    }
    return view;
}

bool tn_view_fits(const tn_view *view, const tn_layout *layout) {
    int64_t expected = 1;
    bool may_skip = false;
    for (int i = view->shape.rank - 1; i >= 0 && tn_view_count(view); i--) {
        int axis = layout->order.axes[i];
        int64_t length = view->shape.dims[axis], stride = view->strides[axis];
        if (length > 1) {
            if (stride != expected && !(may_skip && stride > expected))
                return false;
            if (layout->fit == TN_FIT_RUNS)
                return true;
            expected = stride * length;
            may_skip = false;
        }
        may_skip |= layout->fit == TN_FIT_ROWS && i == view->shape.rank - 1;
    }
    return true;
}

int64_t tn_view_row_stride(const tn_view *view, int axis) {
    for (int other = view->shape.rank - 1; other >= 0; other--)
        if (other != axis && view->shape.dims[other] > 1)
            return view->strides[other];
    return view->shape.dims[axis];
}

bool tn_view_equal(const tn_view *a, const tn_view *b) {
    bool equal =
        a->buffer == b->buffer && a->offset == b->offset && tn_shape_equal(&a->shape, &b->shape);
    for (int axis = 0; equal && axis < a->shape.rank; axis++)
        equal = a->shape.dims[axis] == 1 || a->strides[axis] == b->strides[axis];
    return equal;
}

tn_view tn_view_slice(const tn_view *view, int axis, int64_t start, int64_t length) {
    tn_view slice = *view;
    slice.offset += length ? start * view->strides[axis] : 0;
    slice.shape.dims[axis] = length;
    return slice;
}

tn_view tn_view_with_unit_axis(const tn_view *view, int axis) {
    tn_view longer = *view;
    for (int i = longer.shape.rank++; i > axis; i--) {
        longer.shape.dims[i] = view->shape.dims[i - 1];
        longer.strides[i] = view->strides[i - 1];
    }
    longer.shape.dims[axis] = 1;
    return longer;
}

tn_view tn_view_transpose(const tn_view *view, const int *axes) {
    tn_view transposed = *view;
    for (int i = 0; i < view->shape.rank; i++) {
        transposed.shape.dims[i] = view->shape.dims[axes[i]];
        transposed.strides[i] = view->strides[axes[i]];
    }
    return transposed;
}

tn_view tn_view_broadcast(const tn_view *view, const tn_shape *shape) {
    tn_view wide = *view;
    wide.shape = *shape;
    for (int axis = 0; axis < shape->rank; axis++) {
        int own = axis - (shape->rank - view->shape.rank);
        wide.strides[axis] = own < 0 || view->shape.dims[own] == 1 ? 0 : view->strides[own];
    }
    return wide;
}

tn_view tn_view_without_repeats(const tn_view *view) {
    tn_view distinct = *view;
    for (int axis = 0; axis < view->shape.rank; axis++)
        if (view->strides[axis] == 0)
            distinct.shape.dims[axis] = 1;
    return distinct;
}

// A reshape maps the shortest runs of axes that have equal products onto each other. This moves
// `ends` past the next such pair of runs, and says whether there was one.
static bool next_runs(const tn_shape *from, const tn_shape *to, int ends[2]) {
    if (ends[0] == from->rank)
        return false;
    int64_t have = from->dims[ends[0]++], want = 1;
    while (have != want) {
        if (have < want)
            have *= from->dims[ends[0]++];
        else
            want *= to->dims[ends[1]++];
    }
    return true;
}

bool tn_view_reshape(const tn_view *view, const tn_shape *shape, tn_view *reshaped) {
    tn_view result = {view->buffer, view->offset, view->dtype, *shape};
    int starts[2] = {0}, ends[2] = {0};
    for (; next_runs(&view->shape, shape, ends); memcpy(starts, ends, sizeof ends)) {
        int64_t stride = 0, span = 1;
        for (int axis = ends[0] - 1; axis >= starts[0]; axis--) {
            if (view->shape.dims[axis] == 1)
                continue;
            if (span == 1)
                stride = view->strides[axis];
            else if (view->strides[axis] != stride * span)
                return false;
            span *= view->shape.dims[axis];
        }
        for (int axis = ends[1] - 1; axis >= starts[1]; axis--) {
            result.strides[axis] = stride;
            stride *= shape->dims[axis];
        }
    }
    *reshaped = result;
    return true;
}

tn_order tn_order_for_reshape(const tn_view *view, const tn_shape *shape) {
    int64_t keys[TN_MAX_RANK] = {0};
    int ends[2] = {0};
    for (int start = 0; next_runs(&view->shape, shape, ends); start = ends[0]) {
        int64_t key = INT64_MAX;
        for (int axis = start; axis < ends[0]; axis++)
            key = spacing(view, axis) ? tn_min(key, spacing(view, axis)) : key;
        for (int axis = start; axis < ends[0]; axis++)
            keys[axis] = key;
    }
    return order_by(view->shape.rank, keys);
}

tn_walk tn_walk_over(const tn_view *views, int count) {
    tn_order order = tn_order_of(&views[0]);
    tn_walk walk = tn_walk_start();
    for (int i = 0; i < order.rank; i++) {
        tn_walk_axis axis = {views[0].shape.dims[order.axes[i]]};
        for (int j = 0; j < count; j++)
            axis.strides[j] = views[j].strides[order.axes[i]];
        tn_walk_add(&walk, axis);
    }
    return walk;
}
