"""Writes a table as text in which every value is under its column."""

from dataclasses import dataclass
from itertools import zip_longest

from lastword.knowledge.readers.sections import MAX_TEXT_CHARS, Unreadable, check_length
from lastword.knowledge.readers.splitting import MAX_TABLE_HEADER_BYTES

_MAX_CELLS = 200_000


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    columns: int
    rows: int


def table_text(rows: list[list[Cell]], header_rows: int) -> str:
    grid = _unmerge(rows)
    columns = zip_longest(*grid[:header_rows], fillvalue="")
    names, body = [" ".join(dict.fromkeys(filter(None, column))) for column in columns], grid[header_rows:]
    if body and (len(_line(names).encode()) > MAX_TABLE_HEADER_BYTES or len(names) > 20):
        # The header is too long to repeat in each passage, so each value is named instead.
        check_length(len(body) * len(_line(names)))
        named = (zip_longest(names, row, fillvalue="") for row in body)
        return "\n".join("; ".join(f"{name}: {value}" for name, value in row if value) for row in named)
    return "\n".join(map(_line, [names, ["---"] * len(names), *body] if names else body))


def _line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _unmerge(rows: list[list[Cell]]) -> list[list[str]]:
    """Repeats a merged cell in each place that it covers."""
    grid, places, chars = [dict[int, str]() for _ in rows], 0, 0
    for number, row in enumerate(rows):
        column = 0
        for cell in row:
            while column in grid[number]:
                column += 1
            for covered in grid[number : number + cell.rows]:
                covered.update(dict.fromkeys(range(column, column + cell.columns), cell.text))
                places, chars = places + cell.columns, chars + cell.columns * len(cell.text)
                if places > _MAX_CELLS or chars > MAX_TEXT_CHARS:
                    raise Unreadable(f"A table in it is past the limit of {_MAX_CELLS:,} cells or 10 MB. Split it.")
    return [[row.get(column, "") for column in range(max(row, default=-1) + 1)] for row in grid]
