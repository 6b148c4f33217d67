"""The web console, its password, and scripts' tokens."""

import signal
import sys
import threading
from typing import Any

import click

from edgeface.cli.options import PATH, with_gallery
from edgeface.cli.output import json_option, local_time, show
from edgeface.cli.services import console_if_on
from edgeface.core.errors import needs_extra
from edgeface.core.settings import load_settings
from edgeface.core.types import iso_time
from edgeface.gallery.state import Gallery
from edgeface.store import access

DEFAULT_PORT = 8080


@click.group(invoke_without_command=True)
@click.option("--port", "web_port", type=click.IntRange(1, 65535), help=f"The port.  [default: {DEFAULT_PORT}]")
@click.option("--address", "web_address", help="Where to listen. Beyond loopback it uses TLS.  [default: 127.0.0.1]")
@click.option("--home", type=PATH, help="The state folder.")
def web(**flags: Any) -> None:
    """Serve the web console alone, until stopped. For live pictures, set web_port and use `edgeface run`.

    \b
    Start with:
      edgeface web password
      edgeface web --port 8080
    """
    context = click.get_current_context()
    if command := context.invoked_subcommand:
        context.default_map = {command: {"home": flags["home"]}}
        return
    stopping = threading.Event()
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: stopping.set())
    flags["web_port"] = load_settings(**flags).web_port or DEFAULT_PORT
    with console_if_on(load_settings(**flags)):
        while not stopping.wait(1):  # A signal that lands on another thread is handled only between waits.
            pass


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
    """Print a new token for a script. It cannot be shown again."""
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
