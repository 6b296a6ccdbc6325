# The collector's image. npm is needed only to fetch the players, so it stays in the first stage.
FROM debian:bookworm-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates npm python3-venv
COPY . /src
RUN python3 -m venv /opt/qoelab \
    && /opt/qoelab/bin/pip install --no-cache-dir -c /src/requirements/dev.txt '/src[postgres]' \
    && XDG_CACHE_HOME=/opt/qoelab/cache /opt/qoelab/bin/python -c 'from collector.recorder.players.libraries import fetch_library; fetch_library("hlsjs")'

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates chromium chromium-driver python3 \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 qoelab \
    && useradd --uid 10001 --gid 10001 --create-home --home-dir /var/lib/qoelab qoelab
COPY --from=build /opt/qoelab /opt/qoelab
ENV PATH=/opt/qoelab/bin:/usr/bin:/bin XDG_CACHE_HOME=/opt/qoelab/cache
USER 10001:10001
WORKDIR /var/lib/qoelab
CMD ["qoelab", "run", "/etc/qoelab/qoelab.toml"]
