// A result with other instances.
#include "tasks/task.h"

static bool have_like_rows(const tenon_tensor *a, const tenon_tensor *b) {
    tn_shape shape = a->shape;
    shape.dims[0] = b->shape.dims[0];
    return a->dtype == b->dtype && tn_shape_equal(&shape, &b->shape);
}

// JSON and drawing trust a result's fields to be as its task made them.
static tenon_status check_like(const tenon_instances *own, const tenon_instances *given) {
    int width = tenon_instances_width(own), height = tenon_instances_height(own);
    if (tenon_instances_width(given) != width || tenon_instances_height(given) != height)
        return tn_bad_argument("the instances are of a %dx%d image, but the result of a %dx%d one",
                               tenon_instances_width(given), tenon_instances_height(given), width,
                               height);
    const char *name;
    for (size_t i = 0; (name = tenon_instances_field_name(own, i)); i++) {
        const tenon_tensor *old, *new;
        if (!tenon_instances_has(own, name))
            continue;
        TN_TRY(tenon_instances_get(own, name, &old));
        TN_TRY(tenon_instances_get(given, name, &new));
        if (!have_like_rows(old, new))
            return tn_bad_argument("the field '%s' is %s %s, but the result has %s %s", name,
                                   tenon_dtype_name(new->dtype), tn_shape_text(&new->shape).text,
                                   tenon_dtype_name(old->dtype), tn_shape_text(&old->shape).text);
    }
    return TENON_OK;
}

// A matte is not shared, since tenon_result_smooth changes it in place.
static tenon_status copy_map(const tenon_result *result, tenon_tensor **map) {
    const tenon_tensor *matte = tenon_result_matte(result);
    if (matte)
        return tn_tensor_from(matte->dtype, &matte->shape, matte->data, map);
    *map = tn_tensor_retain(result->map);
    return TENON_OK;
}

tenon_status tenon_result_with_instances(const tenon_result *result,
                                         const tenon_instances *instances, tenon_result **copy) {
    *copy = NULL;
    TN_TRY(check_like(result->instances, instances));
    tenon_result *made = *copy = tn_new(tenon_result, 1);
    TN_TRY_ALLOC(made);
    *made = *result;
    made->map = NULL;
    made->labels = tn_labels_retain(result->labels);
    tenon_status status = tenon_instances_clone(instances, &made->instances);
    return tn_result_keep_if_ok(status == TENON_OK ? copy_map(result, &made->map) : status, copy);
}
