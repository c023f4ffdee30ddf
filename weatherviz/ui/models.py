"""The Models tab."""

from typing import Any

import gradio as gr

from weatherviz.evaluation.results import Results
from weatherviz.ui.common import Common
from weatherviz.ui.widgets import block, chart, plotted
from weatherviz.views.ablation import ablation_html
from weatherviz.views.html import notes
from weatherviz.views.models import LOSSES, claims_table, loss_chart, model_table

_TERMS = (
    "The shipped models were trained from scratch on DAWN, BDD100K, VisDrone, COCO and Pascal VOC images, and are for "
    "non-commercial research only. The two networks are reconstructions from the papers' text."
)


def build(common: Common, shipped: Results, ablation: dict[str, Any]) -> None:
    block(model_table(common.detectors, shipped).html() + notes([_TERMS]), elem_id="models-table")
    block(claims_table(shipped).html(), elem_id="models-claims")
    with gr.Row():
        for loss in LOSSES:
            chart(plotted(loss_chart(common.detectors, loss)))
    block(ablation_html(ablation), elem_id="models-ablations")
