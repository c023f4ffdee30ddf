import pytest

from weatherviz.files import distinct_stems, write_files


def test_stems_are_distinct_on_any_file_system():
    assert distinct_stems(["a", "A", "a-2", "雾" * 80]) == ["a", "A-2", "a-2-2", "雾" * 50]


def test_a_failed_write_leaves_all_earlier_files_whole(tmp_path):
    write_files(tmp_path, {"a": b"old", "b": b"old"})
    with pytest.raises(TypeError):
        write_files(tmp_path, {"a": b"new", "b": None})
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": b"old", "b": b"old"}
