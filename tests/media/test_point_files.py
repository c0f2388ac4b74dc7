"""Reading point files, against plyfile, pypcd4 and NumPy."""

import io
import struct

import lzf
import numpy as np
import pypcd4
import pytest
from numpy.testing import assert_array_equal
from plyfile import PlyData, PlyElement

import tenon
from support.kitti import LABELS, calibration_text

PLY_FORMS = {"ascii": {"text": True}, "little": {"byte_order": "<"}, "big": {"byte_order": ">"}}
PCD_FORMS = ["ascii", "binary", "binary_compressed"]
XYZ = [("x", "<f4"), ("y", "<f4"), ("z", "<f4")]


def records(fields, count=7):
    """Values over each type's whole range."""
    random, rows = np.random.default_rng(0), np.zeros(count, fields)
    for name in rows.dtype.names:
        column = rows[name]
        if column.dtype.kind == "f":
            column[...] = random.normal(0, 30, column.shape)
        elif column.dtype.kind in "iu":
            kind = np.iinfo(column.dtype)
            column[...] = random.integers(kind.min, kind.max, column.shape, column.dtype.name)
    return rows


def check(source, rows, names, stored=None, **options):
    points, fields = tenon.read_points(source, return_fields=True, **options)
    assert fields == names.split()
    wanted = np.column_stack([rows[name].astype(np.float32) for name in (stored or names).split()])
    assert_array_equal(points, wanted, strict=True)


def ply(elements, form, **options):
    described = [PlyElement.describe(rows, name) for name, rows in elements.items()]
    file = io.BytesIO()
    PlyData(described, **PLY_FORMS[form], **options).write(file)
    return file.getvalue()


def pcd(rows, form, height=1, packs_padding=False):
    """A field whose name starts with "_" is padding."""
    names = rows.dtype.names
    header = {
        "VERSION": ["0.7"],
        "FIELDS": ["_" if name[0] == "_" else name for name in names],
        "SIZE": [rows[name].itemsize for name in names],
        "TYPE": [rows[name].dtype.kind.upper() for name in names],
        "COUNT": [int(np.prod(rows[name].shape[1:])) for name in names],
        "WIDTH": [len(rows) // height],
        "HEIGHT": [height],
        "VIEWPOINT": [0, 0, 0, 1, 0, 0, 0],
        "POINTS": [len(rows)],
        "DATA": [form],
    }
    lines = [[key, *values] for key, values in header.items()]
    body = rows.tobytes() if form == "binary" else b""
    if form == "ascii":
        lines += [[v for name in names for v in np.ravel(row[name])] for row in rows]
    elif form == "binary_compressed" and len(rows):
        planes = b"".join(rows[name].tobytes() for name in names if packs_padding or name[0] != "_")
        packed = lzf.compress(planes, 2 * len(planes) + 16)
        body = struct.pack("<II", len(packed), len(planes)) + packed
    return "".join(" ".join(map(str, line)) + "\n" for line in lines).encode() + body


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def refused(source, words, status="format", **options):
    with pytest.raises(tenon.Error, match=words) as caught:
        tenon.read_points(source, **options)
    assert caught.value.status == status


# ---- PLY


@pytest.mark.parametrize("form", PLY_FORMS)
@pytest.mark.parametrize("count", [0, 1, 1030])
def test_ply_fields_of_every_type_in_any_order(form, count):
    names = ["blue", "c", "z", "s", "red", "scalar_Intensity", "y", "n", "alpha", "u", "green", "x"]
    types = ["u1", "i1", "f8", "i2", "u1", "u2", "f4", "i4", "u1", "u4", "u1", "f4"]
    rows = records(list(zip(names, types, strict=True)), count)
    data = ply({"vertex": rows}, form, comments=["element vertex 9"], obj_info=["end_header"])
    stored = "x y z scalar_Intensity red green blue c s n u"
    check(data, rows, "x y z intensity r g b c s n u", stored)


def mesh():
    """With lists among the vertices' properties, and elements before and after them."""
    rows = records([("x", "f4"), ("seen", "O"), ("y", "f4"), ("z", "f8")], 4)
    faces = records([("corners", "O"), ("x", "u1")], 3)
    for element, name in (rows, "seen"), (faces, "corners"):
        for index in range(len(element)):
            element[name][index] = np.arange(index, dtype="i4")
    return {"camera": records(XYZ, 2), "face": faces, "vertex": rows, "edge": faces}


@pytest.mark.parametrize("form", ["ascii", "little"])
def test_ply_lists_and_other_elements_are_passed_over(form):
    check(ply(mesh(), form), mesh()["vertex"], "x y z")


def test_ply_lists_with_big_endian_lengths():
    header = b"ply\nformat binary_big_endian 1.0\nelement none 9999999999\nelement vertex 2\n"
    header += b"property float32 x\nproperty list ushort int16 l\nproperty int8 y\n"
    header += b"property int64 z\nend_header\n"
    body = struct.pack(">fHhhbq", 1.5, 2, 7, 7, -2, -3) + struct.pack(">fHbq", 4, 0, 5, 6)
    assert tenon.read_points(header + body).tolist() == [[1.5, -2, -3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("kind", "levels"),
    [("f4", [0, 0.2, 1]), ("f8", [0, 51, 255]), ("u2", [0, 13107, 65535]), ("u2", [0, 51, 255])],
)
def test_colours_run_to_255(kind, levels):
    rows = records([*XYZ, ("red", kind), ("green", kind), ("blue", kind)], 1)
    rows["red"], rows["green"], rows["blue"] = levels
    assert tenon.read_points(ply({"vertex": rows}, "little"))[0, 3:].tolist() == [0, 51, 255]


def test_the_exact_name_wins():
    rows = records([("reflectivity", "f4"), ("X", "f4"), *XYZ[1:], ("intensity", "f4")])
    stored = "X y z intensity reflectivity"
    check(pcd(rows, "binary"), rows, "x y z intensity reflectivity", stored)


# ---- PCD


@pytest.mark.parametrize("form", PCD_FORMS)
@pytest.mark.parametrize("count", [0, 12])
def test_pcd_fields_of_every_type_with_counts_padding_and_nan(form, count):
    integers = [(f"{kind}{size}", f"<{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
    fields = [("h", "<f4", 2), ("z", "<f8"), ("_a", "u1", 3), *XYZ[:2], *integers, ("_b", "u1", 4)]
    rows = records(fields, count)
    rows["x"][::5] = rows["z"][::4] = np.nan
    others = " ".join(name for name, _ in integers)
    for packs_padding in False, True:
        data = pcd(rows, form, 3, packs_padding)
        check(data, rows, f"x y z h_0 h_1 {others}", f"x y z h {others}")


@pytest.mark.parametrize("form", PCD_FORMS)
def test_pcd_as_pypcd4_writes_it(form, tmp_path):
    colours = np.random.default_rng(1).integers(0, 256, (200, 3)).astype(np.uint8)
    xyz = np.arange(600, dtype=np.float32).reshape(-1, 3) // 16 / 4
    columns = [*xyz.T, pypcd4.PointCloud.encode_rgb(colours).view(np.uint32)]
    cloud = pypcd4.PointCloud.from_points(
        columns, ("x", "y", "z", "rgb"), [*[np.float32] * 3, np.uint32]
    )
    cloud.save(tmp_path / "a.pcd", pypcd4.Encoding(form))
    assert f"DATA {form}\n".encode() in (tmp_path / "a.pcd").read_bytes()
    assert_array_equal(tenon.read_points(tmp_path / "a.pcd"), np.hstack([xyz, colours]))


@pytest.mark.parametrize("form", PCD_FORMS)
@pytest.mark.parametrize("name", ["rgb", "rgba"])
@pytest.mark.parametrize("kind", ["<f4", "<u4", "<i4"])
def test_packed_colours(form, name, kind):
    rows = records([(name, kind), *XYZ], 4)
    # As a float, the last is a NaN, whose bits text cannot hold.
    last = 0x00FFFFFF if (form, kind) == ("ascii", "<f4") else 0xFFFFFFFF
    rows[name] = np.uint32([0x000001, 0x102030, 0xFF405060, last]).view(kind)
    wanted = [[0, 0, 1], [16, 32, 48], [64, 80, 96], [255] * 3]
    assert tenon.read_points(pcd(rows, form))[:, 3:].tolist() == wanted


def test_a_colour_that_is_declared_a_float_and_printed_as_an_integer():
    data = b"FIELDS x y z rgb\nPOINTS 1\nDATA ascii\n1 2 3 4279246896"
    assert tenon.read_points(data).tolist() == [[1, 2, 3, 16, 32, 48]]


# ---- Text

RESPELLINGS = {
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "cr": lambda text: text.replace(b"\n", b"\r"),
    "bom": lambda text: b"\xef\xbb\xbf" + text,
    "joined": lambda text: text.replace(b"\n", b"\n\xef\xbb\xbf"),
    "tabs": lambda text: text.replace(b" ", b"\t ").replace(b"\n", b" \n"),
    "blank lines": lambda text: text.replace(b"\n", b"\n\n  "),
    "comments": lambda text: text.replace(b"\n", b"\n# 1 2 3\n"),
    "no last end": lambda text: text.rstrip(),
}


@pytest.mark.parametrize("respell", RESPELLINGS.values(), ids=RESPELLINGS)
def test_text_reads_the_same_however_it_is_saved(respell):
    rows = records(XYZ)
    for data in ply({"vertex": rows}, "ascii"), pcd(rows, "ascii"):
        check(respell(data), rows, "x y z")
    labels, calibration = LABELS.encode(), calibration_text().encode()
    found = tenon.read_kitti_labels(respell(labels), respell(calibration))
    assert found.to_json() == tenon.read_kitti_labels(labels, calibration).to_json()


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("first", b"\n\r #")
def test_binary_data_may_start_with_any_byte(end, first):
    rows = records([("tag", "u1"), *XYZ])
    rows["tag"] = first
    for data in ply({"vertex": rows}, "little"), pcd(rows, "binary"):
        header = data[: -rows.nbytes].replace(b"\n", end)
        check(header + rows.tobytes(), rows, "x y z tag")


# ---- .npy and .bin


@pytest.mark.parametrize("kind", ["<f4", ">f8", "<f2", "<i2"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(0, 3), (5, 4), (2, 3, 6)])
def test_npy_arrays(kind, order, shape):
    array = np.random.default_rng(0).normal(0, 30, shape).astype(kind, order=order)
    assert_array_equal(tenon.read_points(npy(array)), array.reshape(-1, shape[-1]).astype("f4"))


def test_npy_columns_can_be_named():
    array = np.arange(8.0).reshape(2, 4)
    points, names = tenon.read_points(npy(array), fields=[*"tzyx"], return_fields=True)
    assert (points.tolist(), names) == (array[:, ::-1].tolist(), [*"xyzt"])
    refused(npy(array), "4 values each, but 3 fields", fields="x,y,z")
    refused(npy(array.T), r"not \[4,2\]")
    refused(npy(array[0]), "it has 1 axis")


def test_npy_records():
    fields = [("shape", "u1"), ("xyz", ">f8", 3), ("tag", "U3"), ("rgb", "u1", 3), ("i", "<f2")]
    rows = records(np.dtype(fields, align=True), 6)
    check(npy(rows.reshape(2, 3)), rows, "x y z intensity r g b shape", "xyz i rgb shape")
    refused(npy(np.zeros(2, [("at", XYZ)])), "nested", "unsupported")


def sweep(columns, count=960):
    """A turning sensor's x, y, z, intensity, ring and time."""
    turn, ring = np.linspace(0, 6, count), np.arange(count) % 32
    reach = 5 + ring + np.random.default_rng(0).random(count)
    every = [reach * np.cos(turn), reach * np.sin(turn), reach / 9 - 2, reach // 1, ring, turn]
    return np.column_stack(every[:columns]).astype(np.float32)


@pytest.mark.parametrize(
    ("name", "points"),
    [
        ("a.bin", sweep(4)),
        ("a.BIN", sweep(4, 5)),
        ("a.bin", sweep(4, 0)),
        ("a.bin", sweep(4).round().clip(0)),
        ("a.bin", np.random.default_rng(0).normal(size=(600, 4)).astype("f4")),
        ("a.pcd.bin", sweep(5)),
        ("a.pcd.bin", sweep(5, 4)),
        ("renamed.bin", sweep(5)),
    ],
)
def test_kitti_and_nuscenes_are_told_apart(tmp_path, name, points):
    points.tofile(tmp_path / name)
    read, names = tenon.read_points(tmp_path / name, return_fields=True)
    assert_array_equal(read, points, strict=True)
    assert names == ["x", "y", "z", "intensity", "ring"][: points.shape[1]]


@pytest.mark.parametrize(("name", "columns"), [("a.bin", 3), ("a.bin", 6), ("a.pcd.bin", 4)])
def test_other_columns_are_refused_until_they_are_named(tmp_path, name, columns):
    sweep(columns).tofile(tmp_path / name)
    refused(tmp_path / name, f"look like {columns} for each point.*--point-fields")
    for source in tmp_path / name, sweep(columns).tobytes():
        assert_array_equal(tenon.read_points(source, fields=[*"xyzuvw"][:columns]), sweep(columns))


def test_a_header_counts_for_more_than_a_name(tmp_path):
    rows = records(XYZ)
    (tmp_path / "a.bin").write_bytes(ply({"vertex": rows}, "little"))
    check(tmp_path / "a.bin", rows, "x y z", fields="z,y,x")


# ---- Bad files


def test_a_file_that_is_cut_anywhere_is_refused(tmp_path):
    rows = records([*XYZ, ("ring", "u1")], 3)
    rows["ring"] = 1  # A last number that has lost digits is still a number.
    elements = mesh()
    elements["edge"]["x"] = 1
    files = [ply(elements, "ascii"), ply(elements, "little"), ply({"vertex": rows}, "big")]
    files += [pcd(rows, form) for form in PCD_FORMS] + [npy(rows), npy(sweep(4, 3))]
    for data in files:
        for size in range(len(data) - (b"ascii" in data)):
            refused(data[:size], "truncated" if size > 20 else None)
    (tmp_path / "a.bin").write_bytes(sweep(4).tobytes()[:-20])
    refused(tmp_path / "a.bin", r"a\.bin: .*16-byte points, so the file is truncated")


PLY = ply({"vertex": np.ones(2, XYZ)}, "ascii")
PCD = pcd(np.ones(2, XYZ), "ascii")
PACKED = pcd(np.ones(2, XYZ), "binary_compressed")


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "the file is empty"),
        (bytes(32), "not a PLY, PCD or .npy file"),
        (PLY.replace(b"float z", b"float w"), "no field 'z', only 'x', 'y', 'w'"),
        (PLY.replace(b"float z", b"float y"), "two fields of the points are named 'y'"),
        (PLY.replace(b"float z", b"real z"), "line 6: 'real' is not a type"),
        (PLY.replace(b"vertex 2", b"vertex -2"), "line 3: '-2' is not a count"),
        (PLY.replace(b"vertex", b"face"), "no element 'vertex'"),
        (PLY.replace(b"ascii", b"binary"), "line 2: the format is 'binary'"),
        (PLY.replace(b"end_header\n", b""), "line 7: '1' does not belong in a PLY header"),
        (PLY[:-2] + b"1,5\n", "line 9: '1,5' is not a number; write decimal points"),
        (PLY[:-1] + b" 1\n", "line 9: it has more values than the header declares"),
        (PLY + b"1 1 1\n", "line 10: the file goes on past"),
        (PCD + b"1 1 1\n", "line 13: the file goes on past"),
        (PCD.replace(b"SIZE 4 4 4", b"SIZE 4 4"), "line 3: SIZE has 2 entries, but FIELDS has 3"),
        (PCD.replace(b"SIZE 4", b"SIZE 3"), "TYPE F and SIZE 3"),
        (PCD.replace(b"HEIGHT 1", b"HEIGHT 2"), "POINTS is 2, but WIDTH and HEIGHT are 2 and 2"),
        (PCD.replace(b"ascii", b"zip"), "DATA is 'zip'"),
        (PACKED.replace(b" 2\n", b" 3\n"), "3 points take 36 bytes, but .* holds 24"),
        (PACKED[:-3] + b"\xff\xff\xff", "compressed data is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_wrong_is_named(data, words):
    refused(data, words)


def test_misuse_is_named(tmp_path):
    (tmp_path / "a.ply").write_bytes(PLY.decode().encode("utf-16"))
    refused(tmp_path / "a.ply", "UTF-16; save it as UTF-8")
    refused(tmp_path / "none.ply", "none.ply: cannot open it", "io")
    refused(bytes(12), "the fields 'x,y,t': .* no field 'z'", "argument", fields="x,y,t")
    with pytest.raises(TypeError, match="a path or bytes"):
        tenon.read_points(sweep(4))


# ---- Real files


@pytest.mark.parametrize(
    ("name", "fields", "stored"),
    [
        ("lidar_scan_binary.ply", "x y z intensity", "x y z scalar_intensity"),
        ("pos_color_ascii.ply", "x y z r g b", "x y z red green blue"),
        ("pos_color_binary.ply", "x y z r g b", "x y z red green blue"),
    ],
)
def test_real_ply_files(corpus, name, fields, stored):
    path = corpus / "points" / name
    check(path, PlyData.read(path)["vertex"].data, fields, stored)


@pytest.mark.parametrize("name", ["colored_cloud.pcd", "lamppost.pcd", "milk_color.pcd"])
def test_real_pcd_files(corpus, name):
    rows = pypcd4.PointCloud.from_path(corpus / "points" / name).pc_data
    columns = {}
    for field in rows.dtype.names:
        if field.startswith("rgb"):
            levels = np.ascontiguousarray(rows[field]).view(np.uint8).reshape(-1, 4)
            columns |= {"r": levels[:, 2], "g": levels[:, 1], "b": levels[:, 0]}
        else:
            columns[field] = rows[field]
    check(corpus / "points" / name, columns, " ".join(columns))


@pytest.mark.parametrize("name", ["kitti_000134.bin", "kitti_full.bin"])
def test_no_part_of_a_real_scan_is_taken_for_another_layout(corpus, tmp_path, name):
    points = np.fromfile(corpus / "points" / name, np.float32).reshape(-1, 4)
    assert_array_equal(tenon.read_points(corpus / "points" / name), points)
    # The bytes of 105 points divide into rows of 3, 5, 6 and 7 values too.
    for start in range(0, len(points) - 105, 997):
        points[start : start + 105].tofile(tmp_path / "part.bin")
        assert_array_equal(tenon.read_points(tmp_path / "part.bin"), points[start : start + 105])
