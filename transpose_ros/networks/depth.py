"""The depth network's head: two 3x3 convolutions, then CARAFE up to a quarter of the image's size."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, pixel_shuffle

from transpose_ros.networks.config import Config
from transpose_ros.networks.pyramid import conv_block

# The map's channels: log(z / f) with f in pixels, the log of its mean absolute error, and a logit for "on a fruit".
_START = (-7.0, -2.0, -2.0)


class Carafe(nn.Module):
    """Doubles a map's size. Each new pixel is a weighted sum of a window, with weights that a guide predicts."""

    def __init__(self, guide_channels: int, window: int) -> None:
        super().__init__()
        self.window = window
        self.kernels = nn.Conv2d(guide_channels, 4 * window**2, 3, padding=1)

    def forward(self, values: Tensor, guide: Tensor) -> Tensor:
        batch, channels, height, width = values.shape
        # A softmax, spelt out: ONNX Runtime's own is slow on any axis but the last.
        logits = self.kernels(guide).float().reshape(batch, 1, 4, -1, height * width)
        weights = (logits - logits.amax(3, keepdim=True)).exp()
        padded = pad(values, (self.window // 2,) * 4, mode="replicate")
        offsets = range(self.window)
        windows = torch.stack([padded[:, :, y : y + height, x : x + width] for y in offsets for x in offsets], 2)
        mixed = (weights * windows.reshape(batch, channels, 1, -1, height * width)).sum(3) / weights.sum(3)
        return pixel_shuffle(mixed.reshape(batch, channels * 4, height, width), 2)


class DepthHead(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width = config.depth_channels
        self.convs = nn.Sequential(conv_block(config.pyramid, width), conv_block(width, width))
        self.values = nn.Conv2d(width, len(_START), 1)
        self.carafe = Carafe(width, config.carafe_window)

    def forward(self, finest: Tensor) -> Tensor:
        features = self.convs(finest)
        values = self.values(features).float()
        return self.carafe(values + values.new_tensor(_START)[:, None, None], features)
