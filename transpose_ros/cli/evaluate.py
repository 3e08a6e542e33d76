"""`transpose evaluate`"""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.progress import track
from rich.table import Table
from typer import Argument, Option, echo

from transpose_ros.cli.options import AsJson, Crops, Device, MinScore, Model, Threads
from transpose_ros.perception.estimator import CROPS, PoseEstimator


def evaluate(
    data: Annotated[
        Path, Argument(help="Scenes from `transpose render`, or a table of stems, that the model has not seen.")
    ],
    photos: Annotated[list[Path] | None, Option(help="Where the table's images are, if not beside it.")] = None,
    model: Model = None,
    device: Device = "auto",
    min_score: MinScore = None,
    threads: Threads = None,
    crops: Crops = CROPS,
    as_json: AsJson = False,
) -> None:
    """Measure poses and depth on renders, or the stem's direction on real photos."""
    from transpose_ros.evaluation.poses import measure
    from transpose_ros.evaluation.stems import measure_photos
    from transpose_ros.training.renders import read_renders
    from transpose_ros.training.stems import read_stems

    estimator = PoseEstimator(model, device, min_score, threads, crops)
    shown = partial(track, description="Measuring", console=Console(stderr=True), transient=True)
    figures: dict = (
        measure_photos(estimator, shown(read_stems(data, photos or [])))
        if data.is_file()
        else measure(estimator, shown(read_renders(data)))
    )
    if as_json:
        echo(json.dumps(figures))
        return
    by_rule = figures.pop("translation", {})
    overall, translation = Table("measure", "value"), Table("position from", *by_rule)
    for name, value in figures.items():
        overall.add_row(name, _number(value))
    for name in by_rule.get("fused", []):
        translation.add_row(name, *(_number(each[name]) for each in by_rule.values()))
    Console().print(overall, *[translation] * bool(by_rule))


def _number(value: float | None) -> str:
    return "-" if value is None else f"{round(value, 3):g}"
