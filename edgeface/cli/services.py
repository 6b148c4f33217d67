"""The optional services that run beside the daemon, each imported only when it is switched on."""

from __future__ import annotations

from typing import TYPE_CHECKING

from edgeface.gallery.state import Gallery
from edgeface.store import fleet

if TYPE_CHECKING:
    from edgeface.agent.listener import Listener


def extra_listeners(gallery: Gallery) -> list[Listener]:
    if not fleet.is_paired(gallery.db):
        return []
    from edgeface.agent.syncing import Syncing

    syncing = Syncing(gallery)
    syncing.connect()
    return [syncing]
