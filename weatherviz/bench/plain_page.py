"""The peer of our page: a plain Gradio app that calls `predict` three times. Its argument is a checkpoint."""

import sys
from typing import Any

import gradio as gr
import numpy as np
import torch
from ultralytics import YOLO


def main(checkpoint: str) -> None:
    models, cores = [YOLO(checkpoint) for _ in range(3)], torch.get_num_threads()

    def detect(image: np.ndarray) -> list[Any]:
        torch.set_num_threads(cores)
        return [model.predict(image[..., ::-1], verbose=False)[0].plot()[..., ::-1] for model in models]

    with gr.Blocks() as page:
        image = gr.Image(elem_classes="wv-upload")
        with gr.Row(elem_id="panels"):
            image.upload(detect, image, [gr.Image(format="jpeg") for _ in models])
    page.launch(prevent_thread_lock=True, quiet=True)
    print(f"Open {page.local_url}", flush=True)
    page.block_thread()


if __name__ == "__main__":
    main(sys.argv[1])
