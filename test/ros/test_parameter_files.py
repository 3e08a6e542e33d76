import pytest

from transpose_ros.perception.errors import InputError
from transpose_ros.ros.parameter_files import unused_sections
from transpose_ros.ros.parameters import DEFINITIONS

OURS, DRIVERS = "{ros__parameters: {sway: 0, diameters: {apple: 0.07}}}", "{ros__parameters: {frame_id: a, fps: 9}}"


@pytest.fixture
def check(tmp_path):
    def warnings(*lines):
        (tmp_path / "robot.yaml").write_text("\n".join(lines))
        return unused_sections(tmp_path / "robot.yaml", "/left/pose_node", DEFINITIONS)

    return warnings


@pytest.mark.parametrize("key", ["/**", "/**/pose_node", "/*/pose_node", "left/pose_node", "/left/*", "/left/**"])
def test_a_key_that_matches_gives_no_warning(check, key):
    assert check(f"{key}: {OURS}", f"usb_cam: {DRIVERS}") == []


def test_one_file_may_serve_two_cameras(check):
    assert check(f"/**: {OURS}", f"left: {{pose_node: {OURS}}}", f"right: {{pose_node: {OURS}}}") == []


@pytest.mark.parametrize("key", ["pose_node", "/*", "/left/posenode", "/right/pose_node"])
def test_a_key_that_misses_is_refused(check, key):
    with pytest.raises(InputError, match=r"this node is /left/pose_node: write /\*\*"):
        check("/**: {ros__parameters: {use_sim_time: true}}", f"{key}: {OURS}")


def test_a_part_or_a_file_that_may_be_for_others_gives_a_warning(check):
    (part,), (whole,) = check(f"/**: {OURS}", f"pose_node: {OURS}"), check(f"usb_cam: {DRIVERS}")
    assert "the part for /pose_node is not used" in part
    assert "sets nothing for /left/pose_node" in whole
