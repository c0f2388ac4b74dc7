// How two results of one image or cloud differ, in their task's own terms.
#ifndef TENON_COMPARE_H
#define TENON_COMPARE_H

#include <tenon/pipeline.h>

TENON_BEGIN_DECLS

// A number that does not apply is NaN. Later versions may add fields at the end.
typedef struct tenon_comparison {
    const char *summary; // Such as "the same 14 boxes, worst IoU 0.998".
    // Of objects or classes. Two boxes are a pair if they are of one class, with an IoU over 0.5.
    size_t first_count, second_count, pairs;
    double worst_iou, worst_mask_iou, max_score_difference; // Among the pairs.
    // Of a matte's values. For labels, the mean is the share of pixels or points that differ.
    double mean_difference, max_difference;
} tenon_comparison;

// The results must be of one task, and of inputs of one size.
TENON_API tenon_status tenon_result_compare(const tenon_result *first, const tenon_result *second,
                                            tenon_comparison **comparison);
TENON_API void tenon_comparison_free(tenon_comparison *comparison);

TENON_END_DECLS
#endif
