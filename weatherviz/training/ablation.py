"""Training and scoring every row of some ablation studies, as runs that each resume."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from weatherviz import team
from weatherviz.data.dataset import Split
from weatherviz.errors import InputError
from weatherviz.evaluation.results import open_json
from weatherviz.evaluation.summary import Bootstrap, accuracy, number
from weatherviz.evaluation.trial import Trial
from weatherviz.files import digest
from weatherviz.inference.detector import load
from weatherviz.models import BASELINE, assemble
from weatherviz.training.folder import WEIGHTS_FILE, differences
from weatherviz.training.recipes import Settings
from weatherviz.training.run import fingerprint, identify, image_digests, train
from weatherviz.training.studies import FILE, FORMAT, FORMAT_VERSION, RESAMPLED, STUDIES
from weatherviz.work import finish

Run = tuple[str, int]
"""A model and a seed."""

_DIGESTS = ("inputs_digest", "training_images_digest")
_NAMING = ("label", "model", "seed")
# Rows of different studies that are the same model share one run, under its first name.
_ROWS = [row for study in STUDIES.values() for row in study.rows]
_RUN_OF = {row.model: next(own.model for own in _ROWS if assemble(own.model) == assemble(row.model)) for row in _ROWS}


def ablate(
    learn_on: Split, score_on: Split, studies: Sequence[str], settings: Settings, seeds: int, out: Path, device: str
) -> Iterator[dict[str, Any]]:
    """After each run, yield the content of ``ablation.json`` so far. The baseline trains with `seeds` seeds.

    What that file in `out` holds already is kept, and not trained again.
    """
    header = _header(learn_on, score_on, settings)
    earlier_studies, scores = team.from_leader(lambda: _earlier(out, header))
    baselines = [(BASELINE, settings.seed + extra) for extra in range(seeds)]
    rows = [(_RUN_OF[row.model], settings.seed) for name in studies for row in STUDIES[name].rows]
    trained = team.from_leader(lambda: [run for run in rows + baselines if _is_trained(out, run)])
    for run in dict.fromkeys([baselines[0], *trained, *rows, *baselines]):
        if run not in scores:
            weights = train(learn_on, replace(settings, model=run[0], seed=run[1]), _folder(out, run), device=device)
            scores[run] = _score(weights.path, score_on, device)
        yield header | {
            "baseline_seeds": [{"seed": own[1]} | scores[own] for own in sorted(scores) if own[0] == BASELINE],
            "studies": {
                name: [
                    {"label": row.label, "model": row.model} | scores.get((_RUN_OF[row.model], settings.seed), {})
                    for row in study.rows
                ]
                for name, study in STUDIES.items()
                if name in studies or name in earlier_studies
            },
        }


def _header(learn_on: Split, score_on: Split, settings: Settings) -> dict[str, Any]:
    identity = identify(learn_on, settings)
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "description": score_on.summary(),
        "settings": {key: identity[key] for key in asdict(settings) if key not in ("model", "seed")},
        "inputs_digest": digest(
            identity["data_sha256"], f"{settings.seed} {team.size}", fingerprint(score_on), *image_digests(score_on)
        ),
        "training_images_digest": identity["images_digest"],
    }


def _earlier(out: Path, header: dict[str, Any]) -> tuple[list[str], dict[Run, dict[str, Any]]]:
    """The studies and scores in a saved result, if they hold for these settings and data."""
    if not (path := out / FILE).exists():
        return [], {}
    saved = open_json(path, FORMAT, FORMAT_VERSION, "ablate")
    if changed := differences(saved["settings"], header["settings"]):
        raise InputError(
            f"{path} holds studies that differ in {', '.join(changed)}. Repeat their options, or choose another --out."
        )
    baselines = {(BASELINE, own["seed"]): own for own in saved["baseline_seeds"]}
    _, seed = min(baselines)
    rows = {(_RUN_OF[row["model"]], seed): row for own in saved["studies"].values() for row in own if "map50" in row}
    scores = {run: {key: own[key] for key in own if key not in _NAMING} for run, own in (baselines | rows).items()}
    if "inputs_digest" in saved and not differences(saved, {key: header[key] for key in _DIGESTS}):
        return list(saved["studies"]), scores
    if not all(_is_trained(out, run) for run in scores):
        raise InputError(f"{path} may be from other data or another seed, and its runs are gone. Choose another --out.")
    return [], {}


def _folder(out: Path, run: Run) -> Path:
    return out / f"{run[0]}-seed{run[1]}"


def _is_trained(out: Path, run: Run) -> bool:
    return (_folder(out, run) / WEIGHTS_FILE).exists()


def _score(path: Path, split: Split, device: str) -> dict[str, Any]:
    # Each model is scored once, which would not repay converting it for OpenVINO.
    detector = load(path, "torch", device)
    trial = Trial(split, [detector], {}, {})
    found = finish(trial.clean(), show_progress=True)[detector.name]
    trial.predictor.close()
    labels, names, images = trial.matcher.labels, trial.classes.names, np.ones(len(trial.samples), bool)
    own = accuracy(found, labels, names, images)
    parameters = detector.weights.network().fuse().parameter_count()
    score = {"map50": own["map50"], "map50_95": own["map50_95"], "parameters": parameters}
    if (bootstrap := Bootstrap(labels, names, images)).has_enough_images:
        # With these, any two runs can be compared long after their predictions are gone.
        score[RESAMPLED] = [number(value) for value in bootstrap.map50(found).round(5)]
    return score
