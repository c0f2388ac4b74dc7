// The model's image input: reading it from the graph, and filling it.
#include "tasks/task.h"

static bool is_channel_count(int64_t length) {
    return length == 1 || length == 3;
}

static bool can_follow_image(const tn_settings *settings) {
    tn_size_rule rule = settings->sizing.rule;
    return rule != TN_SIZE_FIXED && !settings->size_is_exact &&
           (rule == TN_SIZE_SOURCE || settings->size.width);
}

// Fills in the sides that the model leaves open, which are -1; with 0 if they follow the image.
static tenon_status settle_size(tn_settings *settings, int64_t *height, int64_t *width) {
    if (*width < 0 && *height < 0 && can_follow_image(settings)) {
        *width = *height = 0;
        return TENON_OK;
    }
    tn_extent wanted = settings->size;
    if ((*width < 0 || *height < 0) && !wanted.width)
        return tn_bad_argument("its size is not fixed; pass --size WxH");
    *width = *width < 0 ? wanted.width : *width;
    *height = *height < 0 ? wanted.height : *height;
    if (settings->size_is_set && (*width != wanted.width || *height != wanted.height))
        return tn_invalid("it cannot take %dx%d; pass --size %lldx%lld, or export the model for "
                          "the other size",
                          wanted.width, wanted.height, (long long)*width, (long long)*height);
    if (*width < 1 || *height < 1 || *width > INT32_MAX || *height > INT32_MAX)
        return tn_invalid("no image has that size");
    settings->size = (tn_extent){(int)*width, (int)*height};
    settings->sizing.rule = TN_SIZE_FIXED;
    return TENON_OK;
}

static tenon_status read_shape(const tenon_value *value, tn_settings *settings,
                               tn_image_input *input) {
    tn_shape *shape = &(tn_shape){input->rank = tenon_value_rank(value)};
    if (shape->rank != 3 && shape->rank != 4)
        return tn_unsupported("it is not an image, which is [1,C,H,W] or [1,H,W,C]");
    for (int axis = 0; axis < shape->rank; axis++)
        shape->dims[axis] = tenon_value_dim(value, axis);
    if (shape->rank == 4 && shape->dims[0] >= 0 && shape->dims[0] != 1)
        return tn_unsupported("its batch is fixed; export the model with a batch of 1, or a "
                              "dynamic one");

    int64_t *axes = shape->dims + shape->rank - 3;
    bool last = !is_channel_count(axes[0]) && is_channel_count(axes[2]);
    int64_t *channels = last ? &axes[2] : &axes[0], *sides = last ? &axes[0] : &axes[1];
    if (*channels < 0)
        *channels = 3;
    if (!is_channel_count(*channels))
        return tn_unsupported("it is not an image of 1 or 3 channels");
    if (settings->baked) // Any length that it declares is the image's, not the network's.
        sides[0] = sides[1] = -1;
    TN_TRY(settle_size(settings, &sides[0], &sides[1]));
    input->layout = (tn_input_layout){
        tenon_value_dtype(value), {(int)sides[1], (int)sides[0]}, (int)*channels, last};
    return TENON_OK;
}

static bool all_are(const double triple[3], double value) {
    return triple[0] == value && triple[1] == value && triple[2] == value;
}

static tenon_status check_values(const tn_settings *settings, const tn_input_layout *layout) {
    const double *mean = settings->preprocessing.mean, *std = settings->preprocessing.std;
    if (settings->baked)
        return layout->dtype == TENON_UINT8 && layout->channels == 3 && layout->channels_last
                   ? TENON_OK
                   : tn_invalid(
                         "the recipe says that pre-processing is baked in, but such a model "
                         "takes uint8 [1,H,W,3]; remove the recipe with `tenon pack --remove`");
    if (layout->dtype == TENON_UINT8) {
        if (settings->normalization_is_set && !(all_are(mean, 0) && all_are(std, 1)))
            return tn_invalid("it takes pixels as they are; leave out --mean and --std");
        return TENON_OK;
    }
    if (layout->dtype != TENON_FLOAT32 && layout->dtype != TENON_FLOAT16)
        return tn_unsupported("an image is fed as float32, float16 or uint8");
    if (layout->channels == 1 && !(all_are(mean, mean[0]) && all_are(std, std[0])))
        return tn_invalid("it has one channel; pass one number each to --mean and --std");
    return TENON_OK;
}

static tenon_status find_image(const tenon_graph *graph, size_t *index) {
    size_t count = tenon_graph_input_count(graph), others = 0;
    *index = 0;
    for (size_t i = 0; i < count; i++)
        if (!tn_is_side_input(tenon_graph_input(graph, i))) {
            *index = i;
            others++;
        }
    if (others != 1)
        return tn_unsupported("the model has %zu inputs, and a pipeline feeds one image; run it on "
                              "tensors with `tenon infer` or a session",
                              count);
    return TENON_OK;
}

// MODNet's own script resizes by area after it has normalised. Its ports to a fixed size do not.
static void settle_filter(tn_settings *settings) {
    tn_preprocessing *steps = &settings->preprocessing;
    if (steps->filter != TN_FILTER_AUTO)
        return;
    steps->keeps_fractions = settings->sizing.rule != TN_SIZE_FIXED;
    steps->filter = steps->keeps_fractions ? TN_AREA : TN_BILINEAR;
}

tenon_status tn_image_input_read(const tenon_graph *graph, tn_settings *settings,
                                 tn_image_input *input) {
    TN_TRY(find_image(graph, &input->index));
    const tenon_value *value = tenon_graph_input(graph, input->index);
    TN_TRY(tn_within_input(read_shape(value, settings, input), value));
    settle_filter(settings);
    return tn_within_input(check_values(settings, &input->layout), value);
}

// ---- Filling it

static tn_shape shape_of(const tn_image_input *input, tn_extent size) {
    const int64_t channels = input->layout.channels;
    tn_shape shape = {input->rank, {1}};
    int64_t first[] = {channels, size.height, size.width}, last[] = {first[1], first[2], channels};
    memcpy(shape.dims + shape.rank - 3, input->layout.channels_last ? last : first, sizeof first);
    return shape;
}

static tenon_status take_pixels(const tn_image_input *input, const tenon_image *image,
                                tenon_tensor **tensor) {
    tn_shape shape = shape_of(input, (tn_extent){image->width, image->height});
    TN_TRY(tn_tensor_create(TENON_UINT8, &shape, tensor));
    for (int64_t y = 0; y < image->height; y++)
        tn_pixels_convert(tenon_image_row(image, (int)y), image->format,
                          (uint8_t *)(*tensor)->data + y * image->width * 3, TENON_PIXEL_RGB,
                          image->width);
    return TENON_OK;
}

tenon_status tn_image_input_make(const tn_image_input *input, const tn_settings *settings,
                                 const tenon_image *image, tn_threads threads,
                                 tenon_tensor **tensor, tn_extent *size, tn_placement *placement) {
    const tn_extent source = {image->width, image->height};
    tn_input_layout layout = input->layout;
    layout.size = *size = tn_input_size(&settings->sizing, settings->size, source);
    if (settings->baked) {
        *placement = tn_place(&settings->preprocessing.fit, source, *size);
        return take_pixels(input, image, tensor);
    }
    tn_shape shape = shape_of(input, *size);
    TN_TRY(tn_tensor_create(layout.dtype, &shape, tensor));
    tenon_status status = tn_preprocess(&settings->preprocessing, image, &layout, threads,
                                        (*tensor)->data, placement);
    if (status != TENON_OK) {
        tenon_tensor_free(*tensor);
        *tensor = NULL;
    }
    return status;
}
