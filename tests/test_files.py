import signal
import subprocess
import sys

import pytest

from weatherviz.files import distinct_stems, find_files, write_files


def test_stems_are_distinct_on_any_file_system():
    assert distinct_stems(["a", "A", "a-2", "雾" * 80]) == ["a", "A-2", "a-2-2", "雾" * 50]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and signals")
@pytest.mark.parametrize("on_full_disk", ["SIG_IGN", "SIG_DFL"], ids=["the write fails", "the process is killed"])
def test_a_write_cut_short_leaves_all_earlier_files_whole(tmp_path, on_full_disk):
    write_files(tmp_path, {"a": b"old", "b": b"old"})
    script = f"""
import pathlib, resource, signal
from weatherviz.files import write_files
signal.signal(signal.SIGXFSZ, signal.{on_full_disk})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
write_files(pathlib.Path(), dict(a=b"new", b=bytes(5000)))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert b"File too large" in done.stderr or done.returncode == -signal.SIGXFSZ
    assert {path.name: path.read_bytes() for path in find_files(tmp_path)} == {"a": b"old", "b": b"old"}
    if on_full_disk == "SIG_IGN":  # Only a killed process may leave a scratch file.
        assert {path.name for path in tmp_path.iterdir()} == {"a", "b"}
