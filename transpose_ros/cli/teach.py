"""`transpose teach`"""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from transpose_ros.cli.options import (
    SAVE_EVERY,
    Bf16,
    Nodes,
    Processes,
    Renames,
    SaveEvery,
    Steps,
    Workers,
    complain,
    pairs,
)
from transpose_ros.cli.tables import print_tables
from transpose_ros.perception.model import shipped_model

_POOR = 0.5  # AP50
Sizes = list[str] | None


def teach(
    photos: Annotated[Path, Argument(help="A folder of photos with COCO or YOLO boxes.")],
    out: Annotated[Path, Argument(help="The model folder to write.")],
    diameter: Annotated[Sizes, Option(metavar="[CLASS=]METRES", help="A typical fruit's width.")] = None,
    length: Annotated[Sizes, Option(metavar="[CLASS=]METRES", help="Its length. By default from its boxes.")] = None,
    rename: Renames = None,
    check: Annotated[bool, Option("--check", help="Only check the photos.")] = False,
    minutes: Annotated[float, Option(min=0.01, help="Length of the training.")] = 3,
    steps: Steps = None,
    start: Annotated[Path | None, Option(help="The model to teach, instead of the shipped one.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a model that is already there.")] = False,
    bf16: Bf16 = False,
    processes: Processes = 1,
    workers: Workers = 0,
    nodes: Nodes = 1,
    save_every: SaveEvery = SAVE_EVERY,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Teach a model your crop: check the photos, train, export and measure. A run that was stopped resumes."""
    from transpose_ros.datasets.opening import class_counts, class_name
    from transpose_ros.teaching.lesson import Lesson, beside
    from transpose_ros.training.courses import Recipe
    from transpose_ros.training.loop import Machines

    def sizes(option: str, texts: Sizes) -> dict[str, float]:
        named = pairs(option, [text if "=" in text else f"={text}" for text in texts or []], float, "pear=0.07")
        return {class_name(name): size for name, size in named.items()}

    widths, lengths = sizes("--diameter", diameter), sizes("--length", length)
    lesson = Lesson.of(start or shipped_model(), photos, widths, lengths, pairs("--rename", rename))
    if os.environ.get("LOCAL_RANK", "0") == "0":  # Lightning runs the whole command in each process
        echo(f"{len(lesson.taught)} photos to learn from, and {len(lesson.held_out)} to measure on", err=True)
        counts = class_counts(lesson.taught + lesson.held_out)
        for each in lesson.crop:
            _, width, long = (1000 * each.diameter * extent for extent in each.extents)
            kind = "new" if each.taught else "known"
            echo(f"{each.name}: {kind}, {counts[each.name]} boxes, {width:.0f} mm wide and {long:.0f} long", err=True)
    if check:
        return
    recipe = Recipe(minutes=minutes, steps=steps, whole_frames=0.2, rate=1.5, bf16=bf16, seed=seed)
    if tables := lesson.give(out, recipe, Machines(processes, workers, nodes, save_every), overwrite, complain):
        print_tables(tables)
        for each in lesson.crop:
            if (tables.get("detection", {}).get(each.name, {}).get("ap50") or 0) < _POOR:
                echo(
                    f"warning: {each.name} is found poorly or was not measured. See worst.jpg, and add photos.",
                    err=True,
                )
        echo(f"Wrote {out}, and its report in {beside(out, 'report')}. Start the node with model:={out.resolve()}")
