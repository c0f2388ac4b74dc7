#include "tasks/map.h"

#include <math.h>

// ---- Finding the map

// One way to read an output's axes. It has no channels if the output cannot be read so.
static tn_score_map read_axes(const tenon_tensor *tensor, bool channels_last,
                              int64_t max_channels) {
    const tn_shape *shape = &tensor->shape;
    if (shape->rank < 2 || !tensor->count || tn_shape_product(shape, 0, shape->rank - 3) != 1)
        return (tn_score_map){0};
    const int64_t *last = shape->dims + shape->rank - 1;
    int64_t axes[] = {shape->rank > 2 ? last[-2] : 1, last[-1], last[0]};
    int64_t channels = axes[channels_last ? 2 : 0], *sides = axes + !channels_last;
    if (channels > max_channels || sides[0] > INT32_MAX || sides[1] > INT32_MAX)
        return (tn_score_map){0};
    return (tn_score_map){tensor->data,
                          {(int)sides[1], (int)sides[0]},
                          channels,
                          channels_last ? 1 : sides[0] * sides[1],
                          channels_last ? channels : 1};
}

static double distortion(const tn_score_map *map, tn_extent input) {
    if (!map->channels)
        return INFINITY;
    return fabs(log((double)map->size.width * input.height / map->size.height / input.width));
}

// No length tells [1,150,128,128] from [1,128,128,150], but the input's proportions do. Where they
// do not, the output is taken to be laid out as the input is.
static tn_score_map read_map(const tn_image_run *run, const tenon_tensor *tensor,
                             int64_t max_channels) {
    tn_score_map alike = read_axes(tensor, run->channels_last, max_channels);
    tn_score_map other = read_axes(tensor, !run->channels_last, max_channels);
    bool is_closer = distortion(&other, run->input) + 0.05 < distortion(&alike, run->input);
    tn_score_map map = is_closer ? other : alike;
    // Lists of classes and of boxes are far from any image's proportions.
    return distortion(&map, run->input) < log(4) ? map : (tn_score_map){0};
}

tenon_status tn_output_map_find(const tn_image_run *run, int64_t max_channels, const char *wanted,
                                tn_output_map *map) {
    for (size_t i = 0; i < run->output_count; i++) {
        const tn_model_output *output = &run->outputs[i];
        tn_score_map scores = read_map(run, output->tensor, max_channels);
        if (!scores.channels)
            continue;
        *map = (tn_output_map){output, scores,
                               tn_mapping_to_image(&run->placement, run->input, scores.size)};
        tn_score_range(&scores, &map->low, &map->high);
        if (!isfinite(map->low) || !isfinite(map->high))
            return tn_invalid("output '%s' holds NaN or infinity; check --mean and --std",
                              output->name);
        return TENON_OK;
    }
    const tn_model_output *first = &run->outputs[0];
    return tn_invalid("%s, but output '%s' is %s; check --preset or --task", wanted, first->name,
                      tn_shape_text(&first->tensor->shape).text);
}

// ---- The subject

// Logits reach far beyond 0 and 1, where a matte that was never clipped strays only a little.
static tn_score_kind kind_of(const tn_output_map *map, tn_activation activation) {
    const tenon_dtype dtype = map->output->given->dtype;
    const bool is_pair = map->scores.channels == 2;
    const float slack = is_pair ? 0.01f : 0.5f;
    if (activation == TN_ACTIVATION_AUTO && tn_dtype_is_float(dtype) &&
        (map->low < -slack || map->high > 1 + slack))
        activation = TN_ACTIVATION_SOFTMAX;
    if (activation == TN_ACTIVATION_SOFTMAX || activation == TN_ACTIVATION_SIGMOID)
        return activation == TN_ACTIVATION_SOFTMAX && is_pair ? TN_COMPETING_LOGITS : TN_LOGITS;
    return dtype == TENON_UINT8 && map->high > 1 ? TN_LEVELS : TN_LIKELIHOODS;
}

void tn_output_map_subject(const tn_output_map *map, tn_activation activation, float *likelihoods) {
    tn_score_likelihoods(&map->scores, kind_of(map, activation), likelihoods);
}

// ---- The result's map

tenon_status tn_result_create_map(tenon_result *result, tenon_dtype dtype,
                                  const tn_mapping *to_image, int unseen, void **window) {
    int64_t width = to_image->across.resized, height = to_image->down.resized;
    TN_TRY(tn_tensor_create(dtype, &(tn_shape){2, {height, width}}, &result->map));
    if (to_image->window.width < width || to_image->window.height < height)
        memset(result->map->data, unseen, result->map->bytes);
    *window =
        (char *)result->map->data + (to_image->y * width + to_image->x) * tenon_dtype_size(dtype);
    return TENON_OK;
}
