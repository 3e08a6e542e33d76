"""A TF buffer. Any object with TransformStamped's fields will do, such as one read from a bag.

It follows tf2, with three exceptions. Stamp 0 is an ordinary time and not "the latest", which would pair an image with
another moment's pose. A transform too old for its frame's history starts that history anew, as when a bag loops. And
it has limits, on the number of frames and on a transform's length.
"""

from __future__ import annotations

import itertools
import math
from bisect import bisect_right
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from transpose_ros.perception.errors import InputError

if TYPE_CHECKING:
    from builtin_interfaces.msg import Time
    from geometry_msgs.msg import TransformStamped
    from std_msgs.msg import Header

HISTORY_NS = 10 * 10**9
MAX_SAMPLES = 10_000  # of one frame: the whole history at 1 kHz
MAX_FRAMES = 1000  # static ones, and as many that move, of which the one longest unheard of makes room
MAX_METRES = 1e8  # beyond any frame on Earth, and still exact to far under a millimetre
_MAX_NAMED = 12  # frames listed in a message


class TransformError(InputError):
    """A transform that is not valid, or a look-up that has no answer."""


class NotYetError(TransformError):
    """A look-up that transforms still to come could answer."""


class _Sample(NamedTuple):
    stamp_ns: int
    parent: str
    translation: tuple[float, float, float]
    quaternion: tuple[float, float, float, float]
    arrival: int = 0


_STAMP = attrgetter("stamp_ns")


def nanoseconds(stamp: Time) -> int:
    return int(stamp.sec) * 10**9 + int(stamp.nanosec)


def is_time(stamp: Time) -> bool:
    """C++ nodes throw at a negative time, and nanoseconds that overflow put a message seconds into the future."""
    return stamp.sec >= 0 and stamp.nanosec < 10**9


def frame_of(header: Header) -> str:
    """Drivers ported from ROS 1 begin the name with a slash, which tf2 strips on input and refuses in a look-up."""
    return header.frame_id.removeprefix("/")


class TransformBuffer:
    """The last 10 s of each frame's pose in its parent. Not thread-safe."""

    def __init__(self) -> None:
        self._static: dict[str, list[_Sample]] = {}
        self._moving: dict[str, list[_Sample]] = {}
        self._arrivals = itertools.count()
        self._overflowed = False

    def add(self, transform: TransformStamped, static: bool) -> None:
        """Keep a transform, or raise TransformError if tf2 would refuse it."""
        child, sample = _read(transform, static, next(self._arrivals))
        if static and len(self._static) == MAX_FRAMES and child not in self._static:
            raise TransformError(f"the static frame '{child}' is past the limit of {MAX_FRAMES}")
        frames, others = (self._static, self._moving) if static else (self._moving, self._static)
        others.pop(child, None)
        frames[child] = history = frames.pop(child, [])
        if len(frames) > MAX_FRAMES:
            del frames[next(iter(frames))]
            self._overflowed = True
        if static or (history and history[-1].stamp_ns - sample.stamp_ns > HISTORY_NS):
            history.clear()
        place = bisect_right(history, sample.stamp_ns, key=_STAMP)
        repeated = place > 0 and history[place - 1].stamp_ns == sample.stamp_ns
        history[place - repeated : place] = [sample]
        while len(history) > MAX_SAMPLES or history[-1].stamp_ns - history[0].stamp_ns > HISTORY_NS:
            del history[0]

    def clear(self) -> None:
        """Forget the frames that move. Static ones stay, since nobody sends them again."""
        self._moving.clear()

    def rewind(self, old_ns: int, new_ns: int) -> None:
        """As `clear`, after time has jumped back, but keep what has come since the jump: TF is often first."""
        for child, history in list(self._moving.items()):
            run: list[_Sample] = []  # the last to arrive, for as long as their stamps were in order
            for sample in sorted(history, key=attrgetter("arrival"), reverse=True):
                if run and sample.stamp_ns > run[-1].stamp_ns:
                    break
                run.append(sample)
            if abs(run[0].stamp_ns - new_ns) < abs(run[0].stamp_ns - old_ns):
                history[:] = reversed(run)
            else:
                del self._moving[child]

    def lookup(self, target: str, source: str, stamp_ns: int) -> np.ndarray:
        """The pose (4, 4) of `source` in `target` at that time. It is interpolated, and never extrapolated."""
        for frame in (target, source):
            if not frame or frame.startswith("/"):
                raise TransformError(f"'{frame}' is no TF frame: a name is not empty, and has no leading slash")
        above_source = self._lineage(source, stamp_ns, {target})
        above_target = self._lineage(target, stamp_ns, set(above_source))
        if (shared := above_target[-1]) not in above_source:
            forgotten = f" (TF has had over {MAX_FRAMES} moving frames, so some were forgotten)" * self._overflowed
            raise NotYetError(self._why_apart(above_target, above_source) + forgotten)
        # Links above the shared frame may be stale without harm, as map -> odom often is.
        source_pose, target_pose = (
            self._chain(lineage[: lineage.index(shared)], stamp_ns) for lineage in (above_source, above_target)
        )
        return np.linalg.solve(target_pose, source_pose)

    def _lineage(self, frame: str, stamp_ns: int, goals: set[str]) -> list[str]:
        """The frame, its parent at that time, and so on to the root or a goal. A loop above that does no harm."""
        lineage = [frame]
        while frame not in goals and (history := self._static.get(frame) or self._moving.get(frame)):
            frame = history[max(bisect_right(history, stamp_ns, key=_STAMP) - 1, 0)].parent
            if frame in lineage:
                raise TransformError(f"TF has a loop: {' <- '.join([*lineage, frame])}")
            lineage.append(frame)
        return lineage

    def _chain(self, children: list[str], stamp_ns: int) -> np.ndarray:
        pose = np.eye(4)
        for child in children:
            pose = _matrix(self._static[child][0] if child in self._static else self._at(child, stamp_ns)) @ pose
        return pose

    def _at(self, child: str, stamp_ns: int) -> _Sample:
        history = self._moving[child]
        link = f"TF from '{history[-1].parent}' to '{child}'"
        if (late := stamp_ns - history[-1].stamp_ns) > 0:
            raise NotYetError(f"{link} ends {late / 1e9:.3f} s before the stamp: it lags, stopped or has another clock")
        if (early := history[0].stamp_ns - stamp_ns) > 0:
            raise TransformError(f"{link} begins {early / 1e9:.3f} s after the stamp: it is new or has another clock")
        place = bisect_right(history, stamp_ns, key=_STAMP)
        before = history[place - 1]
        if before.stamp_ns == stamp_ns or before.parent != history[place].parent:
            return before
        return _between(before, history[place], stamp_ns)

    def _why_apart(self, above_target: list[str], above_source: list[str]) -> str:
        links = {**self._static, **self._moving}
        known = sorted({*links, *(history[-1].parent for history in links.values())})
        target, source = above_target[0], above_source[0]
        if not known:
            return f"nothing has come on /tf or /tf_static to join '{source}' to '{target}'"
        for frame in (target, source):
            if frame not in known:
                more = ", ..." if len(known) > _MAX_NAMED else ""
                return f"TF has no frame '{frame}'; it has {', '.join(known[:_MAX_NAMED])}{more}"
        return f"TF does not join '{source}' (under '{above_source[-1]}') to '{target}' (under '{above_target[-1]}')"


def _read(transform: TransformStamped, static: bool, arrival: int) -> tuple[str, _Sample]:
    parent, child = frame_of(transform.header), transform.child_frame_id.removeprefix("/")
    t, q = transform.transform.translation, transform.transform.rotation
    sample = _Sample(nanoseconds(transform.header.stamp), parent, (t.x, t.y, t.z), (q.x, q.y, q.z, q.w), arrival)
    if not parent or not child or parent == child:
        fault = "needs two different frame names"
    elif not (static or is_time(transform.header.stamp)):
        fault = "has a stamp that is no time"
    elif not math.isfinite(sum(sample.translation) + sum(sample.quaternion)):
        fault = "holds NaN or infinity"
    elif max(map(abs, sample.translation)) > MAX_METRES:
        fault = f"is over {MAX_METRES:g} m long"
    elif abs(sum(part * part for part in sample.quaternion) - 1) >= 0.01:
        fault = "has a quaternion that is not of unit length"
    else:
        return child, sample
    raise TransformError(f"the transform from '{parent}' to '{child}' {fault}")


def _between(before: _Sample, after: _Sample, stamp_ns: int) -> _Sample:
    share = (stamp_ns - before.stamp_ns) / (after.stamp_ns - before.stamp_ns)
    start, end = Rotation.from_quat(before.quaternion), Rotation.from_quat(after.quaternion)
    rotation = start * Rotation.from_rotvec(share * (start.inv() * end).as_rotvec())
    translation = (1 - share) * np.array(before.translation) + share * np.array(after.translation)
    return _Sample(stamp_ns, before.parent, tuple(translation), tuple(rotation.as_quat()))


def _matrix(sample: _Sample) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_quat(sample.quaternion).as_matrix(), sample.translation
    return pose
