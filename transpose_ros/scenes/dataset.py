"""Renders a series of frames into a BOP folder, on several processes."""

import multiprocessing
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2

from transpose_ros.perception.errors import InputError
from transpose_ros.scenes import bop
from transpose_ros.scenes.assets import Assets
from transpose_ros.scenes.compose import SMALLEST
from transpose_ros.scenes.frames import random_frame
from transpose_ros.scenes.meshes import RigidObject, read_objects
from transpose_ros.scenes.shapes import species_named

FRAMES_PER_SCENE = 100
_load_assets, _load_objects = cache(Assets.load), cache(read_objects)

Progress = Callable[[Iterable], Iterable]  # passes items on, and may show how many have passed


@dataclass(frozen=True)
class Series:
    """All that a frame depends on but its index, and where it goes."""

    out: Path
    seed: int = 0
    size: tuple[int, int] = (640, 480)
    assets: Path | None = None
    backgrounds: Path | None = None
    peel: Path | None = None
    smallest: int = SMALLEST
    lead: str | None = None  # the class of every frame's main fruit
    models: Path | None = None  # rigid objects to render in turn, instead of fruit
    objects: tuple[int, ...] = ()

    def load_objects(self) -> list[RigidObject]:
        return _load_objects(self.models, self.objects) if self.models else []

    def load_assets(self) -> Assets:
        return _load_assets(self.assets, self.backgrounds, self.peel)

    def scene_folder(self, index: int) -> Path:
        return self.out / f"{index // FRAMES_PER_SCENE:06d}"

    def write_frame(self, index: int) -> bop.Records:
        things = self.load_objects()
        thing = things[index % len(things)] if things else None
        frame = random_frame(self.seed, index, self.size, self.load_assets(), self.smallest, self.lead, thing)
        return bop.write_frame(self.scene_folder(index), index % FRAMES_PER_SCENE, frame)


def render_dataset(series: Series, frames: int, workers: int = 1, progress: Progress = iter) -> None:
    """Scenes are finished in order, so the first can be read while later ones render."""
    series.load_assets()  # a bad folder should fail before anything is written
    things = series.load_objects()
    if series.lead:
        species_named(series.lead)
    make_empty_folder(series.out)
    if things:
        bop.copy_models(series.out / "models", things)
    else:
        bop.write_models(series.out / "models")
    scene = []
    for index, records in enumerate(progress(_write_frames(series, frames, workers))):
        scene.append(records)
        if len(scene) == FRAMES_PER_SCENE or index == frames - 1:
            bop.write_records(series.scene_folder(index), scene)
            scene = []


def make_empty_folder(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {out}: {error.strerror}") from error
    if any(out.iterdir()):
        raise InputError(f"{out} is not empty: name a new folder, or empty this one")


def _write_frames(series: Series, frames: int, workers: int) -> Iterator[bop.Records]:
    if workers == 1:
        yield from map(series.write_frame, range(frames))
        return
    # Embree's and OpenCV's threads do not survive a fork.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _use_one_thread)
    try:
        yield from pool.map(series.write_frame, range(frames))
    finally:
        pool.shutdown(cancel_futures=True)


def _use_one_thread() -> None:
    cv2.setNumThreads(1)
