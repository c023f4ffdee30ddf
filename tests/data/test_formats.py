import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.samples import IMAGE, write
from weatherviz import InputError
from weatherviz.data import archive
from weatherviz.data.dataset import Role
from weatherviz.data.formats import yolo
from weatherviz.data.reader import read_split, read_training_split

ROW = "1 0.25 0.4 0.3 0.4\n"
YOLO = {"data.yaml": "test: images/test\nnames: [person, car]\n", "images/test/a.jpg": IMAGE, "labels/test/a.txt": ROW}


def voc(*objects):
    boxes = "".join(
        f"<object><name>{name}</name><difficult>{hard}</difficult><bndbox><xmin>20</xmin><ymin>20.0</ymin>"
        f"<xmax>{right}</xmax><ymax>60</ymax></bndbox></object>\n"
        for name, right, hard in objects
    )
    wrong = "<filename>other.png</filename>\n<size><width>0</width><height>0</height></size>"
    return f"<annotation>{wrong}{boxes}</annotation>"


def coco(name="a.jpg", **flags):
    row = {"id": 0, "image_id": 7, "category_id": 3, "bbox": [20, 20, 60, 40]} | flags
    return {"images": [{"id": 7, "file_name": name}], "categories": [{"id": 3, "name": "car"}], "annotations": [row]}


# Each holds one test image with a car at (20, 20, 80, 60).
LAYOUTS = {
    "yolo": YOLO,
    "polygon": YOLO | {"labels/test/a.txt": "1 0.1 0.2 0.4 0.2 0.3 0.6"},
    "roboflow": {
        "data.yaml": "path: D:/my work\ntrain: ../train/images\ntest: ../test/images\nnames:\n  0: 'no'\n  1: car\n",
        "test/images/a.b.JPG": IMAGE,
        "test/labels/a.b.TXT": ROW,
    },
    "list": YOLO
    | {
        "data.yaml": "test: t.txt\nnames: [person, car]",
        "t.txt": "C:\\set\\images\\test\\a.jpg\n",
        "images/b.jpg": IMAGE,
    },
    "nested": {"README.md": "hello"} | {f"my train and val/{name}": content for name, content in YOLO.items()},
    "darknet": {"classes.txt": "person\ncar\n", "test/a.jpg": IMAGE, "test/a.txt": ROW},
    "voc": {
        "JPEGImages/a.png": IMAGE,
        "JPEGImages/b.png": IMAGE,
        "SegmentationClass/a.png": IMAGE,
        "Annotations/a.xml": voc(("car", 80, 0)),
        "Annotations/b.xml": voc(("bus", 80, 0)),
        "ImageSets/Main/test.txt": "a\n",
    },
    "coco": {
        "test2017/a.jpg": IMAGE,
        "train2017/a.jpg": IMAGE,
        "annotations/instances_test2017.json": coco(),
        "annotations/instances_train2017.json": coco(bbox=[1, 1, 9, 9]),
    },
    "visdrone": {
        "VisDrone2019-DET-test-dev/images/a.jpg": IMAGE,
        "VisDrone2019-DET-test-dev/annotations/a.txt": "20,20,60,40,1,4,0,0,\n",
    },
    "exdark": {
        "ExDark/Car/a.JPEG": IMAGE,
        "ExDark/Car/b.png": IMAGE,
        "ExDark_Annno/Car/a.jpeg.txt": "% bbGt version=3\nCar 20 20 60 40 0 0 0 0 0 0 0\n",
        "imageclasslist.txt": "Name | Class | Light | In/Out | Train/Val/Test\na.JPEG 5 1 2 3\nb.png 5 1 2 1\n",
    },
    "uavdt": {
        "M/M0101/img000002.jpg": IMAGE,
        "M/M0202/img000002.jpg": IMAGE,
        "GT/M0101_gt_whole.txt": "1,1,5,5,9,9,1,1,2\n2,1,20,20,60,40,1,1,1\n",
        "GT/M0202_gt_whole.txt": "2,1,5,5,9,9,1,1,3\n",
        "M_attr/test/M0101_attr.txt": "1,0",
        "M_attr/train/M0202_attr.txt": "1,0",
    },
    "split in metadata": {
        "a.jpg": IMAGE,
        "b.jpg": IMAGE,
        "a.xml": voc(("car", 80, 0)),
        "b.xml": voc(("bus", 80, 0)),
        "metadata.csv": "My images\nFile Name;Split\na.jpg;test\nb.jpg;train\n",
    },
}


def as_windows_saves(files):
    return {
        name: "\ufeff" + text.replace("\n", "\r\n\r\n") if isinstance(text, str) else text
        for name, text in files.items()
    }


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in files.items():
            file.writestr(name, content)
    return path


@pytest.mark.parametrize("form", ["folder", "windows", "mac zip"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_box(tmp_path, layout, form):
    path = write(tmp_path / "set", as_windows_saves(LAYOUTS[layout]) if form == "windows" else LAYOUTS[layout])
    before = sorted(path.rglob("*"))
    if form == "mac zip":
        files = {f"my set/{name}": (path / name).read_bytes() for name in LAYOUTS[layout]}
        path = zipped(tmp_path / "set.ZIP", files | {"__MACOSX/my set/._a.jpg": "x", "my set/._data.yaml": "x"})
    split = read_split(path)
    (sample,) = split.samples
    assert (split.name, split.names[sample.class_id[0]].lower(), sample.size_wh) == ("test", "car", (200, 100))
    np.testing.assert_allclose(sample.xyxy, [[20, 20, 80, 60]])
    assert split.notes == []
    assert sorted((tmp_path / "set").rglob("*")) == before


@pytest.mark.parametrize(
    ("files", "roles"),
    [
        ({"a.jpg": IMAGE, "a.xml": voc(("car", 80, 0), ("car", 90, 1))}, [Role.OBJECT, Role.DIFFICULT]),
        (
            {"images/a.jpg": IMAGE, "annotations/a.txt": "1,1,9,9,1,4,0,0\n1,1,9,9,0,0,0,0\n1,1,9,9,0,11,0,0"},
            [0, Role.REGION, Role.REGION],
        ),
        (
            {"S/img1.jpg": IMAGE, "S_gt_whole.txt": "1,1,5,5,9,9,1,1,2", "S_gt_ignore.txt": "1,1,5,5,9,9,1,-1,-1"},
            [0, Role.REGION],
        ),
        (
            {
                "a.jpg": IMAGE,
                "a.json": coco()
                | {"annotations": [coco(**flag)["annotations"][0] for flag in ({}, {"iscrowd": 1}, {"ignore": True})]},
            },
            [0, Role.CROWD, Role.DIFFICULT],
        ),
    ],
)
def test_boxes_to_ignore_keep_their_role(tmp_path, files, roles):
    assert read_split(write(tmp_path, files)).samples[0].role.tolist() == roles


def test_missing_empty_and_skipped_are_reported_apart(tmp_path):
    images = {f"images/test/{name}.jpg": IMAGE for name in ("missing", "empty", "junk")} | {
        "images/test/broken.jpg": "x"
    }
    labels = {"a": ROW + "1 0.5 0.5 0 0.1\nnot a row\n", "empty": "", "junk": "1 0,5 0,5 0,1 0,1", "broken": ROW}
    split = read_split(
        write(tmp_path, YOLO | images | {f"labels/test/{name}.txt": text for name, text in labels.items()})
    )
    assert [(sample.path.stem, len(sample.xyxy)) for sample in split.samples] == [("a", 1), ("empty", 0)]
    assert (split.missing_labels, split.skipped_rows) == (1, 3)
    assert all(word in " ".join(split.notes) for word in ("missing.jpg", "broken.jpg", "a.txt, line 3"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"labels/test/a.txt": None}, "no labels"),
        ({"labels/test/a.txt": ""}, "no labelled images"),
        ({"labels/test/a.txt": "2 0.5 0.5 0.1 0.1"}, "line 1: class 2 does not exist"),
        ({"labels/test/a.txt": "1 50 40 60 40"}, "fractions of the image"),
        ({"labels/test/a.txt": ROW.encode("utf-16")}, "not UTF-8"),
        ({"data.yaml": "names: {0: a, 2: b}"}, "without gaps"),
        ({"data.yaml": "names: [a"}, "not valid YAML"),
        ({"data.yaml": None}, "no labels in a known format"),
        ({"metadata.csv": "image,weather\na.jpg,fog"}, "file_name"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        read_split(write(tmp_path, {name: content for name, content in (YOLO | change).items() if content is not None}))


def test_a_listed_image_that_is_absent_is_reported(tmp_path):
    write(tmp_path, LAYOUTS["voc"] | {"ImageSets/Main/test.txt": "a\ngone"})
    assert read_split(tmp_path).notes == ["Images named in the labels but not found: 1. The first: gone.jpg."]


def test_the_default_split_is_the_first_with_labels(tmp_path):
    write(tmp_path, YOLO | {"labels/test/a.txt": "", "images/valid/b.jpg": IMAGE, "labels/valid/b.txt": ROW})
    assert [read_split(tmp_path).name, len(read_split(tmp_path, "all").samples)] == ["val", 2]
    with pytest.raises(InputError, match="split train"):
        read_training_split(tmp_path)


def test_an_unsplit_set_is_used_whole_and_sliced_by_folder(tmp_path):
    for weather, right in (("Fog", 80), ("Rain", 90)):
        write(tmp_path, {f"{weather}/1.jpg": IMAGE, f"{weather}/{weather}_VOC/1.xml": voc(("car", right, 0))})
    found = [(sample.metadata, sample.xyxy[0, 2]) for sample in read_training_split(tmp_path).samples]
    assert found == [({"folder": "Fog"}, 80), ({"folder": "Rain"}, 90)]


def test_no_path_in_a_data_set_leads_out_of_it(tmp_path):
    outside = write(tmp_path / "outside", {"images/b.jpg": IMAGE, "labels/b.txt": ROW})
    config = (
        f"path: {outside}\ntest: [{outside}/images, ../outside/images]\nnames: [a, b]\ndownload: touch {tmp_path}/ran"
    )
    assert [sample.name for sample in read_split(write(tmp_path / "y", YOLO | {"data.yaml": config})).samples] == [
        "images/test/a.jpg"
    ]
    with pytest.raises(InputError, match="does not hold"):
        read_split(write(tmp_path / "c", {"a.jpg": IMAGE, "a.json": coco(f"{outside}/images/b.jpg")}))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["../evil.txt", "/evil.txt", "a\\..\\..\\evil.txt", "C:/evil.txt"])
def test_a_zip_that_escapes_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="outside its folder"):
        read_split(zipped(tmp_path / "a.zip", YOLO | {name: "x"}))


def test_a_zip_past_the_limit_or_damaged_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_UNPACKED_GB", 0.001)
    with pytest.raises(InputError, match="unpacks to more than"):
        read_split(zipped(tmp_path / "a.zip", YOLO | {"zeros": bytes(2_000_000)}))
    with pytest.raises(InputError, match="cannot be unpacked"):
        read_split(write(tmp_path, {"b.zip": "x"}) / "b.zip")


def test_a_zip_is_removed_with_its_split(tmp_path):
    split = read_split(zipped(tmp_path / "a.zip", YOLO))
    image = split.samples[0].path
    assert image.exists()
    del split
    assert not image.exists()


@given(st.lists(st.floats(0, 1), min_size=4, max_size=4))
def test_a_box_row_equals_the_polygon_of_its_corners(values):
    (left, right), (top, bottom) = sorted(values[:2]), sorted(values[2:])
    box = f"0 {(left + right) / 2} {(top + bottom) / 2} {right - left} {bottom - top}"
    polygon = f"0.0\t{left} {top} {right} {top} {right} {bottom}"
    np.testing.assert_allclose(yolo.parse_row(box, ["a"]).xyxy, yolo.parse_row(polygon, ["a"]).xyxy, atol=1e-12)


@given(st.text("01.5 -e,naif\t", max_size=24))
def test_any_row_gives_a_finite_box_or_a_reason(row):
    try:
        box = yolo.parse_row(row, ["a", "b"])
    except ValueError:
        return
    assert np.isfinite(box.xyxy).all()


@pytest.mark.parametrize(
    ("name", "kind", "images", "boxes"),
    [("dawn-voc", "Pascal VOC", 8, 86), ("visdrone", "VisDrone", 4, 581), ("roboflow-export", "YOLO", 3, 39)],
)
def test_published_layouts_read_as_they_are(weather6, name, kind, images, boxes):
    if not (folder := weather6.parent / "formats" / name).is_dir():
        pytest.skip("no samples of the published layouts lie beside the data set")
    split = read_split(folder)
    assert (split.format, len(split.samples), sum(len(s.xyxy) for s in split.samples), split.notes) == (
        kind,
        images,
        boxes,
        [],
    )
