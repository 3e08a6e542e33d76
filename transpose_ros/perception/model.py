"""A model folder: its manifest, and where the shipped one is."""

from __future__ import annotations

import hashlib
import json
import math
import re
from dataclasses import asdict, dataclass
from numbers import Real
from pathlib import Path

from transpose_ros.perception.errors import ModelError
from transpose_ros.perception.files import MOST_TEXT_BYTES, read_bytes, read_json, reading
from transpose_ros.perception.species import SPECIES, Species

FORMAT_VERSION = 1
MANIFEST, GRAPH, FUSION_GRAPH = "manifest.json", "transpose.onnx", "fusionnet.onnx"
GPU_GRAPH = "transpose.gpu.onnx"
_SUMMED = (".onnx", ".safetensors")
# A tensor names its file under this key, which follows the last byte of its length. Robots have no ONNX parser.
_EXTERNAL_DATA = re.compile(rb"location(?<=[\x00\x08]location)")


@dataclass(frozen=True)
class SpreadScales:
    """Factors from the spreads that the network states to standard deviations that hold on held-out renders.

    The defaults are for a model that was not calibrated, and err on the wide side.
    """

    centre: float = 2.5
    size: float = 2.5
    axis: float = 1.5


@dataclass(frozen=True)
class LookScales(SpreadScales):
    """The same for FusionNet, with factors for its log odds. By default it leaves the classes as they are."""

    stem: float = 0.5
    class_weight: float = 0.0
    class_bias: float = 0.0


@dataclass(frozen=True)
class Manifest:
    species: tuple[Species, ...] = SPECIES
    min_score: float = 0.5
    spread_scales: SpreadScales = SpreadScales()
    second_look: LookScales | None = None  # None in a model without FusionNet

    def __post_init__(self) -> None:
        numbers = [("min_score", self.min_score), *asdict(self.spread_scales).items()]
        if look := self.second_look:
            numbers += [(name, getattr(look, name)) for name in ("centre", "size", "axis", "stem")]
            if not (0 <= look.class_weight <= 5 and abs(look.class_bias) <= 20):
                raise ValueError("class_weight must be from 0 to 5, and class_bias from -20 to 20")
        for each in self.species:
            _check_species(each)
            numbers += [(f"{each.name}'s diameter", each.diameter), (f"{each.name}'s spread", each.spread)]
            numbers += [(f"each of {each.name}'s extents", extent) for extent in each.extents]
        for name, number in numbers:
            if isinstance(number, bool) or not (isinstance(number, Real) and 0 < float(number) < math.inf):
                raise ValueError(f"{name} must be a positive number, not {number!r}")
        if self.min_score > 1:
            raise ValueError(f"min_score must be at most 1, not {self.min_score}")
        if large := next((each for each in self.species if each.diameter >= 1), None):
            raise ValueError(f"{large.name} has a diameter of {large.diameter}: the unit is metres")
        if len({each.name for each in self.species}) < len(self.species):
            raise ValueError("two classes have the same name")

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        """Also refuses a folder whose other files are not the ones that the manifest was written for."""
        path = folder / MANIFEST
        if not path.is_file():
            raise ModelError(f"no model at {folder}: {MANIFEST} is missing. `transpose export` writes model folders")
        with reading(path, "a model's manifest", ModelError):
            fields = read_json(path, MOST_TEXT_BYTES)
            if (version := int(fields["format_version"])) > FORMAT_VERSION:
                raise ValueError(f"format {version} is newer than {FORMAT_VERSION}: upgrade transpose_ros")
            species = tuple(map(Species.of, fields["species"]))
            look = LookScales(**fields["second_look"]) if fields.get("second_look") else None
            manifest = cls(species, fields["min_score"], SpreadScales(**fields["spread_scales"]), look)
            sums = dict(fields.get("sha256", {}))
        for file in _summed_files(folder):
            _check_file(file, sums.get(file.name))
        for graph in (GRAPH, FUSION_GRAPH) if look else (GRAPH,):
            if not (folder / graph).is_file():
                raise ModelError(f"{folder / graph} is missing: copy the whole model folder")
        return manifest

    def write(self, folder: Path) -> None:
        """With the checksums of the graphs and weights that the folder holds by now."""
        sums = {file.name: _checksum(file.read_bytes()) for file in _summed_files(folder)}
        fields = {"format_version": FORMAT_VERSION, **asdict(self), "sha256": sums}
        (folder / MANIFEST).write_text(json.dumps(fields, indent=2) + "\n")


def gpu_graph(graph: Path) -> Path:
    """Where a model may keep the same network in half precision."""
    return graph.with_suffix(".gpu.onnx")


def shipped_model() -> Path:
    """`models/fast` in the checkout, or under `share/` in the prefix that pip or colcon installed to."""
    package = Path(__file__).resolve().parents[1]
    places = [package.parent / "models", *(parent / "share/transpose_ros/models" for parent in package.parents)]
    for place in places:
        if (place / "fast" / MANIFEST).is_file():
            return place / "fast"
    raise ModelError(f"the shipped model is missing from the install at {package}: reinstall, or name a model folder")


def _check_species(species: Species) -> None:
    # A name goes into Markdown and onto topics, where it must stay plain text.
    if not (isinstance(species.name, str) and re.fullmatch(r"\w+([ -]\w+)*", species.name)):
        raise ValueError(f"a class's name must be words of letters, digits and _, not {species.name!r}")
    if not (isinstance(species.symmetric, bool) and isinstance(species.taught, bool) and len(species.extents) == 3):
        raise ValueError(f"{species.name} needs three extents, and true or false, unquoted, for symmetric and taught")


def _summed_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.iterdir() if file.suffix in _SUMMED and file.is_file())


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _check_file(file: Path, checksum: str | None) -> None:
    is_graph = file.suffix == ".onnx"
    with reading(file, "part of this model", ModelError):
        data = read_bytes(file) if checksum or is_graph else b""
        if checksum and _checksum(data) != checksum:
            raise ValueError(
                f"it is damaged, cut off or another model's, by the checksum in {MANIFEST}. Copy the whole folder again"
            )
        if is_graph and _EXTERNAL_DATA.search(data):
            raise ValueError(
                "it keeps weights in other files, which are never read. `transpose export` writes one file"
            )
