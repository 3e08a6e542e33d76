"""Many fruit, large images and long runs."""

import gc
import sys
import tracemalloc

import cv2
import numpy as np
import pytest

from transpose_ros import FruitTracker
from transpose_ros.evaluation.trials.ideal import sighted, wall
from transpose_ros.perception.tracking.matching import nearest
from transpose_ros.scenes import moves
from transpose_ros.scenes.scene import rigid


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def held_bytes(root):
    """Of all that can be reached from an object, short of classes and functions."""
    found, waiting = {}, [root]
    while waiting:
        if id(each := waiting.pop()) not in found and not callable(each):
            found[id(each)] = each
            waiting += gc.get_referents(each)
            if isinstance(each, np.ndarray):
                waiting += [each.base, *(each.flat if each.dtype == object else ())]
    return sum(map(sys.getsizeof, found.values()))


@pytest.mark.parametrize("count", [2, 9, 300])
def test_the_nearest_are_the_same_among_few_and_among_many(count):
    points, others = np.random.default_rng(0).normal(size=(2, count, 3))
    expected = np.linalg.norm(points[:, None] - others, axis=2).argsort(axis=1)[:, :4]
    assert (nearest(points, others, 4) == expected).all()


def test_200_fruit_keep_their_ids_and_are_placed_nearest_first():
    rng, tracker = np.random.default_rng(0), FruitTracker()
    (centres, diameters), move = wall(200, rng), moves.pick(np.eye(4), np.array([0, 0, 1.5]))
    for time in move.times(10):
        fruits = tracker.update(sighted(centres, diameters, move.at(time), rng), move.at(time), time)
    ids, positions = np.array([fruit.id for fruit in fruits]), np.array([fruit.position for fruit in fruits])
    assert sorted(ids) == list(range(1, 201))
    assert np.linalg.norm(positions - centres[ids - 1], axis=1).max() < 0.03
    assert (np.diff(np.linalg.norm(positions - move.at(time)[:3, 3], axis=1)) >= 0).all()


def test_the_memory_of_an_update_grows_no_faster_than_the_fruit():
    def peak(count):
        rng, tracker = np.random.default_rng(0), FruitTracker()
        fruits = sighted(*wall(count, rng), np.eye(4), rng)
        tracker.update(fruits, np.eye(4), 0)
        return peak_bytes(lambda: tracker.update(fruits, np.eye(4), 0.1))

    assert peak(200) < 1.1 * 4 * peak(50)


def test_a_4k_image_gives_the_same_fruit_in_less_memory_than_itself(shipped, first_frame):
    large, found = cv2.resize(first_frame.rgb, (3840, 2880)), []
    assert peak_bytes(lambda: found.extend(shipped.estimate(large, first_frame.camera))) < large.nbytes
    assert len(found) == len(first_frame.fruits)


@pytest.mark.parametrize("posed", [True, False])
def test_memory_is_flat_on_a_base_that_keeps_driving(posed):
    rng, tracker, held = np.random.default_rng(0), FruitTracker(), []
    for number in range(1, 901):
        pose = rigid(np.eye(3), (0.04 * number, 0, 0))
        centres = np.array([(0.12 * (number // 3 + place), 0, 0.6) for place in range(-2, 3)])
        fruits = tracker.update(sighted(centres, np.full(5, 0.08), pose, rng), pose if posed else None, number / 3)
        if number % 450 == 0:
            held.append(held_bytes(tracker))
    assert max(fruit.id for fruit in fruits) >= 300
    assert held[1] - held[0] < 5000
