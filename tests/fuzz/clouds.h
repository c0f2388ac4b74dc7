// What the targets for point files share.
#ifndef TESTS_FUZZ_CLOUDS_H
#define TESTS_FUZZ_CLOUDS_H

#include <math.h>
#include <tenon/media.h>

#include "fuzz.h"

static inline void assert_same_places(const tenon_tensor *a, const tenon_tensor *b) {
    const int64_t *a_dims = tenon_tensor_dims(a), *b_dims = tenon_tensor_dims(b);
    const float *a_rows = tenon_tensor_data(a), *b_rows = tenon_tensor_data(b);
    fuzz_assert(a_dims[0] == b_dims[0]);
    for (int64_t row = 0; row < a_dims[0]; row++)
        for (int axis = 0; axis < 3; axis++) {
            float x = a_rows[row * a_dims[1] + axis], y = b_rows[row * b_dims[1] + axis];
            fuzz_assert(x == y || (isnan(x) && isnan(y)));
        }
}

// PLY cannot spell every name, and a float named "rgb" there is three colours.
static inline bool suits_ply(const tenon_cloud *cloud) {
    const char *name;
    for (size_t i = 0; (name = tenon_cloud_field(cloud, i)); i++) {
        if (strlen(name) > 200 || strncasecmp(name, "rgb", 3) == 0)
            return false;
        for (; *name; name++)
            if ((unsigned char)*name <= ' ')
                return false;
    }
    return true;
}

// A cloud that loads is saved as PLY, and loads again with its points in the same places.
static inline void fuzz_cloud(const char *name, const uint8_t *data, size_t size) {
    tenon_cloud *cloud, *again = NULL;
    if (!fuzz_try(tenon_cloud_load(fuzz_file(name, data, size), NULL, &cloud)))
        return;
    const char *saved = fuzz_path("saved.ply");
    fuzz_assert_ok(tenon_cloud_save(cloud, NULL, saved));
    if (fuzz_try(tenon_cloud_load(saved, NULL, &again)))
        assert_same_places(tenon_cloud_points(cloud), tenon_cloud_points(again));
    fuzz_assert(again || !suits_ply(cloud));
    tenon_cloud_free(again);
    tenon_cloud_free(cloud);
}

#endif
