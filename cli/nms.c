// tenon nms: a detector with non-maximum suppression, or without it.
#include <stdlib.h>
#include <tenon/nms.h>

#include "edit.h"
#include "model_flags.h"

static const cli_flag flags[] = {
    {"head", CLI_CHOICE, "boxes|yolov5|yolov5-raw|yolov8|yolox",
     "How the outputs are laid out. The default is the recipe's, or to work it out."},
    {"form", CLI_CHOICE, "standard|tensorrt",
     "Plain ONNX (the default), or an EfficientNMS_TRT node."},
    {"score", CLI_NUMBER, "S", "Keep what scores at least this. The default is 0.25.", .most = 1},
    {"iou", CLI_NUMBER, "T",
     "Drop a box whose IoU with a better one is at least this. The default is 0.45.", .most = 1},
    {"max", CLI_INTEGER, "K", "The boxes for each image. The default is 100.", .least = 1,
     .most = INT32_MAX},
    {"agnostic", CLI_SWITCH, NULL, "Let boxes of different classes suppress each other."},
    {"pairs", CLI_CHOICE, "best|all",
     "Let only each box's best class compete, or all of them (the default)."},
    {"indices", CLI_SWITCH, NULL, "Also give det_indices, the row that each box came from."},
    {"background-class", CLI_INTEGER, "N", "A class that is never reported, or -1.", .least = -1,
     .most = INT32_MAX},
    {"box-coding", CLI_CHOICE, "corners|center",
     "The model's boxes are x1,y1,x2,y2, or a centre and a size. The default is the head's."},
    {"anchors", CLI_TEXT, "W,H,...",
     "For yolov5-raw: the size of each anchor of each output, in pixels."},
    {"remove", CLI_SWITCH, NULL, "Take NMS off, in either form."},
    {0},
};

static const cli_flag_group own_flags = {"Suppression", flags};

enum { MOST_ANCHOR_NUMBERS = 256 };

// Spaces may stand for commas, so that "10,13 16,30" can be pasted.
static tenon_status read_anchors(const char *text, float *numbers, size_t *pairs) {
    size_t count = 0;
    const char *at = text;
    for (char *end; *at && count < MOST_ANCHOR_NUMBERS; at = end + strspn(end, ", ")) {
        numbers[count] = strtof(at, &end);
        if (end == at)
            break;
        count++;
    }
    *pairs = count / 2;
    if (*at || !count || count % 2)
        return cli_misuse("--anchors: '%s' is not widths and heights, such as 10,13,16,30", text);
    return TENON_OK;
}

static tenon_status attach(const cli_arguments *arguments, const tenon_model *model,
                           const tenon_edit_options *options, tenon_model **edited,
                           tenon_edit_report **report) {
    float anchors[MOST_ANCHOR_NUMBERS];
    tenon_nms_options nms;
    tenon_nms_options_init(&nms, sizeof nms);
    nms.head = cli_text(arguments, "head", NULL);
    nms.form = cli_text(arguments, "form", NULL);
    nms.pairs = cli_text(arguments, "pairs", NULL);
    nms.box_coding = cli_text(arguments, "box-coding", NULL);
    nms.score = cli_number(arguments, "score", nms.score);
    nms.iou = cli_number(arguments, "iou", nms.iou);
    nms.max = cli_integer(arguments, "max", nms.max);
    nms.background_class = cli_integer(arguments, "background-class", nms.background_class);
    nms.agnostic = cli_has(arguments, "agnostic");
    nms.indices = cli_has(arguments, "indices");
    nms.anchors = anchors;
    if (cli_has(arguments, "anchors"))
        TN_TRY(read_anchors(cli_text(arguments, "anchors", ""), anchors, &nms.anchor_count));
    return tenon_model_attach_nms(model, &nms, options, edited, report);
}

static tenon_status take_off(const cli_arguments *arguments, const tenon_model *model,
                             const tenon_edit_options *options, tenon_model **edited,
                             tenon_edit_report **report) {
    (void)arguments;
    return tenon_model_remove_nms(model, options, edited, report);
}

static tenon_status run(const cli_arguments *arguments) {
    if (!cli_has(arguments, "remove"))
        return cli_run_edit(arguments, attach);
    TN_TRY(cli_check_only_remove(arguments, &own_flags));
    return cli_run_edit(arguments, take_off);
}

const cli_command cli_nms = {
    .name = "nms",
    .operands = "MODEL",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Append non-maximum suppression to a detector",
    .description = "Appends box decoding and non-maximum suppression, for any batch size. The "
                   "outputs become num_dets, det_boxes, det_scores and det_classes, best first and "
                   "padded with zeros.",
    .examples = "tenon nms yolov8n.onnx -o detector.onnx\n"
                "tenon nms yolox.onnx -o detector.onnx --head yolox --form tensorrt\n"
                "tenon nms detector.onnx -o plain.onnx --remove",
    .groups = {&own_flags, &cli_edit_flags, &cli_model_flags},
    .run = run,
};
