// Point clouds in memory: a row of float32 for each point, and a name for each column.
// <tenon/media.h> reads and writes their files.
//
// These names have a meaning, and the columns that have them come first, in this order:
//
//   "x", "y", "z"  always there; they need not be finite
//   "intensity"    in the sensor's own units
//   "r", "g", "b"  0..255
#ifndef TENON_CLOUD_H
#define TENON_CLOUD_H

#include <tenon/tensor.h>

TENON_BEGIN_DECLS

// The most columns that a cloud can have.
#define TENON_MAX_CLOUD_FIELDS 4096

// It has from none to TENON_LIMIT_POINTS points, and never changes.
typedef struct tenon_cloud tenon_cloud;

// Copies a host tensor [N,F] of any type. `fields` has a different name for each of its F columns.
// The columns are put in the order above, and the others follow as they were.
//
// If `fields` is NULL, the first three are x, y and z. After them, 4 or 5 columns have intensity,
// 6 have r, g and b, and 7 have all four. Any other is named by its index, as "field4".
TENON_API tenon_status tenon_cloud_create(const tenon_tensor *points, const char *const *fields,
                                          tenon_cloud **cloud);
TENON_API void tenon_cloud_free(tenon_cloud *cloud);

// float32 [N,F]. It belongs to the cloud.
TENON_API const tenon_tensor *tenon_cloud_points(const tenon_cloud *cloud);

// A column's name. An index out of range gives NULL.
TENON_API const char *tenon_cloud_field(const tenon_cloud *cloud, size_t index);

// A column's index, or -1 if none has this name.
TENON_API int64_t tenon_cloud_find_field(const tenon_cloud *cloud, const char *name);

TENON_END_DECLS
#endif
