"""Where subjects come from. Each source lists ways to load one, since images are read only when drawn."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from transpose_ros.datasets.labelled import Labelled, usual_camera
from transpose_ros.datasets.stems import SUNK, Stem, read_stems
from transpose_ros.perception.boxes import sides
from transpose_ros.perception.estimator import PoseEstimator
from transpose_ros.perception.geometry import ray_frames, unit
from transpose_ros.perception.images import read_rgb
from transpose_ros.perception.species import SPECIES
from transpose_ros.training.augment import reframed
from transpose_ros.training.batches import Folders
from transpose_ros.training.fusion.subjects import Subject
from transpose_ros.training.sample import Sample
from transpose_ros.training.targets import sample_of

OTHER = len(SPECIES)
_SMALLEST, _SHARP = 20, 64  # pixels; fruit between the two are drawn less often
_LEAST_VISIBLE = 0.25
_BOX_NOISE, _OUTLINE_NOISE = 0.035, 0.02
_DECOY_SCORE, _SURE_SCORE, _MOST_FOUND = 0.06, 0.3, 4
_PASTES, _CANVAS = 20, 192  # scenes for each cut-out, and their side


class Pool(NamedTuple):
    share: float
    loaders: list[Callable[[], Subject]]
    weights: np.ndarray


class FruitSources:
    """Renders, boxed photos, stems, pasted cut-outs, and what the detector takes for fruit in photos without any."""

    def __init__(self, folders: Folders, stems: list[Path], detector: Path | None) -> None:
        self.stock = folders.read()
        self.stems = [stem for table in stems for stem in read_stems(table, folders.photos) if not stem.photo.held_out]
        self.counts, self.detector = self.stock.counts | {"stems": len(self.stems)}, detector

    def pools(self, shard: slice) -> list[Pool]:
        """Each process takes a shard, so that together they keep each subject in memory once."""
        rendered = [
            (partial(Subject.rendered, render, index, SPECIES[label].symmetric), _sharpness(box) * np.fmin(visible, 1))
            for render in self.stock.renders[shard]
            for index, (label, box, visible) in enumerate(zip(render.labels, render.boxes, render.visible, strict=True))
            if not visible < _LEAST_VISIBLE and np.isfinite(render.extents[index]).all()
        ]
        real: list[tuple] = [
            (partial(_boxed, photo, index), _sharpness(box), label)
            for photo in self.stock.boxed[shard]
            for index, (label, box) in enumerate(zip(photo.labels, photo.boxes, strict=True))
        ]
        real += [(load, 1.0, label) for load, _, label in self._found(self.stock.unboxed[shard], _SURE_SCORE)]
        stems = [(partial(_with_stem, stem), 1.0, stem.photo.labels[0]) for stem in self.stems]
        decoys = [(load, score) for load, score, _ in self._found(self.stock.empty[shard], _DECOY_SCORE)]
        can_paste = self.stock.empty and max(self.stock.cutouts.images, default=-1) >= 0
        pastes = range(_PASTES * self.counts["cut-outs"] if can_paste else 0)[shard]
        return [
            _pool(0.62, rendered),
            _pool(0.12, _balanced(real)),
            _pool(0.11, _balanced(stems)),
            _pool(0.11, decoys),
            _pool(0.04, [(partial(self._pasted, seed), 1.0) for seed in pastes]),
        ]

    def _found(self, photos: list[Labelled], min_score: float) -> list[tuple[Callable[[], Subject], float, int]]:
        if not photos:
            return []
        found: list[tuple[Callable[[], Subject], float, int]] = []
        estimator = PoseEstimator(self.detector, "cpu", min_score, threads=1, crops=0)
        for photo in photos:
            rgb, label = photo.rgb(), OTHER if photo.unboxed < 0 else photo.unboxed
            seen, _ = estimator.look(rgb, usual_camera(rgb))
            scores = seen.scores.max(axis=1) * (sides(seen.boxes).max(axis=1) >= _SMALLEST)
            best = [index for index in np.argsort(-scores)[:_MOST_FOUND] if scores[index]]
            found += [(partial(_in_box, photo, label, seen.boxes[index]), scores[index], label) for index in best]
        return found

    def _pasted(self, seed: int) -> Subject:
        rng = np.random.default_rng(seed)
        while True:
            scene = reframed(sample_of(self.stock.empty[rng.integers(len(self.stock.empty))]), _CANVAS, _CANVAS, rng)
            sample = self.stock.cutouts.pasted(scene, rng)
            if len(sample.fruits.box):
                return _of_sample(sample, int(np.argmax(sample.fruits.visible)), _OUTLINE_NOISE)


def _pool(share: float, entries: list) -> Pool:
    entries = [entry for entry in entries if entry[1] > 0]
    return Pool(share, [load for load, _ in entries], np.array([weight for _, weight in entries]))


def _balanced(entries: list) -> list:
    """Rare classes come up more often than their share."""
    totals: Counter = Counter()
    for _, weight, label in entries:
        totals[label] += weight
    return [(load, weight * totals[label] ** -0.6) for load, weight, label in entries if weight]


def _sharpness(box: np.ndarray) -> float:
    side = max(box[2:] - box[:2])
    return min(side / _SHARP, 1) ** 1.5 if side >= _SMALLEST else 0.0


def _of_sample(sample: Sample, index: int, noise: float) -> Subject:
    fruit = sample.fruits.select(index)
    noise *= 1 if SPECIES[fruit.label].symmetric else 4  # a banana's outline says little of its volume
    return Subject.boxed(sample.rgb, int(fruit.label), fruit.box, fruit.centre, fruit.size, noise)


def _boxed(photo: Labelled, index: int) -> Subject:
    return _of_sample(sample_of(photo), index, _BOX_NOISE)


def _in_box(photo: Labelled, label: int, box: np.ndarray) -> Subject:
    return Subject.boxed(photo.rgb(), label, box, box[:2], np.nan, np.nan)


def _with_stem(stem: Stem) -> Subject:
    (label,), (box,) = stem.photo.labels.tolist(), stem.photo.boxes
    species = SPECIES[label]
    size = species.size_of_outline(np.sqrt(np.prod(box[2:] - box[:2]))) if species.symmetric else np.nan
    subject = Subject.boxed(read_rgb(stem.photo.path), label, box, (box[:2] + box[2:]) / 2, size, np.nan)
    rotation = np.full((3, 3), np.nan)
    rotation[:, 2] = ray_frames(unit(subject.position)[None])[0] @ stem.axis
    to_ends = SUNK * species.extents[2] / 2 if species.symmetric else np.nan
    return replace(subject, rotation=rotation, symmetric=species.symmetric, to_ends=to_ends)
