"""One image and what its labels say, in whatever format they came. NaN marks what they do not say."""

from __future__ import annotations

import re
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.images import read_image, read_rgb
from transpose_ros.perception.species import SPECIES, Species

LEAST_VISIBLE = 0.1  # of an object that counts, as in the BOP benchmark
_HELD_OUT_EVERY = 10
_NAN3, _EVERYWHERE = (np.nan,) * 3, (0, 0, 1e6, 1e6)


class Thing(NamedTuple):
    """One labelled object. Lengths are metres, and its pose is that of a `Species`' frame in the optical frame."""

    name: str
    box: Any  # x0, y0, x1, y1 around the visible part
    crowd: bool = False  # the box holds several
    position: Any = _NAN3
    rotation: Any = (_NAN3,) * 3
    diameter: float = np.nan  # of the sphere with its volume
    extents: Any = _NAN3
    visible: float = np.nan
    mask: tuple[Path, int] | None = None  # an image, and its value where the thing shows


def _column(name: str, *shape: int) -> Any:
    """A field of each fruit, as an array."""
    return cached_property(
        lambda self: np.array([getattr(each, name) for each in self.fruits], float).reshape(len(self.fruits), *shape)
    )


@dataclass(frozen=True, eq=False)
class Labelled:
    path: Path
    things: tuple[Thing, ...] = ()
    matrix: np.ndarray | None = None  # the pinhole camera's, (3, 3)
    depth_file: Path | None = None
    depth_unit: float = 0.001  # metres
    size: tuple[int, int] | None = None  # the width and height that the labels were made for
    complete: bool = True  # whether every fruit in view is labelled
    species: tuple[Species, ...] = SPECIES  # things of other names are background
    unboxed: int = -1  # a species that fills the image and has no boxes

    boxes = _column("box", 4)
    positions = _column("position", 3)
    rotations = _column("rotation", 3, 3)
    diameters = _column("diameter")
    extents = _column("extents", 3)
    visible = _column("visible")

    @cached_property
    def fruits(self) -> list[Thing]:
        return [each for each in self.things if each.name in self._names and not each.crowd]

    @cached_property
    def labels(self) -> np.ndarray:
        return np.array([self._names.index(each.name) for each in self.fruits], int)

    @cached_property
    def crowds(self) -> np.ndarray:
        """Boxes (M, 4) that may hold more fruit than are labelled."""
        boxes = [each.box for each in self.things if each.name in self._names and each.crowd]
        return np.array(boxes + [_EVERYWHERE] * (not self.complete), float).reshape(-1, 4)

    @cached_property
    def others(self) -> np.ndarray:
        """The boxes (M, 4) of things that are no fruit of these species."""
        return np.array([each.box for each in self.things if each.name not in self._names], float).reshape(-1, 4)

    @property
    def empty(self) -> bool:
        return not (self.fruits or len(self.crowds) or self.unboxed >= 0)

    @property
    def group(self) -> str:
        """Tiles such as `name_3.jpg`, and the copies that Roboflow makes of a photo, share one."""
        return re.sub(r"_\d$|_(jpe?g|png)\.rf\.\w+$", "", self.path.stem, flags=re.IGNORECASE)

    @property
    def held_out(self) -> bool:
        """Whether it is a photo that is kept from training, to choose thresholds on."""
        return self.matrix is None and zlib.crc32(self.group.encode()) % _HELD_OUT_EVERY == 0

    def rgb(self) -> np.ndarray:
        rgb = read_rgb(self.path)
        if self.size and self.size != (size := rgb.shape[1::-1]):
            cause = "turned, perhaps by its EXIF tag," if self.size == size[::-1] else "resized"
            raise InputError(
                f"{self.path} is {size[0]}x{size[1]}, but was labelled at {self.size[0]}x{self.size[1]}: "
                f"it has been {cause} since"
            )
        return rgb

    def camera(self, rgb: np.ndarray) -> Camera:
        return usual_camera(rgb) if self.matrix is None else pinhole(self.matrix, rgb)

    def depth(self, rgb: np.ndarray) -> np.ndarray:
        """z in metres at each pixel; NaN where it is unknown."""
        if self.depth_file is None:
            return np.full(rgb.shape[:2], np.nan, np.float32)
        stored = _plane(self.depth_file, cv2.IMREAD_ANYDEPTH, rgb)
        if stored.dtype.kind == "f" or stored.itemsize == 1:  # a picture of depth, or numbers in an unknown unit
            step = f"{1000 * self.depth_unit:g} mm"
            raise InputError(f"{self.depth_file} holds {stored.dtype}: depth must be 16-bit, in steps of {step}")
        return np.where(stored > 0, stored * np.float32(self.depth_unit), np.float32("nan"))

    def mask(self, fruit: int, rgb: np.ndarray) -> np.ndarray:
        """Where a fruit shows. Without a mask file, the middle of its box stands in."""
        thing = self.fruits[fruit]
        if thing.mask:
            return _plane(thing.mask[0], cv2.IMREAD_GRAYSCALE, rgb) == thing.mask[1]
        low, high = self.boxes[fruit].reshape(2, 2)
        core = tuple((low + high) / 2 - 0.5), tuple(0.6 * (high - low)), 0.0
        return cv2.ellipse(np.zeros(rgb.shape[:2], np.uint8), core, (1,), cv2.FILLED) > 0

    @cached_property
    def _names(self) -> list[str]:
        return [each.name for each in self.species]


def usual_camera(rgb: np.ndarray) -> Camera:
    """For a photo whose lens is unknown."""
    height, width = rgb.shape[:2]
    return Camera(max(width, height), max(width, height), (width - 1) / 2, (height - 1) / 2, width, height)


def pinhole(matrix: np.ndarray, rgb: np.ndarray) -> Camera:
    (fx, _, cx), (_, fy, cy), _ = matrix
    return Camera(fx, fy, cx, cy, rgb.shape[1], rgb.shape[0])


def finite(fields: dict, name: str, *shape: int) -> np.ndarray:
    values = np.array(fields[name], float)
    if values.size != np.prod(shape) or not np.isfinite(values).all():
        raise ValueError(f"{name} must be {np.prod(shape)} finite numbers")
    return values.reshape(shape)


def is_true(flag: object) -> bool:
    """Converters write flags as text too."""
    return bool(flag) and str(flag).lower() not in ("0", "false")


def matrix_of(fx: float, fy: float, cx: float, cy: float) -> np.ndarray:
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], float)


def box_of(x: float, y: float, width: float, height: float) -> np.ndarray:
    return np.array([x, y, x, y], float) + np.array([0, 0, width, height], float)


def _plane(path: Path, flags: int, rgb: np.ndarray) -> np.ndarray:
    plane = read_image(path, flags)
    if plane.shape != rgb.shape[:2]:
        raise InputError(f"{path} is {plane.shape[1]}x{plane.shape[0]}, and its image {rgb.shape[1]}x{rgb.shape[0]}")
    return plane
