import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from weatherviz.ui.page import build_page, launch, warm_up

expect.set_options(timeout=45_000)


@pytest.fixture(scope="package")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-background-networking", "--use-fake-device-for-media-stream"]
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture(scope="package")
def address(detectors, street_dataset):
    page = build_page(list(detectors.values()), street_dataset)
    launch(page)
    warm_up(list(detectors.values()))
    yield page.local_url
    page.close()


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
