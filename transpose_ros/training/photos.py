"""Real photos, with COCO boxes or with a class alone: what fruit looks like."""

import json
import re
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from transpose_ros.perception.boxes import areas, middles, shared_areas, sides
from transpose_ros.perception.camera import Camera
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.images import images_in, read_rgb
from transpose_ros.perception.species import SPECIES
from transpose_ros.training.sample import Sample, Targets

LABELS = {each.name: label for label, each in enumerate(SPECIES)}
HELD_OUT_EVERY = 10


@dataclass(frozen=True)
class Photo:
    path: Path
    fruits: Targets
    crowds: np.ndarray  # (M, 4), boxes around several fruit
    unboxed: int = -1

    @property
    def held_out(self) -> bool:
        """Whether it is kept from training, to choose thresholds on. Tiles such as `name_3.jpg` stay together."""
        return zlib.crc32(re.sub(r"_\d$", "", self.path.stem).encode()) % HELD_OUT_EVERY == 0

    def sample(self) -> Sample:
        rgb = read_rgb(self.path)
        return Sample(rgb, _with_sizes(self.fruits, *rgb.shape[1::-1]), self.crowds, unboxed=self.unboxed)


def usual_camera(rgb: np.ndarray) -> Camera:
    """For a photo whose lens is unknown."""
    height, width = rgb.shape[:2]
    return Camera(max(width, height), max(width, height), (width - 1) / 2, (height - 1) / 2, width, height)


def size_of_outline(label: int, diameter_by_area: float) -> float:
    """A fruit's apparent size from the disc with its outline's area, taking it to be seen roughly from the side."""
    species = SPECIES[label]
    # A banana is no ellipse. From the side, renders of it cover 1.7 times the area of its sphere.
    area = species.extents[0] * (0.7 * species.extents[2] + 0.3 * species.extents[1]) if species.symmetric else 1.7
    return diameter_by_area / area**0.5


def _with_sizes(fruits: Targets, width: int, height: int) -> Targets:
    """Give a centre and size to each round fruit whose box suggests that nothing hides it."""
    centre, size = fruits.centre.copy(), fruits.size.copy()
    area, aspect = areas(fruits.box), sides(fruits.box).max(axis=1) / sides(fruits.box).min(axis=1)
    alone = shared_areas(fruits.box, fruits.box).sum(axis=1) < 1.25 * area
    inside = ((fruits.box > 2) & (fruits.box < (width - 2, height - 2) * 2)).all(axis=1)
    for index in np.flatnonzero(alone & inside):
        species = SPECIES[fruits.label[index]]
        if species.symmetric and aspect[index] < 1.15 * max(species.extents) / min(species.extents):
            centre[index] = middles(fruits.box)[index]
            size[index] = size_of_outline(fruits.label[index], np.sqrt(area[index]))
    return fruits._replace(centre=centre, size=size)


def read_boxed(folder: Path) -> list[Photo]:
    """Every COCO set under a folder: `annotations.json` beside `images/`. Other classes count as background."""
    photos = []
    for path in sorted(folder.rglob("annotations.json")):
        try:
            photos += _coco(path)
        except (OSError, KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"{path}: not usable as COCO boxes: {error!r}") from error
    if not photos:
        raise InputError(f"{folder}: holds no annotations.json that lists an image")
    if missing := [photo.path for photo in photos if not photo.path.is_file()]:
        raise InputError(f"{len(missing)} images that annotations.json lists are missing, such as {missing[0]}")
    return photos


def _coco(path: Path) -> list[Photo]:
    coco = json.loads(path.read_bytes())
    names = {category["id"]: category["name"].strip().lower() for category in coco["categories"]}
    rows = defaultdict(list)
    for each in coco["annotations"]:
        x, y, width, height = each["bbox"]
        if (name := names[each["category_id"]]) in LABELS and width > 0 and height > 0:
            rows[each["image_id"]].append((x, y, x + width, y + height, LABELS[name], each.get("iscrowd", 0)))
    if coco["annotations"] and not rows:
        raise ValueError(f"its classes are {sorted(names.values())}, and ours are {list(LABELS)}")
    photos = []
    for image in coco["images"]:
        table = np.array(rows[image["id"]], float).reshape(-1, 6)
        single, crowds = table[table[:, 5] == 0], table[table[:, 5] != 0]
        file = path.parent / "images" / Path(image["file_name"]).name
        photos.append(Photo(file, Targets.boxed(single[:, 4], single[:, :4]), crowds[:, :4]))
    return photos


def read_unboxed(folder: Path) -> list[Photo]:
    """Photos full of one kind of fruit, in a folder for each class."""
    photos = [
        Photo(path, Targets.boxed([], []), np.zeros((0, 4)), label)
        for name, label in LABELS.items()
        for path in images_in(folder / name)
    ]
    if not photos:
        raise InputError(f"{folder}: holds no images in folders named {', '.join(LABELS)}")
    return photos
