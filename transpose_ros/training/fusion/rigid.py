"""Rigid objects in any BOP scenes, as subjects. Their points come from their meshes, so no depth image is needed."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from transpose_ros.datasets.bop import image_of, mask_of, read_scenes
from transpose_ros.datasets.labelled import LEAST_VISIBLE, finite, pinhole
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.images import read_image, read_rgb
from transpose_ros.scenes.meshes import RigidObject
from transpose_ros.training.fusion.sources import Pool
from transpose_ros.training.fusion.subjects import Subject


@dataclass(frozen=True, eq=False)
class Instance:
    """One object in one image. Its pose is in metres and the optical frame."""

    scene: Path
    frame: int
    index: int
    matrix: np.ndarray
    thing: RigidObject
    label: int
    rotation: np.ndarray
    position: np.ndarray
    visible: float

    def subject(self) -> Subject:
        """Framed by its true box, which the paper takes as given."""
        rgb = read_rgb(image_of(self.scene, self.frame))
        camera, thing = pinhole(self.matrix, rgb), self.thing
        outline = camera.project(thing.hull @ self.rotation.T + self.position).astype(np.float32)
        rim = camera.rays(cv2.convexHull(outline))
        position = self.position / thing.diameter
        return Subject(rgb, camera, self.label, position, 0.0, rim, self.rotation, thing.turns_about_z, rigid=True)

    def subject_with_relief(self) -> Subject:
        subject = self.subject()
        if mask := mask_of(self.scene, self.frame, self.index):
            shown = read_image(mask, cv2.IMREAD_GRAYSCALE)
        else:
            outline = subject.camera.project(subject.rim).round().astype(np.int32)
            shown = cv2.fillConvexPoly(np.zeros(subject.rgb.shape[:2], np.uint8), outline, (1,))
        rows, columns = shown.nonzero()
        rays = subject.camera.rays(np.column_stack([columns, rows]))
        relief = np.full(shown.shape, np.nan, np.float16)
        if len(rays):
            hits = self.thing.tracer.first_hits(-self.position @ self.rotation, rays @ self.rotation)
            depths = (hits.distance * rays[:, 2] - self.position[2]) / self.thing.diameter
            relief[rows, columns] = np.where(hits.face >= 0, depths, np.nan)
        return replace(subject, relief=relief)


class RigidSources:
    def __init__(self, instances: list[Instance], objects: list[RigidObject]) -> None:
        self.instances = instances
        self.counts = {f"views of object {each.id}": sum(view.thing is each for view in instances) for each in objects}

    def pools(self, shard: slice) -> list[Pool]:
        instances = self.instances[shard]
        return [
            Pool(1, [each.subject_with_relief for each in instances], np.array([each.visible for each in instances]))
        ]


def read_instances(folder: Path, objects: list[RigidObject]) -> list[Instance]:
    """Those of which enough shows. Each object's label is its place in the list."""
    labels = {thing.id: label for label, thing in enumerate(objects)}

    def instances(scene: Path, frame: int, camera: dict, poses: list[dict], infos: list[dict]) -> list[Instance]:
        return [
            Instance(
                scene=scene,
                frame=frame,
                index=index,
                matrix=finite(camera, "cam_K", 3, 3),
                thing=objects[label],
                label=label,
                rotation=finite(pose, "cam_R_m2c", 3, 3),
                position=finite(pose, "cam_t_m2c", 3) / 1000,
                visible=info["visib_fract"],
            )
            for index, (pose, info) in enumerate(zip(poses, infos, strict=True))
            if (label := labels.get(pose["obj_id"])) is not None and info["visib_fract"] >= LEAST_VISIBLE
        ]

    found = [each for frame in read_scenes(folder, instances) for each in frame]
    if not found:
        raise InputError(f"{folder}: no image shows any of the objects {list(labels)}")
    return found


def borrowed(instances: list[Instance], share: float) -> tuple[list[Instance], list[Instance]]:
    """That share of each scene's frames, evenly spread, and the rest."""
    taken = {each.frame for each in instances if int((each.frame + 1) * share) > int(each.frame * share)}
    return [each for each in instances if each.frame in taken], [each for each in instances if each.frame not in taken]
