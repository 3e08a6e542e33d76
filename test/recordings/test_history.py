from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from transpose_ros import FruitTracker, Pipeline
from transpose_ros.perception.fruit import Fruit
from transpose_ros.recordings.frame import Frame
from transpose_ros.recordings.history import MAX_SAMPLES, MAX_TRAILS, History, Series
from transpose_ros.recordings.plot import save_plot
from transpose_ros.recordings.run import run

APPLE = Fruit("apple", 1, (0, 0, 9, 9), np.ones(3), np.eye(4)[3], 1e-4 * np.eye(6), 0.08, np.ones(3), None, id=1)


def frame(stamp, camera_pose=None, frame_id=""):
    return Frame(stamp, None, None, frame_id, camera_pose)


@pytest.mark.parametrize("count", [1, 2, MAX_SAMPLES, MAX_SAMPLES + 1, MAX_SAMPLES + 2, 10_001])
def test_a_series_keeps_its_ends_and_even_steps_within_its_size(count):
    series = Series()
    for number in range(count):
        series.add(number)
    kept = series.rows[:, 0]
    assert (kept[0], kept[-1]) == (0, count - 1)
    assert min(count, MAX_SAMPLES / 2) <= len(kept) <= MAX_SAMPLES
    assert len(set(np.diff(kept[:-1]))) <= 1


def test_passing_fruit_are_forgotten_and_one_that_stays_is_not():
    history = History()
    for number in range(2, 2 * MAX_TRAILS):
        history.add(frame(number), [APPLE, replace(APPLE, id=number)])
    assert len(history.trails) == MAX_TRAILS
    assert history.foremost(1)[0].series.count == history.tracked


def test_time_runs_on_when_the_clock_restarts():
    history = History()
    for stamp, ready in ((100, False), (102, False), (50, False), (51, True), (52, True)):
        history.add(frame(stamp), [replace(APPLE, ready=ready)])
    assert history.trails[1].ready_at == 3
    assert list(history.doubts.details.values()) == ["by 52.000 s"]


def test_a_jump_in_tf_that_resets_the_tracker_is_told(shipped, first_frame):
    history, poses = History(), np.tile(np.eye(4), (3, 1, 1))
    poses[1:, 0, 3] = 5
    frames = [Frame(0.1 * n, first_frame.rgb, first_frame.camera, "map", pose) for n, pose in enumerate(poses)]
    assert len(list(run(frames, Pipeline(shipped, FruitTracker()), history))) == 3
    assert history.doubts.counts == {"tracking began afresh": 1}
    assert "image 1, the camera's pose jumped" in history.doubts.details["tracking began afresh"]


@pytest.mark.parametrize("camera_pose", [None, np.eye(4)])
@pytest.mark.parametrize("fruits", [[], [replace(APPLE, label="$x^$")]])
def test_the_plot_shows_names_as_they_are(tmp_path, camera_pose, fruits):
    history, title = History(), r"$\row$ <b>&りんご"
    history.add(frame(0, camera_pose, "$_$"), fruits)
    save_plot(history, title, 0.015, tmp_path / "plot.svg")
    text = "".join(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())
    assert title in text and "in $_$" in text
    assert ("1 $x^$" if fruits else "no fruit") in text
