// The inputs of each trial: those that were given, and seeded ones at sizes that are likely to
// work.
#include <tenon/bench.h>

#include "inspect/verify.h"

// The first two differ in every axis, and are not square, so that a size which leaked into a graph
// or two swapped axes show. The rest are for models that are less dynamic than they claim.
static const struct trial_size {
    int64_t batch, height, width;
} sizes[TN_TRIAL_SIZES] = {{1, 256, 320}, {2, 192, 128}, {1, 640, 640}, {1, 224, 224}, {1, 32, 64}};

// The type of input `index` that both sides take. A batch of 1 can be repeated to suit the second.
static tn_type common_type(const tn_input_source *source, size_t index) {
    tn_type type = tenon_graph_input(source->first, index)->type;
    const tenon_value *other = tenon_graph_input(
        source->second, tn_paired_port(tenon_graph_input, source->first, index, source->second));
    if (other && type.rank == TN_UNKNOWN_RANK)
        return other->type;
    for (int axis = 0; other && other->type.rank == type.rank && axis < type.rank; axis++) {
        bool narrows =
            !tn_dim_is_number(type.dims[axis]) && tn_dim_is_number(other->type.dims[axis]);
        if (narrows || (axis == 0 && tn_dim_is(type.dims[0], 1)))
            type.dims[axis] = other->type.dims[axis];
    }
    return type;
}

static int64_t guess_length(const tn_type *type, int axis, const struct trial_size *size) {
    enum { CHANNELS = 3, VOLUME_DIVISOR = 8 };
    int dynamic = 0, later = 0;
    for (int i = 1; i < type->rank; i++) {
        dynamic += !tn_dim_is_number(type->dims[i]);
        later += i > axis && !tn_dim_is_number(type->dims[i]);
    }
    if (axis == 0)
        return size->batch;
    if (later > 2 || (later == 2 && type->rank == 4))
        return CHANNELS;
    int64_t length = later ? size->height : size->width;
    return dynamic > 2 && type->rank > 4 ? length / VOLUME_DIVISOR : length;
}

// Axes that have one name have one length: that of an input which is made already, if any has it.
static int64_t known_length(const tn_type *types, const tn_tensors *inputs, tn_dim dim) {
    for (size_t i = 0; i < inputs->count; i++) {
        const tenon_tensor *made = inputs->items[i];
        for (int axis = 0; made && axis < tn_min(types[i].rank, made->shape.rank); axis++)
            if (tn_dim_equal(types[i].dims[axis], dim))
                return made->shape.dims[axis];
    }
    return -1;
}

static int64_t choose_length(const tn_type *types, const tn_tensors *inputs, size_t index, int axis,
                             size_t size) {
    tn_dim dim = types[index].dims[axis];
    if (tn_dim_is_number(dim))
        return dim.size;
    int64_t known = known_length(types, inputs, dim);
    return known >= 0 ? known : guess_length(&types[index], axis, &sizes[size]);
}

static tenon_status seed_the_rest(const tn_input_source *source, size_t size, tn_tensors *inputs) {
    TN_SCOPED tn_type *types = tn_new_raw(tn_type, inputs->count);
    TN_TRY_ALLOC(types);
    for (size_t i = 0; i < inputs->count; i++)
        types[i] = common_type(source, i);
    for (size_t i = 0; i < inputs->count; i++) {
        if (inputs->items[i])
            continue;
        const tenon_value *input = tenon_graph_input(source->first, i);
        if (types[i].rank == TN_UNKNOWN_RANK)
            return tn_invalid("input '%s' has no declared shape; give it one, or a tensor",
                              input->name);
        int64_t dims[TN_MAX_RANK];
        for (int axis = 0; axis < types[i].rank; axis++)
            dims[axis] = choose_length(types, inputs, i, axis, size);
        TN_TRY(tenon_tensor_sample(input, types[i].rank, dims, i, &inputs->items[i]));
    }
    return TENON_OK;
}

tenon_status tn_make_seeded_inputs(const tn_input_source *source, size_t size, tn_tensors *inputs) {
    TN_TRY(tn_tensors_create(tenon_graph_input_count(source->first), inputs));
    return seed_the_rest(source, size, inputs);
}

// ---- What was given. Feeds and shapes are numbered as one list.

static size_t given_count(const tenon_verify_options *options) {
    return options->feed_count + options->shape_count;
}

static const char *given_name(const tn_input_source *source, size_t index) {
    const tenon_verify_options *options = source->options;
    const char *name = index < options->feed_count
                           ? options->feeds[index].name
                           : options->shapes[index - options->feed_count].name;
    bool implied = !name && tenon_graph_input_count(source->first) == 1;
    return implied ? tenon_graph_input(source->first, 0)->name : name;
}

static tenon_status check_given(const tn_input_source *source, size_t index) {
    const char *name = given_name(source, index);
    if (index < source->options->feed_count) {
        const tenon_tensor *tensor = source->options->feeds[index].tensor;
        if (!tensor || tensor->place != TENON_HOST)
            return tn_bad_argument("a feed needs a tensor in host memory");
    }
    tn_phrase names = {""};
    const tenon_value *input;
    for (size_t i = 0; (input = tenon_graph_input(source->first, i)); i++) {
        if (name && tn_equal(name, input->name))
            return TENON_OK;
        tn_phrase_append(&names, "%s'%s'", i ? ", " : "", input->name);
    }
    if (!name)
        return tn_bad_argument("say which input is meant; the model's are: %s", names.text);
    return tn_bad_argument("the model has no input '%s'; its inputs are: %s", name, names.text);
}

tenon_status tn_count_given_trials(const tn_input_source *source, size_t *count) {
    *count = 0;
    for (size_t i = 0; i < given_count(source->options); i++) {
        TN_TRY(check_given(source, i));
        size_t turns = 0;
        for (size_t j = 0; j <= i; j++)
            turns += tn_equal(given_name(source, i), given_name(source, j));
        *count = turns > *count ? turns : *count;
    }
    return TENON_OK;
}

// An input that was given fewer times than there are trials keeps its last.
static size_t given_for(const tn_input_source *source, const tenon_value *input, size_t trial) {
    size_t found = SIZE_MAX;
    for (size_t i = 0, turn = 0; i < given_count(source->options) && turn <= trial; i++) {
        if (tn_equal(given_name(source, i), input->name)) {
            found = i;
            turn++;
        }
    }
    return found;
}

tenon_status tn_make_given_inputs(const tn_input_source *source, size_t trial, tn_tensors *inputs,
                                  bool *seeded) {
    const tenon_verify_options *options = source->options;
    TN_TRY(tn_tensors_create(tenon_graph_input_count(source->first), inputs));
    *seeded = true;
    for (size_t i = 0; i < inputs->count; i++) {
        const tenon_value *input = tenon_graph_input(source->first, i);
        size_t given = given_for(source, input, trial);
        if (given < options->feed_count) {
            inputs->items[i] = tn_tensor_retain(options->feeds[given].tensor);
            *seeded = false;
        } else if (given != SIZE_MAX) {
            const tenon_input_shape *shape = &options->shapes[given - options->feed_count];
            int rank = shape->rank > TN_MAX_RANK ? TN_MAX_RANK + 1 : (int)shape->rank;
            TN_TRY(tenon_tensor_sample(input, rank, shape->dims, i, &inputs->items[i]));
        }
    }
    return seed_the_rest(source, 0, inputs);
}

tenon_status tn_check_trial_shapes(const tn_input_source *source, const tn_tensors *inputs) {
    for (size_t i = 0; i < inputs->count; i++) {
        tn_type type = common_type(source, i);
        const tn_shape *shape = &inputs->items[i]->shape;
        if (!tn_type_allows(&type, shape))
            return tn_invalid("input '%s' must have shape %s",
                              tenon_graph_input(source->first, i)->name,
                              tn_type_shape_text(&type).text);
    }
    return TENON_OK;
}

static bool is_seeded_float(const tn_input_source *source, const tenon_tensor *tensor) {
    for (size_t i = 0; i < source->options->feed_count; i++)
        if (source->options->feeds[i].tensor == tensor)
            return false;
    return tn_dtype_is_float(tensor->dtype);
}

tenon_status tn_make_signed_inputs(const tn_input_source *source, const tn_tensors *inputs,
                                   tn_tensors *spread) {
    bool any = false;
    TN_TRY(tn_tensors_create(inputs->count, spread));
    for (size_t i = 0; i < inputs->count; i++) {
        const tenon_tensor *input = inputs->items[i];
        if (!is_seeded_float(source, input)) {
            spread->items[i] = tn_tensor_retain(input);
            continue;
        }
        any = true;
        TN_TRY(tn_tensor_create(input->dtype, &input->shape, &spread->items[i]));
        for (int64_t j = 0; j < input->count; j++)
            tn_tensor_set_real(spread->items[i], j, 2 * tn_tensor_real(input, j) - 1);
    }
    if (!any)
        tn_tensors_free(spread);
    return TENON_OK;
}

tenon_status tn_nudge_inputs(const tn_tensors *inputs, double share, tn_tensors *nudged) {
    TN_TRY(tn_tensors_create(inputs->count, nudged));
    for (size_t i = 0; i < inputs->count; i++) {
        TN_TRY(tenon_tensor_convert(inputs->items[i], inputs->items[i]->dtype, &nudged->items[i]));
        tenon_tensor *tensor = nudged->items[i];
        for (int64_t j = 0; tn_dtype_is_float(tensor->dtype) && j < tensor->count; j++) {
            double factor = tn_hash(&j, sizeof j) >> 40 & 1 ? 1 + share : 1 - share;
            tn_tensor_set_real(tensor, j, tn_tensor_real(tensor, j) * factor);
        }
    }
    return TENON_OK;
}
