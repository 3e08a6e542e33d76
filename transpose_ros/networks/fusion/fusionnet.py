"""FusionNet: from a crop to dense 2D-3D matches, and the pose that the solver starts from."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from transpose_ros.networks.fusion.backbone import Backbone
from transpose_ros.networks.fusion.config import FusionConfig
from transpose_ros.networks.fusion.head import Cells, DenseHead, fitted_outline, voted_rotation
from transpose_ros.networks.fusion.pnp import Matches, Pose
from transpose_ros.networks.pyramid import normalised

_SUMMARY = 128  # channels
_USUAL = (3.0, 3.0, -3.5, -3.5, 1.0, 1.0)  # the logs of the weights' scales, the spreads and the concentrations


class Reading(NamedTuple):
    """Of B crops, each in its own frame. Lengths are in the object's diameters."""

    cells: Cells
    matches: Matches
    start: Pose
    centre: Tensor  # (B, 2), as a place
    size: Tensor  # (B,), the apparent diameter as a share of the crop
    line: Tensor  # this and the next two are the means of the cells' votes
    stem: Tensor
    bend: Tensor
    log_scales: Tensor  # (B, 2), of the matches' weights
    log_spreads: Tensor  # (B, 2): the mean absolute errors of the centre (in sizes) and of the log size
    log_concentrations: Tensor  # (B, 2), of the axis as a line, and of the bend
    logits: Tensor  # (B, classes + 1); the last is for anything else


def cell_places(count: int) -> Tensor:
    """The middles (2, N) of a map's cells, row by row."""
    steps = (torch.arange(count) + 0.5) / count - 0.5
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy")).flatten(1)


class FusionNet(nn.Module):
    places: Tensor

    def __init__(self, config: FusionConfig, classes: int, pretrained: bool = False) -> None:
        super().__init__()
        self.config, self.classes = config, classes
        self.backbone = Backbone(config, pretrained and config.pretrained)
        self.nearness = nn.Linear(1, self.backbone.channels[1])
        self.head = DenseHead(config, self.backbone.channels)
        self.summary = nn.Sequential(nn.Linear(self.backbone.channels[-1] + config.head_channels, _SUMMARY), nn.ReLU())
        self.overall = nn.Linear(_SUMMARY, len(_USUAL) + classes + 1)
        nn.init.zeros_(self.overall.weight)
        self.overall.bias.data = torch.tensor([*_USUAL, *[0.0] * (classes + 1)])
        self.register_buffer("places", cell_places(config.cells), persistent=False)

    def forward(self, crops: Tensor, spans: Tensor) -> Reading:
        """Take uint8 crops (B, side, side, 3) and their spans (B,)."""
        fine, middle, coarse = self.backbone(normalised(crops))
        # A near fruit shows less of itself, and its front looms.
        cells, features = self.head([fine, middle + self.nearness(spans[:, None])[..., None, None], coarse])
        with torch.autocast(crops.device.type, enabled=False):
            votes = cells.vote_logits.softmax(-1).mT
            line, stem, bend, pooled = (
                (each @ votes)[..., 0] for each in (cells.line, cells.stem, cells.bend, features)
            )
            overall = self.overall(self.summary(torch.cat([coarse.float().mean((2, 3)), pooled], 1)))
            log_scales, log_spreads, log_concentrations, logits = overall.split([2, 2, 2, self.classes + 1], 1)
            centre, size = fitted_outline(cells, self.places)

            spans = spans[:, None]
            weights = cells.point_logits.softmax(-1) * (log_scales.exp() * self.config.cells / spans)[..., None]
            matches = Matches(cells.points.mT, (self.places * spans[..., None]).mT, weights.mT)
            distance = ((size[:, None] * spans) ** -2 + 0.25).sqrt()
            start = Pose(voted_rotation(line, stem, bend), torch.cat([centre * spans * distance, distance], 1))
        return Reading(
            cells, matches, start, centre, size, line, stem, bend, log_scales, log_spreads, log_concentrations, logits
        )
