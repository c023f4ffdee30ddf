import json
import re
import shutil
import zipfile

from PIL import Image
from playwright.sync_api import expect

from tests.ui.actions import choose, save, slide
from weatherviz.evaluation.results import Results
from weatherviz.inference.weights import SHIPPED


def test_shipped_results_fill_the_evaluate_tab(visit):
    page = visit("Evaluate")
    overview = page.locator("#evaluate-overview")
    expect(overview).to_contain_text("95% interval")
    expect(page.locator(".js-plotly-plot:visible")).to_have_count(3)
    before = overview.locator("tbody tr").first.locator("td").all_inner_texts()
    slide(page, "Confidence for precision, recall and F1", 0.6)
    expect(overview).to_contain_text("confidence 0.6")
    after = overview.locator("tbody tr").first.locator("td").all_inner_texts()
    assert (before[:3] == after[:3], before[4] == after[4]) == (True, False)
    choose(page, "Class", "car")
    expect(page.get_by_text("PR at IoU 0.5: car")).to_be_visible()
    choose(page, "Slice", "condition: fog")
    expect(overview).to_contain_text("condition: fog")
    assert "pr_curves.csv" in zipfile.ZipFile(save(page, "Save tables")).namelist()

    report = shutil.copy(path := save(page, "Save report"), path.with_suffix(".html"))
    page.set_content(report.read_text("utf-8"))
    expect(page.locator(".js-plotly-plot .scatterlayer .trace").first).to_be_attached()


def test_from_a_zip_to_the_images_behind_a_cell_to_explain(visit, street_dataset, tmp_path):
    page = visit("Evaluate")
    page.get_by_text("Score your own data set").click()
    page.locator("#dataset-upload input[type=file]").set_input_files(
        shutil.make_archive(tmp_path / "mine", "zip", street_dataset)
    )
    expect(page.locator("#dataset-summary")).to_contain_text("mine (YOLO), split test: 4 images")
    page.get_by_role("button", name="Score", exact=True).click()
    expect(page.locator("#evaluate-overview")).to_contain_text("4 images")
    assert json.loads(save(page, "Save metrics").read_text())["models"]["yolo11"]["map50"] > 0.8
    saved = shutil.copy(save(page, "Save result"), tmp_path / "results.npz")
    page.locator("#evaluate-slices").get_by_text("side: plain").click()
    expect(page.locator("#evaluate-gallery .wv-gallery-row")).to_have_count(2)
    page.locator("#evaluate-confusion button").first.click()
    expect(page.locator("#evaluate-gallery")).to_contain_text("where YOLO11 takes")
    name = page.locator(".wv-gallery-row > p span").first.inner_text()
    page.locator("#evaluate-gallery").get_by_text("Open in Explain").first.click()
    expect(page.locator("#explain-panels")).to_contain_text(name)

    other = visit("Evaluate")
    expect(other.locator("#evaluate-source")).not_to_contain_text("mine")
    other.get_by_text("Score your own data set").click()
    other.locator("#result-upload input[type=file]").set_input_files(saved)
    expect(other.locator("#evaluate-source")).to_contain_text("mine")


def test_the_models_tab_sets_each_claim_beside_the_measured_gain(visit):
    page, slices = visit("Models"), Results.open(SHIPPED).metrics["slices"]
    (dawn,) = (part["models"] for part in slices if part["value"] == "dawn")
    gain = 100 * (dawn["dfa-yolo"]["map50"] - dawn["yolo11"]["map50"])
    cells = page.locator("#models-claims tbody tr").nth(1).locator("td")
    expect(cells).to_contain_text(["DFA-YOLO", "RTTS", "+3.4", "dawn", f"{gain:+.1f}"])
    expect(page.locator("#models-table tbody tr")).to_have_count(3)
    expect(page.locator(".js-plotly-plot:visible .scatterlayer .trace")).to_have_count(6)


def test_the_models_tab_shows_the_shipped_ablation(visit):
    rows = json.loads((SHIPPED / "ablation.json").read_text())["studies"]["fgcv-parts"]
    shown = visit("Models").locator("#models-ablations table").last.locator("tbody tr")
    expect(shown).to_contain_text([f"{100 * row['map50']:.1f}" for row in rows])


def test_a_click_on_a_box_explains_it(visit):
    page = visit()
    slide(page, "Confidence", 0.05)
    page.wait_for_timeout(1000)
    page.locator("#compare-panels .wv-mark").last.click()
    panels = page.locator("#explain-panels")
    expect(panels.locator(".wv-note").last).to_contain_text(re.compile(r"[a-z] 0\.\d\d\."))
    for block in ("where DSA samples", "HMFM's attention", "FEWT's wavelet bands", "CWG-FPN's learned weights"):
        expect(page.locator("#explain-blocks")).to_contain_text(block)
    choose(page, "Method", "EigenCAM")
    expect(panels).to_contain_text("EigenCAM")
    slide(page, "Opacity", 0.2)
    expect(panels.locator(".wv-heat").first).to_have_css("opacity", "0.2")
    assert Image.open(save(page, "Save picture")).width > 3 * 640
    page.get_by_role("button", name="Back to the whole image").click()
    expect(panels.locator(".wv-note").first).to_contain_text("For ")


def test_sliders_degrade_the_photo_and_lead_to_explain(visit):
    page = visit()
    slide(page, "Confidence", 0.05)
    page.get_by_role("tab", name="Robustness").click()
    expect(page.locator("#robustness-panels .wv-panel")).to_have_count(3)
    expect(page.locator("#robustness-panels")).to_contain_text("consistency")
    page.locator("#survival-table button").nth(1).click()
    expect(page.get_by_text("2 in bold")).to_be_visible()
    slide(page, "Fog", 0)
    expect(page.locator("#robustness-panels .wv-note").first).to_contain_text("loses 0 · 0 new")
    slide(page, "Noise", 5)
    expect(page.locator("#robustness-panels .wv-dashed").first).to_be_attached()
    page.locator("#sweep-table").get_by_text("dark").click()
    expect(page.get_by_text("mAP50 under dark")).to_be_visible()
    page.get_by_role("button", name="Open the degraded image in Explain").click()
    expect(page.locator("#explain-panels")).to_contain_text("noise5")
