#include "backends/ports.h"

#include "onnx/listing.h"
#include "passes/infer.h"

struct tn_output_copy {
    size_t output;
    enum { OF_INPUT, OF_CONSTANT, OF_OUTPUT } kind;
    size_t source;
    tenon_tensor *constant;
};

static tenon_status check_port(const tenon_value *port, const char *role) {
    const char *container = tn_listed_container(port);
    tenon_dtype dtype = port->type.dtype;
    if (!container && (dtype == TENON_DTYPE_UNKNOWN || tenon_dtype_size(dtype)))
        return TENON_OK;
    return tn_unsupported("%s '%s' is %s, and only tensors of numbers are supported there; cut the "
                          "model short of it",
                          role, port->name, container ? container : tenon_dtype_name(dtype));
}

static void plan_output(const tenon_graph *graph, size_t index, tn_ports *ports) {
    const tenon_value *value = tenon_graph_output(graph, index);
    size_t first = 0, input = 0;
    while (tenon_graph_output(graph, first) != value)
        first++;
    tn_output_copy *copy = &ports->copies[ports->copy_count];
    if (first < index) {
        *copy = (tn_output_copy){index, OF_OUTPUT, first};
    } else if (value->constant) {
        *copy = (tn_output_copy){index, OF_CONSTANT, .constant = tn_tensor_retain(value->constant)};
    } else if (value->is_input) {
        while (tenon_graph_input(graph, input) != value)
            input++;
        *copy = (tn_output_copy){index, OF_INPUT, input};
    } else {
        ports->result_names[ports->result_count] = value->name;
        ports->results[ports->result_count++] = (tn_result){index};
        return;
    }
    ports->copy_count++;
}

static tenon_status forget_shapes(void *unused, tenon_graph *graph) {
    (void)unused;
    TN_EACH_NODE (node, graph) {
        for (size_t i = 0; i < node->outputs.count; i++) {
            tenon_value *value = tn_output(node, i);
            if (value) {
                value->type.rank = TN_UNKNOWN_RANK;
                value->info_extra = (tn_bytes){0};
            }
        }
    }
    return TENON_OK;
}

// Files often declare the shapes of one sample run, so only inferred ones are trusted. What
// inference refuses is left for the runtime to judge.
static tenon_status find_fixed_results(const tenon_model *model, tn_ports *ports) {
    tenon_model *scratch;
    TN_TRY(tenon_model_clone(model, &scratch));
    tenon_status status = tn_graph_visit(scratch->graph, forget_shapes, NULL);
    if (status == TENON_OK)
        status = tn_infer_types(scratch);
    for (size_t i = 0; status == TENON_OK && i < ports->result_count; i++) {
        tn_result *result = &ports->results[i];
        const tn_type *type = &tenon_graph_output(scratch->graph, i)->type;
        tenon_tensor header;
        result->dtype = type->dtype;
        result->fixed = tn_type_shape(type, &result->shape) &&
                        tn_tensor_describe(&header, type->dtype, &result->shape) == TENON_OK &&
                        header.bytes > 0;
    }
    tenon_model_free(scratch);
    return status == TENON_ERROR_MEMORY ? status : TENON_OK;
}

tenon_status tn_ports_plan(tenon_model *model, tn_ports *ports) {
    tenon_graph *graph = model->graph;
    size_t inputs = tenon_graph_input_count(graph), outputs = tenon_graph_output_count(graph);
    TN_TRY_ALLOC(ports->input_names = tn_arena_new(&model->arena, const char *, inputs));
    TN_TRY_ALLOC(ports->result_names = tn_arena_new(&model->arena, const char *, outputs));
    TN_TRY_ALLOC(ports->results = tn_arena_new(&model->arena, tn_result, outputs));
    TN_TRY_ALLOC(ports->copies = tn_arena_new(&model->arena, tn_output_copy, outputs));
    for (size_t i = 0; i < inputs; i++) {
        TN_TRY(check_port(tenon_graph_input(graph, i), "input"));
        ports->input_names[ports->input_count++] = tenon_graph_input(graph, i)->name;
    }
    for (size_t i = 0; i < outputs; i++) {
        TN_TRY(check_port(tenon_graph_output(graph, i), "output"));
        plan_output(graph, i, ports);
    }
    for (size_t i = ports->copy_count; i--;)
        TN_TRY(tenon_graph_remove_output(graph, ports->copies[i].output));
    return find_fixed_results(model, ports);
}

tenon_status tn_ports_prepare(const tn_ports *ports, tenon_tensor **outputs) {
    for (size_t i = 0; i < ports->result_count; i++) {
        const tn_result *result = &ports->results[i];
        if (result->fixed)
            TN_TRY(tn_tensor_renew(result->dtype, &result->shape, &outputs[result->output]));
    }
    return TENON_OK;
}

tenon_status tn_ports_store(tenon_dtype dtype, size_t rank, const int64_t *dims, const void *data,
                            tenon_tensor **output) {
    TN_TRY(tn_check_limit(TENON_LIMIT_RANK, rank, "axes"));
    tn_shape shape = {(int)rank};
    tn_copy(shape.dims, dims, rank * sizeof *dims);
    TN_TRY(tn_tensor_renew(dtype, &shape, output));
    tn_copy((*output)->data, data, (*output)->bytes);
    return TENON_OK;
}

tenon_status tn_ports_finish(const tn_ports *ports, const tenon_tensor *const *inputs,
                             tenon_tensor **outputs) {
    for (size_t i = 0; i < ports->copy_count; i++) {
        const tn_output_copy *copy = &ports->copies[i];
        const tenon_tensor *from = copy->kind == OF_INPUT    ? inputs[copy->source]
                                   : copy->kind == OF_OUTPUT ? outputs[copy->source]
                                                             : copy->constant;
        TN_TRY(tn_ports_store(from->dtype, (size_t)from->shape.rank, from->shape.dims, from->data,
                              &outputs[copy->output]));
    }
    return TENON_OK;
}

void tn_ports_free(tn_ports *ports) {
    for (size_t i = 0; i < ports->copy_count; i++)
        tenon_tensor_free(ports->copies[i].constant);
}
