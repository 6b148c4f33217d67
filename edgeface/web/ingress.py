"""The console inside Home Assistant, whose Supervisor logs users in and passes their requests on.

A session with the Supervisor is good for every app, and no header tells an administrator from a guest. So only listed
users are let in.
"""

import re

from cheroot.server import HeaderReader, HTTPConnection, HTTPRequest
from flask import g, request
from werkzeug import Response
from werkzeug.exceptions import Forbidden

from edgeface.web.site import site

_USER_ID, _USER_NAME = "X-Remote-User-Id", "X-Remote-User-Name"


class _ExactHeaders(HeaderReader):
    """The Supervisor drops a visitor's own user headers only in its own spelling. Any other would take their place."""

    def _transform_key(self, key_name: bytes) -> bytes:
        name = key_name.decode("latin-1")
        if (plain := name.strip().replace("_", "-").title()) in (_USER_ID, _USER_NAME) and name != plain:
            raise ValueError(f"Only Home Assistant may send {plain}. Remove it from the request.")
        return key_name.strip().title()


class _Request(HTTPRequest):
    header_reader = _ExactHeaders()


class Connection(HTTPConnection):
    """For the server behind ingress. WSGI would hide how a header was spelt."""

    RequestHandlerClass = _Request


def is_on() -> bool:
    return bool(site.gallery.settings.web_ingress)


def identify() -> None:
    """Only the connection's own address is believed: anyone can send the headers."""
    settings = site.gallery.settings
    if request.remote_addr != settings.web_ingress:
        raise Forbidden("This console is reached through Home Assistant. Open it from the sidebar there.")
    g.by_ingress = True  # A refusal too must show in the panel's frame.
    # WSGI gives a header's UTF-8 as Latin-1. Someone who logs in by a trusted network has an id and no user name.
    name = request.headers.get(_USER_NAME, "").encode("latin-1").decode(errors="replace")
    user_id = re.sub(r"\W", "", request.headers.get(_USER_ID, ""), flags=re.ASCII)
    if not user_id:
        raise Forbidden("Home Assistant did not say who you are. Reload its whole page.")
    listed = {one.strip().casefold() for one in settings.web_ingress_users} - {""}
    if listed & {name.casefold(), user_id.casefold()}:
        g.actor, g.role = f"Home Assistant user {user_id[:8]}", "admin"  # A name could be one that must be forgotten.
    elif request.endpoint != "static":  # The refusal has a style sheet.
        raise Forbidden(
            "You are not on this console's list of users yet. As an administrator of Home Assistant, open the edgeface "
            f"app's Configuration, add “{name or user_id}” to “Console users”, save, and restart the app."
        )


def allow_frame(response: Response) -> None:
    """Home Assistant shows the pages in a frame of their own origin."""
    policy = response.headers["Content-Security-Policy"].replace("frame-ancestors 'none'", "frame-ancestors 'self'")
    response.headers.update({"Content-Security-Policy": policy, "X-Frame-Options": "SAMEORIGIN"})
