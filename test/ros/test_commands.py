"""The installed commands, run as a user runs them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from transpose_ros.perception.images import read_rgb
from transpose_ros.ros import clip

BIN = Path(sys.executable).parent


def python(*arguments, folder=None):
    return subprocess.run(
        [sys.executable, *arguments], cwd=folder, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def test_the_demo_shows_a_fruit_turning_ready_and_saves_pictures(tmp_path):
    output = python("-m", "transpose_ros.ros.demo", folder=tmp_path)
    ready_counts = [int(count) for count in re.findall(r" s +\d+ cm +\d+ +(\d+)", output)]
    assert ready_counts[0] == 0 < ready_counts[-1]
    assert max(map(int, re.findall(r"(\d+) mm off.*: ready", output))) <= 15
    pictures = sorted((tmp_path / "demo_output").iterdir())
    assert len(pictures) == len(ready_counts) < len(clip.IMAGES) / 2
    assert read_rgb(pictures[-1]).shape == (480, 640, 3)


def test_the_example_picks_one_fruit_and_goes_on_to_another():
    output = python(Path(__file__).parents[2] / "examples/picking/simulate.py", "--picks", "2", "--no-leaves")
    assert len(set(re.findall(r"fruit (\d+),", output))) == 2
    assert re.search(r"picked, [\d.]+ mm from its true centre", output)


def test_the_benchmark_reports_the_node_and_a_peer():
    peer = Path(__file__).parents[2] / "models/fast/transpose.onnx"
    tables = json.loads(python(BIN / "transpose", "bench", "--node", "--frames=1", f"--peer={peer}", "--json"))
    *stages, whole, node, rival = tables["milliseconds"]["median"].items()
    assert [name for name, _ in stages[:2]] == ["TransPose", "FusionNet"] and len(stages) == 5
    assert 0 < sum(each for _, each in stages) < whole[1] and rival[0] == str(peer)
    assert tables["milliseconds"]["share of the peers' sum"][node[0]] == node[1] / rival[1]
    assert [50 < each < 500 for each in tables["a new process"]["peak memory, MB"].values()] == [True] * 2


def test_malformed_messages_do_no_harm():
    tally = dict(line.split(": ") for line in python("-m", "transpose_ros.ros.fuzz", "--count", "100").splitlines())
    assert tally["malformed messages"] == "100"
    assert tally["crashes"] == tally["messages with NaN"] == tally["good frames wrong"] == "0"
    assert int(tally["good frames right"]) >= 10 <= int(tally["images refused"])


def test_the_soak_reports_on_memory_and_age():
    output = python("-m", "transpose_ros.ros.soak", "--minutes", "0.05")
    assert "crashed: no" in output and "90 sent" in output
    assert re.search(r"[\d.]+ MB after warm-up, [\d.]+ MB at the end", output)
    assert re.search(r"output age: median [\d.]+ ms \([\d.]+ inference times\)", output)


def test_pip_installs_the_node_beside_python():
    run = subprocess.run([BIN / "pose_node", "--ros-args", "-p", "threads:=0"], capture_output=True, text=True)
    assert run.returncode == 1
    assert "'threads' must be" in run.stderr


# import-linter cannot tell an import at start-up from one inside a training command.
@pytest.mark.parametrize("module", ["transpose_ros.cli.main", "transpose_ros.ros.node"])
def test_start_up_does_not_import_torch_or_cv_bridge(module):
    assert python("-c", f"import sys, {module}; print({{'torch', 'cv_bridge'}} & sys.modules.keys())") == "set()\n"
