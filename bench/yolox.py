"""The script that `tenon run --preset yolox --json` replaces: yolox.py MODEL PHOTO THREADS."""

import json
import sys

import cv2
import numpy as np
import onnxruntime

SCORE, IOU, STRIDES = 0.25, 0.45, (8, 16, 32)


def main(model: str, photo: str, threads: str) -> None:
    cv2.setNumThreads(int(threads))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(threads)
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    (port,) = session.get_inputs()
    size = np.array(port.shape[:1:-1])

    image = cv2.imread(photo)
    sides = np.array(image.shape[1::-1])
    scale = (size / sides).min()
    width, height = (sides * scale).astype(int)
    canvas = np.full((*size[::-1], 3), 114, np.uint8)
    canvas[:height, :width] = cv2.resize(image, (width, height))
    ((rows,),) = session.run(None, {port.name: cv2.dnn.blobFromImage(canvas)})

    grids = [np.indices(size[::-1] // stride)[::-1].reshape(2, -1).T for stride in STRIDES]
    strides = np.repeat(STRIDES, [len(grid) for grid in grids])[:, None]
    likely = rows[:, 4] > SCORE
    rows, cells, strides = rows[likely], np.vstack(grids)[likely], strides[likely] / scale
    centres, sizes = (rows[:, :2] + cells) * strides, np.exp(rows[:, 2:4]) * strides
    classes, scores = rows[:, 5:].argmax(1), rows[:, 5:].max(1) * rows[:, 4]
    boxes = np.hstack([centres - sizes / 2, sizes])
    kept = cv2.dnn.NMSBoxesBatched(boxes, scores, classes.astype(np.int32), SCORE, IOU)
    corners = np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, np.tile(sides, 2))
    found = [
        {"box": corners[i].tolist(), "score": float(scores[i]), "class": int(classes[i])}
        for i in kept
    ]
    print(json.dumps({"instances": found}))


if __name__ == "__main__":
    main(*sys.argv[1:])
