// A small detector with every kind of stage: convolutions, a function, a Loop, an If and an NMS.
#ifndef TESTS_SUPPORT_DETECTOR_H
#define TESTS_SUPPORT_DETECTOR_H

#include "support/check.h"

// It takes "image", [1,3,h,w], and gives a row for each object: x1, y1, x2, y2, score and class.
tenon_model *make_detector(int64_t channels);

// Seeded by its size.
tenon_tensor *make_detector_input(int64_t height, int64_t width);

// The caller frees `*rows`, which starts as NULL or as an earlier result.
tenon_status run_detector(tenon_session *session, const tenon_tensor *image,
                          const tenon_cancel *cancel, tenon_tensor **rows);

tenon_session *open_detector(const tenon_model *model, const char *backend, int threads);

// Whether two tensors have one shape, which is not empty, and no elements further apart than this.
bool tensors_match(const tenon_tensor *a, const tenon_tensor *b, double tolerance);

#endif
