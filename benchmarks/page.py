"""From a change of a control to the redrawn page, in Chromium: python -m benchmarks.page [PHOTO]"""

import statistics
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from playwright.sync_api import Page

from weatherviz.bench.page import chromium
from weatherviz.data.photo import street_photo
from weatherviz.inference.detector import load_all
from weatherviz.ui.page import build_page, launch, warm_up

# From the last input event to the frame after the watched element changes.
STOPWATCH = """(selector) => {
    window.elapsed = new Promise((done) => {
        let began;
        const start = () => (began = performance.now());
        for (const type of ["input", "mousedown", "change"]) addEventListener(type, start, true);
        const anything = {subtree: true, childList: true, characterData: true, attributes: true};
        new MutationObserver((_, observer) => {
            observer.disconnect();
            requestAnimationFrame(() => setTimeout(() => done(performance.now() - began)));
        }).observe(document.querySelector(selector), anything);
    });
}"""


def report(page: Page, name: str, watched: str, act: Callable[[Any], None], values: Iterable[Any]) -> None:
    times = []
    for value in values:
        page.wait_for_timeout(600)
        page.evaluate(STOPWATCH, watched)
        act(value)
        times.append(page.evaluate("window.elapsed"))
    print(f"{name}: median {statistics.median(times):.0f} ms, at most {max(times):.0f} ms")


def measure(page: Page, photo: Path) -> None:
    def slider(label: str) -> Callable[[float], None]:
        return lambda value: page.get_by_label(f"range slider for {label}", exact=True).fill(str(value))

    def dropdown(label: str) -> Callable[[int], None]:
        def choose(index: int) -> None:
            page.get_by_label(label, exact=True).locator("visible=true").click()
            page.wait_for_timeout(300)
            page.get_by_role("option").nth(index).click()

        return choose

    shares, upload = (0.1, 0.3, 0.15, 0.4, 0.2, 0.35), page.locator(".wv-upload input[type=file]").set_input_files
    report(page, "Compare, upload", "#compare-panels .wv-viewer", upload, [photo] * 4)
    report(page, "Compare, confidence", "#compare-panels .wv-viewer", slider("Confidence"), shares)
    page.get_by_role("tab", name="Evaluate").click()
    page.wait_for_selector(".scatterlayer .trace")
    report(
        page,
        "Evaluate, threshold",
        "#evaluate-classes table",
        slider("Confidence for precision, recall and F1"),
        shares,
    )
    report(page, "Evaluate, class", "#evaluate-slices table", dropdown("Class"), range(1, 7))
    report(page, "Evaluate, slice", "#evaluate-overview section", dropdown("Slice"), range(1, 7))
    page.get_by_role("tab", name="Robustness").click()
    page.wait_for_selector("#survival-table td")
    report(page, "Robustness, slider", "#robustness-panels .wv-viewer", slider("Fog"), (1, 3, 2.5, 4, 0.5, 5))


def main() -> None:
    detectors = load_all(None)
    app = build_page(detectors)
    launch(app)
    warm_up(detectors)
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(app.local_url)
        page.wait_for_selector(".js-plotly-plot")
        measure(page, Path(sys.argv[1]) if sys.argv[1:] else street_photo())


if __name__ == "__main__":
    main()
