"""The message from which Home Assistant makes a device and its entities."""

from collections.abc import Iterable
from typing import Any, get_args

from edgeface import __version__
from edgeface.core.settings import Settings
from edgeface.core.types import EventType
from edgeface.mqtt.connection import OFFLINE, ONLINE
from edgeface.mqtt.live import camera_topic, device_topic, event_topic, status_topic

CAMERA_PREFIX = "camera_"


def discovery_topic(settings: Settings) -> str:
    return f"{settings.discovery_prefix}/device/edgeface_{settings.device}/config"


def discovery(settings: Settings, cameras: Iterable[str]) -> dict[str, Any]:
    device = settings.device
    components: dict[str, dict[str, Any]] = {
        "visit": {
            "p": "event",
            "name": "Visit",
            "icon": "mdi:face-recognition",
            "state_topic": event_topic(device),
            "event_types": get_args(EventType),
        },
        "last_person": {
            "p": "sensor",
            "name": "Last person",
            "icon": "mdi:account",
            "state_topic": device_topic(device, "last_person"),
            "value_template": "{{ value_json.name }}",
            "json_attributes_topic": device_topic(device, "last_person"),
        },
        "stranger": {
            "p": "binary_sensor",
            "name": "Stranger",
            "device_class": "occupancy",
            "state_topic": device_topic(device, "stranger"),
        },
    }
    for camera in cameras:
        components[CAMERA_PREFIX + camera] = {
            "p": "binary_sensor",
            "name": f"Camera {camera}",
            "device_class": "connectivity",
            "entity_category": "diagnostic",
            "state_topic": camera_topic(device, camera),
            "payload_on": ONLINE,
            "payload_off": OFFLINE,
        }
    if settings.snapshots:
        components["snapshot"] = {"p": "image", "name": "Snapshot", "image_topic": device_topic(device, "snapshot")}
    for key, component in components.items():
        component["unique_id"] = f"edgeface/{device}/{key}"
        component["default_entity_id"] = f"{component['p']}.edgeface_{device}_{key}".lower().replace("-", "_")
    return {
        "dev": {"ids": f"edgeface_{device}", "name": f"edgeface {device}", "mdl": "edgeface", "sw": __version__},
        "o": {"name": "edgeface", "sw": __version__},
        "availability_topic": status_topic(device),
        "qos": 1,
        "cmps": components,
    }
