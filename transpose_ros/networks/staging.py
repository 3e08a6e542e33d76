"""Writes a model folder whole, or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from transpose_ros.networks.weights import FUSION_WEIGHTS, WEIGHTS
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.model import FUSION_GRAPH, GPU_GRAPH, GRAPH, MANIFEST

CARD, MEMORY = "README.md", "memory.safetensors"


@contextmanager
def staged_model(out: Path, overwrite: bool) -> Iterator[Path]:
    """Give a folder to fill, which takes the name `out` once the block ends without an error."""
    out = out.resolve()
    check_free(out, overwrite)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        yield new
        check_free(out, overwrite)
        try:
            if out.exists():
                out.rename(old)
            new.rename(out)
        finally:
            if old.exists() and not out.exists():
                old.rename(out)


def check_free(out: Path, overwrite: bool) -> None:
    names = {path.name for path in out.iterdir()} if out.exists() else set()
    if names and (
        MANIFEST not in names
        or names - {MANIFEST, GRAPH, FUSION_GRAPH, WEIGHTS, FUSION_WEIGHTS, MEMORY, CARD, GPU_GRAPH}
    ):
        raise InputError(f"{out} holds files that are not a model's: choose another folder")
    if names and not overwrite:
        raise InputError(f"{out} already holds a model: add --overwrite to replace it")
