"""What a query or a dense cell believes about one fruit. Each stage corrects the guess before it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

GEOMETRY = 21  # values before the class logits
LOG_SIZE = 6
_POINTS = 4  # the leading values that are pixel positions


@dataclass(frozen=True)
class Guess:
    """Values (..., GEOMETRY + classes). Pixels count from the image's corner; vectors are in the ray's frame."""

    values: Tensor

    @classmethod
    def blank(cls, centre: Tensor, side: float, classes: int) -> Guess:
        """Square guesses around centres (N, 2) that know nothing else."""
        rest = centre.new_zeros(GEOMETRY + classes - _POINTS)
        rest[:3] = torch.tensor(side).log()
        rest[3:5] = -2.5  # spreads of 8%
        rest[7] = -1.0  # stem up
        rest[9] = 1.0  # outer curve to the right
        rest[GEOMETRY - _POINTS :] = -4.5  # few cells hold a fruit
        return cls(torch.cat([centre, centre, rest.expand(len(centre), -1)], -1))

    def corrected(self, change: Tensor) -> Guess:
        """Positions move in units of the box's side, so that one layer serves every scale."""
        moved = change[..., :_POINTS] * self.log_side.exp()[..., None] * 0.25
        return Guess(self.values + torch.cat([moved, change[..., _POINTS:]], -1))

    def __getitem__(self, index: Any) -> Guess:
        return Guess(self.values[index])

    def detach(self) -> Guess:
        return Guess(self.values.detach())

    @property
    def box_centre(self) -> Tensor:
        return self.values[..., 0:2]

    @property
    def centre(self) -> Tensor:
        """Of the whole fruit, hidden parts included."""
        return self.values[..., 2:4]

    @property
    def log_box_size(self) -> Tensor:
        return self.values[..., 4:6].clamp(max=8.0)

    @property
    def log_side(self) -> Tensor:
        return self.log_box_size.mean(-1)

    @property
    def box(self) -> Tensor:
        """x0, y0, x1, y1 around the visible part."""
        half = self.log_box_size.exp() / 2
        return torch.cat([self.box_centre - half, self.box_centre + half], -1)

    @property
    def log_size(self) -> Tensor:
        """Apparent diameter of the sphere with the fruit's volume."""
        return self.values[..., LOG_SIZE]

    @property
    def log_spreads(self) -> Tensor:
        """Mean absolute errors of the centre (in apparent diameters) and of the log size."""
        return self.values[..., 7:9]

    @property
    def visible_logit(self) -> Tensor:
        return self.values[..., 9]

    @property
    def axis(self) -> Tensor:
        """Unit vector to the stem."""
        return normalize(self.values[..., 10:13], dim=-1, eps=1e-4)

    @property
    def bend(self) -> Tensor:
        """Unit vector to a banana's outer curve, at right angles to the axis."""
        raw, axis = self.values[..., 13:16], self.axis
        return normalize(raw - (raw * axis).sum(-1, keepdim=True) * axis, dim=-1, eps=1e-4)

    @property
    def log_concentrations(self) -> Tensor:
        """Of the axis and of the bend."""
        return self.values[..., 16:18].clamp(max=5.0)

    @property
    def log_stretch(self) -> Tensor:
        """The three extents against those that are typical of the class."""
        return self.values[..., 18:GEOMETRY]

    @property
    def logits(self) -> Tensor:
        return self.values[..., GEOMETRY:]

    @property
    def log_probabilities(self) -> Tensor:
        """Each class, then "no object", whose logit is fixed at 0."""
        return pad(self.logits, (0, 1)).log_softmax(-1)


def overlap(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU of boxes (..., 4) that broadcast against each other."""

    def area(x0: Tensor, y0: Tensor, x1: Tensor, y1: Tensor) -> Tensor:
        return (x1 - x0).clamp(min=0) * (y1 - y0).clamp(min=0)

    # One coordinate at a time: ONNX Runtime broadcasts slowly over a last axis of two.
    first, second = a.unbind(-1), b.unbind(-1)
    lows, highs = (list(map(pick, first, second)) for pick in (torch.minimum, torch.maximum))
    both, hull = area(*highs[:2], *lows[2:]), area(*lows[:2], *highs[2:]) + 1e-3
    union = area(*first) + area(*second) - both + 1e-3
    return both / union, both / union - (hull - union) / hull
