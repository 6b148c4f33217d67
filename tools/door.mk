# Checks of the service against real parts. Those that need a Debian tree need root, on Debian or Ubuntu.
TREES ?= /var/tmp/edgeface-trees
CHECK := TREES=$(TREES) $(BIN)/pytest --quiet --capture=no --tb=short tests/door/check
APT_GET := DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends
need = command -v $(1) >/dev/null || { $(APT_GET) update && $(APT_GET) install $(2) >/dev/null; }

.PHONY: pins benchmark-decoding benchmark-waiting check-picamera check-systemd check-rtsp check-home-assistant check-soak check-idle check-streams check-arm check-container check-ingress

pins: setup
	tools/door/pin.sh

benchmark-decoding: setup
	$(WITH_MODELS) OPENBLAS_NUM_THREADS=1 $(BIN)/python -m tools.door.decoding $(DATA)

benchmark-waiting: setup mosquitto $(TREES)/mediamtx.done
	$(CHECK)_endurance.py -k nobody_looking

check-picamera: setup mosquitto $(TREES)/trixie.done
	$(CHECK)_systemd.py -k "picamera2 and trixie"

check-systemd: setup mosquitto $(TREES)/trixie.done $(TREES)/bookworm.done
	$(CHECK)_systemd.py -k "not ((picamera2 or first_release) and bookworm)"

check-rtsp: setup mosquitto $(TREES)/mediamtx.done
	$(CHECK)_rtsp.py -k "not four_streams"

check-streams: setup mosquitto $(TREES)/mediamtx.done
	$(CHECK)_rtsp.py -k four_streams

check-home-assistant: setup mosquitto $(TREES)/home-assistant.done
	$(CHECK)_home_assistant.py

check-soak: setup mosquitto $(TREES)/mediamtx.done
	$(CHECK)_endurance.py -k soak

check-idle: setup mosquitto
	$(CHECK)_endurance.py -k idle

check-arm: setup $(TREES)/arm-bookworm.done $(TREES)/arm-trixie.done
	$(CHECK)_arm.py

check-container: setup mosquitto $(TREES)/mediamtx.done $(TREES)/base.done
	@$(call need,buildah,buildah)
	@$(call need,ip,iproute2)
	tools/door/make-images.sh $(TREES)
	unshare --net --mount env $(CHECK)_container.py

# The other browser tests always run behind ingress.
check-ingress: setup mosquitto
	BEHIND_INGRESS=1 $(BIN)/pytest --quiet --tb=short $$(grep -l 'log_in(' tests/web/test_*.py)

$(TREES)/trixie.done $(TREES)/bookworm.done $(TREES)/base.done: $(TREES)/%.done:
	@$(call need,debootstrap,debootstrap)
	tools/door/make-tree.sh $* $(TREES)/$*
	touch $@

$(TREES)/arm-%.done:
	@$(call need,debootstrap,debootstrap)
	@$(call need,qemu-aarch64-static,qemu-user-static)
	mkdir -p $(TREES)
	debootstrap --arch=arm64 --variant=minbase --download-only --include=python3,libstdc++6 $* $(TREES)/arm-$* >/dev/null
	for package in $(TREES)/arm-$*/var/cache/apt/archives/*.deb; do dpkg -x $$package $(TREES)/arm-$*; done
	touch $@

$(TREES)/mediamtx.done:
	@$(call need,ffmpeg,ffmpeg)
	micromamba create -q -y -p $(TREES)/mediamtx -c conda-forge mediamtx
	touch $@

# The check drives Home Assistant's core through internal calls, so its version is pinned.
$(TREES)/home-assistant.done: | $(BIN)/uv
	micromamba create -q -y -p $(TREES)/home-assistant -c conda-forge 'python>=3.14.2,<3.15'
	$(BIN)/uv pip install --quiet --python $(TREES)/home-assistant/bin/python \
	  homeassistant==2026.12.4 paho-mqtt==2.1.0 aiohasupervisor==0.11.0 ifaddr==0.2.0
	touch $@
