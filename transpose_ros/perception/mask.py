"""The part of the image that the gripper fills."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.fruit import Fruit
from transpose_ros.perception.images import decode_image, image_file

_MOSTLY, _PARTLY = 0.5, 0.03  # shares of a fruit's box
_MOST_GREY = 0.1  # of the pixels: room for a soft brush's edge


class GripperMask:
    """`covered` is true on the gripper. It has the image's shape, at any size."""

    def __init__(self, covered: np.ndarray) -> None:
        if covered.all():
            raise InputError(
                "the gripper mask covers the whole image: it must be white on the gripper, black elsewhere"
            )
        self._sums = cv2.integral(covered.astype(bool).view(np.uint8))
        self._size = np.array(covered.shape[::-1])

    @classmethod
    def read(cls, path: str | Path) -> GripperMask:
        """From a picture that is white on the gripper, and black or transparent elsewhere."""
        with image_file(Path(path).expanduser()) as data:
            image = decode_image(data, cv2.IMREAD_UNCHANGED)
            if image.shape[2:] == (4,):
                light = image[..., :3].max(axis=2) * (image[..., 3] / np.float32(image[..., 3].max() or 1))
            else:  # again, since only this way is it turned as its editor showed it
                light = decode_image(data, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH).max(axis=2)
            white = float(light.max())
            if not white > 0:
                raise InputError("the gripper mask has no white in it")
            if np.mean((light > white / 4) & (light < 3 * white / 4)) > _MOST_GREY:
                raise InputError("the gripper mask has grey in it: paint the gripper white, and all the rest black")
            return cls(light > white / 2)

    def clear(self, fruits: list[Fruit], width: int, height: int) -> list[Fruit]:
        """Drop what is found mostly on the gripper, and mark as cut what reaches behind it."""
        zoom = self._size / (width, height)
        if abs(zoom[0] / zoom[1] - 1) > 0.02:
            raise InputError(
                f"the gripper mask is {self._size[0]}x{self._size[1]}, another shape than {width}x{height}"
            )
        boxes = np.reshape([fruit.box for fruit in fruits], (-1, 2, 2)) * zoom
        low = np.floor(boxes[:, 0]).clip(0, self._size - 1)
        (x0, y0), (x1, y1) = low.astype(int).T, np.ceil(boxes[:, 1]).clip(low + 1, self._size).astype(int).T
        sums = self._sums
        shares = (sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0]) / ((x1 - x0) * (y1 - y0))
        return [
            replace(fruit, observation=replace(fruit.observation, cut=True)) if share > _PARTLY else fruit
            for fruit, share in zip(fruits, shares, strict=True)
            if share <= _MOSTLY
        ]
