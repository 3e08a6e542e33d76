"""`transpose evaluate`"""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from transpose_ros.cli.options import AsJson, Crops, Device, MinScore, Model, Renames, Threads, complain, pairs, shown
from transpose_ros.cli.tables import print_tables
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.estimator import CROPS, PoseEstimator


def evaluate(
    data: Annotated[
        list[Path], Argument(help="COCO, YOLO, BOP, YCB-Video, KITTI or Fruity folders, or one table of stems.")
    ],
    out: Annotated[Path | None, Option(help="A folder for the figures, the curves and the worst images.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a report that is already there.")] = False,
    rename: Renames = None,
    photos: Annotated[list[Path] | None, Option(help="Where a table's images are, if not beside it.")] = None,
    model: Model = None,
    device: Device = "auto",
    min_score: MinScore = None,
    threads: Threads = None,
    crops: Crops = CROPS,
    as_json: AsJson = False,
) -> None:
    """Measure a model by all that the labels allow. A bad file is named, and the rest go on."""
    from transpose_ros.datasets.opening import class_counts, read_sets
    from transpose_ros.datasets.stems import read_stems
    from transpose_ros.evaluation.stems import measure_photos
    from transpose_ros.evaluation.survey import survey

    estimator = PoseEstimator(model, device, min_score, threads, crops)
    faults: list[InputError] = []

    def on_fault(error: InputError) -> None:
        faults.append(error)
        complain(error)

    if data[0].suffix.lower() == ".csv":
        if out or len(data) > 1:
            raise InputError("a table of stems is measured alone, and without --out")
        stems = read_stems(data[0], photos or [], on_fault)
        tables = {"stems": {"all": measure_photos(estimator, shown(stems, "Measuring"), on_fault)}}
    else:
        if out:
            from transpose_ros.evaluation.report import FILES, write_report

            if not overwrite and any((out / name).exists() for name in FILES):
                raise InputError(f"{out} already holds a report: name another folder, or add --overwrite")
            out.mkdir(parents=True, exist_ok=True)
        images = read_sets(data, estimator.manifest.species, pairs("--rename", rename), on_fault)
        if others := class_counts(images).keys() - {each.name for each in estimator.manifest.species}:
            echo(f"Classes that the model lacks count as background: {', '.join(sorted(others))}", err=True)
        result = survey(estimator, shown(images, "Measuring"), on_fault)
        if not result.outcomes:
            raise InputError("no image could be used")
        tables = result.tables()
        if out:
            write_report(out, result, tables)
        echo(f"Wrote {', '.join(FILES)} in {out}" if out else "--out also draws curves and the worst images.", err=True)
    if as_json:
        echo(json.dumps(tables))
    else:
        print_tables(tables)
    raise Exit(int(bool(faults)))
