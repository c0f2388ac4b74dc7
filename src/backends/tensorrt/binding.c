#include "backends/tensorrt/binding.h"

static const tn_shape no_shape = {.rank = -1};

tn_shape tn_trt_shape(const tn_trt_dims *dims) {
    if (dims->rank < 0 || dims->rank > TN_TRT_MAX_RANK)
        return no_shape;
    tn_shape shape = {.rank = dims->rank};
    tn_copy(shape.dims, dims->dims, shape.rank * sizeof *shape.dims);
    return shape;
}

static bool is_dynamic(const tn_trt_dims *dims) {
    for (int axis = 0; axis < dims->rank; axis++)
        if (dims->dims[axis] < 0)
            return true;
    return false;
}

tenon_dtype tn_trt_dtype(int32_t type) {
    switch (type) {
    case TN_TRT_FLOAT32: return TENON_FLOAT32;
    case TN_TRT_FLOAT16: return TENON_FLOAT16;
    case TN_TRT_INT8: return TENON_INT8;
    case TN_TRT_INT32: return TENON_INT32;
    case TN_TRT_BOOL: return TENON_BOOL;
    case TN_TRT_UINT8: return TENON_UINT8;
    case TN_TRT_BFLOAT16: return TENON_BFLOAT16;
    case TN_TRT_INT64: return TENON_INT64;
    default: return TENON_DTYPE_UNKNOWN;
    }
}

tenon_status tn_trt_binding_init(tn_trt_binding *binding, tn_trt_execution *execution,
                                 const char *name) {
    const tn_trt_module *module = execution->module;
    int32_t type = module->tensor_type(execution->engine, name);
    *binding = (tn_trt_binding){
        .execution = execution,
        .name = name,
        .dtype = tn_trt_dtype(type),
        .on_host = module->tensor_location(execution->engine, name) == TN_TRT_HOST,
        .pinned = {.pinned = true},
        .shape = no_shape,
    };
    if (binding->dtype == TENON_DTYPE_UNKNOWN)
        return tn_unsupported("Tenon has no tensors of TensorRT's type %d; build the engine with "
                              "a Cast to float16 or float32 there",
                              type);
    if (module->tensor_format(execution->engine, name) != TN_TRT_LINEAR)
        return tn_unsupported("its layout is not row-major; build the engine with inputs and "
                              "outputs in the linear format");
    return TENON_OK;
}

void tn_trt_binding_free(tn_trt_binding *binding) {
    tn_gpu_buffer_free(binding->execution->gpu, &binding->pinned);
    tn_gpu_buffer_free(binding->execution->gpu, &binding->device);
}

static tenon_status set_address(tn_trt_binding *binding, void *address) {
    tn_trt_execution *execution = binding->execution;
    if (address == binding->address)
        return TENON_OK;
    tn_trt_execution_changed(execution);
    if (!execution->module->set_address(execution->context, binding->name, address))
        return tn_trt_fail(execution, "take its address");
    binding->address = address;
    return TENON_OK;
}

static tn_gpu_buffer *engine_buffer(tn_trt_binding *binding) {
    return binding->on_host ? &binding->pinned : &binding->device;
}

// Points the engine at the tensor itself where it can work there, and else at a buffer.
static tenon_status bind_memory(tn_trt_binding *binding, const tenon_tensor *tensor) {
    if (tensor->place == TENON_CUDA && tensor->bytes && !binding->on_host &&
        (uintptr_t)tensor->data % TN_GPU_ALIGNMENT == 0)
        return set_address(binding, tensor->data);
    tn_gpu_buffer *buffer = engine_buffer(binding);
    TN_TRY(tn_gpu_buffer_reserve(binding->execution->gpu, buffer, tensor->bytes));
    return set_address(binding, buffer->data);
}

static tenon_status copy(const tn_trt_binding *binding, void *to, const void *from, size_t bytes) {
    const tn_trt_execution *execution = binding->execution;
    return to == from ? TENON_OK : tn_gpu_copy(execution->gpu, to, from, bytes, execution->stream);
}

static tenon_status check_reachable(const tn_trt_binding *binding, const tenon_tensor *tensor) {
    if (tensor->place == TENON_HOST || tensor->bytes == 0)
        return TENON_OK;
    return tn_gpu_check_address(binding->execution->gpu, tensor->data);
}

static bool is_between(const tn_shape *shape, const tn_shape *least, const tn_shape *most) {
    bool between = shape->rank == least->rank && shape->rank == most->rank;
    for (int axis = 0; between && axis < shape->rank; axis++)
        between = shape->dims[axis] >= least->dims[axis] && shape->dims[axis] <= most->dims[axis];
    return between;
}

static tenon_status check_shape(const tn_trt_binding *binding, const tn_shape *shape) {
    const tn_trt_module *module = binding->execution->module;
    const tn_trt_engine *engine = binding->execution->engine;
    tn_trt_dims low = module->tensor_shape(engine, binding->name), high = low;
    if (is_dynamic(&low)) {
        low = module->profile_shape(engine, binding->name, TN_TRT_PROFILE_MIN);
        high = module->profile_shape(engine, binding->name, TN_TRT_PROFILE_MAX);
    }
    tn_shape least = tn_trt_shape(&low), most = tn_trt_shape(&high);
    if (least.rank < 0 || most.rank < 0)
        return tn_trt_fail(binding->execution, "tell which shapes it takes");
    if (is_between(shape, &least, &most))
        return TENON_OK;
    tn_phrase range = tn_shape_text(&least);
    if (!tn_shape_equal(&least, &most))
        tn_phrase_append(&range, " to %s", tn_shape_text(&most).text);
    return tn_invalid("it is %s, but the engine takes %s; build the engine for that shape",
                      tn_shape_text(shape).text, range.text);
}

static tenon_status set_shape(tn_trt_binding *binding, const tn_shape *shape) {
    tn_trt_execution *execution = binding->execution;
    if (tn_shape_equal(shape, &binding->shape))
        return TENON_OK;
    TN_TRY(check_shape(binding, shape));
    tn_trt_dims dims = {.rank = shape->rank};
    tn_copy(dims.dims, shape->dims, shape->rank * sizeof *dims.dims);
    tn_trt_execution_changed(execution);
    binding->shape = no_shape;
    if (!execution->module->set_input_shape(execution->context, binding->name, &dims))
        return tn_trt_fail(execution, "take its shape");
    binding->shape = *shape;
    return TENON_OK;
}

tenon_status tn_trt_binding_feed(tn_trt_binding *binding, const tenon_tensor *input) {
    if (input->dtype != binding->dtype)
        return tn_invalid("it is %s, but the engine takes %s; convert it first",
                          tenon_dtype_name(input->dtype), tenon_dtype_name(binding->dtype));
    if (binding->on_host && input->place != TENON_HOST)
        return tn_bad_argument("TensorRT reads it to work out shapes, so pass it as a host tensor");
    TN_TRY(check_reachable(binding, input));
    TN_TRY(set_shape(binding, &input->shape));
    TN_TRY(bind_memory(binding, input));
    if (input->place == TENON_CUDA)
        return copy(binding, binding->address, input->data, input->bytes);
    TN_TRY(tn_gpu_buffer_reserve(binding->execution->gpu, &binding->pinned, input->bytes));
    tn_copy(binding->pinned.data, input->data, input->bytes);
    return copy(binding, binding->address, binding->pinned.data, input->bytes);
}

static void *reallocate(void *user, uint64_t size, uint64_t alignment) {
    tn_trt_binding *binding = user;
    tn_gpu_buffer *buffer = engine_buffer(binding);
    size_t slack = alignment > TN_GPU_ALIGNMENT ? alignment : 0;
    tenon_status status =
        tn_within(tn_gpu_buffer_reserve(binding->execution->gpu, buffer, tn_size_add(size, slack)),
                  "output '%s'", binding->name);
    if (status != TENON_OK) {
        binding->execution->allocation = status;
        return NULL;
    }
    binding->allocated = (char *)buffer->data + (slack ? -(uintptr_t)buffer->data % slack : 0);
    binding->allocated_bytes = size;
    return binding->allocated;
}

static void notify_shape(void *user, const tn_trt_dims *dims) {
    ((tn_trt_binding *)user)->shape = tn_trt_shape(dims);
}

static tenon_status set_data_dependent(tn_trt_binding *binding, bool data_dependent) {
    tn_trt_execution *execution = binding->execution;
    if (data_dependent == binding->data_dependent)
        return TENON_OK;
    tn_trt_execution_changed(execution);
    binding->allocator = (tn_trt_allocator){binding, reallocate, notify_shape};
    if (!execution->module->set_allocator(execution->context, binding->name,
                                          data_dependent ? &binding->allocator : NULL))
        return tn_trt_fail(execution, "take its allocator");
    binding->data_dependent = data_dependent;
    return TENON_OK;
}

static tenon_status renew(const tn_trt_binding *binding, tenon_place place, tenon_tensor **output) {
    if (tn_tensor_is_reusable(*output, binding->dtype, &binding->shape))
        return check_reachable(binding, *output);
    tenon_tensor_free(*output);
    if (place == TENON_HOST)
        return tn_tensor_create(binding->dtype, &binding->shape, output);
    return tn_gpu_tensor_create(binding->execution->gpu, binding->dtype, &binding->shape, output);
}

tenon_status tn_trt_binding_prepare(tn_trt_binding *binding, tenon_place place,
                                    tenon_tensor **output) {
    const tn_trt_execution *execution = binding->execution;
    tn_trt_dims dims = execution->module->output_shape(execution->context, binding->name);
    binding->shape = tn_trt_shape(&dims);
    if (binding->shape.rank < 0)
        return tn_trt_fail(execution, "work out its shape");
    TN_TRY(set_data_dependent(binding, is_dynamic(&dims)));
    if (binding->data_dependent) {
        binding->shape = no_shape;
        binding->allocated_bytes = 0;
        return set_address(binding, NULL);
    }
    TN_TRY(renew(binding, place, output));
    return bind_memory(binding, *output);
}

// Where the engine has written an output.
static void *written(const tn_trt_binding *binding) {
    return binding->data_dependent ? binding->allocated : binding->address;
}

tenon_status tn_trt_binding_collect(tn_trt_binding *binding, tenon_place place,
                                    tenon_tensor **output) {
    if (binding->data_dependent) {
        if (binding->shape.rank < 0)
            return tn_trt_fail(binding->execution, "report its shape");
        TN_TRY(renew(binding, place, output));
        if ((*output)->bytes > binding->allocated_bytes)
            return tn_trt_fail(binding->execution, "write all of it");
    }
    size_t bytes = (*output)->bytes;
    if ((*output)->place == TENON_CUDA)
        return copy(binding, (*output)->data, written(binding), bytes);
    if (binding->on_host)
        return TENON_OK;
    TN_TRY(tn_gpu_buffer_reserve(binding->execution->gpu, &binding->pinned, bytes));
    return copy(binding, binding->pinned.data, written(binding), bytes);
}

void tn_trt_binding_deliver(const tn_trt_binding *binding, tenon_tensor *output) {
    if (output->place == TENON_HOST)
        tn_copy(output->data, binding->on_host ? written(binding) : binding->pinned.data,
                output->bytes);
}
