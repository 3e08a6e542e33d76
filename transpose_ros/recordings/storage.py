"""The messages in a ROS 2 bag: a folder, or a bare .mcap or .db3 file."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PosixPath
from typing import Any, NamedTuple
from urllib.parse import quote

from rosbags.rosbag2 import Reader
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from transpose_ros.perception.errors import InputError


class Record(NamedTuple):
    topic: str
    recorded_ns: int  # the recorder's clock, which need not be the one in the stamps
    message: Any  # None if its bytes are damaged


class Storage:
    def __init__(self, path: Path, reader: Reader) -> None:
        self.path, self._reader = path, reader
        # Bags from before Iron hold no definitions. The types read here are the same in every distribution.
        self._typestore = get_typestore(Stores.ROS2_HUMBLE)
        self.types = {each.topic: each.msgtype for each in reader.connections if each.msgcount}
        self.counts: Counter[str] = Counter()
        for each in reader.connections:
            self.counts[each.topic] += each.msgcount

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """The topics' messages in the order of recording, read as they are asked for."""
        connections = [each for each in self._reader.connections if each.topic in topics]
        with _naming_damage(self.path):
            for connection, recorded_ns, data in self._reader.messages(connections) if connections else ():
                try:
                    message = self._typestore.deserialize_cdr(data, connection.msgtype)
                except SerdeError:
                    message = None
                yield Record(connection.topic, recorded_ns, message)


@contextmanager
def open_storage(path: Path) -> Iterator[Storage]:
    if path.is_dir() and not (path / "metadata.yaml").exists():
        raise InputError(f"{path} has no metadata.yaml: give a .mcap or .db3 file in it, or run `ros2 bag reindex`")
    with _naming_damage(path):
        reader = Reader(_UriSafePath(path.absolute()))
        reader.open()
    try:
        if not reader.message_count:
            raise InputError(f"{path} is empty: it holds no messages")
        yield Storage(path, reader)
    finally:
        reader.close()


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise
    except Exception as error:  # SQLite, struct and each decompressor raise their own kinds through rosbags
        raise InputError(f"{path} is damaged, cut off or no ROS 2 bag: {error}") from error


class _UriSafePath(PosixPath):
    """rosbags formats a path into an SQLite URI as it is, where #, ? and % would name another file."""

    def __format__(self, _: str) -> str:
        return quote(bytes(self))
