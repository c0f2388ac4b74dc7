#include "graph/tensor.h"

// Elements follow the header in the same allocation, and keep its alignment.
enum { DATA_OFFSET = (sizeof(tenon_tensor) + 63) / 64 * 64 };

int64_t tn_shape_product(const tn_shape *shape, int first, int end) {
    int64_t product = 1;
    for (int axis = first; axis < end; axis++)
        product *= shape->dims[axis];
    return product;
}

bool tn_shape_equal(const tn_shape *a, const tn_shape *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0;
}

void tn_shape_strides(const tn_shape *shape, int64_t strides[TN_MAX_RANK]) {
    int64_t stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        stride *= shape->dims[axis];
    }
}

tn_phrase tn_shape_text(const tn_shape *shape) {
    tn_phrase phrase = {"["};
    for (int axis = 0; axis < shape->rank; axis++)
        tn_phrase_append(&phrase, "%s%lld", axis ? "," : "", (long long)shape->dims[axis]);
    tn_phrase_append(&phrase, "]");
    return phrase;
}

tenon_status tn_tensor_describe(tenon_tensor *header, tenon_dtype dtype, const tn_shape *shape) {
    size_t size = tenon_dtype_size(dtype), span = size ? size : 1;
    bool empty = false;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] < 0)
            return tn_invalid("the shape %s has a negative dimension", tn_shape_text(shape).text);
        empty |= shape->dims[axis] == 0;
        span = tn_size_mul(span, tn_max(shape->dims[axis], 1));
    }
    TN_TRY(tn_within(tn_check_limit(TENON_LIMIT_TENSOR_BYTES, span, "bytes"),
                     "a %s tensor of shape %s", tenon_dtype_name(dtype),
                     tn_shape_text(shape).text));
    int64_t count = empty ? 0 : tn_shape_product(shape, 0, shape->rank);
    *header =
        (tenon_tensor){.dtype = dtype, .shape = *shape, .count = count, .bytes = count * size};
    return TENON_OK;
}

static tenon_status make(tenon_dtype dtype, const tn_shape *shape, bool with_data,
                         tenon_tensor **tensor) {
    *tensor = NULL;
    tenon_tensor header;
    TN_TRY(tn_tensor_describe(&header, dtype, shape));
    TN_TRY_ALLOC(*tensor = tenon_memory_allocate(DATA_OFFSET + (with_data ? header.bytes : 0)));
    header.data = (char *)*tensor + DATA_OFFSET;
    header.references = 1;
    memcpy(*tensor, &header, sizeof header);
    return TENON_OK;
}

static tenon_status check_computable(tenon_dtype dtype) {
    if (tenon_dtype_size(dtype))
        return TENON_OK;
    return tn_unsupported("tensors of type %s are not supported", tenon_dtype_name(dtype));
}

tenon_status tn_tensor_create(tenon_dtype dtype, const tn_shape *shape, tenon_tensor **tensor) {
    *tensor = NULL;
    TN_TRY(check_computable(dtype));
    return make(dtype, shape, true, tensor);
}

tenon_status tn_tensor_from(tenon_dtype dtype, const tn_shape *shape, const void *data,
                            tenon_tensor **tensor) {
    TN_TRY(tn_tensor_create(dtype, shape, tensor));
    tn_copy((*tensor)->data, data, (*tensor)->bytes);
    return TENON_OK;
}

tenon_status tn_tensor_in_blob(tenon_dtype dtype, const tn_shape *shape, tn_blob *blob,
                               const void *data, size_t bytes, tenon_tensor **tensor) {
    *tensor = NULL;
    tenon_tensor header;
    TN_TRY(tn_tensor_describe(&header, dtype, shape));
    if (tenon_dtype_size(dtype) && header.bytes != bytes)
        return tn_fail(TENON_ERROR_FORMAT, "a %s tensor of shape %s needs %zu bytes, but has %zu",
                       tenon_dtype_name(dtype), tn_shape_text(shape).text, header.bytes, bytes);
    TN_TRY(make(dtype, shape, false, tensor));
    (*tensor)->bytes = bytes;
    if (bytes) {
        (*tensor)->data = (void *)data;
        (*tensor)->blob = tn_blob_retain(blob);
    }
    return TENON_OK;
}

bool tn_tensor_is_reusable(const tenon_tensor *tensor, tenon_dtype dtype, const tn_shape *shape) {
    return tensor && tensor->dtype == dtype && tn_shape_equal(&tensor->shape, shape) &&
           !tensor->blob && tensor->references == 1;
}

tenon_status tn_tensor_renew(tenon_dtype dtype, const tn_shape *shape, tenon_tensor **tensor) {
    if (tn_tensor_is_reusable(*tensor, dtype, shape) && (*tensor)->place == TENON_HOST)
        return TENON_OK;
    tenon_tensor_free(*tensor);
    return tn_tensor_create(dtype, shape, tensor);
}

tenon_tensor *tn_tensor_retain(const tenon_tensor *tensor) {
    tenon_tensor *shared = (tenon_tensor *)tensor;
    if (shared)
        shared->references++;
    return shared;
}

static bool is_aligned(const void *data, tenon_dtype dtype) {
    size_t size = tenon_dtype_size(dtype);
    return size == 0 || (uintptr_t)data % size == 0;
}

tenon_status tn_tensor_align(tenon_tensor **tensor) {
    tenon_tensor *old = *tensor, *copy;
    if (is_aligned(old->data, old->dtype))
        return TENON_OK;
    TN_TRY(tn_tensor_from(old->dtype, &old->shape, old->data, &copy));
    tenon_tensor_free(old);
    *tensor = copy;
    return TENON_OK;
}

static tenon_status read_shape(size_t rank, const int64_t *dims, tn_shape *shape) {
    TN_TRY(tn_check_limit(TENON_LIMIT_RANK, rank, "axes"));
    *shape = (tn_shape){.rank = (int)rank};
    tn_copy(shape->dims, dims, rank * sizeof *dims);
    return TENON_OK;
}

tenon_status tenon_tensor_create(tenon_dtype dtype, size_t rank, const int64_t *dims,
                                 tenon_tensor **tensor) {
    *tensor = NULL;
    tn_shape shape;
    TN_TRY(read_shape(rank, dims, &shape));
    return tn_tensor_create(dtype, &shape, tensor);
}

tenon_status tenon_tensor_wrap(tenon_dtype dtype, size_t rank, const int64_t *dims, void *data,
                               tenon_place place, tenon_tensor **tensor) {
    *tensor = NULL;
    tn_shape shape;
    tenon_tensor header;
    TN_TRY(read_shape(rank, dims, &shape));
    TN_TRY(check_computable(dtype));
    TN_TRY(tn_tensor_describe(&header, dtype, &shape));
    if (header.count && (!data || !is_aligned(data, dtype)))
        return tn_bad_argument("the data is NULL, or not aligned for %s", tenon_dtype_name(dtype));
    TN_TRY(make(dtype, &shape, false, tensor));
    (*tensor)->place = place;
    if (header.count)
        (*tensor)->data = data;
    return TENON_OK;
}

tenon_status tenon_tensor_convert(const tenon_tensor *tensor, tenon_dtype dtype,
                                  tenon_tensor **converted) {
    *converted = NULL;
    if (tensor->place != TENON_HOST)
        return tn_bad_argument("only host tensors can be converted");
    TN_TRY(check_computable(tensor->dtype));
    TN_TRY(tn_tensor_create(dtype, &tensor->shape, converted));
    tn_tensor_cast(tensor, *converted);
    return TENON_OK;
}

void tenon_tensor_free(tenon_tensor *tensor) {
    if (!tensor || --tensor->references > 0)
        return;
    if (tensor->release)
        tensor->release(tensor->owner, tensor->data);
    tn_blob_release(tensor->blob);
    tn_free(tensor);
}

tenon_dtype tenon_tensor_dtype(const tenon_tensor *tensor) {
    return tensor->dtype;
}

tenon_place tenon_tensor_place(const tenon_tensor *tensor) {
    return tensor->place;
}

size_t tenon_tensor_rank(const tenon_tensor *tensor) {
    return (size_t)tensor->shape.rank;
}

const int64_t *tenon_tensor_dims(const tenon_tensor *tensor) {
    return tensor->shape.dims;
}

size_t tenon_tensor_count(const tenon_tensor *tensor) {
    return (size_t)tensor->count;
}

size_t tenon_tensor_bytes(const tenon_tensor *tensor) {
    return tensor->bytes;
}

const void *tenon_tensor_data(const tenon_tensor *tensor) {
    return tensor->data;
}

void *tenon_tensor_mutable_data(tenon_tensor *tensor) {
    return tensor->data;
}
