# The container image, and the Home Assistant app. See docs/container.md.
ARG BASE=debian:trixie-slim

FROM $BASE AS system
RUN apt-get -qq update \
  && DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends install \
    ca-certificates fonts-dejavu-core python3-venv tzdata >/dev/null \
  && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb

FROM system AS build
COPY . /source
# The versions are those that the installer takes on Trixie, with that system's numpy.
RUN python3 -m venv /opt/edgeface \
  && /opt/edgeface/bin/pip install --quiet --disable-pip-version-check --no-cache-dir --only-binary :all: \
    --constraint /source/systemd/pins-3.13.txt numpy==2.2.4 "/source[metrics,web]" \
  && echo 'import edgeface.core.swap; edgeface.core.swap.lock_memory()' \
    >"$(/opt/edgeface/bin/python -c 'import site; print(site.getsitepackages()[0])')/lock-memory.pth"

FROM system
COPY --from=build /opt/edgeface /opt/edgeface
COPY container/start.py /usr/local/bin/edgeface
RUN chmod 755 /usr/local/bin/edgeface \
  && useradd --uid 10001 --user-group --groups video --no-create-home --home-dir /nonexistent edgeface \
  && install -d -o edgeface -g edgeface -m 700 /data
ENV EDGEFACE_HOME=/data/state EDGEFACE_MODELS=/data/models \
  CREDENTIALS_DIRECTORY=/run/secrets RUNTIME_DIRECTORY=/dev/shm \
  HOME=/nonexistent ORT_DISABLE_TELEMETRY=1 MALLOC_ARENA_MAX=2 PIP_NO_CACHE_DIR=1
VOLUME /data
EXPOSE 8080

# Only the Supervisor gives these two. Its /data is root's, so the app starts as root, reads its options, and gives that up.
ARG BUILD_VERSION BUILD_ARCH
ARG FIRST_USER=${BUILD_VERSION:+root}
USER ${FIRST_USER:-10001}
LABEL io.hass.type=addon io.hass.version=$BUILD_VERSION io.hass.arch=$BUILD_ARCH

# The frame loop rewrites this file each second. The first start also downloads the models.
HEALTHCHECK --interval=30s --timeout=5s --start-period=15m \
  CMD find /dev/shm/status.json -newermt "20 seconds ago" | grep -q .
ENTRYPOINT ["edgeface"]
