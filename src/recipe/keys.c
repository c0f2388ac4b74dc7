#include "recipe/keys.h"

#include <limits.h>
#include <math.h>
#include <pthread.h>

#include "recipe/head.h"

// A preset has no field: it only supplies the values of other keys.
static tenon_status parse_preset(const tn_key *key, const char *text, void *field) {
    (void)key, (void)field;
    if (!tn_preset_entries(text))
        return tn_bad_argument("'%s' is not one of %s", text, tn_preset_names().text);
    return TENON_OK;
}

static const char task_names[] = "classify|detect|matte|segment|detect3d|segment3d";

tn_phrase tn_task_name(tenon_task task) {
    const char *start = task_names;
    for (tenon_task before = TENON_TASK_CLASSIFY; before < task; before++)
        start += strcspn(start, "|") + 1;
    tn_phrase name = {""};
    tn_phrase_append(&name, "%.*s", (int)strcspn(start, "|"), start);
    return name;
}

bool tenon_task_takes_clouds(tenon_task task) {
    return task == TENON_TASK_DETECT3D || task == TENON_TASK_SEGMENT3D;
}

static tenon_status parse_task(const tn_key *key, const char *text, void *field) {
    int index;
    TN_TRY(tn_parse_choice(key, text, &index));
    *(tenon_task *)field = TENON_TASK_CLASSIFY + index;
    return TENON_OK;
}

static tenon_status parse_labels(const tn_key *key, const char *text, void *field) {
    (void)key;
    return tn_labels_parse(text, field);
}

static tenon_status parse_fields(const tn_key *key, const char *text, void *field) {
    (void)key;
    return tn_fields_parse(text, field);
}

static tenon_status parse_head(const tn_key *key, const char *text, void *field) {
    (void)key;
    const tn_head *head = *(const tn_head **)field = tn_head_find(text);
    return head ? TENON_OK : tn_bad_argument("'%s' is not one of %s", text, tn_head_names().text);
}

static tenon_status parse_input_size(const tn_key *key, const char *text, void *field) {
    tn_settings *settings = (tn_settings *)((char *)field - key->offset);
    settings->size_is_exact = strpbrk(text, "xX") != NULL;
    return tn_parse_size(key, text, field);
}

static tenon_status parse_levels(const tn_key *key, const char *text, void *field) {
    TN_TRY(tn_parse_triple(key, text, field));
    for (const double *level = field; level < (double *)field + 3; level++)
        if (*level != floor(*level))
            return tn_bad_argument("'%s' is not in whole pixel levels, such as 114", text);
    return TENON_OK;
}

static tenon_status parse_network(const tn_key *key, const char *text, void *field) {
    tn_patching *patching = field;
    patching->has_network = true;
    return tn_parse_choice(key, text, &patching->network);
}

// The forms of the two keys whose names come from other tables. They are filled on first use.
static tn_phrase preset_form, head_form;

static void fill_forms(void) {
    preset_form = tn_preset_names();
    head_form = tn_head_names();
}

#define AT(field) offsetof(tn_settings, field)
#define DETECTORS (TN_FOR(DETECT) | TN_FOR(DETECT3D))

// clang-format off
const tn_key tn_keys[] = {
    {"preset", preset_form.text, "The values for a family of models. The rest override its parts.",
     parse_preset, .tasks = TN_FOR_ALL},
    {"task", task_names, "What the model does.", parse_task, AT(task), NULL, TN_FOR_ALL},
    {"labels", "TEXT", "The classes' names: a name, or index,name, on each line.",
     parse_labels, AT(labels), NULL, TN_FOR_ALL},

    {"size", "WxH", "The input's size, if the model does not fix it.",
     parse_input_size, AT(size), .low = 1, .high = 65536},
    {"sizing", "fixed|source|short-side|modnet", "How a size that is not fixed follows the image's.",
     tn_parse_choice, AT(sizing.rule), "fixed"},
    {"max-side", "N", "The longest side that the sizing 'short-side' gives.",
     tn_parse_integer, AT(sizing.max_side), "65536", .low = 1, .high = 65536},
    {"multiple", "N", "A size that follows the image's is made a multiple of this.",
     tn_parse_integer, AT(sizing.multiple), "1", .low = 1, .high = 1024},
    {"baked", "true|false", "The graph resizes and normalises; `tenon pack --bake` sets this.",
     tn_parse_switch, AT(baked), "false"},
    {"resize", "stretch|letterbox|crop", "How the image is made to fit.",
     tn_parse_choice, AT(preprocessing.fit.resize), "stretch"},
    {"filter", "nearest|bilinear|area|pillow-bilinear|pillow-bicubic|auto",
     "The resize filter. The first three are OpenCV's.",
     tn_parse_choice, AT(preprocessing.filter), "bilinear"},
    {"align", "center|top-left", "Where a letterbox or a crop lies.",
     tn_parse_choice, AT(preprocessing.fit.align), "center"},
    {"rounding", "nearest|down", "How the resized image's sides are rounded.",
     tn_parse_choice, AT(preprocessing.fit.rounding), "nearest"},
    {"crop-fraction", "F", "How much of the short side a crop keeps.",
     tn_parse_number, AT(preprocessing.fit.crop_fraction), "1", .low = 0.01, .high = 1},
    {"pad", "N[,N,N]", "The pixel level around a letterbox.",
     parse_levels, AT(preprocessing.pad), "0", .high = 255},
    {"color", "rgb|bgr", "The model's channel order.",
     tn_parse_choice, AT(preprocessing.color), "rgb"},
    {"mean", "N[,N,N]", "A value is (pixel - mean) / std, with pixels from 0 to 255.",
     tn_parse_triple, AT(preprocessing.mean), "0", .low = -1e6, .high = 1e6},
    {"std", "N[,N,N]", "The divisor: 255 gives values from 0 to 1.",
     tn_parse_triple, AT(preprocessing.std), "1", .low = 1e-3, .high = 1e6},

    {"score", "S", "Keep the results that score over this.",
     tn_parse_number, AT(score), NULL, TN_FOR(CLASSIFY) | DETECTORS, .high = 1},
    {"max", "K", "Keep at most this many results.",
     tn_parse_integer, AT(max), NULL, TN_FOR(CLASSIFY) | DETECTORS, 1, INT_MAX},
    {"activation", "auto|softmax|sigmoid|none", "What turns the output into probabilities.",
     tn_parse_choice, AT(activation), "auto",
     TN_FOR(CLASSIFY) | TN_FOR(MATTE) | TN_FOR(SEGMENT) | TN_FOR(SEGMENT3D)},
    {"matte-filter", "nearest|bilinear|area", "How a matte is resized back to the image.",
     tn_parse_choice, AT(matte_filter), "bilinear", TN_FOR(MATTE)},

    {"head", head_form.text, "How a detector's outputs are laid out.",
     parse_head, AT(head), NULL, TN_FOR(DETECT)},
    {"iou", "T", "Drop a box whose IoU with a better one is over this.",
     tn_parse_number, AT(iou), "0.45", DETECTORS, .high = 1},
    {"agnostic", "true|false", "Let boxes of different classes suppress each other.",
     tn_parse_switch, AT(agnostic), "false", DETECTORS},
    {"pairs", "best|all", "Keep each box's best class, or all that score enough.",
     tn_parse_choice, AT(pairs), "best", DETECTORS},
    {"background-class", "N", "A class that is never reported, or -1.",
     tn_parse_integer, AT(background_class), "-1", TN_FOR(DETECT), -1, INT_MAX},
    {"box-coding", "corners|center", "Boxes are x1,y1,x2,y2, or a centre and a size.",
     tn_parse_choice, AT(box_coding), "corners", TN_FOR(DETECT)},
    {"box-units", "pixels|relative", "Boxes are in the input's pixels, or fractions of it.",
     tn_parse_choice, AT(box_units), "pixels", TN_FOR(DETECT)},
    {"columns", "NAMES", "For the head 'rows', such as batch,class,score,x1,y1,x2,y2.",
     tn_parse_columns, AT(columns), NULL, TN_FOR(DETECT)},
    {"anchors", "W,H,...", "For the head 'yolov5-raw': each anchor of each output, in pixels.",
     tn_parse_anchors, AT(anchors), NULL, TN_FOR(DETECT), 1e-3, 1e6},
    {"keypoints", "KxD", "Each row ends in K keypoints of 2 or 3 numbers, such as 17x3.",
     tn_parse_keypoints, AT(keypoints), NULL, TN_FOR(DETECT), 1, 65536},
    {"rotated", "true|false", "Each row ends in its box's angle, in radians.",
     tn_parse_switch, AT(rotated), "false", TN_FOR(DETECT)},
    {"fields", "NAME=OUTPUT,...", "Outputs with a row for each object, and their names in the result.",
     parse_fields, AT(fields), NULL, TN_FOR(DETECT)},

    {"range", "X,Y,Z,X,Y,Z", "The lower and then the upper limits of the points that go in pillars.",
     tn_parse_numbers, AT(detect3d.range), NULL, TN_FOR(DETECT3D), -1e9, 1e9},
    {"voxel-size", "X[,Y]", "A pillar's sides.",
     tn_parse_numbers, AT(detect3d.voxel_size), NULL, TN_FOR(DETECT3D), 1e-6, 1e9},
    {"pillar-points", "K", "The most points in a pillar. The default is the model's, or 32.",
     tn_parse_integer, AT(detect3d.pillar_points), NULL, TN_FOR(DETECT3D), 1, 65536},
    {"max-pillars", "P", "The most pillars. Those beyond it are dropped, with a warning.",
     tn_parse_integer, AT(detect3d.max_pillars), "40000", TN_FOR(DETECT3D), 1, INT_MAX},
    {"anchor-range", "X,Y,X,Y", "The first and last 3-D anchors. The default is the cells' centres.",
     tn_parse_numbers, AT(detect3d.anchor_range), NULL, TN_FOR(DETECT3D), -1e9, 1e9},
    {"anchor-sizes", "X,Y,Z,...", "The sides of each 3-D anchor, at a rotation of 0.",
     tn_parse_numbers, AT(detect3d.anchor_sizes), NULL, TN_FOR(DETECT3D), 1e-6, 1e9},
    {"anchor-bottoms", "Z,...", "The height at which each of them stands.",
     tn_parse_numbers, AT(detect3d.anchor_bottoms), NULL, TN_FOR(DETECT3D), -1e9, 1e9},
    {"anchor-rotations", "R,...", "The rotations that each of them takes, in radians.",
     tn_parse_numbers, AT(detect3d.anchor_rotations), "0,1.57", TN_FOR(DETECT3D), -7, 7},
    {"direction-offset", "R", "The rotation at which the two directions meet.",
     tn_parse_number, AT(detect3d.direction_offset), "0", TN_FOR(DETECT3D), -7, 7},
    {"yaw", "camera|lidar", "The model's rotation is KITTI's rotation_y, or goes from +x to +y.",
     tn_parse_choice, AT(detect3d.yaw), "camera", TN_FOR(DETECT3D)},
    {"candidates", "K", "How many of the best 3-D anchors are decoded.",
     tn_parse_integer, AT(detect3d.candidates), "100", TN_FOR(DETECT3D), 1, INT_MAX},

    {"features", "NAMES", "What the model is told of each point of a cloud, in order.",
     tn_parse_names, AT(features), NULL, TN_FOR(DETECT3D) | TN_FOR(SEGMENT3D)},

    {"network", "kpconv|randlanet", "Whose inputs a point segmenter takes.",
     parse_network, AT(patching), NULL, TN_FOR(SEGMENT3D)},
    {"cell", "LENGTH", "The side of the cubes in which a cloud's points are averaged first.",
     tn_parse_number, AT(patching.cell), NULL, TN_FOR(SEGMENT3D), 1e-6, 1e6},
    {"patch-points", "N", "The most points in a patch, if the model does not fix it.",
     tn_parse_integer, AT(patching.points), NULL, TN_FOR(SEGMENT3D), 1, TN_MAX_PATCH_POINTS},
    {"patch-radius", "LENGTH", "For KPConv: how far a patch reaches, or 0 for no bound.",
     tn_parse_number, AT(patching.radius), "0", TN_FOR(SEGMENT3D), 0, 1e9},
    {"conv-radius", "CELLS", "For KPConv: how far a point's neighbours reach, in its level's cells.",
     tn_parse_number, AT(patching.conv_radius), "2.5", TN_FOR(SEGMENT3D), 0.01, 100},
    {"neighbors", "K", "The most neighbours that a point has, or 0 for no bound.",
     tn_parse_integer, AT(patching.neighbors), "0", TN_FOR(SEGMENT3D), 0, 65536},
    {"ratios", "N,N,...", "For RandLA-Net: each level's points over the next one's.",
     tn_parse_integers, AT(patching.ratios), NULL, TN_FOR(SEGMENT3D), 1, TN_MAX_PATCH_POINTS},
    {"recenter", "none|xy|xyz", "The axes along which a patch's mean is moved to zero.",
     tn_parse_choice, AT(patching.recenter), "none", TN_FOR(SEGMENT3D)},
    {"field-mean", "N", "A feature other than 1, x, y and z is (field - mean) / std.",
     tn_parse_number, AT(patching.field_mean), "0", TN_FOR(SEGMENT3D), -1e9, 1e9},
    {"field-std", "N", "The divisor: 255 gives colours from 0 to 1.",
     tn_parse_number, AT(patching.field_std), "1", TN_FOR(SEGMENT3D), 1e-6, 1e9},
};
// clang-format on

tenon_status tn_key_parse(const tn_key *key, const char *text, tn_settings *settings) {
    return key->parse(key, text, (char *)settings + key->offset);
}

size_t tenon_recipe_key_count(void) {
    return TN_COUNT_OF(tn_keys);
}

const char *tenon_recipe_key_name(size_t index) {
    return index < TN_COUNT_OF(tn_keys) ? tn_keys[index].name : NULL;
}

const char *tenon_recipe_key_form(size_t index) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_forms);
    return index < TN_COUNT_OF(tn_keys) ? tn_keys[index].form : NULL;
}

const char *tenon_recipe_key_help(size_t index) {
    return index < TN_COUNT_OF(tn_keys) ? tn_keys[index].help : NULL;
}
