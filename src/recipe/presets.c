#include "recipe/presets.h"

typedef struct bundle {
    const char *name;
    const tn_entry *entries;
} bundle;

#define ENTRIES(...) ((const tn_entry[]){__VA_ARGS__, {NULL, NULL}})

// clang-format off
#define YOLO_LETTERBOX {"size", "640x640"}, {"resize", "letterbox"}, {"pad", "114"}
#define IMAGENET_VALUES {"mean", "123.675,116.28,103.53"}, {"std", "58.395,57.12,57.375"}
#define SHORT_SIDE_800 {"size", "800"}, {"sizing", "short-side"}, {"max-side", "1333"}, \
                       {"filter", "pillow-bilinear"}
#define KPCONV {"task", "segment3d"}, {"network", "kpconv"}, {"patch-points", "20000"}, \
               {"recenter", "xyz"}
#define RANDLANET {"task", "segment3d"}, {"network", "randlanet"}, {"neighbors", "16"}, \
                  {"recenter", "xy"}
#define SEMANTIC_KITTI {"cell", "0.06"}, \
    {"labels", "car\nbicycle\nmotorcycle\ntruck\nother-vehicle\nperson\nbicyclist\nmotorcyclist\n" \
               "road\nparking\nsidewalk\nother-ground\nbuilding\nfence\nvegetation\ntrunk\n" \
               "terrain\npole\ntraffic-sign"}
#define S3DIS {"cell", "0.04"}, \
    {"labels", "ceiling\nfloor\nwall\nbeam\ncolumn\nwindow\ndoor\ntable\nchair\nsofa\nbookcase\n" \
               "board\nclutter"}

static const bundle presets[] = {
    {"imagenet", ENTRIES({"task", "classify"}, {"size", "224x224"}, {"resize", "crop"},
                         {"crop-fraction", "0.875"}, {"rounding", "down"},
                         {"filter", "pillow-bilinear"}, IMAGENET_VALUES)},
    {"modnet", ENTRIES({"task", "matte"}, {"size", "512"}, {"sizing", "modnet"}, {"multiple", "32"},
                       {"filter", "auto"}, {"mean", "127.5"}, {"std", "127.5"},
                       {"matte-filter", "area"})},
    {"yolov5", ENTRIES(YOLO_LETTERBOX, {"std", "255"}, {"head", "yolov5"})},
    {"yolov7", ENTRIES(YOLO_LETTERBOX, {"std", "255"}, {"head", "yolov5"})},
    {"yolov8", ENTRIES(YOLO_LETTERBOX, {"std", "255"}, {"head", "yolov8"}, {"iou", "0.7"})},
    {"yolov10", ENTRIES(YOLO_LETTERBOX, {"std", "255"}, {"head", "yolov10"})},
    {"yolox", ENTRIES(YOLO_LETTERBOX, {"align", "top-left"}, {"rounding", "down"},
                      {"color", "bgr"}, {"head", "yolox"})},
    {"detr", ENTRIES(SHORT_SIDE_800, IMAGENET_VALUES, {"head", "detr"})},
    {"rtdetr", ENTRIES({"size", "640x640"}, {"std", "255"}, {"head", "rtdetr"})},
    {"torchvision", ENTRIES({"sizing", "source"}, {"std", "255"}, {"head", "instances"})},
    {"detectron2", ENTRIES(SHORT_SIDE_800, {"color", "bgr"}, {"head", "instances"})},
    {"kpconv", ENTRIES(KPCONV, SEMANTIC_KITTI, {"patch-radius", "4"}, {"features", "1,z"})},
    {"kpconv-s3dis", ENTRIES(KPCONV, S3DIS, {"patch-radius", "1.5"}, {"features", "1,z,r,g,b"},
                             {"field-std", "255"})},
    {"randlanet", ENTRIES(RANDLANET, SEMANTIC_KITTI, {"patch-points", "45056"},
                          {"ratios", "4,4,4,4"}, {"features", "x,y,z"})},
    {"randlanet-s3dis", ENTRIES(RANDLANET, S3DIS, {"patch-points", "40960"},
                                {"ratios", "4,4,4,4,2"}, {"features", "x,y,z,r,g,b"})},
    {"pointpillars", ENTRIES({"task", "detect3d"}, {"labels", "Pedestrian\nCyclist\nCar"},
                             {"range", "0,-39.68,-3,69.12,39.68,1"}, {"voxel-size", "0.16"},
                             {"anchor-range", "0,-39.68,70.4,39.68"},
                             {"anchor-sizes", "0.6,0.8,1.73,0.6,1.76,1.73,1.6,3.9,1.56"},
                             {"anchor-bottoms", "-0.6,-0.6,-1.78"})},
    {NULL, NULL},
};

static const bundle tasks[] = {
    {"classify", ENTRIES({"max", "5"})},
    {"detect", ENTRIES({"max", "300"}, {"score", "0.25"})},
    {"detect3d", ENTRIES({"max", "1000"}, {"score", "0.1"}, {"iou", "0.01"}, {"pairs", "all"},
                         {"features", "x,y,z,intensity,x-mean,y-mean,z-mean,x-center,y-center"})},
    {NULL, NULL},
};
// clang-format on

const char *tn_entries_find(const tn_entry *entries, const char *key) {
    for (; entries && entries->key; entries++)
        if (tn_equal(entries->key, key))
            return entries->value;
    return NULL;
}

static const tn_entry *find_bundle(const bundle *bundles, const char *name) {
    for (; name && bundles->name; bundles++)
        if (tn_equal(bundles->name, name))
            return bundles->entries;
    return NULL;
}

const tn_entry *tn_preset_entries(const char *name) {
    return find_bundle(presets, name);
}

const tn_entry *tn_task_entries(const char *name) {
    return find_bundle(tasks, name);
}

tn_phrase tn_preset_names(void) {
    tn_phrase names = {""};
    for (const bundle *preset = presets; preset->name; preset++)
        tn_phrase_append(&names, "%s%s", *names.text ? "|" : "", preset->name);
    return names;
}
