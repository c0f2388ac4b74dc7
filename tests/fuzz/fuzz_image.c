// JPEG, PNG and WebP files. Libraries decode them, so this tries what Tenon does around those:
// limits, pixel formats, errors and turning. One that decodes is saved as PNG, and loads the same.
#include <tenon/media.h>

#include "fuzz.h"

static void assert_same_images(const tenon_image *a, const tenon_image *b) {
    fuzz_assert(tenon_image_format(a) == tenon_image_format(b));
    fuzz_assert(tenon_image_width(a) == tenon_image_width(b));
    fuzz_assert(tenon_image_height(a) == tenon_image_height(b));
    size_t row_bytes = tenon_image_width(a) * tenon_pixel_format_size(tenon_image_format(a));
    for (int y = 0; y < tenon_image_height(a); y++)
        fuzz_assert(memcmp(tenon_image_row(a, y), tenon_image_row(b, y), row_bytes) == 0);
}

void fuzz_input(const uint8_t *data, size_t size) {
    tenon_image *image, *again;
    if (!fuzz_try(tenon_image_decode(data, size, &image)))
        return;
    const char *saved = fuzz_path("saved.png");
    fuzz_assert_ok(tenon_image_save(image, saved, NULL));
    fuzz_assert_ok(tenon_image_load(saved, &again));
    assert_same_images(image, again);
    tenon_image_free(again);
    tenon_image_free(image);
}
