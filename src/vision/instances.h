// Instances from the inside.
#ifndef TN_VISION_INSTANCES_H
#define TN_VISION_INSTANCES_H

#include <tenon/instances.h>

#include "graph/tensor.h"

// Declares a field and sets it to a new tensor, whose first axis runs over the objects. The caller
// fills `values`, which belongs to `instances`, before anything reads it.
tenon_status tn_instances_add(tenon_instances *instances, const char *name, tenon_dtype dtype,
                              const tn_shape *shape, tenon_tensor **values);

#endif
