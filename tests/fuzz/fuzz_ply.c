// PLY files, in text and in both byte orders.
#include "clouds.h"

void fuzz_input(const uint8_t *data, size_t size) {
    fuzz_cloud("input.ply", data, size);
}
