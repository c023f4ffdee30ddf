import pytest

from weatherviz import InputError
from weatherviz.classes import match_classes, parse_mapping

OURS = ["person", "bicycle", "car", "motorcycle"]


def test_order_case_and_aliases_do_not_matter():
    match = match_classes(["Motorbike", "VAN", "car", "People", "rider"], {"ours": OURS}, {})
    assert (match.names, match.of_dataset, match.of_models["ours"]) == (
        ["motorcycle", "car", "person"],
        [0, 1, 1, 2, -1],
        [2, -1, 1, 0],
    )
    assert "Left out, unknown to every model: rider" in " ".join(match.notes)


def test_a_name_that_every_model_knows_is_not_merged():
    assert match_classes(["car", "van"], {"drone": ["van", "car"]}, {}).of_models["drone"] == [1, 0]
    assert match_classes(["car", "van"], {"drone": ["van", "car"], "ours": OURS}, {}).of_models["drone"] == [0, 0]


def test_all_models_are_scored_on_the_same_classes():
    match = match_classes(["car", "person"], {"cars only": ["car"], "ours": OURS}, {})
    assert (match.names, match.notes[0]) == (["car"], "Left out, unknown to cars only: person.")


def test_the_user_can_map_or_drop_a_class():
    match = match_classes(["rider", "van", "car"], {"ours": OURS}, parse_mapping(" Rider = person,van="))
    assert (match.names, match.of_dataset) == (["person", "car"], [0, -1, 1])


@pytest.mark.parametrize(
    ("mapping", "cause"), [("", "known to every model"), ("dgo=car", "'dgo'"), ("dog", "FROM=TO"), ("dog=cra", "'cra'")]
)
def test_a_hopeless_match_is_refused(mapping, cause):
    with pytest.raises(InputError, match=cause):
        match_classes(["dog"], {"ours": OURS}, parse_mapping(mapping))
