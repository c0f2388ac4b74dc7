#include <math.h>
#include <tenon/compare.h>

#include "tasks/task.h"
#include "vision/rotated.h"

static const float LEAST_IOU = 0.5f;

typedef struct report {
    tenon_comparison figures; // First, so that freeing it frees all.
    tn_phrase summary;
} report;

// ---- Maps

static void compare_mattes(const tenon_tensor *first, const tenon_tensor *second, report *out) {
    const float *a = first->data, *b = second->data;
    double sum = 0, largest = 0;
    for (int64_t i = 0; i < first->count; i++) {
        sum += fabsf(a[i] - b[i]);
        largest = fmax(largest, fabsf(a[i] - b[i]));
    }
    out->figures.mean_difference = sum / (double)first->count;
    out->figures.max_difference = largest;
    tn_phrase_append(&out->summary, "the mattes differ by %.2g on average, and %.2g at most",
                     out->figures.mean_difference, largest);
}

static void compare_label_maps(const tenon_tensor *first, const tenon_tensor *second,
                               const char *unit, report *out) {
    const int32_t *a = first->data, *b = second->data;
    long long changed = 0;
    for (int64_t i = 0; i < first->count; i++)
        changed += a[i] != b[i];
    out->figures.mean_difference = (double)changed / (double)tn_max(first->count, 1);
    if (changed)
        tn_phrase_append(&out->summary, "%lld of %lld %ss have another class", changed,
                         (long long)first->count, unit);
    else
        tn_phrase_append(&out->summary, "every %s has the same class", unit);
}

// ---- Objects and classes

// A pointer is NULL if the result lacks that field.
typedef struct objects {
    size_t count, mask_size;
    const int64_t *classes;
    const float *scores;
    const tn_box *boxes;
    const tn_rotated_box *rotated;
    const uint8_t *masks;
    const float *boxes3d;
} objects;

// A field may be the user's own, so its type and size are checked.
static const void *field(const tenon_instances *instances, const char *name, tenon_dtype dtype,
                         size_t values) {
    const tenon_tensor *tensor;
    if (!tenon_instances_has(instances, name) ||
        tenon_instances_get(instances, name, &tensor) != TENON_OK)
        return NULL;
    return tensor->dtype == dtype && (size_t)tensor->count == values ? tensor->data : NULL;
}

static tenon_status read_objects(const tenon_instances *from, objects *found) {
    size_t count, pixels = (size_t)tenon_instances_width(from) * tenon_instances_height(from);
    TN_TRY(tenon_instances_length(from, &count));
    *found = (objects){count,
                       pixels,
                       field(from, "classes", TENON_INT64, count),
                       field(from, "scores", TENON_FLOAT32, count),
                       field(from, "boxes", TENON_FLOAT32, 4 * count),
                       field(from, "rotated_boxes", TENON_FLOAT32, 5 * count),
                       field(from, "masks", TENON_BOOL, pixels * count),
                       field(from, "boxes3d", TENON_FLOAT32, 7 * count)};
    return TENON_OK;
}

// By volume.
static float iou3d(const float a[7], const float b[7]) {
    double area = tn_rotated_intersection((tn_rotated_box){a[0], a[1], a[3], a[4], a[6]},
                                          (tn_rotated_box){b[0], b[1], b[3], b[4], b[6]});
    float top = fminf(a[2] + a[5] / 2, b[2] + b[5] / 2);
    double shared = area * (top - fmaxf(a[2] - a[5] / 2, b[2] - b[5] / 2));
    return shared > 0 ? (float)(shared / (a[3] * a[4] * a[5] + b[3] * b[4] * b[5] - shared)) : 0;
}

static float likeness(const objects *a, size_t i, const objects *b, size_t j) {
    if (a->classes && b->classes && a->classes[i] != b->classes[j])
        return 0;
    if (a->boxes3d && b->boxes3d)
        return iou3d(a->boxes3d + 7 * i, b->boxes3d + 7 * j);
    if (a->rotated && b->rotated)
        return tn_rotated_iou(a->rotated[i], b->rotated[j]);
    return a->boxes && b->boxes ? tn_box_iou(a->boxes[i], b->boxes[j]) : 1;
}

static double mask_iou(const uint8_t *a, const uint8_t *b, size_t size) {
    size_t both = 0, either = 0;
    for (size_t i = 0; i < size; i++) {
        both += a[i] & b[i];
        either += a[i] | b[i];
    }
    return either ? (double)both / (double)either : 1;
}

static void add_pair(const objects *a, size_t i, const objects *b, size_t j,
                     tenon_comparison *out) {
    const size_t size = a->mask_size;
    out->pairs++;
    if ((a->boxes && b->boxes) || (a->boxes3d && b->boxes3d))
        out->worst_iou = fmin(out->worst_iou, likeness(a, i, b, j));
    if (a->masks && b->masks)
        out->worst_mask_iou =
            fmin(out->worst_mask_iou, mask_iou(a->masks + i * size, b->masks + j * size, size));
    if (a->scores && b->scores)
        out->max_score_difference =
            fmax(out->max_score_difference, fabsf(a->scores[i] - b->scores[j]));
}

// Each of the first, best first, takes the most like it of those that are left.
static tenon_status pair_up(const objects *a, const objects *b, tenon_comparison *out) {
    TN_SCOPED bool *taken = tn_new(bool, b->count);
    TN_TRY_ALLOC(taken);
    for (size_t i = 0; i < a->count; i++) {
        size_t best = b->count;
        float highest = LEAST_IOU;
        for (size_t j = 0; j < b->count; j++)
            if (!taken[j] && likeness(a, i, b, j) > highest)
                highest = likeness(a, i, b, best = j);
        if (best < b->count) {
            taken[best] = true;
            add_pair(a, i, b, best, out);
        }
    }
    return TENON_OK;
}

static void describe_pairs(const char *one, const char *many, report *out) {
    const tenon_comparison *c = &out->figures;
    if (c->pairs < c->first_count || c->pairs < c->second_count)
        tn_phrase_append(&out->summary, "%zu against %zu %s, with %zu in common", c->first_count,
                         c->second_count, many, c->pairs);
    else if (c->pairs > 1)
        tn_phrase_append(&out->summary, "the same %zu %s", c->pairs, many);
    else
        tn_phrase_append(&out->summary, c->pairs ? "the same %s" : "no %s on either side", one);
    if (!isnan(c->worst_iou))
        tn_phrase_append(&out->summary, ", worst IoU %.3f", c->worst_iou);
    if (!isnan(c->worst_mask_iou))
        tn_phrase_append(&out->summary, ", worst mask IoU %.3f", c->worst_mask_iou);
    if (!isnan(c->max_score_difference))
        tn_phrase_append(&out->summary, ", scores within %.2g", c->max_score_difference);
}

static tenon_status compare(const tenon_result *first, const tenon_result *second, report *out) {
    if (first->task == TENON_TASK_MATTE) {
        compare_mattes(first->map, second->map, out);
        return TENON_OK;
    }
    objects a, b;
    TN_TRY(read_objects(first->instances, &a));
    TN_TRY(read_objects(second->instances, &b));
    out->figures.first_count = a.count;
    out->figures.second_count = b.count;
    TN_TRY(pair_up(&a, &b, &out->figures));
    if (first->task == TENON_TASK_SEGMENT)
        compare_label_maps(first->map, second->map, "pixel", out);
    else if (first->task == TENON_TASK_SEGMENT3D)
        compare_label_maps(first->map, second->map, "point", out);
    else if (first->task == TENON_TASK_CLASSIFY)
        describe_pairs("class", "classes", out);
    else
        describe_pairs("box", "boxes", out);
    return TENON_OK;
}

tenon_status tenon_result_compare(const tenon_result *first, const tenon_result *second,
                                  tenon_comparison **comparison) {
    *comparison = NULL;
    const tenon_instances *a = first->instances, *b = second->instances;
    if (first->task != second->task)
        return tn_bad_argument("the results are of different tasks");
    if (tenon_instances_width(a) != tenon_instances_width(b) ||
        tenon_instances_height(a) != tenon_instances_height(b))
        return tn_bad_argument("the results are of images of different sizes");
    if (first->point_count != second->point_count)
        return tn_bad_argument("the results are of clouds of different sizes");
    report made = {{NULL, 0, 0, 0, NAN, NAN, NAN, NAN, NAN}}, *kept;
    TN_TRY(compare(first, second, &made));
    TN_TRY_ALLOC(kept = tn_new(report, 1));
    *kept = made;
    kept->figures.summary = kept->summary.text;
    *comparison = &kept->figures;
    return TENON_OK;
}

void tenon_comparison_free(tenon_comparison *comparison) {
    tn_free(comparison);
}
