"""Starting, setting and stopping the real node."""

import itertools
import os
import re
import signal
import time
from dataclasses import fields
from functools import partial
from pathlib import Path

import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import Parameter

from transpose_ros.perception.tracking.settings import Settings
from transpose_ros.ros.parameters import DEFINITIONS
from transpose_ros.ros.process import NodeProcess

ROOT = Path(__file__).parents[2]
CONFIG = ROOT / "config/pose_node.yaml"
TERM_BIT = 1 << signal.SIGTERM - 1


def assert_refused(arguments, words):
    with NodeProcess(arguments) as node:
        assert node.wait() == 1
        assert "pose_node cannot start" in node.log
        assert words in node.log
        assert "Traceback" not in node.log


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_a_frame_ends_the_node_cleanly(start, image, info, how):
    node, client = start()
    client.ask(image, info, ["fruit_poses"])
    client.send(image, info)
    assert node.stop(how) == 0
    assert "Traceback" not in node.log


def test_signals_without_end_from_start_up_on_end_the_node_cleanly():
    with NodeProcess() as node:
        # Until then it is Python that is starting, with handlers of its own.
        while not int(re.findall(r"SigCgt:\s*(\w+)", Path(f"/proc/{node.pid}/status").read_text())[0], 16) & TERM_BIT:
            assert node.running
            time.sleep(0.002)
        for how in itertools.takewhile(lambda _: node.running, itertools.cycle([signal.SIGINT, signal.SIGTERM])):
            os.kill(node.pid, how)
            time.sleep(0.002)
        assert node.wait() == 0
        assert "Traceback" not in node.log


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("/**:\n\tros__parameters:\n\t\tsway: 0\n", "spaces and not tabs"),
        ("/**:\n  ros__parameters:\n    workspace: [0, 0, 0, 1, 1, 0.5]\n", "a decimal point"),
        ("pose_node:\n  ros__parameters:\n    fixed_frame: odom\n", "is for /pose_node, but this node is /trial_"),
    ],
)
def test_a_parameter_file_that_would_not_work_is_refused_with_its_cure(text, words, tmp_path):
    (tmp_path / "mine.yaml").write_text(text)
    assert_refused(["--params-file", str(tmp_path / "mine.yaml")], words)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-p", "model:=/no/such/model"], "/no/such/model"),
        (["-p", "device:=tpu"], "'device' must be auto, cpu, cuda or tensorrt, not 'tpu'"),
        (["-p", "min_score:=50"], "'min_score' must be auto or a number from 0 to 1, not 50"),
        (["-p", "tf_prefix:=12"], "'tf_prefix' must be a string, not 12"),
        (["-p", "tolerance:=15"], "'tolerance' is refused: tolerance must be a number from"),
        (["-p", "gripper_mask:=/no/such/mask.png"], "/no/such/mask.png"),
        (["-p", "diameters.pear:=0.07"], "no parameter 'diameters.pear'; this model's classes have diameters.apple"),
        (["-p", "fixed_farme:=odom"], "did you mean 'fixed_frame'?"),
        (["-p", "use_sim_time:=1"], "'use_sim_time'"),
        (["-p", "device:=cuda"], "cannot run on CUDA"),
        (["-r", "image:=fruit_image"], "another use for the topic"),
        (["--params-file", "/no/such/file.yaml"], "/no/such/file.yaml"),
    ],
)
def test_a_refusal_to_start_names_the_cause(arguments, words, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert_refused(arguments, words)


def test_parameters_come_from_the_file_and_can_change_while_running(
    start, diagnosis, change, image, info, min_score, tmp_path
):
    saved = tmp_path / "from windows.yaml"
    text = (
        CONFIG.read_text().replace("sway: 0.005", "sway:\t0\t").replace('classes: ""', "classes: []\n    exposure: 3")
    )
    saved.write_text(text.replace("device: auto", "device: cpu"), "utf-8-sig", newline="\r\n")
    _, client = start("--params-file", str(saved))
    assert diagnosis(client, "no parameter 'exposure', so it is ignored", part="setup")[0] == DiagnosticStatus.WARN
    assert client.call(GetParameters, "get_parameters", names=["sway"]).values[0].type == Parameter.Type.INTEGER.value
    client.ask(image, info, ["fruit_poses"])

    change = partial(change, client)
    assert change("min_score", 1).successful
    assert not client.ask(image, info, ["fruit_poses"])[0].poses
    assert change("min_score", min_score).successful
    assert "'min_score' must be" in change("min_score", "high").reason
    assert client.ask(image, info, ["fruit_poses"])[0].poses
    assert not change("device", "cuda").successful
    assert not change("fixed_frame", "odom").successful
    assert not change("classes", None).successful and not change("no_such", 1).successful
    assert change("classes", ["apple"]).successful
    assert change("sway", 0).successful
    assert change("workspace", [0, 0, 0, 1, 1, 1]).successful
    assert "six numbers" in change("workspace", [0.0, 1.0]).reason
    assert "each min under its max" in change("workspace", [1, 1, 1, 0, 0, 0]).reason
    assert "in metres" in change("diameters.apple", 80).reason


def test_the_parameter_file_holds_every_default():
    values = yaml.safe_load(CONFIG.read_text())["/**"]["ros__parameters"]
    assert values == {name: definition.default for name, definition in DEFINITIONS.items()}


def test_the_docs_give_every_parameters_default_and_whether_it_is_live():
    page = (ROOT / "docs/node.md").read_text().partition("\n## Parameters")[2].partition("\n### ")[0]
    rows = re.findall(r"^\| `([\w.]+)` \| `([^`]+)` \|[^|]+\| (yes|no) \|", page, re.MULTILINE)
    documented = {name: (yaml.safe_load(default), live == "yes") for name, default, live in rows}
    assert documented == {name: (each.default, each.live) for name, each in DEFINITIONS.items()}


def test_every_setting_of_the_tracker_is_a_parameter():
    assert {field.name for field in fields(Settings)} <= {name.partition(".")[0] for name in DEFINITIONS}
