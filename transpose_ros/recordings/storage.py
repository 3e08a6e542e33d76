"""The messages in a ROS 2 bag: a folder, or a bare .mcap or .db3 file."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PosixPath
from typing import Any, NamedTuple
from urllib.parse import quote

from rosbags.rosbag2 import Reader
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.files import read_text, yaml_documents

SUFFIXES = (".mcap", ".db3")
_PART_NUMBER = re.compile(r"_\d+$")  # which the recorder adds to the bag's name
_ZSTD = b"\x28\xb5\x2f\xfd"
_CURES = {
    ".mcap": "If its recorder was killed, `mcap recover` saves what it holds",
    ".db3": "If its recorder was killed, sqlite3's `.recover` saves what it holds",
    "": "Without its metadata.yaml, its files are read up to the first damaged one",
}


class Record(NamedTuple):
    topic: str
    recorded_ns: int  # the recorder's clock, which need not be the one in the stamps
    message: Any  # None if its bytes are damaged


class Storage:
    """`readers` are a bag's parts in order, and `damage` is why the next part could not be opened."""

    def __init__(self, readers: dict[Path, Reader], damage: InputError | None = None) -> None:
        self._readers, self._damage = readers, damage
        # Bags from before Iron hold no definitions. The types read here are the same in every distribution.
        self._typestore = get_typestore(Stores.ROS2_HUMBLE)
        connections = [each for reader in readers.values() for each in reader.connections]
        self.types = {each.topic: each.msgtype for each in connections if each.msgcount}
        self.counts: Counter[str] = Counter()
        for each in connections:
            self.counts[each.topic] += each.msgcount

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """The topics' messages in the order of recording, read as they are asked for."""
        for path, reader in self._readers.items():
            connections = [each for each in reader.connections if each.topic in topics]
            with _naming_damage(path):
                for connection, recorded_ns, data in reader.messages(connections) if connections else ():
                    yield Record(connection.topic, recorded_ns, self._message(data, connection.msgtype))
        if self._damage:
            raise self._damage

    def _message(self, data: bytes, kind: str) -> Any:
        try:
            return self._typestore.deserialize_cdr(data, kind)
        except SerdeError:
            if data[:4] == _ZSTD:
                raise InputError("the messages are compressed: give the bag's folder, with its metadata.yaml") from None
            return None


@contextmanager
def open_storage(path: Path) -> Iterator[Storage]:
    readers: dict[Path, Reader] = {}
    damage = None
    with ExitStack() as stack:
        for part in _parts(path):
            try:
                with _naming_damage(part):
                    readers[part] = stack.enter_context(Reader(_UriSafePath(part.absolute())))
            except InputError as error:
                damage = error
                break
        if not any(reader.message_count for reader in readers.values()):
            raise damage or InputError(f"{path} is empty: it holds no messages")
        yield Storage(readers, damage)


def _parts(path: Path) -> list[Path]:
    """What rosbags is to open. A recorder writes its metadata last, so one that was killed leaves only the files."""
    for log in path.glob("*.db3-wal") if path.is_dir() else [path.with_name(f"{path.name}-wal")]:
        if log.is_file() and log.stat().st_size:  # rosbags would pass over it in silence
            raise InputError(f"{log} holds messages that the bag lacks: run `sqlite3 FILE.db3 'pragma wal_checkpoint'`")
    if not path.is_dir():
        return [path]
    if (metadata := path / "metadata.yaml").exists():
        with _naming_damage(path):
            yaml_documents(read_text(metadata))  # for our limits, which rosbags' own parser lacks
        return [path]
    files = [file for file in path.glob("[!.]*") if file.suffix in SUFFIXES]
    if not files:
        raise InputError(f"{path} has no metadata.yaml, and no .mcap or .db3 file. Unpack any .zstd with `zstd -d`")
    if len({(_PART_NUMBER.sub("", file.stem), file.suffix) for file in files}) > 1:
        raise InputError(f"{path} has no metadata.yaml, and holds the files of several bags: give one of them")
    return sorted(files, key=lambda file: (len(file.name), file.name))


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (PermissionError, InputError):
        raise
    except Exception as error:  # SQLite, struct and each decompressor raise their own kinds through rosbags
        cause, cure = str(error).rstrip("."), _CURES["" if path.is_dir() else path.suffix]
        raise InputError(f"{path} is damaged, cut off or no ROS 2 bag: {cause}. {cure}") from error


class _UriSafePath(PosixPath):
    """rosbags formats a path into an SQLite URI as it is, where #, ? and % would name another file."""

    def __format__(self, _: str) -> str:
        return quote(bytes(self))
