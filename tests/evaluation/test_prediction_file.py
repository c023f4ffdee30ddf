import pytest

from tests.samples import IMAGE, write
from weatherviz import InputError
from weatherviz.data.reader import read_split
from weatherviz.evaluation.prediction_file import read_predictions

BOX = {"bbox": [20, 20, 60, 40], "score": 0.9}


@pytest.fixture
def read(tmp_path):
    files = {"data.yaml": "names: [person, car, bus]", "images/007.jpg": IMAGE, "labels/007.txt": "1 0.5 0.5 0.2 0.2"}
    split = read_split(write(tmp_path / "set", files))
    return lambda content: read_predictions(write(tmp_path, {"p.json": content}) / "p.json", split)


@pytest.mark.parametrize(
    "content",
    [
        [BOX | {"image_id": 7, "category_id": 2}, BOX | {"image_id": 8, "category_id": 3}],
        [BOX | {"image_id": "007", "category_id": 1}, BOX | {"image_id": "other", "category_id": 0}],
        [
            BOX | {"image_id": 1, "file_name": "C:\\x\\007.jpg", "category_name": "car"},
            BOX | {"file_name": "8.jpg", "category_name": "car"},
        ],
        {
            "images": [{"id": 1, "file_name": "007.jpg"}, {"id": 7, "file_name": "8.jpg"}],
            "categories": [{"id": 9, "name": "car"}],
            "annotations": [BOX | {"image_id": 1, "category_id": 9}, BOX | {"image_id": 7, "category_id": 9}],
        },
    ],
    ids=["classes from 1", "classes from 0", "by name", "whole COCO file"],
)
def test_each_way_to_name_images_and_classes(read, content):
    names, found, outside = read(content)
    (boxes,) = found.values()
    assert (boxes.xyxy.tolist(), names[boxes.class_id[0]], outside) == ([[20, 20, 80, 60]], "car", 1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"category_id": 1}, "unclear which class"),
        ({"image_id": 1}, "No row"),
        ({"score": 90}, "score from 0 to 1"),
        ({"bbox": [0.1, 0.1, 0.2, 0.2]}, "fractions"),
        ({"bbox": None}, r"p\.json"),
    ],
)
def test_what_would_give_a_meaningless_score_is_refused(read, change, cause):
    with pytest.raises(InputError, match=cause):
        read([BOX | {"image_id": 7, "category_id": 3} | change])


def test_a_class_that_was_never_predicted_is_still_scored(read):
    assert read([BOX | {"image_id": 7, "category_name": "Van"}])[0] == ["Van", "person", "bus"]
