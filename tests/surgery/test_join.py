"""Joining a pillar encoder to its backbone."""

import numpy as np
import onnx
import pytest
from onnx import helper

import tenon
from support.oracle import assert_agree, make_model, run_onnxruntime
from support.pillars import RECIPE, Network, assert_same_objects, pillars_of, scan
from tenon._file_stamp import data_files

node = helper.make_node

NETWORK = Network()
POINTS = scan(400)


def load(model):
    return tenon.Model(model.SerializeToString())


def checked(model, tmp_path):
    model.save(tmp_path / "joined.onnx")
    onnx.checker.check_model(tmp_path / "joined.onnx", full_check=True)
    return onnx.load(tmp_path / "joined.onnx")


@pytest.mark.parametrize("backend", ["cpu", "openvino", "onnxruntime"])
@pytest.mark.parametrize(
    "encoder", [NETWORK.encoder(), NETWORK.masked_encoder(500)], ids=["P", "500"]
)
def test_a_pair_finds_what_the_whole_network_does(backend, encoder):
    backbone = load(NETWORK.backbone(("H", "W")))
    recipe = RECIPE | {"score": 0.06}
    pipeline = tenon.Pipeline(backbone, backend, encoder=encoder.SerializeToString(), **recipe)
    for points in POINTS, scan(5000), POINTS[:5]:
        assert_same_objects(pipeline(points), NETWORK.detect(points, recipe))
    assert len(pipeline(POINTS[:0])) == 0


def test_padding_reaches_no_cell(tmp_path):
    joined = checked(
        load(NETWORK.backbone()).join_encoder(load(NETWORK.masked_encoder(50))), tmp_path
    )
    fed = tenon.Pipeline(tmp_path / "joined.onnx", **RECIPE).preprocess_cloud(POINTS[:9])
    features, _, cells = pillars_of(POINTS[:9])
    assert (fed["pillars"].shape, fed["cells"].tolist()) == ((1, 50, 8, 9), cells.tolist())
    wanted = NETWORK.maps(NETWORK.encode(features), cells)[0].reshape(1, 10, 12, -1)
    assert_agree(run_onnxruntime(joined, fed)["b"], np.float32(wanted).transpose(0, 3, 1, 2), 1e-5)


def respelt_encoder():
    """Operators whose spelling has changed since its opset 11, one of them in a subgraph."""
    branch = [node("ReduceMean", ["joined"], ["mean"], axes=[1], keepdims=0)]
    output = helper.make_tensor_value_info("mean", onnx.TensorProto.FLOAT, None)
    branch = helper.make_graph(branch, "branch", [], [output])
    nodes = [
        node("MatMul", ["input", "w"], ["product"]),
        node("Split", ["product"], ["left", "right"], axis=2),
        node("Split", ["right"], ["few", "many"], axis=2, split=[3, 5]),
        node("Softmax", ["left"], ["shares"], axis=2),
        node("Unsqueeze", ["few"], ["deep"], axes=[3]),
        node("ReduceSum", ["deep"], ["total"], axes=[3]),
        node("Squeeze", ["total"], ["flat"], axes=[3]),
        node("Dropout", ["many"], ["kept"], ratio=0.5),
        node("Concat", ["flat", "shares", "kept"], ["joined"], axis=2),
        node("If", ["yes"], ["rows"], then_branch=branch, else_branch=branch),
    ]
    constants = {"w": NETWORK.front["w"], "yes": True}
    return make_model(nodes, {"input": ["P", 8, 9]}, {"rows": ["P", 16]}, constants, 11)


@pytest.mark.parametrize(
    ("encoder", "backbone_opset", "opset"),
    [
        (NETWORK.encoder(opset=9), 10, 11),
        (NETWORK.encoder(opset=17), 9, 17),
        (respelt_encoder(), 13, 13),
        (respelt_encoder(), 21, 21),
    ],
)
def test_files_of_two_opsets_are_brought_to_one(tmp_path, encoder, backbone_opset, opset):
    backbone = load(NETWORK.backbone(opset=backbone_opset))
    joined = checked(backbone.join_encoder(load(encoder)), tmp_path)
    assert [entry.version for entry in joined.opset_import] == [opset]
    features, _, cells = pillars_of(POINTS)
    rows = run_onnxruntime(encoder, {"input": features})["rows"]
    wanted = np.float32(NETWORK.maps(rows, cells)[1]).reshape(1, 10, 12, -1).transpose(0, 3, 1, 2)
    feeds = {"pillars": features, "cells": cells}
    assert_agree(run_onnxruntime(joined, feeds)["c"], wanted, 1e-5)
    assert_agree(tenon.Session(backbone.join_encoder(load(encoder))).run(feeds)["c"], wanted, 1e-5)


def test_the_data_files_of_both_are_listed(tmp_path):
    for name, model in {"backbone": NETWORK.backbone(), "encoder": NETWORK.encoder()}.items():
        external = {"save_as_external_data": True, "size_threshold": 100}
        onnx.save(model, tmp_path / f"{name}.onnx", location=f"{name}.data", **external)
    backbone, encoder = (tenon.Model(tmp_path / f"{name}.onnx") for name in ["backbone", "encoder"])
    joined = backbone.join_encoder(encoder)
    assert [path.name for path in data_files(joined._handle)] == ["backbone.data", "encoder.data"]


def test_a_float16_encoder_feeds_a_float32_backbone(tmp_path):
    nodes = [node("MatMul", ["x", "w"], ["y"]), node("ReduceMax", ["y"], ["rows"], axes=[1])]
    weights = {"w": np.float16(NETWORK.front["w"])}
    encoder = make_model(nodes, {"x": (np.float16, ["P", 8, 9])}, ["rows"], weights)
    joined = checked(load(NETWORK.backbone()).pack(encoder=load(encoder), **RECIPE), tmp_path)
    features, _, cells = pillars_of(POINTS)
    wanted = NETWORK.maps((features @ NETWORK.front["w"]).max(1), cells)[0].reshape(1, 10, 12, -1)
    given = run_onnxruntime(joined, tenon.Pipeline(load(joined)).preprocess_cloud(POINTS))["b"]
    assert_agree(given, np.float32(wanted).transpose(0, 3, 1, 2), 1e-2)


def test_pack_makes_one_file_that_needs_no_flags(tenon_cli, tmp_path):
    backbone, encoder, packed = (tmp_path / f"{name}.onnx" for name in ("back", "front", "one"))
    onnx.save(NETWORK.backbone(), backbone)
    onnx.save(NETWORK.masked_encoder(500), encoder)
    flags = [
        f"--{key.replace('_', '-')}={','.join(map(str, np.ravel(value)))}"
        for key, value in RECIPE.items()
    ]
    done = tenon_cli("pack", backbone, "--encoder", encoder, "-o", packed, *flags)
    assert "verified that the outputs suit the recipe" in done.stdout, done.stderr
    assert packed.stat().st_size < backbone.stat().st_size + encoder.stat().st_size + 3000
    assert_same_objects(tenon.Pipeline(packed)(POINTS), NETWORK.detect(POINTS))
    assert_same_objects(
        tenon.Pipeline(tenon.Model(packed).simplify())(POINTS), NETWORK.detect(POINTS)
    )
    assert not {"resize", "mean", "baked"} & set(tenon.Model(packed).recipe)

    for more, words in [
        (["--bake"], "--bake is for images"),
        (["--encoder", encoder], "has its encoder already"),
        (["--anchor-rotations", "0"], "3 anchors need"),
    ]:
        done = tenon_cli("pack", packed, "-o", tmp_path / "no.onnx", *more)
        assert done.returncode
        assert words in done.stderr
    assert not (tmp_path / "no.onnx").exists()


def flattening_softmax():
    nodes = [node("Softmax", ["x"], ["y"]), node("ReduceMax", ["y"], ["rows"], axes=[1])]
    return make_model(nodes, {"x": ["P", 8, 16]}, ["rows"], opset=11)


@pytest.mark.parametrize(
    ("backbone", "encoder", "recipe", "words"),
    [
        (NETWORK.encoder(), NETWORK.backbone(), {}, "give the backbone as the model"),
        (NETWORK.backbone(), NETWORK.backbone(), {}, "the encoder: it must have one output, not 3"),
        (
            NETWORK.backbone(),
            NETWORK.whole(),
            {},
            "the encoder: it must take .* but it takes 'cells'",
        ),
        (NETWORK.backbone(), Network(channels=5).encoder(9), {}, r"gives \[9,5\], which is not"),
        (NETWORK.backbone(), flattening_softmax(), {}, "opset 11 to 17.*Softmax.*several axes"),
        (NETWORK.backbone(("H", "W")), NETWORK.encoder(), {}, "there is no recipe"),
        (
            NETWORK.backbone(),
            NETWORK.encoder(),
            {"preset": "yolox"},
            "not apply to the task 'detect'",
        ),
        (NETWORK.backbone(), NETWORK.encoder(), {"preset": "pointpillars"}, "496 rows and 432"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_pair_that_does_not_fit_is_refused(backbone, encoder, recipe, words):
    with pytest.raises(tenon.Error, match=words):
        load(backbone).join_encoder(load(encoder), **recipe)
