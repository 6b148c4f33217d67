"""Which listeners a running daemon has, given its settings and its surroundings."""

import logging
import os

from edgeface.agent.listener import Listener
from edgeface.agent.listeners.recorder import Recorder
from edgeface.agent.listeners.returning import Returning
from edgeface.agent.listeners.spare_keeper import SpareKeeper
from edgeface.agent.listeners.status import StatusFile, status_path
from edgeface.agent.listeners.watchdog import Watchdog, is_supervised
from edgeface.core.swap import may_be_swapped
from edgeface.gallery.state import Gallery

log = logging.getLogger(__name__)


def standard_listeners(gallery: Gallery, from_file: bool) -> list[Listener]:
    """The publisher comes early, so that only its picture delays an event. Each part is imported only if it is on."""
    settings, publisher = gallery.settings, None
    listeners: list[Listener] = [Returning(gallery)]
    if settings.broker:
        from edgeface.agent.listeners.home_assistant import HomeAssistant
        from edgeface.agent.listeners.last_seen import LastSeen
        from edgeface.agent.listeners.publisher import Publisher
        from edgeface.agent.listeners.snapshots import Snapshots
        from edgeface.mqtt.address import broker_from

        if broker := broker_from(settings):
            publisher = Publisher(settings, broker, from_file)
            if settings.home_assistant and settings.snapshots:
                listeners.append(Snapshots(settings.device, publisher))
            listeners.append(publisher)
            if settings.home_assistant:
                listeners += HomeAssistant(gallery, publisher), LastSeen(gallery, publisher)
    listeners.append(Recorder(settings, None if from_file else 0.4, gallery.db.on_spare))
    if not gallery.db.on_spare:
        listeners.append(SpareKeeper(settings.home, None if from_file else 0.2))
    if settings.metrics_port:
        from edgeface.agent.listeners.metrics import Metrics

        listeners.append(Metrics(settings, publisher))
    return listeners


def supervision_listeners() -> list[Listener]:
    """They last over a change of settings, or systemd would hear that the service is stopping."""
    listeners: list[Listener] = []
    if is_supervised():
        if may_be_swapped():
            log.warning(
                "Faces and keys may reach the swap file. Install with systemd/install.sh, "
                "give a container `--ulimit memlock=-1`, or turn swap off."
            )
        if systemd := os.environ.get("NOTIFY_SOCKET"):
            listeners.append(Watchdog(systemd))
        if path := status_path():
            listeners.append(StatusFile(path))
    return listeners
