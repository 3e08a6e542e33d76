import numpy as np
import pytest
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from std_msgs.msg import Header

from transpose_ros.ros.transforms import MAX_FRAMES, MAX_SAMPLES, NotYetError, TransformBuffer, TransformError

SECOND = 10**9


def link(parent, child, seconds=0, x=0.0, yaw=0.0, length=1.0, nanosec=0):
    z, w = length * np.sin(np.radians(yaw) / 2), length * np.cos(np.radians(yaw) / 2)
    return TransformStamped(
        header=Header(frame_id=parent, stamp=Time(sec=seconds, nanosec=nanosec)),
        child_frame_id=child,
        transform=Transform(translation=Vector3(x=float(x)), rotation=Quaternion(z=float(z), w=float(w))),
    )


def filled(*moving, static=()):
    buffer = TransformBuffer()
    for transform in [*moving, *static]:
        buffer.add(transform, static=transform in static)
    return buffer


@pytest.fixture
def arm():
    """The wrist slides 2 m and turns from 170 to 190 degrees. The map's link is stale."""
    moving = link("base", "wrist", 102, x=2, yaw=-170), link("/base", "/wrist", 100, yaw=170), link("map", "base", 5)
    return filled(*moving, static=[link("wrist", "camera", x=0.1), link("base", "bin", x=3, yaw=90)])


@pytest.mark.parametrize(
    ("target", "source", "position", "x_axis"),
    [
        ("base", "camera", (0.9, 0, 0), (-1, 0, 0)),
        ("camera", "base", (0.9, 0, 0), (-1, 0, 0)),
        ("bin", "camera", (0, 2.1, 0), (0, 1, 0)),
        ("camera", "camera", (0, 0, 0), (1, 0, 0)),
    ],
)
def test_links_are_interpolated_the_short_way_and_chained(arm, target, source, position, x_axis):
    pose = arm.lookup(target, source, 101 * SECOND)
    np.testing.assert_allclose([pose[:3, 3], pose[:3, 0]], [position, x_axis], atol=1e-12)


@pytest.mark.parametrize(
    ("target", "seconds", "error", "words"),
    [
        ("base", 103, NotYetError, "'base' to 'wrist' ends 1.000 s before"),
        ("base", 99, TransformError, "'base' to 'wrist' begins 1.000 s after"),
        ("base", 0, TransformError, "begins 100.000 s after"),
        ("map", 101, NotYetError, "'map' to 'base' ends"),
        ("odom", 101, NotYetError, "no frame 'odom'; it has base, bin, camera, map, wrist"),
        ("/base", 101, TransformError, "leading slash"),
    ],
)
def test_a_failed_look_up_names_its_cause(arm, target, seconds, error, words):
    with pytest.raises(TransformError, match=words) as caught:
        arm.lookup(target, "camera", seconds * SECOND)
    assert caught.type is error


@pytest.mark.parametrize(
    ("links", "words"),
    [([], "nothing has come"), (["xa", "yb"], "does not join 'b'"), (["xa", "cb", "bc"], "loop")],
)
def test_a_broken_tree_is_described(links, words):
    with pytest.raises(TransformError, match=words):
        filled(*(link(*names) for names in links)).lookup("a", "b", 0)


@pytest.mark.parametrize(
    "transform",
    [link("", "b"), link("a", "/a"), link("a", "b", x=np.nan), link("a", "b", x=1e200), link("a", "b", length=1.01)],
)
def test_what_tf2_refuses_is_refused(transform):
    with pytest.raises(TransformError):
        filled(transform)


@pytest.mark.parametrize("transform", [link("a", "b", -1), link("a", "b", nanosec=SECOND)])
def test_a_stamp_that_is_no_time_is_refused_where_it_counts(transform):
    with pytest.raises(TransformError, match="no time"):
        filled(transform)
    np.testing.assert_array_equal(filled(static=[transform]).lookup("a", "b", 0), np.eye(4))


def test_a_loop_above_the_target_does_no_harm():
    assert filled(link("a", "b", x=2), link("a", "c"), link("c", "a")).lookup("a", "b", 0)[0, 3] == 2


def test_a_frame_may_change_its_parent_and_a_repeated_stamp_its_value():
    buffer = filled(link("a", "c", 1, x=9), link("a", "c", 1, x=1), link("b", "c", 3, x=5))
    assert buffer.lookup("a", "c", 2 * SECOND)[0, 3] == 1
    assert buffer.lookup("b", "c", 3 * SECOND)[0, 3] == 5


def test_clearing_keeps_only_static_frames(arm):
    arm.clear()
    assert arm.lookup("wrist", "camera", 0)[0, 3] == 0.1
    with pytest.raises(NotYetError):
        arm.lookup("base", "camera", 101 * SECOND)


def test_a_rewind_keeps_only_what_came_after_it():
    before = [link("a", child, seconds, x=9) for seconds in (100, 101, 103) for child in "bc"]
    buffer = filled(*before, link("a", "b", 99, x=1), link("a", "b", 101, x=3))
    buffer.rewind(103 * SECOND, 100 * SECOND)
    assert buffer.lookup("a", "b", 100 * SECOND)[0, 3] == 2
    with pytest.raises(NotYetError):
        buffer.lookup("a", "c", 100 * SECOND)


def test_the_limits_on_frames_are_named():
    buffer = TransformBuffer()
    for number in range(MAX_FRAMES):
        buffer.add(link("a", f"mount_{number}", x=1), static=True)
        buffer.add(link("a", f"tag_{number}"), static=False)
    with pytest.raises(TransformError, match=f"past the limit of {MAX_FRAMES}"):
        buffer.add(link("a", "late"), static=True)
    buffer.add(link("a", "mount_0", x=2), static=True)
    assert buffer.lookup("a", "mount_0", 0)[0, 3] == 2
    buffer.add(link("a", "late"), static=False)
    with pytest.raises(TransformError, match=f"over {MAX_FRAMES} moving frames"):
        buffer.lookup("a", "tag_0", 0)


def test_a_long_jump_back_starts_a_history_anew():
    assert filled(link("a", "b", 130, x=1), link("a", "b", 100, x=2)).lookup("a", "b", 100 * SECOND)[0, 3] == 2


@pytest.mark.parametrize(
    "flood",
    [
        lambda: [link("a", "b", 11)],
        lambda: [link("a", "b", nanosec=1 + n) for n in range(MAX_SAMPLES)],
        lambda: [link("a", f"tag_{n}") for n in range(MAX_FRAMES)],
    ],
)
def test_the_oldest_is_forgotten_but_no_static_frame(flood):
    buffer = filled(link("a", "b"), static=[link("a", "mount")])
    for transform in flood():
        buffer.add(transform, static=False)
    buffer.lookup("a", "mount", 0)
    with pytest.raises(TransformError):
        buffer.lookup("a", "b", 0)
