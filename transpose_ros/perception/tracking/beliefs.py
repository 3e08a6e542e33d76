"""A Kalman filter for each fruit, with the errors that its views share as states.

A view gives the way to a fruit in the fruit's own diameters: its reach. When the camera moves by c, the reach of a
fruit of diameter D changes by -c / D. That is linear in 1 / D, so nothing is linearised about a guessed range, and a
camera that stays in one place says nothing about D. The size prior is no part of the filter: see `estimates`.

The state is along the fixed frame's axes, and its lengths are in the fruit's `unit`, its likely diameter.
"""

import math

import numpy as np

from transpose_ros.perception.geometry import EYE, cross_matrices, dots, norms, outers
from transpose_ros.perception.orientation import along_and_across
from transpose_ros.perception.tracking.settings import Settings
from transpose_ros.perception.tracking.timing import OFFSETS, Poses
from transpose_ros.perception.tracking.views import Views

REACH, SCALE = slice(0, 3), 3  # the scale is unit / D
_CREEP = slice(4, 7)  # the speed of a base that moves unreported
_SWAY = slice(7, 10)
_BIAS = slice(10, 13)  # the part of the network's error that lasts from view to view, in spreads
_BOX_BIAS, _DEPTH_BIAS = 13, 14
_BOX_FACTOR = 15  # the share by which a fruit's box understates its size
_TURN, _SHIFT, _FOCAL = slice(16, 19), slice(19, 22), 22  # the calibration's errors
_FADING, _STATES = slice(_CREEP.start, _BOX_FACTOR), 23
_IN_METRES = np.isin(range(_STATES), np.r_[_CREEP, _SWAY, _SHIFT])  # as their variances are stated

CREEP = 0.0015  # metres a second, on each axis
_CREEP_SECONDS, _SWAY_SECONDS = 300.0, 0.5  # how long each lasts
_BIAS_TRAVEL = 0.6  # the move, as a share of the range, that brings a new bias
_RATES = np.zeros((2, _STATES))  # at which each state fades: in a second and over a move as long as the range
_RATES[0, _CREEP], _RATES[0, _SWAY] = 1 / _CREEP_SECONDS, 1 / _SWAY_SECONDS
_RATES[1, _BIAS.start : _DEPTH_BIAS + 1] = 1 / _BIAS_TRAVEL
_LASTING, _PASSING = np.array([0.9, 0.9, 1, 1]), np.array([0.35, 0.35, 0.6, 0.5])  # shares of the spreads in `Views`
_ANEW = 0.1  # seconds; views closer in time than this share their passing error too
_JITTER = 0.006  # metres; a smaller move of the camera may be noise in its pose, and must not pass for a baseline
_AIM_JITTER = 0.02  # radians
_CREDIT = 1.0  # radians; about one sweep back
_LEAST_SWAY = 0.0005
_OUTLIER = 14.0

BELIEF = np.dtype(
    [
        ("mean", float, (_STATES, len(OFFSETS))),  # under each guess of the stamps' offset; they share the gain
        ("covariance", float, (_STATES, _STATES)),
        ("unit", float),
        ("places", float, (3, len(OFFSETS))),  # the camera's
        ("time", float),
        ("span", float, (2, 4)),  # the least and greatest of its views, in the terms of `_outlook`
        ("credit", float),  # how much further the view may change within that span and still count as news
        # The rest are held while the camera is still. Noise in them would pass for news of the errors that they scale.
        ("seat", float, 3),  # the camera's likeliest place
        ("turn", float, (3, 3)),
        ("aim", float, 4),  # the foretold reach and scale
        ("spreads", float, 4),
    ]
)


def sway_variance(settings: Settings) -> float:
    """In square metres on each axis, for a swing in an unknown direction."""
    return max(settings.sway, _LEAST_SWAY) ** 2 / 6


def turn_variance(settings: Settings) -> float:
    """Of the hand-eye rotation, in square radians about each axis."""
    return math.radians(settings.hand_eye_degrees) ** 2 / 3


def begun(views: Views, units: np.ndarray, poses: Poses, time: float, settings: Settings) -> np.ndarray:
    """Beliefs that know next to nothing, ready to take these views as their first."""
    beliefs = np.zeros(len(units), BELIEF)
    beliefs["unit"], beliefs["time"], beliefs["spreads"] = units, time, views.spreads
    beliefs["places"], beliefs["seat"] = poses.places.T, poses.place
    beliefs["mean"][:, REACH], beliefs["mean"][:, SCALE] = (views.reach @ poses.rotation.T)[..., None], 1
    beliefs["aim"], beliefs["turn"], beliefs["credit"] = beliefs["mean"][:, : SCALE + 1, 0], poses.rotation, _CREDIT
    beliefs["span"] = _outlook(beliefs["aim"])[:, None]
    variances = _lasting_variances(units, settings)
    variances[:, REACH] = views.lengths[:, None] ** 2
    variances[:, _FOCAL] += views.focal_spreads**2
    beliefs["covariance"] = variances[:, None] * np.eye(_STATES)
    return beliefs


def absorb(beliefs: np.ndarray, views: Views, poses: Poses, time: float, settings: Settings) -> np.ndarray:
    """Take one view of each fruit, in place. Returns the squared normalised innovations (N, guesses)."""
    seconds = time - beliefs["time"]
    overlap = np.where(seconds > 0, _ANEW / np.minimum(np.maximum(seconds, 1e-3), _ANEW), 1)
    _age(beliefs, views, poses, time, settings)
    mean, covariance, unit = beliefs["mean"], beliefs["covariance"], beliefs["unit"]
    model, noise = _measurement(beliefs, views, overlap)

    innovations = -(model @ mean)
    innovations[:, :3] += (views.reach @ poses.rotations.T.reshape(3, -1)).reshape(-1, 3, len(OFFSETS))
    innovations[:, 3] += np.fmax(views.box_reach, 0)[:, None]
    innovations[:, 4] += np.fmax(unit * views.lengths / views.ranges, 0)[:, None]

    crossed = model @ covariance
    information = np.linalg.inv(crossed @ model.swapaxes(1, 2) + noise)
    surprises = np.einsum("nij,nij->nj", innovations, information @ innovations)
    # An outlier counts for less, the further out it is.
    gain = crossed.swapaxes(1, 2) @ information / np.maximum(surprises.min(axis=1) / _OUTLIER, 1)[:, None, None]
    mean += gain @ innovations
    before = covariance[:, SCALE, SCALE].copy()
    covariance -= gain @ crossed
    if (stale := beliefs["credit"] <= 0).any():  # the same views bring the same bias, so going to and fro adds nothing
        column, now = covariance[stale, SCALE], covariance[stale, SCALE, SCALE]
        covariance[stale] += outers(column) * ((before[stale] - now) / now**2)[:, None, None]
    covariance[:] = (covariance + covariance.swapaxes(1, 2)) / 2
    return surprises


def _lasting_variances(units: np.ndarray, settings: Settings) -> np.ndarray:
    variances = np.ones(_STATES)
    variances[_CREEP], variances[_SWAY], variances[_BOX_FACTOR] = CREEP**2, sway_variance(settings), 0.3**2
    variances[_TURN], variances[_SHIFT] = turn_variance(settings), settings.hand_eye_metres**2 / 3
    variances[_FOCAL] = settings.focal_error**2
    return variances * np.where(_IN_METRES, units[:, None] ** -2, 1)


def _age(beliefs: np.ndarray, views: Views, poses: Poses, time: float, settings: Settings) -> None:
    """Move the camera. Creep and sway change with time, and the network's bias with the viewpoint."""
    mean, covariance, seconds = beliefs["mean"], beliefs["covariance"], time - beliefs["time"]
    unit, way = beliefs["unit"], poses.place - beliefs["seat"]
    travel = norms(way)
    moved = travel > _JITTER
    kept = np.exp(np.array([seconds, travel * moved / (views.lengths * unit)]).T @ -_RATES)
    crept = (_CREEP_SECONDS * (1 - kept[:, _CREEP]))[..., None]

    mean[:, REACH] += crept * mean[:, _CREEP]
    mean[:, REACH] -= (poses.places.T - beliefs["places"]) * (mean[:, SCALE] / unit[:, None])[:, None]
    mean[:, _FADING] *= kept[:, _FADING, None]
    # The step differs from a diagonal matrix only in what the scale and the creep add to the reach.
    step = np.concatenate([(-way * (moved / unit)[:, None])[..., None], crept * EYE], axis=2)
    covariance[:, REACH] += step @ covariance[:, SCALE : _CREEP.stop]
    covariance[..., REACH] += covariance[..., SCALE : _CREEP.stop] @ step.swapaxes(1, 2)
    covariance *= outers(kept)
    np.einsum("nii->ni", covariance)[:] += (1 - kept**2) * _lasting_variances(unit, settings)
    beliefs["time"], beliefs["places"], beliefs["seat"][moved] = time, poses.places.T, poses.place
    beliefs["spreads"] *= (views.spreads / beliefs["spreads"]) ** (0.3 * moved[:, None])
    foretold, aim = mean[:, : SCALE + 1, poses.weights.argmax()], beliefs["aim"]
    moved |= norms(foretold - aim) > _AIM_JITTER * views.lengths
    moved |= norms((poses.rotation - beliefs["turn"]).reshape(-1, 9)) > _AIM_JITTER
    if moved.any():
        before = _outlook(aim)
        aim[moved], beliefs["turn"][moved] = foretold[moved], poses.rotation
        _spend(beliefs, before, _outlook(aim))


def _outlook(aim: np.ndarray) -> np.ndarray:
    """From which side and how far (N, 4) a fruit is seen: the ray, and the log of its length."""
    lengths = np.maximum(norms(aim[:, REACH]), 0.5)[:, None]
    return np.concatenate([aim[:, REACH] / lengths, np.log(lengths)], axis=1)


def _spend(beliefs: np.ndarray, before: np.ndarray, now: np.ndarray) -> None:
    """A change of view costs credit, unless it is to a new view, which earns as much."""
    low, high = beliefs["span"].swapaxes(0, 1)
    beyond = np.abs(now - np.minimum(np.maximum(now, low), high))
    earned = (2 * beyond - np.abs(now - before)).sum(axis=1)
    beliefs["credit"] = np.minimum(np.maximum(beliefs["credit"], 0) + earned, _CREDIT)
    low[:], high[:] = np.minimum(low, now), np.maximum(high, now)


def _measurement(beliefs: np.ndarray, views: Views, overlap: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The model (N, 5, states) and noise of a view's reach, its length by the box, and the scale by depth."""
    rotation, unit, reach = beliefs["turn"], beliefs["unit"], beliefs["aim"][:, REACH]
    lengths, ahead = np.maximum(norms(reach), 0.5), dots(reach, rotation[..., 2])
    rays, has_box, has_depth = reach / lengths[:, None], np.isfinite(views.box_reach), np.isfinite(views.ranges)
    lasting = _LASTING * beliefs["spreads"]
    passing = (_PASSING * views.spreads) ** 2 + np.maximum(views.spreads - beliefs["spreads"], 0) ** 2
    passing *= overlap[:, None]

    model = np.zeros((len(unit), 5, _STATES))
    model[:, :3, REACH] = model[:, :3, _SWAY] = EYE
    model[:, :3, _TURN] = cross_matrices(reach) @ rotation
    model[:, :3, _SHIFT] = rotation
    inward = (1 - (ahead / lengths) ** 2) / 2  # as in `focal_slopes`, but along the fixed frame's axes
    model[:, :3, _FOCAL] = ahead[:, None] * rotation[..., 2] - inward[:, None] * reach
    model[:, 3:4] = (rays * has_box[:, None])[:, None] @ model[:, :3]
    model[:, :3, _BIAS] = along_and_across(rays, lasting[:, 1] * lengths, lasting[:, 0])
    model[:, 3, _BOX_FACTOR], model[:, 3, _BOX_BIAS] = has_box * lengths, has_box * lengths * lasting[:, 2]
    noise = np.zeros((len(unit), 5, 5))
    noise[:, :3, :3] = along_and_across(rays, passing[:, 1] * lengths**2, passing[:, 0])
    noise[:, 3, 3], noise[:, 4, 4] = passing[:, 2] * lengths**2, ~has_depth

    if has_depth.any():
        scales = beliefs["aim"][:, SCALE].clip(0.5, 2) * has_depth
        model[:, 4, SCALE] = has_depth
        model[:, 4, _BIAS] = rays * (lasting[:, 1] * scales)[:, None]
        model[:, 4, _FOCAL] = scales * (1 - inward)  # a depth image gives z, so its range is misread too
        model[:, 4, _DEPTH_BIAS] = scales * lasting[:, 3]
        noise[:, 4, :3] = noise[:, :3, 4] = reach * (passing[:, 1] * scales)[:, None]
        noise[:, 4, 4] += (passing[:, 1] + passing[:, 3]) * scales**2
    return model, noise


def strain(beliefs: np.ndarray, weights: np.ndarray, settings: Settings) -> np.ndarray:
    """The square of each fruit's present sway, over what the settings expect. A slow, wide swing surprises no view."""
    sway = beliefs["mean"][:, _SWAY] @ weights * beliefs["unit"][:, None]
    return dots(sway, sway) / (3 * sway_variance(settings))
