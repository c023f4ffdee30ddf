"""Results as CSV tables, with scores as fractions."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from weatherviz.evaluation.outcomes import CONFIDENCES
from weatherviz.evaluation.precision import RECALLS, mean
from weatherviz.evaluation.results import Results
from weatherviz.options import CONF

Row = dict[str, Any]
_RATES = ("precision", "recall", "f1")


def to_csv(rows: Iterable[Row]) -> bytes:
    """A spreadsheet would run text that starts like a formula, so such text gets a leading apostrophe."""
    safe = (
        {
            key: f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value
            for key, value in row.items()
        }
        for row in rows
    )
    return pd.DataFrame(safe).to_csv(index=False, float_format="%.6g", lineterminator="\n").encode()


def _bounds(name: str, bounds: list[float] | None) -> Row:
    return dict(zip((f"{name}_low", f"{name}_high"), bounds or (None, None), strict=True))


def _accuracy(own: dict[str, Any]) -> Row:
    by_size = {f"{key}_{size}": value for size, scores in own["sizes"].items() for key, value in scores.items()}
    return {"map50": own["map50"], "map50_95": own["map50_95"]} | by_size


def evaluation_sheets(results: Results, conf: float = CONF) -> dict[str, bytes]:
    """The content of each file. Curves and the confusion matrix are for the whole split."""
    sheets: dict[str, list[Row]] = {
        name: [] for name in ("models", "slices", "classes", "confusion", "pr_curves", "f1_curves")
    }
    for model, facts in results.metrics["models"].items():
        for index, part in enumerate(results.metrics["slices"]):
            own, rates = part["models"][model], results.outcomes(model, index, conf).rates()
            where, gains = (
                {"model": model, "column": part["column"], "value": part["value"]},
                own["gain_intervals"] or {},
            )
            totals = _accuracy(own) | _bounds("map50_gain", gains.get("map50")) | {"confidence": conf}
            totals |= dict(zip(_RATES, mean(rates, 1), strict=True)) | {
                f"lost_to_{k}": v for k, v in own["errors"].items()
            }
            sheets["slices"].append(where | {"images": part["images"]} | totals)
            if index == 0:
                costs = {key: facts.get(key) for key in ("parameters", "gflops", "latency_ms", "device")}
                sheets["models"].append(
                    {"model": model} | totals | _bounds("map50_95_gain", gains.get("map50_95")) | costs
                )
            for name, own_rates in zip(results.names, rates.T, strict=True):
                scores = own["classes"][name] | _bounds("ap50_gain", gains.get("classes", {}).get(name))
                at_conf = {"confidence": conf} | dict(zip(_RATES, own_rates, strict=True))
                sheets["classes"].append(where | {"class": name, "labels": part["labels"][name]} | scores | at_conf)
        for name, rows in _curves(results, model, conf).items():
            sheets[name] += rows
    return {f"{name}.csv": to_csv(rows) for name, rows in sheets.items()}


def _curves(results: Results, model: str, conf: float) -> dict[str, list[Row]]:
    curves, matrix, names = (
        results.curves(0)[model],
        results.outcomes(model, 0, conf).matrix(),
        [*results.names, "(background)"],
    )
    return {
        "confusion": [
            {"model": model, "true": true, "predicted": guess, "confidence": conf, "count": total}
            for true, row in zip(names, matrix, strict=True)
            for guess, total in zip(names, row, strict=True)
        ],
        "pr_curves": [
            {"model": model, "class": name, "recall": recall, "precision": precision, "confidence": threshold}
            for name, *own in zip(results.names, curves.precision, curves.threshold, strict=True)
            for recall, precision, threshold in zip(RECALLS, *own, strict=True)
        ],
        "f1_curves": [
            {"model": model, "class": name, "confidence": threshold} | dict(zip(_RATES, rates, strict=True))
            for name, own in zip(results.names, curves.rates, strict=True)
            for threshold, rates in zip(CONFIDENCES, own.T, strict=True)
        ],
    }


def sweep_sheets(sweep: dict[str, Any]) -> dict[str, bytes]:
    scored = [
        ({"model": model, "kind": condition["kind"], "severity": condition["severity"]}, own)
        for condition in sweep["conditions"]
        for model, own in condition["models"].items()
    ]
    summary = (
        {"model": model}
        | {key: own[key] for key in ("map50", "mpc", "rpc")}
        | _bounds("mpc", own["mpc_interval"])
        | _bounds("mpc_gain", own["gain_interval"])
        for model, own in sweep["models"].items()
    )
    return {
        "robustness.csv": to_csv(where | _accuracy(own) | _bounds("map50", own["interval"]) for where, own in scored),
        "robustness_classes.csv": to_csv(
            where | {"class": name} | ap for where, own in scored for name, ap in own["classes"].items()
        ),
        "robustness_models.csv": to_csv(summary),
    }
