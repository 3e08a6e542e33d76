"""Each fruit's orientation, from all of its views.

Views of a stem's line are summed as outer products, so that one that takes the calyx for the stem still helps. Which
end is which is summed apart, as log odds. Only a new viewpoint adds certainty: the same view repeats the same error.
"""

import numpy as np

from transpose_ros.perception.geometry import EYE, dots, norms, outers, unit
from transpose_ros.perception.odds import to_chances, to_log_odds
from transpose_ros.perception.orientation import (
    HIDDEN,
    IMAGE_UP,
    ROUND,
    Stems,
    main_lines,
    orientations,
    steady_sideways,
)
from transpose_ros.perception.tracking.views import Views

_FIXED_UP = np.array([0.0, 0.0, 1.0])
_ANOTHER_VIEW = 0.5  # the change of viewpoint, as a share of the range, that gives an independent view
_NOTICED = 0.04  # a smaller change may be noise
_MOST_VIEWS = 3.0
_REPEAT, _MEMORY = 0.1, 10.0  # in independent views: what a repeated view weighs, and how many are kept
_FLEETING = 0.6  # the share of the sums that outlives an image, once a fruit may have turned
_TURNED = 9.0  # squared spreads
_STICKY_END, _STICKY_GUESS = 0.4, 0.85  # so that neither choice flickers

# In the sums, after the weight of them all.
_PRECISION, _LINE, _ODDS, _BEND, _BEND_WEIGHT = 1, slice(2, 11), slice(11, 14), slice(14, 17), 17

AXIS = np.dtype(
    [
        ("sums", float, _BEND_WEIGHT + 1),
        ("views", float),  # independent ones
        ("way", float, 3),  # the reach when that last grew
        ("axis", float, 3),
        ("variance", float),  # that its views stated
        ("guessed", bool),
        ("rotation", float, (3, 3)),
        ("covariance", float, (3, 3)),
    ],
    align=True,
)


def fuse(axes: np.ndarray, views: Views, turn: np.ndarray | None, loose: np.ndarray) -> None:
    """Take one view of each, in place. `turn` is the camera's rotation, if known. A `loose` fruit may have moved."""
    to_fixed, up = (EYE, IMAGE_UP) if turn is None else (turn.T, _FIXED_UP)
    reach, (ends, bends) = views.reach, views.directions.swapaxes(0, 1).copy()
    spreads, flips, bend_spreads = views.doubts.T
    first, bent, spreads = axes["views"] == 0, np.isfinite(bend_spreads), np.maximum(spreads, 0.01)
    if (fresh := first & ~bent).any():
        bends[fresh] = steady_sideways(unit(reach[fresh]), ends[fresh])
    ends, bends, way = ends @ to_fixed, bends @ to_fixed, reach @ to_fixed

    change = norms(way - axes["way"]) / views.lengths
    news = np.where(first, 1, np.minimum(change / _ANOTHER_VIEW, 1) * (change > _NOTICED) * ~loose)
    apart = np.arccos(np.minimum(np.abs(dots(ends, axes["axis"])), 1))
    doubted = loose | (apart**2 > _TURNED * (spreads**2 + axes["variance"]))
    kept = np.where(doubted, _FLEETING, 1 - (news + _REPEAT) / _MEMORY)
    terms = _terms(ends, spreads, flips, bends, bend_spreads) * (news + _REPEAT)[:, None]
    axes["sums"] = sums = axes["sums"] * kept[:, None] + terms
    axes["views"] = count = (axes["views"] * np.where(doubted, _FLEETING, 1) + news).clip(1, _MOST_VIEWS)
    axes["way"][news > 0] = way[news > 0]

    means = sums / sums[:, :1]
    line, discord = main_lines(means[:, _LINE].reshape(-1, 3, 3))
    log_odds = dots(line, means[:, _ODDS]) * np.sqrt(count)  # one fruit can mislead all views
    sign = np.where(log_odds + _STICKY_END * dots(line, axes["axis"]) < 0, -1, 1)
    variances = np.maximum(1 / means[:, _PRECISION], discord)
    # Views that show nothing agree on nothing, however many there are.
    variances /= 1 + (count - 1) * np.exp(-2 * variances)
    stems = Stems(line * sign[:, None], np.sqrt(variances), to_chances(-sign * log_odds))

    guessed = stems.hidden(np.where(axes["guessed"], _STICKY_GUESS, 1) * HIDDEN) & (views.elongation < ROUND)
    # A fruit with no sideways of its own keeps the last one, so its roll never jumps.
    sideways = np.where(bent[:, None], sums[:, _BEND], np.where(first[:, None], bends, axes["rotation"][..., 0]))
    axes["axis"], axes["variance"], axes["guessed"] = stems.axes, 1 / means[:, _PRECISION], guessed
    axes["rotation"], axes["covariance"] = orientations(
        stems, guessed, up, sideways, _roll_spreads(means, bend_spreads)
    )


def _roll_spreads(means: np.ndarray, newest: np.ndarray) -> np.ndarray:
    """What the bends' views stated, or their scatter if that is wider. NaN, like `newest`, for a symmetric fruit."""
    weights = np.maximum(means[:, _BEND_WEIGHT], 1e-9)
    scatter = np.sqrt(np.maximum(1 - norms(means[:, _BEND]) / weights, 0))
    return np.maximum(np.minimum(newest, (weights * means[:, _PRECISION]) ** -0.5), scatter)


def _terms(
    ends: np.ndarray, spreads: np.ndarray, flips: np.ndarray, bends: np.ndarray, bend_spreads: np.ndarray
) -> np.ndarray:
    """What each view adds to the sums."""
    weights, bend_weights = spreads[:, None] ** -2, np.fmax(np.maximum(bend_spreads, 0.01) ** -2, 0)[:, None]
    log_odds = -to_log_odds(np.maximum(flips, spreads**2 / 8).clip(0.002, 0.5))[:, None]
    weighted = np.concatenate([weights, outers(ends).reshape(-1, 9), log_odds * ends], axis=1) * weights
    return np.concatenate([weights, weighted, bend_weights * bends, bend_weights], axis=1)
