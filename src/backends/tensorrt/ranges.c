#include "backends/tensorrt/ranges.h"

#include "backends/tensorrt/binding.h"
#include "passes/bake/bake.h"

static tn_phrase text_of(const tn_trt_dims *dims) {
    tn_shape shape = tn_trt_shape(dims);
    return tn_shape_text(&shape);
}

static tenon_status set_dims(tn_trt_dims *to, size_t rank, const int64_t *dims) {
    if (rank > TN_TRT_MAX_RANK)
        return tn_unsupported("it has %zu axes, and TensorRT allows %d", rank, TN_TRT_MAX_RANK);
    if (rank && !dims)
        return tn_bad_argument("its range lacks a shape");
    *to = (tn_trt_dims){(int32_t)rank};
    tn_copy(to->dims, dims, rank * sizeof *dims);
    return TENON_OK;
}

bool tn_trt_has_fixed_inputs(const tenon_graph *graph) {
    for (size_t i = 0; i < tenon_graph_input_count(graph); i++)
        if (!tn_type_shape(&tenon_graph_input(graph, i)->type, &(tn_shape){0}))
            return false;
    return true;
}

// ---- The user's

static tenon_status check_range(const tenon_value *input, const tn_trt_range *range) {
    const tn_trt_dims *each[] = {&range->least, &range->best, &range->most};
    for (size_t i = 0; i < TN_COUNT_OF(each); i++) {
        tn_shape shape = tn_trt_shape(each[i]);
        if (!tn_type_allows(&input->type, &shape))
            return tn_bad_argument("it cannot be %s, since the model takes %s",
                                   tn_shape_text(&shape).text,
                                   tn_type_shape_text(&input->type).text);
        for (int axis = 0; axis < shape.rank; axis++)
            if (shape.dims[axis] < (i ? each[i - 1]->dims[axis] : 0) ||
                shape.dims[axis] > INT32_MAX)
                return tn_bad_argument(
                    "its shapes must grow from the least through the best to the "
                    "most, within 0 to %d, and %s, %s, %s do not",
                    INT32_MAX, text_of(each[0]).text, text_of(each[1]).text, text_of(each[2]).text);
    }
    return TENON_OK;
}

static tenon_status take_range(const tenon_value *input, const tenon_shape_range *given,
                               tn_trt_range *range) {
    if (range->name)
        return tn_bad_argument("its shapes are given twice");
    range->name = input->name;
    TN_TRY(set_dims(&range->least, given->rank, given->least));
    TN_TRY(set_dims(&range->best, given->rank, given->best));
    TN_TRY(set_dims(&range->most, given->rank, given->most));
    return check_range(input, range);
}

static tenon_status take_default(const tenon_value *input, tn_trt_range *range) {
    tn_type type = input->type;
    if (type.rank > 1 && !tn_dim_is_number(type.dims[0]))
        type.dims[0] = tn_dim_of(1);
    tn_shape shape;
    if (!tn_type_shape(&type, &shape))
        return tn_bad_argument(
            "it is %s, and an engine must know how large that gets; pass --shape "
            "%s=MIN,BEST,MAX, or one shape, written like 1x3x480x640",
            tn_type_shape_text(&input->type).text, input->name);
    return take_range(
        input, &(tenon_shape_range){NULL, shape.rank, shape.dims, shape.dims, shape.dims}, range);
}

static tenon_status find_input(const tenon_graph *graph, const char *name, size_t *index) {
    size_t count = tenon_graph_input_count(graph);
    tn_phrase names = {""};
    for (*index = 0; *index < count; ++*index) {
        const char *own = tenon_graph_input(graph, *index)->name;
        if (name ? tn_equal(name, own) : count == 1)
            return TENON_OK;
        tn_phrase_append(&names, "%s'%s'", *index ? ", " : "", own);
    }
    if (!name)
        return tn_bad_argument("say which input the shapes are for: %s", names.text);
    return tn_bad_argument("the model has no input '%s'; its inputs are: %s", name, names.text);
}

tenon_status tn_trt_ranges_given(const tenon_graph *graph, const tenon_shape_range *given,
                                 size_t count, tn_trt_range **ranges) {
    TN_TRY_ALLOC(*ranges = tn_new(tn_trt_range, tenon_graph_input_count(graph) + 1));
    const tenon_value *input;
    for (size_t i = 0, index; i < count; i++) {
        TN_TRY(find_input(graph, given[i].name, &index));
        input = tenon_graph_input(graph, index);
        TN_TRY(
            tn_within(take_range(input, &given[i], &(*ranges)[index]), "input '%s'", input->name));
    }
    for (size_t i = 0; (input = tenon_graph_input(graph, i)); i++)
        if (!(*ranges)[i].name)
            TN_TRY(tn_within(take_default(input, &(*ranges)[i]), "input '%s'", input->name));
    return TENON_OK;
}

// ---- A session's

// 1 is left alone: it is the usual batch, and the length that broadcasts.
static void widen(tn_trt_range *range, int axis) {
    int64_t length = range->best.dims[axis], most = 2;
    if (length <= 1)
        return;
    while (most < length)
        most *= 2;
    range->least.dims[axis] = most / 2;
    range->most.dims[axis] = most;
}

tenon_status tn_trt_ranges_around(const tenon_graph *graph, const tenon_tensor *const *inputs,
                                  bool wide, tn_trt_range **ranges) {
    TN_TRY_ALLOC(*ranges = tn_new(tn_trt_range, tenon_graph_input_count(graph) + 1));
    const tenon_value *input;
    for (size_t i = 0; (input = tenon_graph_input(graph, i)); i++) {
        const tn_shape *shape = &inputs[i]->shape;
        tn_trt_range *range = &(*ranges)[i];
        TN_TRY(
            tn_within(set_dims(&range->best, shape->rank, shape->dims), "input '%s'", input->name));
        range->name = input->name;
        range->least = range->most = range->best;
        // Baked pre-processing is exact only where its sizes can be worked out beforehand.
        for (int axis = 0; wide && !tn_is_baked_input(input) && axis < shape->rank; axis++)
            if (tenon_value_dim(input, axis) < 0)
                widen(range, axis);
    }
    return TENON_OK;
}

bool tn_trt_ranges_hold(const tn_trt_range *ranges, const tenon_tensor *const *inputs,
                        size_t count) {
    for (size_t i = 0; i < count; i++) {
        const tn_shape *shape = &inputs[i]->shape;
        if (shape->rank != ranges[i].best.rank)
            return false;
        for (int axis = 0; axis < shape->rank; axis++)
            if (shape->dims[axis] < ranges[i].least.dims[axis] ||
                shape->dims[axis] > ranges[i].most.dims[axis])
                return false;
    }
    return true;
}

bool tn_trt_range_is_wide(const tn_trt_range *range) {
    return memcmp(range->least.dims, range->most.dims, range->best.rank * sizeof(int64_t)) != 0;
}

tn_phrase tn_trt_ranges_text(const tn_trt_range *ranges, size_t count) {
    tn_phrase text = {""};
    for (size_t i = 0; i < count; i++) {
        tn_phrase_append(&text, "%s'%s' %s", i ? ", " : "", ranges[i].name,
                         text_of(&ranges[i].least).text);
        if (tn_trt_range_is_wide(&ranges[i]))
            tn_phrase_append(&text, " to %s", text_of(&ranges[i].most).text);
    }
    return count ? text : (tn_phrase){"no inputs"};
}
