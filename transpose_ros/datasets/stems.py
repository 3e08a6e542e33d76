"""Tables of where the stem or calyx is on real fruit: what teaches and tests orientation outside renders."""

from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from transpose_ros.datasets.faults import OnFault, passing_to, refuse
from transpose_ros.datasets.labelled import Labelled, Thing
from transpose_ros.datasets.rows import number, read_rows, under_header
from transpose_ros.perception.boxes import areas, middles
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.files import reading
from transpose_ros.perception.geometry import unit
from transpose_ros.perception.species import LABELS, SPECIES

_COLUMNS = "image", "class", "end", "x0", "y0", "x1", "y1", "x", "y"
_ENDS = {"stem": 1, "calyx": -1}
SUNK = 0.9  # an end's distance from the centre, in half lengths: most lie in a hollow


@dataclass(frozen=True)
class Stem:
    photo: Labelled  # with this fruit alone
    end: np.ndarray  # a pixel
    sign: int  # 1 if that end is the stem's, and -1 if it is the calyx

    @property
    def direction(self) -> np.ndarray:
        """In the image, from the middle of the box towards the stem, in pixels."""
        return self.sign * (self.end - middles(self.photo.boxes)[0])

    @property
    def axis(self) -> np.ndarray:
        """In the ray's frame. An end that shows within the outline leans towards the camera."""
        (label,), box = self.photo.labels, self.photo.boxes
        if not SPECIES[label].symmetric:  # a banana's stalk lies off its axis, so this only tells its ends apart
            return unit(np.append(self.direction, 0))
        length = SPECIES[label].size_of_outline(np.sqrt(areas(box)[0])) * SPECIES[label].extents[2]
        flat = self.direction / max(SUNK * length / 2, np.linalg.norm(self.direction))
        return np.append(flat, -self.sign * np.sqrt(max(1 - flat @ flat, 0)))


def read_stems(table: Path, folders: list[Path], on_fault: OnFault = refuse) -> list[Stem]:
    """Rows of image, class, x0, y0, x1, y1, end, x, y. An image is sought beside the table, then under each folder."""
    with reading(table, "a table of stems"):
        rows = under_header(read_rows(table), _COLUMNS)
    if not rows:
        raise InputError(f"{table} lists no fruit")
    stems = []
    for line, cells in rows.items():
        with passing_to(on_fault), reading(f"{table}, line {line}", "a stem"):
            stems.append(_stem(cells, [table.parent, *folders]))
    return stems


def _stem(cells: list[str], folders: list[Path]) -> Stem:
    image, name, end = PureWindowsPath(cells[0]).as_posix(), cells[1].lower(), cells[2].lower()
    path = next((folder / image for folder in folders if (folder / image).is_file()), None)
    numbers = np.array([number(cell) for cell in cells[3:]])
    if path is None:
        raise ValueError(f"'{cells[0]}' is in none of {', '.join(map(str, folders))}")
    if name not in LABELS or end not in _ENDS:
        raise ValueError(f"the class must be one of {', '.join(LABELS)}, and the end stem or calyx")
    if not (np.isfinite(numbers).all() and (numbers[2:4] > numbers[:2]).all()):
        raise ValueError("the numbers must be finite, with x1 and y1 above x0 and y0")
    return Stem(Labelled(path, (Thing(name, numbers[:4]),)), numbers[4:], _ENDS[end])
