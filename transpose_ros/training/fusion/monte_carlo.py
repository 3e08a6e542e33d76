"""EPro-PnP's loss: how unlikely the true pose is, among all the poses that the matches allow.

The sum over all poses is estimated by adaptive multiple importance sampling.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.linalg import cholesky_ex, solve_triangular

from transpose_ros.networks.fusion.pnp import Matches, Pose, cost
from transpose_ros.perception.geometry import quaternions

_ROUNDS, _FITTING_STEPS = 4, 3
_FREEDOM = 3  # degrees, of the positions' Student t
_DISPERSION = 1e-3
_LOG_STUDENT = math.lgamma((_FREEDOM + 3) / 2) - math.lgamma(_FREEDOM / 2) - 1.5 * math.log(_FREEDOM * math.pi)
_LOG_ALL_TURNS = math.log(8 * math.pi**2)  # their volume as rotation vectors


class _Proposal(NamedTuple):
    """A Student t for positions, and an angular central Gaussian for quaternions that turn the solved rotation."""

    mean: Tensor  # (B, 1, 3)
    position_root: Tensor  # Cholesky factors
    turn_root: Tensor

    def draw(self, count: int) -> tuple[Tensor, Tensor]:
        noise = torch.randn(len(self.mean), count, 7 + _FREEDOM, dtype=self.mean.dtype, device=self.mean.device)
        shifts, turns, chi = noise.split([3, 4, _FREEDOM], -1)
        positions = self.mean + shifts @ self.position_root.mT / chi.square().mean(-1, keepdim=True).sqrt()
        return positions, torch.nn.functional.normalize(turns @ self.turn_root.mT, dim=-1)

    def log_density(self, positions: Tensor, turns: Tensor) -> Tensor:
        student = -(_FREEDOM + 3) / 2 * torch.log1p(_squares(self.position_root, positions - self.mean) / _FREEDOM)
        angular = -2 * _squares(self.turn_root, turns).log()
        volume = sum(root.diagonal(0, 1, 2).log().sum(-1, keepdim=True) for root in self[1:])
        return student + angular - volume + _LOG_STUDENT - _LOG_ALL_TURNS


def monte_carlo_loss(matches: Matches, truth: Pose, solved: Pose, covariance: Tensor, samples: int) -> Tensor:
    """Minus the log density (B,) of the true pose. The solver's results only aim the samples."""
    covariance, middle = covariance.detach().double(), solved.rotation.detach()[:, None]
    shape = torch.eye(4).to(covariance).repeat(len(covariance), 1, 1)
    shape[:, :3, :3] = covariance[:, 3:, 3:] / 4
    proposals = [_Proposal(solved.position.detach().double()[:, None], _root(covariance[:, :3, :3]), _root(shape))]
    drawn, costs = [], []

    def weighed(costs: Tensor, positions: Tensor, turns: Tensor) -> Tensor:
        mixture = torch.stack([each.log_density(positions, turns) for each in proposals]).logsumexp(0)
        return -costs - (mixture + math.log(samples // _ROUNDS)).to(costs)

    for number in range(_ROUNDS):
        positions, turns = proposals[-1].draw(samples // _ROUNDS)
        drawn.append((positions, turns))
        rotations = _matrices(turns).to(middle) @ middle
        costs.append(cost(matches, Pose(rotations, positions.to(middle))))
        positions, turns = (torch.cat(each, 1) for each in zip(*drawn, strict=True))
        log_weights = weighed(torch.cat(costs, 1), positions, turns)
        if number < _ROUNDS - 1:
            proposals.append(_refitted(proposals[-1], positions, turns, log_weights.detach().double().softmax(1)))
    # The truth counts as one more sample. Where all others miss it, ever larger weights would otherwise lower the loss.
    true_cost = cost(matches, Pose(truth.rotation[:, None], truth.position[:, None]))
    true_turn = torch.from_numpy(quaternions((truth.rotation @ middle[:, 0].mT).double().cpu().numpy())).to(turns)
    true_weight = weighed(true_cost, truth.position.double()[:, None], true_turn[:, None])
    return true_cost[:, 0] + torch.cat([log_weights, true_weight], 1).logsumexp(1)


def _refitted(last: _Proposal, positions: Tensor, turns: Tensor, weights: Tensor) -> _Proposal:
    """A tenth of the last proposal stays, or one heavy sample would shrink the next to a point."""
    weights = weights[..., None]
    mean = (weights * positions).sum(1, keepdim=True)
    scatter = (weights * (positions - mean)).mT @ (positions - mean)
    root, kept = last.turn_root, 0.1 * last.turn_root @ last.turn_root.mT
    for _ in range(_FITTING_STEPS):
        shares = weights / _squares(root, turns)[..., None]
        root = _root((shares / shares.sum(1, keepdim=True) * turns).mT @ turns + kept)
    return _Proposal(mean, _root(scatter + 0.1 * last.position_root @ last.position_root.mT), root)


def _root(shape: Tensor) -> Tensor:
    size = shape.shape[-1]
    widening = _DISPERSION * shape.det().abs() ** (1 / size) + 1e-12
    return cholesky_ex(shape + widening[:, None, None] * torch.eye(size).to(shape))[0]


def _squares(root: Tensor, vectors: Tensor) -> Tensor:
    return solve_triangular(root, vectors.mT, upper=False).square().sum(1)


def _matrices(quaternions: Tensor) -> Tensor:
    """From x, y, z, w."""
    eye = torch.eye(3).to(quaternions)
    skew = torch.linalg.cross(*torch.broadcast_tensors(eye, quaternions[..., None, :3]))
    return eye + 2 * quaternions[..., 3, None, None] * skew + 2 * skew @ skew
