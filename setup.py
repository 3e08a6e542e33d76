"""Packaging for both pip and colcon."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "transpose_ros"
ROOT = Path(__file__).resolve().parent  # colcon's --symlink-install runs this file through a link
MANIFEST = ElementTree.parse(ROOT / "package.xml")


def shared(*patterns: str) -> list[tuple[str, list[str]]]:
    """Entries that install the matching files under share/transpose_ros, in the folders that they have here."""
    paths = sorted(path.relative_to(ROOT) for pattern in patterns for path in ROOT.glob(pattern))
    return [(str("share" / Path(NAME) / path.parent), [str(path)]) for path in paths]


setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    maintainer=MANIFEST.findtext("maintainer"),
    maintainer_email=MANIFEST.find("maintainer").get("email"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["demo_clip/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        *shared("LICENSE", "package.xml", "launch/*.launch.py", "config/*", "models/fast/*"),
    ],
    install_requires=[
        line for line in (ROOT / "requirements.txt").read_text().splitlines() if not line.startswith("#")
    ],
    extras_require={
        "render": ["embreex", "trimesh"],
        "recordings": ["matplotlib>=3.7", "rosbags>=0.11"],
        "train": ["lightning", "matplotlib>=3.7", "onnx", "onnxscript", "safetensors", "timm", "torch", "torchvision"],
        "dev": ["cyclonedds", "import-linter", "mypy", "pycocotools", "pytest", "ruff", "setuptools", "types-PyYAML"],
    },
    entry_points={
        "console_scripts": [
            "pose_node = transpose_ros.ros.main:main",
            "transpose = transpose_ros.cli.main:main",
        ]
    },
    zip_safe=False,
)
