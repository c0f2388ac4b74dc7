// Running one side of a comparison on inputs that were made for the first.
#include <tenon/engine.h>

#include "backends/backend.h"
#include "inspect/verify.h"

// Out of range if there is none. Most ports are at the same place on both sides.
static size_t find_port(tn_port_getter *get, const tenon_graph *graph, const char *name,
                        size_t likely) {
    const tenon_value *named = tenon_graph_find_value(graph, name), *port = get(graph, likely);
    if (!named || port == named)
        return named ? likely : SIZE_MAX;
    size_t index = 0;
    while ((port = get(graph, index)) && port != named)
        index++;
    return index;
}

size_t tn_paired_port(tn_port_getter *get, const tenon_graph *from, size_t index,
                      const tenon_graph *to) {
    size_t named = find_port(get, to, get(from, index)->name, index);
    const tenon_value *placed = get(to, index);
    if (get(to, named) || !placed)
        return named;
    return get(from, find_port(get, from, placed->name, index)) ? named : index;
}

tenon_status tn_side_compile(tn_side *side) {
    if (side->session)
        return TENON_OK;
    if (side->options.backend || tenon_model_is_engine(side->model))
        return tenon_session_create(side->model, &side->options, &side->session);
    return tn_session_create_on(&tn_literal_backend, side->model, &side->options, &side->session);
}

// An edit may have changed the precision of an input.
static tenon_status adapt(const tenon_tensor *given, const tenon_value *input,
                          tenon_tensor **tensor) {
    tenon_dtype wanted = input->type.dtype;
    if (wanted != given->dtype && tn_dtype_is_float(wanted) && tn_dtype_is_float(given->dtype))
        return tenon_tensor_convert(given, wanted, tensor);
    *tensor = tn_tensor_retain(given);
    return TENON_OK;
}

tenon_status tn_side_run(tn_side *side, const tn_tensors *inputs, tn_tensors *outputs) {
    TN_TRY(tn_side_compile(side));
    const tenon_graph *graph = side->model->graph;
    TN_SCOPED_TENSORS own = {0};
    TN_TRY(tn_tensors_create(tenon_graph_input_count(graph), &own));
    TN_SCOPED tenon_feed *feeds = tn_new(tenon_feed, own.count);
    TN_TRY_ALLOC(feeds);
    for (size_t i = 0; i < own.count; i++) {
        const tenon_value *input = tenon_graph_input(graph, i);
        size_t paired = tn_paired_port(tenon_graph_input, graph, i, side->first);
        if (paired >= inputs->count)
            return tn_invalid("the first side has no input '%s'", input->name);
        TN_TRY(adapt(inputs->items[paired], input, &own.items[i]));
        feeds[i] = (tenon_feed){input->name, own.items[i]};
    }
    TN_TRY(tn_tensors_create(tenon_graph_output_count(graph), outputs));
    tenon_run_options options = {sizeof options, side->cancel};
    return tenon_session_run(side->session, feeds, own.count, outputs->items, &options);
}

// How many items input `index` holds, if the model takes them one at a time; else 1.
static int64_t items_in(const tn_side *side, const tn_tensors *inputs, size_t index) {
    const tn_shape *shape = &inputs->items[index]->shape;
    bool single = tenon_value_dim(tenon_graph_input(side->first, index), 0) == 1;
    return single && shape->rank > 0 ? shape->dims[0] : 1;
}

static tenon_status take_item(const tenon_tensor *batch, int64_t item, tenon_tensor **tensor) {
    tn_shape shape = batch->shape;
    size_t offset = batch->bytes / (size_t)shape.dims[0] * (size_t)(item % shape.dims[0]);
    shape.dims[0] = 1;
    return tn_tensor_from(batch->dtype, &shape, (const char *)batch->data + offset, tensor);
}

static tenon_status put_item(const tenon_tensor *tensor, int64_t item, int64_t count,
                             tenon_tensor **batch) {
    tn_shape shape = tensor->shape;
    bool joins = shape.rank > 0 && shape.dims[0] == 1;
    shape.dims[0] = count;
    if (joins && item == 0)
        TN_TRY(tn_tensor_create(tensor->dtype, &shape, batch));
    if (joins && *batch && tn_shape_equal(&(*batch)->shape, &shape)) {
        tn_copy((char *)(*batch)->data + (size_t)item * tensor->bytes, tensor->data, tensor->bytes);
    } else {
        tenon_tensor_free(*batch);
        *batch = NULL;
    }
    return TENON_OK;
}

static tenon_status run_item(tn_side *side, const tn_tensors *inputs, int64_t item, int64_t count,
                             tn_tensors *outputs) {
    TN_SCOPED_TENSORS own = {0};
    TN_SCOPED_TENSORS results = {0};
    TN_TRY(tn_tensors_create(inputs->count, &own));
    for (size_t i = 0; i < own.count; i++) {
        if (items_in(side, inputs, i) > 1)
            TN_TRY(take_item(inputs->items[i], item, &own.items[i]));
        else
            own.items[i] = tn_tensor_retain(inputs->items[i]);
    }
    TN_TRY(tn_side_run(side, &own, &results));
    for (size_t i = 0; i < results.count; i++)
        TN_TRY(put_item(results.items[i], item, count, &outputs->items[i]));
    return TENON_OK;
}

tenon_status tn_side_run_batch(tn_side *side, const tn_tensors *inputs, tn_tensors *outputs) {
    int64_t count = 1;
    for (size_t i = 0; i < inputs->count; i++)
        count = tn_max(count, items_in(side, inputs, i));
    if (count == 1)
        return tn_side_run(side, inputs, outputs);
    TN_TRY(tn_tensors_create(tenon_graph_output_count(side->model->graph), outputs));
    for (int64_t item = 0; item < count; item++)
        TN_TRY(run_item(side, inputs, item, count, outputs));
    return TENON_OK;
}
