// EXIF data, alone and within each kind of image file. Whatever it holds, the image still loads,
// and is turned as the data alone says.
#include "fuzz.h"
#include "media/codec.h"

enum { WIDTH = 3, HEIGHT = 2, MOST_EXIF = 60000 };

static uint8_t file[MOST_EXIF + 4096];

static uint8_t *put(uint8_t *out, const void *bytes, size_t size) {
    tn_copy(out, bytes, size);
    return out + size;
}

static uint8_t *put_big(uint8_t *out, size_t number, int size) {
    while (size--)
        *out++ = (uint8_t)(number >> 8 * size);
    return out;
}

static uint8_t *put_little(uint8_t *out, size_t number, int size) {
    for (; size--; number >>= 8)
        *out++ = (uint8_t)number;
    return out;
}

static uint32_t png_checksum(const uint8_t *at, const uint8_t *end) {
    uint32_t sum = UINT32_MAX;
    for (; at < end; at++) {
        sum ^= *at;
        for (int bit = 0; bit < 8; bit++)
            sum = sum >> 1 ^ (sum & 1 ? 0xedb88320 : 0);
    }
    return ~sum;
}

// Each of these fills `file` with the plain image and the EXIF data, and returns the end.
typedef uint8_t *embedder(const tn_blob *plain, const uint8_t *exif, size_t size);

static uint8_t *in_jpeg(const tn_blob *plain, const uint8_t *exif, size_t size) {
    uint8_t *out = put_big(put(file, "\xff\xd8\xff\xe1", 4), size + 8, 2);
    out = put(put(out, "Exif\0", 6), exif, size);
    return put(out, plain->data + 2, plain->size - 2);
}

static uint8_t *in_png(const tn_blob *plain, const uint8_t *exif, size_t size) {
    enum { AFTER_HEADER = 33 };
    uint8_t *chunk = put_big(put(file, plain->data, AFTER_HEADER), size, 4);
    uint8_t *out = put(put(chunk, "eXIf", 4), exif, size);
    out = put_big(out, png_checksum(chunk, out), 4);
    return put(out, plain->data + AFTER_HEADER, plain->size - AFTER_HEADER);
}

static uint8_t *in_webp(const tn_blob *plain, const uint8_t *exif, size_t size) {
    enum { AFTER_HEADER = 12, HAS_EXIF = 8 };
    uint8_t *out = put(put(file, plain->data, AFTER_HEADER), "VP8X", 4);
    out = put_little(put_little(out, 10, 4), HAS_EXIF, 4);
    out = put_little(put_little(out, WIDTH - 1, 3), HEIGHT - 1, 3);
    out = put(out, plain->data + AFTER_HEADER, plain->size - AFTER_HEADER);
    out = put(put_little(put(out, "EXIF", 4), size, 4), exif, size);
    out = put(out, "", size % 2);
    put_little(file + 4, (size_t)(out - file) - 8, 4);
    return out;
}

static struct {
    const char *name;
    embedder *embed;
    tn_blob *plain;
} kinds[] = {{"plain.jpg", in_jpeg}, {"plain.png", in_png}, {"plain.webp", in_webp}};

static tn_blob *encode_plain(const char *path) {
    tenon_image *image;
    tn_blob *blob;
    fuzz_assert_ok(tenon_image_create(TENON_PIXEL_RGB, WIDTH, HEIGHT, &image));
    for (int y = 0; y < HEIGHT; y++)
        memset(tenon_image_mutable_row(image, y), 200 * y, (size_t)3 * WIDTH);
    fuzz_assert_ok(tenon_image_save(image, path, NULL));
    fuzz_assert_ok(tn_blob_open(path, &blob));
    tenon_image_free(image);
    return blob;
}

void fuzz_input(const uint8_t *data, size_t size) {
    int orientation = tn_exif_orientation(data, size);
    fuzz_assert(orientation >= 0 && orientation <= 8);
    bool is_marked = size >= 2 && (!memcmp(data, "II", 2) || !memcmp(data, "MM", 2));
    for (size_t i = 0; size <= MOST_EXIF && i < TN_COUNT_OF(kinds); i++) {
        if (!kinds[i].plain)
            kinds[i].plain = encode_plain(fuzz_path(kinds[i].name));
        tenon_image *image;
        uint8_t *end = kinds[i].embed(kinds[i].plain, data, size);
        fuzz_assert_ok(tenon_image_decode(file, (size_t)(end - file), &image));
        fuzz_assert(!is_marked || tenon_image_width(image) == (orientation >= 5 ? HEIGHT : WIDTH));
        tenon_image_free(image);
    }
}
