"""Ideal sightings with seeded noise go in, so that these hold whatever the weights are."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from transpose_ros import FruitTracker, InputError
from transpose_ros.evaluation.trials.ideal import sighted, wall
from transpose_ros.perception.tracking.readiness import Holdup, bounds
from transpose_ros.perception.tracking.tracks import CAPACITY
from transpose_ros.scenes import moves
from transpose_ros.scenes.scene import rigid

HOME = np.eye(4)
CENTRE, DIAMETER = np.array([0.03, -0.02, 0.6]), 0.088  # 17% over the typical apple
PICK = moves.pick(HOME, CENTRE)
END = PICK.times(30)[-1]
NEAR = PICK.at(END)


def at(x=0, y=0, z=0):
    return rigid(np.eye(3), (x, y, z))


def seeing(**changes):
    return lambda fruit, _: replace(fruit, observation=replace(fruit.observation, **changes))


class Rig:
    def __init__(self, centres=(CENTRE,), sizes=(DIAMETER,), seed=0, **settings):
        self.centres, self.diameters = np.array(centres), np.array(sizes)
        self.tracker, self.rng, self.time = FruitTracker(**settings), np.random.default_rng(seed), 1.8e9

    def see(self, pose, told=None, edit=lambda fruit, _: fruit, seconds=1 / 30, blind=False):
        self.time += seconds
        fruits = [] if blind else sighted(self.centres, self.diameters, pose, self.rng)
        ranges = np.linalg.norm(self.centres - pose[:3, 3], axis=1)
        return self.tracker.update(list(map(edit, fruits, ranges)), pose if told is None else told, self.time)

    def follow(self, move, late=0.0, **options):
        return [self.see(move.at(time), move.at(time + late), **options) for time in move.times(30)]

    def unposed(self, pose=HOME, edit=lambda fruit, _: fruit):
        self.time += 1 / 30
        fruits = map(edit, sighted(self.centres, self.diameters, pose, self.rng), self.centres[:, 2])
        return self.tracker.update(list(fruits), None, self.time)


def ready_rig(**settings):
    rig = Rig(**settings)
    rig.follow(PICK)
    return rig


def miss(fruit, centre=CENTRE):
    return np.linalg.norm(fruit.position - centre)


def bound(fruit):
    return bounds(fruit.covariance[None, :3, :3])[0]


def with_depth(fruit, distance):
    return seeing(range=distance, range_spread=0.016 * distance)(fruit, distance)


@pytest.mark.parametrize("spreads", [(1, 1, 1), (1, 0.01, 0.01), (1, 1, 0.01), (1, 0.5, 0.5)])
def test_the_bound_holds_95_percent(spreads):
    radii = np.linalg.norm(np.random.default_rng(0).normal(0, spreads, (100_000, 3)), axis=1)
    assert bounds(np.diag(np.square(spreads))[None])[0] == pytest.approx(np.quantile(radii, 0.95), rel=0.02)


def test_no_fruit():
    assert FruitTracker().update([], HOME, 0.0) == FruitTracker().update([], None, 0) == []


@pytest.mark.parametrize("move", [moves.sweep, moves.approach, moves.pick])
def test_motion_measures_place_and_size(move):
    (first,), *_, (last,) = Rig().follow(move(HOME, CENTRE))
    assert miss(first) > 0.07
    assert miss(last) < 0.005
    assert (last.id, last.diameter) == (first.id, pytest.approx(DIAMETER, rel=0.02))
    assert last.size == pytest.approx([last.diameter] * 3)


def test_a_pick_ends_ready_and_is_never_ready_when_wrong():
    reports = [fruit for (fruit,) in Rig().follow(PICK)]
    assert (reports[0].holdup, reports[10].holdup, reports[-1].holdup) == (Holdup.NEW, Holdup.UNCERTAIN, "")
    assert max(miss(fruit) for fruit in reports if fruit.ready) < 0.005


def test_results_are_in_the_fixed_frame():
    world = rigid(Rotation.from_euler("xyz", (0.4, -1.1, 2)).as_matrix(), (250, -40, 1))
    plain, moved = Rig(), Rig()
    for time in PICK.times(30):
        (a,), (b,) = plain.see(PICK.at(time)), moved.see(PICK.at(time), world @ PICK.at(time))
    turn = np.kron(np.eye(2), world[:3, :3])
    assert b.position == pytest.approx(world[:3, :3] @ a.position + world[:3, 3], abs=1e-6)
    assert b.covariance == pytest.approx(turn @ a.covariance @ turn.T, abs=1e-8)
    first, second = Rotation.from_quat([a.orientation, b.orientation]).as_matrix()
    assert second == pytest.approx(world[:3, :3] @ first, abs=1e-6)


@pytest.mark.parametrize("jitter", [0, 0.0004])
def test_a_still_camera_never_gains_confidence(jitter):
    rig = Rig()

    def shaken():
        return rigid(Rotation.from_rotvec(rig.rng.normal(0, jitter, 3)).as_matrix(), rig.rng.normal(0, jitter, 3))

    reports = [rig.see(HOME, shaken())[0] for _ in range(900)]
    assert min(map(bound, reports)) > 0.95 * bound(reports[0]) > 0.1
    assert np.ptp([fruit.position[2] for fruit in reports]) < 0.02
    assert {(fruit.id, fruit.ready) for fruit in reports} == {(1, False)}


@pytest.mark.parametrize("late", [-0.2, -0.05, 0, 0.03, 0.1, 0.2, 0.35])
def test_the_stamps_offset_is_found_and_does_no_harm(late):
    rig = Rig()
    reports = [fruit for (fruit,) in rig.follow(PICK, late)]
    offset, spread = rig.tracker.stamp_offset
    assert offset == pytest.approx(late, abs=0.025)
    assert spread < 0.03
    assert reports[-1].ready
    assert max(miss(fruit) for fruit in reports if fruit.ready) < 0.006
    assert {fruit.id for fruit in reports} == {1}


def test_sweeping_to_and_fro_soon_stops_adding_confidence():
    rig, left, right = Rig(), at(-0.04), at(0.04)
    there_and_back = moves.Move(left, [(0.5, right), (0.5, left)])
    spreads = [rig.follow(there_and_back)[-1][0].covariance[2, 2] ** 0.5 for _ in range(20)]
    assert spreads[-1] > 0.85 * spreads[4]


def test_steady_motion_hides_the_offset_so_nothing_is_ready():
    rig = Rig(sway=0)
    reports = [rig.see(at(z=z - 0.03), at(z=z))[0] for z in np.arange(0, 0.45, 0.005)]
    assert not any(fruit.ready for fruit in reports)
    assert 0.025 < miss(reports[-1]) < 1.3 * bound(reports[-1])


@pytest.mark.parametrize("late", [0, 0.2])
def test_ids_hold_while_driving_past_a_row_of_touching_fruit(late):
    rig = Rig([(0.08 * n, 0, 0.6) for n in range(6)], [0.075] * 6)
    reports = [rig.see(at(0.5 * time), at(0.5 * (time + late))) for time in np.arange(0, 1, 1 / 30)]
    assert {fruit.id for fruits in reports for fruit in fruits} == set(range(1, 7))
    assert [fruit.position[2] for fruit in reports[-1]] == pytest.approx([0.6] * 6, abs=0.01)
    assert Holdup.AMBIGUOUS not in {fruit.holdup for fruit in reports[-1]}


def test_views_far_apart_in_time_and_place_all_count():
    rig = Rig()
    (last,) = [rig.see(at(x), seconds=2) for x in (-0.1, 0, 0.1)][-1]
    assert (last.id, miss(last) < 0.008) == (1, True)


@pytest.mark.parametrize(
    ("settings", "edit", "holdup"),
    [
        ({"workspace": (-1, -1, 0, 1, 1, 0.5)}, {}, Holdup.OUTSIDE),
        ({"workspace": (-1, -1, 0, 1, 1, 0.7)}, {}, ""),
        ({}, {"visible": 0.45}, Holdup.HIDDEN),
        ({"min_visible": 0.4}, {"visible": 0.45}, ""),
        ({}, {"cut": True}, Holdup.CUT),
        ({"tolerance": 0.005}, {}, Holdup.UNCERTAIN),
        ({"hand_eye_metres": 0.015}, {}, Holdup.UNCERTAIN),
        ({"sway": 0.02}, {}, Holdup.UNCERTAIN),
        ({"diameters": {"apple": 0.03}}, {}, Holdup.ODD_SIZE),
    ],
)
def test_each_holdup(settings, edit, holdup):
    (fruit,) = Rig(**settings).follow(PICK, edit=seeing(**edit))[-1]
    assert (fruit.holdup, fruit.ready) == (holdup, not holdup)


@pytest.mark.parametrize(
    ("setting", "value", "axis", "spread"),
    [("hand_eye_degrees", 3, 0, 0.6 * np.radians(3) / 3**0.5), ("focal_error", 0.1, 2, 0.06)],
)
def test_a_stated_calibration_error_is_carried_through_a_sweep(setting, value, axis, spread):
    (fruit,) = Rig([(0, 0, 0.6)], **{setting: value}).follow(moves.sweep(HOME, CENTRE))[-1]
    assert np.sqrt(fruit.covariance[axis, axis]) == pytest.approx(spread, rel=0.25)


def test_a_fruit_that_vanishes_in_plain_view_is_not_ready_and_then_not_reported():
    rig = ready_rig()
    assert rig.see(NEAR, blind=True, seconds=0.25)[0].ready
    assert rig.see(NEAR, blind=True, seconds=0.1) == []


def test_a_fruit_that_leaves_the_view_keeps_its_id_and_place():
    rig = ready_rig()
    away = moves.Move(NEAR, [(1, NEAR @ at(0.3)), (3, NEAR @ at(0.3)), (1, NEAR)])
    (fruit,) = rig.follow(away, blind=True)[90]
    assert (fruit.id, fruit.holdup, fruit.unseen_for) == (1, Holdup.UNSEEN, pytest.approx(3, abs=0.1))
    assert miss(fruit) < 0.005
    assert [each.id for each in rig.see(NEAR)] == [1]


def test_a_fruit_that_fills_the_view_keeps_its_id_and_place():
    rig = ready_rig()

    def too_small(fruit, distance):
        return seeing(half_angle=min(fruit.observation.half_angle, 0.45), cut=distance < 0.13)(fruit, distance)

    reports = rig.follow(moves.Move(NEAR, [(1.5, NEAR @ at(z=0.135))]), edit=too_small)
    assert {fruit.id for fruits in reports for fruit in fruits} == {1}
    assert max(miss(fruit) for (fruit,) in reports) < 0.005


@pytest.mark.parametrize("edit", [seeing(), seeing(cut=True)])
def test_a_fruit_in_the_gripper_is_not_ready(edit):
    rig, retreat = ready_rig(), moves.Move(NEAR, [(2, NEAR @ at(0.1, 0, -0.25)), (1, NEAR @ at(0.1, 0, -0.25))])
    for time in retreat.times(30):
        pose = retreat.at(time)
        rig.centres = (pose @ np.linalg.inv(NEAR) @ [*CENTRE, 1])[None, :3]
        (fruit,) = rig.see(pose, edit=edit)
        assert not fruit.ready or miss(fruit, rig.centres[0]) < 0.015
    assert (fruit.id, fruit.holdup) == (1, Holdup.CARRIED)
    assert miss(fruit, rig.centres[0]) < 0.04


@pytest.mark.parametrize("step", [(0.02, 0, 0), (0, 0, 0.025), (0, 0.04, 0)])
def test_a_fruit_that_is_knocked_aside_is_not_ready_at_its_old_place(step):
    rig = ready_rig()
    rig.centres += step
    reports = [fruit for _ in range(60) for fruit in rig.see(NEAR)]
    assert all(miss(fruit, rig.centres[0]) < 0.015 for fruit in reports if fruit.ready)


@pytest.mark.parametrize(("amplitude", "hertz"), [(0.02, 0.3), (0.02, 1), (0.04, 0.5)])
def test_fruit_in_a_strong_wind_are_not_ready_when_wrong(amplitude, hertz):
    rig = Rig()
    for time in np.arange(0, END + 3, 1 / 30):
        rig.centres = CENTRE + np.array([[0.8, 0, 0.6]]) * amplitude * np.sin(2 * np.pi * hertz * time)
        assert all(miss(fruit, rig.centres[0]) < 0.015 for fruit in rig.see(PICK.at(time)) if fruit.ready)


def test_a_base_that_begins_to_creep_late_gives_no_wrong_ready_fruit():
    rig = ready_rig()
    for number in range(500):
        rig.centres += (0.0004, 0, 0.0003) if number > 300 else 0
        assert all(miss(fruit, rig.centres[0]) < 0.015 for fruit in rig.see(NEAR, seconds=0.1) if fruit.ready)


def test_an_ambiguous_match_updates_neither():
    rig = Rig([CENTRE, CENTRE + 0.007], [DIAMETER] * 2)
    assert {fruit.holdup for fruits in rig.follow(PICK)[1:40] for fruit in fruits} == {Holdup.AMBIGUOUS}


def test_a_sliver_or_a_second_sighting_of_one_fruit_starts_no_track():
    assert Rig().see(HOME, edit=seeing(visible=0.2)) == []
    rig = ready_rig()
    rig.centres, rig.diameters = np.array([CENTRE, CENTRE + 0.012]), np.array([DIAMETER] * 2)
    assert [fruit.id for fruit in rig.see(NEAR)] == [1]


def test_neighbours_keep_their_ids_as_one_passes_behind_the_other():
    rig = Rig([(0, 0, 0.5), (0, 0.01, 0.75)], [0.075, 0.075])
    reports = rig.follow(moves.sweep(HOME, CENTRE))
    assert {tuple(fruit.id for fruit in fruits) for fruits in reports} == {(1, 2)}
    assert [fruit.position[2] for fruit in reports[-1]] == pytest.approx([0.5, 0.75], abs=0.01)


def test_a_skipped_fruit_stays_skipped_after_a_trip_to_the_bin():
    rig = ready_rig()
    assert (rig.tracker.skip(1), rig.tracker.skip(2), rig.tracker.skip(0)) == (True, False, False)
    for _ in range(90):
        rig.see(NEAR, blind=True, seconds=1)
    assert [(fruit.id, fruit.holdup) for fruit in rig.see(NEAR)] == [(1, Holdup.SKIPPED)]


@pytest.mark.parametrize("how", ["reset", "rewind"])
def test_a_reset_or_an_earlier_stamp_starts_afresh_with_new_ids(how):
    rig = ready_rig()
    if how == "reset":
        rig.tracker.reset()
    (fruit,) = rig.see(NEAR, seconds=-30 if how == "rewind" else 0.1)
    assert (fruit.id, fruit.ready) == (2, False)


def test_the_class_is_that_of_most_views():
    rig = ready_rig()
    assert rig.see(NEAR, edit=lambda fruit, _: replace(fruit, label="orange"))[0].label == "apple"


def test_a_banana_whose_views_all_miss_its_centre_alike_stays_in_its_bound_and_is_not_ready():
    def banana(fruit, distance):
        return replace(seeing(bend=np.eye(3)[0], bend_spread=0.2)(fruit, distance), label="banana")

    rig = Rig([CENTRE + np.array([0.2 * DIAMETER, 0, 0])])
    (fruit,) = rig.follow(PICK, edit=banana)[-1]
    (misnamed,) = rig.see(NEAR)
    for each in (fruit, misnamed):
        assert 0.015 < miss(each) < bound(each)
        assert (each.label, each.holdup) == ("banana", Holdup.UNCERTAIN)


@pytest.mark.parametrize("posed", [True, False])
def test_a_stated_size_sharpens_one_view_but_makes_nothing_ready(posed):
    plain, stated = Rig(), Rig(diameters={"apple": DIAMETER}, tolerance=0.2)
    (before,), (after,) = ([rig.see(HOME) if posed else rig.unposed() for _ in range(5)][-1] for rig in (plain, stated))
    assert miss(after) < 0.01 < 0.07 < miss(before)
    assert 0.08 < np.sqrt(after.covariance[2, 2]) / 0.6 < 0.09
    assert not after.ready


def test_the_crops_size_is_learnt_from_measured_fruit():
    centres, _ = wall(16, np.random.default_rng(0))
    rig = Rig(centres, [0.09] * 16)
    rig.follow(PICK)
    assert rig.tracker.crop_diameters == {"apple": pytest.approx(0.09, rel=0.02)}
    rig.centres, rig.diameters = np.array([(5, 0, 0.6)]), np.array([0.09])
    (fresh,) = [fruit for fruit in rig.see(at(5), seconds=5) if not fruit.unseen_for]
    assert miss(fresh, rig.centres[0]) < 0.02
    assert np.sqrt(fresh.covariance[2, 2]) > 0.078 * 0.6


@pytest.mark.parametrize(("z", "ready"), [(0.25, True), (0.9, False)])
@pytest.mark.parametrize("posed", [True, False])
def test_depth_makes_near_fruit_ready_with_no_motion(posed, z, ready):
    rig = Rig([(0, 0, z)])

    def measured(fruit, distance):
        grown = distance / np.linalg.norm(fruit.position)
        covariance = np.diag([0.003, 0.003, 0.016 * z, 1, 1, 1]) ** 2
        fruit = replace(fruit, position=fruit.position * grown, diameter=fruit.diameter * grown, covariance=covariance)
        return with_depth(fruit, distance)

    (fruit,) = [rig.see(HOME, edit=measured) if posed else rig.unposed(edit=measured) for _ in range(20)][-1]
    assert (fruit.ready, miss(fruit, (0, 0, z)) < 0.003) == (ready, True)


def test_without_poses_ids_follow_the_image_and_nothing_is_ready():
    rig = Rig(*wall(9, np.random.default_rng(1)))
    move = moves.sweep(HOME, CENTRE)
    for time in move.times(10):
        fruits = rig.unposed(move.at(time))
        places = np.array([fruit.observation.bearing for fruit in sorted(fruits, key=lambda each: each.id)])
        truth = rig.centres - move.at(time)[:3, 3]
        assert places == pytest.approx(truth / np.linalg.norm(truth, axis=1, keepdims=True), abs=0.01)
        assert not any(fruit.ready for fruit in fruits)


def test_a_full_table_drops_the_oldest_tracks():
    rng, tracker = np.random.default_rng(0), FruitTracker()
    centres, diameters = wall(1000, rng)
    for number in range(4):
        fruits = tracker.update(sighted(centres, diameters / 4**number, HOME, rng), HOME, number / 10)
    assert len(fruits) == 1000
    assert (tracker.skip(1), tracker.skip(4000)) == (False, True)
    with pytest.raises(InputError, match="at most 1024 fruit"):
        tracker.update(fruits * (CAPACITY // 1000), HOME, 1)


@pytest.mark.parametrize(
    ("pose", "stamp", "words"),
    [
        (np.eye(3), 0, "4x4"),
        (HOME * np.nan, 0, "finite"),
        (np.diag([2, 2, 2, 1]), 0, "a rotation"),
        (np.diag([1, 1, -1, 1]), 0, "a rotation"),
        (at(1, 2, 3).T, 0, "a rotation"),
        ("here", 0, "4x4"),
        (HOME, np.nan, "stamp"),
        (HOME, None, "stamp"),
        (HOME, 1.8e9 + END - 0.2, "out of order"),
    ],
)
def test_bad_input_is_named_and_loses_nothing(pose, stamp, words):
    rig = ready_rig()
    with pytest.raises(InputError, match=words):
        rig.tracker.update([], pose, stamp)
    assert rig.see(NEAR)[0].ready


@pytest.mark.parametrize(
    "settings",
    [{"tolerance": 15}, {"sway": -1}, {"focal_error": "1%"}, {"workspace": (1, 0, 0, 0, 1, 1)}, {"diameters": 0.07}],
)
def test_a_bad_setting_is_refused_by_name(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        FruitTracker(**settings)


@pytest.mark.parametrize("seed", range(6))
def test_any_sequence_gives_finite_poses_proper_covariances_and_distinct_ids(seed):
    rng, tracker, stamp = np.random.default_rng(seed), FruitTracker(sway=0.005 * (seed % 2)), 0.0
    centres, diameters = wall(12, rng)
    for _ in range(150):
        pose = rigid(Rotation.from_rotvec(rng.normal(0, 0.02, 3)).as_matrix(), rng.normal(0, 0.02, 3))
        told = pose if rng.random() < 0.9 else rigid(Rotation.random(random_state=rng).as_matrix(), rng.normal(size=3))
        shown, stamp = rng.random(12) < rng.random(), stamp + rng.choice([0, 1e-6, 0.03, 0.03, 0.5, 40])
        fruits = [
            rng.choice([seeing(), seeing(cut=True), with_depth])(fruit, rng.uniform(0.3, 1))
            for fruit in sighted(centres[shown], diameters[shown], pose, rng)
        ]
        fruits = tracker.update(fruits, told, stamp)
        assert len({fruit.id for fruit in fruits}) == len(fruits)
        for fruit in fruits:
            assert np.isfinite([*fruit.position, *fruit.orientation, *fruit.size]).all()
            assert fruit.diameter > 0
            assert np.linalg.eigvalsh(fruit.covariance)[0] > 0


@pytest.mark.parametrize(("sound", "wild"), [(0, 3), (1, 1), (1, 3), (2, 2), (20, 3)])
@pytest.mark.parametrize("shift", [0.02, 0.04, 0.06])
def test_the_image_after_a_few_shifted_ones_gives_the_right_position(sound, wild, shift):
    """A JPEG that is damaged in the middle decodes with its lower part moved sideways."""
    rig = Rig(sizes=[0.075])
    for pose in [HOME] * sound + [at(x=-shift)] * wild:
        rig.see(pose, told=HOME)
    (fruit,) = rig.see(HOME)
    assert np.linalg.norm(fruit.position / fruit.position[2] * CENTRE[2] - CENTRE) < 0.01


def test_a_view_between_two_young_tracks_does_not_move_the_one_that_takes_it():
    rig = Rig([CENTRE, CENTRE + np.array([0.08, 0, 0])], [0.075] * 2)
    before = {fruit.id: fruit.position for fruit in [rig.see(HOME) for _ in range(4)][-1]}
    rig.centres, rig.diameters = rig.centres.mean(axis=0, keepdims=True), rig.diameters[:1]
    (after,) = rig.see(HOME)
    assert after.holdup == Holdup.AMBIGUOUS and miss(after, before[after.id]) < 0.005
