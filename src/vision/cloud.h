// Clouds from the inside.
#ifndef TN_VISION_CLOUD_H
#define TN_VISION_CLOUD_H

#include <tenon/cloud.h>

// The column that a model's feature is read from. A failure lists the fields, and leaves the advice
// to the caller.
tenon_status tn_cloud_find_feature(const tenon_cloud *cloud, const char *name, int64_t *column);

#endif
