#include "tasks/classes.h"

#include <math.h>
#include <stdlib.h>

#include "recipe/softmax.h"

void tn_settle_activation(const tenon_graph *graph, tn_settings *settings) {
    if (settings->activation == TN_ACTIVATION_AUTO)
        settings->activation =
            tn_ends_in_softmax(graph) ? TN_ACTIVATION_NONE : TN_ACTIVATION_SOFTMAX;
}

void tn_activate_scores(tn_activation activation, const float *values, int64_t count,
                        float *scores) {
    float highest = -INFINITY;
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        highest = fmaxf(highest, values[i]);
    for (int64_t i = 0; i < count; i++)
        sum += expf(values[i] - highest);
    for (int64_t i = 0; i < count; i++)
        switch (activation) {
        case TN_ACTIVATION_SOFTMAX: scores[i] = (float)(expf(values[i] - highest) / sum); break;
        case TN_ACTIVATION_SIGMOID: scores[i] = 1 / (1 + expf(-values[i])); break;
        default: scores[i] = values[i]; break;
        }
}

typedef struct region {
    int64_t class_index, area;
} region;

static int by_falling_area(const void *first, const void *second) {
    const region *a = first, *b = second;
    if (a->area != b->area)
        return a->area > b->area ? -1 : 1;
    return a->class_index < b->class_index ? -1 : 1;
}

// Whole runs are compared at once, since most hold one class.
static void measure(const tenon_tensor *map, region *regions) {
    enum { RUN = 64 };
    const int32_t *labels = map->data;
    for (int64_t at = 0; at < map->count; at += RUN) {
        int64_t length = tn_min(RUN, map->count - at);
        bool is_even = memcmp(labels + at, labels + at + 1, (length - 1) * sizeof *labels) == 0;
        for (int64_t i = at; i < at + (is_even ? 1 : length); i++)
            if (labels[i] >= 0)
                regions[labels[i]].area += is_even ? length : 1;
    }
}

tenon_status tn_result_list_classes(tenon_result *result, int64_t class_count,
                                    const char *size_name) {
    TN_SCOPED region *regions = tn_new(region, class_count);
    TN_TRY_ALLOC(regions);
    for (int64_t i = 0; i < class_count; i++)
        regions[i].class_index = i;
    measure(result->map, regions);
    qsort(regions, class_count, sizeof *regions, by_falling_area);
    int64_t count = 0;
    while (count < class_count && regions[count].area)
        count++;
    tn_shape shape = {1, {count}};
    tenon_tensor *classes, *areas;
    TN_TRY(tn_instances_add(result->instances, "classes", TENON_INT64, &shape, &classes));
    TN_TRY(tn_instances_add(result->instances, size_name, TENON_INT64, &shape, &areas));
    for (int64_t i = 0; i < count; i++) {
        ((int64_t *)classes->data)[i] = regions[i].class_index;
        ((int64_t *)areas->data)[i] = regions[i].area;
    }
    return TENON_OK;
}
