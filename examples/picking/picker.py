"""Look, move, wait for ready, approach, skip."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from arm import Arm
from orchard import Orchard, Target

STILL = 0.5  # seconds; a still start shows pose_node that the scene stands still
STANDOFF = 0.2  # metres from the fruit's centre; the nearer the sweep, the less the calibration's errors matter
SWEEP = 3.0  # diameters sideways, which measure range; a large fruit's centre is harder to see
PATIENCE = 1.0  # seconds to wait for ready after each sweep
GLANCE = 0.2  # seconds between looks at the fruit's state


class Attempt(NamedTuple):
    target: Target  # as last reported
    picked: bool


def pick_all(arm: Arm, orchard: Orchard) -> Iterator[Attempt]:
    """Try each fruit that can be seen from where the arm starts, nearest first."""
    home = arm.camera_pose()
    arm.hold(STILL)
    for target in [each for each in orchard.fruit(arm.now()) if each.in_view]:
        target = _inspect(arm, orchard, _refresh(arm, orchard, target), home)
        picked = target.ready and arm.pick(target.centre, target.diameter)
        orchard.skip(target)  # picked or failed, it must not be offered again
        yield Attempt(target, picked)
        arm.move_camera(home)
        arm.hold(STILL)


def _inspect(arm: Arm, orchard: Orchard, target: Target, home: np.ndarray) -> Target:
    """Go to one side of the fruit and sweep to the other, then back if it is not yet ready."""
    arm.move_camera(_viewpoint(home, target.centre, -SWEEP / 2 * target.diameter))
    for side in (1, -1):
        target = _refresh(arm, orchard, target)
        arm.move_camera(_viewpoint(home, target.centre, side * SWEEP / 2 * target.diameter))
        for _ in range(round(PATIENCE / GLANCE)):
            arm.hold(GLANCE)
            if (target := _refresh(arm, orchard, target)).ready:
                return target
    return target


def _viewpoint(home: np.ndarray, centre: np.ndarray, sideways: float) -> np.ndarray:
    """A camera pose that faces `centre` from the standoff, that many metres right of the line from home."""
    place = centre - STANDOFF * _unit(centre - home[:3, 3]) + sideways * home[:3, 0]
    forward = _unit(centre - place)
    right = _unit(np.cross(home[:3, 1], forward))
    return np.vstack([np.column_stack([right, np.cross(forward, right), forward, place]), (0, 0, 0, 1)])


def _refresh(arm: Arm, orchard: Orchard, target: Target) -> Target:
    lost = replace(target, ready=False, state="no longer tracked")
    return next((each for each in orchard.fruit(arm.now()) if each.id == target.id), lost)


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)
