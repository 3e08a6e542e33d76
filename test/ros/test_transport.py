import os
import re
from pathlib import Path

import pytest

from transpose_ros.ros import transport

FILE_VARIABLES = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"


@pytest.fixture(autouse=True)
def unconfigured(monkeypatch):
    for name in FILE_VARIABLES:
        monkeypatch.delenv(name, raising=False)


def changes_nothing():
    before = dict(os.environ)
    with transport.roomy():
        return os.environ == before


@pytest.mark.parametrize(
    "name", [*FILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY"]
)
def test_a_users_variable_is_obeyed(name, monkeypatch):
    monkeypatch.setenv(name, "1")
    assert changes_nothing()


def test_a_profile_in_the_working_folder_is_obeyed(monkeypatch, tmp_path):
    (tmp_path / "DEFAULT_FASTRTPS_PROFILES.xml").touch()
    monkeypatch.chdir(tmp_path)
    assert changes_nothing()


def test_shared_memory_stays_if_the_system_grants_too_small_a_buffer(monkeypatch):
    monkeypatch.setattr(transport, "_BUFFER", 2**30)
    assert changes_nothing()


def test_fast_dds_takes_the_nodes_profile_where_there_is_room(start, image, info):
    node, client = start()
    assert client.ask(image, info, ["fruit_poses"])[0].poses
    mapped = re.findall(r"^(\w+)-(\w+) .*/dev/shm/fast", Path(f"/proc/{node.pid}/maps").read_text(), re.MULTILINE)
    assert any(8 <= (int(end, 16) - int(first, 16)) / 2**20 < 9 for first, end in mapped) == transport.has_room()
