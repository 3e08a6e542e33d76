"""FusionNet's losses. Coordinates come first and EPro-PnP's last. What a source does not know costs nothing."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, softplus

from transpose_ros.networks.fusion.config import FusionConfig
from transpose_ros.networks.fusion.fusionnet import Reading, cell_places
from transpose_ros.networks.fusion.pnp import Matches, Pose, solve
from transpose_ros.training.fusion.batches import CropBatch
from transpose_ros.training.fusion.monte_carlo import monte_carlo_loss
from transpose_ros.training.pose_loss import SPREAD_WEIGHT, direction_loss, laplace_loss

SOLVER_FROM = 0.7  # the share of a run after which the matches learn through the solver
_MOST_MATCHES = 512
_NEAR = 0.68  # sizes from the centre, within which a cell learns even off the object
_TIP = 1.0  # diameters along the axis, past which a cell is on an end of a banana
_EXACT = 0.01  # the noise of a size at which it counts half


class FusionLoss(nn.Module):
    places: Tensor
    usual_scale: Tensor

    def __init__(self, config: FusionConfig) -> None:
        super().__init__()
        self.config = config
        self.register_buffer("places", cell_places(config.cells), persistent=False)
        self.register_buffer("usual_scale", torch.tensor(20.0))

    def forward(self, reading: Reading, batch: CropBatch, progress: float) -> dict[str, Tensor]:
        offsets = (self.places - batch.centre[..., None]) / batch.size[:, None, None]
        on_object = batch.points[:, 0].isfinite()
        near = ((offsets.norm(dim=1) < _NEAR) | on_object).float()
        near = near / near.sum(1, keepdim=True).clamp(min=1)
        sums = {
            "class": 0.5 * cross_entropy(reading.logits, batch.label, reduction="sum", label_smoothing=0.01),
            **_outline(reading, batch, offsets, near),
            **_votes(reading, batch, offsets, near),
            **self._matches(reading, batch, on_object, progress >= SOLVER_FROM),
        }
        return {name: value / len(batch.label) for name, value in sums.items()}

    def _matches(self, reading: Reading, batch: CropBatch, on_object: Tensor, solving: bool) -> dict[str, Tensor]:
        # A round fruit's points cannot be told while its stem is hidden, so its pose is not solved from them.
        rows = (on_object.any(1) & batch.to_ends.isnan()).nonzero()[:, 0]
        shares = on_object[rows] / on_object[rows].sum(1, keepdim=True)
        points, true_points = reading.cells.points[rows], batch.points[rows].nan_to_num()
        roll = _best_roll(points.detach(), true_points, batch.symmetric[rows])
        terms = {"points": 2 * ((points - roll @ true_points).abs().sum(1) * shares).sum()}
        if not (solving and len(rows)):
            weights = reading.cells.point_logits[rows].log_softmax(-1).mean(1)
            return terms | {"weights": -0.1 * (shares * (weights - shares.clamp(min=1e-9).log())).sum()}

        cells = torch.randperm(shares.shape[1], device=rows.device)[:_MOST_MATCHES]
        matches = Matches(*(each[rows][:, cells] for each in reading.matches))
        matches = matches._replace(weights=matches.weights * (shares.shape[1] / len(cells)) ** 0.5)
        truth = Pose(batch.rotation[rows] @ roll.mT, batch.position[rows])
        with torch.no_grad():
            exact = Matches(*map(Tensor.double, matches)), Pose(*map(Tensor.double, truth))  # or it may not factorise
            pose, covariance = solve(*exact, self.config.solver_steps)
            solved = Pose(*map(Tensor.float, pose))
            self.usual_scale.lerp_(reading.log_scales[rows].exp().mean(), 0.01)
        likelihood = monte_carlo_loss(matches, truth, solved, covariance, self.config.samples)
        stepped, _ = solve(matches, solved, 1)
        shift = (stepped.position - truth.position).norm(dim=1) / truth.position.norm(dim=1)
        turn = (stepped.rotation - truth.rotation).flatten(1).norm(dim=1)
        return terms | {
            "monte_carlo": likelihood.sum() / self.usual_scale.clamp(min=10),
            "solved": (3 * shift.clamp(max=0.2) + 0.5 * turn.clamp(max=0.7)).sum(),
        }


def _outline(reading: Reading, batch: CropBatch, offsets: Tensor, near: Tensor) -> dict[str, Tensor]:
    rows = batch.noise.isfinite().nonzero()[:, 0]
    size, noise = batch.size[rows], batch.noise[rows]
    trust = _EXACT / (_EXACT + noise)
    dense = ((reading.cells.offsets[rows] - offsets[rows]).abs().sum(1) * near[rows]).sum(1)
    misses = (reading.centre[rows] - batch.centre[rows]).abs().mean(1) / size, (reading.size[rows] / size).log().abs()
    errors = torch.stack(misses, 1)
    log_spreads = ((2 * reading.log_spreads[rows]).exp() + noise[:, None] ** 2).log() / 2
    return {
        "offsets": 1.5 * trust @ dense,
        "outline": 4 * trust @ errors.sum(1),
        "spreads": SPREAD_WEIGHT * laplace_loss(errors, log_spreads).sum(),
    }


def _votes(reading: Reading, batch: CropBatch, offsets: Tensor, near: Tensor) -> dict[str, Tensor]:
    rows = batch.rotation[:, 0, 2].isfinite().nonzero()[:, 0]
    axis, near = batch.rotation[rows, :, 2], near[rows]
    ends = _around_ends(offsets[rows], axis, batch.to_ends[rows])
    tips = (batch.points[rows, 2].abs() > _TIP).float()
    tips = tips / tips.sum(1, keepdim=True).clamp(min=1)
    line = (axis[:, None] * axis[..., None]).flatten(1)
    bent = batch.rotation[:, 0, 0].isfinite() & ~batch.symmetric
    lined = (batch.symmetric | bent)[rows]  # of a real banana, only which end is which is known
    miss = (reading.line[rows] - line).norm(dim=1) * lined
    dense = (reading.cells.line[rows] - line[..., None]).norm(dim=1) * lined[:, None]
    dense = dense + 0.5 * softplus(-(reading.cells.stem[rows] * axis[..., None]).sum(1))
    angle = (reading.start.rotation[rows, :, 2].detach() * axis).sum(1).abs().clamp(max=1).acos()
    concentration = reading.log_concentrations[rows, 0].exp()
    # The density falls as exp(-concentration * angle) over half of the sphere.
    normaliser = torch.log1p(-concentration * torch.exp(-math.pi / 2 * concentration)) - torch.log1p(concentration**2)

    bend = normalize(reading.bend[bent], dim=1), batch.rotation[bent, :, 0], reading.log_concentrations[bent, 1]
    return {
        "ends": -0.15
        * (ends * (reading.cells.vote_logits[rows, 0].log_softmax(-1) - ends.clamp(min=1e-9).log())).sum(),
        "line": (1.5 * miss + 0.4 * torch.log1p(miss / 0.1)).sum(),  # the log rewards precision where it can be had
        "stem": 1.3 * softplus(-(reading.stem[rows] * axis).sum(1)).sum(),
        "votes": 0.6 * (dense * (near + ends + tips)).sum(),
        "concentration": 2 * SPREAD_WEIGHT * ((concentration * angle + normaliser) * lined).sum(),
        "bend": 0.7 * direction_loss(*bend).sum(),
    }


def _around_ends(offsets: Tensor, axis: Tensor, to_ends: Tensor) -> Tensor:
    """Shares (B, N) of the cells around whichever end faces the camera. That is where a round fruit shows its axis."""
    stem = (axis[:, :2] * to_ends[:, None])[..., None]
    facing = torch.sigmoid(0.5 - 8 * axis[:, 2:])
    around_stem, around_calyx = ((-(offsets - end).square().sum(1) / 0.03).softmax(-1) for end in (stem, -stem))
    return (facing * around_stem + (1 - facing) * around_calyx).nan_to_num()


def _best_roll(points: Tensor, true_points: Tensor, symmetric: Tensor) -> Tensor:
    """The turns (B, 3, 3) about z that bring true points (B, 3, N) nearest to the guessed ones, where roll is free."""
    (x, y, _), (true_x, true_y, _) = points.unbind(1), true_points.unbind(1)
    angle = torch.atan2((true_x * y - true_y * x).sum(1), (true_x * x + true_y * y).sum(1)) * symmetric
    cos, sin, zero = angle.cos(), angle.sin(), torch.zeros_like(angle)
    return torch.stack([cos, -sin, zero, sin, cos, zero, zero, zero, zero + 1], 1).unflatten(1, (3, 3))
