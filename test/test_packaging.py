"""A source distribution, installed as colcon installs: the other tests see only the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGING = ("setup.py", "setup.cfg", "MANIFEST.in", "requirements.txt", "package.xml", "LICENSE", "README.md")
SHARED = ("config", "launch", "models/fast")


def python(folder, *arguments, **variables):
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    source, unpacked, prefix = map(tmp_path_factory.mktemp, ("source", "unpacked", "prefix"))
    for name in PACKAGING:
        shutil.copy(ROOT / name, source)
    for name in (*SHARED, "resource", "test", "transpose_ros"):
        shutil.copytree(ROOT / name, source / name)
    (source / "models/private").mkdir()
    (source / "models/private/manifest.json").touch()

    python(source, "setup.py", "sdist", "--formats=tar")
    python(unpacked, "-m", "tarfile", "--extract", *source.glob("dist/*.tar"))
    (release,) = unpacked.iterdir()
    places = f"--prefix={prefix}", f"--install-lib={prefix}/lib/python/site-packages", "--record=record.txt"
    python(release, "setup.py", "install", "--single-version-externally-managed", "--no-compile", *places)
    return prefix


def test_every_file_arrives_and_no_other(prefix):
    assert files_in(prefix / "lib/python/site-packages/transpose_ros") == files_in(ROOT / "transpose_ros")
    shared = {name / path for name in SHARED for path in files_in(ROOT / name)}
    assert files_in(prefix / "share/transpose_ros") == shared | {Path("LICENSE"), Path("package.xml")}


def test_ros_finds_the_package_and_its_executables(prefix):
    assert (prefix / "share/ament_index/resource_index/packages/transpose_ros").is_file()
    assert {path.name for path in (prefix / "lib/transpose_ros").iterdir()} == {"pose_node", "transpose"}


def test_the_installed_package_takes_the_installed_model(prefix):
    code = "from transpose_ros.perception.model import shipped_model; print(shipped_model())"
    found = python(prefix, "-c", code, PYTHONPATH=str(prefix / "lib/python/site-packages"))
    assert Path(found.strip()) == prefix / "share/transpose_ros/models/fast"
