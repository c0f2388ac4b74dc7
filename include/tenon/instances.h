// What was found in one image: named, typed fields of equal length, with one row for each object.
//
// A field is declared first, and is then optional. Pipelines give these:
//
//   "boxes"    float32 [N,4]  x1, y1, x2, y2, in pixels of the image
//   "scores"   float32 [N]
//   "classes"  int64 [N]
//
// A detector may add these, and the fields that its recipe names:
//
//   "masks"          bool [N,H,W]     at the image's size
//   "keypoints"      float32 [N,K,3]  x, y, score
//   "rotated_boxes"  float32 [N,5]    centre, width, height, and radians clockwise
//
// A 3-D detector gives this in place of "boxes", and its instances belong to no image:
//
//   "boxes3d"  float32 [N,7]  centre x, y, z, length, width, height and yaw, in the cloud's frame.
//                             The length lies along the heading, which is yaw radians from +x
//                             towards +y.
#ifndef TENON_INSTANCES_H
#define TENON_INSTANCES_H

#include <stdbool.h>
#include <tenon/tensor.h>

TENON_BEGIN_DECLS

typedef struct tenon_instances tenon_instances;

// A set with no fields, for an image of this size. 0 by 0 means that it belongs to no image.
TENON_API tenon_status tenon_instances_create(int width, int height, tenon_instances **instances);
TENON_API void tenon_instances_free(tenon_instances *instances);

// A copy whose fields can be declared and set by themselves. Values are shared, not copied.
TENON_API tenon_status tenon_instances_clone(const tenon_instances *instances,
                                             tenon_instances **copy);

TENON_API int tenon_instances_width(const tenon_instances *instances);
TENON_API int tenon_instances_height(const tenon_instances *instances);

// Declares a new field. `rank` and `dims` are the shape of one object's row, where -1 allows any
// length: rank 0 for a score, and {4} for a box.
TENON_API tenon_status tenon_instances_declare(tenon_instances *instances, const char *name,
                                               tenon_dtype dtype, size_t rank, const int64_t *dims);

// The declared fields, in order. An index out of range gives NULL.
TENON_API size_t tenon_instances_field_count(const tenon_instances *instances);
TENON_API const char *tenon_instances_field_name(const tenon_instances *instances, size_t index);

// Sets a declared field to a copy of a host tensor, whose first axis runs over the objects. It must
// have the declared type and shape, and the length of the other fields that are set.
TENON_API tenon_status tenon_instances_set(tenon_instances *instances, const char *name,
                                           const tenon_tensor *values);

// Whether the field is declared and set.
TENON_API bool tenon_instances_has(const tenon_instances *instances, const char *name);

// A field that is set. The tensor belongs to `instances`, until the field is set again.
TENON_API tenon_status tenon_instances_get(const tenon_instances *instances, const char *name,
                                           const tenon_tensor **values);

// The number of objects, which may be 0. It is an error to ask while no field is set.
TENON_API tenon_status tenon_instances_length(const tenon_instances *instances, size_t *length);

// A copy of some of the objects, with the same fields. `which` is a host tensor with one axis: a
// bool for each object, or integer indices, which may repeat and count from the end if negative.
TENON_API tenon_status tenon_instances_select(const tenon_instances *instances,
                                              const tenon_tensor *which,
                                              tenon_instances **selected);

// A copy of the objects of one or more parts in turn, with the first's declarations. The parts have
// one image size and the same fields set, with rows of one type and shape.
TENON_API tenon_status tenon_instances_concatenate(const tenon_instances *const *parts,
                                                   size_t count, tenon_instances **joined);

TENON_END_DECLS
#endif
