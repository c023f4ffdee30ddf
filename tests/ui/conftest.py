import inspect
import pickle
from contextlib import ExitStack, closing

import pytest
from gradio_client import Client
from playwright.sync_api import expect

from weatherviz import InputError
from weatherviz.bench.page import chromium
from weatherviz.ui.page import build_page, launch, warm_up

expect.set_options(timeout=45_000)


def across_a_fork(duration):
    """Stands in for `spaces.GPU`: as there, arguments and results are pickled. Every page test runs through it."""

    def sent(value):
        return pickle.loads(pickle.dumps(value))

    def decorate(function):
        def steps(*args):
            assert duration(*args) <= 120
            with closing(function(*sent(args))) as own:
                yield from map(sent, own)

        return steps if inspect.isgeneratorfunction(function) else lambda *args: sent(function(*sent(args)))

    return decorate


@pytest.fixture(scope="package")
def browser():
    with ExitStack() as stack:
        try:
            yield stack.enter_context(chromium("--use-fake-device-for-media-stream"))
        except InputError:
            pytest.skip("no Chromium on PATH")


@pytest.fixture(scope="package")
def address(detectors, street_dataset):
    page = build_page(list(detectors.values()), street_dataset, gpu=across_a_fork)
    launch(page)
    warm_up(list(detectors.values()))
    yield page.local_url
    page.close()


@pytest.fixture
def client(address, tmp_path):
    with closing(Client(address, verbose=False, download_files=tmp_path / "downloads")) as own:
        yield own


@pytest.fixture
def visit(address, browser):
    """Opens the page as a new visitor. The test fails if a script throws or an outside host is asked."""
    pages, faults = [], []

    def open_page(tab=None, width=1440, **options):
        page = browser.new_page(viewport={"width": width, "height": 900}, **options)
        page.set_default_timeout(45_000)
        page.on("pageerror", faults.append)
        page.on(
            "request", lambda request: request.url.startswith((address, "data:", "blob:")) or faults.append(request.url)
        )
        page.goto(address)
        expect(page.locator("#compare-panels .wv-panel")).to_have_count(3)
        if tab:
            page.get_by_role("tab", name=tab).click()
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []
