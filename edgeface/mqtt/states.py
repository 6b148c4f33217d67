"""Topics of which only the latest value matters. After an outage the broker gets that, and no history."""

import threading

from edgeface.mqtt.connection import Connection
from edgeface.mqtt.live import STALE_S


class States:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._values: dict[str, tuple[bytes | str, bool]] = {}  # topic: (payload, retain)
        self._unsent: dict[str, tuple[bytes | str, bool]] = {}
        self._changed, self._closing = threading.Condition(), False
        connection.on_connect.append(self._send_all)
        self._thread = threading.Thread(target=self._send_for_ever, name="states", daemon=True)
        self._thread.start()

    def set(self, topic: str, payload: bytes | str, retain: bool = True) -> None:
        """Send it now if it is new, and on each later connection. Never waits."""
        with self._changed:
            if self._values.get(topic) != (payload, retain):
                self._values[topic] = self._unsent[topic] = payload, retain
                self._changed.notify()

    def repeat(self, *topics: str) -> None:
        """Send these again, or all."""
        with self._changed:
            self._unsent |= {topic: value for topic, value in self._values.items() if not topics or topic in topics}
            self._changed.notify()

    def close(self, patience_s: float) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(patience_s)

    def _send_all(self) -> None:
        with self._changed:
            self._send(self._values)

    def _send(self, values: dict[str, tuple[bytes | str, bool]]) -> None:
        for topic, (payload, retain) in values.items():
            self._connection.publish(topic, payload, retain)
        self._unsent.clear()

    def _send_for_ever(self) -> None:
        while self._unsent or not self._closing:
            with self._changed:
                self._changed.wait_for(lambda: self._unsent or self._closing)
            # A frozen broker would deliver on waking what is no longer true: ask it first.
            answering = self._connection.round_trip(STALE_S)
            with self._changed:
                if answering:
                    self._send(self._unsent)
                elif self._closing:
                    return
                else:
                    self._changed.wait(1)
