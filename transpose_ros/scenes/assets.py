"""Optional real pictures that stand in for procedural ones."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
import trimesh

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.geometry import unit
from transpose_ros.perception.images import OPAQUE, images_in, read_cutout, read_image, read_rgb
from transpose_ros.perception.species import SPECIES
from transpose_ros.scenes.grids import revolve
from transpose_ros.scenes.rays import Tracer
from transpose_ros.scenes.textures import TILE


@dataclass(frozen=True)
class Assets:
    peel: dict[str, list[np.ndarray]] = field(default_factory=dict)  # textures by class
    bark: list[np.ndarray] = field(default_factory=list)
    twigs: list[np.ndarray] = field(default_factory=list)  # RGBA
    photos: list[Path] = field(default_factory=list)  # read when used, since there may be thousands

    @classmethod
    def load(cls, assets: Path | None = None, backgrounds: Path | None = None, peel: Path | None = None) -> Assets:
        """Read the folders that docs/rendering.md describes."""
        found = cls({species.name: [] for species in SPECIES})
        if assets and not any((assets / name).is_dir() for name in ("meshes", "foliage", "hdri")):
            raise InputError(f"{assets} has none of the folders meshes, foliage and hdri")
        if backgrounds and not images_in(backgrounds):
            raise InputError(f"{backgrounds} is not a folder with pictures in it")
        if peel and not any(images_in(peel / name) for name in found.peel):
            raise InputError(f"{peel} has no pictures in folders named {', '.join(found.peel)}")
        if backgrounds:
            found.photos.extend(images_in(backgrounds))
        if assets:
            found.photos.extend(images_in(assets / "hdri"))
            found.bark.extend(cv2.resize(read_photo(p), TILE[::-1]) for p in images_in(assets / "foliage", "bark*"))
            found.twigs.extend(map(read_cutout, images_in(assets / "foliage", "leaves*")))
        for name, textures in found.peel.items():
            if peel:
                textures.extend(_cutout_peel(read_cutout(path)) for path in images_in(peel / name))
            if assets:
                # A scan has no light baked in and covers the whole fruit, so it is worth several cut-outs.
                textures.extend([_scan_peel(path) for path in sorted(assets.glob(f"meshes/polyhaven_{name}.glb"))] * 10)
        return found


def read_photo(path: Path) -> np.ndarray:
    """RGB bytes. An HDR map is exposed for its median."""
    if path.suffix.lower() != ".hdr":
        return read_rgb(path)
    radiance = read_image(path, cv2.IMREAD_UNCHANGED)[..., ::-1]
    return (255 * np.sqrt(radiance / (radiance + 4 * np.median(radiance) + 1e-9))).astype(np.uint8)


def _cutout_peel(cutout: np.ndarray) -> np.ndarray:
    """The largest square inside a cut-out, with most of its shading divided out, mirrored to wrap around a fruit."""
    room = cv2.distanceTransform(np.pad(cutout[..., 3] > OPAQUE, 1).astype(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    row, column = np.unravel_index(room.argmax(), room.shape)
    half = int(0.85 * room.max())
    square = cutout[row - half : row + half + 1, column - half : column + half + 1, :3]
    patch = cv2.resize(square, (TILE[1] // 4, TILE[0] // 2)).astype(np.float32)
    shading = cv2.GaussianBlur(patch.max(axis=2), (0, 0), 12) + 1
    patch *= ((np.percentile(shading, 70) / shading) ** 0.8)[..., None]
    margins = (TILE[0] // 4, TILE[0] // 4), (0, TILE[1] * 3 // 4), (0, 0)
    return np.pad(patch.clip(0, 255).astype(np.uint8), margins, "symmetric")


def _scan_peel(path: Path) -> np.ndarray:
    """Unwrap a textured mesh, whose stem is along +y, by looking outwards from its centre."""
    try:
        mesh = trimesh.load_scene(path).to_mesh()
    except (ValueError, IndexError) as error:
        raise InputError(f"{path} cannot be read as a mesh: {error}") from error
    visual = mesh.visual
    if not isinstance(visual, trimesh.visual.TextureVisuals):
        raise InputError(f"{path} has no texture")
    latitude = np.linspace(0.01, np.pi - 0.01, TILE[0])
    directions = unit(revolve(np.sin(latitude), -np.cos(latitude), TILE[1] - 1))[..., [1, 2, 0]]
    hits = Tracer(mesh.vertices, mesh.faces).first_hits(mesh.bounds.mean(axis=0), directions)
    weights = np.stack([1 - hits.u - hits.v, hits.u, hits.v], axis=-1)
    uv = np.einsum("rci,rcij->rcj", weights, visual.uv[mesh.faces[hits.face]])
    image = visual.material.baseColorTexture
    return np.asarray(trimesh.visual.color.uv_to_color(uv.reshape(-1, 2), image))[:, :3].reshape(*TILE, 3)
