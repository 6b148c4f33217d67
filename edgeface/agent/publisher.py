"""The listener that sends events to the broker."""

import logging

from edgeface.agent.listener import Listener
from edgeface.core.settings import Settings
from edgeface.core.types import Report
from edgeface.mqtt.address import Broker
from edgeface.mqtt.connection import Connection
from edgeface.mqtt.live import STALE_S, LiveEvents, status_topic

log = logging.getLogger(__name__)


class Publisher(Listener):
    def __init__(self, settings: Settings, broker: Broker, from_file: bool) -> None:
        """A file's frames can wait for the broker, at the start and the end; a camera's cannot."""
        self.connection = Connection(broker, settings.device, status_topic(settings.device))
        self.events = LiveEvents(self.connection)
        self._from_file = from_file

    def start(self) -> None:
        self.connection.start()
        if self._from_file:
            self.connection.tried.wait(3)

    def on_report(self, report: Report) -> None:
        self.events.send(report.event)

    def close(self) -> None:
        self.events.close(STALE_S if self._from_file else 0.7)
        self.connection.close()
        if self.events.dropped:
            log.warning(
                "%d events did not reach the broker at %s in time",
                self.events.dropped,
                self.connection.broker,
            )
