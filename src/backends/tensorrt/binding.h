// One input or output of an engine: its buffers, and the way of its data to or from the GPU.
// Everything here is called inside the GPU's context. Messages leave the name to the caller.
#ifndef TN_BACKENDS_TENSORRT_BINDING_H
#define TN_BACKENDS_TENSORRT_BINDING_H

#include "backends/tensorrt/execution.h"

// It must not move once an allocator is set.
typedef struct tn_trt_binding {
    tn_trt_execution *execution;
    const char *name;
    tenon_dtype dtype;
    bool on_host; // The engine uses the pinned buffer itself.
    tn_gpu_buffer pinned, device;

    // What the execution context has been told. A rank of -1 is no shape.
    tn_shape shape;
    void *address;
    bool data_dependent; // If so, it has the allocator, which sets `shape` and the next two.

    void *allocated;
    size_t allocated_bytes;
    tn_trt_allocator allocator;
} tn_trt_binding;

// Tenon's name for a DataType, or TENON_DTYPE_UNKNOWN.
tenon_dtype tn_trt_dtype(int32_t type);

// Of rank -1 if `dims` reports a failure.
tn_shape tn_trt_shape(const tn_trt_dims *dims);

// Refuses a tensor that Tenon cannot hold.
tenon_status tn_trt_binding_init(tn_trt_binding *binding, tn_trt_execution *execution,
                                 const char *name);
void tn_trt_binding_free(tn_trt_binding *binding);

// The steps of a run, in order. `place` is where an output goes if it has to be replaced.

// Sets an input's shape and address, and queues its copy.
tenon_status tn_trt_binding_feed(tn_trt_binding *binding, const tenon_tensor *input);

// Gives the engine somewhere to write an output.
tenon_status tn_trt_binding_prepare(tn_trt_binding *binding, tenon_place place,
                                    tenon_tensor **output);

// After the launch: queues the output's copy.
tenon_status tn_trt_binding_collect(tn_trt_binding *binding, tenon_place place,
                                    tenon_tensor **output);

// After the wait: fills an output that is on the host.
void tn_trt_binding_deliver(const tn_trt_binding *binding, tenon_tensor *output);

#endif
