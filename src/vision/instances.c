#include "vision/instances.h"

#include "base/array.h"

typedef struct field {
    const char *name;
    tenon_dtype dtype;
    tn_shape shape;       // With the objects' axis first. -1 is any length.
    tenon_tensor *values; // NULL until it is set.
} field;

struct tenon_instances {
    int width, height;
    tn_arena arena;
    TN_ARRAY(field) fields;
};

tenon_status tenon_instances_create(int width, int height, tenon_instances **instances) {
    *instances = NULL;
    if (width < 0 || height < 0)
        return tn_bad_argument("%dx%d is not the size of an image", width, height);
    TN_TRY_ALLOC(*instances = tn_new(tenon_instances, 1));
    **instances = (tenon_instances){.width = width, .height = height};
    return TENON_OK;
}

void tenon_instances_free(tenon_instances *instances) {
    if (!instances)
        return;
    for (size_t i = 0; i < instances->fields.count; i++)
        tenon_tensor_free(instances->fields.items[i].values);
    tn_arena_free(&instances->arena);
    tn_free(instances);
}

int tenon_instances_width(const tenon_instances *instances) {
    return instances->width;
}

int tenon_instances_height(const tenon_instances *instances) {
    return instances->height;
}

size_t tenon_instances_field_count(const tenon_instances *instances) {
    return instances->fields.count;
}

const char *tenon_instances_field_name(const tenon_instances *instances, size_t index) {
    return index < instances->fields.count ? instances->fields.items[index].name : NULL;
}

static field *find(const tenon_instances *instances, const char *name) {
    for (size_t i = 0; i < instances->fields.count; i++)
        if (tn_equal(instances->fields.items[i].name, name))
            return &instances->fields.items[i];
    return NULL;
}

static tenon_status undeclared(const tenon_instances *instances, const char *name) {
    tn_phrase names = {""};
    for (size_t i = 0; i < instances->fields.count; i++)
        tn_phrase_append(&names, "%s%s", i ? ", " : "", instances->fields.items[i].name);
    return tn_bad_argument("the field '%s' is not declared; the declared fields are: %s", name,
                           *names.text ? names.text : "none");
}

// A field other than `except` that is set, or NULL.
static const field *any_set(const tenon_instances *instances, const field *except) {
    for (size_t i = 0; i < instances->fields.count; i++)
        if (instances->fields.items[i].values && &instances->fields.items[i] != except)
            return &instances->fields.items[i];
    return NULL;
}

tenon_status tenon_instances_declare(tenon_instances *instances, const char *name,
                                     tenon_dtype dtype, size_t rank, const int64_t *dims) {
    if (!*name)
        return tn_bad_argument("a field needs a name");
    if (find(instances, name))
        return tn_bad_argument("the field '%s' is already declared", name);
    if (!tenon_dtype_size(dtype))
        return tn_bad_argument("the field '%s' cannot be of type %s", name,
                               tenon_dtype_name(dtype));
    if (rank >= TN_MAX_RANK)
        return tn_bad_argument("a row of the field '%s' may have %d axes, not %zu", name,
                               TN_MAX_RANK - 1, rank);
    for (size_t axis = 0; axis < rank; axis++)
        if (dims[axis] < -1)
            return tn_bad_argument("an axis of the field '%s' is %lld; give its length, or -1 for "
                                   "any",
                                   name, (long long)dims[axis]);
    field added = {.dtype = dtype, .shape = {(int)rank + 1, {-1}}};
    tn_copy(added.shape.dims + 1, dims, rank * sizeof *dims);
    TN_TRY_ALLOC(added.name = tn_arena_string(&instances->arena, name));
    return tn_array_push(&instances->arena, &instances->fields, added);
}

static bool suits(const field *declared, const tenon_tensor *values) {
    if (values->dtype != declared->dtype || values->shape.rank != declared->shape.rank)
        return false;
    for (int axis = 0; axis < declared->shape.rank; axis++)
        if (declared->shape.dims[axis] != -1 &&
            declared->shape.dims[axis] != values->shape.dims[axis])
            return false;
    return true;
}

static tenon_status share(tenon_instances *instances, const char *name,
                          const tenon_tensor *values) {
    field *target = find(instances, name);
    if (!target)
        return undeclared(instances, name);
    if (!suits(target, values))
        return tn_bad_argument("the field '%s' is declared as %s %s, but was given %s %s", name,
                               tenon_dtype_name(target->dtype), tn_shape_text(&target->shape).text,
                               tenon_dtype_name(values->dtype), tn_shape_text(&values->shape).text);
    const field *other = any_set(instances, target);
    if (other && other->values->shape.dims[0] != values->shape.dims[0])
        return tn_bad_argument("the field '%s' was given %lld objects, but '%s' has %lld", name,
                               (long long)values->shape.dims[0], other->name,
                               (long long)other->values->shape.dims[0]);
    tenon_tensor_free(target->values);
    target->values = tn_tensor_retain(values);
    return TENON_OK;
}

tenon_status tenon_instances_set(tenon_instances *instances, const char *name,
                                 const tenon_tensor *values) {
    if (values->place != TENON_HOST)
        return tn_bad_argument("the field '%s' needs a host tensor", name);
    tenon_tensor *copy;
    TN_TRY(tn_tensor_from(values->dtype, &values->shape, values->data, &copy));
    tenon_status status = share(instances, name, copy);
    tenon_tensor_free(copy);
    return status;
}

tenon_status tn_instances_add(tenon_instances *instances, const char *name, tenon_dtype dtype,
                              const tn_shape *shape, tenon_tensor **values) {
    TN_TRY(tenon_instances_declare(instances, name, dtype, shape->rank - 1, shape->dims + 1));
    TN_TRY(tn_within(tn_tensor_create(dtype, shape, values), "the %s of %lld objects", name,
                     (long long)shape->dims[0]));
    tenon_status status = share(instances, name, *values);
    tenon_tensor_free(*values);
    return status;
}

bool tenon_instances_has(const tenon_instances *instances, const char *name) {
    const field *found = find(instances, name);
    return found && found->values;
}

tenon_status tenon_instances_get(const tenon_instances *instances, const char *name,
                                 const tenon_tensor **values) {
    const field *found = find(instances, name);
    *values = found ? found->values : NULL;
    if (!found)
        return undeclared(instances, name);
    return *values ? TENON_OK : tn_bad_argument("the field '%s' is declared, but not set", name);
}

tenon_status tenon_instances_length(const tenon_instances *instances, size_t *length) {
    const field *set = any_set(instances, NULL);
    *length = set ? (size_t)set->values->shape.dims[0] : 0;
    return set ? TENON_OK : tn_bad_argument("instances have no length until a field is set");
}

// ---- Making instances from others

// Passes `status` through, and frees what was being made if it is a failure.
static tenon_status keep_if_ok(tenon_status status, tenon_instances **made) {
    if (status != TENON_OK) {
        tenon_instances_free(*made);
        *made = NULL;
    }
    return status;
}

// The same size and declarations, with nothing set.
static tenon_status create_like(const tenon_instances *model, tenon_instances **made) {
    TN_TRY(tenon_instances_create(model->width, model->height, made));
    tenon_status status = TENON_OK;
    for (size_t i = 0; status == TENON_OK && i < model->fields.count; i++) {
        const field *f = &model->fields.items[i];
        status =
            tenon_instances_declare(*made, f->name, f->dtype, f->shape.rank - 1, f->shape.dims + 1);
    }
    return keep_if_ok(status, made);
}

tenon_status tenon_instances_clone(const tenon_instances *instances, tenon_instances **copy) {
    TN_TRY(create_like(instances, copy));
    for (size_t i = 0; i < instances->fields.count; i++)
        (*copy)->fields.items[i].values = tn_tensor_retain(instances->fields.items[i].values);
    return TENON_OK;
}

// A tensor of `length` rows like those of `values`.
static tenon_status create_rows(const tenon_tensor *values, int64_t length, tenon_tensor **made) {
    tn_shape shape = values->shape;
    shape.dims[0] = length;
    return tn_tensor_create(values->dtype, &shape, made);
}

// Turns a mask or indices into `*count` rows, each below `length`.
static tenon_status list_rows(const tenon_tensor *which, int64_t length, int64_t *rows,
                              int64_t *count) {
    *count = 0;
    if (which->dtype == TENON_BOOL && which->count != length)
        return tn_bad_argument("the mask has %lld values, but there are %lld objects",
                               (long long)which->count, (long long)length);
    for (int64_t i = 0; i < which->count; i++) {
        int64_t value = tn_tensor_int(which, i);
        if (which->dtype == TENON_BOOL) {
            rows[*count] = i;
            *count += value != 0;
        } else if (value < length && value >= (which->dtype == TENON_UINT64 ? 0 : -length)) {
            rows[(*count)++] = value < 0 ? value + length : value;
        } else {
            return tn_bad_argument("the index %.0f is out of range for %lld objects",
                                   tn_tensor_real(which, i), (long long)length);
        }
    }
    return TENON_OK;
}

static tenon_status take_rows(const tenon_tensor *values, const int64_t *rows, int64_t count,
                              tenon_tensor **taken) {
    TN_TRY(create_rows(values, count, taken));
    size_t size = count ? (*taken)->bytes / count : 0;
    for (int64_t i = 0; size && i < count; i++)
        memcpy((char *)(*taken)->data + i * size, (char *)values->data + rows[i] * size, size);
    return TENON_OK;
}

tenon_status tenon_instances_select(const tenon_instances *instances, const tenon_tensor *which,
                                    tenon_instances **selected) {
    *selected = NULL;
    size_t length;
    TN_TRY(tenon_instances_length(instances, &length));
    if (which->place != TENON_HOST)
        return tn_bad_argument("objects are selected by a host tensor");
    if (which->shape.rank != 1 || tn_dtype_is_float(which->dtype) ||
        !tenon_dtype_size(which->dtype))
        return tn_bad_argument("objects are selected by a list of integers or of bools, not by "
                               "%s %s",
                               tenon_dtype_name(which->dtype), tn_shape_text(&which->shape).text);
    TN_SCOPED int64_t *rows = tn_new_raw(int64_t, which->count + 1);
    TN_TRY_ALLOC(rows);
    int64_t count;
    TN_TRY(list_rows(which, (int64_t)length, rows, &count));
    TN_TRY(create_like(instances, selected));
    tenon_status status = TENON_OK;
    for (size_t i = 0; status == TENON_OK && i < instances->fields.count; i++)
        if (instances->fields.items[i].values)
            status = take_rows(instances->fields.items[i].values, rows, count,
                               &(*selected)->fields.items[i].values);
    return keep_if_ok(status, selected);
}

// A field that is set in `instances` and not in `other`, or NULL.
static const char *set_only_in(const tenon_instances *instances, const tenon_instances *other) {
    for (size_t i = 0; i < instances->fields.count; i++) {
        const field *f = &instances->fields.items[i];
        if (f->values && !tenon_instances_has(other, f->name))
            return f->name;
    }
    return NULL;
}

static tenon_status check_part(const tenon_instances *first, const tenon_instances *part,
                               size_t index) {
    if (part->width != first->width || part->height != first->height)
        return tn_bad_argument("part %zu is of a %dx%d image, but part 0 of a %dx%d one", index,
                               part->width, part->height, first->width, first->height);
    const char *lacking = set_only_in(first, part), *extra = set_only_in(part, first);
    if (lacking || extra)
        return tn_bad_argument("the field '%s' is set in part %zu, but not in part %zu",
                               lacking ? lacking : extra, lacking ? 0 : index, lacking ? index : 0);
    return TENON_OK;
}

// With no objects, an axis that may have any length has none to disagree about.
static tenon_status join_field(const tenon_instances *const *parts, size_t count, field *joined) {
    field wanted = *joined;
    const tenon_tensor *sample = find(parts[0], joined->name)->values;
    int64_t length = 0;
    for (size_t i = 0; i < count; i++) {
        const tenon_tensor *values = find(parts[i], joined->name)->values;
        const field *rule = values->shape.dims[0] ? &wanted : joined;
        if (!suits(rule, values))
            return tn_bad_argument(
                "the field '%s' is %s %s in part %zu, but %s %s before it", joined->name,
                tenon_dtype_name(values->dtype), tn_shape_text(&values->shape).text, i,
                tenon_dtype_name(sample->dtype), tn_shape_text(&sample->shape).text);
        if (!values->shape.dims[0])
            continue;
        sample = values;
        wanted.shape = values->shape;
        wanted.shape.dims[0] = -1;
        if (__builtin_add_overflow(length, values->shape.dims[0], &length))
            return tn_fail(TENON_ERROR_LIMIT, "there are too many objects");
    }
    TN_TRY(create_rows(sample, length, &joined->values));
    for (size_t i = 0, done = 0; done < joined->values->bytes; i++) {
        const tenon_tensor *values = find(parts[i], joined->name)->values;
        tn_copy((char *)joined->values->data + done, values->data, values->bytes);
        done += values->bytes;
    }
    return TENON_OK;
}

tenon_status tenon_instances_concatenate(const tenon_instances *const *parts, size_t count,
                                         tenon_instances **joined) {
    *joined = NULL;
    if (!count)
        return tn_bad_argument("concatenating needs at least one part, to give the fields");
    for (size_t i = 1; i < count; i++)
        TN_TRY(check_part(parts[0], parts[i], i));
    TN_TRY(create_like(parts[0], joined));
    tenon_status status = TENON_OK;
    for (size_t i = 0; status == TENON_OK && i < parts[0]->fields.count; i++)
        if (parts[0]->fields.items[i].values)
            status = join_field(parts, count, &(*joined)->fields.items[i]);
    return keep_if_ok(status, joined);
}
