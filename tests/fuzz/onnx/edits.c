#include "edits.h"

#include <math.h>

#include "ops/op.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

enum { MOST_TENSOR_BYTES = 2048 };

uint32_t editor_below(editor *e, size_t bound) {
    e->seed = e->seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((e->seed >> 32) * bound >> 32);
}

#define ONE_OF(e, choices) (choices)[editor_below(e, TN_COUNT_OF(choices))]

static bool one_in(editor *e, size_t count) {
    return editor_below(e, count) == 0;
}

const site *editor_pick(editor *e, const sites *among, bool (*suits)(const site *, const site *),
                        const site *like) {
    const site *picked = NULL;
    for (size_t i = 0, seen = 0; i < among->count; i++)
        if (suits(&among->items[i], like) && one_in(e, ++seen))
            picked = &among->items[i];
    return picked;
}

// ---- Numbers and words

static int64_t odd_int(editor *e, int64_t old) {
    // 24 bits are the most that a window may have.
    static const int bits[] = {4, 5, 6, 7, 8, 12, 15, 16, 20, 24, 24, 30, 31, 32, 40, 53, 62, 63};
    uint64_t edge = (UINT64_C(1) << ONE_OF(e, bits)) + editor_below(e, 3) - 1;
    switch (editor_below(e, 8)) {
    case 0: return (int64_t)-edge;
    case 1:
    case 2: return (int64_t)edge;
    case 3: return (int64_t)((uint64_t)old + editor_below(e, 5) - 2);
    case 4: return editor_below(e, 28); // Any opset or element type.
    default: return (int64_t)editor_below(e, 8) - 2;
    }
}

static double odd_real(editor *e) {
    static const double edges[] = {NAN, INFINITY, 3e38, 1e19, 3e9, 1e5, 1e-5, 1e-44, 0, 1};
    double size = one_in(e, 2) ? ONE_OF(e, edges) : editor_below(e, 17) / 4.0;
    return one_in(e, 3) ? -size : size;
}

static const char *odd_word(editor *e) {
    // clang-format off
    static const char *const words[] = {
        "", "SAME_UPPER", "SAME_LOWER", "VALID", "nearest", "linear", "cubic", "constant", "edge",
        "reflect", "wrap", "border", "reflection", "half_pixel", "half_pixel_symmetric",
        "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize", "floor", "ceil",
        "not_larger", "not_smaller", "add", "mul", "min", "max", "avg", "CRD", "reverse",
        "bidirectional", "tanh", "Relu", "LeakyRelu", "Clip", "...i,...i", "ij,jk->ki", "ii->i"};
    // clang-format on
    return ONE_OF(e, words);
}

static const tn_op *any_operator(editor *e) {
    static size_t count;
    while (tn_op_at(count))
        count++;
    return tn_op_at(editor_below(e, count));
}

static bool names_value(const site *s, const site *unused) {
    (void)unused;
    uint32_t tag = s->field.tag;
    return (s->owner == TN_PART_NODE && (tag == TN_NODE_INPUT || tag == TN_NODE_OUTPUT)) ||
           (s->owner == TN_PART_INFO && tag == TN_INFO_NAME) ||
           (s->owner == TN_PART_TENSOR && tag == TN_TENSOR_NAME);
}

static tn_bytes any_value(editor *e) {
    const site *named = editor_pick(e, e->model, names_value, NULL);
    return named && !one_in(e, 10) ? named->field.contents : (tn_bytes){0};
}

static tn_phrase fresh_name(editor *e) {
    tn_phrase name = {""};
    tn_phrase_append(&name, "n%x", editor_below(e, 4096));
    return name;
}

// libFuzzer's own mutations, which know the strings and numbers that the target compares with.
static void write_mutated(editor *e, tn_field field) {
    uint8_t bytes[MOST_TENSOR_BYTES];
    size_t size = tn_min((int64_t)field.contents.size, sizeof bytes - 16);
    tn_copy(bytes, field.contents.data, size);
    size = LLVMFuzzerMutate(bytes, size, size + (size && one_in(e, 2) ? 0 : 16));
    tn_write_bytes(&e->writer, field.tag, (tn_bytes){(const char *)bytes, size});
}

// ---- Tensors, whose shape, type and bytes must go on agreeing

static void change_form(editor *e, tenon_dtype *dtype, tn_shape *shape) {
    static const int64_t lengths[] = {0, 1, 1, 2, 3, 4, 5, 8, 17, 33};
    if (one_in(e, 4)) {
        *dtype = one_in(e, 2) ? TENON_FLOAT32 : (tenon_dtype)(1 + editor_below(e, 16));
    } else if (shape->rank && !one_in(e, 3)) {
        shape->dims[editor_below(e, shape->rank)] =
            one_in(e, 8) ? odd_int(e, 1) : ONE_OF(e, lengths);
    } else {
        int old = shape->rank;
        shape->rank = one_in(e, 8) ? TN_MAX_RANK : (int)editor_below(e, tn_min(old + 2, 6));
        for (int axis = old; axis < shape->rank; axis++)
            shape->dims[axis] = 1;
    }
}

static void change_elements(editor *e, tenon_tensor *tensor) {
    int64_t first = one_in(e, 4) ? 0 : editor_below(e, tensor->count);
    int64_t end = first == 0 && one_in(e, 2) ? tensor->count : tn_min(first + 1, tensor->count);
    double real = odd_real(e);
    int64_t whole = odd_int(e, tensor->count ? tn_tensor_int(tensor, first) : 0);
    for (int64_t i = first; i < end; i++) {
        if (tn_dtype_is_float(tensor->dtype))
            tn_tensor_set_real(tensor, i, real);
        else
            tn_tensor_set_int(tensor, i, whole);
    }
}

// False, with nothing written, if the tensor is not a small one with raw data.
static bool write_changed_tensor(editor *e, tn_field field) {
    tn_shape shape = {0};
    size_t rank = tn_read_numbers(field.contents, TN_TENSOR_DIMS, 0, NULL);
    int64_t stated = tn_find_int(field.contents, TN_TENSOR_DTYPE);
    tenon_dtype dtype = (tenon_dtype)tn_clamp(stated, 0, TENON_BFLOAT16);
    if (rank > TN_MAX_RANK || !tenon_dtype_size(dtype))
        return false;
    shape.rank = (int)tn_read_numbers(field.contents, TN_TENSOR_DIMS, sizeof(int64_t), shape.dims);
    tn_bytes raw = tn_find_bytes(field.contents, TN_TENSOR_RAW);
    tenon_tensor old = {.dtype = dtype, .data = (void *)raw.data}, made;
    old.count = (int64_t)(raw.size / tenon_dtype_size(dtype));

    bool reformed = one_in(e, 2);
    if (reformed)
        change_form(e, &dtype, &shape);
    _Alignas(double) char data[MOST_TENSOR_BYTES];
    if (!tenon_dtype_size(dtype) || tn_tensor_describe(&made, dtype, &shape) != TENON_OK ||
        made.bytes > sizeof data)
        return false;
    made.data = data;
    for (int64_t i = 0; i < made.count; i++) {
        if (old.count && tn_dtype_is_float(old.dtype))
            tn_tensor_set_real(&made, i, tn_tensor_real(&old, i % old.count));
        else
            tn_tensor_set_int(&made, i, old.count ? tn_tensor_int(&old, i % old.count) : 1);
    }
    if (!reformed)
        change_elements(e, &made);

    tn_opening opening = tn_write_open(&e->writer, field.tag);
    for (int axis = 0; axis < shape.rank; axis++)
        tn_write_int(&e->writer, TN_TENSOR_DIMS, shape.dims[axis]);
    tn_write_int(&e->writer, TN_TENSOR_DTYPE, dtype);
    tn_write_bytes(&e->writer, TN_TENSOR_NAME, tn_find_bytes(field.contents, TN_TENSOR_NAME));
    tn_write_bytes(&e->writer, TN_TENSOR_RAW, (tn_bytes){data, made.bytes});
    tn_write_close(&e->writer, opening);
    return true;
}

// ---- Nodes

// `entry` is in an operator's list of attributes, such as "axis:i pads:I".
static void write_attribute(editor *e, const char *entry) {
    static const char letters[] = "?fistgFISTG"; // In the order of tn_attribute_kind.
    size_t length = strcspn(entry, ":");
    tn_attribute_kind kind = (tn_attribute_kind)(strchr(letters, entry[length + 1]) - letters);
    uint32_t tag = tn_attribute_tag(kind);
    tn_opening opening = tn_write_open(&e->writer, TN_NODE_ATTRIBUTE);
    tn_write_bytes(&e->writer, TN_ATTRIBUTE_NAME, (tn_bytes){entry, length});
    tn_write_int(&e->writer, TN_ATTRIBUTE_KIND, kind);
    static const size_t counts[] = {1, 1, 2, 2, 2, 3, 4, 4, 6};
    bool all_alike = one_in(e, 2);
    int64_t alike = odd_int(e, 1);
    for (size_t left = kind <= TN_GRAPH ? 1 : ONE_OF(e, counts); left; left--) {
        if ((tag & 7) == TN_VARINT)
            tn_write_int(&e->writer, tag, all_alike ? alike : editor_below(e, 4));
        else if ((tag & 7) == TN_FIXED32)
            tn_write_float(&e->writer, tag, (float)odd_real(e));
        else if (kind == TN_STRING || kind == TN_STRINGS)
            tn_write_string(&e->writer, tag, odd_word(e));
    }
    tn_write_close(&e->writer, opening);
}

// One of the attributes that an operator reads, if it reads any.
static void add_attribute(editor *e, const tn_op *op) {
    const char *picked = NULL;
    size_t seen = 0;
    for (const char *at = op ? op->attributes : NULL; at && *at; at = strchr(at, ' ')) {
        at += *at == ' ';
        picked = one_in(e, ++seen) ? at : picked;
    }
    if (picked)
        write_attribute(e, picked);
}

static const tn_op *operator_of(tn_bytes node) {
    tn_bytes name = tn_find_bytes(node, TN_NODE_OP);
    const tn_op *op;
    for (size_t i = 0; (op = tn_op_at(i)) && !tn_bytes_equal(name, op->name);)
        i++;
    return op;
}

static void write_extended_node(editor *e, tn_field field) {
    tn_opening opening = tn_write_open(&e->writer, field.tag);
    tn_write_raw(&e->writer, field.contents);
    if (!one_in(e, 3))
        add_attribute(e, operator_of(field.contents));
    else if (one_in(e, 2))
        tn_write_bytes(&e->writer, TN_NODE_INPUT, any_value(e));
    else
        tn_write_string(&e->writer, TN_NODE_OUTPUT, fresh_name(e).text);
    tn_write_close(&e->writer, opening);
}

// A node that reads `input` first: any operator's, or else a twin of `model`.
static void write_reader(editor *e, tn_bytes input, tn_bytes output, tn_field model) {
    tn_writer *w = &e->writer;
    tn_opening opening = tn_write_open(w, model.tag);
    tn_write_bytes(w, TN_NODE_INPUT, input);
    tn_write_bytes(w, TN_NODE_OUTPUT, output);
    if (one_in(e, 4)) {
        size_t inputs = 0;
        TN_EACH_FIELD (field, model.contents, 0)
            if (field.tag != TN_NODE_OUTPUT && (field.tag != TN_NODE_INPUT || inputs++))
                tn_write_raw(w, field.whole);
    } else {
        const tn_op *op = any_operator(e);
        tn_write_string(w, TN_NODE_OP, op->name);
        tn_write_string(w, TN_NODE_DOMAIN, op->domain);
        for (int i = 1; i < op->min_inputs; i++)
            tn_write_bytes(w, TN_NODE_INPUT, any_value(e));
        add_attribute(e, op);
    }
    tn_write_close(w, opening);
}

// The node, and a new one between it and the readers of its first output.
static void write_with_follower(editor *e, tn_field node) {
    tn_phrase name = fresh_name(e);
    tn_bytes between = {name.text, strlen(name.text)}, output = {0};
    size_t outputs = 0;
    tn_opening opening = tn_write_open(&e->writer, node.tag);
    TN_EACH_FIELD (field, node.contents, 0) {
        if (field.tag == TN_NODE_OUTPUT && !outputs++) {
            output = field.contents;
            tn_write_bytes(&e->writer, field.tag, between);
        } else {
            tn_write_raw(&e->writer, field.whole);
        }
    }
    tn_write_close(&e->writer, opening);
    write_reader(e, between, output, node);
}

// ---- Any field

static void change_contents(editor *e, const site *at) {
    tn_field field = at->field;
    tn_part part = tn_part_of(at->owner, field.tag);
    if (part == TN_PART_TENSOR && write_changed_tensor(e, field))
        return;
    if (part == TN_PART_NODE)
        (one_in(e, 2) ? write_extended_node : write_with_follower)(e, field);
    else if (names_value(at, NULL))
        tn_write_bytes(&e->writer, field.tag, any_value(e));
    else if (at->owner == TN_PART_NODE && field.tag == TN_NODE_OP)
        tn_write_string(&e->writer, field.tag, any_operator(e)->name);
    else if (at->owner == TN_PART_ATTRIBUTE && part == TN_PART_OTHER && !one_in(e, 3))
        tn_write_string(&e->writer, field.tag, odd_word(e));
    else if (at->owner == TN_PART_DIM)
        tn_write_int(&e->writer, TN_SHAPE_DIM_SIZE, odd_int(e, 1));
    else
        write_mutated(e, field);
}

void editor_change(editor *e, const site *at) {
    tn_field field = at->field;
    if (one_in(e, 8)) {
        for (uint32_t copies = 2 * editor_below(e, 2); copies; copies--)
            tn_write_raw(&e->writer, field.whole);
    } else if (at->owner == TN_PART_DIM && one_in(e, 3)) {
        tn_write_string(&e->writer, TN_SHAPE_DIM_NAME, one_in(e, 2) ? "n" : "m");
    } else if ((field.tag & 7) == TN_VARINT) {
        tn_write_int(&e->writer, field.tag, odd_int(e, (int64_t)field.value));
    } else if ((field.tag & 7) == TN_FIXED32) {
        tn_write_float(&e->writer, field.tag, (float)odd_real(e));
    } else if ((field.tag & 7) == TN_COUNTED) {
        change_contents(e, at);
    }
}
