"""Topics, and the encryption of every payload on them."""

import os
from functools import cache
from typing import Any, Literal

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305  # A Pi 4 has no AES instructions.

from edgeface.sync.messages import Message

VERSION = 1
MAX_BYTES = 4 * 2**20
_HEAD_BYTES, _TAG_BYTES = 13, 16  # The head is the version, then the nonce.

Lane = Literal["up", "down", "join"]
DropCause = Literal["oversized", "malformed", "other_version", "wrong_key", "replayed", "unpaired", "flooded"]


class Dropped(Exception):
    """A message is not to be acted on."""

    def __init__(self, cause: DropCause) -> None:
        self.cause = cause


def topic(device: str, lane: Lane) -> str:
    return f"edgeface/{device}/sync/{lane}"


def nonce_of(payload: bytes) -> bytes:
    return payload[1:_HEAD_BYTES]


def wrap(key: bytes, to_topic: str, message: Message) -> bytes:
    return wrap_bytes(key, to_topic, msgspec.msgpack.encode(message))


def wrap_bytes(key: bytes, to_topic: str, plain: bytes) -> bytes:
    """The topic is authenticated too, so that a payload is worth nothing on any other."""
    head = bytes([VERSION]) + os.urandom(_HEAD_BYTES - 1)
    return head + ChaCha20Poly1305(key).encrypt(nonce_of(head), plain, head + to_topic.encode())


def unwrap(key: bytes, on_topic: str, payload: bytes, expected: Any) -> Any:
    """Return a message of the expected type or union, or raise Dropped. Nothing is parsed before it is authentic."""
    if len(payload) > MAX_BYTES:
        raise Dropped("oversized")
    if len(payload) < _HEAD_BYTES + _TAG_BYTES:
        raise Dropped("malformed")
    if payload[0] != VERSION:
        raise Dropped("other_version")
    head, body = payload[:_HEAD_BYTES], payload[_HEAD_BYTES:]
    try:
        return decode(ChaCha20Poly1305(key).decrypt(nonce_of(head), body, head + on_topic.encode()), expected)
    except InvalidTag:
        raise Dropped("wrong_key") from None


def decode(plain: bytes | msgspec.Raw, expected: Any) -> Any:
    try:
        return _decoder(expected).decode(plain)
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise Dropped("malformed") from None


@cache
def _decoder(expected: Any) -> msgspec.msgpack.Decoder:
    return msgspec.msgpack.Decoder(expected)
