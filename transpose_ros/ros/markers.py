"""Fruit as RViz markers."""

from collections.abc import Sequence
from typing import Any

from geometry_msgs.msg import Point, Vector3
from rclpy.duration import Duration
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from transpose_ros.perception.drawing import colour
from transpose_ros.perception.fruit import Fruit, readiness, stem_place
from transpose_ros.ros.messages import components, pose

_LIFETIME = Duration(seconds=2).to_msg()  # so that no fruit lingers once the camera or the node stops
_BODY_OPACITY = 0.6  # the label shows through
_WHITE = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
_STEM = ColorRGBA(r=1.0, g=0.2, b=1.0, a=1.0)
_GREEN = ColorRGBA(r=0.1, g=1.0, b=0.2, a=1.0)
_ARROW, _LETTERS, _DOT = Vector3(x=0.004, y=0.01), Vector3(z=0.012), Vector3(x=0.008, y=0.008, z=0.008)


class Markers:
    """Refills its messages, since rclpy takes longer to make a Marker than to send it. Not thread-safe."""

    def __init__(self) -> None:
        self._made: dict[tuple[str, int], Marker] = {}

    def array(self, header: Header, fruits: Sequence[Fruit]) -> MarkerArray:
        """A marker that clears the last array, and then each fruit's. It holds until the next call."""
        # RViz refuses an array that repeats an (ns, id) pair. This one's ns is empty and no other's is.
        markers = [Marker(header=header, action=Marker.DELETEALL)]
        for rank, fruit in enumerate(fruits):
            placed = {"header": header, "pose": pose(fruit)}
            markers += [self._filled(name, rank, fields | placed) for name, fields in _parts(fruit).items()]
        return MarkerArray(markers=markers)

    def _filled(self, name: str, rank: int, fields: dict[str, Any]) -> Marker:
        if (marker := self._made.get((name, rank))) is None:
            marker = self._made[name, rank] = Marker(ns=name, id=rank, action=Marker.ADD, lifetime=_LIFETIME)
        for field, value in fields.items():
            setattr(marker, field, value)
        return marker


def _parts(fruit: Fruit) -> dict[str, dict[str, Any]]:
    """The fields of a body, an arrow through the stem, a label with any holdup, and a dot on a known stem."""
    red, green, blue = (channel / 255 for channel in colour(fruit.label))
    peel = ColorRGBA(r=red, g=green, b=blue, a=_BODY_OPACITY)
    arrow = [Point(), Point(z=float(fruit.size[2]) / 2 + 0.03)]
    ink = _GREEN if fruit.ready else _WHITE
    text = f"{fruit.label}#{fruit.id}\n{readiness(fruit)}".replace(" ", "_")  # RViz draws a space far too wide
    parts = {
        "body": {"type": Marker.SPHERE, "color": peel, "scale": Vector3(**components(fruit.size))},
        "stem": {"type": Marker.ARROW, "color": ink, "scale": _ARROW, "points": arrow},
        "label": {"type": Marker.TEXT_VIEW_FACING, "color": ink, "scale": _LETTERS, "text": text},
    }
    if fruit.stem is not None:
        point = Point(**components(stem_place(fruit.size, fruit.observation.bend is None)))
        parts["stem_point"] = {"type": Marker.SPHERE_LIST, "color": _STEM, "scale": _DOT, "points": [point]}
    return parts
