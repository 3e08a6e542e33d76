"""A run as a picture: the scene from above, and each fruit's bound over time."""

import warnings
from pathlib import Path

from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.ticker import LogLocator, NullFormatter

from transpose_ros.recordings.history import History, Trail

SUFFIXES = (".png", ".svg", ".pdf")
_PALETTE = [colormaps["tab20"](index) for index in (*range(0, 20, 2), *range(1, 20, 2))]


def save_plot(history: History, title: str, tolerance: float, path: Path) -> None:
    with (
        rc_context({"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(13, 5.5), layout="constrained")
        above, in_time = figure.subplots(1, 2)
        colours = dict(zip(history.foremost(len(_PALETTE)), _PALETTE, strict=False))
        _draw_from_above(above, history, colours)
        _draw_bounds(in_time, history, colours, tolerance)
        figure.suptitle(title)
        figure.legend(loc="outside right center", frameon=False, fontsize="small")
        figure.savefig(path, dpi=120)


def _draw_from_above(axes: Axes, history: History, colours: dict[Trail, tuple]) -> None:
    fixed = history.camera_path.count > 0
    plane = [0, 1] if fixed else [0, 2]  # an optical frame's y points down
    path = history.camera_path.rows[:, plane] if fixed else [(0, 0)]
    axes.plot(*zip(*path, strict=True), "k-o", markevery=[-1], label="camera, and its last place")
    for trail in history.trails.values():
        fruit, colour = trail.fruit, colours.get(trail, "lightgrey")
        x, y = fruit.position[plane]
        axes.add_patch(Circle((x, y), fruit.diameter / 2, color=colour, fill=trail.ready_at is not None, alpha=0.7))
        if trail in colours:
            axes.plot(*trail.series.rows[:, plane].T, color=colour, linewidth=0.7)
            axes.text(x, y, str(fruit.id), ha="center", va="center", fontsize="small")
    axes.set_aspect("equal", "datalim")
    axes.set_title(f"From above, in {history.frame_id or 'the optical frame'}. Filled fruit turned ready.")
    axes.set(xlabel="x (m)", ylabel="y (m)" if fixed else "z (m)")
    axes.grid(alpha=0.2)


def _draw_bounds(axes: Axes, history: History, colours: dict[Trail, tuple], tolerance: float) -> None:
    axes.axhline(1000 * tolerance, color="k", linestyle="--", linewidth=1, label=f"tolerance, {1000 * tolerance:g} mm")
    for trail, colour in colours.items():
        seconds, bound = trail.series.rows[:, 3:].T
        axes.plot(seconds, 1000 * bound, ".-", markevery=[-1], c=colour, label=f"{trail.fruit.id} {trail.fruit.label}")
    if not history.trails:
        axes.text(0.5, 0.75, "no fruit was found", ha="center", transform=axes.transAxes)
    axes.set(title="95% bound on each position", xlabel="time (s)", ylabel="mm", yscale="log")
    axes.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_formatter=NullFormatter())
    axes.grid(alpha=0.2)
