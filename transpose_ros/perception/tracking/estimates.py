"""From beliefs to metres. The size prior enters here, afresh at each image, and so counts once."""

from typing import NamedTuple

import numpy as np

from transpose_ros.perception.geometry import EYE, dots, focal_slopes, norms, outers
from transpose_ros.perception.tracking.beliefs import REACH, SCALE
from transpose_ros.perception.tracking.views import Views

_SCALES = (0.2, 5.0)  # a fruit that moves can seem to have any size, even a negative one


class Estimates(NamedTuple):
    """Of N fruit. The names are those of a track's fields."""

    position: np.ndarray  # (N, 3)
    diameter: np.ndarray
    covariance: np.ndarray  # (N, 4, 4), of the position and the log diameter
    measured: np.ndarray  # (N, 4, 4), the same without the size prior
    offsets: np.ndarray  # (N, 4, guesses): how those four differ under each guess of the stamps' offset
    settled: np.ndarray  # (N, 4, 4), their covariance if that offset were known


def estimate(beliefs: np.ndarray, weights: np.ndarray, typical: np.ndarray, spreads: np.ndarray) -> Estimates:
    """`weights` are those of the stamp offsets. The prior has the diameters `typical`, and `spreads` as shares."""
    guesses, unit, seat = beliefs["mean"][:, : SCALE + 1].copy(), beliefs["unit"], beliefs["seat"]
    guesses[:, REACH] += (beliefs["places"] - seat[..., None]) * (guesses[:, SCALE] / unit[:, None])[:, None]
    mean = guesses @ weights
    apart = guesses - mean[..., None]
    measured = beliefs["covariance"][:, : SCALE + 1, : SCALE + 1] + apart * weights @ apart.swapaxes(1, 2)

    prior, column = unit / typical, measured[:, SCALE]
    variance, prior_variance = column[:, SCALE], (spreads * prior) ** 2
    # The prior may be wrong for this crop, so it gives way to a sharper measurement faster than a Gaussian would.
    weight = 1 / (variance + prior_variance * (1 + prior_variance / variance))
    mean += column * (weight * (prior - mean[:, SCALE]))[:, None]
    shrink = 2 * weight - weight**2 * (variance + prior_variance)
    fused = measured - outers(column) * shrink[:, None, None]

    scales = mean[:, SCALE].clip(*_SCALES)
    diameters = unit / scales
    ways = mean[:, REACH] * diameters[:, None]
    slopes = np.zeros_like(measured)
    slopes[:, REACH, REACH] = diameters[:, None, None] * EYE
    slopes[:, REACH, SCALE], slopes[:, SCALE, SCALE] = -ways / scales[:, None], -1 / scales
    turned = slopes.swapaxes(1, 2)
    covariances = slopes @ fused @ turned
    offsets = slopes @ (apart - (column * weight[:, None])[..., None] * apart[:, None, SCALE])
    settled = covariances - offsets * weights @ offsets.swapaxes(1, 2)
    return Estimates(seat + ways, diameters, covariances, slopes @ measured @ turned, offsets, settled)


def from_one_view(views: Views, priors: np.ndarray, sized: np.ndarray) -> Estimates:
    """The fruit as they came, but at the crop's size (N, 2) where that is `sized` and no depth measured their own."""
    covariances = np.zeros((len(priors), 4, 4))
    covariances[:, :3, :3] = views.covariances
    has_depth = np.isfinite(views.ranges)
    covariances[:, 3, 3] = views.spreads[:, 1] ** 2 + np.where(has_depth, views.spreads[:, 3], 1) ** 2
    covariances[:, 3, 3] += views.focal_spreads**2
    measured = covariances + ~has_depth[:, None, None] * np.eye(4)

    resized = sized & ~has_depth
    factors = np.where(resized, priors[:, 0] / views.diameters, 1)
    positions = views.positions * factors[:, None]
    ranges = norms(positions)
    rays = positions / ranges[:, None]
    covariances[:, :3, :3] *= factors[:, None, None] ** 2
    excess = np.einsum("ni,nij,nj->n", rays, covariances[:, :3, :3], rays)
    excess -= ranges**2 * (priors[:, 1] ** 2 + views.spreads[:, 1] ** 2)
    excess -= (views.focal_spreads * dots(rays, focal_slopes(positions))) ** 2
    covariances[:, :3, :3] -= (resized * excess)[:, None, None] * outers(rays)
    return Estimates(positions, views.diameters * factors, covariances, measured, np.zeros(1), covariances)
