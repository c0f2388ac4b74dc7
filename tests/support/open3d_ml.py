"""Open3D-ML's own pipelines, with their random choices and hash orders pinned to Tenon's.

The choices are those of docs/point-clouds/segment3d.md. So is the rounding of cells' and spheres'
means, whose last bit can put a point in another cell of the next level. The rest is left to
Open3D-ML.
"""

import functools
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import numpy as np
import open3d.ml.torch as ml
from open3d import _ml3d
from open3d._ml3d.datasets.samplers import semseg_spatially_regular as sampling
from open3d._ml3d.datasets.utils import DataProcessing, trans_normalize
from open3d._ml3d.torch.dataloaders import concat_batcher
from open3d._ml3d.torch.models import kpconv
from open3d._ml3d.utils import Config
from scipy.spatial import KDTree

MODELS = {
    "pointpillars": ("pointpillars_kitti", ml.models.PointPillars),
    "kpconv": ("kpconv_semantickitti", ml.models.KPFCNN),
    "kpconv-s3dis": ("kpconv_s3dis", ml.models.KPFCNN),
    "randlanet": ("randlanet_semantickitti", ml.models.RandLANet),
    "randlanet-s3dis": ("randlanet_s3dis", ml.models.RandLANet),
}

_subsample = DataProcessing.grid_subsampling


def create(preset):
    """The model of the published configuration. KPConv writes a file under the current folder."""
    name, cls = MODELS[preset]
    settings = Config.load_from_file(str(Path(_ml3d.__file__).parent / "configs" / f"{name}.yml"))
    if cls is ml.models.KPFCNN:  # Or it stacks spheres, and cuts the last one at random.
        settings.model.update(min_in_points=1)
    model = cls(**settings.model, device="cpu").eval()
    model.device = "cpu"
    return model


def detect(model, scan):
    """Boxes [K,7] in Tenon's form, their scores, and their labels."""
    data = model.preprocess({"point": scan, "calib": None}, {"split": "test"})
    pipeline = ml.pipelines.ObjectDetection(model, device="cpu")
    (found,) = pipeline.run_inference(model.transform(data, {"split": "test"}))
    # A size is width, height and length. The length lies along `front`, and KITTI's objects face
    # the other way: at a yaw of zero, to the camera's right.
    boxes = [[*b.center, *b.size[[2, 0, 1]], np.arctan2(-b.front[1], -b.front[0])] for b in found]
    return np.array(boxes), np.array([b.confidence for b in found]), [b.label_class for b in found]


def as_batch(model, scan):
    """What the model's `forward` takes for the whole of a small scan. Nothing is pinned."""
    test = {"split": "test"}
    data = model.preprocess({"point": scan, "calib": None}, test)

    def everything(pc, **_):
        return pc, np.arange(len(pc)), pc[:1]

    model.trans_point_sampler = everything
    samples = [{"data": model.transform(data, test), "attr": test}]
    if isinstance(model, ml.models.RandLANet):
        return ml.dataloaders.DefaultBatcher().collate_fn(samples)["data"]
    batch = ml.dataloaders.ConcatBatcher("cpu", model.cfg.name).collate_fn(samples)
    return batch["data"] if isinstance(batch, dict) else batch


def scramble(numbers):
    z = np.asarray(numbers, np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> np.uint64(31)


def _subsample_in_order(points, labels=None, grid_size=None):
    """Each point is labelled with its cell's place, and the cells' votes say how to sort them."""
    cell = np.float32(grid_size)
    cells = np.floor((points - np.floor(points.min(0) * (1 / cell)) * cell) / cell)
    _, places, counts = np.unique(cells[:, ::-1], axis=0, return_inverse=True, return_counts=True)
    means, votes = _subsample(points, labels=places.astype(np.int32), grid_size=grid_size)
    rounded = np.stack([np.bincount(places, axis) / counts for axis in points.T], 1).astype(
        np.float32
    )
    np.testing.assert_allclose(means[votes.ravel().argsort()], rounded, rtol=1e-6, atol=1e-6)
    return rounded, np.zeros(len(rounded), np.int32)


def _recentre(points, *arguments):
    points, features = trans_normalize(points, *arguments)
    return points.astype(np.float32), features


def _sphere(model, data, attributes):
    """Without the random turn and scale, which the pipeline applies even when it tests."""
    exact = data | {"point": data["point"].astype(np.float64)}
    return type(model).transform(model, exact, attributes, is_test=True)


def _next_level(points, lengths, sampleDl):
    coarser, _ = _subsample_in_order(points, grid_size=sampleDl)
    return coarser, np.int32([len(coarser)])


def _nearest_first(queries, points, *arguments):
    rows = kpconv.batch_neighbors(queries, points, *arguments)
    padded = np.vstack([points, np.full((1, 3), np.inf)])
    distances = np.square(padded[rows] - queries[:, None]).sum(2)
    return np.take_along_axis(rows, np.lexsort((rows, distances)), 1)


class _Choices:
    """Stands in for the module `random` in the sampler."""

    def __init__(self, shuffles):
        self.shuffles, self.patches, self.filled = shuffles, 0, False

    def choices(self, members, k):
        self.filled = True
        return members[np.arange(k) % len(members)]

    def shuffle(self, members):
        self.patches += 1
        numbers = np.arange(len(members)) if self.filled else members
        keys = scramble(self.patches << 32 | numbers) if self.shuffles else numbers
        members[:] = members[keys.argsort()]


def segment(model, scan):
    """Each point's class and scores. One that is alone in its sphere is not run, and scores 0."""
    is_kpconv = isinstance(model, ml.models.KPFCNN)

    def start_coverage(sampler, loader):
        cloud = loader.cache_convert(None)["point"]
        coverage = (scramble(np.arange(len(cloud))) >> np.uint64(11)) * 2.0**-53 * 0.001
        if is_kpconv:  # Or the sampler, in passing over such a point, may run a patch too many.
            coverage[KDTree(cloud).query(cloud, [2])[0][:, 0] > model.cfg.in_radius] = 1
        sampler.possibilities, sampler.min_possibilities = [coverage], [coverage.min()]

    pins = [
        (DataProcessing, "grid_subsampling", _subsample_in_order),
        (sampling.SemSegSpatiallyRegularSampler, "initialize_with_dataloader", start_coverage),
        (sampling, "random", _Choices(shuffles=not is_kpconv)),
    ]
    if is_kpconv:
        pins += [
            (model, "transform", functools.partial(_sphere, model)),
            (kpconv, "trans_normalize", _recentre),
            (concat_batcher, "batch_grid_subsampling", _next_level),
            (concat_batcher, "batch_neighbors", _nearest_first),
        ]
    with ExitStack() as stack:
        for pin in pins:
            stack.enter_context(mock.patch.object(*pin))
        pipeline = ml.pipelines.SemanticSegmentation(model, batch_size=1, device="cpu")
        data = {"point": scan[:, :3], "feat": None, "label": np.ones(len(scan), np.int32)}
        result = pipeline.run_inference(data)
    return result["predict_labels"], result["predict_scores"]
