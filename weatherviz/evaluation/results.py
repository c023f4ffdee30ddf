"""An evaluation's result, and the file from which it reopens."""

import json
import zipfile
import zlib
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weatherviz.errors import InputError
from weatherviz.evaluation.matching import Labels, Predictions, Rows
from weatherviz.evaluation.outcomes import Curves, Outcomes, curves, outcomes
from weatherviz.files import replacing

FILE = "results.npz"
FORMAT = "weatherviz-results"
FORMAT_VERSION = 1
MAX_UNPACKED_GB = 2


@dataclass(frozen=True, eq=False)
class Results:
    """All that the page and the reports show.

    Attributes:
        metrics: The content of ``metrics.json``. The first of its ``slices`` is the whole split.
        members: (slices, images).
        image_names: Paths inside the data set; empty where withheld.
    """

    metrics: dict[str, Any]
    members: NDArray[np.bool_]
    image_names: list[str]
    labels: Labels
    predictions: dict[str, Predictions]
    _curves: dict[int, dict[str, Curves]] = field(default_factory=dict, init=False)

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {model['map50']:.3f}" for name, model in self.metrics["models"].items())
        return f"Results({self.metrics['dataset']}, mAP50: {scores})"

    @property
    def names(self) -> list[str]:
        return self.metrics["classes"]

    @property
    def titles(self) -> dict[str, str]:
        return {name: model["title"] for name, model in self.metrics["models"].items()}

    def outcomes(self, model: str, slice_index: int, conf: float) -> Outcomes:
        return outcomes(self.predictions[model], self.labels, len(self.names), self.members[slice_index], conf)

    def curves(self, slice_index: int) -> dict[str, Curves]:
        if slice_index not in self._curves:
            images, classes = self.members[slice_index], len(self.names)
            self._curves[slice_index] = {
                m: curves(own, self.labels, classes, images) for m, own in self.predictions.items()
            }
        return self._curves[slice_index]

    def withholding_data(self) -> "Results":
        """The same scores and match flags, with no box and no file name of the data set."""
        labels, *predictions = (
            replace(rows, xyxy=rows.xyxy[:, :0]) for rows in (self.labels, *self.predictions.values())
        )
        return Results(self.metrics, self.members, [], labels, dict(zip(self.predictions, predictions, strict=True)))  # type: ignore[arg-type]

    def save(self, path: Path) -> None:
        tables: list[Rows] = [self.labels, *self.predictions.values()]
        arrays = {
            f"{i}.{column.name}": getattr(rows, column.name) for i, rows in enumerate(tables) for column in fields(rows)
        }
        header = json.dumps({"metrics": self.metrics, "image_names": self.image_names}).encode()
        arrays |= {"header": np.frombuffer(header, np.uint8), "members": self.members}
        with (
            replacing(path) as scratch,
            zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                    np.save(file, array)

    @classmethod
    def open(cls, path: Path) -> "Results":
        """Read a result folder, or its ``results.npz``. Nothing in it is unpickled."""
        path = path / FILE if path.is_dir() else path
        try:
            with np.load(path) as file:
                if sum(member.file_size for member in file.zip.infolist()) > MAX_UNPACKED_GB * 1e9:
                    raise InputError(f"{path.name} unpacks to more than {MAX_UNPACKED_GB} GB.")
                header = json.loads(file["header"].tobytes())
                check_format(header["metrics"], FORMAT, FORMAT_VERSION, path)

                def table(kind: type, index: int) -> Any:
                    return kind(**{column.name: file[f"{index}.{column.name}"] for column in fields(kind)})

                predictions = {name: table(Predictions, i) for i, name in enumerate(header["metrics"]["models"], 1)}
                return cls(header["metrics"], file["members"], header["image_names"], table(Labels, 0), predictions)
        except InputError:
            raise
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{path.name} is missing, damaged, or not from `weatherviz evaluate`.") from error


def check_format(content: dict[str, Any], name: str, version: int, path: Path) -> None:
    if content["format"] != name:
        raise InputError(f"{path.name} is not a {name} file.")
    if content["format_version"] != version:
        raise InputError(f"{path.name} has format version {content['format_version']}, which needs a newer weatherviz.")


def open_json(path: Path, name: str, version: int, command: str) -> dict[str, Any]:
    """A command's JSON result, of the format with this name and version."""
    try:
        result = json.loads(path.read_bytes())
        check_format(result, name, version, path)
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        raise InputError(f"{path.name} is damaged, or not from `weatherviz {command}`.") from error
    return result
