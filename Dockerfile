FROM docker.io/library/python:3.11-slim

# Debian keeps only the current version of a package, so a pinned one would stop installing.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home gatekeeper \
    && install --directory --owner gatekeeper --mode 700 /data

COPY . /usr/src/gatekeeper
RUN pip install --no-cache-dir --constraint /usr/src/gatekeeper/requirements.lock \
    "/usr/src/gatekeeper[postgres]"

USER 10001
ENV GATEKEEPER_HOME=/data GATEKEEPER_CACHE=/home/gatekeeper/cache
WORKDIR /data
# It builds two bots and plays a game, which leaves the compiler, the interpreter and the engine
# compiled in the cache.
RUN gatekeeper fetch-native && GATEKEEPER_HOME=/tmp/doctor gatekeeper doctor && rm -r /tmp/doctor

EXPOSE 8000
ENTRYPOINT ["gatekeeper"]
CMD ["serve", "--host", "0.0.0.0"]
