"""Fits a trained TransPose to 8-bit arithmetic, on a sample of its images.

Plain rounding costs it a tenth of its precision on real photos. So channels are first evened out, and each weight makes
up for the errors of those before it, as in GPTQ.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import unfold

from transpose_ros.networks.rounding import LARGEST_WEIGHT, rounded
from transpose_ros.networks.transpose import TransPose

_LEAST_REACH = 0.15  # of the median channel's; one that is nearly dead here may not be so on other images
_WINDOWS, _VALUES = 400, 500_000  # sampled from each image for a convolution, and from all for a map's limits
_DAMPING = 0.002
_TRIED_LIMITS = torch.linspace(0.3, 1.2, 10)  # times the least and the greatest value


class _Map(NamedTuple):
    """Several norms make one map where blocks add to it."""

    norms: list[Any]
    readers: list[Any]


@torch.no_grad()
def quantised(network: TransPose, rgb: Tensor) -> TransPose:
    evened = network.copy().eval()
    _even_out(evened, rgb)
    result = evened.copy(rounded=True).eval()
    assert result.roundings
    with ExitStack() as hooks, torch.random.fork_rng([]):
        torch.manual_seed(0)
        for conv in result.integer_convolutions():
            hooks.enter_context(conv.register_forward_pre_hook(_round_weights))
        for rounding in result.roundings:
            hooks.enter_context(rounding.register_forward_pre_hook(_set_limits))
        result(rgb)  # each part is fitted in its turn, to what the rounded ones before it give
    return result


def _even_out(network: TransPose, rgb: Tensor) -> None:
    """A map's channels share their levels, so scale each toward the others' reach, and undo that in its readers."""
    maps, reaches = list(_trunk_maps(network)), {}

    def note(reader: nn.Module, inputs: tuple[Tensor]) -> None:
        reaches[reader] = inputs[0].abs().amax((2, 3)).quantile(0.9, 0)

    with ExitStack() as hooks:
        for reader in chain.from_iterable(each.readers for each in maps):
            hooks.enter_context(reader.register_forward_pre_hook(note))
        network(rgb)
    for norms, readers in maps:
        reach = _relative(torch.stack([reaches[reader] for reader in readers]).amax(0))
        scale = reach
        if mixing := [reader.weight for reader in readers if reader.groups == 1]:
            # A filter's weights share their levels too, so meet them halfway.
            shares = [weight / (weight.abs().amax((1, 2, 3), keepdim=True) + 1e-12) for weight in mixing]
            use = torch.stack([share.square().mean((0, 2, 3)) for share in shares]).sum(0).sqrt()
            scale = (reach / _relative(use)).sqrt()
        for norm in norms:
            norm.weight /= scale
            norm.bias /= scale
        for reader in readers:
            reader.weight *= scale[:, None, None] if reader.groups == 1 else scale[:, None, None, None]


def _relative(values: Tensor) -> Tensor:
    return (values / values.median().clamp(min=1e-6)).clamp(min=_LEAST_REACH)


def _trunk_maps(network: TransPose) -> Iterator[_Map]:
    body: Any = network.trunk.body
    norms, stream = network.integer_convolutions(), _Map([body.bn1], [])
    outlets = [*network.pyramid.lateral[:-1], network.encoder.narrow]  # type: ignore[misc]
    outlet_of = dict(zip(body.feature_info.module_name(), outlets, strict=True))
    for name, stage in body.blocks.named_children():
        for block in stage:
            convs = [each for each in block.modules() if each in norms]
            stream.readers.append(convs[0])
            yield from (_Map([norms[maker]], [reader]) for maker, reader in pairwise(convs))
            if not block.has_skip:
                yield stream
                stream = _Map([], [])
            stream.norms.append(norms[convs[-1]])
        stream.readers.extend(outlet_of.get(f"blocks.{name}", [])[:1])
    yield stream


def _round_weights(conv: Any, inputs: tuple[Tensor]) -> None:
    windows = torch.cat([_some(unfold(each, conv.kernel_size, 1, conv.padding, conv.stride)) for each in inputs[0]], 1)
    windows = windows.unflatten(0, (conv.groups, -1))
    moments = (windows @ windows.mT).double() / windows.shape[-1]
    variances = moments.diagonal(0, 1, 2)
    variances += _DAMPING * variances.mean(-1, keepdim=True) + 1e-8
    factor = torch.linalg.cholesky(torch.linalg.inv(moments), upper=True)

    weights = conv.weight.double().flatten(1).unflatten(0, (conv.groups, -1))
    largest, where = weights.abs().max(-1)
    step, original = largest / LARGEST_WEIGHT + 1e-14, weights.clone()
    for column in range(weights.shape[-1]):
        nearest = (weights[..., column] / step).round().clamp(-LARGEST_WEIGHT, LARGEST_WEIGHT) * step
        kept = torch.where(where == column, original[..., column], nearest)  # the largest weight states the step
        error = (weights[..., column] - kept) / factor[:, column, column, None]
        weights[..., column:] -= error[..., None] * factor[:, None, column, column:]
    conv.weight.copy_(weights.reshape(conv.weight.shape))


def _some(windows: Tensor) -> Tensor:
    return windows[:, torch.randperm(windows.shape[1])[:_WINDOWS]]


def _set_limits(rounding: Any, inputs: tuple[Tensor]) -> None:
    """Those with the least squared error: a few outliers would otherwise take most of the levels."""
    values = inputs[0].take(torch.randint(inputs[0].numel(), (_VALUES,)))
    tried = _TRIED_LIMITS[:, None] * torch.stack(values.aminmax())
    rounding.limits.copy_(min(tried, key=lambda limits: float((rounded(values, limits) - values).square().sum())))
