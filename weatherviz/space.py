"""The files of a Hugging Face Space. They are also the source that the page offers, as the AGPL asks."""

import io
import re
import zipfile
from importlib.metadata import version
from pathlib import Path

from weatherviz.files import find_files
from weatherviz.inference.weights import SHIPPED

_PACKAGE = Path(__file__).parent
PROJECT = _PACKAGE / "project" if (_PACKAGE / "project").is_dir() else _PACKAGE.parent
"""The repository's top-level files: inside the package when installed from a wheel, and beside it otherwise."""

_ABOUT = """
# weatherviz

See how object detectors hold up in bad weather. To run it yourself: `pip install -r requirements.txt`, then
`python app.py`.

The code is under the AGPL-3.0. The weights are for non-commercial research only; see `weights/README.md`.
"""


def space_files() -> dict[str, bytes]:
    """Each file's content, by its path in the Space."""
    paths = {name: PROJECT / name for name in ("app.py", "requirements.txt", "packages.txt", "LICENSE")}
    paths |= {
        f"weights/{path.name}": path
        for path in SHIPPED.iterdir()
        if path.suffix in (".safetensors", ".npz", ".json", ".md")
    }
    for path in find_files(_PACKAGE):
        if path.suffix in (".py", ".js", ".css", ".html") and path.parent not in (SHIPPED, _PACKAGE / "project"):
            paths[path.relative_to(_PACKAGE.parent).as_posix()] = path
    settings = (PROJECT / "README.md").read_text("utf-8").split("---\n")[1]
    settings = re.sub(r"(?m)^sdk_version: .*$", f"sdk_version: {version('gradio')}", settings)
    return {name: path.read_bytes() for name, path in paths.items()} | {
        "README.md": f"---\n{settings}---\n{_ABOUT}".encode()
    }


def source_zip() -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, file in space_files().items():
            archive.writestr(f"weatherviz/{name}", file)
    return content.getvalue()
