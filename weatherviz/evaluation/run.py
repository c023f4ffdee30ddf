"""An evaluation from data set to results."""

import json
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weatherviz import team
from weatherviz.data.dataset import Split
from weatherviz.data.reader import read_split
from weatherviz.evaluation.cache import Cache
from weatherviz.evaluation.matching import Predictions
from weatherviz.evaluation.precision import label_counts
from weatherviz.evaluation.results import FORMAT, FORMAT_VERSION, Results
from weatherviz.evaluation.summary import accuracy, find_slices, gain_intervals
from weatherviz.evaluation.trial import Trial
from weatherviz.files import digest, source_digest
from weatherviz.inference.detector import Models, load_all
from weatherviz.work import Job, Progress, finish


def evaluate(
    dataset: str | os.PathLike[str],
    models: Models = None,
    split: str | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    predictions: Mapping[str, str | os.PathLike[str]] | None = None,
    mapping: Mapping[str, str] | None = None,
    verbose: bool = False,
) -> Results:
    """Score models on a labelled data set. The result's `metrics` is what ``metrics.json`` holds.

    Args:
        dataset: A folder, a zip, or a YAML or COCO JSON file.
        models: Names, files or detectors. The default is the three shipped models.
        split: ``train``, ``val``, ``test`` or ``all``. The default is the first of test, val and all with labels.
        out: A folder for the tables, predictions and report.
        predictions: Other detectors' COCO results files, by the name to show.
        mapping: Classes to rename before matching, such as ``{"rider": "person"}``.
        verbose: Whether to print what was read, and show progress.
    """
    files = {name: Path(path) for name, path in (predictions or {}).items()}
    trial = begin(read_split(dataset, split), models, files, mapping, out, verbose=verbose)
    results = finish(evaluation(trial), show_progress=verbose)
    if out is not None and team.leads():
        from weatherviz.views.export import write_evaluation

        write_evaluation(results, trial, Path(out))
    return results


def begin(
    split: Split,
    models: Models,
    files: Mapping[str, Path],
    mapping: Mapping[str, str] | None,
    out: str | os.PathLike[str] | None,
    *,
    verbose: bool,
) -> Trial:
    """Find what is wrong with the arguments now, not after the networks have run."""
    trial = Trial(split, load_all(models), files, mapping or {})
    if out is not None and team.leads():
        Path(out).mkdir(parents=True, exist_ok=True)
    if verbose:
        print(split.summary(), *trial.notes, sep="\n", flush=True)
    return trial


def evaluation(trial: Trial) -> Job[Results]:
    predictions = yield from trial.clean()
    trial.predictor.close()
    matcher, cache = trial.matcher, Cache()
    slices, notes = find_slices(trial.samples)
    arrays = [*(own for rows in (matcher.labels, *predictions.values()) for own in vars(rows).values()), matcher.crowd]
    code = source_digest("evaluation/*.py")
    scored = digest(code, repr((trial.classes.names, [*predictions])), *(digest(own.tobytes()) for own in arrays))
    summaries: list[dict[str, Any]] = []
    for (column, value), images in slices.items():
        yield Progress("Scoring", len(summaries), len(slices))
        summary = cache.get(digest(scored, images.tobytes()), partial(_summarise, trial, predictions, images))
        summaries.append({"column": column, "value": value} | json.loads(summary))
    metrics: dict[str, Any] = (
        {"format": FORMAT, "format_version": FORMAT_VERSION} | trial.header() | {"slices": summaries}
    )
    metrics["notes"] = [*trial.notes, *notes]
    for model, entry in metrics["models"].items():
        entry |= summaries[0]["models"][model]
    for done, detector in enumerate(trial.detectors):
        yield Progress("Timing", done, len(trial.detectors))
        metrics["models"][detector.name] |= team.from_leader(partial(trial.predictor.costs, detector, trial.samples[0]))
    names = [sample.name for sample in trial.samples]
    return Results(metrics, np.array(list(slices.values())), names, matcher.labels, predictions)


def _summarise(trial: Trial, predictions: dict[str, Predictions], images: NDArray[np.bool_]) -> bytes:
    """One slice's entry in ``metrics.json``."""
    labels, names, scores = trial.matcher.labels, trial.classes.names, {}
    intervals = gain_intervals(predictions, trial.baseline, labels, names, images)
    for model, own in predictions.items():
        more = {"errors": trial.matcher.errors(own, images), "gain_intervals": intervals.get(model)}
        scores[model] = accuracy(own, labels, names, images) | more
    counts = label_counts(labels, len(names), images[:, None].astype(np.float32))[:, 0].tolist()
    summary = {"images": int(images.sum()), "labels": dict(zip(names, counts, strict=True)), "models": scores}
    return json.dumps(summary).encode()
