from types import SimpleNamespace

import numpy as np
import pytest

from transpose_ros.evaluation.detection import Curve, match
from transpose_ros.evaluation.poses import add, add_s, auc


def test_add_feels_a_turn_that_add_s_does_not():
    square = np.array([[1.0, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]])
    turned = np.roll(square, 1, axis=0)
    assert (add(square, turned), add_s(square, turned)) == pytest.approx((np.sqrt(2), 0))
    assert add_s(square, turned + np.array([0, 0, 0.5])) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("errors", "count", "area"), [([], 1, 0), ([0], 1, 100), ([0.05, 0.3], 2, 25), ([0.02], 4, 20)]
)
def test_auc(errors, count, area):
    assert auc(errors, count) == pytest.approx(area)


def test_a_curve_worked_out_on_paper():
    curve = Curve.of(np.array([0.7, 0.9, 0.8, 0.1]), np.array([True, True, False, False]), labelled=4)
    assert curve.average_precision == pytest.approx((1 + 2 / 3) / 4)
    assert curve.scores[curve.best] == 0.7


def test_the_better_score_takes_the_fruit_and_the_class_must_agree():
    box = [0.0, 0, 10, 10]
    scores = np.array([[0.5, 0], [0.8, 0], [0, 0.9]])
    seen = SimpleNamespace(boxes=np.array([box] * 3), scores=scores, labels=scores.argmax(axis=1))
    assert match(seen, np.array([0]), np.array([box])).tolist() == [-1, 0, -1]
    assert match(seen, np.zeros(0), np.zeros((0, 4))).tolist() == [-1, -1, -1]
