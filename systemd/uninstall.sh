#!/usr/bin/env bash
# Remove the edgeface service. The gallery, history and settings stay, unless told to purge.
set -euo pipefail

case "$*" in
  "" | --purge) ;;
  *) echo "Usage: sudo $0 [--purge]" >&2 && exit 2 ;;
esac
[ "$(id -u)" = 0 ] || { echo "edgeface: Removing needs root. Run: sudo $0 $*" >&2 && exit 1; }

for unit in /etc/systemd/system/edgeface{,-indexer}.service; do
  [ -e "$unit" ] || continue
  [ ! -d /run/systemd/system ] || systemctl stop "${unit##*/}"
  systemctl --quiet disable "${unit##*/}"
  rm "$unit"
done
[ ! -d /run/systemd/system ] || systemctl daemon-reload
rm -rf /opt/edgeface /usr/local/bin/edgeface

if [ "$*" = --purge ]; then
  rm -rf /var/lib/edgeface{,-indexer} /etc/edgeface /etc/systemd/system/edgeface{,-indexer}.service.d
  ! id edgeface >/dev/null 2>&1 || userdel edgeface
  echo "edgeface is removed, with the gallery, history and settings of this machine's door and indexer."
else
  echo "edgeface is removed. /var/lib/edgeface and /etc/edgeface keep the gallery and settings; --purge deletes them."
fi
