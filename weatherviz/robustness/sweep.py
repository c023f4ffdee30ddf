"""Accuracy on a labelled data set at each kind and severity of degradation."""

import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from weatherviz import team
from weatherviz.data.reader import read_split
from weatherviz.data.weather import KINDS, MAX_SEVERITY, check_severities
from weatherviz.errors import InputError
from weatherviz.evaluation.matching import Predictions
from weatherviz.evaluation.precision import interval
from weatherviz.evaluation.predict import Weather, by_shape
from weatherviz.evaluation.results import open_json
from weatherviz.evaluation.run import begin
from weatherviz.evaluation.summary import Bootstrap, accuracy
from weatherviz.evaluation.trial import Trial
from weatherviz.inference.detector import Models
from weatherviz.work import Job, Progress, finish

FILE = "robustness.json"
FORMAT = "weatherviz-robustness"
FORMAT_VERSION = 1


def sweep(
    dataset: str | os.PathLike[str],
    models: Models = None,
    split: str | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    kinds: Sequence[str] | None = None,
    severities: Sequence[float] | None = None,
    limit: int | None = None,
    seed: int = 0,
    aerial: bool = False,
    mapping: Mapping[str, str] | None = None,
    verbose: bool = False,
) -> dict[str, Any]:
    """Score models under each degradation, and return what ``robustness.json`` holds. See `evaluate`.

    Args:
        kinds: The default is all seven.
        severities: The default is 1, 2, 3, 4 and 5.
        limit: Score only this many images, drawn by the seed.
        aerial: Whether every image looks down. VisDrone, UAVDT and images whose ``view`` is ``aerial`` do anyway.
    """
    kinds = list(dict.fromkeys(kinds or KINDS))
    severities = sorted({float(severity) for severity in severities or range(1, MAX_SEVERITY + 1)} - {0})
    if not severities:
        raise InputError("Give a severity above 0.")
    for severity in severities:  # Refuse a wrong kind or severity before the networks run.
        check_severities(dict.fromkeys(kinds, severity))
    chosen = read_split(dataset, split)
    samples, notes = chosen.samples, chosen.notes
    if limit and limit < len(samples):
        notes = [*notes, f"These are {limit:,} of the split's {len(samples):,} images, drawn at random."]
        samples = [samples[i] for i in np.sort(np.random.default_rng(seed).permutation(len(samples))[:limit])]
    if aerial or chosen.format in ("VisDrone", "UAVDT"):
        samples = [replace(sample, metadata=sample.metadata | {"view": "aerial"}) for sample in samples]
    trial = begin(replace(chosen, samples=samples, notes=notes), models, {}, mapping, out, verbose=verbose)
    result = finish(_sweep(trial, kinds, severities, seed), show_progress=verbose)
    if out is not None and team.leads():
        from weatherviz.views.export import write_sweep

        write_sweep(result, Path(out))
    return result


def _sweep(trial: Trial, kinds: list[str], severities: list[float], seed: int) -> Job[dict[str, Any]]:
    clean = yield from trial.clean()
    labels, names, images = trial.matcher.labels, trial.classes.names, np.ones(len(trial.samples), bool)
    bootstrap = Bootstrap(labels, names, images)
    resampled: dict[str, list[np.ndarray]] = {model: [] for model in clean}

    def bounds(values: np.ndarray) -> list[float] | None:
        return interval(values) if bootstrap.has_enough_images else None

    def score(kind: str, severity: float, matched: dict[str, Predictions]) -> dict[str, Any]:
        for model, own in matched.items():
            resampled[model].append(bootstrap.map50(own))
        scores = {
            m: accuracy(own, labels, names, images) | {"interval": bounds(resampled[m][-1])}
            for m, own in matched.items()
        }
        return {"kind": kind, "severity": severity, "models": scores}

    weathers, done = [Weather(kind, severity, seed) for kind in kinds for severity in severities], 0
    total = len(weathers) * len(images)
    # This pass only fills the cache, in the order that compiles each shape once.
    for group, weather in itertools.product(by_shape(trial.samples).values(), weathers):
        done += len((yield from trial.predictor.run(group, Progress("Degrading", done, total), weather)))
    conditions = [score("clean", 0, clean)]
    for step, weather in enumerate(weathers):
        answers = yield from trial.predictor.run(trial.samples, Progress("Scoring", step * len(images), total), weather)
        conditions.append(score(weather.kind, weather.severity, trial.match(answers)))
    trial.predictor.close()

    result: dict[str, Any] = {"format": FORMAT, "format_version": FORMAT_VERSION} | trial.header()
    for model, entry in result["models"].items():
        first, *rest = (condition["models"][model] for condition in conditions)
        mpc, resampled_mpc = float(np.mean([own["map50"] for own in rest])), np.mean(resampled[model][1:], 0)
        gain = resampled_mpc - np.mean(resampled[trial.baseline][1:], 0)
        entry |= {
            "map50": first["map50"],
            "mpc": mpc,
            "mpc_interval": bounds(resampled_mpc),
            "gain_interval": None if model == trial.baseline else bounds(gain),
            "rpc": mpc / first["map50"] if first["map50"] else None,
        }
    return result | {"seed": seed, "kinds": kinds, "severities": severities, "conditions": conditions}


def open_sweep(path: Path) -> dict[str, Any]:
    return open_json(path, FORMAT, FORMAT_VERSION, "robustness")
