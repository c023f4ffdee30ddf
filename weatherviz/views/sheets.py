"""Results as CSV tables, with scores as fractions."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from weatherviz.evaluation.outcomes import CONFIDENCES
from weatherviz.evaluation.precision import RECALLS, mean
from weatherviz.evaluation.results import Results
from weatherviz.options import CONF

Row = dict[str, Any]


def as_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, so such text gets a leading apostrophe."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def to_csv(rows: Iterable[Row]) -> bytes:
    table = pd.DataFrame({key: as_text(value) for key, value in row.items()} for row in rows)
    return table.to_csv(index=False, float_format="%.6g", lineterminator="\n").encode()


def _bounds(name: str, bounds: list[float] | None) -> Row:
    return dict(zip((f"{name}_low", f"{name}_high"), bounds or (None, None), strict=True))


def _accuracy(own: dict[str, Any]) -> Row:
    by_size = {f"{key}_{size}": value for size, scores in own["sizes"].items() for key, value in scores.items()}
    return {"map50": own["map50"], "map50_95": own["map50_95"]} | by_size


def evaluation_sheets(results: Results, conf: float = CONF) -> dict[str, bytes]:
    """The content of each file. Curves and the confusion matrix are for the whole split."""
    makers = {
        "models": _model_rows,
        "slices": _slice_rows,
        "classes": _class_rows,
        "confusion": _confusion_rows,
        "pr_curves": _pr_rows,
        "f1_curves": _f1_rows,
    }
    return {
        f"{name}.csv": to_csv({"model": model} | row for model in results.titles for row in make(results, model, conf))
        for name, make in makers.items()
    }


def _totals(results: Results, model: str, slice_index: int, conf: float) -> Row:
    own = results.metrics["slices"][slice_index]["models"][model]
    gains, rates = own["gain_intervals"] or {}, mean(results.outcomes(model, slice_index, conf).rates(), 1)
    return {
        **_accuracy(own),
        **_bounds("map50_gain", gains.get("map50")),
        **_bounds("map50_95_gain", gains.get("map50_95")),
        **_rates(conf, rates),
        **{f"lost_to_{error}": gain for error, gain in own["errors"].items()},
    }


def _rates(conf: float | np.floating, rates: Iterable[float]) -> Row:
    return {"confidence": conf} | dict(zip(("precision", "recall", "f1"), rates, strict=True))


def _model_rows(results: Results, model: str, conf: float) -> Iterator[Row]:
    facts = results.metrics["models"][model]
    costs = {key: facts.get(key) for key in ("parameters", "gflops", "latency_ms", "device")}
    yield _totals(results, model, 0, conf) | costs


def _slice_rows(results: Results, model: str, conf: float) -> Iterator[Row]:
    for index, part in enumerate(results.metrics["slices"]):
        yield {key: part[key] for key in ("column", "value", "images")} | _totals(results, model, index, conf)


def _class_rows(results: Results, model: str, conf: float) -> Iterator[Row]:
    for index, part in enumerate(results.metrics["slices"]):
        own = part["models"][model]
        for name, rates in zip(results.names, results.outcomes(model, index, conf).rates().T, strict=True):
            where = {"column": part["column"], "value": part["value"], "class": name, "labels": part["labels"][name]}
            gain = _bounds("ap50_gain", own["gain_intervals"] and own["gain_intervals"]["classes"][name])
            yield where | own["classes"][name] | gain | _rates(conf, rates)


def _confusion_rows(results: Results, model: str, conf: float) -> Iterator[Row]:
    names = [*results.names, "(background)"]
    for (true, guess), total in np.ndenumerate(results.outcomes(model, 0, conf).matrix()):
        yield {"true": names[true], "predicted": names[guess], "confidence": conf, "count": total}


def _pr_rows(results: Results, model: str, _: float) -> Iterator[Row]:
    curves = results.curves(0)[model]
    for (class_id, step), precision in np.ndenumerate(curves.precision):
        point = {"recall": RECALLS[step], "precision": precision, "confidence": curves.threshold[class_id, step]}
        yield {"class": results.names[class_id]} | point


def _f1_rows(results: Results, model: str, _: float) -> Iterator[Row]:
    for name, own in zip(results.names, results.curves(0)[model].rates, strict=True):
        for conf, rates in zip(CONFIDENCES, own.T, strict=True):
            yield {"class": name} | _rates(conf, rates)


def sweep_sheets(sweep: dict[str, Any]) -> dict[str, bytes]:
    totals: list[Row] = []
    classes: list[Row] = []
    for condition in sweep["conditions"]:
        for model, own in condition["models"].items():
            where = {"model": model, "kind": condition["kind"], "severity": condition["severity"]}
            totals.append(where | _accuracy(own) | _bounds("map50", own["interval"]))
            classes += [where | {"class": name} | scores for name, scores in own["classes"].items()]
    models = (
        {"model": model, "map50": own["map50"], "mpc": own["mpc"], "rpc": own["rpc"]}
        | _bounds("mpc", own["mpc_interval"])
        | _bounds("mpc_gain", own["gain_interval"])
        for model, own in sweep["models"].items()
    )
    sheets = {"robustness": totals, "robustness_classes": classes, "robustness_models": list(models)}
    return {f"{name}.csv": to_csv(rows) for name, rows in sheets.items()}
