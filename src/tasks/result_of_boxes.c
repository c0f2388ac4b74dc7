// A 3-D detector's result, from boxes that were found in another way.
#include "tasks/task.h"

static tenon_status check_field(const tenon_instances *instances, const char *name,
                                tenon_dtype dtype, int64_t columns) {
    const tenon_tensor *values;
    TN_TRY(tenon_instances_get(instances, name, &values));
    tn_shape wanted = {columns ? 2 : 1, {values->shape.dims[0], columns}};
    if (values->dtype == dtype && tn_shape_equal(&values->shape, &wanted))
        return TENON_OK;
    return tn_bad_argument("the field '%s' is %s %s, not %s %s", name,
                           tenon_dtype_name(values->dtype), tn_shape_text(&values->shape).text,
                           tenon_dtype_name(dtype), tn_shape_text(&wanted).text);
}

static tenon_status copy_labels(const char *const *names, size_t count, tn_labels **labels) {
    tn_label_text text = {0};
    tenon_status status = TENON_OK;
    for (size_t i = 0; status == TENON_OK && i < count; i++)
        status = names[i] && strpbrk(names[i], "\r\n")
                     ? tn_bad_argument("the label of class %zu has more than one line", i)
                     : tn_label_text_append(&text, i, names[i] ? names[i] : "");
    if (status == TENON_OK && count)
        status = tn_within(tn_labels_parse(text.items, labels), "the labels");
    tn_free(text.items);
    return status;
}

tenon_status tenon_result_from_boxes3d(const tenon_instances *instances, const char *const *labels,
                                       size_t label_count, tenon_result **result) {
    *result = NULL;
    TN_TRY(check_field(instances, "boxes3d", TENON_FLOAT32, 7));
    TN_TRY(check_field(instances, "classes", TENON_INT64, 0));
    if (tenon_instances_has(instances, "scores"))
        TN_TRY(check_field(instances, "scores", TENON_FLOAT32, 0));
    tenon_result *made = tn_new(tenon_result, 1);
    TN_TRY_ALLOC(made);
    made->task = TENON_TASK_DETECT3D;
    tenon_status status = copy_labels(labels, label_count, &made->labels);
    if (status == TENON_OK)
        status = tenon_instances_clone(instances, &made->instances);
    if (status == TENON_OK)
        *result = made;
    else
        tenon_result_free(made);
    return status;
}
