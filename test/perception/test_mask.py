from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from transpose_ros import FruitTracker, GripperMask, InputError, Pipeline

GRIPPER = np.arange(240)[:, None] >= np.full(320, 180)  # the lowest quarter, at half the image's size


def saved(folder, image):
    cv2.imwrite(str(folder / "mask.png"), image)
    return GripperMask.read(folder / "mask.png")


@pytest.mark.parametrize(
    "image",
    [
        GRIPPER * np.uint8(255),
        GRIPPER * np.uint8(1),
        GRIPPER * np.uint16(65535),
        np.dstack([GRIPPER * np.uint8(value) for value in (0, 0, 255)]),
        np.dstack([GRIPPER * np.uint8(250)] * 3),
        np.dstack([np.full((240, 320, 3), 255, np.uint8), GRIPPER * np.uint8(255)]),
    ],
)
def test_fruit_on_the_gripper_are_dropped_and_those_behind_it_are_cut(image, tmp_path, shipped, first_frame):
    fruit = shipped.estimate(first_frame.rgb, first_frame.camera)[0]
    fruits = [replace(fruit, box=(100, top, 200, top + 100)) for top in (200, 280, 340, 380)]
    kept = saved(tmp_path, image).clear(fruits, 640, 480)
    assert [(each.box[1], each.observation.cut) for each in kept] == [(200, False), (280, True)]


@pytest.mark.parametrize(("value", "words"), [(0, "no white"), (255, "whole image")])
def test_a_blank_mask_is_refused(value, words, tmp_path):
    with pytest.raises(InputError, match=f"mask.png: .*{words}"):
        saved(tmp_path, np.full((48, 64), value, np.uint8))


def test_a_photo_is_no_mask(tmp_path, first_frame):
    with pytest.raises(InputError, match="has grey in it"):
        saved(tmp_path, first_frame.rgb)


def test_a_mask_is_turned_as_its_editor_showed_it(tmp_path, shipped, first_frame):
    exif = Image.Exif()
    exif[0x0112] = 3
    Image.fromarray(GRIPPER[::-1] * np.uint8(255)).save(tmp_path / "mask.jpg", exif=exif)
    fruit = shipped.estimate(first_frame.rgb, first_frame.camera)[0]
    high, low = (replace(fruit, box=(100, top, 200, top + 100)) for top in (0, 380))
    assert [each.box for each in GripperMask.read(tmp_path / "mask.jpg").clear([high, low], 640, 480)] == [high.box]


def test_a_mask_of_another_shape_is_refused():
    with pytest.raises(InputError, match="320x240, another shape than 640x360"):
        GripperMask(GRIPPER).clear([], 640, 360)


def test_the_pipeline_masks_before_it_tracks(shipped, first_frame):
    covered = np.ones((480, 640), bool)
    covered[0, 0] = False
    arguments = first_frame.rgb, first_frame.camera, 0.0
    assert Pipeline(shipped, FruitTracker()).process(*arguments)[0].id == 1
    assert Pipeline(shipped, FruitTracker(), GripperMask(covered)).process(*arguments) == []


def test_the_pipeline_refuses_the_size_of_an_unknown_class(shipped):
    with pytest.raises(InputError, match="names apples, but the classes are apple"):
        Pipeline(shipped, FruitTracker(diameters={"apples": 0.08}))
