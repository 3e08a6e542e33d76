"""From a labelled image to what TransPose should answer for it."""

from dataclasses import replace

import cv2
import numpy as np

from transpose_ros.datasets.labelled import Labelled
from transpose_ros.perception.boxes import areas, middles, shared_areas, sides
from transpose_ros.perception.geometry import apparent_sizes, ray_frames, unit
from transpose_ros.perception.refinement import DEPTH_STRIDE
from transpose_ros.training.sample import Sample, Targets

_LARGEST, _SHRUNK = 1280, 960  # pixels; the network sees 640, and a larger photo would only be slow to read
_KEPT_SHRUNK, _KEPT_OTHERS = 500, 100  # of the first photos drawn: enough that a taught crop's are read once
_kept: dict[Labelled, Sample] = {}
_depths: dict[Labelled, np.ndarray] = {}  # each takes a file for every fruit to make


def sample_of(image: Labelled) -> Sample:
    if image in _kept:
        return _kept[image]
    rgb = image.rgb()
    height, width = rgb.shape[:2]
    fruits = _posed(image, rgb) if image.matrix is not None else _sized_by_boxes(image, width, height)
    if image.depth_file and image not in _depths:
        _depths[image] = _depth(image, rgb)
    depth = _depths[image].astype(np.float32) if image.depth_file else None
    sample = Sample(rgb, fruits, image.crowds, depth, image.unboxed, image.others)
    if large := max(width, height) > _LARGEST:
        zoom = _SHRUNK / max(width, height)
        small = cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        sample = replace(sample.warped(zoom * np.eye(2, 3), *small.shape[1::-1]), rgb=small)
    if len(_kept) < (_KEPT_SHRUNK if large else _KEPT_OTHERS):
        _kept[image] = sample
    return sample


def _sized_by_boxes(image: Labelled, width: int, height: int) -> Targets:
    """Give a centre and size to each round fruit whose box suggests that nothing hides it."""
    fruits = Targets.boxed(image.labels, image.boxes)
    area, aspect = areas(fruits.box), sides(fruits.box).max(axis=1) / sides(fruits.box).min(axis=1)
    alone = shared_areas(fruits.box, fruits.box).sum(axis=1) < 1.25 * area
    inside = ((fruits.box > 2) & (fruits.box < (width - 2, height - 2) * 2)).all(axis=1)
    for index in np.flatnonzero(alone & inside):
        species = image.species[fruits.label[index]]
        if species.symmetric and aspect[index] < 1.15 * max(species.extents) / min(species.extents):
            fruits.centre[index] = middles(fruits.box)[index]
            fruits.size[index] = species.size_of_outline(np.sqrt(area[index]))
    return fruits


def _posed(image: Labelled, rgb: np.ndarray) -> Targets:
    camera, positions = image.camera(rgb), image.positions
    seen = ray_frames(unit(positions)).transpose(0, 2, 1) @ image.rotations
    typical, diameters, symmetric = (
        np.array([getattr(each, name) for each in image.species])[image.labels]
        for name in ("extents", "diameter", "symmetric")
    )
    diameters = np.where(np.isnan(image.diameters), diameters, image.diameters)
    return Targets(
        label=image.labels,
        box=image.boxes,
        centre=camera.project(positions) + 0.5,
        size=apparent_sizes(camera, positions, diameters),
        visible=image.visible,
        axis=seen[:, :, 2],
        bend=np.where(symmetric[:, None], np.nan, seen[:, :, 0]),
        stretch=np.nan_to_num(image.extents / diameters[:, None] / typical, nan=1.0),
    )


def _depth(image: Labelled, rgb: np.ndarray) -> np.ndarray:
    """log(z / f) and the fruit mask. No image shows a true size, so each fruit is put where a typical one would be."""
    centres = (slice(DEPTH_STRIDE // 2, None, DEPTH_STRIDE),) * 2
    log_z = np.log(image.depth(rgb)[centres] / image.camera(rgb).focal)
    on_fruit = np.zeros_like(log_z) if image.complete else np.full_like(log_z, np.nan)
    for fruit, (label, diameter) in enumerate(zip(image.labels, image.diameters, strict=True)):
        mask = image.mask(fruit, rgb)[centres]
        log_z[mask] += np.nan_to_num(np.log(image.species[label].diameter / diameter))
        on_fruit[mask] = 1
    return np.dstack([log_z, on_fruit]).astype(np.float16)
