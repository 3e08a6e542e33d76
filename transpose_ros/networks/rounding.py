"""8-bit arithmetic as a CPU will do it, imitated while a network learns.

Rounded only after training, the same network loses a tenth of its precision on real photos.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn

BYTE_ZERO, BYTE_STEP = 114, 1 / 57.6  # an image's bytes are already such levels: ImageNet's mean and spread
_LARGEST_WEIGHT = 63  # 7 bits: without VNNI, an x86 CPU adds two products in 16 bits, which 8 would overflow
_LARGEST_BYTE = 255
_WATCHED, _MOMENTUM = 4, 0.03  # images of each batch, and how fast a range follows theirs
_REACH = 16.0  # times a map's root mean square; a few outliers would otherwise take most of its levels


def grid(limits: Tensor) -> tuple[Tensor, Tensor]:
    """The step between a map's levels, and the level of zero."""
    low = limits[0].clamp(max=0)
    step = (limits[1].clamp(min=1e-3) - low) / _LARGEST_BYTE
    return step, (-low / step).round().int()


def weight_levels(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers, and each filter's step. Folding a batch norm into a filter changes only its step."""
    step = (weight.abs().amax((1, 2, 3), keepdim=True) + 1e-12) / _LARGEST_WEIGHT
    return (weight / step).round(), step


class Rounding(nn.Module):
    """Rounds one map to 256 levels, over the range that it has had in training."""

    limits: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("limits", torch.tensor([0.0, 6.0]))
        self.bounds: list[float] = []  # while it is only marked

    def forward(self, values: Tensor) -> Tensor:
        if self.training:
            watched = values.detach()[:_WATCHED].float()
            reach = _REACH * watched.square().mean().sqrt()
            seen = torch.stack(watched.aminmax()).clamp(-reach, reach)
            self.limits.lerp_(torch.where(seen.isfinite(), seen, self.limits), _MOMENTUM)
        if self.bounds:
            return values.clamp(*self.bounds)
        return torch.fake_quantize_per_tensor_affine(values, *grid(self.limits), 0, _LARGEST_BYTE)

    def _after(self, module: nn.Module, inputs: tuple, output: Tensor) -> Tensor:
        return self(output)

    def _before(self, module: nn.Module, inputs: tuple) -> Tensor:
        return self(*inputs)


class Roundings(nn.ModuleList):
    """Rounds the outputs of some modules, the inputs of others, and the weights of those that are convolutions."""

    def __init__(self, after: Iterable[nn.Module], before: Iterable[nn.Module], weights: Iterable[nn.Module]) -> None:
        super().__init__()
        for module in after:
            module.register_forward_hook(self.append(Rounding())[-1]._after)  # type: ignore[arg-type]
        for module in before:
            module.register_forward_pre_hook(self.append(Rounding())[-1]._before)  # type: ignore[arg-type]
        for module in weights:
            if isinstance(module, nn.Conv2d):
                module.forward = partial(self._convolve, module)  # type: ignore[method-assign]
        self.active = True

    def _convolve(self, conv: nn.Conv2d, values: Tensor) -> Tensor:
        weight: Tensor = conv.weight
        if self.active:
            weight = weight + (torch.mul(*weight_levels(weight.detach())) - weight.detach())
        return conv._conv_forward(values, weight, conv.bias)

    @contextmanager
    def marked(self) -> Iterator[None]:
        """For an export: nothing is rounded, and each map is only clipped to its range."""
        parts = [each for each in self if isinstance(each, Rounding)]
        try:
            for part in parts:
                part.bounds = part.limits.tolist()
            self.active = False
            yield
        finally:
            for part in parts:
                part.bounds = []
            self.active = True
