"""Finding files, and writing them so that a kill or a full disk never leaves half of one."""

import functools
import hashlib
import itertools
import json
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    return Path(os.environ.get("WEATHERVIZ_CACHE") or user_cache_path("weatherviz"))


def digest(*parts: bytes | str) -> str:
    """A cache key."""
    hashes = (hashlib.sha256(part.encode() if isinstance(part, str) else part).digest() for part in parts)
    return hashlib.sha256(b"".join(hashes)).hexdigest()[:32]


@functools.cache
def source_digest(*patterns: str) -> str:
    """A key that changes with the package's own files, so that nothing cached outlives the code that made it."""
    return digest(*(path.read_bytes() for pattern in patterns for path in sorted(Path(__file__).parent.glob(pattern))))


def find_files(folder: Path) -> list[Path]:
    """The files below a folder, sorted, without hidden ones and the debris of Mac zips. Links are followed."""
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        # A link to a folder above would repeat for ever.
        folders[:] = [
            name
            for name in folders
            if name[0] != "." and name != "__MACOSX" and not here.resolve().is_relative_to((here / name).resolve())
        ]
        found += [here / name for name in names if name[0] != "."]
    return sorted(found, key=lambda path: path.parts)


def distinct_stems(stems: Iterable[str]) -> list[str]:
    """Stems for files in one folder: short enough to take an ending, and different even where case is ignored."""
    chosen: dict[str, str] = {}
    for stem in stems:
        short = stem if len(os.fsencode(stem)) <= 200 else stem[:50]
        names = itertools.chain([short], (f"{short}-{number}" for number in itertools.count(2)))
        name = next(name for name in names if name.casefold() not in chosen)
        chosen[name.casefold()] = name
    return list(chosen.values())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path that takes the place of `path` once the block has finished without error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_files(folder: Path, contents: Mapping[str, bytes]) -> None:
    """No file is replaced until all the new ones are written."""
    with ExitStack() as stack:
        for name, content in contents.items():
            stack.enter_context(replacing(folder / name)).write_bytes(content)


def json_bytes(content: object) -> bytes:
    return json.dumps(content, indent=1, allow_nan=False).encode()
