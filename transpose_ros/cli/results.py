"""The results that `detect` and `track` both write."""

import json
from pathlib import Path

from transpose_ros.perception.fruit import Fruit, stems_of


def json_line(image: str | int, fruits: list[Fruit], **more: object) -> str:
    pairs = zip(fruits, stems_of(fruits), strict=True)
    described = [vars(fruit) | {"observation": vars(fruit.observation), "stem": stem} for fruit, stem in pairs]
    return json.dumps({"image": image, **more, "fruits": described}, default=lambda array: array.tolist())


def free_name(folder: Path, stem: str) -> Path:
    path, number = folder / f"{stem}.jpg", 1
    while path.exists():
        number += 1
        path = folder / f"{stem}-{number}.jpg"
    return path
