"""The web console, its password, and scripts' tokens."""

import sys
import time
from contextlib import suppress

import click
from msgspec.structs import replace

from edgeface.cli.options import DEFAULT_WEB_PORT, RECOGNITION, with_gallery, with_settings
from edgeface.cli.output import json_option, local_time, show
from edgeface.cli.services import console_if_on
from edgeface.cli.stopping import Stopped
from edgeface.core.errors import needs_extra
from edgeface.core.settings import Settings
from edgeface.core.types import iso_time
from edgeface.gallery.state import Gallery
from edgeface.store import access


@click.group(invoke_without_command=True)
@with_settings("web_port", "web_address", *RECOGNITION)
def web(settings: Settings) -> None:
    """Serve the web console alone, until stopped. For live pictures, set web_port and use `edgeface run`.

    \b
    Start with:
      edgeface web password
      edgeface web --port 8080
    """
    context = click.get_current_context()
    if command := context.invoked_subcommand:
        context.default_map = {command: {"home": settings.home}}
        return
    with (
        console_if_on(replace(settings, web_port=settings.web_port or DEFAULT_WEB_PORT)),
        suppress(Stopped, KeyboardInterrupt),
    ):
        while True:
            time.sleep(1)  # A signal that lands on another thread is handled only between waits.


@web.command()
@with_gallery()
def password(gallery: Gallery) -> None:
    """Set the console's password, typed or piped in. It logs every browser out."""
    with needs_extra("web"):
        from edgeface.web.passwords import set_password
    if sys.stdin.isatty():
        given = click.prompt("New password", hide_input=True, confirmation_prompt=True, err=True)
    else:
        given = sys.stdin.buffer.readline(10_000).decode(errors="surrogateescape").rstrip("\r\n")
    set_password(gallery, given)
    click.echo("The password is set.", err=True)


@web.command()
@click.argument("name")
@json_option
@with_gallery()
def token(gallery: Gallery, name: str, as_json: bool) -> None:
    """Print a new token for a script. It cannot be shown again.

    \b
    Example:
      edgeface web token double-take
    """
    secret = access.add_token(gallery.db, name)
    gallery.record("made the token", target=name)
    show(as_json, {"name": name, "token": secret}, secret)


@web.command()
@json_option
@with_gallery()
def tokens(gallery: Gallery, as_json: bool) -> None:
    """List the tokens' names."""
    for name, created in access.tokens(gallery.db):
        show(as_json, {"name": name, "created": iso_time(created)}, f"{local_time(created)}  {name}")


@web.command("revoke")
@click.argument("name")
@json_option
@with_gallery()
def revoke_token(gallery: Gallery, name: str, as_json: bool) -> None:
    """Revoke a token."""
    access.revoke_token(gallery.db, name)
    gallery.record("revoked the token", target=name)
    show(as_json, {"revoked": name}, f"Revoked {name}")
