import os

# Message classes read the first of these on import, so they are set before any test module loads.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
# /tf and /diagnostics have no namespace: keep clear of the default domain, and of other test runs.
os.environ["ROS_DOMAIN_ID"] = str(1 + os.getpid() % 100)

from contextlib import ExitStack

import pytest

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.estimator import PoseEstimator
from transpose_ros.perception.images import read_rgb
from transpose_ros.perception.tracking.tracker import FruitTracker
from transpose_ros.ros import clip
from transpose_ros.ros.client import Client, image_message, info_message
from transpose_ros.ros.process import NodeProcess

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


@pytest.fixture
def start(min_score):
    """Starts the real node, set up as `estimator` is, and a client for it."""
    with ExitStack() as stack:

        def start_node(*arguments, outputs=("fruit_poses", "/diagnostics"), **options):
            settings = [
                "-p",
                "device:=cpu",
                "-p",
                f"min_score:={min_score:.17f}",
                "-p",
                "threads:=1",
                "-p",
                f"crops:={CROPS}",
            ]
            node = stack.enter_context(NodeProcess([*settings, *arguments]))
            return node, stack.enter_context(Client(node, outputs, **options))

        yield start_node
