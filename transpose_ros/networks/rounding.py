"""8-bit arithmetic as a CPU does it, imitated in PyTorch."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

BYTE_ZERO, BYTE_STEP = 114, 1 / 57.6  # an image's bytes are already such levels: ImageNet's mean and spread
LARGEST_WEIGHT = 63  # 7 bits: without VNNI, an x86 CPU adds two products in 16 bits, which 8 would overflow
_LARGEST_BYTE = 255


def grid(limits: Tensor) -> tuple[Tensor, Tensor]:
    """The step between a map's levels, and the level of zero."""
    low = limits[0].clamp(max=0)
    step = (limits[1].clamp(min=1e-3) - low) / _LARGEST_BYTE
    return step, (-low / step).round().int()


def rounded(values: Tensor, limits: Tensor) -> Tensor:
    return torch.fake_quantize_per_tensor_affine(values, *grid(limits), 0, _LARGEST_BYTE)


def weight_levels(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers, and each filter's step. Folding a batch norm into a filter changes only its step."""
    step = (weight.abs().amax((1, 2, 3), keepdim=True) + 1e-12) / LARGEST_WEIGHT
    return (weight / step).round(), step


class Rounding(nn.Module):
    """Rounds one map to 256 levels between its limits."""

    limits: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("limits", torch.zeros(2))
        self.bounds: list[float] = []  # while it is only marked

    def forward(self, values: Tensor) -> Tensor:
        return values.clamp(*self.bounds) if self.bounds else rounded(values, self.limits)

    def after(self, module: nn.Module, inputs: tuple, output: Tensor) -> Tensor:
        return self(output)

    def before(self, module: nn.Module, inputs: tuple) -> Tensor:
        return self(*inputs)


class Roundings(nn.ModuleList):
    """Rounds the outputs of some modules, and the inputs of others."""

    def __init__(self, after: Iterable[nn.Module], before: Iterable[nn.Module]) -> None:
        super().__init__()
        for module in after:
            module.register_forward_hook(self._new().after)
        for module in before:
            module.register_forward_pre_hook(self._new().before)

    def _new(self) -> Rounding:
        self.append(rounding := Rounding())
        return rounding

    @contextmanager
    def marked(self) -> Iterator[None]:
        """For an export: nothing is rounded, and each map is only clipped to its limits."""
        parts = [each for each in self if isinstance(each, Rounding)]
        try:
            for part in parts:
                part.bounds = part.limits.tolist()
            yield
        finally:
            for part in parts:
                part.bounds = []
