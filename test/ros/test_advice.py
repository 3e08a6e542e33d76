import pytest

from transpose_ros.ros.advice import on_clock, on_stamp_offset, on_time


@pytest.mark.parametrize(
    "advice",
    [
        on_time(0.03, 0.02, "cpu"),
        on_stamp_offset(0.02, 0.001),
        on_stamp_offset(0.1, 0.08),
        on_clock(5, 0.1, True),
        on_clock(5, -0.1, False),
    ],
)
def test_what_is_usual_gives_none(advice):
    assert advice is None


@pytest.mark.parametrize(
    ("advice", "figure", "cure"),
    [
        (on_time(0.06, 0.0, "cpu"), "56 ms budget: an image takes 60.0 ms", "use a GPU"),
        (on_time(0.01, 0.1, "cuda"), "100.0 ms of it waiting", "publish TF and depth sooner"),
        (on_stamp_offset(0.1, 0.006), "+100.0 ms: images are stamped late", "time of capture"),
        (on_stamp_offset(-0.05, 0.006), "-50.0 ms: images are stamped early", "time of capture"),
        (on_clock(0, -100, True), "nothing has come on /clock", "--clock"),
        (on_clock(5, 37, False), "37.0 s behind", "set use_sim_time"),
        (on_clock(5, -2, False), "2.0 s ahead of", "synchronise"),
    ],
)
def test_a_fault_is_measured_and_its_cure_named(advice, figure, cure):
    assert figure in advice and cure in advice
