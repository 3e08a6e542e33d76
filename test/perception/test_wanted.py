from dataclasses import replace

import cv2
import numpy as np
import pytest

from transpose_ros import Camera, FruitTracker, InputError, Pipeline, Wanted
from transpose_ros.evaluation.trials.ideal import sighted
from transpose_ros.perception.colours import COLOURS, colour_shares
from transpose_ros.perception.refinement import DepthMap
from transpose_ros.scenes import moves

HOME, CENTRE = np.eye(4), np.array([0.03, -0.02, 0.6])
RED, GREEN = (190, 30, 40), (120, 170, 50)


def shares(left, right, leaf=False):
    rgb = np.array([left, right], np.uint8).repeat(40, 0)[None].repeat(80, 0)
    channels = np.full((3, 20, 20), 9.0)
    channels[2, :, 10:] *= -1 if leaf else 1
    depth = DepthMap(channels, np.ones(2), Camera(80, 80, 40, 40, 80, 80))
    return dict(zip(COLOURS, colour_shares(rgb, depth.skins(np.array([[0.0, 0, 79, 80]])))[0], strict=True))


@pytest.mark.parametrize(
    ("name", "rgb"),
    [
        ("red", RED),
        ("orange", (245, 140, 20)),
        ("yellow", (240, 215, 50)),
        ("green", GREEN),
        ("purple", (80, 40, 110)),
        ("dark", (44, 38, 38)),
    ],
)
def test_a_plain_skin_has_one_colour_even_in_glare(name, rgb):
    assert shares(rgb, (250, 250, 245))[name] == pytest.approx(1)


def test_a_blush_has_its_share_a_leaf_has_none_and_grey_is_no_colour():
    assert (shares(RED, GREEN)["red"], shares(RED, GREEN)["green"]) == pytest.approx((0.55, 0.45), abs=0.03)
    assert shares(RED, GREEN, leaf=True)["red"] > 0.99
    assert sum(shares((150, 150, 150), (200, 200, 200)).values()) == 0


def test_class_and_colour_choose_among_what_the_model_finds(shipped, first_frame):
    def count(rgb, **wanted):
        return len(Pipeline(shipped, FruitTracker(), wanted=Wanted(**wanted)).process(rgb, first_frame.camera, 0.0))

    hue, saturation, value = cv2.split(cv2.cvtColor(first_frame.rgb, cv2.COLOR_RGB2HSV))
    unripe = cv2.cvtColor(cv2.merge([np.full_like(hue, 40), saturation, value]), cv2.COLOR_HSV2RGB)
    assert count(first_frame.rgb, classes="Apple, lemon", colours=["red"]) == count(first_frame.rgb) == 5
    assert (
        count(first_frame.rgb, classes=["lemon"]) == count(unripe, colours="red") == 0 < count(unripe, colours="green")
    )
    with pytest.raises(InputError, match="names pear, but the classes are apple"):
        count(first_frame.rgb, classes="pear")


@pytest.mark.parametrize(("diameter", "picked"), [(0.062, False), (0.079, False), (0.088, True), (0.097, False)])
def test_a_fruit_is_shown_until_it_is_measured_and_is_ready_only_at_a_wanted_size(diameter, picked):
    wanted, tracker, rng = Wanted(min_diameter=0.084, max_diameter=0.092), FruitTracker(), np.random.default_rng(0)
    move, shown = moves.pick(HOME, CENTRE), []
    for time in move.times(30):
        tracked = tracker.update(sighted(CENTRE[None], np.array([diameter]), move.at(time), rng), move.at(time), time)
        shown.append(wanted.among(tracked))
    assert shown[0] and tracked[0].ready
    assert any(fruit.ready for fruits in shown for fruit in fruits) == picked
    assert picked or not shown[-1] or shown[-1][0].holdup == "size not wanted"
    assert diameter > 0.07 or not shown[-1]


def test_one_odd_image_does_not_change_a_tracked_fruits_colour():
    tracker, rng = FruitTracker(), np.random.default_rng(0)
    for number, colour in enumerate(["green"] * 5 + ["red"]):
        (fruit,) = sighted(CENTRE[None], np.array([0.075]), HOME, rng)
        tracked = tracker.update([replace(fruit, colours={colour: 1.0})], None, number / 30)
    assert not Wanted(colours="red").among(tracked) and tracked[0].colours["green"] == pytest.approx(5 / 6)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"colours": "ripe"}, "names ripe, but the colours are red"),
        ({"classes": [1]}, "list of names"),
        ({"min_diameter": 70}, "metres"),
        ({"min_diameter": 0.08, "max_diameter": 0.07}, "must be under"),
        ({"min_colour_share": 50}, "min_colour_share"),
    ],
)
def test_a_bad_filter_is_refused_by_name(fields, cause):
    with pytest.raises(InputError, match=cause):
        Wanted(**fields)
