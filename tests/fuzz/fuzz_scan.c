// Scans with no header, whose columns are told from their values or named by the caller.
#include "clouds.h"

void fuzz_input(const uint8_t *data, size_t size) {
    fuzz_cloud("input.bin", data, size);
    fuzz_cloud("input.pcd.bin", data, size);

    // Here the input is the names, a NUL, and the rows.
    tenon_cloud_load_options options;
    tenon_cloud_load_options_init(&options, sizeof options);
    options.fields = fuzz_text(data, size);
    size_t start = strlen(options.fields) + 1;
    tenon_cloud *cloud;
    if (start <= size && fuzz_try(tenon_cloud_decode(data + start, size - start, &options, &cloud)))
        tenon_cloud_free(cloud);
}
