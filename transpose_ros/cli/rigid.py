"""`transpose rigid`"""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from transpose_ros.cli.options import (
    SAVE_EVERY,
    AsJson,
    Bf16,
    Config,
    Nodes,
    Objects,
    Processes,
    Steps,
    Without,
    Workers,
    shown,
)
from transpose_ros.cli.tables import print_tables
from transpose_ros.perception.errors import InputError

Splits = list[Path] | None


def rigid(
    folder: Annotated[Path, Argument(help="A BOP data set, with its meshes in models/.")],
    run: Annotated[Path, Argument(help="Folder for checkpoints and weights. A run that is already there resumes.")],
    objects: Objects = None,
    train: Annotated[Splits, Option(help="Scenes to learn from, instead of the data set's train* folders.")] = None,
    test: Annotated[Splits, Option(help="Scenes to score, instead of its test* folders.")] = None,
    borrow: Annotated[float, Option(min=0, max=0.9, help="Share of the test frames to learn from and not score.")] = 0,
    config: Config = "fast",
    without: Without = None,
    minutes: Annotated[float, Option(min=0, help="Length of the run. 0 only scores it.")] = 60,
    steps: Steps = None,
    batch: Annotated[int, Option(min=2, help="Crops in each process's step.")] = 32,
    bf16: Bf16 = False,
    processes: Processes = 1,
    workers: Workers = 0,
    nodes: Nodes = 1,
    seed: Annotated[int, Option(min=0)] = 0,
    as_json: AsJson = False,
) -> None:
    """Train FusionNet on rigid objects, and print the paper's table for them."""
    from transpose_ros.evaluation.rigid import score
    from transpose_ros.networks.weights import load_fusion_weights
    from transpose_ros.scenes.meshes import read_objects
    from transpose_ros.training import courses, loop
    from transpose_ros.training.fusion.rigid import RigidSources, borrowed, read_instances

    things = read_objects(folder / "models", objects or [])
    test = test or _splits(folder, "test")
    splits = {str(split): borrowed(read_instances(split, things), borrow) for split in test}
    if minutes or steps:
        train = train or _splits(folder, "train")
        if both := {each.resolve() for each in train} & {each.resolve() for each in test}:
            raise InputError(f"{both.pop()} is given for both training and scoring: --borrow splits a folder")
        taught = [each for split in train for each in read_instances(split, things)]
        sources = RigidSources(taught + [each for taken, _ in splits.values() for each in taken], things)
        recipe = courses.Recipe(config, minutes, steps, batch, 0, 1, bf16, seed, tuple(without or ()))
        course = courses.fusion_course(sources, len(things), recipe, None, loop.resumes(run))
        if not loop.train(run, course, recipe, loop.Machines(processes, workers, nodes, SAVE_EVERY)):
            return
    network, history = load_fusion_weights(run)
    if set(history[-1]["data"]) != (asked := set(RigidSources([], things).counts)):
        raise InputError(f"{run} learnt from {', '.join(history[-1]['data'])}, not {', '.join(asked)}: check --object")
    tables = {name: score(network, shown(kept, "Scoring")) for name, (_, kept) in splits.items() if kept}
    if as_json:
        echo(json.dumps(tables))
        return
    for name, table in tables.items():
        echo(name)
        print_tables({"object": _with_objects_as_rows(table)})


def _with_objects_as_rows(table: dict[str, dict[str, float]]) -> dict[str, dict]:
    return {measure: {name: round(row[measure], 1) for name, row in table.items()} for measure in table["mean"]}


def _splits(folder: Path, kind: str) -> list[Path]:
    if found := sorted(path for path in folder.glob(f"{kind}*") if path.is_dir()):
        return found
    raise InputError(f"{folder} has no {kind}* folder: give --{kind}. `transpose render --models` makes scenes")
