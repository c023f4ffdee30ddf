"""Training and scoring every row of some ablation studies, as runs that each resume."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from weatherviz.data.dataset import Split
from weatherviz.evaluation.summary import accuracy
from weatherviz.evaluation.trial import Trial
from weatherviz.inference.detector import load
from weatherviz.models import BASELINE, assemble
from weatherviz.training.recipes import Settings
from weatherviz.training.run import train
from weatherviz.training.studies import FORMAT, FORMAT_VERSION, STUDIES
from weatherviz.work import finish

# Rows of different studies that are the same model share one run, under its first name.
_ROWS = [row for study in STUDIES.values() for row in study.rows]
_RUN_OF = {row.model: next(own.model for own in _ROWS if assemble(own.model) == assemble(row.model)) for row in _ROWS}


def ablate(
    learn_on: Split, score_on: Split, studies: Sequence[str], settings: Settings, seeds: int, out: Path, device: str
) -> Iterator[dict[str, Any]]:
    """After each run, yield the content of ``ablation.json`` so far. The baseline trains with `seeds` seeds."""
    baselines = [(BASELINE, settings.seed + extra) for extra in range(seeds)]
    rows = [(_RUN_OF[row.model], settings.seed) for name in studies for row in STUDIES[name].rows]
    scores: dict[tuple[str, int], dict[str, Any]] = {}
    for model, seed in dict.fromkeys([baselines[0], *rows, *baselines]):
        weights = train(learn_on, replace(settings, model=model, seed=seed), out / f"{model}-seed{seed}", device=device)
        scores[model, seed] = _score(weights.path, score_on, device)
        yield {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "description": score_on.summary(),
            "settings": {key: weights.training[-1][key] for key in asdict(settings) if key not in ("model", "seed")},
            "baseline_seeds": [{"seed": run[1]} | scores[run] for run in baselines if run in scores],
            "studies": {
                name: [
                    {"label": row.label, "model": row.model} | scores.get((_RUN_OF[row.model], settings.seed), {})
                    for row in STUDIES[name].rows
                ]
                for name in studies
            },
        }


def _score(path: Path, split: Split, device: str) -> dict[str, Any]:
    # Each model is scored once, which would not repay converting it for OpenVINO.
    detector = load(path, "torch", device)
    trial = Trial(split, [detector], {}, {})
    found = finish(trial.clean(), show_progress=True)[detector.name]
    trial.predictor.close()
    own = accuracy(found, trial.matcher.labels, trial.classes.names, np.ones(len(trial.samples), bool))
    parameters = detector.weights.network().fuse().parameter_count()
    return {"map50": own["map50"], "map50_95": own["map50_95"], "parameters": parameters}
