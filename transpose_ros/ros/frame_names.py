"""The names of the fruit's TF frames."""

import re
from collections import deque
from collections.abc import Sequence

POOL = 64

_NAME = re.compile(r"(.*/)?fruit_\d+")


def is_fruit_frame(name: str) -> bool:
    """Whether this node, or one for another camera, gave the name."""
    return _NAME.fullmatch(name) is not None


class FrameNames:
    """A fruit keeps its name while it is published.

    TF never forgets a name, so they come from a pool, which grows only while more fruit are published at once. The
    name that has been free longest goes first, since TF would interpolate between its old fruit and its new one.
    """

    def __init__(self) -> None:
        self._free = deque(range(POOL))
        self._taken: dict[int | None, int] = {}

    def assign(self, ids: Sequence[int | None], prefix: str) -> list[str]:
        """The names of the fruit that are published now. Those of all others become free."""
        for gone in sorted(self._taken.keys() - set(ids), key=self._taken.__getitem__):
            self._free.append(self._taken.pop(gone))
        for each in ids:
            if each not in self._taken:
                self._taken[each] = self._free.popleft() if self._free else len(self._taken)
        return [f"{prefix.strip('/')}/fruit_{self._taken[each]}".lstrip("/") for each in ids]
