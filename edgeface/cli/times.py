"""--since and --until."""

import re
import time
from datetime import datetime

import click

from edgeface.core.errors import EdgefaceError

_UNIT_S = {"m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}

since_option = click.option(
    "--since", metavar="WHEN", help="30m, 12h, 7d or 2w ago, or 2027-01-31, or '2027-01-31 18:00'."
)
until_option = click.option("--until", metavar="WHEN", help="Likewise. A date alone includes that day.")


def moment(flag: str, text: str | None, day_end: bool = False) -> float | None:
    """Return Unix seconds. A time without a zone is local."""
    if text is None:
        return None
    if ago := re.fullmatch(r"([0-9]{1,6}) ?([mhdw])", text := text.strip()):
        return time.time() - int(ago[1]) * _UNIT_S[ago[2]]
    try:
        whole_day = day_end and re.fullmatch(r"\d{4}-\d\d-\d\d", text)
        return datetime.fromisoformat(f"{text} 23:59:59.999999" if whole_day else text).timestamp()
    except (ValueError, OverflowError, OSError):
        raise EdgefaceError(
            f"{flag} {text!r} is not a time. Write 12h, 7d, 2027-01-31 or '2027-01-31 18:00'."
        ) from None
