"""Keeps bfloat16 from the places where it slows a CPU down."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode


class SingleOnly(TorchFunctionMode):
    """Makes a cast to bfloat16 a plain copy. Muon always casts, and is then 10 to 30 times slower on many CPUs."""

    def __torch_function__(self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        kwargs = kwargs or {}
        if func is Tensor.bfloat16 or (func is Tensor.to and kwargs.get("dtype") is torch.bfloat16):
            return args[0].clone()
        return func(*args, **kwargs)


def keep_depthwise_single(network: nn.Module) -> None:
    """Depthwise convolutions are several times slower in bfloat16, even on a CPU that has it."""
    for module in network.modules():
        if isinstance(module, nn.Conv2d) and module.groups > 1:
            module.forward = partial(_in_single, module.forward)  # type: ignore[method-assign]


def _in_single(convolve: Callable, features: Tensor) -> Tensor:
    with torch.autocast(features.device.type, enabled=False):
        return convolve(features.float()).to(features.dtype)
