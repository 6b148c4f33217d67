"""Results go to standard output, as text or one JSON object a line; progress goes to standard error."""

import json
import sys
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click

from edgeface.cli.leaving import answer_in_json
from edgeface.core.csv_text import write_csv
from edgeface.core.files import replacing

Item = TypeVar("Item")

NOBODY_ENROLLED = "Nobody is enrolled. Add someone with `edgeface enroll NAME PHOTO`."


def _note_json(_: click.Context, __: click.Parameter, wanted: bool) -> bool:
    if wanted:
        answer_in_json()
    return wanted


json_option = click.option("--json", "as_json", is_flag=True, callback=_note_json, help="Print one JSON object a line.")


def show(as_json: bool, record: dict[str, Any], text: str) -> None:
    line = json.dumps(record, ensure_ascii=False) if as_json else text
    if sys.stdout.isatty() and sys.stderr.isatty():
        click.echo("\r\x1b[K", nl=False, err=True)  # Clears a progress bar, which then draws itself again.
    # A file name that is not valid UTF-8 comes out as an escape, which JSON reads back.
    click.echo(line.encode(errors="backslashreplace"))


def with_code_if_any(result: Any, *also_if_any: str) -> dict[str, Any]:
    """Return the fields of an `Outcome` or an `Imported`. Only a refused one has a `code`."""
    return {key: value for key, value in result._asdict().items() if value or key not in ("code", *also_if_any)}


def progress(items: Iterable[Item], unit: str, total: int | None = None) -> Iterable[Item]:
    """Show a bar on a terminal, once the work has taken a second."""
    from tqdm import tqdm

    return tqdm(items, unit=f" {unit}", total=total, delay=1, disable=None, leave=False)


def confirm(action: str, question: str) -> None:
    if not sys.stdin.isatty():
        raise click.ClickException(f"{action} cannot be undone, and there is no terminal to ask on. Add --yes.")
    click.confirm(question, abort=True, err=True)


def counted(count: int, one: str, several: str | None = None) -> str:
    return f"{count} {one if count == 1 else several or one + 's'}"


def local_time(unix_s: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(unix_s))


def save_crops(folder: Path, crops: Mapping[str, bytes]) -> None:
    """Write {id: JPEG} as files that only this user can read."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    for name, crop in crops.items():
        with replacing(folder / f"{name}.jpg") as scratch:
            scratch.write_bytes(crop)


def print_csv(columns: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    write_csv(sys.stdout.buffer, columns, rows)
