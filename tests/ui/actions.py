"""What a visitor does."""

from playwright.sync_api import expect


def upload(page, path):
    # The box is emptied 50 ms after a photo is sent. A script can be quicker than that, and lose its next one.
    expect(page.locator(".wv-upload:visible .image-frame")).to_have_count(0)
    page.locator(".wv-upload:visible input[type=file]").set_input_files(path)


def slide(page, label, value):
    page.get_by_label(f"range slider for {label}", exact=True).fill(str(value))


def choose(page, label, option):
    page.get_by_label(label, exact=True).locator("visible=true").click()
    page.get_by_role("option", name=option, exact=True).click()


def save(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value.path()


def boxes(page, count, position=0):
    expect(page.locator("#compare-panels .wv-panel").nth(position).locator(".wv-mark")).to_have_count(count)


def run_clip(page, path):
    page.get_by_text("Compare on a video clip").click()
    page.locator("#clip-upload input[type=file]").set_input_files(path)
    expect(page.locator("#clip-upload .file-preview")).to_be_visible()
    page.get_by_role("button", name="Run", exact=True).click()


def score(page, archive=None):
    page.get_by_text("Score your own data set").click()
    if archive:
        page.locator("#dataset-upload input[type=file]").set_input_files(archive)
        expect(page.locator("#dataset-summary")).to_contain_text("Ready to score")
    page.get_by_role("button", name="Score", exact=True).click()
