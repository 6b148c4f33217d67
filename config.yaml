# The Home Assistant app. It lies here because the Supervisor builds the Dockerfile beside it. See docs/container.md.
name: edgeface
slug: edgeface
version: "0.2.0"
description: Names the people at your door, on this machine, and tells Home Assistant
arch: [aarch64, amd64]
services: ["mqtt:want"]
ingress: true
ingress_port: 8099
ingress_stream: true # Otherwise the Supervisor refuses an upload of over 16 MB.
panel_icon: mdi:face-recognition
video: true
tmpfs: true
ulimits: {memlock: -1} # So that faces stay out of the system's swap file
backup: cold
backup_exclude: ["models"]
options:
  console_users: []
  cameras: []
schema:
  console_users: [str]
  cameras:
    - name: match(^[A-Za-z0-9_-]{1,64}$)
      source: str
      user: str?
      password: password?
      rotation: list(0|90|180|270)?
      verify_certificate: bool?
      liveness: bool?
  device: match(^[A-Za-z0-9_-]{1,64}$)?
  snapshots: bool?
  liveness: bool?
  false_name_rate: float(0.000001,0.2)?
  visit_days: int(0,3650)?
  keep_strangers: bool?
