"""Small point segmenters that use every input, and docs/point-clouds/segment3d.md in NumPy."""

import itertools
from dataclasses import dataclass

import numpy as np
import onnxruntime
from onnx import helper

from .oracle import make_model
from .points import neighbours, squared_distances, subsample

WIDTH = 8


class _Builder:
    def __init__(self, batched, index_type):
        self.batch, self.index_type = [1] if batched else [], index_type
        self.nodes, self.inputs, self.constants = [], {}, {}
        self.random = np.random.default_rng(5)

    def op(self, kind, *operands, **attributes):
        names = [each if isinstance(each, str) else self.constant(each) for each in operands]
        self.nodes.append(helper.make_node(kind, names, [f"v{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def constant(self, values):
        name = f"c{len(self.constants)}"
        self.constants[name] = values
        return name

    def input(self, name, rows, columns, is_index=False):
        self.inputs[name] = (
            self.index_type if is_index else np.float32,
            [*self.batch, rows, columns],
        )
        return self.op("Squeeze", name, np.array([0])) if self.batch else name

    def linear(self, values, inner, outer=WIDTH, gain=1.5):
        weights = self.random.normal(size=(inner, outer)) * gain / np.sqrt(inner)
        return self.op("MatMul", values, weights.astype(np.float32))

    def gather(self, values, indices, width=WIDTH, shadow=None):
        if shadow is not None:
            values = self.op("Concat", values, np.full((1, width), shadow, np.float32), axis=0)
        return self.op("Gather", values, indices)

    def first(self, rows):
        return self.op("Gather", rows, np.array(0), axis=1)

    def finish(self, values, rows, classes, softmax):
        # Centred, or one class would win everywhere.
        values = self.op("Sub", values, self.op("ReduceMean", values, axes=[0]))
        values = self.linear(values, WIDTH, classes)
        if softmax:
            values = self.op("Softmax", values)
        if self.batch:
            values = self.op("Unsqueeze", values, np.array([0]))
        # Nothing may depend on the order of the inputs.
        inputs = {
            str(name): self.inputs[name] for name in self.random.permutation(list(self.inputs))
        }
        return make_model(
            self.nodes, inputs, {values: [*self.batch, rows, classes]}, self.constants
        )


def _encode(net, values, points, near, shadows):
    """Mixes each point's neighbours, weighted by where they lie."""
    around = net.gather(points, near, 3, 1e6 if shadows else None)
    steps = net.op("Sub", around, net.op("Unsqueeze", points, np.array([1])))
    weights = net.op("Tanh", net.linear(steps, 3, gain=4))
    mixed = net.op("Mul", weights, net.gather(values, near, shadow=0 if shadows else None))
    total = net.op("ReduceSum", mixed, np.array([1]), keepdims=0)
    return net.op("Tanh", net.op("Add", values, net.linear(total, WIDTH, gain=0.3)))


def _pool(net, values, pools, shadow=None):
    return net.op("ReduceMax", net.gather(values, pools, shadow=shadow), axes=[1], keepdims=0)


def _decode(net, values, skips, shadow=None):
    for skip, upsamples in reversed(skips):
        coarse = net.first(net.gather(values, upsamples, shadow=shadow))
        values = net.op("Add", skip, net.linear(coarse, WIDTH, gain=0.5))
    return values


def kpconv(
    features=2,
    levels=3,
    classes=19,
    *,
    index_type=np.int64,
    last="unused",
    width=None,
    softmax=False,
):
    """`last` is how the last level's pools and upsamples are declared: unused, empty or absent."""
    net, skips = _Builder(False, index_type), []
    values = net.op("Tanh", net.linear(net.input("features", "n0", features), features))
    for level in range(levels):
        rows, below = f"n{level}", f"n{level + 1}"
        points = net.input(f"points{level}", rows, 3)
        near = net.input(f"neighbors{level}", rows, width, True)
        values = _encode(net, values, points, near, shadows=True)
        if level < levels - 1:
            skips.append((values, net.input(f"upsamples{level}", rows, width, True)))
            values = _pool(net, values, net.input(f"pools{level}", below, width, True), 0)
    for name in ("pools", "upsamples") if last != "absent" else ():
        net.input(f"{name}{levels - 1}", *((0, 1) if last == "empty" else (None, None)), True)
    return net.finish(_decode(net, values, skips, 0), "n0", classes, softmax)


def randlanet(
    features=3, levels=2, classes=19, *, index_type=np.int64, sizes=None, k=None, batched=True
):
    """`sizes` fixes the points of each level, and of the one after the last."""
    net, skips = _Builder(batched, index_type), []
    sizes = sizes or [f"n{level}" for level in range(levels + 1)]
    values = net.op("Tanh", net.linear(net.input("features", sizes[0], features), features))
    for level, (rows, below) in enumerate(itertools.pairwise(sizes)):
        points = net.input(f"coords{level}", rows, 3)
        near = net.input(f"neighbor_indices{level}", rows, k, True)
        values = _encode(net, values, points, near, shadows=False)
        skips.append((values, net.input(f"interp_idx{level}", rows, 1, True)))
        values = _pool(net, values, net.input(f"sub_idx{level}", below, k, True))
    return net.finish(_decode(net, values, skips), sizes[0], classes, False)


def erratic():
    """Its answer for a point changes from patch to patch, so every patch and its weight show."""
    net = _Builder(False, np.int64)
    values = net.op("Sin", net.linear(net.input("features", "n", 3), 3, gain=30))
    return net.finish(values, "n", 19, False)


def scramble(numbers):
    z = np.asarray(numbers, np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> np.uint64(31)


@dataclass
class Procedure:
    """Its fields are the recipe's keys. A cloud's columns are x, y, z and the features' others."""

    network: str
    cell: float
    patch_points: int
    features: str
    recenter: str
    patch_radius: float = 0
    conv_radius: float = 2.5
    neighbors: int = 0
    ratios: tuple[int, ...] | None = None
    field_mean: float = 0
    field_std: float = 1

    def patches(self, points):
        """The points that each patch's rows are."""
        coverage = (scramble(np.arange(len(points))) >> np.uint64(11)) * 2.0**-53 * 0.001
        for number in itertools.count(1):
            if coverage.min(initial=1) > 0.5:
                return
            squares = squared_distances(points[[coverage.argmin()]], points)[0]
            members = np.argsort(squares, kind="stable")[: self.patch_points]
            members = members[squares[members] <= (self.patch_radius or np.inf) ** 2]
            coverage[members] += (1 - squares[members] / (squares[members].max() or 1)) ** 2
            if self.network == "kpconv":
                yield np.sort(members)
                continue
            if len(points) < self.patch_points:
                members = np.arange(self.patch_points)
            yield members[np.argsort(scramble(number << 32 | members))] % len(points)

    def _within(self, queries, points, radius, width):
        table = neighbours(queries, points, width, radius)[0]
        return table if width else table[:, : self.neighbors or None]

    def _kpconv_levels(self, points, levels, width):
        for level in range(levels):
            cell = float(np.float32(self.cell)) * 2**level
            radius, below = self.conv_radius * cell, subsample(points, 2 * cell)[0]
            pools = upsamples = np.zeros((0, 1))
            if level < levels - 1:
                pools = self._within(below, points, radius, width)
                upsamples = self._within(points, below, 2 * radius, width)
            yield f"points{level}", points
            yield f"neighbors{level}", self._within(points, points, radius, width)
            yield f"pools{level}", pools
            yield f"upsamples{level}", upsamples
            points = below

    def _randlanet_levels(self, points, levels):
        for level in range(levels):
            below = points[: len(points) // self.ratios[level]]
            near = neighbours(points, points, self.neighbors)[0]
            near = near[:, np.arange(self.neighbors) % len(points)]
            yield f"coords{level}", points
            yield f"neighbor_indices{level}", near
            yield f"sub_idx{level}", near[: len(below)]
            yield f"interp_idx{level}", neighbours(points, below, 1)[0]
            points = below

    def inputs(self, model, rows):
        """What a model is fed for a patch of these rows."""
        moved = [axis in self.recenter for axis in "xyz"]
        points = (rows[:, :3] - rows[:, :3].astype(np.float64).mean(axis=0) * moved).astype("f4")
        fields = iter((rows[:, 3:].T - np.float32(self.field_mean)) / np.float32(self.field_std))
        known = dict(zip("xyz1", [*points.T, np.ones(len(rows))], strict=True))
        columns = [known[f] if f in known else next(fields) for f in self.features.split(",")]
        types = {value.name: value.type.tensor_type for value in model.graph.input}
        levels = 1 + max((int(name[-1]) for name in types if name != "features"), default=0)
        if self.network == "kpconv":
            width = types["neighbors0"].shape.dim[-1].dim_value or None
            made = dict(self._kpconv_levels(points, levels, width))
        else:
            made = dict(self._randlanet_levels(points, levels))
        made["features"] = np.stack(columns, axis=1)
        return {
            name: np.array(
                made[name],
                helper.tensor_dtype_to_np_dtype(kind.elem_type),
                ndmin=len(kind.shape.dim),
            )
            for name, kind in types.items()
        }

    def subsampled(self, cloud):
        return subsample(cloud[np.isfinite(cloud).all(axis=1)], self.cell)[0]

    def first_inputs(self, model, cloud):
        points = self.subsampled(cloud)
        return self.inputs(model, points[next(self.patches(points))])

    def scores(self, model, cloud):
        """[N,classes], with NaN for the points that are left out. ONNX Runtime runs the model."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        points = self.subsampled(cloud)
        scores = np.zeros((len(points), session.get_outputs()[0].shape[-1]), np.float32)
        for rows in self.patches(points):
            fresh = session.run(None, self.inputs(model, points[rows]))[0].reshape(len(rows), -1)
            if model.graph.node[-1].op_type != "Softmax":
                fresh = np.exp(fresh) / np.exp(fresh).sum(axis=1, keepdims=True)
            for point, row in {point: row for row, point in enumerate(rows)}.items():
                scores[point] = 0.95 * scores[point] + 0.05 * fresh[row]
        every = np.full((len(cloud), scores.shape[1]), np.nan, np.float32)
        kept = np.flatnonzero(np.isfinite(cloud).all(axis=1))
        for start in range(0, len(kept), 256):
            some = kept[start : start + 256]
            every[some] = scores[squared_distances(cloud[some], points).argmin(axis=1)]
        return every
