"""Figures as tables in the terminal."""

from rich.console import Console
from rich.table import Column, Table


def print_tables(tables: dict[str, dict[str, dict]]) -> None:
    """By title, column and measure."""
    for title, columns in tables.items():
        table = Table(*(Column(name, overflow="fold") for name in (title, *columns)))
        for measure in dict.fromkeys(measure for column in columns.values() for measure in column):
            table.add_row(measure, *(_number(column.get(measure)) for column in columns.values()))
        Console(markup=False, emoji=False).print(table)


def _number(value: float | None) -> str:
    return "-" if value is None else f"{round(value, 3 if value < 10 else 1):g}"
