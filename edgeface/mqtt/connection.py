"""A broker connection that keeps itself up on a thread of its own, and never makes a caller wait.

Every attempt gets a fresh paho client: a reused one would send its old messages again, however late.
"""

import logging
import secrets
import socket
import threading
from collections.abc import Callable
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from edgeface.mqtt.address import Broker

ONLINE, OFFLINE = "online", "offline"
_KEEPALIVE_S = 15
_RETRY_S = (0.25, 0.5, 1, 2, 4)
_MOST_UNSENT = 1000
_UNSUPPORTED_VERSION = 132

log = logging.getLogger(__name__)


class Connection:
    def __init__(self, broker: Broker, name: str, status_topic: str | None = None) -> None:
        """`status_topic` is retained: online while connected, and offline after, by last will if need be."""
        self.broker = broker
        self.connected = threading.Event()
        self.tried = threading.Event()  # The first attempt is over, for better or worse.
        self.fault: str | None = None
        self.on_connect: list[Callable[[], None]] = []
        # Random, because cloned SD cards share every name, and two clients with one id evict each other.
        self._client_id = f"edgeface-{name}-{secrets.token_hex(4)}"
        self._status_topic = status_topic
        self._handlers: dict[str, Callable[[str, bytes], None]] = {}
        self._protocol = paho.MQTTv5
        self._client: paho.Client | None = None
        self._answered = threading.Event()
        self._ended, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._stay_connected, name=f"mqtt-{name}", daemon=True)

    def subscribe(self, topic: str, handler: Callable[[str, bytes], None]) -> None:
        """Call this before `start`. The handler gets topic and payload, on the network thread."""
        self._handlers[topic] = handler

    def start(self) -> None:
        self._thread.start()

    def publish(self, topic: str, payload: bytes | str, retain: bool = False, expiry_s: int | None = None) -> bool:
        """Hand a message over at QoS 1. Returns False, and keeps nothing, while there is no connection."""
        client, properties = self._client, None
        if not client or not self.connected.is_set():
            return False
        if expiry_s and self._protocol == paho.MQTTv5:
            properties = Properties(PacketTypes.PUBLISH)
            properties.MessageExpiryInterval = expiry_s
        return client.publish(topic, payload, 1, retain, properties).rc == paho.MQTT_ERR_SUCCESS

    def round_trip(self, timeout_s: float) -> bool:
        """Return whether the broker answers now, which also means that it has read all sent before."""
        client = self._client
        if not client or not self.connected.is_set():
            return False
        self._answered.clear()
        client.unsubscribe("edgeface/round-trip")  # The one request that any broker answers, to no effect
        return self._answered.wait(timeout_s)

    def close(self) -> None:
        if self._status_topic:
            self.publish(self._status_topic, OFFLINE, retain=True)
        self.round_trip(0.5)
        self._closing.set()
        self._ended.set()
        if self._thread.is_alive():
            self._thread.join(0.3)

    def _stay_connected(self) -> None:
        failures = 0
        while not self._closing.is_set():
            protocol = self._protocol
            failures = 0 if self._session() else failures + 1
            if self._protocol == protocol:  # Otherwise the older version is tried at once.
                self.tried.set()
                self._closing.wait(_RETRY_S[min(failures, len(_RETRY_S) - 1)])

    def _session(self) -> bool:
        """Connect, and return when that has failed (False) or ended (True)."""
        self._ended.clear()
        try:
            self._client = client = self._new_client()
            client.connect(self.broker.host, self.broker.port, _KEEPALIVE_S)
        except OSError as error:
            self._report(f"cannot be reached ({error.strerror or error})")
            return False
        client.loop_start()
        if not self._closing.is_set():
            self._ended.wait()
        was_connected = self.connected.is_set()
        self.connected.clear()
        client.disconnect()
        client.loop_stop()
        if was_connected and not self._closing.is_set():
            self._report("was lost")
        return was_connected

    def _new_client(self) -> paho.Client:
        client = paho.Client(
            CallbackAPIVersion.VERSION2, self._client_id, protocol=self._protocol, reconnect_on_failure=False
        )
        client.max_inflight_messages_set(_MOST_UNSENT)  # All go out in order, so that a round trip covers them.
        client.max_queued_messages_set(_MOST_UNSENT)
        if self.broker.user:
            client.username_pw_set(self.broker.user, self.broker.password)
        if self.broker.tls:
            client.tls_set()
        if self._status_topic:
            client.will_set(self._status_topic, OFFLINE, qos=1, retain=True)
        client.on_socket_open = _send_without_delay
        client.on_connect = self._connected
        client.on_disconnect = lambda *_: self._ended.set()
        client.on_unsubscribe = lambda *_: self._answered.set()
        client.on_message = self._received
        return client

    def _connected(self, client: paho.Client, _: Any, __: Any, reason: Any, ___: Any) -> None:
        if reason.is_failure:
            if reason.value == _UNSUPPORTED_VERSION and self._protocol == paho.MQTTv5:
                self._protocol = paho.MQTTv311
            else:
                self._report(f"refused the connection ({reason})")
            self._ended.set()
            return
        if self.fault:
            log.info("The broker at %s is back", self.broker)
        self.fault = None
        for topic in self._handlers:
            client.subscribe(topic, 1)
        if self._status_topic:
            client.publish(self._status_topic, ONLINE, 1, retain=True)
        self.connected.set()
        for callback in self.on_connect:
            _guarded(callback)
        self.tried.set()

    def _received(self, _: paho.Client, __: Any, message: paho.MQTTMessage) -> None:
        for pattern, handler in self._handlers.items():
            if paho.topic_matches_sub(pattern, message.topic):
                _guarded(handler, message.topic, message.payload)

    def _report(self, fault: str) -> None:
        if fault != self.fault:
            log.warning("The broker at %s %s. Check its address and login; edgeface keeps trying.", self.broker, fault)
        self.fault = fault


def _send_without_delay(_: paho.Client, __: Any, opened: Any) -> None:
    opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Nagle's algorithm costs 40 ms a round trip.


def _guarded(callback: Callable[..., None], *arguments: Any) -> None:
    """An exception would end paho's thread while the client still looked connected."""
    try:
        callback(*arguments)
    except Exception:
        log.exception("A handler of MQTT messages failed")
