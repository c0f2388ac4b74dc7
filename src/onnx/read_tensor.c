// A TensorProto's elements, however they are encoded.
#include "onnx/loader.h"

// Where a type's elements are when they are not raw, and how many bytes each number stands for.
typedef struct typed_field {
    uint32_t tag;
    size_t width;
} typed_field;

static typed_field typed_field_of(tenon_dtype dtype) {
    size_t size = tenon_dtype_size(dtype);
    switch ((int)dtype) {
    case TENON_FLOAT32:
    case TN_DTYPE_COMPLEX64: return (typed_field){TN_TENSOR_FLOATS, sizeof(float)};
    case TENON_FLOAT64:
    case TN_DTYPE_COMPLEX128: return (typed_field){TN_TENSOR_DOUBLES, sizeof(double)};
    case TENON_INT64: return (typed_field){TN_TENSOR_INT64S, size};
    case TENON_UINT32:
    case TENON_UINT64: return (typed_field){TN_TENSOR_UINT64S, size};
    case TN_DTYPE_STRING: return (typed_field){TN_TENSOR_STRINGS, 0};
    default: break;
    }
    if ((int)dtype >= TN_DTYPE_FIRST_NARROW && (int)dtype <= TN_DTYPE_LAST_NARROW)
        size = 1;
    // The typed fields of a type from a later ONNX are kept as they are.
    return (typed_field){size ? TN_TENSOR_INT32S : 0, size};
}

tenon_status tn_read_shape(tn_bytes message, uint32_t tag, tn_shape *shape) {
    size_t rank = tn_read_numbers(message, tag, 0, NULL);
    TN_TRY(tn_check_limit(TENON_LIMIT_RANK, rank, "axes"));
    *shape = (tn_shape){.rank = (int)rank};
    tn_read_numbers(message, tag, sizeof *shape->dims, shape->dims);
    return TENON_OK;
}

static tenon_status map_bytes(const tenon_tensor *header, tn_blob *blob, tn_bytes bytes,
                              tenon_tensor **tensor) {
    return tn_tensor_in_blob(header->dtype, &header->shape, blob, bytes.data, bytes.size, tensor);
}

static tenon_status copy_bytes(const tenon_tensor *header, tn_bytes bytes, tenon_tensor **tensor) {
    tn_blob *blob;
    TN_TRY(tn_blob_copy(bytes.data, bytes.size, &blob));
    bytes.data = (const char *)blob->data;
    tenon_status status = map_bytes(header, blob, bytes, tensor);
    tn_blob_release(blob);
    return status;
}

static tenon_status read_external(tn_loader *loader, tn_bytes message, const tenon_tensor *header,
                                  tenon_tensor **tensor) {
    tn_blob *blob;
    tn_bytes bytes;
    size_t usual_size = tenon_dtype_size(header->dtype) ? header->bytes : SIZE_MAX;
    TN_TRY(tn_data_files_find(&loader->data_files, message, usual_size, &blob, &bytes));
    return map_bytes(header, blob, bytes, tensor);
}

static tenon_status read_strings(tn_loader *loader, tn_bytes message, const tenon_tensor *header,
                                 tenon_tensor **tensor) {
    size_t count = tn_count_fields(message, TN_TENSOR_STRINGS);
    if (count != (size_t)header->count)
        return tn_fail(TENON_ERROR_FORMAT, "a tensor of shape %s cannot have %zu strings",
                       tn_shape_text(&header->shape).text, count);
    tn_buffer buffer = {0};
    tn_bytes fields = {0};
    TN_EACH_FIELD (field, message, TN_TENSOR_STRINGS)
        TN_TRY(tn_keep_more(&loader->scratch, &buffer, field.whole, &fields));
    return copy_bytes(header, fields, tensor);
}

static tenon_status read_typed(tn_loader *loader, tn_bytes message, const tenon_tensor *header,
                               tenon_tensor **tensor) {
    typed_field typed = typed_field_of(header->dtype);
    if (!typed.tag)
        return map_bytes(header, loader->file, (tn_bytes){0}, tensor);
    // One packed run of floats is laid out as raw data is.
    if ((typed.tag & 7) != TN_VARINT && !tn_count_fields(message, typed.tag) &&
        tn_count_fields(message, TN_PACKED(typed.tag)) == 1)
        return map_bytes(header, loader->file, tn_find_bytes(message, TN_PACKED(typed.tag)),
                         tensor);
    size_t size = tn_read_numbers(message, typed.tag, 0, NULL) * typed.width;
    TN_SCOPED char *decoded = tn_new_raw(char, size);
    TN_TRY_ALLOC(decoded);
    tn_read_numbers(message, typed.tag, typed.width, decoded);
    return copy_bytes(header, (tn_bytes){decoded, size}, tensor);
}

static tenon_status read_elements(tn_loader *loader, tn_bytes message, const tenon_tensor *header,
                                  tenon_tensor **tensor) {
    if ((int)header->dtype == TN_DTYPE_STRING)
        return read_strings(loader, message, header, tensor);
    if (tn_find_int(message, TN_TENSOR_LOCATION) == TN_LOCATION_EXTERNAL)
        return read_external(loader, message, header, tensor);
    tn_bytes raw = tn_find_bytes(message, TN_TENSOR_RAW);
    return raw.size ? map_bytes(header, loader->file, raw, tensor)
                    : read_typed(loader, message, header, tensor);
}

tenon_status tn_read_tensor(tn_loader *loader, tn_bytes message, bool keep_name,
                            tenon_tensor **tensor, tn_bytes *extra) {
    *tensor = NULL;
    int64_t dtype = tn_find_int(message, TN_TENSOR_DTYPE);
    if (dtype <= 0 || dtype > INT32_MAX)
        return tn_fail(TENON_ERROR_FORMAT, "a tensor cannot have the element type %lld",
                       (long long)dtype);
    tn_shape shape;
    tenon_tensor header;
    TN_TRY(tn_read_shape(message, TN_TENSOR_DIMS, &shape));
    TN_TRY(tn_tensor_describe(&header, (tenon_dtype)dtype, &shape));
    uint32_t typed = typed_field_of(header.dtype).tag;
    tn_tags taken = {{TN_TENSOR_DIMS, TN_PACKED(TN_TENSOR_DIMS), TN_TENSOR_DTYPE, TN_TENSOR_RAW,
                      TN_TENSOR_EXTERNAL, TN_TENSOR_LOCATION, typed, TN_PACKED(typed),
                      keep_name ? 0 : TN_TENSOR_NAME}};
    TN_TRY(tn_keep_others(&loader->model->arena, message, &taken, extra));
    return read_elements(loader, message, &header, tensor);
}
