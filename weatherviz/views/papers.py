"""What the two papers report. These are their authors' measurements, not ours."""

from weatherviz.views.html import Table, cells

# Data set, source, then precision, recall, mAP50 and mAP50-95 of the baseline and of the paper's model.
REPORTED = {
    ("DFA-YOLO", "YOLO11n"): (
        ("RTTS", "Table 5", (77.3, 62.8, 72.3, 48.0), (80.3, 67.3, 75.7, 50.8)),
        ("ExDark", "Table 6", (65.4, 50.8, 56.0, 34.4), (71.9, 53.6, 59.6, 36.4)),
    ),
    ("FGCV-Det", "YOLO11s"): (
        ("CWHVD", "Table 7", (56.6, 40.7, 41.6, 22.8), (63.4, 48.6, 51.7, 28.2)),
        ("VisDrone2019", "Table 10", (51.2, 37.2, 38.4, 22.6), (56.6, 44.9, 47.1, 28.9)),
        ("UAVDT", "Table 10", (47.1, 36.0, 44.2, 27.7), (47.8, 45.4, 49.6, 30.9)),
    ),
}


def paper_tables() -> list[Table]:
    tables = []
    for (model, baseline), studies in REPORTED.items():
        head = cells("Data set", "Model", "Precision", "Recall", "mAP50", "mAP50-95", "Gain in mAP50", "In the paper")
        caption = "The paper's own figures, on other data and training. Only the gain can be set against ours."
        tables.append(Table(f"Published in the {model} paper", [head], caption=caption))
        for dataset, source, before, after in studies:
            tables[-1].rows.append(cells(dataset, baseline, *map(str, before), "", source))
            tables[-1].rows.append(cells(dataset, model, *map(str, after), f"{after[2] - before[2]:+.1f}", source))
    return tables
