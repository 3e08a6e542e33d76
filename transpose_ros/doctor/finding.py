"""The outcome of one check."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "warning", "fault"]  # with a fault there are no poses, or none to trust
    part: str
    text: str
