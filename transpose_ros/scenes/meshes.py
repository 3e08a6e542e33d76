"""Rigid objects from a BOP folder of models. Here lengths are metres."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import trimesh

from transpose_ros.perception.errors import InputError
from transpose_ros.scenes.rays import Tracer

INFO = "models_info.json"


@dataclass(frozen=True, eq=False)
class RigidObject:
    id: int
    path: Path
    info: dict  # its entry in models_info.json
    vertices: np.ndarray
    faces: np.ndarray
    normals: np.ndarray
    colours: np.ndarray  # of the vertices, in linear light

    @property
    def diameter(self) -> float:
        """The longest distance between two vertices."""
        return self.info["diameter"] / 1000

    @property
    def turns_about_z(self) -> bool:
        return any(abs(each["axis"][2]) > 0.99 for each in self.info.get("symmetries_continuous", []))

    @cached_property
    def hull(self) -> np.ndarray:
        return np.array(trimesh.PointCloud(self.vertices).convex_hull.vertices)

    @cached_property
    def tracer(self) -> Tracer:
        return Tracer(self.vertices, self.faces)


def read_objects(folder: Path, ids: Sequence[int] = ()) -> list[RigidObject]:
    """Those with the given ids, or all, in the order of their ids."""
    try:
        infos = {int(key): info for key, info in json.loads((folder / INFO).read_bytes()).items()}
        if missing := set(ids) - set(infos):
            raise ValueError(f"it lists the objects {sorted(infos)}, and not {sorted(missing)}")
        if not infos or not all(0 < info["diameter"] < np.inf for info in infos.values()):
            raise ValueError("it must list objects, each with a positive diameter")
    except (OSError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{folder / INFO}: {error}") from error
    return [_object(number, folder / f"obj_{number:06}.ply", infos[number]) for number in sorted(set(ids or infos))]


def _object(number: int, path: Path, info: dict) -> RigidObject:
    try:
        mesh = trimesh.load_mesh(path, process=False)
        if not 0.99 <= np.linalg.norm(mesh.extents) / info["diameter"] <= 1.75:
            raise ValueError(f"its size does not fit the diameter in {INFO}: both must be millimetres")
    except (OSError, IndexError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a usable mesh: {error}") from error
    visual = mesh.visual.to_color() if isinstance(mesh.visual, trimesh.visual.TextureVisuals) else mesh.visual
    colours = (visual.vertex_colors[:, :3] / 255) ** 2  # type: ignore[union-attr]
    return RigidObject(
        number,
        path,
        info,
        np.array(mesh.vertices) / 1000,
        np.array(mesh.faces),
        np.array(mesh.vertex_normals),
        np.array(colours),
    )
