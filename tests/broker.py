"""A real mosquitto on loopback, and a subscriber to it."""

import getpass
import os
import shutil
import signal
import socket
import subprocess
import threading

import pytest
from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion

from tests.support import free_port, wait_for


class Mosquitto:
    def __init__(self, folder, options="allow_anonymous true"):
        self.program = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")
        if not self.program:
            pytest.skip("needs mosquitto: `sudo apt install mosquitto`")
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.config = folder / f"mosquitto-{self.port}.conf"
        self.config.write_text(
            f"user {getpass.getuser()}\nset_tcp_nodelay true\nlistener {self.port} 127.0.0.1\n{options}\n"
        )
        self.process = None
        self.subscribers = []

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        for subscriber in self.subscribers:
            subscriber.close()
        self.kill()

    def start(self):
        self.process = subprocess.Popen([self.program, "-c", self.config], stderr=subprocess.DEVNULL)
        wait_for(self._listening)

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def subscribe(self, topic="#", prepare=None):
        self.subscribers.append(Subscriber(self.port, topic, prepare))
        return self.subscribers[-1]


class Subscriber:
    def __init__(self, port, topic, prepare=None):
        self.messages = []
        self.subscribed = threading.Event()
        self.client = paho.Client(CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5)
        self.client.reconnect_delay_set(0.05, 0.05)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, 1)
        self.client.on_subscribe = lambda *_: self.subscribed.set()
        self.client.on_message = lambda _, __, message: self.messages.append(message)
        if prepare:
            prepare(self.client)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        assert self.subscribed.wait(30)

    def payloads(self, topic):
        return [message.payload for message in self.messages if paho.topic_matches_sub(topic, message.topic)]

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()
