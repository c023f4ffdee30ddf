"""The files that visitors send and receive: where they lie, and how they are kept within bounds."""

import atexit
import contextlib
import functools
import os
import shutil
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import gradio as gr
from gradio_client.utils import is_file_obj, traverse

MAX_UPLOAD_MB = 500
MAX_STORED_GB = 10
MAX_AGE_HOURS = 2
TIDY_SECONDS = 20


@functools.cache
def root() -> Path:
    """A folder that only this process's user can read, and that Gradio then uses. It goes when the process ends."""
    if parent := os.environ.get("GRADIO_TEMP_DIR") or None:
        os.makedirs(parent, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="weatherviz-page-", dir=parent)).resolve()
    os.environ["GRADIO_TEMP_DIR"] = str(folder)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)

    def keep_tidy() -> None:
        while True:
            time.sleep(TIDY_SECONDS)
            with contextlib.suppress(OSError):  # A file went while it was counted; the next round will do.
                tidy(folder)

    threading.Thread(target=keep_tidy, daemon=True).start()
    return folder


def new_folder() -> Path:
    """For one request's files. Gradio serves them to whoever knows the path, so it cannot be guessed."""
    (folder := root() / os.urandom(24).hex()).mkdir(parents=True)
    return folder


def tidy(folder: Path) -> None:
    """Delete the entries that are too old, and the oldest of those that do not fit."""
    stored = 0
    for entry in sorted(folder.iterdir(), key=os.path.getmtime, reverse=True):
        stored += sum(file.stat().st_size for file in entry.rglob("*"))
        if stored > MAX_STORED_GB * 1e9 or time.time() - entry.stat().st_mtime > 3600 * MAX_AGE_HOURS:
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()


def _check_upload(file: dict[str, Any]) -> None:
    if not Path(file["path"]).resolve().is_relative_to(root()):
        raise gr.Error("That is not an uploaded file.", print_exception=False)
    if not Path(file["path"]).is_file():
        raise gr.Error("That upload has expired; send it again.", print_exception=False)


class UploadsOnly(gr.Blocks):
    """A page whose handlers get no file but an upload. Left alone, Gradio fetches any address that a request names."""

    async def preprocess_data(self, block_fn: Any, inputs: list[Any], *args: Any, **options: Any) -> Any:
        traverse(inputs, _check_upload, is_file_obj)
        return await super().preprocess_data(block_fn, inputs, *args, **options)
