// Appending decoding and non-maximum suppression to a detector, and taking it off again.
// docs/surgery.md has the heads' layouts and the exact rules.
#ifndef TENON_NMS_H
#define TENON_NMS_H

#include <tenon/edit.h>

TENON_BEGIN_DECLS

// The choices are text, spelt as for `tenon nms`. NULL is each one's default.
typedef struct tenon_nms_options {
    size_t size;
    // "boxes", "yolov5", "yolov5-raw", "yolov8" or "yolox". By default it is worked out, and if the
    // model does not settle it the error lists those that fit.
    const char *head;
    // "standard" (the default) is plain ONNX, and "tensorrt" an EfficientNMS_TRT node.
    const char *form;
    // "all" (the default) lets every class of a box compete, and "best" only its best.
    const char *pairs;
    // "corners" or "center". The default is the head's own.
    const char *box_coding;
    double score;             // Keep what scores at least this. The default is 0.25.
    double iou;               // Drop what overlaps a better box by at least this: 0.45.
    int64_t max;              // Boxes for each image: 100.
    int64_t background_class; // A class that is never reported. The default, -1, is none.
    bool agnostic;            // Boxes of different classes suppress each other.
    bool indices;             // Also give "det_indices". Only the standard form can.
    // For "yolov5-raw": a width and a height in pixels for each anchor of each output in turn. The
    // default is YOLOv5's, with a warning.
    const float *anchors;
    size_t anchor_count; // Of pairs.
} tenon_nms_options;

TENON_API void tenon_nms_options_init(tenon_nms_options *options, size_t size);

// Replaces a detector's outputs with "num_dets" (int32 [B,1]), "det_boxes" ([B,max,4], corners),
// "det_scores" ([B,max]) and "det_classes" (int32 [B,max]), best first and padded with zeros. An
// opset below 11 is raised to it where that is needed. A model that has suppression is refused.
// `nms` may be NULL.
TENON_API tenon_status tenon_model_attach_nms(const tenon_model *model,
                                              const tenon_nms_options *nms,
                                              const tenon_edit_options *options,
                                              tenon_model **edited, tenon_edit_report **report);

// Undoes that, in either form. If another tool attached an EfficientNMS_TRT, the outputs become
// that node's inputs.
TENON_API tenon_status tenon_model_remove_nms(const tenon_model *model,
                                              const tenon_edit_options *options,
                                              tenon_model **edited, tenon_edit_report **report);

TENON_END_DECLS
#endif
