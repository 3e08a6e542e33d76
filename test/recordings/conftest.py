import json
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from transpose_ros import Camera
from transpose_ros.recordings.opening import open_recording
from transpose_ros.recordings.selection import Request
from transpose_ros.ros import clip

STORE = get_typestore(Stores.ROS2_JAZZY)
EPOCH = 1_700_000_000


def message(kind, *fields):
    return STORE.types[kind.replace("/", "/msg/")](*fields)


def header(seconds, frame):
    sec, nanosec = divmod(round(seconds * 1e9), 10**9)
    return message("std_msgs/Header", message("builtin_interfaces/Time", EPOCH + sec, nanosec), frame)


class Draft:
    """A bag to be. Times are seconds after EPOCH, and `at` is the time of recording if it is not the stamp."""

    epoch = EPOCH
    camera = Camera(fx=60, fy=60, cx=32, cy=24, width=64, height=48)

    def __init__(self, folder):
        self.folder, self._records = folder, []

    def add(self, topic, seconds, at, content):
        self._records.append((seconds if at is None else at, topic, content))

    def image(self, seconds, pixels=None, topic="/camera/image_raw", encoding="rgb8", frame="optical", at=None):
        pixels = np.zeros((48, 64, 3), np.uint8) if pixels is None else pixels
        fields = *pixels.shape[:2], encoding, 0, pixels[0].nbytes, pixels.view(np.uint8).ravel()
        self.add(topic, seconds, at, message("sensor_msgs/Image", header(seconds, frame), *fields))

    def depth(self, seconds, millimetres, at=None):
        self.image(seconds, np.full((48, 64), millimetres, np.uint16), "/camera/depth", "16UC1", at=at)

    def jpeg(self, seconds, data, topic="/camera/image_raw/compressed", kind="jpeg"):
        fields = header(seconds, "optical"), kind, np.frombuffer(data, np.uint8)
        self.add(topic, seconds, None, message("sensor_msgs/CompressedImage", *fields))

    def info(self, seconds, camera=camera, topic="/camera/camera_info", baseline=0):
        projection = np.column_stack([camera.matrix * [0.9, 0.9, 1], [-0.9 * camera.fx * baseline, 0, 0]])
        matrices = np.zeros(5), camera.matrix.ravel(), np.eye(3).ravel(), projection.ravel()
        roi = message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        fields = header(seconds, "optical"), camera.height, camera.width, "plumb_bob", *matrices, 0, 0, roi
        self.add(topic, seconds, None, message("sensor_msgs/CameraInfo", *fields))

    def tf(self, seconds, xyz, quaternion=(0, 0, 0, 1), link=("odom", "optical"), topic="/tf", at=None):
        parts = message("geometry_msgs/Vector3", *xyz), message("geometry_msgs/Quaternion", *quaternion)
        fields = header(seconds, link[0]), link[1], message("geometry_msgs/Transform", *parts)
        self.add(
            topic, seconds, at, message("tf2_msgs/TFMessage", [message("geometry_msgs/TransformStamped", *fields)])
        )

    def write(self, storage="mcap", compression="none", cut=()):
        """`cut` has the places of messages that lose their second half."""
        writer = Writer(self.folder, version=8, storage_plugin=StoragePlugin[storage.upper()])
        writer.set_compression(CompressionMode[compression.upper()], CompressionFormat.ZSTD)
        connections = {}
        with writer:
            for place, (at, topic, content) in enumerate(sorted(self._records, key=lambda record: record[0])):
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, content.__msgtype__, typestore=STORE)
                data = STORE.serialize_cdr(content, content.__msgtype__)
                data = data[: len(data) // 2] if place in cut else data
                writer.write(connections[topic], EPOCH * 10**9 + round(at * 1e9), data)
        return self.folder


@pytest.fixture
def draft(tmp_path):
    return Draft(tmp_path / "bag")


@pytest.fixture(scope="session")
def read():
    def frames(path, **request):
        with open_recording(path, Request(**request)) as recording:
            return list(recording)

    return frames


@pytest.fixture(scope="session")
def demo():
    entries = json.loads(clip.TRUTH.read_text())
    return [SimpleNamespace(**entry, path=clip.FOLDER / entry["image"]) for entry in entries]


@pytest.fixture(scope="session")
def demo_bag(demo, tmp_path_factory):
    """The demo clip as JPEG messages, with each image's TF recorded 50 ms after it."""
    draft = Draft(tmp_path_factory.mktemp("demo") / "orchard")
    draft.info(0, Camera.from_yaml(clip.CALIBRATION))
    for entry in demo:
        pose = np.array(entry.camera_pose)
        draft.jpeg(entry.stamp, entry.path.read_bytes())
        draft.tf(entry.stamp, pose[:3, 3], Rotation.from_matrix(pose[:3, :3]).as_quat(), at=entry.stamp + 0.05)
    return draft.write()


@pytest.fixture
def write_video(tmp_path):
    def write(images, name="clip.avi", codec="MJPG"):
        writer = cv2.VideoWriter(str(tmp_path / name), cv2.VideoWriter.fourcc(*codec), 10, images[0].shape[1::-1])
        for rgb in images:
            writer.write(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
        writer.release()
        return tmp_path / name

    return write
