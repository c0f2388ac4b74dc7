// A result from its parts. JSON and drawing trust a result to be as its task makes it.
#include <tenon/result_parts.h>

#include "base/options.h"
#include "tasks/task.h"

typedef struct task_field {
    const char *name;
    tenon_task task;
    tenon_dtype dtype;
    int64_t columns;
    bool is_optional;
} task_field;

static const task_field task_fields[] = {
    {"classes", TENON_TASK_CLASSIFY, TENON_INT64},
    {"scores", TENON_TASK_CLASSIFY, TENON_FLOAT32},
    {"classes", TENON_TASK_DETECT, TENON_INT64},
    {"scores", TENON_TASK_DETECT, TENON_FLOAT32},
    {"boxes", TENON_TASK_DETECT, TENON_FLOAT32, 4},
    {"classes", TENON_TASK_SEGMENT, TENON_INT64},
    {"areas", TENON_TASK_SEGMENT, TENON_INT64},
    {"boxes3d", TENON_TASK_DETECT3D, TENON_FLOAT32, 7},
    {"classes", TENON_TASK_DETECT3D, TENON_INT64},
    {"scores", TENON_TASK_DETECT3D, TENON_FLOAT32, .is_optional = true},
    {"classes", TENON_TASK_SEGMENT3D, TENON_INT64},
    {"counts", TENON_TASK_SEGMENT3D, TENON_INT64},
};

size_t tenon_result_label_count(const tenon_result *result) {
    return result->labels ? result->labels->count : 0;
}

void tenon_result_parts_init(tenon_result_parts *parts, size_t size) {
    tn_options_init(parts, size, &(tenon_result_parts){0}, sizeof *parts);
}

static tenon_status check_field(const tenon_instances *instances, const task_field *wanted) {
    if (wanted->is_optional && !tenon_instances_has(instances, wanted->name))
        return TENON_OK;
    const tenon_tensor *values;
    TN_TRY(tenon_instances_get(instances, wanted->name, &values));
    tn_shape shape = {wanted->columns ? 2 : 1, {values->shape.dims[0], wanted->columns}};
    if (values->dtype == wanted->dtype && tn_shape_equal(&values->shape, &shape))
        return TENON_OK;
    return tn_bad_argument("the field '%s' must be %s %s, but is %s %s", wanted->name,
                           tenon_dtype_name(wanted->dtype), tn_shape_text(&shape).text,
                           tenon_dtype_name(values->dtype), tn_shape_text(&values->shape).text);
}

static tenon_status check_map_form(const tenon_tensor *map, tenon_dtype dtype, tn_shape shape) {
    if (map && map->place == TENON_HOST && map->dtype == dtype &&
        tn_shape_equal(&map->shape, &shape))
        return TENON_OK;
    return tn_bad_argument("the result's 'map' must be %s %s, in host memory",
                           tenon_dtype_name(dtype), tn_shape_text(&shape).text);
}

static tenon_status check_map(const tenon_result_parts *parts, tn_shape image) {
    switch (parts->task) {
    case TENON_TASK_MATTE: return check_map_form(parts->map, TENON_FLOAT32, image);
    case TENON_TASK_SEGMENT: return check_map_form(parts->map, TENON_INT32, image);
    case TENON_TASK_SEGMENT3D:
        return check_map_form(parts->map, TENON_INT32, (tn_shape){1, {parts->point_count}});
    default: return parts->map ? tn_bad_argument("a result of this task has no map") : TENON_OK;
    }
}

static tenon_status check_parts(const tenon_result_parts *parts) {
    if (!tn_task_exists(parts->task))
        return tn_bad_argument("there is no task %d", (int)parts->task);
    if (!parts->instances)
        return tn_bad_argument("a result needs instances, even if they have no fields");
    if (parts->point_count < 0 || parts->dropped_pillars < 0)
        return tn_bad_argument("a count of points or pillars cannot be negative");
    int width = tenon_instances_width(parts->instances);
    int height = tenon_instances_height(parts->instances);
    if (!tenon_task_takes_clouds(parts->task) && (!width || !height))
        return tn_bad_argument("a result of this task needs the size of its image");
    TN_TRY(check_map(parts, (tn_shape){2, {height, width}}));
    for (size_t i = 0; i < TN_COUNT_OF(task_fields); i++)
        if (task_fields[i].task == parts->task)
            TN_TRY(check_field(parts->instances, &task_fields[i]));
    return TENON_OK;
}

static tenon_status fill(tenon_result *result, const tenon_result_parts *parts) {
    result->task = parts->task;
    result->point_count = parts->point_count;
    result->dropped_pillars = parts->dropped_pillars;
    if (parts->warning)
        tn_phrase_append(&result->warning, "%s", parts->warning);
    if (parts->labels)
        TN_TRY(tn_within(tn_labels_parse(parts->labels, &result->labels), "the labels"));
    const tenon_tensor *map = parts->map;
    if (map)
        TN_TRY(tn_tensor_from(map->dtype, &map->shape, map->data, &result->map));
    return tenon_instances_clone(parts->instances, &result->instances);
}

static tenon_status assemble(const tenon_result_parts *parts, tenon_result **result) {
    TN_TRY(check_parts(parts));
    TN_TRY_ALLOC(*result = tn_new(tenon_result, 1));
    return tn_result_keep_if_ok(fill(*result, parts), result);
}

tenon_status tenon_result_from_parts(const tenon_result_parts *given, tenon_result **result) {
    *result = NULL;
    tenon_result_parts parts = {0};
    TN_TRY(tn_options_read(&parts, sizeof parts, given));
    return assemble(&parts, result);
}

static tenon_status write_labels(const char *const *names, size_t count, tn_label_text *text) {
    for (size_t i = 0; i < count; i++) {
        if (names[i] && strpbrk(names[i], "\r\n"))
            return tn_bad_argument("the label of class %zu has more than one line", i);
        TN_TRY(tn_label_text_append(text, i, names[i] ? names[i] : ""));
    }
    return TENON_OK;
}

tenon_status tenon_result_from_boxes3d(const tenon_instances *instances, const char *const *labels,
                                       size_t label_count, tenon_result **result) {
    *result = NULL;
    tn_label_text text = {0};
    tenon_status status = write_labels(labels, label_count, &text);
    tenon_result_parts parts = {sizeof parts, TENON_TASK_DETECT3D, instances, .labels = text.items};
    if (status == TENON_OK)
        status = assemble(&parts, result);
    tn_free(text.items);
    return status;
}
