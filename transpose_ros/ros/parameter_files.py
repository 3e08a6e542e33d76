"""What ROS leaves unsaid about a parameter file: where it fails to parse, and that none of it is for this node."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import yaml

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.files import read_text, reading

_KEY = "ros__parameters"
_KIND = "a parameter file"
# By the words of rcl's error.
_CURES = {
    "Sequence should be of same type": "give every number of the list a decimal point",
    "before ros__parameters": f"values go under `/**:` and then `{_KEY}:`, with two underscores",
    "No value at line": 'write "" for an empty value',
    "Error parsing a event": "indent with spaces and not tabs, close each quote and bracket, and save it as UTF-8",
}


def named_in(arguments: Sequence[str]) -> list[Path]:
    return [Path(path) for flag, path in pairwise(arguments) if flag == "--params-file"]


def explained(error: Exception) -> str:
    """One of rcl's errors, without the places in its source and with a cure."""
    text = re.sub(r", at \S+:\d+", "", str(error)).removeprefix("failed to initialize rcl: ")
    return "; ".join([text, *(cure for words, cure in _CURES.items() if words in text)])


def unused_sections(path: Path, node: str, names: Collection[str]) -> list[str]:
    """Warnings about a file that ROS has parsed. Raises InputError if all that it sets of `names` is for another node.

    A file may serve several nodes, so a section for another is no fault in itself.
    """
    with reading(path, _KIND):
        try:
            # Unlike ROS's parser, PyYAML takes a tab nowhere.
            documents = list(yaml.load_all(read_text(path).replace("\t", " "), yaml.BaseLoader))
        except yaml.YAMLError as error:
            raise ValueError(error) from error
        sections = [each for document in documents for each in _sections(document, "")]
    groups = {name.partition(".")[0] for name in names}
    ours = [(key, known) for key, given in sections if 2 * len(known := given & groups) > len(given)]
    strays = " and ".join(key for key, _ in ours if not _matches(key, node))
    applied = {key: given & groups for key, given in sections if _matches(key, node)}
    cure = f"this node is {node}: write /** as the key"
    if strays and not any(applied.values()):
        raise InputError(f"{path} is for {strays}, but {cure}")
    if strays and not any(applied[key] for key in applied if key != "/**"):
        return [f"{path}: the part for {strays} is not used, since {cure}"]
    return [] if applied else [f"{path} sets nothing for {node}: write /** as the key"]


def _sections(tree: object, key: str) -> Iterator[tuple[str, set[str]]]:
    """Each node's name as the file spells it, with the first parts of its parameters' names."""
    for name, below in tree.items() if isinstance(tree, dict) else ():
        if name == _KEY:
            yield key, {each.partition(".")[0] for each in below} - {"use_sim_time"}
        else:
            yield from _sections(below, f"{key}/{name.strip('/')}")


def _matches(key: str, node: str) -> bool:
    """As in rclpy, `*` stands for one part of a name and `**` for any number."""
    parts = {"*": r"/\w+", "**": r"(/\w+)*"}
    return (
        re.fullmatch("".join(parts.get(part, "/" + re.escape(part)) for part in key.split("/")[1:]), node) is not None
    )
