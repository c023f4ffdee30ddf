"""The page in Chromium: its start, the upload of a large photo, and its memory under mixed use."""

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright

from weatherviz.bench.peers import photo, seconds_of, write_stock_checkpoint
from weatherviz.errors import InputError

REQUESTS = 500
_OURS = (sys.executable, "-m", "weatherviz", "--no-browser", "--device")
_UPLOAD = ".wv-upload:visible input[type=file]"
_OURS_DONE = "(name) => document.querySelector('#compare-panels').textContent.includes(name)"
_PLAIN_DONE = "() => [...document.querySelectorAll('#panels img')].filter((own) => own.complete).length === 3"


@contextmanager
def chromium(*flags: str) -> Iterator[Browser]:
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        raise InputError("Timing the page needs Chromium on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-gpu", "--disable-background-networking", *flags]
        )


@contextmanager
def serving(command: Sequence[str | Path], **options: Any) -> Iterator[tuple[str, psutil.Process]]:
    """The address and the process of a page that a command starts. `options` go to `Popen`."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            address = next(line.split()[1] for line in server.stdout or () if line.startswith("Open "))
            yield address, psutil.Process(server.pid)
        finally:
            server.terminate()


def _wait_until_idle(server: psutil.Process) -> None:
    while server.cpu_percent(0.5) > 10:
        pass


def _jpeg(path: Path, size_wh: tuple[int, int], source: Path | None, seed: int) -> Path:
    """With a camera's noise, and so its file size. Each seed gives a file that no cache has seen."""
    pixels = photo(size_wh, source) + np.random.default_rng(seed).normal(0, 3, (*size_wh[::-1], 1))
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path, quality=92)
    return path


def _upload(page: Page, path: Path) -> None:
    page.locator(_UPLOAD).set_input_files(path)
    page.locator(f".wv-layer[aria-label$='{path.name}']:visible").first.wait_for(state="attached")


def _time_page(browser: Browser, command: Sequence[str | Path], photos: list[Path], done: str) -> tuple[float, float]:
    """Seconds from launch to a usable page, and the median from an upload to `done`, a script given the file's name."""
    page, began, seconds = browser.new_page(), time.perf_counter(), []
    with page, serving(command) as (address, server):
        page.goto(address)
        page.locator(_UPLOAD).wait_for(state="attached")
        launch = time.perf_counter() - began
        for path in photos:
            page.goto(address)
            page.locator(_UPLOAD).wait_for(state="attached")
            _wait_until_idle(server)
            began = time.perf_counter()
            page.locator(_UPLOAD).set_input_files(path)
            page.wait_for_function(done, arg=path.name)
            page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
            seconds.append(time.perf_counter() - began)
    return launch, statistics.median(seconds)


def measure(scratch: Path, device: str, source: Path | None) -> Iterator[str]:
    asking = statistics.median(seconds_of("weatherviz", ["--help"], scratch) for _ in range(5))
    yield f"weatherviz --help: {asking:.2f} s"
    photos = [_jpeg(scratch / f"{seed}.jpg", (4000, 3000), source, seed) for seed in range(5)]
    command, stock = (*_OURS, device), write_stock_checkpoint(scratch / "peer.pt")
    with serving(command):  # The first start converts the models.
        pass
    with chromium() as browser:
        ours = _time_page(browser, command, photos, _OURS_DONE)
        theirs = _time_page(browser, (sys.executable, "-m", "weatherviz.bench.plain_page", stock), photos, _PLAIN_DONE)
    upload = f"A 12-megapixel JPEG of {photos[0].stat().st_size / 1e6:.1f} MB to three panels"
    for name, own, other in zip(("Launch to a usable page", upload), ours, theirs, strict=True):
        yield f"{name}: {own:.2f} s; plain Gradio: {other:.2f} s, {other / own:.1f} times that"


def measure_memory(scratch: Path, device: str, source: Path | None) -> Iterator[str]:
    """Visitors come one after another. Each uploads a photo of another shape, and uses every tab that takes one."""
    shapes = [(1280, 720), (4000, 3000), (900, 1200), (800, 800), (720, 1280)]
    requests: list[str] = []
    readings: list[tuple[int, float]] = []
    with chromium() as browser, serving((*_OURS, device)) as (address, server):
        while len(requests) < REQUESTS:
            page, visitor = browser.new_page(), len(readings)
            page.set_default_timeout(120_000)
            page.on("request", lambda own: requests.append(own.url) if own.method == "POST" else None)
            page.goto(address)
            _upload(page, _jpeg(scratch / f"{visitor}.jpg", shapes[visitor % len(shapes)], source, visitor))
            _use_the_tabs(page)
            page.close()
            readings.append((len(requests), server.memory_info().rss / 1e9))
    shown = (readings[index] for index in np.linspace(0, len(readings) - 1, 6).round().astype(int))
    yield "The server's memory after so many requests: " + ", ".join(f"{count}: {gb:.2f} GB" for count, gb in shown)


def _use_the_tabs(page: Page) -> None:
    def slide(label: str, *values: float) -> None:
        for value in values:
            with page.expect_response(lambda own: own.request.method == "POST"):
                page.get_by_label(f"range slider for {label}", exact=True).fill(str(value))

    slide("Confidence", 0.4, 0.3, 0.2, 0.05)
    page.get_by_role("tab", name="Explain").click()
    page.locator("#explain-panels .wv-mark").last.dispatch_event("click")
    page.wait_for_selector("#explain-blocks .wv-block")
    page.get_by_role("tab", name="Robustness").click()
    page.wait_for_selector("#survival-table table")
    slide("Fog", 1, 3)
    slide("Dark", 2, 4)
    page.get_by_role("tab", name="Evaluate").click()
    slide("Confidence for precision, recall and F1", 0.1, 0.5, 0.3)
