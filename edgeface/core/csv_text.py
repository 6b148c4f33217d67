"""Writing CSV that a spreadsheet opens as it was meant."""

import csv
import io
import re
from collections.abc import Iterable
from typing import IO, Any

_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@])")
_NUMBER_OR_DATE = re.compile(r"(?![1-9]\d{0,10}$|0$)\d[\d.,:/eE+-]*")


def write_csv(file: IO[bytes], columns: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    """Streamed, as there may be millions. Without the mark, Excel reads UTF-8 as its local code page."""
    writer = csv.writer(text := io.TextIOWrapper(file, "utf-8", newline=""))
    try:
        text.write("\ufeff")
        writer.writerow(columns)
        writer.writerows(map(_inert, rows))
    finally:
        text.detach()  # The file stays open.


def id_cell(external_id: str | None) -> str | None:
    """A spreadsheet would turn 007 into 7, round a long number, and read 1E5 or 3-12 as a number or a date."""
    if external_id and _NUMBER_OR_DATE.fullmatch(external_id):
        return f"'{external_id}"
    return external_id


def _inert(row: Iterable[Any]) -> list[Any]:
    """A spreadsheet would run text that starts like a formula, also after a semicolon where that is its separator."""
    return [
        _FORMULA.sub(r"\1'", cell) if isinstance(cell, str) and (";" in cell or not cell[:1].isalnum()) else cell
        for cell in row
    ]
