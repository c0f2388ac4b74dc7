"""Every key and preset, packed or as flags, and Ultralytics' metadata. See fuzz_recipe.c."""

import re
from pathlib import Path

SOURCE = "".join(
    path.read_text() for path in sorted((Path(__file__).parents[3] / "src/recipe").rglob("*.c"))
)
# The names of keys, presets, heads and choices, so that new ones are tried too.
WORDS = sorted({w for text in re.findall(r'"([\w|.-]+)"', SOURCE) for w in text.split("|") if w})
WORDS += ["\n--", "\ntenon.", "\n>=1,", "\v", "\\u", "\\ud83d", "1e9", "1e-6", "2147483648"]
MAX_BYTES = 1024
RUNS = 4000

RECIPES = [
    "task=classify size=224 resize=crop crop-fraction=0.875 mean=1,2,3 std=255 labels=a\vb",
    "task=matte sizing=modnet multiple=32 baked=true matte-filter=area pad=114",
    "task=detect head=rows columns=batch,class,score,x1,y1,x2,y2,_ iou=0.5 size=64x32",
    "task=detect head=yolov5-raw anchors=10,13,16,30 max=5",
    "task=detect head=yolov8 keypoints=17x3",
    "task=detect head=instances fields=boxes=a,scores=b,depth=c,_=d",
    "task=detect3d range=0,-4,-3,8,4,1 voxel-size=0.5,0.5,4 anchor-sizes=1,2,3 anchor-bottoms=-1 "
    "anchor-range=0,-4,8,4 features=x,y,z",
    "task=segment3d network=randlanet cell=0.06 ratios=4,4 features=x,y,z,r,g,b",
]
OUTPUTS = ["1,84,8400", "1,8400,85", "1,300,6", "1,1000", "1,1,640,640", "1,9,4\n>=1,9,2"]
NAMES = r"""{0: 'cat', 1: "caf\xe9 \ud83d\udc36", '2': 7}"""


def seeds():
    for recipe in RECIPES:
        yield "".join(f"--{pair}\n" for pair in recipe.split())
        yield "".join(f"tenon.{pair}\n" for pair in f"format=1 {recipe}".split()) + "--std=255.0"
    for preset in "imagenet", "yolox", "detr", "modnet", "torchvision", "pointpillars":
        yield f"--preset={preset}\ntenon.instances.fields=boxes=a\n--sizing=source\n>=1,9,3"
    for task in "classify", "detect", "segment", "pose", "obb", "semantic":
        yield f"task={task}\nimgsz=[64, 32]\nkpt_shape=(17, 3)\nnames={NAMES}\n>=1,300,7"
    yield "stride=32\nnames=['a', 'b']\n--preset=yolov5"
    for outputs in OUTPUTS:
        yield f"<=1,3,640,640\n>={outputs}"
