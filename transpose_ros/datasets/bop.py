"""Scenes in the BOP benchmark's format, which `transpose render` also writes. Its lengths are millimetres."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from transpose_ros.datasets import ycb_video
from transpose_ros.datasets.faults import OnFault, passing_to, refuse
from transpose_ros.datasets.labelled import Labelled, Thing, box_of, finite
from transpose_ros.perception.files import read_json, reading
from transpose_ros.perception.images import SUFFIXES

MARK = "scene_gt.json"
_BANANA_CENTRE = (-0.0214, 0.0114, -0.0008)  # of YCB's, from the middle of its box, where BOP puts the origin

Item = TypeVar("Item")


def read_bop(folder: Path, on_fault: OnFault) -> list[Labelled]:
    models = cache(_models)

    def frame(scene: Path, number: int, camera: dict, poses: list[dict], infos: list[dict]) -> Labelled:
        things = [
            _thing(pose, info, models(scene), mask_of(scene, number, index))
            for index, (pose, info) in enumerate(zip(poses, infos, strict=True))
        ]
        depth = scene / "depth" / f"{number:06}.png"
        return Labelled(
            image_of(scene, number),
            tuple(things),
            finite(camera, "cam_K", 3, 3),
            depth if depth.is_file() else None,
            float(camera.get("depth_scale", 1)) / 1000,
        )

    return read_scenes(folder, frame, on_fault)


def read_scenes(
    folder: Path, read: Callable[[Path, int, dict, list[dict], list[dict]], Item], on_fault: OnFault = refuse
) -> list[Item]:
    """Call `read` with the scene, number, camera, poses and visibilities of each frame."""
    frames = []
    for scene in sorted(path.parent for path in folder.rglob(MARK)):
        with passing_to(on_fault), reading(scene, "a BOP scene"):
            cameras, poses, infos = (_file(scene / f"scene_{name}.json") for name in ("camera", "gt", "gt_info"))
            frames += [read(scene, int(key), cameras[key], poses[key], infos[key]) for key in poses]
    return frames


def image_of(scene: Path, number: int) -> Path:
    paths = (scene / "rgb" / f"{number:06}{suffix}" for suffix in SUFFIXES)
    return next(filter(Path.is_file, paths), scene / "rgb" / f"{number:06}.jpg")


def mask_of(scene: Path, number: int, index: int) -> Path | None:
    """Where one object of a frame shows, if the scene says."""
    path = scene / "mask_visib" / f"{number:06}_{index:06}.png"
    return path if path.is_file() else None


def _file(path: Path) -> dict:
    with reading(path, "a BOP file"):
        return read_json(path)


def _models(scene: Path) -> dict[int, dict]:
    """Each object's entry in `models_info.json`. BOP's own sets name none, and only `ycbv` holds a fruit."""
    places = scene.resolve().parents[:2]
    paths = [place / "models/models_info.json" for place in places]
    entries: dict = next((_file(path) for path in paths if path.is_file()), {})
    ycb = {ycb_video.BANANA: {"ycb": True}} if any(place.name == "ycbv" for place in places) else {}
    return {int(number): entry for number, entry in entries.items()} | ycb


def _thing(pose: dict, info: dict, models: dict[int, dict], mask: Path | None) -> Thing:
    model, rotation = models.get(int(pose["obj_id"]), {}), finite(pose, "cam_R_m2c", 3, 3)
    thing = Thing(
        str(model.get("name", int(pose["obj_id"]))),
        box_of(*info["bbox_visib"]),
        position=finite(pose, "cam_t_m2c", 3) / 1000,
        visible=float(info["visib_fract"]),
        mask=(mask, 255) if mask else None,
    )
    if "ycb" in model:
        return ycb_video.as_banana(thing, rotation, _BANANA_CENTRE)
    if "extents" in pose:  # one of our renders
        return thing._replace(
            rotation=rotation, diameter=float(pose["diameter"]) / 1000, extents=finite(pose, "extents", 3) / 1000
        )
    # Nothing says where another mesh has its stem.
    return thing
