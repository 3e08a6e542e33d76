import os
from pathlib import Path

# Message classes read the first of these on import, so they are set before any test module loads.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
# /tf and /diagnostics have no namespace: keep clear of the default domain, and of other test runs.
os.environ["ROS_DOMAIN_ID"] = str(1 + os.getpid() % 100)

import array
import itertools
import struct
from contextlib import ExitStack, contextmanager

import cv2
import numpy as np
import pytest
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import CompressedImage

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.estimator import PoseEstimator
from transpose_ros.perception.images import read_rgb
from transpose_ros.perception.tracking.tracker import FruitTracker
from transpose_ros.ros import clip, transport
from transpose_ros.ros.client import Client, image_message, info_message
from transpose_ros.ros.process import NodeProcess, parameter_arguments

if not transport.has_room():  # or a busy machine would lose parts of raw images, and take seconds to send them again
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(Path(__file__).parents[2] / "config/large_images.xml")

CROPS = 8  # enough for every fruit, or an answer would depend on whose turn it was


@pytest.fixture(scope="session")
def camera():
    return Camera.from_yaml(clip.CALIBRATION)


@pytest.fixture(scope="session")
def rgb():
    return read_rgb(clip.IMAGES[0])


@pytest.fixture
def image():
    return image_message(clip.IMAGES[0])


@pytest.fixture
def info(camera):
    return info_message(camera)


@pytest.fixture(scope="session")
def min_score(rgb, camera):
    """A threshold that several fruit of the first frame pass whatever the weights, in a wide gap between scores."""
    scores = sorted((fruit.score for fruit in PoseEstimator(min_score=0.0).estimate(rgb, camera)), reverse=True)
    count = max(range(2, min(len(scores), 8)), key=lambda n: scores[n - 1] - scores[n])
    return float(scores[count - 1] + scores[count]) / 2


@pytest.fixture(scope="session")
def estimator(min_score):
    return PoseEstimator(device="cpu", min_score=min_score, threads=1, crops=CROPS)


@pytest.fixture(scope="session")
def expect(estimator):
    """What the library makes of one image."""
    return lambda rgb, camera, depth=None: FruitTracker().update(estimator.estimate(rgb, camera, depth), None, 0.0)


@pytest.fixture
def diagnosis():
    """Waits for a diagnostic status whose message has these words, and returns its level and values."""

    def wait(client, words, repeat=lambda: None, part="input"):
        def find():
            statuses = [status for report in client.received["/diagnostics"] for status in report.status]
            name = f"{client.node.get_namespace()[1:]}/pose_node: {part}"
            return next((status for status in statuses if status.name == name and words in status.message), None)

        client.received["/diagnostics"].clear()
        status = client.wait_for(find, repeat)
        return status.level, {entry.key: entry.value for entry in status.values}

    return wait


@pytest.fixture(scope="session")
def running(min_score):
    """A context with the real node, set up as `estimator` is, and a client for it."""

    @contextmanager
    def node_and_client(*arguments, outputs=("fruit_poses", "/diagnostics"), **options):
        settings = parameter_arguments(device="cpu", min_score=f"{min_score:.17f}", threads=1, crops=CROPS)
        with NodeProcess([*settings, *arguments]) as node, Client(node, outputs, **options) as client:
            yield node, client

    return node_and_client


@pytest.fixture
def start(running):
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(running(*arguments, **options))


@pytest.fixture(scope="session")
def assert_poses():
    def check(client, image, info, fruits, stamp=None):
        (answer,) = client.ask(image, info, ["fruit_poses"], stamp)
        positions = [(pose.position.x, pose.position.y, pose.position.z) for pose in answer.poses]
        assert fruits
        np.testing.assert_allclose(positions, [fruit.position for fruit in fruits], rtol=1e-6)
        return answer

    return check


@pytest.fixture(scope="session")
def change():
    """Sets a parameter of the running node, and returns the result."""

    def set_parameter(client, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return client.call(SetParameters, "set_parameters", parameters=parameters).results[0]

    return set_parameter


@pytest.fixture(scope="session")
def pack_depth():
    """Whole numbers (H, W) as compressedDepth sends them, written from the format's description."""

    def rvl(levels):
        numbers, previous = [], 0
        runs = [list(run) for _, run in itertools.groupby(levels.ravel().tolist(), bool)]
        runs = [[]] * bool(runs[0][0]) + runs
        for holes, values in itertools.zip_longest(runs[::2], runs[1::2], fillvalue=[]):
            numbers += len(holes), len(values)
            for value in values:
                numbers.append(2 * (value - previous) if value >= previous else 2 * (previous - value) - 1)
                previous = value
        digits = [f"{number:o}"[::-1] for number in numbers]
        nibbles = "".join("".join(f"{8 + int(digit):x}" for digit in each[:-1]) + each[-1] for each in digits)
        words = [int(nibbles[start : start + 8].ljust(8, "0"), 16) for start in range(0, len(nibbles), 8)]
        return np.array([*levels.shape[::-1], *words], "<u4").tobytes()

    def pack(levels, encoding, codec, a=0.0, b=0.0):
        levels = np.asarray(levels, np.uint16)
        body = rvl(levels) if codec == "rvl" else cv2.imencode(".png", levels)[1].tobytes()
        data = array.array("B", struct.pack("<iff", 0, a, b) + body)
        return CompressedImage(format=f"{encoding}; compressedDepth {codec}".strip(), data=data)

    return pack
