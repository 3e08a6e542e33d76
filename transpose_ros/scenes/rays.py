"""Ray casting against triangles, through Embree."""

from typing import NamedTuple

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene


class Hits(NamedTuple):
    face: np.ndarray  # -1 for a miss
    distance: np.ndarray  # in lengths of the ray's direction; 0 for a miss
    u: np.ndarray  # the weights of the face's second and third corners
    v: np.ndarray


class Tracer:
    """Directions are shaped (..., 3), origins broadcast to them, and answers are shaped (...)."""

    def __init__(self, vertices: np.ndarray, faces: np.ndarray) -> None:
        self._scene = EmbreeScene()
        TriangleMesh(self._scene, np.ascontiguousarray(vertices, np.float32), np.ascontiguousarray(faces, np.int32))

    def first_hits(self, origins: np.ndarray, directions: np.ndarray) -> Hits:
        found = self._scene.run(*_flatten(origins, directions), output=1)
        hit = found["geomID"] >= 0
        # Embree leaves a miss's other fields undefined.
        fields = [np.where(hit, found[key], miss) for key, miss in (("primID", -1), ("tfar", 0), ("u", 0), ("v", 0))]
        return Hits(*(values.reshape(directions.shape[:-1]) for values in fields))

    def blocked(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        return self._scene.run(*_flatten(origins, directions), query="OCCLUDED").reshape(directions.shape[:-1]) >= 0


def _flatten(origins: np.ndarray, directions: np.ndarray) -> list[np.ndarray]:
    both = np.broadcast_to(origins.astype(np.float32), directions.shape), directions
    return [np.array(values, np.float32, order="C").reshape(-1, 3) for values in both]
