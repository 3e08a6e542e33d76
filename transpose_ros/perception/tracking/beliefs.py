"""A Kalman filter for each fruit, with the errors that its views share as states.

A view gives the way to a fruit in the fruit's own diameters. With the camera at c, the fruit at p and a diameter D,
that is p / D - c / D: linear in the unknowns p / D and 1 / D. So nothing is linearised about a guessed range, and a
camera that stays in one place says nothing about D. The size prior is no part of the filter: see `estimates`.

The state's lengths are in a fruit's `unit`, its likely diameter, and from its `origin`, the camera's first place.
"""

import numpy as np

from transpose_ros.perception.orientation import along_and_across
from transpose_ros.perception.tracking.settings import Settings
from transpose_ros.perception.tracking.timing import OFFSETS, Poses
from transpose_ros.perception.tracking.views import Views

PLACE, SCALE = slice(0, 3), 3  # p / D, and unit / D
_CREEP = slice(4, 7)  # the speed of a base that moves unreported
_SWAY = slice(7, 10)
_BIAS = slice(10, 13)  # the part of the network's error that lasts from view to view, in spreads
_DEPTH_BIAS = 13
_TURN, _SHIFT, _FOCAL = slice(14, 17), slice(17, 20), 20  # the calibration's errors
_STATES = 21

CREEP = 0.0015  # metres a second, on each axis
_CREEP_SECONDS, _SWAY_SECONDS = 20.0, 0.5  # how long each lasts
_BIAS_TRAVEL = 0.6  # the move, as a share of the range, that brings a new bias
_LASTING, _PASSING = np.array([0.8, 0.8]), np.array([0.6, 0.6])  # of the stated spreads, across and along the ray
_JITTER = 0.003  # metres; a smaller move of the camera may be noise in its pose, and must not pass for a baseline
_OUTLIER = 14.0

BELIEF = np.dtype(
    [
        ("mean", float, (_STATES, len(OFFSETS))),  # under each guess of the stamps' offset; they share the gain
        ("covariance", float, (_STATES, _STATES)),
        ("unit", float),
        ("origin", float, 3),
        ("time", float),
        ("seat", float, 3),  # the camera's place, free of jitter
        ("spreads", float, 2),  # smoothed, or their noise would seem to tell the bias
    ]
)


def sway_variance(settings: Settings) -> float:
    """In square metres on each axis, for a swing in an unknown direction."""
    return settings.sway**2 / 4


def begun(views: Views, units: np.ndarray, poses: Poses, time: float, settings: Settings) -> np.ndarray:
    """Beliefs that know next to nothing, ready to take these views as their first."""
    beliefs = np.zeros(len(units), BELIEF)
    beliefs["unit"], beliefs["time"], beliefs["spreads"] = units, time, views.spreads
    beliefs["origin"] = beliefs["seat"] = poses.place
    beliefs["mean"][:, PLACE], beliefs["mean"][:, SCALE] = (views.reach @ poses.rotation.T)[..., None], 1
    variances = _lasting_variances(units, settings)
    variances[:, PLACE] = np.square(views.reach).sum(axis=1, keepdims=True)
    beliefs["covariance"] = variances[:, None] * np.eye(_STATES)
    return beliefs


def absorb(beliefs: np.ndarray, views: Views, poses: Poses, time: float, settings: Settings) -> np.ndarray:
    """Take one view of each fruit, in place. Returns the squared normalised innovations (N, guesses)."""
    _age(beliefs, views, poses.place, time, settings)
    mean, covariance, unit = beliefs["mean"], beliefs["covariance"], beliefs["unit"]
    model, noise, scales = _measurement(beliefs, views, poses.rotation)

    innovations = -(model @ mean)
    innovations[:, :3] += (views.reach @ poses.rotations.T.reshape(3, -1)).reshape(-1, 3, len(OFFSETS))
    innovations[:, :3] += (poses.places.T - beliefs["seat"][..., None]) * (mean[:, SCALE] / unit[:, None])[:, None]
    innovations[:, 3] += scales[:, None]

    crossed = model @ covariance
    information = np.linalg.inv(crossed @ model.swapaxes(1, 2) + noise)
    surprises = np.einsum("nij,nij->nj", innovations, information @ innovations)
    # An outlier counts for less, the further out it is.
    gain = crossed.swapaxes(1, 2) @ information / np.maximum(surprises.min(axis=1) / _OUTLIER, 1)[:, None, None]
    mean += gain @ innovations
    covariance -= gain @ crossed
    covariance[:] = (covariance + covariance.swapaxes(1, 2)) / 2
    return surprises


def _lasting_variances(units: np.ndarray, settings: Settings) -> np.ndarray:
    variances = np.ones((len(units), _STATES))
    per_square_metre = units[:, None] ** -2
    variances[:, _CREEP] = CREEP**2 * per_square_metre
    variances[:, _SWAY] = sway_variance(settings) * per_square_metre
    variances[:, _TURN] = np.radians(settings.hand_eye_degrees) ** 2 / 3
    variances[:, _SHIFT] = settings.hand_eye_metres**2 / 3 * per_square_metre
    variances[:, _FOCAL] = settings.focal_error**2
    return variances


def _age(beliefs: np.ndarray, views: Views, place: np.ndarray, time: float, settings: Settings) -> None:
    """Creep and sway change with time, and the network's bias with the viewpoint."""
    mean, covariance, seconds = beliefs["mean"], beliefs["covariance"], time - beliefs["time"]
    travel = np.linalg.norm(place - beliefs["seat"], axis=1)
    moved = travel > _JITTER
    ranges = np.linalg.norm(views.reach, axis=1) * beliefs["unit"]
    kept = np.ones((len(beliefs), _STATES))
    kept[:, _CREEP] = np.exp(-seconds / _CREEP_SECONDS)[:, None]
    kept[:, _SWAY] = np.exp(-seconds / _SWAY_SECONDS)[:, None]
    kept[:, _BIAS.start : _DEPTH_BIAS + 1] = np.exp(-travel * moved / ranges / _BIAS_TRAVEL)[:, None]
    step = kept[:, None] * np.eye(_STATES)
    step[:, PLACE, _CREEP] = (_CREEP_SECONDS * (1 - kept[:, _CREEP]))[:, None] * np.eye(3)

    mean[:] = step @ mean
    covariance[:] = step @ covariance @ step.swapaxes(1, 2)
    np.einsum("nii->ni", covariance)[:] += (1 - kept**2) * _lasting_variances(beliefs["unit"], settings)
    beliefs["time"], beliefs["seat"][moved] = time, place
    beliefs["spreads"] *= (views.spreads / beliefs["spreads"]) ** 0.3


def _measurement(beliefs: np.ndarray, views: Views, rotation: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The model (N, 4, states) and noise of a view's reach and of the scale that its depth gives, and that scale.

    Without depth the scale is 0, and so is its row of the model.
    """
    reach = views.reach @ rotation.T
    lengths = np.linalg.norm(reach, axis=1)
    rays, unit = reach / lengths[:, None], beliefs["unit"]
    has_depth = np.isfinite(views.ranges * views.range_spreads)
    scales = np.where(has_depth, unit * lengths / views.ranges, 0)
    depth_spreads = np.where(has_depth, views.range_spreads, 0) * scales
    lasting = _LASTING * beliefs["spreads"]
    passing = (_PASSING * views.spreads) ** 2 + np.maximum(views.spreads - beliefs["spreads"], 0) ** 2

    model = np.zeros((len(unit), 4, _STATES))
    model[:, :3, PLACE] = model[:, :3, _SWAY] = np.eye(3)
    model[:, :3, SCALE] = (beliefs["origin"] - beliefs["seat"]) / unit[:, None]
    model[:, :3, _BIAS] = along_and_across(rays, lasting[:, 1] * lengths, lasting[:, 0])
    model[:, :3, _TURN] = np.cross(reach[:, None], rotation.T).swapaxes(1, 2)
    model[:, :3, _SHIFT] = rotation
    model[:, :3, _FOCAL] = views.reach[:, 2:] * rotation[:, 2]
    model[:, 3, SCALE] = has_depth
    model[:, 3, _BIAS] = rays * (lasting[:, 1] * scales)[:, None]
    model[:, 3, _FOCAL] = scales * (views.reach[:, 2] / lengths) ** 2
    model[:, 3, _DEPTH_BIAS] = depth_spreads

    noise = np.empty((len(unit), 4, 4))
    noise[:, :3, :3] = along_and_across(rays, passing[:, 1] * lengths**2, passing[:, 0])
    noise[:, 3, :3] = noise[:, :3, 3] = reach * (passing[:, 1] * scales)[:, None]
    noise[:, 3, 3] = passing[:, 1] * scales**2 + (depth_spreads / 2) ** 2 + ~has_depth
    return model, noise, scales
