"""`transpose evaluate`"""

import json
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.progress import track
from rich.table import Table
from typer import Argument, echo

from transpose_ros.cli.options import AsJson, Device, MinScore, Model, Threads
from transpose_ros.perception.estimator import PoseEstimator


def evaluate(
    renders: Annotated[Path, Argument(help="Scenes from `transpose render` that the model has not seen.")],
    model: Model = None,
    device: Device = "auto",
    min_score: MinScore = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Measure poses and depth on renders, with the position from each part of TransPose."""
    from transpose_ros.evaluation.poses import measure
    from transpose_ros.training.renders import read_renders

    frames = track(read_renders(renders), "Measuring", console=Console(stderr=True), transient=True)
    figures = measure(PoseEstimator(model, device, min_score, threads), frames)
    if as_json:
        echo(json.dumps(figures))
        return
    by_rule = figures.pop("translation")
    overall, translation = Table("measure", "value"), Table("position from", *by_rule)
    for name, value in figures.items():
        overall.add_row(name, _number(value))
    for name in by_rule["fused"]:
        translation.add_row(name, *(_number(each[name]) for each in by_rule.values()))
    Console().print(overall, translation)


def _number(value: float | None) -> str:
    return "-" if value is None else f"{round(value, 3):g}"
