"""`transpose track`"""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo, format_filename

from transpose_ros.cli.options import (
    Classes,
    Colours,
    ColourShare,
    Crops,
    Device,
    Fov,
    MinScore,
    Model,
    Threads,
    lens,
    pairs,
    shown,
)
from transpose_ros.cli.results import free_name, json_line
from transpose_ros.cli.track_summary import print_counts, print_fruit
from transpose_ros.perception.drawing import annotate
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.estimator import CROPS, PoseEstimator
from transpose_ros.perception.images import write_rgb
from transpose_ros.perception.mask import GripperMask
from transpose_ros.perception.pipeline import Pipeline
from transpose_ros.perception.tracking.settings import Settings
from transpose_ros.perception.tracking.tracker import FruitTracker
from transpose_ros.perception.wanted import Wanted
from transpose_ros.recordings.history import History
from transpose_ros.recordings.run import Result, run
from transpose_ros.recordings.selection import Request

Box = tuple[float, float, float, float, float, float]
_BAG_PARTS = ("metadata.yaml", "*.mcap*", "*.db3*")


def _bags(text: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel="Bags")


def _tracker(text: str, metavar: str | None = None) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Tracker")


def track(
    recording: Annotated[Path, Argument(help="A ROS 2 bag's folder, a .mcap or .db3 file, or a video.")],
    camera: Annotated[Path | None, Option(help="A calibration file: for a video, or instead of the bag's.")] = None,
    fov: Fov = None,
    out: Annotated[Path | None, Option(help="JSON lines, one for each image. By default NAME.jsonl, here.")] = None,
    plot: Annotated[Path | None, Option(help="A .png, .svg or .pdf. By default a .png beside the results.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace results and a plot that are there.")] = False,
    save: Annotated[Path | None, Option(help="A folder for annotated pictures. No file is overwritten.")] = None,
    fixed_frame: Annotated[str | None, _bags("A TF frame in which trees stand still, such as odom.")] = None,
    image: Annotated[str | None, _bags("The image topic, if there are several.")] = None,
    camera_info: Annotated[str | None, _bags("The calibration's topic, if it is not beside the image's.")] = None,
    depth: Annotated[str | None, _bags("A topic of depth images that are aligned to the images.")] = None,
    depth_slop: Annotated[float, _bags("The most seconds between an image and its depth.")] = Request.depth_slop,
    frame_id: Annotated[str | None, _bags("The camera's optical frame, instead of the one that images name.")] = None,
    rectified: Annotated[bool | None, _bags("By default the topic's name decides.", "--rectified/--raw")] = None,
    stereo_frame: Annotated[str | None, _bags("That a rectified image names: camera, rectified or left.")] = None,
    tolerance: Annotated[float, _tracker("Metres. A ready fruit's 95% bound is under it.")] = Settings.tolerance,
    min_visible: Annotated[float, _tracker("The share of a ready fruit that is in sight.")] = Settings.min_visible,
    workspace: Annotated[Box | None, _tracker("The box that ready fruit lie in.", "X0 Y0 Z0 X1 Y1 Z1")] = None,
    hand_eye_degrees: Annotated[float, _tracker("The hand-eye calibration's error.")] = Settings.hand_eye_degrees,
    hand_eye_metres: Annotated[float, _tracker("The hand-eye calibration's error.")] = Settings.hand_eye_metres,
    focal_error: Annotated[float, _tracker("The focal length's error, as a share of it.")] = Settings.focal_error,
    sway: Annotated[float, _tracker("How far fruit sway, in metres.")] = Settings.sway,
    diameter: Annotated[list[str] | None, _tracker("The crop's mean size. Can be repeated.", "CLASS=METRES")] = None,
    mask: Annotated[Path | None, _tracker("A picture that is white where the gripper is.")] = None,
    classes: Classes = None,
    min_diameter: Annotated[float | None, Option(help="Only fruit of so many metres or more.")] = None,
    max_diameter: Annotated[float | None, Option(help="Only fruit of so many metres or less.")] = None,
    colours: Colours = None,
    min_colour_share: ColourShare = Wanted.min_colour_share,
    model: Model = None,
    device: Device = "auto",
    min_score: MinScore = None,
    threads: Threads = None,
    crops: Crops = CROPS,
) -> None:
    """Follow fruit through a bag or a video, with no ROS. Writes each image's poses and a plot."""
    from transpose_ros.recordings.opening import open_recording
    from transpose_ros.recordings.plot import SUFFIXES, save_plot

    tracker = FruitTracker(
        tolerance=tolerance,
        min_visible=min_visible,
        workspace=workspace,
        hand_eye_degrees=hand_eye_degrees,
        hand_eye_metres=hand_eye_metres,
        focal_error=focal_error,
        sway=sway,
        diameters=pairs("--diameter", diameter, float, "apple=0.08"),
    )
    wanted = Wanted(classes or (), min_diameter, max_diameter, colours or (), min_colour_share)
    gripper = GripperMask.read(mask) if mask else None
    fixed_frame = fixed_frame and fixed_frame.removeprefix("/")
    request = Request(
        lens(camera, fov), image, camera_info, depth, depth_slop, fixed_frame, frame_id, rectified, stereo_frame
    )
    history, name = History(), recording.resolve().name
    with open_recording(recording, request) as frames:
        out = out or Path(f"{name if recording.is_dir() else recording.stem}.jsonl")
        plot = plot or out.parent / f"{out.stem}.png"
        if plot.suffix.lower() not in SUFFIXES:
            raise InputError(f"--plot is {plot}: it must end in one of {', '.join(SUFFIXES)}")
        inputs = [recording, camera, mask, *(path for part in _BAG_PARTS for path in recording.glob(part))]
        _prepare(out, plot, list(filter(None, inputs)), overwrite)
        estimator = PoseEstimator(model, device, min_score, threads, crops)
        echo(estimator.device_note, err=True)
        pipeline = Pipeline(estimator, tracker, gripper, wanted)
        try:
            _write(run(shown(frames, "Tracking", frames.length), pipeline, history), out, save)
        finally:  # what came before damage or Ctrl-C still counts
            print_counts(history)
            if history.tracked:
                print_fruit(history, tracker)
                save_plot(history, format_filename(name), tolerance, plot)
                echo(format_filename(f"Wrote {out} and {plot}"))
    if not history.tracked:
        raise InputError(f"no image of {recording} could be used")


def _prepare(out: Path, plot: Path, inputs: list[Path], overwrite: bool) -> None:
    if out.resolve() == plot.resolve():
        raise InputError(f"the results and the plot would both be {out}")
    for path in (out, plot):
        if path.is_dir():
            raise InputError(f"{path} is a folder: name a file")
        if path.exists() and any(map(path.samefile, inputs)):
            raise InputError(f"{path} is one of the inputs: name another file")
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists: name another file with --out or --plot, or give --overwrite")
        path.parent.mkdir(parents=True, exist_ok=True)


def _write(results: Iterable[Result], out: Path, save: Path | None) -> None:
    if save:
        save.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        file = None  # until there is a result, so that a run that fails leaves nothing and destroys nothing
        for number, frame, fruits in results:
            file = file or stack.enter_context(out.open("w", encoding="utf-8"))
            line = json_line(number, fruits, stamp=frame.stamp, frame_id=frame.frame_id, camera_pose=frame.camera_pose)
            print(line, file=file, flush=True)
            if save:
                picture = annotate(frame.rgb, fruits, frame.camera, frame.camera_pose)
                write_rgb(free_name(save, f"{number:06d}"), picture)
