// Choosing an image format: by content to read, and by extension to write.
#include "base/options.h"
#include "media/codec.h"
#include "media/formats.h"

typedef struct image_format {
    const char *name;
    const char *signature;
    size_t offset;            // Of the signature.
    tn_image_decoder *decode; // NULL for a format that is only known by sight, to say what it is.
    tn_image_encoder *encode;
    const char *extensions[5];
    unsigned keeps;
    bool moves; // It is read as a video.
} image_format;

static const image_format formats[] = {
    {"JPEG", "\xff\xd8\xff", 0, tn_jpeg_decode, tn_jpeg_encode, {".jpg", ".jpeg", ".jpe", ".jfif"}},
    {"PNG", "\x89PNG", 0, tn_png_decode, tn_png_encode, {".png"}, TN_KEEPS_ALPHA | TN_KEEPS_LEVELS},
    {"WebP", "WEBP", 8, tn_webp_decode, tn_webp_encode, {".webp"}, TN_KEEPS_ALPHA},
    {"TIFF", "II*", 0},
    {"BMP", "BM", 0},
    {"HEIC", "ftyphei", 4},
    {"HEIF", "ftypmif1", 4},
    {"AVIF", "ftypavif", 4},
    {"GIF", "GIF8", 0, .moves = true},
    {"MP4 or MOV", "ftyp", 4, .moves = true},
};

static const image_format *format_of_content(const uint8_t *bytes, size_t size) {
    for (const image_format *format = formats; format < formats + TN_COUNT_OF(formats); format++) {
        size_t length = strlen(format->signature);
        if (size >= format->offset + length &&
            memcmp(bytes + format->offset, format->signature, length) == 0)
            return format;
    }
    return NULL;
}

static const image_format *format_of_path(const char *path) {
    for (size_t i = 0; i < TN_COUNT_OF(formats); i++)
        for (const char *const *extension = formats[i].extensions; *extension; extension++)
            if (tn_ends_with(path, *extension))
                return &formats[i];
    return NULL;
}

bool tenon_image_has_extension(const char *path) {
    return format_of_path(path) != NULL;
}

unsigned tn_image_keeps(const char *path) {
    const image_format *format = format_of_path(path);
    return format ? format->keeps : 0;
}

bool tn_is_image_content(const uint8_t *bytes, size_t size) {
    const image_format *format = format_of_content(bytes, size);
    return format && !format->moves;
}

tenon_status tenon_image_decode(const void *bytes, size_t size, tenon_image **image) {
    *image = NULL;
    const image_format *format = format_of_content(bytes, size);
    if (!format)
        return tn_fail(TENON_ERROR_FORMAT, "%s",
                       size ? "this is not a JPEG or PNG image, nor a WebP" : "the file is empty");
    if (!format->decode)
        return tn_unsupported("its format is %s; convert it to JPEG, PNG or WebP", format->name);
    tn_decoded decoded = {0};
    tenon_status status = format->decode(bytes, size, &decoded);
    if (status == TENON_OK)
        status = tn_turn_upright(&decoded);
    if (status == TENON_OK)
        *image = decoded.image;
    else
        tenon_image_free(decoded.image);
    return status;
}

tenon_status tenon_image_load(const char *path, tenon_image **image) {
    *image = NULL;
    tn_blob *file;
    TN_TRY(tn_within(tn_blob_open(path, &file), "%s", path));
    tenon_status status = tn_within(tenon_image_decode(file->data, file->size, image), "%s", path);
    tn_blob_release(file);
    return status;
}

static const tenon_image_save_options default_options = {.quality = 92};

void tenon_image_save_options_init(tenon_image_save_options *options, size_t size) {
    tn_options_init(options, size, &default_options, sizeof default_options);
}

static tenon_status save(const tenon_image *image, const char *path,
                         const tenon_image_save_options *given) {
    tenon_image_save_options options = default_options;
    TN_TRY(tn_options_read(&options, sizeof options, given));
    if (options.quality < 1 || options.quality > 100)
        return tn_bad_argument("the quality must be from 1 to 100, not %d", options.quality);
    const image_format *format = format_of_path(path);
    if (!format)
        return tn_bad_argument("the name must end in .jpg, .png or .webp");
    tn_new_file file;
    TN_TRY(tn_new_file_begin(&file, path));
    return tn_new_file_end(&file, format->encode(image, &options, &file));
}

tenon_status tenon_image_save(const tenon_image *image, const char *path,
                              const tenon_image_save_options *options) {
    return tn_within(save(image, path, options), "%s", path);
}
