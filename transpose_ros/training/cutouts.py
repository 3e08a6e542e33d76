"""Real cut-outs pasted on real scenes. Other things are pasted too, or any pasted blob would be a fruit."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.images import images_in, read_cutout
from transpose_ros.perception.species import LABELS, SPECIES
from transpose_ros.scenes.chance import log_uniform
from transpose_ros.training.augment import smooth_noise
from transpose_ros.training.sample import Sample, Targets

OTHER = -1
_REPLICAS = 0.2  # share made smooth and of one colour, like the plastic fruit that arms are first tried on
_GREEN_ON_THE_TREE = LABELS["avocado"]  # shops sell them dark, and shops are where the cut-outs come from


class Cutouts:
    """RGBA images in a folder for each class, and in `other/` for things that are not our fruit."""

    def __init__(self, folders: list[Path]) -> None:
        self.images: dict[int, list[np.ndarray]] = {}
        for folder in folders:
            paths = [
                (label, path)
                for name, label in (LABELS | {"other": OTHER}).items()
                for path in images_in(folder / name)
            ]
            if not paths:
                raise InputError(f"{folder}: holds no cut-outs in folders named {', '.join(LABELS)} or other")
            for label, path in paths:
                self.images.setdefault(label, []).append(_trimmed(path))

    def pasted(self, scene: Sample, rng: np.random.Generator) -> Sample:
        """Paste a few things of about one size on a scene that holds no fruit, and hide parts of them."""
        rgb = scene.rgb.copy()
        height, width = rgb.shape[:2]
        owners = np.zeros((height, width), np.uint8)
        typical = log_uniform(rng, 20, min(height, width) * 0.95)
        favourite = rng.choice(list(self.images))
        spot = rng.uniform(0.15, 0.85, 2) * (width, height)
        things: list[tuple[int, float, np.ndarray]] = []
        for _ in range(rng.integers(1, 2 + min(int(1.3 * np.sqrt(height * width) / typical), 9))):
            label = rng.choice([favourite, rng.choice(list(self.images)), OTHER], p=(0.55, 0.2, 0.25))
            patch = self._patch(label, typical * log_uniform(rng, 0.8, 1.25), scene.rgb, rng)
            corner = np.round(spot - np.array(patch.shape[1::-1]) / 2).astype(int)
            _blend(rgb, owners, patch, corner, len(things) + 1, rng)
            outline = cv2.moments(patch[..., 3], binaryImage=False)
            area = max(outline["m00"], 1.0)
            things.append((label, area / 255, corner + 0.5 + np.array([outline["m10"], outline["m01"]]) / area))
            if rng.random() < 0.35:
                _hide(rgb, owners, scene.rgb, spot, typical, rng)
            near = spot + rng.normal(0, 0.8 * typical, 2)
            spot = near if rng.random() < 0.4 else rng.uniform(0.03, 0.97, 2) * (width, height)

        fruits = scene.fruits
        for owner, (label, area, centre) in enumerate(things, 1):
            mask = (owners == owner).view(np.uint8)
            x, y, box_width, box_height = cv2.boundingRect(mask)
            if label != OTHER and box_width:
                fruit = Targets.boxed([label], [x, y, x + box_width, y + box_height])._replace(
                    centre=centre[None],
                    size=np.array([SPECIES[label].size_of_outline(np.sqrt(4 * area / np.pi))]),
                    visible=np.array([min(cv2.countNonZero(mask) / area, 1.0)]),
                )
                fruits = fruits.joined(fruit)
        return replace(scene, rgb=rgb, fruits=fruits).warped(np.eye(2, 3), width, height)

    def _patch(self, label: int, length: float, scene: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A turned, scaled and relit cut-out. With no others to hand, a fruit's outline filled with the scene."""
        pool = self.images.get(label) or self.images[int(rng.choice(list(self.images)))]
        source = pool[rng.integers(len(pool))]
        colour: np.ndarray = source[..., :3].astype(np.float32)
        if label == OTHER and (OTHER not in self.images or rng.random() < 0.12):
            colour = cv2.resize(scene[::-1], source.shape[1::-1]) * rng.uniform(0.5, 1.5, 3).astype(np.float32)
        if label == _GREEN_ON_THE_TREE and rng.random() < 0.65:
            shade = colour.mean(axis=2, keepdims=True)
            shade = (shade / (shade[source[..., 3] > 127].mean() + 1)) ** rng.uniform(0.4, 0.9)
            green = np.array([rng.uniform(0.45, 0.88), 1, rng.uniform(0.15, 0.6)], np.float32) * rng.uniform(65, 160)
            colour = shade * green + np.maximum(shade - 1.25, 0) * 90
        elif rng.random() < _REPLICAS:
            shade = cv2.medianBlur(source[..., :3].max(axis=2), 5)[..., None]
            paint = np.median(colour[::3, ::3][source[::3, ::3, 3] > 127], axis=0) + 1
            colour = shade * (paint / paint.max()) ** rng.uniform(1, 1.7)
        colour *= smooth_noise(rng, colour.shape, 2, 0.22) * log_uniform(rng, 0.6, 1.25)
        source = cv2.merge([*cv2.split(colour.clip(0, 255).astype(np.uint8)), source[..., 3]])

        if not rng.integers(2):
            source = cv2.flip(source, 1)
        length *= 1.5 if label == LABELS["banana"] else 1
        size = np.array(source.shape[1::-1]) * length / max(source.shape) * rng.uniform(0.93, 1.07, 2)
        shrink = length < max(source.shape)
        source = cv2.resize(
            source, tuple(size.astype(int) + 2), interpolation=cv2.INTER_AREA if shrink else cv2.INTER_LINEAR
        )
        side = int(np.hypot(*size)) + 6
        matrix = cv2.getRotationMatrix2D(tuple(size / 2), rng.uniform(0, 360), 1)
        matrix[:, 2] += (side - size) / 2
        return cv2.warpAffine(source, matrix, (side, side))


def _trimmed(path: Path) -> np.ndarray:
    image = read_cutout(path)
    # A cut-out's rim holds some of its old background, which would give the pasting away.
    image[..., 3] = cv2.erode(image[..., 3], np.ones((3, 3), np.uint8), borderValue=0)
    if image[::3, ::3, 3].max() < 128:
        raise InputError(f"{path}: the cut-out is too thin to paste")
    return image


def _blend(
    rgb: np.ndarray, owners: np.ndarray, patch: np.ndarray, corner: np.ndarray, owner: int, rng: np.random.Generator
) -> None:
    low, high = corner.clip(0), np.minimum(corner + patch.shape[1::-1], rgb.shape[1::-1])
    if (high <= low).any():
        return
    window = np.s_[low[1] : high[1], low[0] : high[0]]
    part = patch[low[1] - corner[1] : high[1] - corner[1], low[0] - corner[0] : high[0] - corner[0]]
    alpha = cv2.GaussianBlur(part[..., 3].astype(np.float32) / 255, (3, 3), rng.uniform(0.3, 1.0))
    reach = len(patch) // 12 + 1
    offset = np.column_stack([np.eye(2), rng.uniform(-0.7, 0.7, 2) * reach])
    shadow = cv2.blur(cv2.warpAffine(alpha, offset, alpha.shape[::-1]), (reach, reach)) * rng.uniform(0, 0.6)
    under = cv2.multiply(rgb[window], cv2.merge([1 - shadow] * 3), dtype=cv2.CV_8U)
    rgb[window] = cv2.blendLinear(np.ascontiguousarray(part[..., :3]), under, alpha, 1 - alpha)
    owners[window][alpha > 0.5] = owner


def _hide(
    rgb: np.ndarray, owners: np.ndarray, scene: np.ndarray, spot: np.ndarray, size: float, rng: np.random.Generator
) -> None:
    """Bring the scene back to the front, in the shapes of leaves and twigs."""
    cover = np.zeros_like(owners)
    along = np.linspace(-1, 1, 9)
    for _ in range(rng.integers(1, 4)):
        half_width = (1 - along**2) * rng.choice([rng.uniform(0.2, 0.5), 0.05], p=(0.7, 0.3))
        leaf = (np.r_[along + 1j * half_width, along[::-1] - 1j * half_width]) * size * rng.uniform(0.3, 0.8)
        turn, away = np.exp(1j * rng.uniform(0, 2 * np.pi, 2))
        leaf = leaf * turn + complex(*spot) + away * size * rng.uniform(0.25, 0.6)
        cv2.fillPoly(cover, [np.column_stack([leaf.real, leaf.imag]).astype(np.int32)], (1,))
    cv2.copyTo(scene, cover, rgb)
    owners[cover > 0] = 0
