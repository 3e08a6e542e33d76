"""EPro-PnP's solver: the pose that best fits weighted 2D-3D matches, and its covariance.

It has fixed steps and only ONNX's standard operators, so it exports inside the graph. Gradients pass through it.
"""

from typing import NamedTuple

import torch
from torch import Tensor

_NEAREST = 0.1  # a point's least depth, in the points' unit
_HUBER = 0.1  # times the mean weight and the spread of the pixels
_LONGEST_STEP = 0.5  # in radians and shares of the depth, or poor matches would throw the pose anywhere
_DAMPING, _FLOOR = 1e-4, 1e-9


class Matches(NamedTuple):
    points: Tensor  # (B, N, 3), in the object's frame
    pixels: Tensor  # (B, N, 2), on the camera's plane z = 1
    weights: Tensor  # (B, N, 2), one over the spread of each error


class Pose(NamedTuple):
    rotation: Tensor  # (..., 3, 3)
    position: Tensor  # (..., 3)


def solve(matches: Matches, start: Pose, steps: int) -> tuple[Pose, Tensor]:
    """Damped Gauss-Newton steps on the Huber cost.

    The covariance (B, 6, 6) is the inverse of J^T J at the last step. It is ordered as in ROS: position, then rotation
    about the camera's axes.
    """
    pose, threshold = start, _threshold(matches)
    eye = torch.eye(6, dtype=threshold.dtype, device=threshold.device)
    for _ in range(steps):
        system = _linearised(matches, pose, threshold)
        normal = system.mT @ system
        covariance = inverse(normal[:, :6, :6] * (1 + _DAMPING * eye) + _FLOOR * eye)
        shift, turn = (-covariance @ normal[:, :6, 6:])[..., 0].split(3, -1)
        reach = turn.square().sum(-1, keepdim=True) + (shift / pose.position[:, 2:]).square().sum(-1, keepdim=True)
        shift, turn = (each * (reach / _LONGEST_STEP**2).clamp(min=1) ** -0.5 for each in (shift, turn))
        pose = Pose(_rotation(turn) @ pose.rotation, pose.position + shift)
    return pose, covariance


def cost(matches: Matches, poses: Pose) -> Tensor:
    """The Huber cost (B, M) of M poses for each object: minus the log of their likelihood."""
    placed = poses.rotation @ matches.points.mT[:, None] + poses.position[..., None]
    errors = (
        placed[:, :, :2] / placed[:, :, 2:].clamp(min=_NEAREST) - matches.pixels.mT[:, None]
    ) * matches.weights.mT[:, None]
    lengths = (errors.square().sum(2) + _FLOOR).sqrt()
    inner = torch.minimum(lengths, _threshold(matches))
    return (inner * (lengths - inner / 2)).sum(-1)


def inverse(matrices: Tensor) -> Tensor:
    """Of positive definite matrices (B, n, n), by Gauss-Jordan elimination: ONNX has no operator for it."""
    size = matrices.shape[-1]
    eye = torch.eye(size, dtype=matrices.dtype, device=matrices.device)
    table = torch.cat([matrices, eye.expand_as(matrices)], -1)
    for k in range(size):
        column = table[:, :, k : k + 1]
        table = table - (column - eye[:, k : k + 1]) * (table[:, k : k + 1] / column[:, k : k + 1])
    return table[..., size:]


def _threshold(matches: Matches) -> Tensor:
    spread = (matches.pixels - matches.pixels.mean(1, keepdim=True)).square().mean((1, 2), keepdim=True).sqrt()
    return _HUBER * 2**0.5 * spread * matches.weights.mean((1, 2), keepdim=True)


def _linearised(matches: Matches, pose: Pose, threshold: Tensor) -> Tensor:
    """Rows (B, 2N, 7): each error's slopes by position and rotation, then the error, all weighted as Huber asks."""
    turned = pose.rotation @ matches.points.mT
    placed = turned + pose.position[..., None]
    depth = placed[:, 2:].clamp(min=_NEAREST)
    seen = placed[:, :2] / depth
    misses = seen - matches.pixels.mT
    lengths = ((misses * matches.weights.mT).square().sum(1, keepdim=True) + _FLOOR).sqrt()
    weights = matches.weights.mT * (threshold / lengths).clamp(max=1).sqrt() / depth
    (x, y, z), (u, v), (miss_u, miss_v) = turned.split(1, 1), seen.split(1, 1), (misses * depth).split(1, 1)
    one, zero = torch.ones_like(u), torch.zeros_like(u)
    across = torch.cat([one, zero, -u, -u * y, z + u * x, -y, miss_u], 1) * weights[:, :1]
    down = torch.cat([zero, one, -v, -z - v * y, v * x, x, miss_v], 1) * weights[:, 1:]
    return torch.cat([across, down], -1).mT


def _rotation(turn: Tensor) -> Tensor:
    """Cayley's map from rotation vectors (B, 3): a true rotation, and the vector's own to second order."""
    generators = turn.new_tensor(
        [[0, 0, 0, 0, 0, -1, 0, 1, 0], [0, 0, 1, 0, 0, 0, -1, 0, 0], [0, -1, 0, 1, 0, 0, 0, 0, 0]]
    )
    skew = (turn @ generators).unflatten(-1, (3, 3))
    factor = 4 / (4 + turn.square().sum(-1))[:, None, None]
    return torch.eye(3, dtype=turn.dtype, device=turn.device) + factor * (skew + skew @ skew / 2)
