"""Starting, setting and stopping the real node."""

import signal
from dataclasses import fields
from pathlib import Path

import pytest
import yaml
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from transpose_ros.perception.tracking.settings import Settings
from transpose_ros.ros.parameters import DEFINITIONS
from transpose_ros.ros.process import NodeProcess

ROOT = Path(__file__).parents[2]
CONFIG = ROOT / "config/pose_node.yaml"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_a_frame_ends_the_node_cleanly(start, image, info, how):
    node, client = start()
    client.ask(image, info, ["fruit_poses"])
    client.send(image, info)
    assert node.stop(how) == 0
    assert "Traceback" not in node.log


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-p", "model:=/no/such/model"], "/no/such/model"),
        (["-p", "device:=tpu"], "'device' must be auto, cpu or cuda, not 'tpu'"),
        (["-p", "min_score:=50"], "'min_score' must be auto or a number from 0 to 1, not 50"),
        (["-p", "tf_prefix:=12"], "'tf_prefix' must be a string, not 12"),
        (["-p", "tolerance:=15"], "'tolerance' is refused: tolerance must be a number from"),
        (["-p", "gripper_mask:=/no/such/mask.png"], "/no/such/mask.png"),
        (["--params-file", "/no/such/file.yaml"], "/no/such/file.yaml"),
    ],
)
def test_a_refusal_to_start_names_the_cause(arguments, words):
    with NodeProcess(arguments) as node:
        assert node.wait() == 1
        assert "pose_node cannot start" in node.log
        assert words in node.log
        assert "Traceback" not in node.log


def test_parameters_come_from_the_file_and_can_change_while_running(start, image, info, min_score):
    _, client = start("--params-file", str(CONFIG))
    client.ask(image, info, ["fruit_poses"])

    def change(name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return client.call(SetParameters, "set_parameters", parameters=parameters).results[0]

    assert change("min_score", 1).successful
    assert not client.ask(image, info, ["fruit_poses"])[0].poses
    assert change("min_score", min_score).successful
    assert "'min_score' must be" in change("min_score", "high").reason
    assert client.ask(image, info, ["fruit_poses"])[0].poses
    assert not change("device", "cuda").successful
    assert not change("fixed_frame", "odom").successful
    assert change("sway", 0).successful
    assert change("workspace", [0, 0, 0, 1, 1, 1]).successful
    assert "six numbers" in change("workspace", [0.0, 1.0]).reason
    assert "each min under its max" in change("workspace", [1, 1, 1, 0, 0, 0]).reason
    assert "in metres" in change("diameters.apple", 80).reason


def test_the_parameter_file_holds_every_default():
    values = yaml.safe_load(CONFIG.read_text())["/**"]["ros__parameters"]
    assert values == {name: definition.default for name, definition in DEFINITIONS.items()}


def test_the_docs_list_every_parameter():
    page = (ROOT / "docs/node.md").read_text()
    assert [name for name in DEFINITIONS if f"`{name}`" not in page[page.index("## Parameters") :]] == []


def test_every_setting_of_the_tracker_is_a_parameter():
    assert {field.name for field in fields(Settings)} <= {name.partition(".")[0] for name in DEFINITIONS}
