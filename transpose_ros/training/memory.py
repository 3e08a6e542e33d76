"""What a network remembers of its training photos: the features of single cells, from which no picture can be made.

A graft's gates learn to tell the user's fruit from these, so teaching needs none of the original photos.
"""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn.functional import softplus

from transpose_ros.networks.pyramid import STRIDES
from transpose_ros.networks.staging import MEMORY
from transpose_ros.networks.transpose import TransPose
from transpose_ros.perception.errors import ModelError
from transpose_ros.training.batches import Mix

Memory = list[Tensor]  # (cells, channels) for each level

_KEPT = 2500  # cells of each level
_MOST_BATCHES, _PER_CROP = 250, 3
_CELLS_ACROSS = (1.5, 10)  # of a fruit that a level answers for
_STEPS, _BATCH, _NOISE = 500, 256, 0.4
_CAUTION = 2  # how much worse it is to take a known fruit for the user's than to miss one of theirs


@torch.no_grad()
def remember(network: TransPose, mix: Mix, scenery: float) -> Memory:
    """Cells near the middles of fruit, and with the chance `scenery` anywhere, in crops as training sees them."""
    rng, cells = np.random.default_rng(0), [[] for _ in STRIDES]  # type: ignore[var-annotated]
    for batch in islice(mix.batches(0, 0, 1), min(_MOST_BATCHES, 2 * sum(mix.counts.values()))):
        for level, maps, stride in zip(
            cells, network.graft_maps(*network.features(batch.rgb)[1:]), STRIDES, strict=True
        ):
            for image, features in enumerate(maps.permute(0, 2, 3, 1)):
                places = _places(batch.fruits.box[batch.fruit_images == image].numpy() / stride, stride, rng)
                places += [rng.uniform(0, features.shape[1::-1])] * (rng.random() < scenery)
                level += [features[int(y), int(x)].clone() for x, y in places]
        if min(map(len, cells)) >= _KEPT:
            break
    return [
        torch.stack([level[n] for n in rng.permutation(len(level))[:_KEPT]]) if level else torch.zeros(0)
        for level in cells
    ]


def _places(boxes: np.ndarray, stride: int, rng: np.random.Generator) -> list[np.ndarray]:
    sides = boxes[:, 2:] - boxes[:, :2]
    across = np.sqrt(sides.prod(axis=1))
    fits = ((across > _CELLS_ACROSS[0]) | (stride == STRIDES[0])) & (
        (across < _CELLS_ACROSS[1]) | (stride == STRIDES[-1])
    )
    return list(rng.permutation((boxes[:, :2] + sides * rng.uniform(0.2, 0.8, sides.shape))[fits])[:_PER_CROP])


def fit_gates(gates: Iterable[nn.Module], ours: Memory, theirs: Memory) -> None:
    """Open each for the user's cells, `theirs`, and shut it for the remembered ones. It is then frozen."""
    for gate, known, new in zip(gates, ours, theirs, strict=True):
        optimizer = torch.optim.AdamW(gate.train().requires_grad_(True).parameters(), 3e-3, weight_decay=0.1)
        sets = [(cells.float(), sign) for cells, sign in ((known, 1), (new, -1)) if len(cells)]
        signs, spread = torch.tensor([sign for _, sign in sets]).repeat_interleave(_BATCH), known.float().std(0)
        for _ in range(_STEPS):
            cells = torch.cat([cells[torch.randint(len(cells), (_BATCH,))] for cells, _ in sets])
            cells = cells + _NOISE * spread * torch.randn_like(cells)
            optimizer.zero_grad()
            (
                (1 + _CAUTION * (signs > 0)) * softplus(signs * gate(cells.T[None, ..., None]).flatten())
            ).mean().backward()
            optimizer.step()
        gate.zero_grad()
        gate.eval().requires_grad_(False)


def save_memory(memory: Memory, folder: Path) -> None:
    (folder / MEMORY).write_bytes(
        save({str(stride): each.half() for stride, each in zip(STRIDES, memory, strict=True)})
    )


def load_memory(folder: Path) -> Memory:
    try:
        levels = load_file(folder / MEMORY)
        return [levels[str(stride)] for stride in STRIDES]
    except (OSError, SafetensorError, KeyError) as error:
        raise ModelError(
            f"{folder}: cannot load {MEMORY}, which `transpose export --photos` writes: {error}"
        ) from error
