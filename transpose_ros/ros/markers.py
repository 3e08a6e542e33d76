"""Fruit as RViz markers."""

from collections.abc import Sequence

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
_DOT = Vector3(x=0.008, y=0.008, z=0.008)
_GREEN = ColorRGBA(r=0.1, g=1.0, b=0.2, a=1.0)


def marker_array(header: Header, fruits: Sequence[Fruit]) -> MarkerArray:
    """A body, an arrow through the stem and a label for each fruit, after a marker that clears the last array.

    The arrow and the label of a ready fruit are green. Any other's label gives its holdup. A known stem gets a dot.
    """
    # RViz refuses an array that repeats an (ns, id) pair. This one's ns is empty and no other's is.
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for rank, fruit in enumerate(fruits):
        red, green, blue = (channel / 255 for channel in colour(fruit.label))
        peel = ColorRGBA(r=red, g=green, b=blue, a=_BODY_OPACITY)
        arrow = [Point(), Point(z=float(fruit.size[2]) / 2 + 0.03)]
        ink = _GREEN if fruit.ready else _WHITE
        # RViz draws a space far too wide in small text.
        text = f"{fruit.label}#{fruit.id}\n{readiness(fruit)}".replace(" ", "_")
        parts = {
            "body": {"type": Marker.SPHERE, "color": peel, "scale": Vector3(**components(fruit.size))},
            "stem": {"type": Marker.ARROW, "color": ink, "scale": Vector3(x=0.004, y=0.01), "points": arrow},
            "label": {"type": Marker.TEXT_VIEW_FACING, "color": ink, "scale": Vector3(z=0.012), "text": text},
        }
        if fruit.stem is not None:
            point = Point(**components(stem_place(fruit.size, fruit.observation.bend is None)))
            parts["stem_point"] = {"type": Marker.SPHERE_LIST, "color": _STEM, "scale": _DOT, "points": [point]}
        markers += [
            Marker(header=header, ns=name, id=rank, action=Marker.ADD, pose=pose(fruit), lifetime=_LIFETIME, **fields)
            for name, fields in parts.items()
        ]
    return MarkerArray(markers=markers)
