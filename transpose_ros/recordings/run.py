"""A recording through the pipeline."""

from collections.abc import Iterable, Iterator

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.fruit import Fruit
from transpose_ros.perception.pipeline import Pipeline
from transpose_ros.recordings.frame import Fault, Frame
from transpose_ros.recordings.history import History
from transpose_ros.ros.stereo import moved

Result = tuple[int, Frame, list[Fruit]]


def run(frames: Iterable[Frame | Fault], pipeline: Pipeline, history: History) -> Iterator[Result]:
    """Each usable image's number, frame and fruit. `history` also hears of those that were skipped."""
    for number, frame in enumerate(frames):
        if isinstance(frame, Fault):
            history.skipped.add(frame)
            continue
        try:
            fruits = pipeline.process(frame.rgb, frame.camera, frame.stamp, frame.camera_pose, frame.depth)
        except InputError as error:
            history.skipped.add(Fault("refused by the pipeline", str(error)))
            continue
        if pipeline.restart:
            history.doubts.add(Fault("tracking began afresh", f"at image {number}, {pipeline.restart}"))
        fruits = fruits if frame.mount is None else moved(fruits, frame.mount)
        history.add(frame, fruits)
        yield number, frame, fruits
