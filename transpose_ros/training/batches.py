"""An endless, seeded mix of renders, photos and pasted cut-outs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch

from transpose_ros.datasets.labelled import Labelled
from transpose_ros.datasets.opening import read_sets, read_unboxed, require_known
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.refinement import DEPTH_STRIDE, SKIN_TO_CENTRE
from transpose_ros.perception.species import LABELS, SPECIES, Species
from transpose_ros.training.augment import reframed, relit, smooth_noise
from transpose_ros.training.cutouts import Cutouts
from transpose_ros.training.disguises import disguised, ripened
from transpose_ros.training.sample import Sample, Targets
from transpose_ros.training.targets import sample_of

SHARES = {"render": 0.26, "boxed": 0.42, "pasted": 0.17, "empty": 0.14, "unboxed": 0.01}
CROP, LARGE_CROP, FRAME = (256, 256), (384, 384), (640, 480)
_USUAL_FOCAL = 600.0  # pixels; a photo's is unknown, and matters only for the step from a fruit's centre to its skin


@dataclass(frozen=True)
class Folders:
    renders: list[Path] = field(default_factory=list)
    photos: list[Path] = field(default_factory=list)
    cutouts: list[Path] = field(default_factory=list)
    unboxed: list[Path] = field(default_factory=list)
    renames: dict[str, str] = field(default_factory=dict)

    def read(self, species: tuple[Species, ...] = SPECIES) -> "Stock":
        """Held-out photos are left out."""
        images = read_sets([*self.renders, *self.photos], species, self.renames)
        require_known(images)
        images += [photo for folder in self.unboxed for photo in read_unboxed(folder, species)]
        return Stock([image for image in images if not image.held_out], Cutouts(self.cutouts))


class Stock:
    """What either network learns from, by kind."""

    def __init__(self, images: list[Labelled], cutouts: Cutouts | None = None) -> None:
        photos = [image for image in images if image.matrix is None]
        self.species, self.cutouts = images[0].species if images else SPECIES, cutouts or Cutouts([])
        self.renders = [image for image in images if image.matrix is not None]
        self.boxed = [photo for photo in photos if photo.fruits]
        self.empty = [photo for photo in photos if photo.empty]
        self.unboxed = [photo for photo in photos if photo.unboxed >= 0]
        self.counts = {
            "renders": len(self.renders),
            "boxed photos": len(self.boxed),
            "photos without fruit": len(self.empty),
            "class-only photos": len(self.unboxed),
            "cut-outs": sum(map(len, self.cutouts.images.values())),
        }


class Batch(NamedTuple):
    rgb: torch.Tensor  # (B, H, W, 3) uint8
    depth: torch.Tensor  # (B, H / 4, W / 4, 2), as in Sample
    fruits: Targets  # of all the images
    fruit_images: torch.Tensor  # which image each is in
    ignored: torch.Tensor  # boxes, likewise
    ignored_images: torch.Tensor
    unboxed: torch.Tensor  # (B,)
    weights: torch.Tensor  # (B,); crowded images count for less per fruit, or a few trees would outvote every close-up

    @property
    def inputs(self) -> tuple:
        return (self.rgb,)


class Mix:
    """Draws training samples. With `disguise`, orange trees also stand in for other trees."""

    def __init__(
        self, stock: Stock, size: int = 16, whole_frames: float = 0.0, seed: int = 0, disguise: bool = False
    ) -> None:
        self.size, self.whole_frames, self.seed, self.species = size, whole_frames, seed, stock.species
        self.renders, self.cutouts, self.counts = stock.renders, stock.cutouts, stock.counts
        self.disguise = disguise
        self.boxed, self.empty, self.unboxed = _Pool(stock.boxed, disguise), _Pool(stock.empty), _Pool(stock.unboxed)
        sources = self.renders, self.boxed.photos, self.cutouts.images, self.empty.photos, self.unboxed.photos
        if not any(sources[:3]):
            raise InputError("there is no fruit to train on: give --renders, --photos with boxes, or --cutouts")
        shares = np.array([share * bool(source) for share, source in zip(SHARES.values(), sources, strict=True)])
        self.shares = shares / shares.sum()

    def draw(self, width: int, height: int, rng: np.random.Generator) -> Sample:
        source = rng.choice(list(SHARES), p=self.shares)
        disguising = source == "boxed" and self.disguise
        if source == "render":
            sample = reframed(
                sample_of(self.renders[rng.integers(len(self.renders))]), width, height, rng, upright=True
            )
        elif source == "pasted":
            sample = self.cutouts.pasted(self._backdrop(width, height, rng), rng)
        elif disguising:
            sample = reframed(disguised(self.boxed.draw(rng), rng), width, height, rng)
        else:
            sample = reframed(getattr(self, source).draw(rng), width, height, rng)
        depth = _depth_from_sizes(sample, self.species) if sample.depth is None else sample.depth
        rgb = sample.rgb if disguising else ripened(sample.rgb, set(sample.fruits.label), rng)
        return replace(sample, rgb=relit(rgb, rng), depth=depth)

    def _backdrop(self, width: int, height: int, rng: np.random.Generator) -> Sample:
        if self.empty.photos and rng.random() < 0.75:
            return reframed(self.empty.draw(rng), width, height, rng)
        colour = rng.uniform(30, 270) * np.exp(rng.normal(0, 0.15, 3))
        return Sample(
            (smooth_noise(rng, (height, width), 3, 0.12) * colour.astype(np.float32)).clip(0, 255).astype(np.uint8)
        )

    def batches(self, step: int, stream: int, streams: int) -> Iterator[Batch]:
        """Batches from `step` on, each with the pixels of `size` crops. All streams agree on each step's shape."""
        size, whole_frames, seed = self.size, self.whole_frames, self.seed
        while True:
            shares = 0.75 * (1 - whole_frames), 0.25 * (1 - whole_frames), whole_frames
            width, height = np.random.default_rng([seed, step]).choice([CROP, LARGE_CROP, FRAME], p=shares).tolist()
            rng = np.random.default_rng([seed, step, stream + 1])
            count = -(-size * CROP[0] * CROP[1] // (width * height))
            yield collated([self.draw(width, height, rng) for _ in range(count)])
            step += 1


class _Pool:
    """Photos, drawn so that small sets, rare classes and look-alikes come up more often than their share."""

    def __init__(self, photos: list[Labelled], more_oranges: bool = False) -> None:
        self.photos = photos
        groups = [(photo.path.parent, max(photo.labels, default=-1)) for photo in photos]
        counts, classes = Counter(groups), Counter(label for _, label in groups)
        rarity = np.array([(max(counts[group], 30) * classes[group[1]]) ** -0.4 for group in groups])
        doubled = [
            bool(photo.things) if photo.empty else more_oranges and set(photo.labels) == {LABELS["orange"]}
            for photo in photos
        ]
        self.weights = np.cumsum(rarity * (1 + np.array(doubled)))

    def draw(self, rng: np.random.Generator) -> Sample:
        return sample_of(self.photos[np.searchsorted(self.weights, rng.random() * self.weights[-1])])


def _depth_from_sizes(sample: Sample, known: tuple[Species, ...]) -> np.ndarray:
    """A depth target for a real image, inside each fruit whose apparent size is known."""
    height, width = np.array(sample.rgb.shape[:2]) // DEPTH_STRIDE
    log_depth = np.full((height, width), np.nan, np.float32)
    on_fruit = np.full((height, width), 0 if sample.unboxed < 0 else np.nan, np.float32)
    for x0, y0, x1, y1 in (np.concatenate([sample.ignored, sample.fruits.box]).clip(0) / DEPTH_STRIDE).astype(int):
        on_fruit[y0 : y1 + 1, x0 : x1 + 1] = np.nan
    fruits = sample.fruits
    for label, box, size, visible in zip(
        fruits.label, fruits.box / DEPTH_STRIDE, fruits.size, fruits.visible, strict=True
    ):
        species = known[label]
        if np.isfinite(size):
            to_centre = species.diameter * np.hypot(1 / size, 0.5 / _USUAL_FOCAL)
            to_skin = to_centre - SKIN_TO_CENTRE * species.diameter * min(species.extents) / _USUAL_FOCAL
            reach = (box[2:] - box[:2]) * (0.75 if species.symmetric else 1.2)
            core = tuple((box[:2] + box[2:]) / 2 - 0.5), tuple(reach), 0.0
            cv2.ellipse(log_depth, core, (float(np.log(to_skin)),), cv2.FILLED)
            if species.symmetric and not visible < 0.9:
                cv2.ellipse(on_fruit, core, (1.0,), cv2.FILLED)
    return np.dstack([log_depth, on_fruit])


def tensor(array: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(array.astype(np.float32) if array.dtype == float else array)


def collated(samples: list[Sample]) -> Batch:
    images, counts = np.arange(len(samples)), np.array([len(sample.fruits.box) for sample in samples])
    columns = zip(*(sample.fruits for sample in samples), strict=True)
    return Batch(
        rgb=tensor(np.stack([sample.rgb for sample in samples])),
        depth=tensor(np.array([sample.depth for sample in samples])),
        fruits=Targets(*(tensor(np.concatenate(column)) for column in columns)),
        fruit_images=tensor(images.repeat(counts)),
        ignored=tensor(np.concatenate([sample.ignored for sample in samples])),
        ignored_images=tensor(images.repeat([len(sample.ignored) for sample in samples])),
        unboxed=torch.tensor([sample.unboxed for sample in samples]),
        weights=tensor(np.maximum(counts / 3, 1) ** -0.5),
    )
