"""Ablation tables, each beside the gains that its paper reports."""

from typing import Any

import numpy as np
from markupsafe import Markup

from weatherviz.evaluation.precision import interval
from weatherviz.training.studies import RESAMPLED, STUDIES
from weatherviz.views.html import Table, cells, notes, percent, signed
from weatherviz.views.verdict import within_noise


def ablation_html(result: dict[str, Any]) -> Markup:
    settings, seeds = result["settings"], [own["map50"] for own in result["baseline_seeds"]]
    spread = max(seeds) - min(seeds) if len(seeds) > 1 else None
    about = [
        f"Each row had {settings['crops']:,} crops of the {settings['recipe']} recipe, at scale {settings['scale']}.",
        f"Scored on {result['description']}",
        "With one run of the baseline, nothing shows how much of a gain is the luck of training."
        if spread is None
        else f"With only its seed changed, the baseline scores {', '.join(map(percent, seeds))}. "
        f"A gain of less than that spread, {percent(spread)} points, is within noise.",
        "An interval covers the choice of images. A gain whose interval holds zero is marked as noise.",
    ]
    tables = (_table(name, rows, spread).html() for name, rows in result["studies"].items())
    return notes(about, "Ablations") + Markup().join(tables)


def _table(name: str, rows: list[dict[str, Any]], spread: float | None) -> Table:
    study = STUDIES[name]
    head = cells("Model", "Parameters (M)", "mAP50", "mAP50-95", "Our gain", "95% interval", "The paper's gain")
    table = Table(study.title, [head], caption=f"The paper's gain is in mAP50, from {study.source}.")
    for row, published in zip(rows, study.rows, strict=True):
        ours, theirs = ["not run yet", "", "", "", ""], f"{published.paper_map50 - study.rows[0].paper_map50:+.1f}"
        if "map50" in row:
            ours[:3] = f"{row['parameters'] / 1e6:.2f}", percent(row["map50"]), percent(row["map50_95"])
            if "map50" in rows[0] and row is not rows[0]:
                ours[3:] = _gain(row, rows[0], spread)
        table.rows.append(cells(row["label"], *ours, "" if row is rows[0] else theirs))
    return table


def _gain(row: dict[str, Any], base: dict[str, Any], spread: float | None) -> tuple[str, str]:
    """The gain and its interval. A small split has no resamples."""
    gain = row["map50"] - base["map50"]
    bounds = interval(np.array(row.get(RESAMPLED, []), float) - np.array(base.get(RESAMPLED, []), float))
    noise = (spread is not None and abs(gain) <= spread) or (bounds is not None and within_noise(bounds))
    return signed(gain) + ", within noise" * noise, " to ".join(map(signed, bounds or ()))
