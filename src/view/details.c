#include "view/details.h"

#include <math.h>

#include "base/half.h"
#include "base/size.h"
#include "inspect/setting.h"
#include "view/words.h"

enum {
    MAX_ITEMS = 32,
    MAX_METADATA = 4000,
};

static void write_pair(FILE *stream, bool first, const char *key, const char *text) {
    fputs(first ? "[" : ",[", stream);
    tn_words_write_json(stream, key);
    fputc(',', stream);
    tn_words_write_json(stream, text);
    fputc(']', stream);
}

// ---- Tensors

#define READ(type)                                                                                 \
    ({                                                                                             \
        type element;                                                                              \
        memcpy(&element, data + index * sizeof element, sizeof element);                           \
        element;                                                                                   \
    })

// As tn_tensor_real, which libtenon does not export.
static inline double element_of(tenon_dtype dtype, const char *data, size_t index) {
    switch (dtype) {
    case TENON_FLOAT32: return READ(float);
    case TENON_FLOAT64: return READ(double);
    case TENON_FLOAT16: return tn_half_to_float(READ(uint16_t));
    case TENON_BFLOAT16: return tn_bfloat_to_float(READ(uint16_t));
    case TENON_INT8: return READ(int8_t);
    case TENON_INT16: return READ(int16_t);
    case TENON_INT32: return READ(int32_t);
    case TENON_INT64: return (double)READ(int64_t);
    case TENON_UINT16: return READ(uint16_t);
    case TENON_UINT32: return READ(uint32_t);
    case TENON_UINT64: return (double)READ(uint64_t);
    default: return READ(uint8_t);
    }
}

static bool is_numeric(const tenon_tensor *tensor) {
    return tenon_dtype_size(tenon_tensor_dtype(tensor)) && tenon_tensor_place(tensor) == TENON_HOST;
}

static bool is_setting(const tenon_tensor *tensor) {
    return is_numeric(tensor) &&
           tn_is_setting(tenon_tensor_dtype(tensor), tenon_tensor_count(tensor));
}

static tn_phrase list_elements(const tenon_tensor *tensor) {
    tenon_dtype dtype = tenon_tensor_dtype(tensor);
    const char *data = tenon_tensor_data(tensor);
    tn_phrase list = {""};
    for (size_t index = 0; index < tenon_tensor_count(tensor); index++) {
        tn_phrase_append(&list, "%s", index ? ", " : "");
        if (dtype == TENON_INT64)
            tn_phrase_append(&list, "%lld", (long long)READ(int64_t));
        else
            tn_phrase_append(&list, dtype == TENON_INT32 ? "%.0f" : "%.7g",
                             element_of(dtype, data, index));
    }
    return list;
}

typedef struct moments {
    double least, most, origin, sum, squares; // The sums are about the origin, against cancelling.
    size_t finite, zeros;
} moments;

static moments measure(const tenon_tensor *tensor) {
    tenon_dtype dtype = tenon_tensor_dtype(tensor);
    const char *data = tenon_tensor_data(tensor);
    moments found = {INFINITY, -INFINITY};
    for (size_t i = 0, count = tenon_tensor_count(tensor); i < count; i++) {
        double value = element_of(dtype, data, i);
        if (!isfinite(value))
            continue;
        if (!found.finite++)
            found.origin = value;
        found.least = value < found.least ? value : found.least;
        found.most = value > found.most ? value : found.most;
        found.sum += value - found.origin;
        found.squares += (value - found.origin) * (value - found.origin);
        found.zeros += value == 0;
    }
    return found;
}

static void write_number(FILE *stream, const char *key, int digits, double number) {
    tn_phrase text = {""};
    tn_phrase_append(&text, "%.*g", digits, number);
    write_pair(stream, false, key, text.text);
}

static void write_moments(FILE *stream, const tenon_tensor *tensor) {
    moments found = measure(tensor);
    if (found.finite) {
        double count = (double)found.finite, mean = found.sum / count;
        write_number(stream, "min", 5, found.least);
        write_number(stream, "max", 5, found.most);
        write_number(stream, "mean", 5, found.origin + mean);
        write_number(stream, "std", 5, sqrt(fmax(0, found.squares / count - mean * mean)));
        write_number(stream, "zeros", 15, (double)found.zeros);
    }
    if (found.finite < tenon_tensor_count(tensor))
        write_number(stream, "not finite", 15, (double)(tenon_tensor_count(tensor) - found.finite));
}

void tn_write_statistics(FILE *stream, const tenon_tensor *tensor) {
    fprintf(stream, "[[\"elements\",\"%zu\"]", tenon_tensor_count(tensor));
    if (is_setting(tensor))
        write_pair(stream, false, "value", list_elements(tensor).text);
    else if (is_numeric(tensor))
        write_moments(stream, tensor);
    fputc(']', stream);
}

// ---- Attributes

static tn_phrase describe_tensor(const tenon_tensor *tensor) {
    tn_phrase text = {""};
    tn_phrase_append(&text, "%s[%s]", tenon_dtype_name(tenon_tensor_dtype(tensor)),
                     tn_words_tensor_dims(tensor, ",").text);
    if (is_setting(tensor))
        tn_phrase_append(&text, " %s", list_elements(tensor).text);
    return text;
}

// Long lists of floats are weights, in the operators of classical machine learning.
static tn_phrase describe_numbers(const tenon_node *node, const char *name) {
    size_t int_count, float_count;
    const int64_t *ints = tenon_node_ints(node, name, &int_count);
    const float *floats = tenon_node_floats(node, name, &float_count);
    tn_phrase text = {""};
    size_t count = int_count + float_count;
    bool is_weight = tn_equal(tenon_node_op(node), "Constant") &&
                     !tn_is_setting(float_count ? TENON_FLOAT32 : TENON_INT64, count);
    if (is_weight || count > MAX_ITEMS) {
        tn_phrase_append(&text, "%zu numbers", count);
        return text;
    }
    for (size_t i = 0; i < int_count; i++)
        tn_phrase_append(&text, "%s%lld", i ? ", " : "", (long long)ints[i]);
    for (size_t i = 0; i < float_count; i++)
        tn_phrase_append(&text, "%s%.7g", i ? ", " : "", floats[i]);
    return text;
}

static tn_phrase describe_attribute(const tenon_node *node, const char *name) {
    tn_phrase text = {""};
    const char *item;
    size_t size;
    switch (tenon_node_attribute_kind(node, name)) {
    case TENON_ATTRIBUTE_INT:
        tn_phrase_append(&text, "%lld", (long long)tenon_node_int(node, name, 0));
        return text;
    case TENON_ATTRIBUTE_FLOAT:
        tn_phrase_append(&text, "%.7g", tenon_node_float(node, name, 0));
        return text;
    case TENON_ATTRIBUTE_STRING:
    case TENON_ATTRIBUTE_STRINGS:
        for (size_t i = 0; (item = tenon_node_string_item(node, name, i, &size)); i++)
            tn_phrase_append(&text, "%s%s", i ? ", " : "", item);
        return text;
    case TENON_ATTRIBUTE_INTS:
    case TENON_ATTRIBUTE_FLOATS: return describe_numbers(node, name);
    case TENON_ATTRIBUTE_TENSOR: return describe_tensor(tenon_node_tensor(node, name));
    case TENON_ATTRIBUTE_TENSORS: return (tn_phrase){"(tensors)"};
    case TENON_ATTRIBUTE_GRAPH: return (tn_phrase){"(a graph)"};
    case TENON_ATTRIBUTE_GRAPHS: return (tn_phrase){"(graphs)"};
    default: return (tn_phrase){"(not shown)"};
    }
}

void tn_write_attributes(FILE *stream, const tenon_node *node) {
    fputc('[', stream);
    for (size_t i = 0; i < tenon_node_attribute_count(node); i++) {
        const char *name = tenon_node_attribute_name(node, i);
        write_pair(stream, !i, name, describe_attribute(node, name).text);
    }
    fputc(']', stream);
}

void tn_write_metadata(FILE *stream, const tenon_model *model) {
    fputc('[', stream);
    for (size_t i = 0; i < tenon_model_metadata_count(model); i++) {
        const char *key = tenon_model_metadata_key(model, i);
        char text[MAX_METADATA] = "";
        tn_text_append(text, sizeof text, "%s", tenon_model_metadata(model, key));
        write_pair(stream, !i, key, text);
    }
    fputc(']', stream);
}
