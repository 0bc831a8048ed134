# Both images are made from a release: run scripts/dist, and then from the repository's root
#   docker build --file deploy/Dockerfile --target golem --tag golem target/dist
#   docker build --file deploy/Dockerfile --target bardo --tag bardo target/dist

# One Golem. The program is static and carries its own roots of trust, so the image holds nothing else.
FROM scratch AS golem
COPY golem /usr/local/bin/golem
WORKDIR /data
CMD ["golem", "--config", "/data/golem.toml", "--data-dir", "/data/golem"]

# The services. Compute's local machines need a shell.
FROM debian:12-slim AS bardo
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner nobody /data
COPY bardo golem /usr/local/bin/
USER nobody
WORKDIR /data
ENTRYPOINT ["bardo"]
