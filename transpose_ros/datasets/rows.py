"""CSV files, as spreadsheets save them in any locale."""

import csv
import re
from collections.abc import Collection
from io import StringIO
from pathlib import Path

from transpose_ros.perception.files import MOST_TEXT_BYTES, read_bytes

Rows = dict[int, list[str]]  # by line


def read_rows(path: Path) -> Rows:
    """Without empty rows, comments, and the empty cells that pad a row."""
    text = read_bytes(path, 10 * MOST_TEXT_BYTES).decode("utf-8-sig", "replace")  # a column of notes may be in any
    if "\0" in text:
        raise ValueError("it is no UTF-8 text: save it as CSV UTF-8")
    # A decimal comma is as common as the mark between cells, so commas part cells only if nothing else does.
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    delimiter = next((mark for mark in ";\t|" if 2 * sum(mark in line for line in lines) > len(lines)), ",")
    reader, rows = csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True), {}
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not cells[0].startswith("# "):
                rows[reader.line_num] = cells
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}") from error
    return rows


def under_header(rows: Rows, names: Collection[str]) -> Rows:
    """The named columns, in that order, of the rows below the one that names most of them. A title may stand above."""
    lowered = {line: [cell.lower().lstrip("# ") for cell in cells] for line, cells in rows.items()}
    top = max(lowered, key=lambda line: len(set(names) & set(lowered[line])), default=0)
    header, chosen = lowered.get(top, []), {}
    for name in names:
        if header.count(name) != 1:
            raise ValueError(f"there is {'more than one' if name in header else 'no'} column '{name}'")
    for line, cells in rows.items():
        if line > top and lowered[line] != header:  # tables that were joined repeat it
            if len(cells) > len(header):
                raise ValueError(f"line {line} has more cells than the header: decimals take a point, not a comma")
            cells = cells + [""] * len(header)
            chosen[line] = [cells[header.index(name)] for name in names]
    return chosen


def number(cell: str) -> float:
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell):
        raise ValueError(f"the comma in {cell} may mark decimals or thousands: use a point for decimals, or none")
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise ValueError(f"'{cell}' is not a number") from None
