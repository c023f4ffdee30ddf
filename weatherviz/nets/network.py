"""Backbone, neck and head, put together as an `Architecture` says."""

from abc import ABC, abstractmethod
from typing import Any, Self

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import C2PSA, SPPF, C3k2, Conv, Detect
from ultralytics.utils.torch_utils import fuse_conv_and_bn, initialize_weights

from weatherviz.models import SCALES, Architecture
from weatherviz.nets.apconv import APConv
from weatherviz.nets.cwg import CWGFPN
from weatherviz.nets.dsa import DSABottleneck
from weatherviz.nets.fewt import FEWT
from weatherviz.nets.hd import HDBottleneck
from weatherviz.nets.panet import PANet
from weatherviz.nets.pyramids import Pyramid

NECK_INPUT_LAYERS = (2, 4, 6, 10)


def _backbone(architecture: Architecture) -> nn.ModuleList:
    def halve(layer: int, channels_in: int, channels_out: int) -> nn.Module:
        if layer in architecture.fewt_layers:
            return FEWT(channels_in, channels_out)
        if layer in architecture.apconv_layers:
            return APConv(channels_in, channels_out)
        return Conv(channels_in, channels_out, 3, 2)

    def stage(channels_in: int, channels_out: int, *, deep: bool) -> nn.Module:
        block: Any = C3k2(channels_in, channels_out, c3k=deep, e=0.5 if deep else 0.25)
        bottlenecks = block.m[0].m if deep else block.m
        for index, stock in enumerate(list(bottlenecks)):
            channels, hidden = stock.cv1.conv.in_channels, stock.cv1.conv.out_channels
            if architecture.dsa:
                bottlenecks[index] = DSABottleneck(channels, hidden)
            elif architecture.hd:
                bottlenecks[index] = HDBottleneck(channels)
        return block

    w = SCALES[architecture.scale]
    pyramid = SPPF(16 * w, 16 * w)
    pyramid.cv1.act = nn.SiLU()  # Ultralytics' block defaults to YOLO26's, which has no activation here.
    return nn.ModuleList(
        [
            halve(0, 3, w),
            halve(1, w, 2 * w),
            stage(2 * w, 4 * w, deep=False),
            halve(3, 4 * w, 4 * w),
            stage(4 * w, 8 * w, deep=False),
            halve(5, 8 * w, 8 * w),
            stage(8 * w, 8 * w, deep=True),
            halve(7, 8 * w, 16 * w),
            stage(16 * w, 16 * w, deep=True),
            pyramid,
            C2PSA(16 * w, 16 * w),
        ]
    )


def _neck(architecture: Architecture) -> CWGFPN | Pyramid | PANet:
    width = SCALES[architecture.scale]
    if architecture.cwg:
        return CWGFPN(width)
    if architecture.bifpn or architecture.p2:
        return Pyramid(width, p2=architecture.p2, bifpn=architecture.bifpn)
    return PANet(width, hmfm=architecture.hmfm)


class DetectionNetwork(nn.Module, ABC):
    """Backbone, neck and an Ultralytics head. It reads (B, 3, H, W) RGB in 0 to 1; H and W are multiples of 32."""

    head: Any
    strides: tuple[int, ...]

    @abstractmethod
    def run_backbone(self, images: Tensor) -> list[Tensor]:
        """The maps that the neck reads."""

    @abstractmethod
    def run_neck(self, levels: list[Tensor]) -> list[Tensor]:
        """The maps that the head reads, finest first."""

    @abstractmethod
    def last_blocks(self) -> list[nn.Module]:
        """The neck's blocks that make those maps."""

    def features(self, images: Tensor) -> list[Tensor]:
        return self.run_neck(self.run_backbone(images))

    def forward(self, images: Tensor) -> dict[str, Any]:
        """Undecoded output for A anchors: ``boxes`` (B, 64, A), ``scores`` (B, classes, A) and the maps, ``feats``.

        The head's own decoding is left out: it caches anchors on the module, which threads would race for.
        """
        return self.head.forward_head(self.features(images), self.head.cv2, self.head.cv3)

    def fuse(self) -> Self:
        """Fold BatchNorm into the convolutions and fix the learned padding, for inference only."""
        for module in self.eval().modules():
            if isinstance(module, Conv) and isinstance(getattr(module, "bn", None), nn.BatchNorm2d):
                module.conv = fuse_conv_and_bn(module.conv, module.bn)
                module.bn = nn.Identity()
            elif isinstance(module, APConv):
                module.fixed = module.paddings()
        return self

    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())


class Network(DetectionNetwork):
    """YOLO11 with the parts that an `Architecture` switches on."""

    def __init__(self, architecture: Architecture, classes: int) -> None:
        super().__init__()
        self.backbone = _backbone(architecture)
        self.neck = _neck(architecture)
        self.strides = self.neck.strides
        self.head = Detect(classes, ch=self.neck.channels)
        self.head.stride = torch.tensor(self.strides, dtype=torch.float32)
        self.head.bias_init()
        initialize_weights(self)

    def run_backbone(self, images: Tensor) -> list[Tensor]:
        x, levels = images, []
        for index, layer in enumerate(self.backbone):
            x = layer(x)
            if index in NECK_INPUT_LAYERS:
                levels.append(x)
        return levels

    def run_neck(self, levels: list[Tensor]) -> list[Tensor]:
        return self.neck(*levels)

    def last_blocks(self) -> list[nn.Module]:
        return self.neck.last_blocks()
