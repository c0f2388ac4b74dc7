// PCD files: text, binary and compressed.
#include "clouds.h"

void fuzz_input(const uint8_t *data, size_t size) {
    fuzz_cloud("input.pcd", data, size);
}
