"""Users' files as bytes, text, JSON and YAML, within limits that keep a wrong file from taking all memory."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from yaml.reader import Reader, ReaderError

from transpose_ros.perception.errors import InputError

MOST_BYTES = 1_000_000_000  # of an image, a graph or JSON labels; COCO's own largest file has half as many
MOST_TEXT_BYTES = 10_000_000
MOST_LEVELS, MOST_VALUES = 32, 500_000  # in YAML, counting each alias as what it stands for

_OPENCV_HEADER = re.compile(r"^%YAML:.*", re.MULTILINE)  # which is no valid directive
_BaseLoader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


@contextmanager
def reading(source: object, kind: str, refusal: type[InputError] = InputError) -> Iterator[None]:
    """Turns whatever a malformed file causes into an error that names it. One that a block inside named passes."""
    lead = f"{source}: not usable as {kind}"
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise refusal(f"{lead}: {error} is missing") from error
    except RecursionError as error:
        raise refusal(f"{lead}: it is nested too deeply") from error
    except MemoryError as error:
        raise refusal(f"{lead}: it does not fit in memory") from error
    except OSError as error:
        raise refusal(f"{lead}: {error.strerror if error.filename == str(source) else error}") from error
    except (TypeError, ValueError, AttributeError, IndexError, ArithmeticError, SyntaxError) as error:
        raise refusal(f"{lead}: {error}") from error


def read_bytes(path: str | Path, most: int = MOST_BYTES) -> bytes:
    size = Path(path).stat().st_size
    with Path(path).open("rb") as file:
        data = file.read(size if Path(path).is_file() else most + 1) if size <= most else b""  # a pipe has no size
    if max(size, len(data)) > most:
        raise ValueError(f"it is larger than the limit of {most // 10**6:,} MB")
    return data


def read_text(path: str | Path) -> str:
    """UTF-8 or UTF-16, as Windows' editors and shells save them."""
    data = read_bytes(path, MOST_TEXT_BYTES)
    try:
        return Reader(data).prefix(len(data)).strip("\ufeff\0")
    except ReaderError as error:
        raise ValueError(f"it is no UTF-8 text, from position {error.position}: save it as UTF-8") from error


def read_json(path: Path, most: int = MOST_BYTES) -> Any:
    try:
        return json.loads(read_bytes(path, most))
    except UnicodeDecodeError as error:
        raise ValueError(f"it is no UTF-8 text, from position {error.start}: save it as UTF-8") from error


def yaml_documents(text: str) -> list[dict]:
    """Those that hold named fields. Values stay text and tags are ignored, so that `no` or `010` is what was typed."""
    text = _OPENCV_HEADER.sub("", text).replace("\xa0", " ").expandtabs(2)  # as ROS indents
    try:
        _check_extent(text)
        documents = [each for each in yaml.load_all(text, _Loader) if isinstance(each, dict)]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(f"line {line} is no valid YAML: {error.problem} {error.context or ''}".strip()) from error
    if not documents:
        raise ValueError("it holds no named fields")
    return documents


class _Loader(_BaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        fields = super().construct_mapping(node, deep)
        for key, value in node.value:
            if self.construct_object(value) != fields[key.value]:
                raise ValueError(f"'{key.value}' on line {key.start_mark.line + 1} is given again, with another value")
        return fields


def _check_extent(text: str) -> None:
    """On the parser's events, since building the values is what would exhaust the stack or the memory."""
    count, sizes = 0, dict[str | None, int]()
    opened: list[tuple[str | None, int]] = []  # each level's anchor, and the count before it
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = count - before
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else isinstance(event, yaml.NodeEvent)
        if len(opened) > MOST_LEVELS:
            raise ValueError(f"it is nested deeper than the limit of {MOST_LEVELS} levels")
        if count > MOST_VALUES:
            raise ValueError(f"with its aliases written out, it is past the limit of {MOST_VALUES:,} values")
