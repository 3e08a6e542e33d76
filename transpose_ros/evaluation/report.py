"""A survey as files: its figures, its curves and its worst images."""

import json
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from scipy.special import chdtr

from transpose_ros.evaluation.detection import LOWEST_SCORE, Curve, curves, match
from transpose_ros.evaluation.poses import AUC_LIMIT, counted
from transpose_ros.evaluation.stems import IN_95
from transpose_ros.evaluation.survey import Outcome, Survey, Tables

FILES = FIGURES, CURVES, WORST = "figures.json", "curves.png", "worst.jpg"
_WORST, _COLUMNS, _THUMBNAIL = 12, 4, 640


def write_report(folder: Path, survey: Survey, tables: Tables) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / FIGURES).write_text(json.dumps(tables, indent=2) + "\n")
    _curves(survey).savefig(folder / CURVES)
    _worst(survey).savefig(folder / WORST)


def _curves(survey: Survey) -> Figure:
    ranked = {name: each for name, each in curves([each.ranked for each in survey.exhaustive]).items() if each.labelled}
    typical, sized = [each.typical for each in survey.poses], [each.sized for each in survey.poses]
    panels: list[Callable[[Axes], None]] = []
    if ranked:
        panels += [
            lambda axes: _precision(axes, ranked),
            lambda axes: _threshold(axes, ranked["all"], survey.threshold),
        ]
    if found := [each for each in typical if each["found"]]:
        panels += [lambda axes: _ranges(axes, found, sized), lambda axes: _coverage(axes, found)]
    if any("add" in each for each in typical):
        panels.append(lambda axes: _accuracy(axes, typical, sized))
    if any(each.given.image.empty for each in survey.outcomes):
        panels.append(lambda axes: _false_poses(axes, survey))
    if any(each.depth for each in survey.outcomes):
        panels.append(lambda axes: _depth(axes, survey))
    figure, grid = _grid(len(panels), 3)
    for draw, axes in zip(panels, grid, strict=True):
        draw(axes)
        axes.grid(alpha=0.3)
        for text in axes.legend().get_texts():
            text.set_parse_math(False)
    return figure


def _precision(axes: Axes, ranked: dict[str, Curve]) -> None:
    for name, curve in ranked.items():
        axes.step(np.r_[0, curve.recall], np.r_[curve.envelope[:1].sum(), curve.envelope], label=f"class: {name}")
    axes.set(xlabel="Recall", ylabel="Precision at IoU 0.5", xlim=(0, 1), ylim=(0, 1.02))


def _threshold(axes: Axes, curve: Curve, threshold: float) -> None:
    axes.plot(curve.scores, curve.precision, label="precision")
    axes.plot(curve.scores, curve.recall, label="recall")
    axes.axvline(threshold, color="grey", label="in use")
    axes.set(xlabel="Threshold", xlim=(0, 1), ylim=(0, 1.02))


def _ranges(axes: Axes, typical: list[dict], sized: list[dict]) -> None:
    for label, errors in (("as published", typical), ("sizes given", sized)):
        if points := [(each["range"], 100 * each["error"]) for each in errors if "error" in each]:
            axes.plot(*np.transpose(points), ".", alpha=0.5, label=label)
    axes.set(xlabel="True range, m", ylabel="Error, % of the range", xlim=(0, None), ylim=(0, None))


def _coverage(axes: Axes, found: list[dict]) -> None:
    stated = np.sort(chdtr(3, [each["squared_spreads"] for each in found]))
    axes.step(np.r_[0, stated, 1], np.r_[np.arange(len(found) + 1) / len(found), 1], where="post", label="measured")
    axes.plot((0, 1), (0, 1), color="grey", label="as stated")
    axes.set(xlabel="Probability of the ellipsoid", ylabel="Share of true positions inside it")


def _accuracy(axes: Axes, typical: list[dict], sized: list[dict]) -> None:
    limits = np.linspace(0, AUC_LIMIT, 101)
    for suffix, style, errors in (("", "-", typical), (", sizes given", "--", sized)):
        for name, label in (("add_any_roll", "ADD, any roll"), ("add_s", "ADD-S")):
            if values := sorted(each[name] for each in errors if name in each):
                axes.plot(1000 * limits, np.searchsorted(values, limits) / len(values), style, label=label + suffix)
    axes.set(xlabel="Threshold, mm", ylabel="Share of fruit within it", ylim=(0, 1.02))


def _false_poses(axes: Axes, survey: Survey) -> None:
    best = np.sort([each.ranked.seen.scores.max(initial=0) for each in survey.outcomes if each.given.image.empty])
    limits = np.linspace(LOWEST_SCORE, 1, 99)
    axes.plot(limits, 1 - np.searchsorted(best, limits) / len(best), label="images without fruit")
    axes.set(xlabel="Threshold", ylabel="Share that get a pose", ylim=(0, 1.02))


def _depth(axes: Axes, survey: Survey) -> None:
    for name in dict.fromkeys(name for each in survey.outcomes for name in each.depth):
        values = sorted(each.depth[name]["abs_rel"] for each in survey.outcomes if name in each.depth)
        axes.step([0, *values], np.linspace(0, 1, len(values) + 1), where="post", label=name)
    axes.set(xlabel="Depth abs-rel", ylabel="Share of images within it")


def _worst(survey: Survey) -> Figure:
    faulty = sorted(((_faults(each), each) for each in survey.outcomes), key=lambda pair: -sum(pair[0].values()))
    shown = [(faults, outcome) for faults, outcome in faulty[:_WORST] if any(faults.values())]
    figure, grid = _grid(len(shown), _COLUMNS)
    figure.suptitle("White: found. Yellow: missed. Red: false." if shown else "No image has a miss or a false pose.")
    for (faults, outcome), axes in zip(shown, grid, strict=True):
        _draw(axes, outcome)
        words = ", ".join(f"{count} {kind}" for kind, count in faults.items() if count)
        axes.set_title(f"{str(Path(*outcome.given.image.path.parts[-3:]))[-48:]}\n{words}", size=9, parse_math=False)
    return figure


def _mistakes(outcome: Outcome) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which labelled fruit were missed, and which sightings are right and which false."""
    image, seen = outcome.given
    missed = counted(image) & ~np.isin(np.arange(len(image.labels)), match(seen, image.labels, image.boxes))
    hits, counts = outcome.given.judged()
    return missed, hits, counts & ~hits


def _faults(outcome: Outcome) -> dict[str, int]:
    missed, _, false = _mistakes(outcome)
    outside = sum(each.typical.get("squared_spreads", 0) > IN_95 for each in outcome.poses)
    return {"missed": int(missed.sum()), "false": int(false.sum()), "outside the 95% ellipsoid": int(outside)}


def _draw(axes: Axes, outcome: Outcome) -> None:
    (image, seen), (missed, hits, false) = outcome.given, _mistakes(outcome)
    rgb = image.rgb()
    zoom = min(_THUMBNAIL / max(rgb.shape), 1)
    axes.imshow(cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))
    for boxes, colour in ((seen.boxes[hits], "white"), (image.boxes[missed], "yellow"), (seen.boxes[false], "red")):
        for x0, y0, x1, y1 in zoom * boxes:
            axes.add_patch(Rectangle((x0, y0), x1 - x0, y1 - y0, fill=False, color=colour))
    for box, label, scores in zip(zoom * seen.boxes[false], seen.labels[false], seen.scores[false], strict=True):
        text = f"{image.species[label].name} {scores.max():.2f}"
        axes.text(box[0], box[1], text, size=6, color="white", bbox={"color": "red", "pad": 0}, parse_math=False)
    axes.set_axis_off()


def _grid(count: int, most_columns: int) -> tuple[Figure, list[Axes]]:
    columns = max(min(count, most_columns), 1)
    rows = max(-(-count // columns), 1)
    figure = Figure(figsize=(4.6 * columns, 3.9 * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]
