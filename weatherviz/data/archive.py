"""Unpacking a zip from a stranger."""

import shutil
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from weatherviz.errors import InputError

MAX_UNPACKED_GB = 4
MAX_FILES = 100_000


def unpack(archive: Path, folder: Path) -> None:
    """Write the archive's members as plain files: a link becomes a file that holds its target's name."""
    try:
        with zipfile.ZipFile(archive) as source:
            members = [member for member in source.infolist() if not member.filename.endswith(("/", "\\"))]
            # zipfile never yields more than a member's stated size.
            if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_UNPACKED_GB * 1e9:
                raise InputError(f"{archive.name} unpacks to more than {MAX_UNPACKED_GB} GB or {MAX_FILES:,} files.")
            paths = [PureWindowsPath(member.filename) for member in members]
            if escaping := next((path for path in paths if path.anchor or ".." in path.parts), None):
                raise InputError(f"{archive.name} is refused: {escaping.as_posix()} lies outside its folder.")
            for member, path in zip(members, paths, strict=True):
                target = folder.joinpath(*path.parts)
                target.parent.mkdir(parents=True, exist_ok=True)
                with source.open(member) as packed, target.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        cause = getattr(error, "strerror", None) or str(error).split("<")[0].strip()
        locked = "it needs a password" if "encrypted" in str(error) else cause
        raise InputError(f"{archive.name} cannot be unpacked: {locked}.") from error
