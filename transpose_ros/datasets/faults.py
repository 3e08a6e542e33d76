"""What becomes of a file that cannot be used: it ends the reading, or it is reported and the rest go on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from transpose_ros.perception.errors import InputError

OnFault = Callable[[InputError], None]


def refuse(error: InputError) -> None:
    raise error


@contextmanager
def passing_to(on_fault: OnFault) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        on_fault(error)
