"""Boxes in COCO's format."""

import json
from collections import defaultdict
from pathlib import Path, PureWindowsPath

from transpose_ros.datasets.labelled import Labelled, Thing, box_of, is_true
from transpose_ros.perception.images import images_in


def is_coco(path: Path, content: object) -> bool:
    """COCO's caption and keypoint files list the same images as its boxes."""
    listed = isinstance(content, dict) and {"annotations", "categories"} <= set(content)
    return (listed and "keypoints" not in path.name) or path.name == "annotations.json"


def read_coco(path: Path, coco: dict) -> list[Labelled]:
    names, listed = _by_id(coco, "categories"), _by_id(coco, "images")
    things = defaultdict(list)
    for each in coco["annotations"]:
        category, image = _id(each["category_id"]), _id(each["image_id"])
        for field, key, known in (("category_id", category, names), ("image_id", image, listed)):
            if key not in known:
                raise ValueError(f"a box has the {field} {json.dumps(each[field])}, which is not listed")
        things[image].append(Thing(str(names[category]["name"]), box_of(*each["bbox"]), is_true(each.get("iscrowd"))))
    if things and all(0 < thing.box.max() <= 1.05 for each in things.values() for thing in each):
        raise ValueError("its boxes are shares of the image, and COCO's must be pixels")
    # Its own download keeps instances_val2017.json in annotations/, beside val2017/.
    root = path.parent.parent if path.parent.name == "annotations" else path.parent
    split = path.stem.removeprefix("instances_")
    folders = [root / "images" / split, root / split, root / "images", root]
    by_name = defaultdict(list)
    for file in images_in(root):
        by_name[file.name].append(file)

    def file_of(name: str) -> Path:
        given = PureWindowsPath(name)  # which reads both kinds of slash
        alone = by_name[given.name] if len(by_name[given.name]) == 1 else []
        places = [folder / given.as_posix() for folder in folders] + alone
        return next(filter(Path.is_file, places), root / "images" / given.name)

    return [
        Labelled(
            file_of(image["file_name"]),
            tuple(things[key]),
            size=(int(float(image["width"])), int(float(image["height"]))) if image.get("width") else None,
        )
        for key, image in listed.items()
    ]


def _by_id(coco: dict, kind: str) -> dict[str, dict]:
    """Files that were joined by hand reuse ids, which would give one image another's boxes."""
    entries: dict[str, dict] = {}
    for each in coco[kind]:
        if entries.setdefault(_id(each["id"]), each) != each:
            raise ValueError(f"two {kind} have the id {json.dumps(each['id'])}")
    return entries


def _id(value: object) -> str:
    """7, 7.0 and "7" are one id."""
    return str(value).removesuffix(".0")
