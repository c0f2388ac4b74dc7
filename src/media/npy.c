// A .npy file is a magic number, a version, the text of a Python dict, and the elements.
#include <stdlib.h>
#include <tenon/npy.h>

#include "base/file.h"
#include "base/text.h"
#include "media/npy_layout.h"

#define MAGIC "\x93NUMPY"
#define SPACES " \t\n"

enum { VERSION_AT = sizeof MAGIC - 1, LENGTH_AT = VERSION_AT + 2, DATA_ALIGNMENT = 64 };

static const struct {
    const char *code;
    tenon_dtype dtype;
} types[] = {
    {"b1", TENON_BOOL},  {"u1", TENON_UINT8},   {"i1", TENON_INT8},    {"u2", TENON_UINT16},
    {"i2", TENON_INT16}, {"u4", TENON_UINT32},  {"i4", TENON_INT32},   {"u8", TENON_UINT64},
    {"i8", TENON_INT64}, {"f2", TENON_FLOAT16}, {"f4", TENON_FLOAT32}, {"f8", TENON_FLOAT64},
};

static tenon_status bad_header(const char *key) {
    return tn_fail(TENON_ERROR_FORMAT, "its header has no valid '%s'", key);
}

// Where a key's value starts in the dict, or "" if the key is absent.
static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    if (!at)
        return "";
    at += strlen(key);
    return at + strspn(at, "'\":" SPACES);
}

tenon_dtype tn_npy_dtype(const char *description, size_t length) {
    size_t start = length == 3 && strchr("<>|=", *description);
    for (size_t i = 0; length == start + 2 && i < TN_COUNT_OF(types); i++)
        if (memcmp(description + start, types[i].code, 2) == 0)
            return types[i].dtype;
    return TENON_DTYPE_UNKNOWN;
}

// Blanks the list of fields out of `header`, where their names could pass for keys.
static tenon_status set_records_aside(char *header, const uint8_t *in_file, tn_npy_layout *found) {
    size_t start = (size_t)(value_of(header, "descr") - header);
    const char *end = strrchr(header + start, ']');
    if (!end)
        return bad_header("descr");
    found->records = in_file + start;
    found->records_length = (size_t)(end + 1 - header) - start;
    memset(header + start, ' ', found->records_length);
    return TENON_OK;
}

static tenon_status parse_type(char *header, const uint8_t *in_file, tn_npy_layout *found) {
    const char *descr = value_of(header, "descr");
    if (*descr == '[')
        return set_records_aside(header, in_file, found);
    int length = (int)tn_min((int64_t)strcspn(descr, "'\""), 20);
    if (!length)
        return bad_header("descr");
    found->big_endian = *descr == '>';
    found->dtype = tn_npy_dtype(descr, length);
    if (found->dtype != TENON_DTYPE_UNKNOWN)
        return TENON_OK;
    return tn_unsupported("it holds elements of type '%.*s'; save booleans, integers or floats",
                          length, descr);
}

static tenon_status parse_shape(const char *header, tn_npy_layout *found) {
    const char *at = value_of(header, "shape");
    if (*at != '(')
        return bad_header("shape");
    for (at += 1 + strspn(at + 1, SPACES); *at != ')'; found->rank++) {
        if (*at < '0' || *at > '9')
            return bad_header("shape");
        char *end;
        int64_t length = strtoll(at, &end, 10);
        if (found->rank < TENON_MAX_RANK)
            found->dims[found->rank] = length;
        at = end + strspn(end, "L," SPACES); // Python 2 put an L after some numbers.
    }
    return tn_check_limit(TENON_LIMIT_RANK, found->rank, "axes");
}

static tenon_status parse_header(const uint8_t *bytes, size_t size, tn_npy_layout *found) {
    TN_SCOPED char *header = tn_new(char, size + 1);
    TN_TRY_ALLOC(header);
    memcpy(header, bytes, size);
    TN_TRY(parse_type(header, bytes, found));
    const char *order = value_of(header, "fortran_order");
    found->fortran_order = strncmp(order, "True", 4) == 0;
    if (!found->fortran_order && strncmp(order, "False", 5) != 0)
        return bad_header("fortran_order");
    return parse_shape(header, found);
}

tenon_status tn_npy_read_layout(const uint8_t *bytes, size_t size, tn_npy_layout *found) {
    *found = (tn_npy_layout){0};
    if (!size)
        return tn_fail(TENON_ERROR_FORMAT, "the file is empty");
    if (size >= 4 && memcmp(bytes, "PK\3\4", 4) == 0)
        return tn_fail(TENON_ERROR_FORMAT, "this is an archive, such as .npz; save each array by "
                                           "itself with numpy.save");
    if (size < LENGTH_AT || memcmp(bytes, MAGIC, VERSION_AT) != 0)
        return tn_fail(TENON_ERROR_FORMAT, "this is not a .npy file; write one with numpy.save");
    int version = bytes[VERSION_AT];
    if (version < 1 || version > 3)
        return tn_unsupported("it is in version %d of the .npy format; 1 to 3 are known", version);
    size_t header_at = LENGTH_AT + (version == 1 ? 2 : 4), header_size = 0;
    for (size_t i = header_at; i <= size && i > LENGTH_AT; i--)
        header_size = header_size << 8 | bytes[i - 1];
    found->data_at = header_at + header_size;
    if (found->data_at > size)
        return tn_fail(TENON_ERROR_FORMAT, "the file is truncated within its header");
    return parse_header(bytes + header_at, header_size, found);
}

// Where Fortran order, in which the first axis is the fastest, puts row-major element `index`.
static size_t fortran_position(const tn_npy_layout *from, size_t index) {
    size_t position = 0;
    for (size_t axis = from->rank; axis-- > 0;) {
        size_t length = (size_t)from->dims[axis];
        position = position * length + index % length;
        index /= length;
    }
    return position;
}

static void copy_elements(const tn_npy_layout *from, const uint8_t *data, tenon_tensor *tensor) {
    uint8_t *to = tenon_tensor_mutable_data(tensor);
    if (!from->big_endian && !from->fortran_order) {
        tn_copy(to, data, tenon_tensor_bytes(tensor));
        return;
    }
    size_t size = tenon_dtype_size(from->dtype), count = tenon_tensor_count(tensor);
    for (size_t i = 0; i < count; i++) {
        const uint8_t *element =
            data + size * (from->fortran_order ? fortran_position(from, i) : i);
        for (size_t byte = 0; byte < size; byte++)
            *to++ = element[from->big_endian ? size - 1 - byte : byte];
    }
}

tenon_status tn_npy_read_elements(const uint8_t *bytes, size_t size, const tn_npy_layout *found,
                                  tenon_tensor **tensor) {
    if (found->records)
        return tn_unsupported("it holds records; save booleans, integers or floats");
    size_t needed = tenon_dtype_size(found->dtype), held = size - found->data_at;
    for (size_t axis = 0; axis < found->rank; axis++)
        needed = tn_size_mul(needed, (size_t)found->dims[axis]);
    if (needed > held)
        return tn_fail(TENON_ERROR_FORMAT,
                       "the file is truncated: its shape needs %zu bytes of data, but it has %zu",
                       needed, held);
    TN_TRY(tenon_tensor_create(found->dtype, found->rank, found->dims, tensor));
    copy_elements(found, bytes + found->data_at, *tensor);
    return TENON_OK;
}

static tenon_status decode(const tn_blob *file, tenon_tensor **tensor) {
    tn_npy_layout found;
    TN_TRY(tn_npy_read_layout(file->data, file->size, &found));
    return tn_npy_read_elements(file->data, file->size, &found, tensor);
}

tenon_status tenon_npy_load(const char *path, tenon_tensor **tensor) {
    *tensor = NULL;
    tn_blob *file;
    tenon_status status = tn_blob_open(path, &file);
    if (status == TENON_OK)
        status = decode(file, tensor);
    tn_blob_release(file);
    return tn_within(status, "%s", path);
}

static tenon_status write_contents(tn_new_file *file, const tenon_tensor *tensor,
                                   const char *code) {
    enum { HEADER_AT = LENGTH_AT + 2 };
    char start[512] = MAGIC "\1"; // Room for TENON_MAX_RANK numbers of any size.
    char *header = start + HEADER_AT;
    size_t room = sizeof start - HEADER_AT, rank = tenon_tensor_rank(tensor);
    tn_text_append(header, room, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                   code[1] == '1' ? '|' : '<', code);
    for (size_t axis = 0; axis < rank; axis++)
        tn_text_append(header, room, "%s%lld", axis ? ", " : "",
                       (long long)tenon_tensor_dims(tensor)[axis]);
    tn_text_append(header, room, "%s), }", rank == 1 ? "," : "");
    size_t padding = -(HEADER_AT + strlen(header) + 1) % DATA_ALIGNMENT;
    tn_text_append(header, room, "%*s\n", (int)padding, "");
    size_t size = strlen(header);
    start[LENGTH_AT] = (char)(size & 0xff);
    start[LENGTH_AT + 1] = (char)(size >> 8);
    TN_TRY(tn_new_file_write(file, start, HEADER_AT + size));
    return tn_new_file_write(file, tenon_tensor_data(tensor), tenon_tensor_bytes(tensor));
}

static tenon_status save(const tenon_tensor *tensor, const char *path) {
    if (tenon_tensor_place(tensor) != TENON_HOST)
        return tn_bad_argument("only host tensors can be saved");
    for (size_t i = 0; i < TN_COUNT_OF(types); i++) {
        if (types[i].dtype != tenon_tensor_dtype(tensor))
            continue;
        tn_new_file file;
        TN_TRY(tn_new_file_begin(&file, path));
        return tn_new_file_end(&file, write_contents(&file, tensor, types[i].code));
    }
    return tn_unsupported("tensors of type %s cannot be saved",
                          tenon_dtype_name(tenon_tensor_dtype(tensor)));
}

tenon_status tenon_npy_save(const tenon_tensor *tensor, const char *path) {
    tenon_tensor *widened = NULL;
    tenon_status status = TENON_OK;
    if (tenon_tensor_dtype(tensor) == TENON_BFLOAT16)
        status = tenon_tensor_convert(tensor, TENON_FLOAT32, &widened);
    if (status == TENON_OK)
        status = save(widened ? widened : tensor, path);
    tenon_tensor_free(widened);
    return tn_within(status, "%s", path);
}
