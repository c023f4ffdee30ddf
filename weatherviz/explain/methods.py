"""From one layer's activations and gradients to its map."""

import functools
from typing import Any

import numpy as np
import pytorch_grad_cam
from numpy.typing import NDArray
from torch import nn

_CLASSES = {"gradcam": "GradCAM", "gradcam++": "GradCAMPlusPlus", "hirescam": "HiResCAM", "layercam": "LayerCAM"}


@functools.cache
def _method(name: str) -> Any:
    # With no target layers the package sets no hooks: only its formula is used, on a forward pass that we keep.
    return getattr(pytorch_grad_cam, _CLASSES[name])(nn.BatchNorm1d(1), [])


def first_component(activations: NDArray[np.float32]) -> NDArray[np.float32]:
    """EigenCAM with sign correction, from the channels' covariance. The package's SVD takes a gigabyte at stride 4."""
    rows = activations.reshape(len(activations), -1)
    rows = rows - rows.mean(1, keepdims=True)
    projection = (np.linalg.eigh(rows @ rows.T)[1][:, -1] @ rows).reshape(activations.shape[1:])
    return projection if projection.max() >= -projection.min() else -projection


def layer_map(method: str, activations: NDArray[np.float32], gradients: NDArray[np.float32]) -> NDArray[np.float32]:
    """The (H, W) map of (1, C, H, W) arrays, scaled so that its peak is the most that one cell adds to the score.

    That scale makes the maps of several layers comparable, so that they can be added.
    """
    if method == "eigencam":
        values = first_component(activations[0])
    else:
        values = _method(method).get_cam_image(None, None, None, activations, gradients, False)[0]
    values = np.maximum(values, 0)
    if not (peak := values.max()) > 0:
        return np.zeros_like(values)
    return values / peak * np.abs(np.einsum("bchw,bchw->hw", activations, gradients)).max()
