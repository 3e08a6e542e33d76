import json
import subprocess
import sys

import numpy as np
import pytest

from transpose_ros.perception.images import read_rgb, write_rgb
from transpose_ros.ros import clip

# The command as on a machine that has no ROS.
WITHOUT_ROS = (
    "import sys; sys.modules.update(dict.fromkeys(['rclpy', 'sensor_msgs', 'geometry_msgs']));"
    "from transpose_ros.cli.main import main; main()"
)


@pytest.fixture
def track(tmp_path):
    def run(*arguments, status=0):
        command = [sys.executable, "-c", WITHOUT_ROS, "track", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run


def lines(path):
    return [json.loads(line, parse_constant=pytest.fail) for line in path.read_text().splitlines()]


def test_fruit_in_a_bag_turn_ready_where_they_are(track, demo, demo_bag, tmp_path):
    printed = track(demo_bag, "--fixed-frame", "odom").stdout
    results = lines(tmp_path / "orchard.jsonl")
    assert [(line["image"], line["frame_id"]) for line in results] == [(n, "odom") for n in range(len(demo))]
    pose = np.array(demo[-1].camera_pose)
    assert np.array(results[-1]["camera_pose"]) == pytest.approx(pose, abs=1e-5)
    truth = np.array([fruit["position"] for fruit in demo[-1].fruits]) @ pose[:3, :3].T + pose[:3, 3]
    ready = [fruit["position"] for fruit in results[-1]["fruits"] if fruit["ready"]]
    assert ready and not any(fruit["ready"] for fruit in results[0]["fruits"])
    assert max(np.linalg.norm(truth - position, axis=1).min() for position in ready) < 0.015
    assert f"Tracked {len(demo)} of {len(demo)} images" in printed
    assert "first ready at" in printed and "Stamp offset" in printed
    assert read_rgb(tmp_path / "orchard.png").std() > 0


def test_fruit_in_a_video_keep_their_ids_and_a_mask_hides_them(track, demo, write_video, tmp_path):
    video = write_video([read_rgb(entry.path) for entry in demo[:5]])
    track(video, "--camera", clip.CALIBRATION, "--out", "new/a.jsonl", "--plot", "a.pdf", "--save", "pictures")
    *_, before, last = lines(tmp_path / "new/a.jsonl")
    assert {fruit["id"] for fruit in before["fruits"]} == {fruit["id"] for fruit in last["fruits"]} != set()
    assert last["camera_pose"] is None and not any(fruit["ready"] for fruit in last["fruits"])
    assert len(list(tmp_path.glob("pictures/*.jpg"))) == 5 and (tmp_path / "a.pdf").exists()

    all_but_the_top = np.full((48, 64, 3), 255, np.uint8)
    all_but_the_top[0] = 0
    write_rgb(tmp_path / "mask.png", all_but_the_top)
    assert "No fruit" in track(video, "--fov", 60, "--mask", "mask.png").stdout


def test_files_are_replaced_only_when_asked_and_only_by_results(track, draft, tmp_path):
    draft.info(0)
    draft.image(0)
    draft.tf(0, (0, 0, 0))
    bag, results = draft.write(), tmp_path / "bag.jsonl"
    results.write_text("mine")
    assert "--overwrite" in track(bag, status=1).stderr
    assert "one of the inputs" in track(bag, "--out", bag / "bag.mcap", "--overwrite", status=1).stderr
    printed = track(bag, "--overwrite", "--fixed-frame", "[bold]map", status=1).stdout
    assert "Skipped 1: no camera pose" in printed and "no frame '[bold]map'" in printed
    assert results.read_text() == "mine" and not (tmp_path / "bag.png").exists()
    track(bag, "--overwrite")
    assert len(lines(results)) == 1


def test_what_came_before_damage_is_kept(track, demo, write_video, tmp_path):
    video = write_video([read_rgb(demo[0].path)] * 10)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 3])
    assert "clip.avi is damaged or cut off" in track(video, "--camera", clip.CALIBRATION, status=1).stderr
    assert lines(tmp_path / "clip.jsonl") and (tmp_path / "clip.png").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["gone.mcap"], "gone.mcap does not exist"),
        (["bag", "--tolerance", "-1"], "tolerance"),
        (["bag", "--workspace", "1", "0", "0", "-1", "1", "1"], "workspace"),
        (["bag", "--diameter", "apple"], "apple=0.08"),
        (["bag", "--plot", "plot.txt"], ".png"),
    ],
)
def test_a_bad_argument_is_named(track, draft, arguments, words):
    draft.info(0)
    draft.image(0)
    draft.write()
    assert words in track(*arguments, status=1).stderr
