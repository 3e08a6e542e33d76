"""Where the decoder's queries come from: learnt as in the paper, or from the peaks of a dense head."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import grid_sample, max_pool2d

from transpose_ros.networks.config import Config
from transpose_ros.networks.guess import GEOMETRY, LOG_SIZE, Guess, overlap
from transpose_ros.networks.pyramid import STRIDES, conv_block
from transpose_ros.networks.transformer import cell_centres, sine_code
from transpose_ros.perception.species import SPECIES

PATCH_SIDE, PATCH_CHANNELS = 6, 32
_PATCH_REACH = 0.55  # of the box's size, each way: just past its edges
_CELLS_PER_QUERY = 48  # of the finest map; training crops need fewer queries than a frame
_LIKELY = 3.5  # above a blank guess's logit: a chance of about a quarter


class Queries(NamedTuple):
    start: Guess  # (B, Q)
    tokens: Tensor  # (B, Q, hidden)
    places: Tensor  # (B, Q, hidden)


class Dense(NamedTuple):
    guess: Guess  # (B, N), over all levels
    centres: Tensor  # (N, 2)
    strides: Tensor  # (N,)


class LearntQueries(nn.Module):
    def __init__(self, config: Config, classes: int) -> None:
        super().__init__()
        self.classes = classes
        self.places = nn.Parameter(torch.randn(config.queries, config.hidden))

    def forward(self, rgb: Tensor) -> Queries:
        batch, height, width, _ = rgb.shape
        middle = self.places.new_tensor([width / 2, height / 2]).expand(len(self.places), 2)
        start = Guess.blank(middle, height / 2, self.classes).values.expand(batch, -1, -1)
        places = self.places.expand(batch, -1, -1)
        return Queries(Guess(start), torch.zeros_like(places), places)


class DenseQueries(nn.Module):
    """Guesses a fruit at every cell of the pyramid, and makes queries of the best local peaks."""

    def __init__(self, config: Config, classes: int) -> None:
        super().__init__()
        self.classes, self.count = classes, config.queries
        self.towers = nn.ModuleList(conv_block(config.pyramid, config.pyramid) for _ in STRIDES)
        self.heads = nn.ModuleList(nn.Conv2d(config.pyramid, GEOMETRY + len(SPECIES), 1) for _ in STRIDES)
        for parameter in self.heads.parameters():
            nn.init.normal_(parameter, std=0.005)
        self.narrow = conv_block(config.pyramid, PATCH_CHANNELS, 1)
        self.embed = nn.Linear(config.pyramid, config.hidden)
        self.embed_standing = nn.Linear(len(SPECIES) + 5, config.hidden)

    def forward(self, levels: list[Tensor], graft: Callable | None = None) -> tuple[Dense, Queries, Tensor]:
        """Every cell's guess, the queries, and each query's patch (B, Q, PATCH_SIDE ** 2 * PATCH_CHANNELS)."""
        features = [tower(level) for tower, level in zip(self.towers, levels, strict=True)]
        changes = [head(level) for head, level in zip(self.heads, features, strict=True)]
        changes = graft(changes) if graft else changes
        finest = self.narrow(levels[0])
        with torch.autocast(finest.device.type, enabled=False):
            centres = [cell_centres(level, stride) for level, stride in zip(levels, STRIDES, strict=True)]
            blanks = [Guess.blank(at, 5 * stride, self.classes) for at, stride in zip(centres, STRIDES, strict=True)]
            blank, change = Guess(torch.cat([each.values for each in blanks])), _cells(changes).float()
            dense = Dense(blank.corrected(change), blank.centre, blank.log_side.exp() / 5)

            count = min(self.count, max(len(centres[0]) // _CELLS_PER_QUERY, 30), len(dense.centres))
            ranks = [
                self._ranks(level.detach().float(), stride) for level, stride in zip(changes, STRIDES, strict=True)
            ]
            best = _cells(ranks)[..., 0].topk(count).indices
            start = Guess(_take(blank.values.expand_as(change), best)).corrected(_take(change.detach(), best))
            tokens = self.embed(_take(_cells(features), best).float()) + self.embed_standing(self._standing(start))
            queries = Queries(start, tokens, sine_code(start.box_centre, tokens.shape[-1]))
            return dense, queries, self._patches(finest.float(), start)

    def _ranks(self, change: Tensor, stride: int) -> Tensor:
        """The best class's logit, pushed far down wherever a neighbour is better.

        In use, likely fruit go by their apparent size, so that the nearest are kept when there are too many.
        """
        ranks = best = change[:, GEOMETRY:].amax(1, keepdim=True)
        if not self.training:
            ranks = torch.where(best > _LIKELY, change[:, LOG_SIZE, None] + (_LIKELY + 5 + math.log(stride)), best)
        return ranks - 30.0 * (best < max_pool2d(best, 3, 1, 1))

    @staticmethod
    def _standing(start: Guess) -> Tensor:
        """A query's classes and size, and how far better queries cover it, which is what marks a duplicate."""
        box, scores = start.box, start.logits.sigmoid()
        rivals = scores.amax(-1)[:, None]
        iou = overlap(box[:, :, None], box[:, None])[0] * (rivals > rivals.transpose(1, 2))
        area = (2 * start.log_side).exp()
        inside = iou / (1 + iou) * (1 + area[:, None] / area[:, :, None])
        covered = torch.stack([iou.amax(-1), (iou * rivals).amax(-1), (inside * rivals).amax(-1)], -1)
        if (known := len(SPECIES)) < scores.shape[-1]:  # a taught class stands as a blend of the built-in ones
            scores = scores[..., :known] + scores[..., known:].sum(-1, keepdim=True) / known
        return torch.cat([4 * scores, 8 * covered, start.log_box_size - 4], -1)

    @staticmethod
    def _patches(finest: Tensor, start: Guess) -> Tensor:
        steps = torch.linspace(-_PATCH_REACH, _PATCH_REACH, PATCH_SIDE, device=finest.device)
        offsets = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1).reshape(-1, 2)
        points = start.box_centre[:, :, None] + offsets * start.log_box_size.exp()[:, :, None]
        image_size = finest.new_tensor([finest.shape[3], finest.shape[2]]) * STRIDES[0]
        return grid_sample(finest, 2 * points / image_size - 1, align_corners=False).permute(0, 2, 3, 1).flatten(2)


def _cells(maps: list[Tensor]) -> Tensor:
    """Maps (B, C, H, W) as one list of cells (B, N, C)."""
    return torch.cat([level.permute(0, 2, 3, 1).flatten(1, 2) for level in maps], 1)


def _take(cells: Tensor, index: Tensor) -> Tensor:
    """Plain indexing would export as GatherND, which older builds of ONNX Runtime replay wrongly in a CUDA graph."""
    rows = index + torch.arange(len(cells), device=index.device)[:, None] * cells.shape[1]
    return cells.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, index.shape)
