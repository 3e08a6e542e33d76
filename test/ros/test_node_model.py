"""The real node with a model that is slow and returns nonsense, on a machine without a GPU."""

import shutil

import numpy as np
import onnx
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from onnx import helper, numpy_helper

from transpose_ros.perception.estimator import PoseEstimator
from transpose_ros.perception.model import GRAPH, Manifest, shipped_model
from transpose_ros.ros.client import Client, info_message, raw_message
from transpose_ros.ros.process import NodeProcess

SIDE = 2200  # of a matrix whose square takes one core several budgets


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Of each three queries, one has a NaN for its size, one a zero axis and one an axis of length 1.1."""
    folder = shutil.copytree(shipped_model(), tmp_path_factory.mktemp("broken") / "model")
    network = onnx.load(folder / GRAPH)
    graph = network.graph
    queries = next(each for each in graph.output if each.name == "sizes").type.tensor_type.shape.dim[0].dim_value
    factors = {"sizes": np.resize([np.nan, 1, 1], queries), "axes": np.resize([1, 0, 1.1], (queries, 1))}
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [f"sound_{name}" if name in factors else name for name in names]
    constants = {f"{name}_by": np.float32(factor) for name, factor in factors.items()}
    constants |= {"side": np.array([SIDE, SIDE]), "nought": np.float32(0)}
    graph.initializer.extend(numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items())
    graph.node.extend(
        [
            helper.make_node("ReduceMax", ["scores"], ["best"], keepdims=0),
            helper.make_node("Expand", ["best", "side"], ["matrix"]),
            helper.make_node("MatMul", ["matrix", "matrix"], ["square"]),
            helper.make_node("ReduceMax", ["square"], ["toil"], keepdims=0),
            helper.make_node("Min", ["toil", "nought"], ["nothing"]),
            helper.make_node("Add", ["sizes_by", "nothing"], ["sizes_late"]),
            helper.make_node("Mul", ["sound_sizes", "sizes_late"], ["sizes"]),
            helper.make_node("Mul", ["sound_axes", "axes_by"], ["axes"]),
        ]
    )
    onnx.save(network, folder / GRAPH)
    Manifest.read(shipped_model()).write(folder)  # with the new checksum
    return folder


@pytest.fixture(scope="module")
def client(model):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        arguments = "-p", f"model:={model}", "-p", "min_score:=0.01", "-p", "threads:=1", "-p", "crops:=0"
        with NodeProcess(arguments) as node, Client(node, ["fruit_poses", "/diagnostics"]) as client:
            yield client


def test_what_is_not_finite_is_dropped_and_counted_and_the_rest_normalised(
    client, diagnosis, model, image, info, rgb, camera
):
    (answer,) = client.ask(image, info, ["fruit_poses"])
    sound = PoseEstimator(model, "cpu", 0.01, crops=0).estimate(rgb, camera)
    assert len(answer.poses) == len(sound) > 0
    for pose, fruit in zip(answer.poses, sound, strict=True):
        at, q = pose.position, pose.orientation
        assert np.linalg.norm([q.x, q.y, q.z, q.w]) == pytest.approx(1)
        assert np.cross((at.x, at.y, at.z), fruit.observation.bearing) == pytest.approx([0, 0, 0], abs=1e-4)
    level, values = diagnosis(client, "NaN or a zero rotation", part="model")
    assert level == DiagnosticStatus.WARN and int(values["unsound outputs dropped"]) >= 2


def test_auto_warns_of_the_cpu(client, diagnosis):
    level, values = diagnosis(client, "or set device to cpu", part="model")
    assert (level, values["device"]) == (DiagnosticStatus.WARN, "cpu")


def test_a_slow_model_takes_the_newest_image_and_says_that_it_is_slow(client, diagnosis, camera):
    image = raw_message(np.full((24, 32, 3), 120, np.uint8))
    info = info_message(camera.resized(32, 24))
    for _ in range(5):
        client.ask(image, info, ["fruit_poses"])
    stamps = [client.send(image, info) for _ in range(15)]
    client.wait_for(lambda: client.answers(stamps[-1], ["fruit_poses"]))
    assert sum(each.header.stamp in stamps for each in client.received["fruit_poses"]) < len(stamps) / 2
    assert diagnosis(client, "over the 56 ms budget", part="model")[0] == DiagnosticStatus.WARN
